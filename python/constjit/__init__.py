"""Runs CUDA kernels from strings, with `__constant__` arrays sized to each launch.

    program = constjit.Program(source, sizing="adaptive")
    fir = program.kernel("fir")
    fir(out, x, n, grid=blocks, block=256, consts={"taps": taps})

Importing this package opens no CUDA library, and imports neither NumPy nor a framework.
"""

from . import _core
from ._buffer import Buffer
from ._engine import Engine, device_count
from ._errors import (
    CompileError,
    CudaError,
    Error,
    GpuLostError,
    InvalidError,
    LimitError,
    MismatchError,
    NotFoundError,
    NotReadyError,
    NumberOverflowError,
    OutOfMemoryError,
    RangeError,
    StoppedError,
    UnavailableError,
    UnboundError,
    UnsupportedError,
)
from ._kernel import Kernel, Node
from ._program import Program
from ._values import Values
from ._wrappers import Count, Each, Ragged, Split, Table

__version__: str = _core.version

__all__ = [
    "Buffer",
    "CompileError",
    "Count",
    "CudaError",
    "Each",
    "Engine",
    "Error",
    "GpuLostError",
    "InvalidError",
    "Kernel",
    "LimitError",
    "MismatchError",
    "Node",
    "NotFoundError",
    "NotReadyError",
    "NumberOverflowError",
    "OutOfMemoryError",
    "Program",
    "Ragged",
    "RangeError",
    "Split",
    "StoppedError",
    "Table",
    "UnavailableError",
    "UnboundError",
    "UnsupportedError",
    "Values",
    "device_count",
]
