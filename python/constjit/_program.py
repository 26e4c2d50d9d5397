"""Programs."""

from __future__ import annotations

import _thread
import os

from . import _core
from ._engine import Engine
from ._errors import InvalidError, UnavailableError, choose
from ._kernel import Kernel
from ._wrappers import HOMES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any, Literal

    from ._live import LiveProgram

    Path = str | os.PathLike[str]
    Text = str | bytes
    File = tuple[bytes, bytes, bool]  # its name, its text, and whether that is from disk


def _encode(text: Text) -> bytes:
    try:
        return text.encode() if isinstance(text, str) else bytes(memoryview(text))
    except TypeError:
        raise InvalidError(
            f"a program takes text as a str or bytes, but got {text!r:.80}"
        ) from None


def _read(path: Path) -> File:
    try:
        with open(path, "rb") as file:
            return os.fsencode(os.path.abspath(path)), file.read(), True
    except OSError as error:
        raise UnavailableError(f"cannot read {os.fspath(path)}: {error.strerror}") from error


def _several(given: Any) -> Any:
    """One string or path stands for a list of one."""
    return [given] if isinstance(given, str | bytes | os.PathLike) else given


def _is_mapping(given: object) -> bool:
    from collections.abc import Mapping

    return isinstance(given, Mapping)


def _named(what: str, texts: Any) -> tuple[File, ...]:
    if not _is_mapping(texts) or not all(isinstance(name, str) for name in texts):
        raise InvalidError(
            f"{what} must be a dict of texts by their names; for headers on disk, use include_paths="
        )
    return tuple((name.encode(), _encode(text), False) for name, text in texts.items())


def _is_path(source: object) -> bool:
    if isinstance(source, str):
        suffixes = (".cu", ".cuh", ".cpp", ".h", ".ptx", ".cubin", ".fatbin")
        return source.endswith(suffixes) and not any(mark in source for mark in "\n;{#")
    return isinstance(source, os.PathLike)


def _sources(source: Any, path: Any, name: str | None) -> tuple[File, ...]:
    if (source is None) == (path is None):
        raise InvalidError("a program needs exactly one of source and path")
    if path is not None:
        return tuple(map(_read, _several(path)))
    if _is_path(source):
        raise InvalidError(f"the source is a path; write path={os.fspath(source)!r}")
    return _named("source", source if _is_mapping(source) else {name or "kernel.cu": source})


def _define(name: Text, value: object) -> bytes:
    import math

    import numpy

    if value is None:
        return _encode(name)
    if isinstance(value, int | numpy.integer | numpy.bool_):
        value = str(int(value))
    elif isinstance(value, float | numpy.floating) and math.isfinite(value):
        value = repr(float(value))
    if not isinstance(value, str | bytes):
        raise InvalidError(
            f"the define {name!r} is {value!r}; give C++ as text, a finite number or a bool"
        )
    return _encode(name) + b"=" + _encode(value)


def _defines(defines: Any) -> tuple[bytes, ...]:
    if _is_mapping(defines):
        return tuple(_define(name, value) for name, value in defines.items())
    return tuple(map(_encode, _several(defines)))


