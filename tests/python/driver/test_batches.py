"""Batches, and new values for captured launches."""

import sys
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest

from constjit import (
    Each,
    InvalidError,
    Kernel,
    MismatchError,
    NumberOverflowError,
    Split,
    Table,
    Values,
)
from support import (
    ONE,
    Capture,
    CupyLike,
    Dlpack,
    Exchanged,
    address,
    allocated,
    fails,
    last,
    launches,
    program,
)

# A cooperative batch runs item by item, so the driver shows each.
APART = {"block": 1, "cooperative": True}
TAPS = [[1, 2, 3], [4, 5, 6], [7, 8, 9]]


def seen() -> list[tuple[Any, ...]]:
    return sorted((it.arg(2, "i4"), it.arg(0, "u8"), it.table("taps")) for it in launches())


@pytest.mark.parametrize("kind", [Dlpack, Exchanged, CupyLike])
def test_items_come_from_arrays_of_offsets(fir: Kernel, kind: Any) -> None:
    out, counts = kind(np.zeros((10, 2), "f4")), Each(np.array([10, 11, 12, 13]))
    taps, grid = Split(np.arange(12.0), np.int32([2, 5, 8, 8, 11])), Each(np.array([1, 2, 0, 1]))
    fir.batch(Split(out, [0, 1, 3, 4, 10]), out, counts, grid=grid, **APART, consts={"taps": taps})
    at = address(out)
    assert seen() == [(10, at, [2, 3, 4]), (11, at + 8, [5, 6, 7]), (13, at + 32, [8, 9, 10])]


@pytest.mark.parametrize("taps", [TAPS, np.array(TAPS), Dlpack(allocated(TAPS))])
def test_each_gives_an_item_its_row(fir: Kernel, taps: Any) -> None:
    out = Dlpack(np.zeros((3, 5), "f4"))
    grid = Each([1, (1, 2), (1, 1, 1)])
    fir.batch(Each(out), None, Each([0, 1, 2]), grid=grid, **APART, consts={"taps": Each(taps)})
    assert seen() == [(i, address(out) + 20 * i, TAPS[i]) for i in range(3)]


def test_items_may_have_their_own_value_sets(fir: Kernel) -> None:
    sets = Each([Values({"taps": taps}) for taps in TAPS])
    fir.batch(None, None, Each(np.arange(3)), grid=1, **APART, values=sets)
    assert seen() == [(i, 0, TAPS[i]) for i in range(3)]


def test_no_python_runs_for_an_item(fir: Kernel) -> None:
    def count_calls(items: int) -> int:
        offsets, events = np.arange(items + 1) * 3, []
        out, taps = Split(Dlpack(np.zeros(3 * items, "f4")), offsets), np.zeros(3 * items)
        consts, counts = {"taps": Split(taps, offsets)}, Each(np.arange(items))
        sys.setprofile(lambda *event: events.append(None))
        fir.batch(out, out, counts, grid=Each(np.ones((items, 2), int)), **APART, consts=consts)
        sys.setprofile(None)
        return len(events)

    count_calls(2)
    assert count_calls(1000) == count_calls(2)
    assert len(launches()) == 1004


def test_a_bad_item_is_named_and_nothing_runs(fir: Kernel) -> None:
    good, taps = Dlpack(np.zeros(4, "f4")), {"taps": TAPS[0]}
    with fails(MismatchError, 'item 1: argument 1 of kernel "fir"', "float64"):
        fir.batch(Each([good, Dlpack(np.zeros(4))]), None, 0, **ONE, consts=taps)
    with fails(MismatchError, 'item 2: constant "taps"'):
        fir.batch(None, None, 0, **ONE, consts={"taps": Each([*TAPS[:2], [1j]])})
    with fails(NumberOverflowError, "argument 3"):
        fir.batch(None, None, Each(np.array([0, 2**31])), **ONE, consts=taps)
    for offsets in ([0, 2, 5], [0, 2, 1]):
        with fails(InvalidError, "item 1: argument 1", "length 4"):
            fir.batch(Split(good, offsets), None, 0, **ONE, consts=taps)
    with fails(InvalidError, 'item 1: constant "taps"', "3:7"):
        fir.batch(None, None, 0, **ONE, consts={"taps": Split(np.zeros(6), [0, 3, 7])})
    with fails(InvalidError, "item 1: grid"):
        fir.batch(None, None, 0, grid=Each(np.array([1, -1])), block=1, consts=taps)
    with fails(InvalidError, "argument 1 is for 1 items, but argument 3 for 2"):
        fir.batch(Split(good, [0, 1]), None, Each([1, 2]), **ONE, consts=taps)
    with fails(InvalidError, "block cannot be Each"):
        fir.batch(None, None, 0, grid=1, block=Each([1, 2]), consts=taps)
    with fails(MismatchError, "argument 1", "slices of a device array"):
        fir.batch(Split(np.zeros(4, "f4"), [0, 1]), None, 0, **ONE, consts=taps)
    with fails(MismatchError, "only a batch takes"):
        fir(None, None, Each([1]), **ONE, consts=taps)
    fir.batch(None, None, Each([]), **ONE, consts=taps)
    assert not launches()


def test_a_batch_goes_to_the_frameworks_stream(fir: Kernel, monkeypatch: Any) -> None:
    capture, out = Capture(), Exchanged(np.zeros(2, "f4"))
    monkeypatch.setattr(Exchanged, "stream", capture.stream)
    fir.batch(Each(out), None, 0, grid=1, **APART, consts={"taps": TAPS[0]})
    assert (len(launches()), capture.count()) == (0, 2)


def test_an_update_reaches_later_replays(fir: Kernel) -> None:
    capture = Capture()
    node = fir.capture(None, None, 1, **ONE, consts={"taps": TAPS[0]}, stream=capture.stream)
    handle = capture.end()
    as_torch = SimpleNamespace(raw_cuda_graph=lambda: 1, raw_cuda_graph_exec=lambda: handle)
    for n, graph in enumerate((handle, SimpleNamespace(graphExec=handle), as_torch), 2):
        node.update(graph, None, None, n, **ONE, consts={"taps": TAPS[1]})
        capture.replay()
        assert last().arg(2, "i4") == n
    with fails(MismatchError, "argument 3"):
        node.update(handle, None, None, 0.5, **ONE, consts={"taps": TAPS[1]})
    with fails(MismatchError, "the graph must be"):
        node.update("graph", None, None, 0, **ONE)
    with fails(InvalidError, "captur"):
        fir.capture(None, None, 1, **ONE, consts={"taps": TAPS[0]})


@pytest.mark.parametrize("items", [np.float32([[1, 2], [3, 4]]), np.complex64([1 + 2j, 3 + 4j])])
def test_each_item_gets_one_vector(items: Any) -> None:
    kernel = program("__constant__ float2 at; __global__ void k(float *o) { *o = at.y; }").kernel()
    kernel.batch(None, grid=1, **APART, consts={"at": Each(items)})
    assert sorted(it.table("at") for it in launches()) == [[1, 2], [3, 4]]


def test_the_items_tables_take_a_home() -> None:
    source = "extern __constant__ float w[]; __global__ void k(float *o) { *o = w[int(*o)]; }"
    kernel, rows = program(source, home="global").kernel(), np.float32([[1, 2], [3, 4]])
    kernel.batch(None, grid=1, **APART, consts={"w": Table(Each(rows), home="bank")})
    assert sorted(it.table("w") for it in launches()) == rows.tolist()
