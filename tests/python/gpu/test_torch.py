"""PyTorch's tensors, streams and graphs."""

from typing import Any

import pytest

from constjit import InvalidError, Kernel, MismatchError, Program, Split, _arrays

LAUNCH = {"grid": 1, "block": 32}


@pytest.fixture(params=["by DLPack's C functions", "as before PyTorch 2.10"])
def either_way(torch: Any, request: Any, monkeypatch: Any, fir: Kernel) -> None:
    if "before" in request.param:
        monkeypatch.setitem(_arrays.READERS, torch.Tensor, None)
    # The extension remembers how it read the last type, which is now a tuple.
    fir.warm(consts={"taps": (1,)})


def ramp(torch: Any) -> Any:
    return torch.arange(40.0, device="cuda")


def test_tensors_are_arguments_and_tables(torch: Any, fir: Kernel, either_way: None) -> None:
    x, taps = ramp(torch).requires_grad_(), torch.tensor([1.0, 2.0])
    for given in (taps, taps.double(), taps.bfloat16(), torch.nn.Parameter(taps), taps.cuda()):
        out = torch.zeros(3, device="cuda")
        fir(out, x[1:], 3, **LAUNCH, consts={"taps": given})
        assert out.tolist() == [5, 8, 11]
    wrong = {"host memory": x.cpu(), "not contiguous": x[::2], "has float16": x.half()}
    for reason, tensor in wrong.items():
        with pytest.raises(MismatchError, match=f"argument 2 .*{reason}"):
            fir(out, tensor, 3, **LAUNCH, consts={"taps": taps})


def test_other_dtypes_match_their_types(torch: Any, either_way: None) -> None:
    kernel = Program(
        """#include <cuda_bf16.h>
        __global__ void k(__nv_bfloat16 *out, const float2 *z, const bool *on) { *out = z->y * *on; }"""
    ).kernel("k")
    out = torch.zeros(1, dtype=torch.bfloat16, device="cuda")
    z, on = torch.tensor([1 + 3j], device="cuda"), torch.tensor([True], device="cuda")
    kernel(out, z, on, grid=1, block=1)
    assert out.item() == 3
    with pytest.raises(MismatchError, match="argument 2 .*resolve_conj"):
        kernel(out, z.conj(), on, grid=1, block=1)
    with pytest.raises(MismatchError, match="argument 1 .*has float16"):
        kernel(out.half(), z, on, grid=1, block=1)


def test_a_launch_follows_the_current_streams_work(
    torch: Any, fir: Kernel, either_way: None
) -> None:
    x, out = torch.zeros(4, device="cuda").fill_(0), torch.zeros(4, device="cuda")
    fir(out, x, 4, **LAUNCH, consts={"taps": [2]})
    torch.cuda._sleep(1)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)
        x.fill_(3)
        fir(out, x, 4, **LAUNCH, consts={"taps": [2]})
        assert out.tolist() == [6] * 4


def test_a_graph_captures_launches_and_takes_updates(torch: Any, fir: Kernel) -> None:
    x, out = ramp(torch), torch.zeros(6, device="cuda")
    kept, dropped = torch.cuda.CUDAGraph(keep_graph=True), torch.cuda.CUDAGraph()
    with torch.cuda.graph(kept):
        node = fir.capture(out, x + 1, 2, **LAUNCH, consts={"taps": [2]})
        taps = {"taps": Split([3, 4], [0, 1, 2])}
        fir.batch(Split(out, [2, 4, 6]), x, 2, **LAUNCH, consts=taps)
    assert not out.any()
    kept.replay()
    assert out.tolist() == [2, 4, 0, 3, 0, 4]
    node.update(kept, out, x, 2, **LAUNCH, consts={"taps": [1, 5]})
    kept.replay()
    assert out.tolist() == [5, 11, 0, 3, 0, 4]
    with torch.cuda.graph(dropped):
        node = fir.capture(out, x, 2, **LAUNCH, consts={"taps": [2]})
    with pytest.raises(InvalidError, match="keep_graph=True"):
        node.update(dropped, out, x, 2, **LAUNCH, consts={"taps": [3]})


def test_it_mixes_with_cupy_on_one_stream(torch: Any, cupy: Any, fir: Kernel) -> None:
    out, x = torch.zeros(2, device="cuda"), cupy.from_dlpack(ramp(torch))
    fir(out, x, 2, **LAUNCH, consts={"taps": [2]})
    assert out.tolist() == [0, 2]
    with torch.cuda.stream(torch.cuda.Stream()):
        with pytest.raises(MismatchError, match="pass stream="):
            fir(out, x, 2, **LAUNCH, consts={"taps": [3]})
        fir(out, x, 2, **LAUNCH, consts={"taps": [3]}, stream=torch.cuda.current_stream())
        assert out.tolist() == [0, 3]
