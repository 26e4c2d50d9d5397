"""Turns host values into arrays with the layout of a kernel's type, or refuses them."""

import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import is_on_device, is_tensor
from ._errors import InvalidError, MismatchError, NumberOverflowError
from ._types import ANY, POINTER, STRUCT, CType, Types

Array = NDArray[Any]

# For each kind of number in the kernel, the kinds that become one with no more than rounding.
_SOURCES = {"b": "biu", "i": "biu", "u": "biu", "f": "biuf", "c": "biufc"}


def host_array(value: Any, label: str) -> Array:
    if type(value) is np.ndarray:
        return value
    if is_on_device(value):
        raise MismatchError(f"{label} takes a value on the host, but this one is on the GPU")
    try:
        if is_tensor(value):
            is_bfloat16 = str(value.dtype) == "torch.bfloat16"
            value = (value.float() if is_bfloat16 else value).numpy(force=True)
        elif hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
            value = np.from_dlpack(value)
        return np.asarray(value)
    except (TypeError, ValueError) as error:
        raise MismatchError(f"{label} cannot be made of this value: {error}") from error


def as_offsets(value: Any, label: str) -> Array:
    offsets = host_array(value, f"the offsets of {label}")
    if offsets.ndim != 1 or offsets.size == 0 or offsets.dtype.kind not in "iu":
        raise InvalidError(f"the offsets of {label} must be one or more integers, in one dimension")
    return np.require(offsets, np.int64, ["C", "A"])


def as_bytes(array: Array) -> Array:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def to_bfloat16(array: Array) -> Array:
    """The bits, rounded to nearest even."""
    single = np.ascontiguousarray(array, np.float32)
    bits = single.view(np.uint32)
    rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    return np.where(np.isnan(single), 0x7FC0, rounded).astype(np.uint16)


def from_bfloat16(bits: Array) -> Array:
    return (bits.astype(np.uint32) << 16).view(np.float32)


def _fail_overflow(number: object, to: CType, label: str) -> NumberOverflowError:
    return NumberOverflowError(
        f"{label} is {to}, which cannot hold {number}; declare a wider type in the kernel"
    )


def _to_integers(array: Array, dtype: np.dtype[Any], to: CType, label: str) -> Array:
    least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    for number in (int(array.min()), int(array.max())):
        if not least <= number <= most:
            raise _fail_overflow(number, to, label)
    return array.astype(dtype)


def _to_wide_integers(value: Any, to: CType, label: str) -> Array:
    """NumPy has no such type, so they go as bytes."""
    array = host_array(value, label)
    if array.dtype.type is np.void:
        return _whole(array, to, label)
    items, data = (
        np.asarray(value if isinstance(value, list | tuple) else array, object),
        bytearray(),
    )
    for item in items.flat:
        if not isinstance(item, numbers.Integral):
            raise MismatchError(f"{label} is {to}, but the value has {item!r}; pass integers")
        try:
            data += int(item).to_bytes(to.size, "little", signed=to.name == "__int128")
        except OverflowError:
            raise _fail_overflow(item, to, label) from None
    return np.frombuffer(data, f"V{to.size}").reshape(items.shape)


def _to_reals(array: Array, dtype: np.dtype[Any], to: CType, label: str) -> Array:
    try:
        array = array.astype(np.float64) if array.dtype.hasobject else array
    except OverflowError:
        raise _fail_overflow(max(array.flat, key=abs), to, label) from None
    with np.errstate(over="ignore"):
        result = to_bfloat16(array) if to.is_bfloat16 else array.astype(dtype)
    lost = np.isinf(from_bfloat16(result) if to.is_bfloat16 else result) & ~np.isinf(array)
    if lost.any():
        raise _fail_overflow(array.reshape(-1)[lost.argmax()], to, label)
    return result


def _kind_of(value: Any, array: Array) -> tuple[str, Array]:
    """NumPy makes floats or objects of Python's integers, if some are large."""
    if array.dtype.kind not in "fO" or not isinstance(value, int | list | tuple):
        return array.dtype.kind, array
    items = np.asarray(value, object)
    if all(isinstance(item, numbers.Integral) for item in items.flat):
        return "i", items
    is_real = all(isinstance(item, numbers.Real) for item in items.flat)
    return "f" if is_real else array.dtype.kind, array


def _to_numbers(value: Any, array: Array, to: CType, label: str) -> Array:
    dtype = to.number
    assert dtype is not None
    if array.size == 0:
        return np.empty(array.shape, dtype)
    if array.dtype.name == "bfloat16":
        array = array.astype(np.float32)
    if array.dtype == dtype and not to.is_bfloat16:
        return array
    kind, array = _kind_of(value, array)
    wanted = "f" if to.is_bfloat16 else dtype.kind
    if kind == "c" and wanted == "f" and to.lanes == (2,):
        kind, array = "f", np.stack([array.real, array.imag], axis=-1)
    if kind not in _SOURCES[wanted]:
        given = str(array.dtype) if kind in "fc" else type(value).__name__
        if kind not in "fc" and (array.ndim or isinstance(value, np.ndarray)):
            given += f" of dtype {array.dtype}"
        advice = {"f": "round and convert it first", "c": "pass its real part"}
        raise MismatchError(
            f"{label} is {to}, but the value is {given}; {advice.get(kind, 'pass numbers')}"
        )
    return (_to_reals if wanted in "fc" else _to_integers)(array, dtype, to, label)


