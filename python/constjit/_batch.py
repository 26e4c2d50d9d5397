"""Turns a batch into columns for the extension: one for each argument and each constant."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ._arrays import is_on_device
from ._convert import Array, as_offsets, host_array
from ._errors import Error, InvalidError, MismatchError, blame, choose
from ._kernel import Kernel
from ._slots import Argument, Constant, Converted, Pointers, Slot
from ._types import ANY, POINTER
from ._wrappers import HOMES, Count, Each, Split, Table

SAME, OBJECTS, NUMBERS, SLICES = range(4)


class Column(NamedTuple):
    slot: Slot
    form: int
    value: Any
    offsets: Array | None = None
    pointers: Sequence[tuple[Argument, Any]] = ()
    home: int = 0


def _count_items(named: dict[str, Any]) -> int:
    counts = {}
    for what, value in named.items():
        try:
            if isinstance(value, Split):
                counts[what] = len(value.offsets) - 1
            elif isinstance(value, Each):
                shape = getattr(value.items, "shape", None)
                counts[what] = shape[0] if shape else len(value.items)
        except TypeError as error:
            raise InvalidError(f"{what} must have an array or a list for the items") from error
    if not counts:
        raise InvalidError("nothing differs between the batch's items; use Each or Split")
    (first, count), *rest = counts.items()
    for what, other in rest:
        if other != count:
            raise InvalidError(
                f"{first} is for {count} items, but {what} for {other}; offsets number one more "
                "than the items"
            )
    if count < 0:
        raise InvalidError(f"{first} has no offsets; they number one more than the items")
    return count


def _has_objects(each: Each) -> bool:
    return isinstance(each.items, list | tuple)


def _argument(slot: Argument, value: Any, count: int) -> Column:
    if not isinstance(value, Each | Split):
        return Column(slot, SAME, value)
    if isinstance(value, Each) and _has_objects(value):
        return Column(slot, OBJECTS, tuple(value.items))
    array = value.array if isinstance(value, Split) else value.items
    if slot.type.kind in (POINTER, ANY) and is_on_device(array):
        starts = value.offsets if isinstance(value, Split) else np.arange(count + 1)
        return Column(slot, SLICES, array, as_offsets(starts, slot.label))
    if slot.type.kind == POINTER or isinstance(value, Split):
        advice = "slices of a device array" if slot.type.kind == POINTER else "Each of a host array"
        raise MismatchError(f"{slot.label} is {slot.type}; give its items {advice}")
    pointers: Pointers = []
    numbers = slot.to_array(array, pointers)
    if numbers.nbytes != count * slot.type.size:
        raise MismatchError(
            f"{slot.label} is {slot.type}, of {slot.type.size} bytes, but each item has "
            f"{numbers.nbytes // count}"
        )
    return Column(slot, NUMBERS, numbers, None, pointers)


def _without_home(value: Any) -> Any:
    return value.value if isinstance(value, Table) else value


def _constant(slot: Constant, value: Any, count: int) -> Column:
    if isinstance(value, Table) and isinstance(value.value, Each | Split):
        return _constant(slot, value.value, count)._replace(home=choose("home", value.home, HOMES))
    if isinstance(value, Split):
        whole, offsets = slot.convert_flat(value.array), as_offsets(value.offsets, slot.label)
        return Column(slot, SLICES, whole.data, offsets, whole.pointers)
    if not isinstance(value, Each):
        return Column(slot, SAME, value)
    if _has_objects(value):
        return Column(slot, OBJECTS, tuple(value.items))
    whole = slot.convert_flat(value.items)
    data, step = whole.data, 1
    if isinstance(data, np.ndarray) and data.ndim > 1 and data.size:
        # An offset counts whole elements, and a vector is several numbers.
        if data.ndim == 2 and data[0].nbytes % slot.type.size == 0:
            data = data.view(f"V{slot.type.size}")
        data, step = data.reshape(-1, *data.shape[2:]), data.shape[1]
    return Column(slot, SLICES, data, np.arange(count + 1) * step, whole.pointers)


def _first_table(column: Column) -> Any:
    if column.offsets is None:
        table = column.value[0] if column.form == OBJECTS else column.value
    else:
        start, end = map(int, column.offsets[:2])
        is_host = isinstance(column.value, np.ndarray) and column.value.ndim
        table = Converted(column.value[start:end]) if is_host else Count(max(end - start, 0))
    return Table(table, home=HOMES[column.home]) if column.home else table


def _grids(each: Each) -> Any:
    if _has_objects(each):
        return tuple(each.items)
    given = host_array(each.items, "grid")
    sizes = given.reshape(len(given), -1)
    if sizes.dtype.kind not in "iu" or given.ndim > 2 or not 1 <= sizes.shape[1] <= 3:
        raise InvalidError("grid must have one to three integers for each item")
    if sizes.min() < 0:
        raise InvalidError(f"item {sizes.min(axis=1).argmin()}: grid is negative")
    grids = np.ones((len(sizes), 3), np.uint64)
    grids[:, : sizes.shape[1]] = sizes
    return grids


def launch_batch(kernel: Kernel, args: tuple[Any, ...], launch: dict[str, Any]) -> None:
    if launch.get("grid") is None or launch.get("block") is None:
        raise InvalidError("a batch needs the keywords grid and block")
    for keyword, value in launch.items():
        if (
            isinstance(value, Split)
            or isinstance(value, Each)
            and keyword not in ("grid", "values")
        ):
            raise InvalidError(f"a batch's {keyword} cannot be {type(value).__name__}")
    consts = launch.pop("consts", None)
    if not isinstance(consts, Mapping | None):
        raise MismatchError(f"consts must map names to values, but is a {type(consts).__name__}")
    consts = consts or {}
    named = {f"argument {index}": value for index, value in enumerate(args, 1)}
    count = _count_items(
        {**named, **{f'"{name}"': _without_home(it) for name, it in consts.items()}, **launch}
    )
    if count == 0:
        return
    grids = _grids(launch.pop("grid")) if isinstance(launch["grid"], Each) else None
    sets = tuple(launch.pop("values").items) if isinstance(launch.get("values"), Each) else None
    slots = kernel.program._live.slots
    tables = {name: _constant(slots[name], value, count) for name, value in consts.items()}
    first = {name: _first_table(column) for name, column in tables.items()}
    try:
        arguments = kernel._prepare(first, sets[0] if sets else launch.get("values"))
    except Error as error:
        raise blame("item 0", error) from None
    kernel._check_count(len(args))
    columns = tuple(_argument(*pair, count) for pair in zip(arguments, args, strict=True))
    kernel._batch(count, columns, tuple(tables.values()), grids, sets, **launch)
