"""Value sets."""

from __future__ import annotations

from . import _core
from ._errors import NotFoundError, fail_to_pickle
from ._wrappers import Ragged, Table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from ._slots import Constants


def _copy(value: Any, label: str, pointers: list[Any], is_inner: bool = False) -> Any:
    """A device array in a list or a dict is a pointer, and is kept. It adds those to `pointers`."""
    import ctypes
    from collections.abc import Mapping

    from ._arrays import is_on_device
    from ._convert import host_array

    if isinstance(value, int | float | complex | str | bytes | None):
        return value
    if isinstance(value, bytearray):
        return bytes(value)
    if isinstance(value, list | tuple):
        return [_copy(item, label, pointers, True) for item in value]
    if isinstance(value, Mapping):
        return {name: _copy(item, label, pointers, True) for name, item in value.items()}
    if isinstance(value, Table):
        return Table(_copy(value.value, label, pointers), home=value.home)
    if isinstance(value, Ragged):
        return Ragged(_copy(value.array, label, pointers), _copy(value.offsets, label, pointers))
    if isinstance(value, ctypes.c_void_p):
        if not value:
            return None
        pointers.append(value)
        return ctypes.c_void_p(value.value)
    if is_inner and is_on_device(value):
        pointers.append(value)
        return value
    return host_array(value, label).copy()


class Values:
    """Tables and scalars that never change, for the `values` of any program's launches.

    It takes a copy of host values, and keeps the device arrays that they point to. A program
    ignores the names that it does not declare, and uploads the rest only if their homes do not hold
    them already.
    """

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._pointers: list[Any] = []
        self._values = {
            name: _copy(it, f'"{name}" in a set', self._pointers) for name, it in values.items()
        }

    def __getstate__(self) -> dict[str, Any]:
        if self._pointers:
            raise fail_to_pickle("the set")
        return self.__dict__

    def __repr__(self) -> str:
        return f"<constjit.Values of {', '.join(self._values)}>"

    def _handle_for(self, slots: Constants) -> object:
        handle = slots.sets.get(self)
        return slots.sets.setdefault(self, self._convert(slots)) if handle is None else handle

    def _convert(self, slots: Constants) -> object:
        import numpy

        from ._slots import Constant

        listed = {symbol["name"] for symbol in _core.program_symbols(slots.program)}
        found, tables = {}, {}
        for name, value in self._values.items():
            # A lookup of a missing name costs compiles, and the library sifts many at once.
            is_plain = isinstance(value, int | float | numpy.ndarray) and "<" not in name
            array = numpy.asarray(value) if is_plain and name not in listed else None
            try:
                if array is not None and array.dtype.kind in "biuf":
                    found[name], tables[name] = Constant.like(name, array), array
                else:
                    found[name], tables[name] = slots[name], value
            except NotFoundError:
                continue
        return _core.values_create(found, tables)
