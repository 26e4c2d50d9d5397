"""Pointers inside tables and structs: their streams, their lifetimes, and pickles."""

import ctypes
import pickle
import weakref
from typing import Any

import numpy as np
import pytest

from constjit import Each, Program, Split, UnsupportedError, Values
from support import ONE, WITH_STREAMS, Capture, Dlpack, address, fails, last, program

SOURCE = """struct View { float *p; long long n; };
    extern __constant__ float *ptrs[];
    __constant__ View view;
    __global__ void by_value(View v) { *v.p = v.n; }
    __global__ void by_table(int i) { *ptrs[i] = 1; }
    __global__ void by_struct() { *view.p = 1; }"""


@pytest.fixture(scope="module")
def pointing() -> Program:
    return program(SOURCE)


def floats(kind: Any = Dlpack) -> Any:
    return kind(np.zeros(4, "f4"))


@pytest.mark.parametrize("kind", WITH_STREAMS)
def test_inner_arrays_choose_the_stream(pointing: Program, kind: Any, monkeypatch: Any) -> None:
    x, by_table = floats(kind), pointing.kernel("by_table")
    for launch in (
        lambda: pointing.kernel("by_value")({"p": x, "n": 1}, **ONE),
        lambda: pointing.kernel("by_struct")(**ONE, consts={"view": {"p": x}}),
        lambda: by_table(0, **ONE, consts={"ptrs": [x, x]}),
        lambda: by_table.batch(0, **ONE, consts={"ptrs": Split([x, x], [0, 2])}),
        lambda: by_table.batch(0, **ONE, consts={"ptrs": Each([[x, x]])}),
    ):
        capture = Capture()
        monkeypatch.setattr(kind, "stream", capture.stream)
        launch()
        assert capture.count() == 1


def test_an_inner_array_is_exported_for_the_launchs_stream(pointing: Program) -> None:
    x, capture = floats(), Capture()
    pointing.kernel("by_value")({"p": x}, **ONE, stream=ctypes.c_void_p(capture.stream))
    assert (x.exported_for, capture.count()) == (capture.stream, 1)


def test_a_stored_pointer_keeps_its_array_until_it_is_overwritten(pointing: Program) -> None:
    arrays = [floats(), floats(), floats()]
    alive = [weakref.ref(array) for array in arrays]
    pointing["ptrs"] = [arrays[0], None]
    pointing.set_part("ptrs", 1, [arrays[1]])
    pointing.set_part("ptrs", 1, [arrays[2]])
    del arrays
    assert [each() is not None for each in alive] == [True, False, True]
    assert pointing["ptrs"].tolist() == [address(alive[0]()), address(alive[2]())]
    pointing["ptrs"] = [None]
    assert [each() for each in alive] == [None] * 3


def test_a_set_keeps_its_arrays(pointing: Program) -> None:
    x = floats()
    alive, values = weakref.ref(x), Values({"ptrs": [x, ctypes.c_void_p(64), None]})
    del x
    pointing.kernel("by_table")(0, **ONE, values=values)
    assert last().table("ptrs", "u8") == [address(alive()), 64, 0]


def test_pointers_do_not_pickle() -> None:
    own, record = program(SOURCE), np.array((64, 1), [("p", "u8"), ("n", "i8")])
    for name, value, null in (
        ("ptrs", [floats()], [None]),
        ("ptrs", np.uint64([64]).tobytes(), [None]),
        ("view", {"p": ctypes.c_void_p(64)}, {"n": 2}),
        ("view", record, {"p": None, "n": 3}),
    ):
        own[name] = value
        with fails(UnsupportedError, f'"{name}" has pointers'):
            pickle.dumps(own)
        own[name] = null
    assert pickle.loads(pickle.dumps(own))["view"].item() == (0, 3)
    for pointer in (floats(), ctypes.c_void_p(64)):
        with fails(UnsupportedError, "has pointers"):
            pickle.dumps(Values({"view": {"p": pointer}}))
