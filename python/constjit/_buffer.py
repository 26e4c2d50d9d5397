"""Device memory, so that a program needs no framework."""

from __future__ import annotations

import os

from . import _core
from ._engine import Engine
from ._errors import InvalidError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from numpy.typing import ArrayLike, DTypeLike, NDArray


class Buffer:
    """An uninitialised array on an engine's GPU. The default is `Engine.shared()`.

    Kernels take it, and so do frameworks that read `__cuda_array_interface__`. Freeing one may wait
    for the GPU.
    """

    _address = 0

    def __init__(
        self, shape: int | tuple[int, ...], dtype: DTypeLike, engine: Engine | None = None
    ) -> None:
        import numpy

        # It has the shape and the type, and takes no memory.
        like = numpy.broadcast_to(numpy.zeros((), dtype), shape)
        if like.dtype.hasobject:
            raise InvalidError("a buffer cannot hold Python objects; give a dtype of numbers")
        self.shape: tuple[int, ...] = like.shape
        self.dtype: numpy.dtype[Any] = like.dtype
        self.engine = engine or Engine.shared()
        self._process = os.getpid()
        self._address = _core.memory_alloc(self.engine._handle, like.nbytes)

    # At exit the module's names may be gone.
    def __del__(self, free: Any = _core.memory_free, getpid: Any = os.getpid) -> None:
        if self._address and self._process == getpid():
            free(self.engine._handle, self._address)

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a Buffer cannot be pickled or copied; use its download()")

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {
            "version": 3,
            "data": (self._address, False),
            "shape": self.shape,
            "typestr": self.dtype.str,
            "descr": self.dtype.descr,
        }

    @staticmethod
    def upload(array: ArrayLike, engine: Engine | None = None) -> Buffer:
        """Makes a buffer with a copy of a host array."""
        import numpy

        host = numpy.asarray(array, order="C")
        buffer = Buffer(host.shape, host.dtype, engine)
        _core.memory_upload(buffer.engine._handle, buffer._address, 0, host)
        return buffer

    def download(self, stream: Any = None) -> NDArray[Any]:
        """Gives a copy on the host, after the stream's work. It raises as `Engine.sync` does."""
        import numpy

        from ._arrays import stream_handle

        host = numpy.empty(self.shape, self.dtype)
        _core.memory_download(self.engine._handle, self._address, stream_handle(stream), host)
        return host
