"""Ways to say more about a value than the value itself does."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HOMES = ("auto", "bank", "params", "global", "shared", "code")


class Table:
    """A constant's value, with a home that overrides the program's."""

    def __init__(self, value: Any, *, home: str) -> None:
        self.value, self.home = value, home


class Ragged:
    """A ragged table as one array, on the host or the GPU.

    Row `r` is `array[offsets[r]:offsets[r + 1]]`. The offsets are always on the host.
    """

    def __init__(self, array: Any, offsets: Any) -> None:
        self.array, self.offsets = array, offsets


class Count:
    """A table's length with no data, for `explain`, `warm` and `occupancy`."""

    def __init__(self, count: int) -> None:
        self.count = count


class Each:
    """In a batch, item `i` gets `items[i]`.

    With an array, no Python runs for each item. A list may hold anything that a launch takes.
    """

    def __init__(self, items: Any) -> None:
        self.items = items


class Split:
    """In a batch, item `i` gets `array[offsets[i]:offsets[i + 1]]`, as a pointer or as a table.

    The offsets are on the host, and number one more than the items.
    """

    def __init__(self, array: Any, offsets: Any) -> None:
        self.array, self.offsets = array, offsets
