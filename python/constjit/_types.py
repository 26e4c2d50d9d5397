"""The kernel's types, as the library and the compiler describe them."""

import dataclasses
import functools
import math
import pathlib
import re
import struct
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from . import _core
from ._errors import CompileError, MismatchError, NotReadyError, UnavailableError, UnsupportedError

# The library's cj_kind.
ANY, SIGNED, UNSIGNED, FLOAT, POINTER, STRUCT, INTEGER_ROW, FLOAT_ROW = range(8)

_ANSWER = struct.Struct("4Q64s64s9Q")  # cj_py_type in types.cuh
_LONGEST_NAME = 63  # the compiler's names for types are cut there
_WIDE_INTEGERS = {
    "**128-BIT SIGNED INTEGER**": "__int128",
    "**128-BIT UNSIGNED INTEGER**": "unsigned __int128",
}
_LANES = {
    **{"char": "i1", "short": "i2", "int": "i4", "long": "i8", "longlong": "i8"},
    **{"uchar": "u1", "ushort": "u2", "uint": "u4", "ulong": "u8", "ulonglong": "u8"},
    **{"float": "f4", "double": "f8", "__half": "f2", "__nv_bfloat16": "u2"},
}
_VECTOR = re.compile(rf"({'|'.join(_LANES)})([1-4]?)(?:_\d+a)?")
_INTEGER_WORDS = {"signed", "unsigned", "char", "short", "int", "long", "bool"}
_NUMBER_NAMES = {
    **{(SIGNED, 1): "char", (SIGNED, 2): "short", (SIGNED, 4): "int", (SIGNED, 8): "long long"},
    **{(FLOAT, 4): "float", (FLOAT, 8): "double"},
}


@dataclasses.dataclass(frozen=True)
class CType:
    """A type, or with `shape` an array of it. A struct may be made of one kind of `number`."""

    name: str
    kind: int
    size: int
    shape: tuple[int, ...] = ()
    number: np.dtype[Any] | None = None
    lanes: tuple[int, ...] = ()  # of a vector type
    spelling: str = ""  # C++ for it, by which to ask for its members
    target: "CType | None" = None  # of a pointer
    alignment: int = 1

    @property
    def is_bfloat16(self) -> bool:
        return self.name.startswith("__nv_bfloat16") and self.number is not None

    @property
    def dtype(self) -> np.dtype[Any]:
        """How NumPy holds one, with all its numbers."""
        plain = np.dtype("u8" if self.kind == POINTER else f"V{self.size}")
        base = plain if self.number is None else self.number
        return np.dtype((base, self.shape + self.lanes)) if self.shape + self.lanes else base

    def __str__(self) -> str:
        return self.name + "".join(f"[{extent}]" for extent in self.shape)


def _kind_of(name: str, reported: int) -> int:
    """The library's kind for an array says little of its elements."""
    words = set(name.split())
    if name.endswith("*"):
        return POINTER
    if words and words <= _INTEGER_WORDS:
        return UNSIGNED if words & {"unsigned", "bool"} else SIGNED
    if name in ("float", "double"):
        return FLOAT
    return SIGNED if reported == INTEGER_ROW else reported


def classify(text: str, kind: int, size: int, spelling: str = "") -> CType:
    """`text` is the type as the compiler prints it, such as "const float [4]"."""
    text += "..." if len(text) >= _LONGEST_NAME else ""
    for printed, written in _WIDE_INTEGERS.items():
        text = text.replace(printed, written)
    extents = re.search("$" if kind == POINTER else r"(\[\d+\])*$", text)
    assert extents
    shape = tuple(map(int, re.findall(r"\d+", extents[0])))
    name = re.sub(r"\b(const|volatile|__restrict__)\b ?", "", text[: extents.start()]).strip()
    name = name.replace("__nv_bool", "bool")
    kind, size = _kind_of(name, kind), size // math.prod(shape)
    number, lanes = None, ""
    if name == "bool":
        number = "?"
    elif kind in (SIGNED, UNSIGNED, FLOAT):
        number = f"{' iuf'[kind]}{size}"
    elif vector := _VECTOR.fullmatch(name):
        number, lanes = _LANES[vector[1]], vector[2]
    elif re.fullmatch(r"(thrust|cuda|std)(::\w+)*::complex<(float|double)>", name):
        number = f"c{size}"
    made = CType(name, kind, size, shape, spelling=spelling)
    if number is None:
        return made
    known = dataclasses.replace(made, number=np.dtype(number), lanes=tuple(map(int, lanes)))
    # A source may have a type of its own by a vector's name.
    return known if known.dtype.itemsize == made.dtype.itemsize else made


def from_kind(kind: int, size: int) -> CType:
    """A type of which only the library's kind is known."""
    signed = _NUMBER_NAMES.get((SIGNED if kind == UNSIGNED else kind, size))
    if signed:
        return classify(f"unsigned {signed}" if kind == UNSIGNED else signed, kind, size)
    names = {POINTER: "a pointer", ANY: f"a value of {size} bytes"}
    return CType(names.get(kind, f"a struct of {size} bytes"), kind, size)


