"""What constjit knows of frameworks' arrays, streams and graphs. It imports none of them."""

import ctypes
import functools
import math
import operator
import sys
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._errors import InvalidError, MismatchError, UnavailableError

# DLPack's kinds of element, and of device.
INT, UINT, FLOAT, OPAQUE, BFLOAT, COMPLEX, BOOL, OTHER = 0, 1, 2, 3, 4, 5, 6, 255
CUDA, CUDA_MANAGED = 2, 13
ANY_DEVICE = -1
LEGACY_STREAM = 1

_KINDS = {"i": INT, "u": UINT, "f": FLOAT, "V": OPAQUE, "c": COMPLEX, "b": BOOL}
_NAMES = {INT: "int", UINT: "uint", FLOAT: "float", BFLOAT: "bfloat", COMPLEX: "complex"}


class Element(NamedTuple):
    """The type of a device array's elements. The extension has it as one number, its code."""

    bits: int
    kind: int

    @staticmethod
    def of(dtype: np.dtype[Any]) -> "Element":
        kind = BFLOAT if dtype.name == "bfloat16" else _KINDS.get(dtype.kind, OTHER)
        return Element(8 * dtype.itemsize, kind if dtype.isnative else OTHER)

    @property
    def code(self) -> int:
        return self.bits << 8 | self.kind

    def __str__(self) -> str:
        if self.kind in _NAMES:
            return f"{_NAMES[self.kind]}{self.bits}"
        return "bool" if self.kind == BOOL else f"elements of {self.bits / 8:g} bytes"


class Description(NamedTuple):
    address: int
    bytes: int
    length: int
    ndim: int
    code: int
    device: int
    contiguous: bool
    stream: int | None


class Codes(dict[np.dtype[Any], int]):
    def __missing__(self, dtype: np.dtype[Any]) -> int:
        return self.setdefault(dtype, Element.of(dtype).code)


class Readers(dict[type, Any]):
    """How the extension reads each type: by DLPack's C functions, as CuPy's, or by `describe`."""

    def __missing__(self, kind: type) -> Any:
        cupy = sys.modules.get("cupy")
        if issubclass(kind, getattr(cupy, "ndarray", ())):
            return self.setdefault(kind, cupy and cupy.cuda.get_current_stream)
        api = getattr(kind, "__dlpack_c_exchange_api__", None)
        return self.setdefault(kind, api if type(api).__name__ == "PyCapsule" else None)


def is_tensor(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def is_on_device(value: Any) -> bool:
    if callable(READERS[type(value)]):
        return True
    if hasattr(value, "__dlpack_device__"):
        return value.__dlpack_device__()[0] in (CUDA, CUDA_MANAGED)
    return hasattr(value, "__cuda_array_interface__")


@functools.cache
def _pointer_query() -> Any:
    """None without a driver, where an engine that only compiles may still check a launch."""
    try:
        query = ctypes.CDLL(_core.driver_path()).cuPointerGetAttribute
    except UnavailableError:
        return None
    query.argtypes = (ctypes.c_void_p, ctypes.c_int, ctypes.c_uint64)
    return query


def _device_holding(address: int) -> int:
    """Any GPU can use managed and mapped memory, and the driver has no answer for the host's."""
    memory_type, is_managed, ordinal, device_memory = 2, 8, 9, 2
    query, answers = _pointer_query(), []
    for attribute in (memory_type, is_managed, ordinal):
        answer = ctypes.c_int()
        if not query or query(ctypes.byref(answer), attribute, address) != 0:
            return ANY_DEVICE
        answers.append(answer.value)
    return answers[2] if answers[:2] == [device_memory, 0] else ANY_DEVICE


def _from_interface(interface: dict[str, Any]) -> Description:
    if interface.get("mask") is not None:
        raise MismatchError("it has a mask; pass the data alone")
    dtype, shape = np.dtype(interface["typestr"]), interface["shape"]
    address, count = interface["data"][0] or 0, math.prod(shape)
    contiguous = all(
        stride == dtype.itemsize * math.prod(shape[axis + 1 :]) or shape[axis] == 1
        for axis, stride in enumerate(interface.get("strides") or ())
    )
    return Description(
        address,
        count * dtype.itemsize,
        shape[0] if shape else 1,
        len(shape),
        Element.of(dtype).code,
        _device_holding(address) if address else ANY_DEVICE,
        contiguous or count == 0,
        interface.get("stream"),
    )


def _from_tensor(tensor: Any) -> Description:
    """For PyTorch before 2.10, whose protocols refuse gradients and do not give the stream."""
    if tensor.is_conj():
        raise MismatchError("it is a lazy conjugate; pass its resolve_conj()")
    name = str(tensor.dtype).removeprefix("torch.")
    kinds = {**{word: kind for kind, word in _NAMES.items()}, "bool": BOOL}
    return Description(
        tensor.data_ptr(),
        tensor.numel() * tensor.element_size(),
        tensor.shape[0] if tensor.ndim else 1,
        tensor.ndim,
        Element(8 * tensor.element_size(), kinds.get(name.rstrip("0123456789"), OTHER)).code,
        tensor.device.index,
        tensor.is_contiguous(),
        sys.modules["torch"].cuda.current_stream(tensor.device).cuda_stream,
    )


def describe(value: Any, stream: int) -> object:
    """Gives a `Description`, a DLPack capsule for use on `stream`, or None for no device array."""
    if not is_on_device(value):
        return None
    if is_tensor(value):
        return _from_tensor(value)
    if not hasattr(value, "__dlpack__"):
        return _from_interface(value.__cuda_array_interface__)
    # Of the two protocols, only this one can tell the framework's current stream.
    try:
        interface = value.__cuda_array_interface__
    except (AttributeError, RuntimeError, TypeError):
        interface = {}
    if interface.get("stream") is not None:
        return _from_interface(interface)
    try:
        return value.__dlpack__(stream=stream or LEGACY_STREAM, max_version=(1, 0))
    except TypeError:
        return value.__dlpack__(stream=stream or LEGACY_STREAM)


def stream_handle(stream: Any) -> int:
    if stream is None:
        return 0
    if isinstance(stream, ctypes.c_void_p):
        return stream.value or 0
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not hasattr(handle, "__index__"):
        raise MismatchError(f"stream must be a framework's stream, or an int; it is {stream!r}")
    return operator.index(handle)


def graph_handle(graph: Any) -> int:
    """The CUgraphExec."""
    if hasattr(graph, "raw_cuda_graph_exec"):
        try:
            # It fails if PyTorch has destroyed the captured graph, and the node with it.
            graph.raw_cuda_graph()
            return int(graph.raw_cuda_graph_exec())
        except RuntimeError as error:
            raise InvalidError(
                "create the graph as CUDAGraph(keep_graph=True), and instantiate or replay it "
                f"before an update. PyTorch says: {error}"
            ) from error
    handle = getattr(graph, "graphExec", graph)
    if not hasattr(handle, "__index__"):
        raise MismatchError(f"the graph must be PyTorch's, CuPy's, or an int; it is {graph!r}")
    return operator.index(handle)


READERS = Readers()

_core.set_hooks(
    np.ndarray if int(np.__version__.split(".")[0]) <= 2 else None,
    np.dtype(np.float64),
    np.integer,
    np.floating,
    READERS,
    Codes(),
    describe,
    stream_handle,
)
