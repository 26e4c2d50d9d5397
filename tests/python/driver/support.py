"""The test driver, and arrays that speak each protocol. It records launches, and computes nothing."""

import contextlib
import ctypes as c
import os
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest

import constjit

ONE = {"grid": 1, "block": 1}
HOST = -1  # in the place of a GPU's ordinal

driver = c.CDLL(os.environ["CONSTJIT_LIBCUDA"])
driver.fake_launch_count.restype = c.c_size_t
driver.fake_param_bytes.restype = driver.fake_constant_bytes.restype = c.c_void_p
driver.fake_set_devices(2)
_context = c.c_void_p()
driver.cuDevicePrimaryCtxRetain(c.byref(_context), 0)
driver.cuCtxSetCurrent(_context)


def program(source: Any, **options: Any) -> constjit.Program:
    """Its tables lie in the bank, where the driver shows them by name."""
    engine = constjit.Engine.shared(isolate_compiler=False)
    return constjit.Program(source, **{"home": "bank", "engine": engine, **options})


@contextlib.contextmanager
def fails(kind: type[BaseException], *parts: str) -> Iterator[None]:
    with pytest.raises(kind) as caught:
        yield
    for part in parts:
        assert part in str(caught.value)


def run_python(code: str, **environment: str) -> str:
    """Gives what a new interpreter prints. It must end well, and print no error."""
    command = [sys.executable, "-c", textwrap.dedent(code)]
    done = subprocess.run(
        command, env={**os.environ, **environment}, capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


# ---- What has run ----


def _read(function: Any, launch: int, which: Any) -> bytes:
    size = c.c_size_t()
    address = function(c.c_size_t(launch), which, c.byref(size))
    assert address
    return c.string_at(address, size.value)


class Launch:
    def __init__(self, index: int) -> None:
        self.index = index

    def arg(self, index: int, dtype: Any) -> Any:
        data = _read(driver.fake_param_bytes, self.index, c.c_size_t(index))
        return np.frombuffer(data, dtype)[0]

    def table(self, name: str, dtype: Any = "f4") -> list[Any]:
        data = _read(driver.fake_constant_bytes, self.index, name.encode())
        return np.frombuffer(data, dtype).tolist()


def launches() -> list[Launch]:
    driver.cuCtxSynchronize()
    return [Launch(index) for index in range(driver.fake_launch_count())]


def last() -> Launch:
    return launches()[-1]


class Capture:
    """A stream that is being captured. Its launches run only when they are replayed."""

    def __init__(self) -> None:
        self._stream, self._exec = c.c_void_p(), c.c_void_p()
        assert driver.cuStreamCreate(c.byref(self._stream), 1) == 0
        assert driver.cuStreamBeginCapture_v2(self._stream, 2) == 0
        self.stream = self._stream.value

    def end(self) -> int:
        graph = c.c_void_p()
        assert driver.cuStreamEndCapture(self._stream, c.byref(graph)) == 0
        assert driver.cuGraphInstantiateWithFlags(c.byref(self._exec), graph, c.c_uint64()) == 0
        return self._exec.value

    def replay(self) -> None:
        assert driver.cuGraphLaunch(self._exec, self._stream) == 0

    def count(self) -> int:
        """Ends it, and counts the launches that it took."""
        self.end()
        before = len(launches())
        self.replay()
        return len(launches()) - before


# ---- Arrays. The driver's memory is the host's, so a NumPy array can stand in. ----


def address(array: Any) -> int:
    return array.host.ctypes.data


def allocated(values: Any) -> Any:
    """Floats in memory from the driver, which copies only from there."""
    host, pointer = np.array(values, "f4"), c.c_void_p()
    assert driver.cuMemAlloc_v2(c.byref(pointer), c.c_size_t(host.nbytes)) == 0
    array = np.ctypeslib.as_array(c.cast(pointer, c.POINTER(c.c_float)), host.shape)
    array[...] = host
    return array


class Array:
    stream = 0  # its framework's current one

    def __init__(self, host: Any, device: int = 0) -> None:
        self.host, self.device = np.asarray(host), device
        self.shape = self.host.shape


class Interface(Array):
    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {**self.host.__array_interface__, "stream": self.stream or None}


class Tensor(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("device", c.c_int32 * 2),
        ("rest", c.c_uint64 * 4),
    )


_pointer_in = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(
    ("PyCapsule_GetPointer", c.pythonapi)
)
_new_capsule = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)(
    ("PyCapsule_New", c.pythonapi)
)


def _on_gpu(capsule: object, name: bytes, offset: int, device: int) -> Tensor:
    tensor = Tensor.from_address(_pointer_in(capsule, name) + offset)
    tensor.device[:] = (1, 0) if device == HOST else (2, device)
    return tensor


class OldDlpack(Array):
    """NumPy's own capsule, marked as the GPU's."""

    exported_for: int | None = None

    def __dlpack_device__(self) -> tuple[int, int]:
        return 2, self.device

    def __dlpack__(self, stream: int) -> object:
        self.exported_for, capsule = stream, self.host.__dlpack__()
        _on_gpu(capsule, b"dltensor", 0, self.device)
        return capsule


class Dlpack(OldDlpack):
    def __dlpack__(self, stream: int, max_version: Any = None) -> object:
        self.exported_for, capsule = stream, self.host.__dlpack__(max_version=max_version)
        _on_gpu(capsule, b"dltensor_versioned", 32, self.device)
        return capsule


@c.PYFUNCTYPE(c.c_int, c.py_object, c.POINTER(Tensor))
def _view(array: Any, out: Any) -> int:
    array.capsule = array.host.__dlpack__()
    out[0] = _on_gpu(array.capsule, b"dltensor", 0, array.device)
    return 0


@c.PYFUNCTYPE(c.c_int, c.c_int32, c.c_int32, c.POINTER(c.c_void_p))
def _current_stream(kind: int, device: int, out: Any) -> int:
    out[0] = Exchanged.stream
    return 0


_API = (c.c_void_p * 7)(1, *[None] * 4, *(c.cast(f, c.c_void_p) for f in (_view, _current_stream)))
_API_NAME = b"dlpack_exchange_api"


class Exchanged(Array):
    """As PyTorch's, with DLPack's table of C functions."""

    __dlpack_c_exchange_api__ = _new_capsule(c.addressof(_API), _API_NAME, None)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (1, 0) if self.device == HOST else (2, self.device)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return self.host


class CupyLike(Interface):
    """With the attributes of CuPy's, some of them held by C code as there."""

    __slots__ = ("data", "dtype")

    def __init__(self, host: Any, device: int = 0) -> None:
        super().__init__(host, device)
        self.dtype, self.nbytes = self.host.dtype, self.host.nbytes
        self._c_contiguous = self.host.flags.c_contiguous
        self.data = SimpleNamespace(ptr=address(self), device_id=device)


sys.modules["cupy"] = SimpleNamespace(
    ndarray=CupyLike,
    cuda=SimpleNamespace(get_current_stream=lambda device: SimpleNamespace(ptr=CupyLike.stream)),
)

PROTOCOLS = (Interface, OldDlpack, Dlpack, Exchanged, CupyLike)
WITH_STREAMS = (Interface, Exchanged, CupyLike)