class Program:
    """Device code, with its options and its stored values.

    `program["gain"] = 2.0` stores a value for all later launches, and `program["gain"]` reads it
    back. Both also take `__device__` variables, and then wait for the GPU.

    A program pickles with its sources, its `headers`, its links and what has been stored. Headers
    that it finds on disk must also be where it is unpickled.

    Args:
        source: CUDA C++, PTX, a cubin or a fatbin; or a dict of several sources by their names.
        path: Instead of `source`, a file or a list of files.
        name: The program's name in messages.
        sizing: "exact" compiles for each shape, "any" once for all, and "adaptive" runs new shapes
            at once and specialises hot ones in the background.
        home: Where every table lives, unless a `Table` says otherwise.
        scalars: Numbers that are compiled in, with their first values. An `int` is an `int` if it
            fits, a `float` is a `double`, and a NumPy number keeps its type.
        defines: Macros, as a dict of texts, numbers and bools, or as strings such as "X=Y".
        headers: The texts of headers, by their names.
        include_paths: Folders to search for headers.
        options: For the compiler, such as "--use_fast_math".
        links: Device code that was compiled apart, as paths or bytes.
        compiler: "nvcc" takes whole .cu files, with their host code.
        checked: Compare each read of a constant with its bounds. `Engine.sync` reports a bad one.
        device: The GPU's ordinal.
        arch: A target such as "sm_90". The program then only compiles, and needs no GPU.
        engine: Instead of `device` or `arch`, an engine with options of your own.
    """

    def __init__(
        self,
        source: Text | Mapping[str, Text] | None = None,
        *,
        path: Path | Iterable[Path] | None = None,
        name: str | None = None,
        sizing: Literal["exact", "any", "adaptive"] = "exact",
        home: Literal["auto", "bank", "params", "global", "shared", "code"] = "auto",
        scalars: Mapping[str, Any] | None = None,
        defines: Mapping[str, object] | Iterable[str] = (),
        headers: Mapping[str, Text] | None = None,
        include_paths: Iterable[Path] = (),
        options: Iterable[str] = (),
        links: Iterable[Path | bytes] = (),
        compiler: Literal["nvrtc", "nvcc"] = "nvrtc",
        checked: bool = False,
        device: int | None = None,
        arch: str | None = None,
        engine: Engine | None = None,
    ) -> None:
        from ._live import LiveProgram, as_scalars

        if [device, arch, engine].count(None) < 2:
            raise InvalidError("a program takes only one of device, arch and engine")
        sources = _sources(source, path, name)
        if name is None and path is not None and sources:
            name = os.path.basename(sources[0][0]).decode(errors="replace")
        # In the order that the extension takes them.
        recipe: dict[str, Any] = {
            "name": name,
            "sources": sources,
            "headers": _named("headers", headers or {}),
            "links": tuple(
                (b"link%d" % index, link, False) if isinstance(link, bytes) else _read(link)
                for index, link in enumerate(_several(links), 1)
            ),
            "defines": _defines(defines),
            "paths": tuple(os.fsencode(os.path.abspath(at)) for at in _several(include_paths)),
            "options": tuple(map(_encode, _several(options))),
            "scalars": as_scalars(scalars or {}),
            "sizing": choose("sizing", sizing, ("exact", "any", "adaptive")),
            "home": choose("home", home, HOMES),
            "compiler": choose("compiler", compiler, ("nvrtc", "nvcc")),
            "checked": checked,
        }
        engine = engine or Engine.shared(device=0 if device is None else device, arch=arch)
        self.__setstate__((recipe, engine._options, {}))
        self._opened: LiveProgram | None = LiveProgram(engine, recipe)

    def __getstate__(self) -> tuple[Any, ...]:
        saved = self._opened.save() if self._opened else self._saved
        return self._recipe, self._engine_options, saved

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._recipe, self._engine_options, self._saved = state
        self._opened = None
        self._lock = _thread.RLock()  # a signal handler may come back to it

    @property
    def _live(self) -> LiveProgram:
        """Unpickling opens nothing, so a program can pass through a machine with no GPU."""
        with self._lock:
            if self._opened is None:
                from ._live import LiveProgram

                live = LiveProgram(Engine.shared(**self._engine_options), self._recipe)
                for name, value in self._saved.items():
                    live.store({name: value})
                self._opened, self._saved = live, {}
            return self._opened

    @property
    def engine(self) -> Engine:
        """The engine that compiles and runs it."""
        return self._live.engine

    def kernel(self, name: str | None = None) -> Kernel:
        """Finds a kernel by its name in the source, such as "fir" or "blur<float, 3>".

        With no name it gives the only kernel. The first call reports the source's errors.
        """
        return Kernel._find(self, name)

    def __getitem__(self, name: str) -> Any:
        """Gives a number, an array, or for a ragged table a list of arrays."""
        return self._live.read(name)

    def __setitem__(self, name: str, value: Any) -> None:
        self._live.store({name: value})

    # Python would otherwise try the indices 0, 1, 2 and so on.
    __iter__ = None

    def update(self, values: Mapping[str, Any]) -> None:
        """Stores several values. All of them change together, or on failure none."""
        self._live.store(values)

    def set_part(self, name: str, first: int, value: Any) -> None:
        """Overwrites a stored value from element `first` on, and keeps its length."""
        self._live.store_part(name, first, value)

    def address(self, name: str) -> tuple[int, int]:
        """The device address and size of a `__device__` variable, for as long as the program."""
        return _core.program_address(self._live.handle, name)

    def symbols(self) -> list[dict[str, Any]]:
        """Lists kernels, constants, variables and scalars.

        Each has a `name`, a `role`, a `type`, `element_bytes`, a `count` and `bytes`.
        """
        found = _core.program_symbols(self._live.handle)
        return [{key: it for key, it in symbol.items() if key != "kind"} for symbol in found]
