"""CuPy on the steps of steps.c and lengths.c. It prints results in the form that foreign.c reads.

Each method is as lean as CuPy allows. Kernels, addresses and arguments are prepared once, and
host values are written through memoryviews, which cost less than NumPy's indexing. Copies are from
pageable memory, as in C, so that the next step may overwrite the values at once.
"""

import os
import platform
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

# Or a compile could come from an earlier run's cache.
os.environ["CUPY_CACHE_IN_MEMORY"] = "1"

try:
    import cupy
    import numpy
except ImportError as failure:
    reason = "is not installed" if failure.name == "cupy" else "cannot be imported"
    print(f"fact\tCuPy\tskipped, as it {reason}")
    sys.exit()

SIZES = (240, 1024, 4096, 8192, 12288, 16384, 32768, 65536)
STEPS, ROUNDS = 1000, 21
LONGEST, BLOCKS, COMPILES = 400, 100, 9
GRID, BLOCK = (1, 1, 1), (32, 1, 1)

NVRTC = cupy.cuda.nvrtc.getVersion()
MOST_PARAMETER_BYTES = 32764 if NVRTC >= (12, 1) else 4096

Step = Callable[[int], None]
Shape = tuple[int, int, int]

stream = cupy.cuda.Stream(non_blocking=True)
stream.use()
out = cupy.zeros(STEPS, numpy.uint32)
slots = [out.data + 4 * step for step in range(STEPS)]


def emit(*fields: object) -> None:
    print(*fields, sep="\t")


def build(declarations: str, parameters: str, tables: str) -> Any:
    """`tables` is code that gives the kernel the arrays a, b, c and their lengths na, nb, nc."""
    code = f"""{declarations}
        extern "C" __global__ void step(unsigned *out{parameters}) {{
            {tables}
            if (threadIdx.x == 0) *out = a[0] + a[na - 1] + b[0] + b[nb - 1] + c[0] + c[nc - 1];
        }}"""
    return cupy.RawModule(code=code, options=("--no-cache",) if NVRTC >= (12, 9) else ())


def kernel_of(module: Any) -> Any:
    """The loaded function, which spares RawKernel's look-up at each call."""
    return module.get_function("step").kernel


def lengths_of(shape: Shape) -> str:
    return "const int na = {}, nb = {}, nc = {};".format(*shape)


def fixed_module(shape: Shape) -> Any:
    return build("__constant__ unsigned a[{}], b[{}], c[{}];".format(*shape), "", lengths_of(shape))


def by_value(words: Any, tables: str) -> tuple[Any, Any]:
    """A kernel that takes `words` as a struct `t`, and the argument for it, wrapped only once."""
    struct = f"struct tables {{ unsigned words[{words.size}]; }};"
    kernel = kernel_of(build(struct, ", const __grid_constant__ tables t", tables))
    return kernel, cupy.cuda.function.CNumpyArray(words)


def verify(expected: Any) -> None:
    if not (out.get() == expected).all():
        sys.exit("bench: failed: a CuPy step read the wrong values")
    out.fill(0xFFFFFFFF)
    stream.synchronize()


