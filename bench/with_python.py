"""The Python package beside CuPy, in one process. It prints in the form that foreign.c reads.

CuPy is as lean as it can be, as in with_cupy.py: loaded functions, tables that are packed through
memoryviews, and wrapped arguments that are made once. constjit is called as its manual shows. The
methods take turns, and each round's outputs are checked.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

try:
    import cupy
    import numpy

    import constjit
except ImportError as failure:
    print(f"fact\tPython package\tskipped, as {failure.name} cannot be imported")
    sys.exit()

try:
    import torch
except ImportError:
    torch = None

STEPS, ROUNDS, LONGEST = 1000, 41, 400
ITEMS, ITEM_THREADS, MOST_TAPS, BATCH_ROUNDS = 10_000, 128, 32, 11
IMPORTS = 11
GRID, BLOCK = (1, 1, 1), (32, 1, 1)

STEP = """{declarations}
    extern "C" __global__ void step(float *out, const float *in{parameters}) {{
        {tables}
        if (threadIdx.x == 0) *out = *in + a[0] + a[na - 1] + b[0] + b[nb - 1] + c[0] + c[nc - 1];
    }}"""
FIR = """{declarations}
    extern "C" __global__ void fir(float *out, const float *in{parameters}) {{
        float sum = 0;
        for (int i = 0; i < {length}; i++) sum += taps[i] * in[threadIdx.x + i];
        out[threadIdx.x] = sum;
    }}"""

Shape = tuple[int, int, int]
Round = Callable[[], None]

stream = cupy.cuda.Stream(non_blocking=True)
stream.use()
out, zero = cupy.zeros(STEPS, numpy.float32), cupy.zeros(1, numpy.float32)
outs = [out[step : step + 1] for step in range(STEPS)]


def emit(*fields: object) -> None:
    print(*fields, sep="\t")


def cupy_kernel(source: str, name: str) -> Any:
    """The loaded function, which spares RawKernel's look-up at each call."""
    return cupy.RawModule(code=source).get_function(name).kernel


def by_value(words: Any, tables: str) -> tuple[Any, Any]:
    """A kernel that takes `words` as a struct `t`, and the argument for it."""
    struct = f"struct tables {{ float words[{words.size}]; }};"
    source = STEP.format(
        declarations=struct, parameters=", const __grid_constant__ tables t", tables=tables
    )
    return cupy_kernel(source, "step"), cupy.cuda.function.CNumpyArray(words)


def step_kernel(sizing: Any) -> constjit.Kernel:
    source = STEP.format(
        declarations="extern __constant__ float a[], b[], c[];",
        parameters="",
        tables="const int na = CJ_LEN(a), nb = CJ_LEN(b), nc = CJ_LEN(c);",
    )
    return constjit.Program(source, sizing=sizing).kernel("step")


def compare(methods: dict[str, Round], rounds: int, result: Any, expected: Any) -> dict[str, float]:
    """Gives each method's median round, in microseconds. The first compiles, and is left out."""
    times: dict[str, list[float]] = {name: [] for name in methods}
    for _ in range(rounds + 1):
        for name, method in methods.items():
            result.fill(-1)
            stream.synchronize()
            start = time.perf_counter()
            method()
            stream.synchronize()
            times[name].append(1e6 * (time.perf_counter() - start))
            if not (result.get() == expected).all():
                sys.exit(f"bench: failed: {name} gave the wrong values")
    return {name: statistics.median(each[1:]) for name, each in times.items()}


def compare_steps(methods: dict[str, Round]) -> dict[str, float]:
    times = compare(methods, ROUNDS, out, 6 * numpy.arange(STEPS))
    return {name: each / STEPS for name, each in times.items()}


