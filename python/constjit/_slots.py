"""A slot is one argument or constant. The extension asks it about each value that it cannot take."""

import ctypes
import functools
import operator
import weakref
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _arrays, _core
from ._arrays import Element, is_on_device
from ._convert import Array, Converter, as_offsets, gaps_of, host_array
from ._errors import InvalidError, MismatchError, choose
from ._types import ANY, FLOAT, POINTER, SIGNED, UNSIGNED, CType, Types, from_dtype, from_kind
from ._wrappers import HOMES, Count, Each, Ragged, Split, Table

_INTEGERS = (_arrays.INT, _arrays.UINT)

# The pointers inside a value: each one's slot, and its device array, or None for a bare address.
Pointers = list[tuple["Argument", Any]]


def _holds(wanted: CType, given: Element) -> bool:
    """Whether a device array of `given` is one of `wanted`. Signs may differ, as in the library."""
    if wanted.kind == ANY:
        return True
    if given.kind == _arrays.OPAQUE:
        return given.bits == 8 * wanted.size and wanted.kind not in (SIGNED, UNSIGNED, FLOAT)
    if wanted.kind == POINTER:
        return given.bits == 64 and given.kind in _INTEGERS
    if wanted.number is None:
        return 8 * wanted.size % given.bits == 0
    own = Element(16, _arrays.BFLOAT) if wanted.is_bfloat16 else Element.of(wanted.number)
    if own.kind in _INTEGERS:
        return given.bits == own.bits and given.kind in (*_INTEGERS, _arrays.BOOL)
    is_pair = own.kind == _arrays.FLOAT and wanted.lanes == (2,)
    return given == own or (is_pair and given == (2 * own.bits, _arrays.COMPLEX))


class Slot(_core.Slot):
    def __init__(
        self, name: str, label: str, of: CType, types: Types | None, scalar: bool = False
    ) -> None:
        number = " "
        if of.kind in (SIGNED, UNSIGNED, FLOAT) and of.number is not None:
            number = of.number.kind
        elif of.kind == ANY and not name:
            number = "?"
        alignment = of.target.alignment if of.target and not name else 1
        rows = bool(of.shape + of.lanes)
        super().__init__(name, label, of.size, of.kind, number, rows, scalar, alignment)
        self.label, self.type, self.types = label, of, types

    def to_array(self, value: Any, pointers: Pointers, of: CType | None = None) -> Array:
        """Adds to `pointers` those that it meets."""
        if isinstance(value, Each | Split):
            raise MismatchError(f"{self.label} is {type(value).__name__}, which only a batch takes")
        if self.types is None:
            return np.require(host_array(value, self.label), requirements=["C", "A"])
        pack = functools.partial(_pack_pointer, self.types.device, pointers)
        return Converter(self.types, pack).convert(value, of or self.type, self.label)

    def check_device_array(self, wanted: CType | None, code: int) -> None:
        given = Element(code >> 8, code & 0xFF)
        if wanted and not _holds(wanted, given):
            raise MismatchError(
                f"{self.label} is {self.type}, but the array on the GPU has {given}; convert the "
                "array, or change the kernel"
            )


class Argument(Slot):
    def __init__(self, label: str, of: CType, types: Types | None) -> None:
        super().__init__("", label, of, types)

    def admit(self, code: int) -> None:
        self.check_device_array(self.type.target, code)

    def convert(self, value: Any) -> tuple[Array, int, Pointers]:
        """Gives its bytes, the library's kind, and the pointers inside it."""
        of = self.type
        if of.kind in (POINTER, ANY) and (value is None or isinstance(value, ctypes.c_void_p)):
            return np.array((value and value.value) or 0, np.uint64), POINTER, []
        if of.kind == POINTER:
            is_array = hasattr(value, "__len__") and not isinstance(value, str)
            advice = "; pass a device array, or an address as ctypes.c_void_p(address)"
            raise MismatchError(
                f"{self.label} is {of}, but the launch passed a {type(value).__name__}"
                + (" in host memory; copy it to the GPU" if is_array else advice)
            )
        if of.kind == ANY and type(value) in (int, float) and of.size in (1, 2, 4, 8):
            of = from_kind(FLOAT if type(value) is float else UNSIGNED, of.size)
        pointers: Pointers = []
        array = self.to_array(value, pointers, of)
        if array.nbytes != of.size:
            raise MismatchError(
                f"{self.label} is {of}, of {of.size} bytes, but the value has {array.nbytes}"
            )
        return array, from_dtype(array.dtype).kind if _is_number(of, array) else of.kind, pointers


def _pack_pointer(device: int, pointers: Pointers, value: Any, of: CType, label: str) -> Array:
    slot = Argument(label, of, None)
    if isinstance(value, np.ndarray) and value.dtype == np.uint64:
        addresses = value
    else:
        addresses = np.frombuffer(slot.pack(value, device), np.uint64).reshape(())
    if is_on_device(value):
        pointers.append((slot, value))
    elif addresses.any():
        pointers.append((slot, None))
    return addresses


