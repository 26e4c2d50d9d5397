"""Numbers, structs and device arrays as arguments, and the stream that the arrays choose."""

import ctypes
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest

import constjit
from constjit import Kernel, MismatchError, NumberOverflowError, Program
from support import (
    HOST,
    ONE,
    PROTOCOLS,
    WITH_STREAMS,
    Capture,
    CupyLike,
    Dlpack,
    Exchanged,
    Interface,
    address,
    fails,
    last,
    launches,
    program,
)

TAPS = {"taps": [1, 2, 3]}
NUMBERS = ("i1", "u2", "i4", "i8", "u8", "f4", "f8", "?", "f2")


@pytest.fixture(scope="module")
def kernels() -> Program:
    return program(
        """#include <cuda_fp16.h>
        struct Ray { char on; double t; const float *__restrict__ table; short at[2]; };
        struct Hidden;
        __global__ void numbers(signed char, unsigned short, int, long, size_t, float, double, bool,
                                __half) {}
        __global__ void structs(Ray, float2) {}
        __global__ void pointers(__half *, float4 *, void *, Ray *, unsigned char *, Hidden *,
                                 float (*)[4]) {}
        __global__ void twice(bool) {}
        __global__ void twice(__half) {}"""
    )


def floats() -> Any:
    return np.zeros(8, "f4")


@pytest.mark.parametrize(
    "given",
    [
        (-128, 65535, -(2**31), -(2**63), 2**64 - 1, 0.1, 0.1, True, 1.5),
        (127, 0, True, 2**63 - 1, 2**63, 3, 2**70, 0, 2),
        (np.int64(-3), np.uint8(9), np.array(7), np.int8(-1), np.uint64(2**64 - 1))
        + (np.float64(np.inf), np.float32(0.5), np.True_, np.float32(0.25)),
    ],
)
def test_numbers_become_the_declared_types(kernels: Program, given: tuple[Any, ...]) -> None:
    kernels.kernel("numbers")(*given, **ONE)
    for index, dtype in enumerate(NUMBERS):
        assert last().arg(index, dtype) == np.array(given[index]).astype(dtype)


@pytest.mark.parametrize(
    "index, value",
    [(0, 128), (0, -129), (1, -1), (1, 65536), (2, 2**31), (2, np.uint32(2**31)), (3, 2**63)]
    + [(4, -1), (4, 2**64), (5, 1e39), (5, np.float64(-1e39)), (6, 10**400), (7, 2), (8, 1e5)],
)
def test_a_number_that_does_not_fit_is_refused(kernels: Program, index: int, value: Any) -> None:
    args = [value if at == index else 0 for at in range(len(NUMBERS))]
    with fails(NumberOverflowError, f'argument {index + 1} of kernel "numbers"', "cannot hold"):
        kernels.kernel("numbers")(*args, **ONE)
    assert not launches()


@pytest.mark.parametrize("value", [2.0, np.float32(2), 1j, "2", None, [1, 2], Interface(3)])
def test_only_an_integer_makes_an_integer(fir: Kernel, value: Any) -> None:
    with fails(MismatchError, 'argument 3 of kernel "fir"'):
        fir(None, None, value, **ONE, consts=TAPS)


def test_a_struct_is_made_of_a_dict_or_a_record(kernels: Program) -> None:
    structs, table = kernels.kernel("structs"), Dlpack(floats())
    ray = np.dtype([("on", "i1"), ("t", "f8"), ("table", "u8"), ("at", "i2", 2)], align=True)
    structs({"at": [1, 2], "t": 3, "table": table}, (4, 5), **ONE)
    seen = last().arg(0, ray)
    assert (seen["on"], seen["t"], seen["table"], *seen["at"]) == (0, 3, address(table), 1, 2)
    assert last().arg(1, "c8") == 4 + 5j
    structs(np.array((2.5, 1), [("t", "f4"), ("on", "i8")])[()], 1 + 2j, **ONE)
    assert last().arg(0, ray).item()[:3] == (1, 2.5, 0)
    assert last().arg(1, "c8") == 1 + 2j
    with fails(MismatchError, "argument 2", "float2, of 8 bytes", "has 12"):
        structs({}, (1, 2, 3), **ONE)
    with fails(MismatchError, 'member "table" of argument 1', "float64"):
        structs({"table": Dlpack(np.zeros(1))}, (1, 2), **ONE)


def test_an_overload_has_its_own_types(kernels: Program) -> None:
    kernels.kernel("twice(__half)")(0.5, **ONE)
    assert last().arg(0, "f2") == 0.5


@pytest.mark.parametrize("kind", PROTOCOLS)
def test_a_device_array_gives_its_address(fir: Kernel, kind: Any) -> None:
    out, x = kind(floats()[3:]), kind(floats().reshape(2, 4)[1:2])
    fir(out, x, 5, **ONE, consts=TAPS)
    assert (last().arg(0, "u8"), last().arg(1, "u8")) == (address(out), address(x))


