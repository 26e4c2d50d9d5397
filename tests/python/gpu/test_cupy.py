"""CuPy's arrays, streams and graphs."""

from typing import Any

import numpy as np
import pytest

from constjit import Buffer, Each, Kernel, MismatchError

LAUNCH = {"grid": 1, "block": 32}


class OnlyDlpack:
    def __init__(self, array: Any) -> None:
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class OnlyInterface:
    def __init__(self, array: Any) -> None:
        self.array = array

    @property
    def __cuda_array_interface__(self) -> Any:
        return self.array.__cuda_array_interface__


def ramp(cupy: Any) -> Any:
    return cupy.asarray(np.arange(40, dtype="f4"))


def zeros(cupy: Any, *shape: int) -> Any:
    return cupy.asarray(np.zeros(shape, "f4"))


@pytest.mark.parametrize("wrap", [lambda array: array, OnlyDlpack, OnlyInterface])
def test_each_protocol_gives_views_and_tables(cupy: Any, fir: Kernel, wrap: Any) -> None:
    x, out = ramp(cupy), zeros(cupy, 8)
    fir(wrap(out), wrap(x[4:]), 8, **LAUNCH, consts={"taps": wrap(x[1:4])})
    assert (out.get() == np.correlate(np.arange(4, 14), [1, 2, 3])).all()
    for wrong, reason in ((x[::2], "not contiguous"), (x.view("i4"), "has int32")):
        with pytest.raises(MismatchError, match=f"argument 2 .*{reason}"):
            fir(wrap(out), wrap(wrong), 8, **LAUNCH, consts={"taps": [1]})


def test_a_graph_captures_the_launch_and_takes_updates(cupy: Any, fir: Kernel) -> None:
    x, out, stream = ramp(cupy), zeros(cupy, 2, 4), cupy.cuda.Stream(non_blocking=True)
    fir.warm(consts={"taps": [1]}, stream=stream)
    cupy.cuda.Device().synchronize()
    with stream:
        stream.begin_capture()
        fir(OnlyInterface(out[0]), x, 4, **LAUNCH, consts={"taps": [2]})
        node = fir.capture(out[1], x, 4, **LAUNCH, consts={"taps": [3]})
        graph = stream.end_capture()
        assert not out.get().any()
        graph.launch()
        assert out.get().tolist() == [[0, 2, 4, 6], [0, 3, 6, 9]]
        node.update(graph, out[1], x, 4, **LAUNCH, consts={"taps": [1, 1]})
        graph.launch()
        assert out.get().tolist() == [[0, 2, 4, 6], [1, 3, 5, 7]]


def test_a_batch_takes_rows_of_arrays(cupy: Any, fir: Kernel) -> None:
    out, taps = zeros(cupy, 3, 2), np.array([[1, 0], [0, 1], [2, 2]])
    fir.batch(Each(out), ramp(cupy), 2, **LAUNCH, consts={"taps": Each(taps)})
    assert out.get().tolist() == [[0, 1], [1, 2], [2, 6]]


def test_it_takes_a_buffer(cupy: Any) -> None:
    assert cupy.asarray(Buffer.upload(np.int32([[1, 2], [3, 4]]))).get().tolist() == [
        [1, 2],
        [3, 4],
    ]