def step_methods(size: int) -> dict[str, Step]:
    """The arrays lie in one host buffer, as in the bank, so no method has to pack them."""
    na = nb = size // 16 // 3 * 4
    shape = (na, nb, size // 4 - na - nb)
    host = numpy.full(size // 4, 0x5A5A5A5A, numpy.uint32)
    arrays = numpy.split(host, [na, na + nb])
    a, b, c = (array.data for array in arrays)
    module = fixed_module(shape)
    kernel = kernel_of(module)
    symbols = [module.get_global(name) for name in "abc"]
    if symbols[2].ptr != symbols[0].ptr + 4 * (na + nb):
        sys.exit("bench: failed: CuPy's arrays are not adjacent")
    copies = [
        (symbol.copy_from_host_async, array.ctypes.data, array.nbytes)
        for symbol, array in zip(symbols, arrays)
    ]
    copy_all, address, _ = copies[0]

    def renew(step: int) -> None:
        a[0] = a[-1] = step
        b[0] = b[-1] = step + 1
        c[0] = c[-1] = step + 2

    def three_copies(step: int) -> None:
        renew(step)
        for copy, source, count in copies:
            copy(source, count, stream)
        kernel(GRID, BLOCK, (slots[step],))

    def kept_packed(step: int) -> None:
        renew(step)
        copy_all(address, size, stream)
        kernel(GRID, BLOCK, (slots[step],))

    def bare(step: int) -> None:
        kernel(GRID, BLOCK, (slots[step],))

    methods: dict[str, Step] = {"3 copies": three_copies, "Kept packed": kept_packed, "Bare": bare}
    if size + 8 > MOST_PARAMETER_BYTES:
        return methods
    tables = lengths_of(shape) + "const unsigned *a = t.words, *b = a + na, *c = b + nb;"
    struct_kernel, struct = by_value(host, tables)

    def as_struct(step: int) -> None:
        renew(step)
        struct_kernel(GRID, BLOCK, (slots[step], struct))

    return {**methods, "By value": as_struct}


def time_steps(method: Step, renews: bool) -> float:
    start = time.perf_counter()
    for step in range(STEPS):
        method(step)
    stream.synchronize()
    each = (time.perf_counter() - start) * 1e6 / STEPS
    # Bare launches follow a method that left its last step's values in the bank.
    verify(6 * (numpy.arange(STEPS) if renews else STEPS - 1) + 6)
    return each


def bench_steps() -> None:
    emit("table", "cupy_steps", "Bytes", "Microseconds a step in CuPy: new values, then a launch")
    for size in SIZES:
        methods = step_methods(size)
        rounds = [
            {name: time_steps(method, name != "Bare") for name, method in methods.items()}
            for _ in range(ROUNDS)
        ]
        emit("row", size)
        for name in sorted(methods, key=lambda name: name != "Bare"):
            emit("figure", name, statistics.median(times[name] for times in rounds))
    emit("end")


def choose_shape(number: int) -> Shape:
    """The sequence of lengths.c."""
    shape = number * 39916801 % LONGEST**3
    rests = (shape, shape // LONGEST, shape // LONGEST**2)
    na, nb, nc = (1 + (rest + rest // LONGEST * 151) % LONGEST for rest in rests)
    return na, nb, nc


def length_methods(arrays: list[memoryview]) -> dict[str, Callable[[int, Shape], None]]:
    """One kernel serves all shapes. The lengths go ahead of the values, to save three arguments."""
    a, b, c = arrays
    host = numpy.zeros(3 + 3 * LONGEST, numpy.uint32)
    words, address = host.data, host.ctypes.data
    tables = """const int na = words[0], nb = words[1], nc = words[2];
        const unsigned *a = words + 3, *b = a + na, *c = b + nb;"""
    device = cupy.cuda.alloc(host.nbytes)
    copy = device.copy_from_host_async
    kernel = kernel_of(build("", ", const unsigned *words", tables))

    def pack(shape: Shape) -> int:
        words[0], words[1], words[2] = na, nb, nc = shape
        at_b = 3 + na
        at_c = at_b + nb
        words[3:at_b] = a[:na]
        words[at_b:at_c] = b[:nb]
        words[at_c : at_c + nc] = c[:nc]
        return 4 * (at_c + nc)

    def packed(step: int, shape: Shape) -> None:
        copy(address, pack(shape), stream)
        kernel(GRID, BLOCK, (slots[step], device))

    if host.nbytes + 8 > MOST_PARAMETER_BYTES:
        return {"Packed": packed}
    struct_kernel, struct = by_value(host, "const unsigned *words = t.words;" + tables)

    def as_struct(step: int, shape: Shape) -> None:
        pack(shape)
        struct_kernel(GRID, BLOCK, (slots[step], struct))

    return {"Packed": packed, "By value": as_struct}


def time_compile(shape: Shape) -> float:
    start = time.perf_counter()
    kernel_of(fixed_module(shape))
    return (time.perf_counter() - start) * 1e6


def bench_lengths() -> None:
    a, b, c = arrays = [numpy.zeros(LONGEST, numpy.uint32).data for _ in range(3)]
    methods = length_methods(arrays)
    calls: dict[str, list[float]] = {name: [] for name in methods}
    means: dict[str, list[float]] = {name: [] for name in methods}
    clock = time.perf_counter
    for block in range(BLOCKS):
        shapes = [choose_shape(block * STEPS + step) for step in range(STEPS)]
        for name, method in methods.items():
            note = calls[name].append
            start = clock()
            for step, shape in enumerate(shapes):
                na, nb, nc = shape
                a[0] = a[na - 1] = b[0] = b[nb - 1] = c[0] = c[nc - 1] = block + step
                before = clock()
                method(step, shape)
                note(clock() - before)
            stream.synchronize()
            means[name].append((clock() - start) / STEPS)
            verify(6 * (block + numpy.arange(STEPS)))
    emit("table", "cupy_lengths", "Method", "Microseconds for a launch with new lengths in CuPy")
    for name in methods:
        emit("row", name)
        emit("figure", "Median call", 1e6 * statistics.median(calls[name]))
        emit("figure", "99th percentile", 1e6 * statistics.quantiles(calls[name], n=100)[-1])
        emit("figure", "Step", 1e6 * statistics.median(means[name]))
    compiles = [time_compile(choose_shape(number + 1)) for number in range(COMPILES)]
    emit("row", "Compile and load")
    emit("figure", "Median call", statistics.median(compiles))
    emit("end")


if __name__ == "__main__":
    versions = f"NVRTC {NVRTC[0]}.{NVRTC[1]}, Python {platform.python_version()}"
    emit("fact", "CuPy", f"{cupy.__version__}, with {versions}")
    bench_steps()
    bench_lengths()
