"""A live program: its handle, its slots and its stored values."""

import threading
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._convert import Array, from_bfloat16, host_array
from ._engine import Engine
from ._errors import InvalidError, MismatchError, fail_to_pickle
from ._slots import Argument, Constant, Constants, Converted
from ._types import ANY, POINTER


def _as_scalar(name: str, value: Any) -> Array:
    """A Python number has the type that it would have as a literal."""
    array = host_array(value, f'scalar "{name}"')
    if array.ndim or array.dtype.kind not in "biuf":
        raise MismatchError(f'scalar "{name}" must be one integer or float; it is {value!r}')
    is_int = isinstance(value, int) and -(2**31) <= value < 2**31
    return array.astype(np.int32) if is_int else array.copy()


def as_scalars(scalars: Mapping[str, Any]) -> dict[str, Array]:
    return {name: _as_scalar(name, value) for name, value in scalars.items()}


class Held(NamedTuple):
    """Keeps alive the arrays that some bytes of a stored value point to."""

    start: int
    end: int
    pointers: object


def _overwrite(held: list[Held], start: int, part: Converted) -> list[Held]:
    end = start + (part.data.nbytes if isinstance(part.data, np.ndarray) else 0)
    rest = [each for each in held if each.start < start or each.end > end]
    return [*rest, Held(start, end, part.pointers)] if part.pointers else rest


class LiveProgram:
    def __init__(self, engine: Engine, recipe: dict[str, Any]) -> None:
        self.engine = engine
        self.device = -1 if engine.device is None else engine.device
        scalars = recipe["scalars"]
        slots = {name: Constant.like(name, array, "scalar") for name, array in scalars.items()}
        self.handle = _core.program_create(engine._handle, slots, *recipe.values())
        self.slots = Constants(self.handle, self.device)
        self.arguments: dict[str, tuple[Argument, ...]] = {}
        # What the library does not give back of each stored value. The data is None.
        self._stored: dict[str, Converted] = {}
        self._held: dict[str, list[Held]] = {}
        # Keeps those two in step with the library's values. A signal handler may come back to it.
        self._lock = threading.RLock()

    def store(self, values: Mapping[str, Any]) -> None:
        converted = {name: self.slots[name].convert(value) for name, value in values.items()}
        names = [self._symbol(name)["name"] for name in converted]
        with self._lock:
            _core.program_set(self.handle, self.device, self.slots, converted)
            for name, value in zip(names, converted.values(), strict=True):
                starts = None if value.offsets is None else value.offsets - value.offsets[0]
                self._stored[name] = value._replace(data=None, offsets=starts, pointers=())
                self._held[name] = _overwrite([], 0, value)

    def store_part(self, name: str, first: int, value: Any) -> None:
        symbol, part = self._symbol(name), self.slots[name].convert(value)
        if not 0 <= first <= symbol["count"]:
            raise InvalidError(
                f'"{name}" has {symbol["count"]} elements, so none starts at {first}'
            )
        start, own = first * symbol["element_bytes"], symbol["name"]
        with self._lock:
            _core.program_set(self.handle, self.device, self.slots, {name: part}, start)
            self._stored.setdefault(own, Converted(None, layout=part.layout))
            self._held[own] = _overwrite(self._held.get(own, []), start, part)

    def _symbol(self, name: str) -> dict[str, Any]:
        return _core.program_symbol(self.handle, name)

    def _read_bytes(self, symbol: dict[str, Any]) -> Array:
        data = np.empty((symbol["count"], symbol["element_bytes"]), np.uint8)
        _core.program_get(self.handle, symbol["name"], data)
        return data

    def read(self, name: str) -> Any:
        of = self.slots[name].type
        with self._lock:
            symbol = self._symbol(name)
            data = self._read_bytes(symbol).reshape(-1)
            kept = self._stored.get(symbol["name"], Converted(None))
        if of.kind == ANY:
            return data
        # A scalar may have changed the width of a row since the slot was made.
        now = self.slots.types.of_constant(symbol) if of.shape else of
        array = data.view(now.dtype.base if kept.layout is None or of.lanes else kept.layout)
        array = (from_bfloat16(array) if of.is_bfloat16 else array).reshape(-1, *now.dtype.shape)
        offsets = kept.offsets
        if offsets is not None:
            return [array[start:end] for start, end in zip(offsets, offsets[1:], strict=False)]
        if len(array) != 1 or symbol["role"] == "unsized" or of.shape:
            return array
        return array.item() if array.ndim == 1 and array.dtype.kind != "V" else array[0]

    def save(self) -> dict[str, Converted]:
        """All that has been stored, with its present bytes. Scalars come first."""
        with self._lock:
            names = sorted(self._stored, key=lambda name: self.slots[name].role != "scalar")
            return {name: self._save(name) for name in names}

    def _save(self, name: str) -> Converted:
        kept, data = self._stored[name], self._read_bytes(self._symbol(name))
        if self._held[name] or (self.slots[name].type.kind == POINTER and data.any()):
            raise fail_to_pickle(f'the stored "{name}"')
        return kept._replace(data=data.reshape(-1) if kept.offsets is None else data)
