"""Value sets."""

from __future__ import annotations

from . import _core
from ._errors import NotFoundError
from ._wrappers import Ragged, Table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from ._slots import Constants


def _copy(value: Any, label: str) -> Any:
    from ._convert import host_array

    if isinstance(value, int | float | complex | str | bytes):
        return value
    if isinstance(value, bytearray):
        return bytes(value)
    if isinstance(value, list | tuple):
        return [_copy(item, label) for item in value]
    if isinstance(value, Table):
        return Table(_copy(value.value, label), home=value.home)
    if isinstance(value, Ragged):
        return Ragged(_copy(value.array, label), _copy(value.offsets, label))
    if hasattr(value, "items"):
        return {name: _copy(item, label) for name, item in value.items()}
    return host_array(value, label).copy()


class Values:
    """Tables and scalars that never change, for the `values` of any program's launches.

    It takes a copy of host values. A program ignores the names that it does not declare, and
    uploads the rest only if their homes do not hold them already.
    """

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = {name: _copy(it, f'"{name}" in a set') for name, it in values.items()}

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
