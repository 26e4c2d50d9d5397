"""Engines, and their log."""

from __future__ import annotations

import atexit
import os

from . import _core, _wheels
from ._errors import Error, InvalidError, UnavailableError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ._program import Program

_shared: dict[tuple[Any, ...], Engine] = {}


class Engine:
    """Compiles and runs kernels for one GPU, and keeps their variants.

    A program needs none: by default it uses `Engine.shared()`. An engine pickles as its options,
    and becomes the shared engine with those options where it is unpickled.

    Args:
        device: The GPU's ordinal. The engine works in its primary context, as frameworks do.
        arch: A target such as "sm_90". The engine then only compiles, and needs no GPU.
        cache_dir: The disk cache's folder, or "off".
        max_cache_bytes: How large the disk cache may grow.
        max_variants: How many variants stay in memory.
        trust_cache: Use the cache's folder even if other users can write to it.
        isolate_compiler: Run NVRTC in a child process. Without that compiles are quicker, but
            Ctrl-C during one ends the process.
        max_compile_bytes: The memory limit for each run of an isolated compiler.
        max_compile_seconds: The time limit for each run of an isolated compiler.

    A limit of 0 is the library's default.
    """

    def __init__(
        self,
        *,
        device: int = 0,
        arch: str | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        max_cache_bytes: int = 0,
        max_variants: int = 0,
        trust_cache: bool = False,
        isolate_compiler: bool = True,
        max_compile_bytes: int = 0,
        max_compile_seconds: int = 0,
    ) -> None:
        import weakref

        if not hasattr(device, "__index__") or not 0 <= device < 2**31:
            raise InvalidError(f"device is {device!r}; give a GPU's ordinal, such as 0")
        if not isinstance(arch, str | None):
            raise InvalidError(f'arch is {arch!r}; give a name such as "sm_90"')
        if cache_dir is not None and cache_dir != "off":
            cache_dir = os.path.abspath(cache_dir)
        # In the order that the extension takes them.
        self._options: dict[str, Any] = {
            "device": device,
            "arch": arch,
            "cache_dir": cache_dir,
            "max_cache_bytes": _limit("max_cache_bytes", max_cache_bytes, 64),
            "max_variants": _limit("max_variants", max_variants, 32),
            "trust_cache": trust_cache,
            "isolate_compiler": isolate_compiler,
            "max_compile_bytes": _limit("max_compile_bytes", max_compile_bytes, 64),
            "max_compile_seconds": _limit("max_compile_seconds", max_compile_seconds, 32),
        }
        _wheels.announce()
        folder = None if cache_dir is None else os.fsencode(cache_dir)
        self._handle = _core.engine_create(*{**self._options, "cache_dir": folder}.values())
        info = _core.engine_info(self._handle)
        self.arch: str = info[0]
        self.device_name: str | None = info[1]
        self.device: int | None = None if arch else device
        # Kernels that are warming in the background, each by its name, with its consts and values.
        self._warming: weakref.WeakKeyDictionary[Program, dict[str, tuple[Any, Any]]] = (
            weakref.WeakKeyDictionary()
        )

    @staticmethod
    def shared(**options: Any) -> Engine:
        """Gives this process's one engine with these options, which are those of `Engine`."""
        key = tuple({**(Engine.__init__.__kwdefaults__ or {}), **options}.items())
        if key not in _shared:
            engine = Engine(**options)
            # A cache's folder may have several spellings.
            _shared[key] = _shared.setdefault(tuple(engine._options.items()), engine)
        return _shared[key]

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._options,)

    def __repr__(self) -> str:
        return f"<constjit.Engine for {self.device_name or self.arch}>"

    def sync(self, stream: Any = None) -> None:
        """Waits for a stream, and raises `RangeError` if a checked kernel has read out of bounds.

        The default is CUDA's default stream.
        """
        from ._arrays import stream_handle

        _core.engine_sync(self._handle, stream_handle(stream))

    def wait(self) -> None:
        """Waits for background compiles, and raises the error of one that has failed."""
        _core.engine_wait(self._handle)
        self._finish_warming()

    def _finish_warming(self) -> None:
        """Learns the arguments' types, which needs a variant. `wait` reports one that failed."""
        import contextlib

        from ._kernel import Kernel

        for reference in self._warming.keyrefs():
            if (program := reference()) is None:
                continue
            for name, launch in self._warming.get(program, {}).copy().items():
                with contextlib.suppress(Error):
                    Kernel(program, name)._prepare(*launch)
                self._warming[program].pop(name, None)

    def freeze(self, frozen: bool = True) -> None:
        """While an engine is frozen, a launch that would compile or load raises `NotReadyError`."""
        if frozen:
            self._finish_warming()
        _core.engine_freeze(self._handle, frozen)

    def counters(self) -> dict[str, int]:
        """Counts compiles, hits, uploads and the rest, as the C library's `cj_counters` does."""
        return _core.engine_counters(self._handle)

    def cache_info(self) -> dict[str, Any]:
        """The disk cache's `dir`, `entries`, `bytes`, `max_bytes` and `failed_writes`."""
        return _core.cache_info(self._handle)

    def clear_cache(self) -> None:
        """Removes all entries from the disk cache."""
        _core.cache_clear(self._handle)


def _unpickle(options: dict[str, Any]) -> Engine:
    return Engine.shared(**options)


def _limit(name: str, value: int, bits: int) -> int:
    if not hasattr(value, "__index__") or not 0 <= value < 2**bits:
        raise InvalidError(f"{name} is {value!r}; give an integer from 0 to {2**bits - 1}")
    return value


def device_count() -> int:
    """How many GPUs there are. It is 0 without a driver; `python -m constjit doctor` says why."""
    try:
        return _core.device_count()
    except UnavailableError:
        return 0


def log(is_warning: bool, message: str) -> None:
    import logging

    level = logging.WARNING if is_warning else logging.INFO
    logging.getLogger("constjit").log(level, "%s", message)


_core.open_log()
atexit.register(_core.close_log)
atexit.register(_shared.clear)
os.register_at_fork(after_in_child=_shared.clear)