def _is_number(of: CType, array: Array) -> bool:
    """Whether the value's own kind is the best that an untyped argument has."""
    return of.kind == ANY and array.size == 1 and array.dtype.kind in "biuf"


class Converted(NamedTuple):
    """A table as the extension takes it."""

    data: Any  # an array with the kernel's layout, a device array, or a bare count
    offsets: Array | None = None
    home: int = 0
    pointers: Sequence[tuple[Argument, Any]] = ()
    layout: np.dtype[Any] | None = None  # of its structs, with the members that were named


class Constant(Slot):
    def __init__(self, name: str, of: CType, types: Types | None, role: str = "fixed") -> None:
        super().__init__(name, f'constant "{name}"', of, types, role == "scalar")
        self.role = role
        if of.number is not None and not of.is_bfloat16:
            self.accept(of.number, of.number.itemsize, None)

    @staticmethod
    def like(name: str, array: Array, role: str = "fixed") -> "Constant":
        """One that takes this array as it is."""
        return Constant(name, from_dtype(array.dtype), None, role)

    def admit(self, code: int) -> None:
        self.check_device_array(self.type, code)

    def convert(self, value: Any) -> Converted:
        if isinstance(value, Converted):
            return value
        if isinstance(value, Table):
            return self.convert(value.value)._replace(home=choose("home", value.home, HOMES))
        if isinstance(value, Count):
            if not hasattr(value.count, "__index__") or not 0 <= value.count < 2**63:
                raise InvalidError(f"the count of {self.label} cannot be {value.count!r}")
            return Converted(operator.index(value.count))
        if isinstance(value, Ragged):
            return self.convert_flat(value.array)._replace(
                offsets=as_offsets(value.offsets, self.label)
            )
        if self.role == "unsized" and self._is_ragged(value):
            return self._join(value)
        return self.convert_flat(value)

    def convert_flat(self, value: Any) -> Converted:
        if is_on_device(value):
            return Converted(value)
        pointers: Pointers = []
        array = self.to_array(value, pointers)
        layout = self._layout_of([array])
        if (
            layout is not None
            and isinstance(value, np.ndarray)
            and np.may_share_memory(array, value)
        ):
            gaps = gaps_of(value.dtype)
            self.accept(value.dtype, value.itemsize, gaps.tobytes() if gaps.any() else None)
        return Converted(array, pointers=pointers, layout=layout)

    def _layout_of(self, arrays: list[Array]) -> np.dtype[Any] | None:
        dtype = arrays[0].dtype
        is_common = all(array.dtype == dtype for array in arrays)
        return dtype if dtype.names and self.type.spelling and is_common else None

    def _is_ragged(self, value: Any) -> bool:
        if not isinstance(value, list | tuple):
            return False
        if self.type.kind == POINTER:
            return bool(value) and isinstance(value[0], list | tuple)
        return _depth(value) > 1 + len(self.type.shape + self.type.lanes)

    def _join(self, value: Any) -> Converted:
        pointers: Pointers = []
        rows = [self.to_array(row, pointers) for row in value]
        layout = self._layout_of([row for row in rows if row.size] or rows)
        rows = [row.view(f"V{row.itemsize}") if row.dtype.names else row for row in rows]
        full = [row for row in rows if row.size] or rows[:1]
        if len({(row.ndim, row.shape[1:], row.itemsize) for row in full}) > 1 or not full[0].ndim:
            raise MismatchError(f"the rows of {self.label} must be arrays of one kind of element")
        joined = np.concatenate([row.view(full[0].dtype) for row in full])
        offsets = np.cumsum([0, *(len(row) if row.size else 0 for row in rows)])
        return Converted(joined, offsets, pointers=pointers, layout=layout)


def _depth(value: Any) -> int:
    """How many indices it takes."""
    if isinstance(value, list | tuple):
        return 1 + (max(map(_depth, value)) if value and _depth(value[0]) else 0)
    if hasattr(value, "ndim"):
        return int(value.ndim)
    return int(hasattr(value, "__len__") and not isinstance(value, Mapping))


class Constants(dict[str, Constant]):
    """A program's slots by name, made when they are first needed."""

    def __init__(self, program: object, device: int) -> None:
        self.program = program
        self.types = Types(program, device)
        # The library's set for each `Values`, converted to this program's types.
        self.sets: weakref.WeakKeyDictionary[Any, object] = weakref.WeakKeyDictionary()

    def __missing__(self, name: str) -> Constant:
        if not isinstance(name, str) or "\0" in name:
            raise InvalidError(f"{name!r} is not the name of a constant")
        symbol = _core.program_symbol(self.program, name)
        of = self.types.of_constant(symbol)
        return self.setdefault(name, Constant(name, of, self.types, symbol["role"]))

    def arguments(
        self, kernel: str, known: list[tuple[int, int, int, int]]
    ) -> tuple[Argument, ...]:
        return tuple(
            Argument(f'argument {index} of kernel "{kernel}"', of, self.types)
            for index, of in enumerate(self.types.of_arguments(kernel, known), 1)
        )