@pytest.mark.parametrize("kind", PROTOCOLS)
def test_a_wrong_device_array_is_named(fir: Kernel, kind: Any) -> None:
    wrong = {
        "has float64": np.zeros(4),
        "has int32": np.zeros(4, "i4"),
        "not contiguous": floats()[::2],
        "C's order": floats().reshape(2, 4).T,
        "not aligned to 4": np.frombuffer(bytearray(9), "f4", 2, 1),
    }
    fir(kind(floats()), kind(floats()[:0:2]), 0, **ONE, consts=TAPS)
    for reason, array in wrong.items():
        with fails(MismatchError, 'argument 2 of kernel "fir"', reason):
            fir(kind(floats()), kind(array), 0, **ONE, consts=TAPS)
    assert len(launches()) == 1


@pytest.mark.parametrize("kind", PROTOCOLS)
def test_another_gpus_array_is_refused(fir: Kernel, kind: Any) -> None:
    second = constjit.Engine.shared(device=1)
    array = constjit.Buffer(4, "f4", second) if kind is Interface else kind(floats(), device=1)
    with fails(MismatchError, "argument 1", "is on GPU 1", "program is for GPU 0", "device=1"):
        fir(array, None, 0, **ONE, consts=TAPS)


def test_a_pointer_takes_no_host_value(fir: Kernel) -> None:
    with fails(MismatchError, "argument 1", "float *", "host memory"):
        fir(floats(), None, 0, **ONE, consts=TAPS)
    with fails(MismatchError, "argument 1", "Exchanged"):
        fir(Exchanged(floats(), HOST), None, 0, **ONE, consts=TAPS)
    with fails(MismatchError, "argument 2", "pass a device array"):
        fir(None, 4096, 0, **ONE, consts=TAPS)
    fir(None, ctypes.c_void_p(4096), 0, **ONE, consts=TAPS)
    assert (last().arg(0, "u8"), last().arg(1, "u8")) == (0, 4096)


def test_pointers_to_other_types_are_checked_too(kernels: Program) -> None:
    pointers = kernels.kernel("pointers")
    right = [Interface(np.zeros(8, dtype)) for dtype in ("f2", "f4", "c8", "V32", "?", "f8", "f4")]
    pointers(*right, **ONE)
    wrong = {0: np.zeros(1, "f4"), 1: floats()[1:], 3: np.zeros(1, "V24"), 4: np.zeros(1, "i4")}
    for index, array in wrong.items():
        with fails(MismatchError, f"argument {index + 1} of"):
            pointers(*right[:index], Interface(array), *right[index + 1 :], **ONE)
    assert len(launches()) == 1


def test_a_malformed_launch_says_what_it_takes(fir: Kernel) -> None:
    with fails(MismatchError, "takes (float *, float *, int)", "passed 1 argument"):
        fir(None, **ONE, consts=TAPS)
    with fails(MismatchError, "no keyword 'blocks'"):
        fir(None, None, 0, blocks=1)
    with fails(constjit.InvalidError, "grid and block"):
        fir(None, None, 0, grid=1)
    for grid in (-1, 1.5, (), (1, 1, 1, 1), (1, "2")):
        with fails(constjit.InvalidError, "grid must be"):
            fir(None, None, 0, grid=grid, block=1, consts=TAPS)
    with fails(constjit.LimitError, "2000 x 2 x 1"):
        fir(None, None, 0, grid=1, block=(np.int64(2000), 2), consts=TAPS)
    with fails(MismatchError, "consts must map names"):
        fir(None, None, 0, **ONE, consts=[1])
    with fails(MismatchError, "stream must be"):
        fir(None, None, 0, **ONE, consts=TAPS, stream="main")
    fir(None, None, 0, grid=0, block=1, consts=TAPS)
    assert not launches()


@pytest.mark.parametrize("kind", WITH_STREAMS)
def test_the_frameworks_stream_is_the_default(fir: Kernel, kind: Any, monkeypatch: Any) -> None:
    capture, first = Capture(), Dlpack(floats())
    monkeypatch.setattr(kind, "stream", capture.stream)
    fir(first, kind(floats()), 0, **ONE, consts=TAPS)
    assert first.exported_for == capture.stream
    fir(first, kind(floats()), 0, **ONE, consts=TAPS, stream=0)
    assert first.exported_for == 1
    assert (len(launches()), capture.count()) == (1, 1)


def test_two_frameworks_must_agree_on_the_stream(fir: Kernel, monkeypatch: Any) -> None:
    arrays, capture = (Exchanged(floats()), CupyLike(floats())), Capture()
    monkeypatch.setattr(CupyLike, "stream", 1)
    fir(*arrays, 0, **ONE, consts=TAPS)
    monkeypatch.setattr(CupyLike, "stream", capture.stream)
    with fails(MismatchError, "argument 2", "pass stream="):
        fir(*arrays, 0, **ONE, consts=TAPS)
    for stream in (
        SimpleNamespace(ptr=capture.stream),
        SimpleNamespace(cuda_stream=capture.stream),
        SimpleNamespace(__cuda_stream__=lambda: (0, capture.stream)),
    ):
        fir(*arrays, 0, **ONE, consts=TAPS, stream=stream)
    assert capture.count() == 3