def from_dtype(dtype: np.dtype[Any]) -> CType:
    kind = {"i": SIGNED, "u": UNSIGNED, "b": UNSIGNED, "f": FLOAT}.get(dtype.kind, STRUCT)
    return from_kind(kind, dtype.itemsize)


@functools.cache
def _declarations() -> str:
    return pathlib.Path(__file__).with_name("types.cuh").read_text()


def _read_answer(answer: tuple[Any, ...], spelling: str) -> tuple[int, CType]:
    offset, own, target, alignment = answer[:4]
    name, target_name = (text.rstrip(b"\0").decode(errors="replace") for text in answer[4:6])
    rank, *extents = answer[6:]
    made = classify(name, own & 0xFF, own >> 8, f"cj_shape<{spelling}>::cj_scalar")
    made = dataclasses.replace(made, shape=tuple(extents[:rank]))
    if target:
        pointee = classify(target_name, target & 0xFF, target >> 8)
        made = dataclasses.replace(made, target=dataclasses.replace(pointee, alignment=alignment))
    return offset, made


class Types:
    """Asks the compiler about one program's types."""

    def __init__(self, program: object, device: int) -> None:
        self.program, self.device = program, device
        self._members: dict[tuple[str, str], tuple[int, CType]] = {}

    def _ask(self, questions: Sequence[tuple[str, str]], more: str = "") -> list[tuple[int, CType]]:
        """Each question is C++ for a type, and for an offset."""
        items = ", ".join(f"cj_py_describe<{kind}>({offset})" for kind, offset in questions)
        answers = bytearray(_ANSWER.size * len(questions))
        expression = f"cj_py_types<{len(questions)}>{{{{{items}}}}}"
        try:
            _core.program_evaluate(self.program, _declarations() + more, expression, answers)
        except NotReadyError:
            raise NotReadyError(
                "the engine is frozen, and learning a type or a struct's members needs a compile; "
                "before freezing, launch once with the same names and grid=0"
            ) from None
        return [
            _read_answer(answer, spelling)
            for answer, (spelling, _) in zip(_ANSWER.iter_unpack(answers), questions, strict=True)
        ]

    def _refine(self, rough: list[CType], spellings: Iterable[str]) -> list[CType]:
        """A binary has no more to tell, and a shipped cache may have no compiler to ask."""
        try:
            return [found for _, found in self._ask([(each, "0") for each in spellings])]
        except (UnsupportedError, UnavailableError, CompileError):
            return rough

    def of_constant(self, symbol: dict[str, Any]) -> CType:
        if not symbol["type"]:
            return from_kind(symbol["kind"], symbol["element_bytes"])
        shape = f"cj_shape<decltype(::{symbol['name']})>"
        size = symbol["element_bytes"]
        rough = classify(symbol["type"], symbol["kind"], size, f"{shape}::cj_scalar")
        is_whole = rough.kind != POINTER and len(symbol["type"]) < _LONGEST_NAME
        return rough if is_whole else self._refine([rough], [f"{shape}::cj_element"])[0]

    def of_arguments(self, kernel: str, known: list[tuple[int, int, int, int]]) -> list[CType]:
        """The library knows numbers, and pointers to most. The rest takes one more compile."""
        rough, is_whole = [], True
        for size, kind, target_size, target_kind in known:
            made = from_kind(kind, size)
            if target_size:
                target = dataclasses.replace(
                    from_kind(target_kind, target_size), alignment=target_size
                )
                made = dataclasses.replace(made, name=f"{target} *", target=target)
            rough.append(made)
            is_whole &= bool(target_size) or (made.number is not None and size > 1)
        if is_whole:
            return rough
        name, parenthesis, parameters = kernel.partition("(")
        function = f"void (*)({parameters}" if parenthesis else f"decltype(&::{name})"
        spellings = (f"cj_py_argument<{i}, {function}>::cj_type" for i in range(len(known)))
        return self._refine(rough, spellings)

    def members(self, of: CType, names: Sequence[str], label: str) -> list[tuple[int, CType]]:
        """Gives each one's offset and type."""
        new = [name for name in names if (of.spelling, name) not in self._members]
        if not of.spelling or not all(isinstance(n, str) and n.isidentifier() for n in new):
            raise MismatchError(f"{label} is {of}, in which {new} cannot be looked up; pass bytes")
        questions = [
            (f"decltype(cj_py_object<{of.spelling}>().{name})", f"CJ_PY_OFFSET_({name})")
            for name in new
        ]
        try:
            more = f"typedef {of.spelling} cj_py_owner;\n"
            answers = self._ask(questions, more) if new else []
        except CompileError as error:
            cause = re.search(r"error: (.*)", error.log)
            raise MismatchError(
                f"{label} is {of}, and not all of {', '.join(new)} can be set in it "
                f"({cause[1] if cause else error}); use the members' names, or pass bytes"
            ) from error
        self._members.update(zip(((of.spelling, name) for name in new), answers, strict=True))
        return [self._members[of.spelling, name] for name in names]