class Converter:
    """`pack_pointer` gives a value's addresses, after the checks that an argument gets."""

    def __init__(self, types: Types, pack_pointer: Callable[[Any, CType, str], Array]) -> None:
        self.types, self.pack_pointer = types, pack_pointer

    def convert(self, value: Any, to: CType, label: str) -> Array:
        """Gives a contiguous array of any number of `to`. It may share the value's memory."""
        return np.require(self._convert(value, to, label), requirements=["C", "A"])

    def _convert(self, value: Any, to: CType, label: str) -> Array:
        if isinstance(value, bytes | bytearray):
            return np.frombuffer(value, np.uint8)
        if isinstance(value, str) and to.size == 1 and to.kind != STRUCT:
            return np.frombuffer(value.encode() + b"\0", np.uint8)
        if to.kind == POINTER:
            return self._to_pointers(value, to, label)
        if isinstance(value, Mapping):
            return self._from_dicts([value], to, label)
        if isinstance(value, list | tuple) and value and isinstance(value[0], Mapping):
            return self._from_dicts(value, to, label)
        if to.name in ("__int128", "unsigned __int128"):
            return _to_wide_integers(value, to, label)
        array = host_array(value, label)
        if to.kind == ANY or (to.kind == STRUCT and not to.spelling):
            return _untyped(value, array, label)
        if array.dtype.names:
            return self._from_fields(array, to, label)
        if array.dtype.type is np.void:
            return _whole(array, to, label)
        if to.number is not None:
            return _to_numbers(value, array, to, label)
        if array.size == 0:
            return np.empty(0, f"V{to.size}")
        raise MismatchError(
            f"{label} is {to}, but the value is {type(value).__name__} of {array.dtype}; pass a "
            "dict, a list of dicts, an array with a structured dtype, or bytes"
        )

    def _to_pointers(self, value: Any, to: CType, label: str) -> Array:
        if isinstance(value, list | tuple):
            return np.array([self._to_pointers(item, to, label) for item in value], np.uint64)
        return self.pack_pointer(value, to, label)

    def _layout(
        self, names: Sequence[str], to: CType, label: str
    ) -> tuple[np.dtype[Any], dict[str, tuple[int, CType]]]:
        if to.kind != STRUCT:
            raise MismatchError(f"{label} is {to}, which has no members; pass numbers")
        members = self.types.members(to, names, label)
        fields: Any = {
            "names": list(names),
            "formats": [member.dtype for _, member in members],
            "offsets": [offset for offset, _ in members],
            "itemsize": to.size,
        }
        return np.dtype(fields), dict(zip(names, members, strict=True))

    def _fill(self, rows: Array, name: str, at: tuple[int, CType], value: Any, label: str) -> None:
        """Writes a member of each struct. Those are the rows of a matrix of bytes."""
        offset, member = at
        label, room = f'member "{name}" of {label}', member.dtype.itemsize
        data = as_bytes(self.convert(value, member, label))
        if isinstance(value, str | bytes) and data.size < room:
            data = np.pad(data, (0, room - data.size))
        if data.size != len(rows) * room:
            raise MismatchError(
                f"{label} is {member}, of {room} bytes, but the value has {data.size // len(rows)}"
            )
        rows[:, offset : offset + room] = data.reshape(len(rows), room)

    def _from_dicts(self, dicts: Sequence[Any], to: CType, label: str) -> Array:
        if not all(isinstance(each, Mapping) for each in dicts):
            raise MismatchError(f"{label} is given dicts and other values; pass only dicts")
        names = list(dict.fromkeys(name for each in dicts for name in each))
        dtype, members = self._layout(names, to, label)
        rows = np.zeros((len(dicts), to.size), np.uint8)
        for index, each in enumerate(dicts):
            for name, value in each.items():
                self._fill(rows[index : index + 1], name, members[name], value, label)
        return rows.view(dtype).reshape(-1)

    def _from_fields(self, array: Array, to: CType, label: str) -> Array:
        dtype, members = self._layout(array.dtype.names or (), to, label)
        if array.dtype == dtype and _needs_no_work(array, members):
            return array
        rows = np.zeros((array.size, to.size), np.uint8)
        for name, at in members.items() if array.size else ():
            field, member = array[name], at[1]
            is_text = field.dtype.kind == "S" and member.size == 1
            data = as_bytes(field).view("V1") if is_text else field
            self._fill(rows, name, at, data, label)
        return rows.view(dtype).reshape(array.shape)


def gaps_of(dtype: np.dtype[Any]) -> Array:
    """Marks the bytes that no field covers. Each is padding, or in a member that is left out."""
    gaps = np.ones(dtype.itemsize, bool)
    for field, offset, *_ in (dtype.fields or {}).values():
        gaps[offset : offset + field.itemsize] = False
    return gaps


def _needs_no_work(array: Array, members: dict[str, tuple[int, CType]]) -> bool:
    if any(each.is_bfloat16 or each.kind == POINTER for _, each in members.values()):
        return False
    # A copy by fields would leave the gaps unset.
    if not (array.flags.c_contiguous and array.flags.aligned):
        return False
    return not as_bytes(array).reshape(-1, array.itemsize)[:, gaps_of(array.dtype)].any()


def _untyped(value: Any, array: Array, label: str) -> Array:
    if type(value) in (int, float, bool, list, tuple) or array.dtype.kind not in "biufcVS":
        raise MismatchError(
            f"{label} has no type that constjit can see, as in PTX or a binary; pass a NumPy value "
            "of the right dtype, or bytes"
        )
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _whole(array: Array, to: CType, label: str) -> Array:
    if array.itemsize != to.size:
        raise MismatchError(
            f"{label} is {to}, of {to.size} bytes, but the array's elements have {array.itemsize}"
        )
    return array