def fixed_lengths() -> dict[str, float]:
    """Three tables of 80 bytes, which lie in one buffer."""
    host = numpy.zeros(60, numpy.float32)
    a, b, c = numpy.split(host, 3)
    va, vb, vc = a.data, b.data, c.data
    theirs, struct = by_value(
        host,
        "const int na = 20, nb = 20, nc = 20; const float *a = t.words, *b = a + 20, *c = b + 20;",
    )
    ours = step_kernel("exact")

    def cupy_round() -> None:
        for step, to in enumerate(outs):
            va[0] = va[19] = vb[0] = vb[19] = vc[0] = vc[19] = step
            theirs(GRID, BLOCK, (to, zero, struct))

    def our_round() -> None:
        for step, to in enumerate(outs):
            va[0] = va[19] = vb[0] = vb[19] = vc[0] = vc[19] = step
            ours(to, zero, grid=1, block=32, consts={"a": a, "b": b, "c": c})

    return compare_steps({"CuPy, by value": cupy_round, "constjit": our_round})


def choose_shape(number: int) -> Shape:
    """The sequence of lengths.c."""
    shape = number * 39916801 % LONGEST**3
    rests = (shape, shape // LONGEST, shape // LONGEST**2)
    na, nb, nc = (1 + (rest + rest // LONGEST * 151) % LONGEST for rest in rests)
    return na, nb, nc


def new_lengths() -> dict[str, float]:
    """No shape comes twice. Each method cuts its tables from arrays of the longest length."""
    a, b, c = (numpy.zeros(LONGEST, numpy.float32) for _ in range(3))
    va, vb, vc = a.data, b.data, c.data
    host = numpy.zeros(3 + 3 * LONGEST, numpy.float32)
    words, lengths, address = host.data, host.view(numpy.int32).data, host.ctypes.data
    tables = """const int *lengths = (const int *)words;
        const int na = lengths[0], nb = lengths[1], nc = lengths[2];
        const float *a = words + 3, *b = a + na, *c = b + nb;"""
    device = cupy.cuda.alloc(host.nbytes)
    copy = device.copy_from_host_async
    source = STEP.format(declarations="", parameters=", const float *words", tables=tables)
    with_pointer = cupy_kernel(source, "step")
    with_struct, struct = by_value(host, "const float *words = t.words;" + tables)
    ours = step_kernel("adaptive")
    rounds = [
        [choose_shape(index * STEPS + step) for step in range(STEPS)]
        for index in range(2 * (ROUNDS + 1))
    ]

    def cupy_method(packed: bool) -> Round:
        shapes = iter(rounds)

        def run() -> None:
            for step, (na, nb, nc) in enumerate(next(shapes)):
                va[0] = va[na - 1] = vb[0] = vb[nb - 1] = vc[0] = vc[nc - 1] = step
                lengths[0], lengths[1], lengths[2] = na, nb, nc
                at_b = 3 + na
                at_c = at_b + nb
                words[3:at_b] = va[:na]
                words[at_b:at_c] = vb[:nb]
                words[at_c : at_c + nc] = vc[:nc]
                if packed:
                    copy(address, 4 * (at_c + nc), stream)
                    with_pointer(GRID, BLOCK, (outs[step], zero, device))
                else:
                    with_struct(GRID, BLOCK, (outs[step], zero, struct))

        return run

    def our_method(to: list[Any], start: Any, own_rounds: list[list[Shape]]) -> Round:
        shapes = iter(own_rounds)

        def run() -> None:
            for step, (na, nb, nc) in enumerate(next(shapes)):
                va[0] = va[na - 1] = vb[0] = vb[nb - 1] = vc[0] = vc[nc - 1] = step
                consts = {"a": a[:na], "b": b[:nb], "c": c[:nc]}
                ours(to[step], start, grid=1, block=32, consts=consts)

        return run

    methods = {
        "CuPy, packed": cupy_method(True),
        "CuPy, by value": cupy_method(False),
        "constjit": our_method(outs, zero, rounds),
    }
    if torch and torch.cuda.is_available():
        whole, start = torch.from_dlpack(out), torch.from_dlpack(zero)
        torch.cuda.synchronize()
        torch.cuda.set_stream(torch.cuda.ExternalStream(stream.ptr))
        methods["constjit, PyTorch"] = our_method(list(whole.split(1)), start, rounds[ROUNDS + 1 :])
    return compare_steps(methods)


def batch() -> dict[str, float]:
    """FIR filters of their own lengths. Either way, the taps start on the host in one array."""
    random = numpy.random.default_rng(0)
    counts = random.integers(1, MOST_TAPS + 1, ITEMS)
    tap_offsets = numpy.concatenate([[0], counts.cumsum()])
    taps = random.integers(0, 8, tap_offsets[-1]).astype(numpy.float32)
    offsets = numpy.arange(ITEMS + 1) * ITEM_THREADS
    signal = random.integers(0, 8, offsets[-1] + MOST_TAPS).astype(numpy.float32)
    expected = numpy.concatenate(
        [
            numpy.correlate(signal[at : at + ITEM_THREADS + len(each) - 1], each)
            for at, each in zip(offsets, numpy.split(taps, tap_offsets[1:-1]), strict=False)
        ]
    )
    result, x, device_taps = cupy.empty(offsets[-1], "f"), cupy.asarray(signal), cupy.asarray(taps)
    source = FIR.format(declarations="", parameters=", const float *taps, int n", length="n")
    theirs, wrap = cupy_kernel(source, "fir"), cupy.cuda.function.CNumpyArray
    items = [
        (result[at:], x[at:], device_taps[first:], wrap(numpy.array(count, numpy.int32)))
        for at, first, count in zip(offsets, tap_offsets, counts, strict=False)
    ]
    declarations = "extern __constant__ float taps[];"
    source = FIR.format(declarations=declarations, parameters="", length="CJ_LEN(taps)")
    ours = constjit.Program(source, sizing="any").kernel("fir")
    block = (ITEM_THREADS, 1, 1)

    def cupy_round() -> None:
        device_taps.data.copy_from_host_async(taps.ctypes.data, taps.nbytes, stream)
        for args in items:
            theirs(GRID, block, args)

    def our_round() -> None:
        ours.batch(
            constjit.Split(result, offsets),
            constjit.Split(x, offsets),
            grid=1,
            block=ITEM_THREADS,
            consts={"taps": constjit.Split(taps, tap_offsets)},
        )

    methods = {"CuPy, a loop": cupy_round, "constjit": our_round}
    return compare(methods, BATCH_ROUNDS, result, expected)


def import_time() -> dict[str, float]:
    """In new interpreters that skip `site`, so that nothing else has imported a module for it."""
    folder = constjit.__path__[0].rpartition("/")[0]
    code = f"""import sys, time; sys.path.insert(0, {folder!r}); start = time.perf_counter()
import constjit; print(1e6 * (time.perf_counter() - start))"""
    # The first run writes the bytecode, as pip does when it installs.
    with tempfile.TemporaryDirectory() as bytecode:
        command = [sys.executable, "-I", "-S", "-X", f"pycache_prefix={bytecode}", "-c", code]
        times = [float(subprocess.check_output(command)) for _ in range(IMPORTS + 1)][1:]
    return {"constjit": statistics.median(times)}


def main() -> None:
    rival = f"CuPy {cupy.__version__}, NumPy {numpy.__version__}"
    emit(
        "fact",
        "Python package",
        f"with {rival}, PyTorch {torch.__version__ if torch else 'absent'}",
    )
    fixed, lengths, batched, imported = fixed_lengths(), new_lengths(), batch(), import_time()
    emit("table", "python", "Work", "Microseconds from Python")
    rows = {"240 bytes": fixed, "New lengths": lengths, "10,000 items": batched, "Import": imported}
    for work, times in rows.items():
        emit("row", work)
        for method, each in times.items():
            emit("figure", method, each)
    emit("end")
    best, ours = min(lengths["CuPy, packed"], lengths["CuPy, by value"]), lengths["constjit"]
    ratio = fixed["constjit"] / fixed["CuPy, by value"]
    emit("at-most", "Python, 240 bytes: constjit / CuPy by value", ratio, 1)
    emit("at-least", "Python, new lengths: CuPy's best step / constjit", best / ours, 1.3)
    if "constjit, PyTorch" in lengths:
        extra = lengths["constjit, PyTorch"] - ours
        emit("at-most", "Python, new lengths: what PyTorch's tensors add, us", extra, 1)
    ratio = batched["CuPy, a loop"] / batched["constjit"]
    emit("at-least", "Python, 10,000 items: a loop in CuPy / a batch", ratio, 20)
    emit("at-most", "Python: import constjit, ms", imported["constjit"] / 1e3, 30)


if __name__ == "__main__":
    main()
