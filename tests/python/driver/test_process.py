"""Importing, threads, signals, exit and leaks."""

import contextlib
import ctypes
import gc
import itertools
import resource
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import constjit
from constjit import Each, Kernel, Split, Values
from support import (
    ONE,
    PROTOCOLS,
    Capture,
    CupyLike,
    driver,
    launches,
    program,
    run_python,
)

SOURCE = "extern __constant__ int w[]; __global__ void k(int *o, int n) { o[n] = w[n]; }"


def test_importing_opens_no_library_and_no_framework() -> None:
    printed = run_python(
        """
        import sys, constjit
        maps = open("/proc/self/maps").read()
        print([name for name in ("cuda", "nvrtc", "nvJitLink") if name + ".so" in maps])
        print([name for name in ("numpy", "torch", "cupy", "logging") if name in sys.modules])"""
    )
    assert printed == "[]\n[]\n"


def test_ctrl_c_stops_a_compile_while_other_threads_run() -> None:
    printed = run_python(
        f"""
        import os, signal, threading, time, constjit
        os.setpgid(0, 0)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        macros = [f"#define M{{i + 1}} " + f"M{{i}} " * 10 for i in range(9)]
        runaway = "\\n".join([*macros, "#define M0 *o += *o;", "__global__ void k(int *o) {{M9}}"])
        program = constjit.Program(runaway)
        # As a terminal does, it signals the compiler's process too.
        threading.Timer(0.5, os.killpg, (0, signal.SIGINT)).start()
        start = time.monotonic()
        try:
            program.kernel("k")
        except KeyboardInterrupt:
            print("interrupted", time.monotonic() - start < 5)
        try:
            os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            print("no child is left")
        print(constjit.Program({SOURCE!r}).kernel().name)"""
    )
    assert printed == "interrupted True\nno child is left\nk\n"


def test_threads_share_a_new_kernel() -> None:
    kernel = program(SOURCE).kernel()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: kernel(None, n, **ONE, consts={"w": [n, -n]}), range(400)))
    seen = sorted((it.arg(1, "i4"), it.table("w", "i4")) for it in launches())
    assert seen == [(n, [n, -n]) for n in range(400)]


def test_the_collector_frees_handles_in_any_order(tmp_path: object) -> None:
    gc.collect()
    before = driver.fake_live_resources()
    for order in itertools.islice(itertools.permutations(range(5)), 0, None, 13):
        engine = constjit.Engine(isolate_compiler=False, cache_dir=tmp_path)
        owner, values = constjit.Program(SOURCE, engine=engine), Values({"w": [1, 2]})
        kernel, out = owner.kernel(), constjit.Buffer(4, "i4", engine)
        kernel(out, 0, **ONE, values=values)
        owner.cycle = kernel if order[0] % 2 else None
        handles = dict(enumerate((engine, owner, values, kernel, out)))
        del engine, owner, values, kernel, out
        for index in order:
            assert driver.fake_live_resources() > before or index == order[-1] == 2
            del handles[index]
        gc.collect()
        assert driver.fake_live_resources() == before


def test_a_process_may_fork_and_exit_with_work_under_way() -> None:
    printed = run_python(
        f"""
        import os, sys, threading, warnings, constjit
        warnings.simplefilter("ignore", DeprecationWarning)
        kernel, out = constjit.Program({SOURCE!r}).kernel(), constjit.Buffer(4, "i4")
        kernel(out, 0, grid=1, block=1, consts={{"w": [1]}})
        if os.fork() == 0:
            sys.exit(7)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
        def launch():
            while True:
                kernel(out, 0, grid=1, block=1, consts={{"w": [1]}})
        threading.Thread(target=launch, daemon=True).start()
        for count in range(2, 6):
            kernel.warm(consts={{"w": constjit.Count(count)}}, background=True)"""
    )
    assert printed == "7\n"


def resident_bytes() -> int:
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * resource.getpagesize()


def test_a_million_calls_leak_no_memory_and_no_reference() -> None:
    kernel: Kernel = program(
        """struct Gain { float by; }; __constant__ Gain gain; extern __constant__ float taps[];
        __global__ void k(float *out, float x) { *out = taps[int(x)] * gain.by; }""",
        home="params",
    ).kernel()
    host, wide, x = np.zeros(3, "f4"), np.zeros(3), float("1.5")
    arrays = [kind(host) for kind in PROTOCOLS]
    out, values, offsets = CupyLike(host), Values({"taps": host}), np.array([0, 3])
    capture = Capture()
    node = kernel.capture(out, x, **ONE, consts={"taps": host}, stream=capture.stream)
    graph = capture.end()

    def rare_calls() -> None:
        for array in arrays:
            kernel(array, 1, grid=(1, 1), block=1, consts={"taps": [x, x, x], "gain": {"by": x}})
        kernel(out, np.float32(x), **ONE, values=values, stream=0)
        kernel.batch(Split(out, offsets), Each([x]), **ONE, consts={"taps": Split(wide, offsets)})
        node.update(graph, out, x, **ONE, consts={"taps": wide})
        kernel.program["gain"] = kernel.program["gain"]
        for wrong in ((host, x), (out, 1e300), (out,), (CupyLike(wide), x)):
            with contextlib.suppress(constjit.MismatchError):
                kernel(*wrong, **ONE, consts={"taps": host})

    def make_calls(thousands: int) -> None:
        for _ in range(thousands):
            for _ in range(500):
                kernel(out, x, grid=1, block=1, consts={"taps": host})
                kernel(out, 2, grid=1, block=1, consts={"taps": wide})
            rare_calls()
            launches()

    def measure() -> tuple[int, int, list[int]]:
        sys._clear_type_cache()
        watched = (kernel, host, wide, host.dtype, x, out, out.data, values, offsets, *arrays)
        return resident_bytes(), sys.getallocatedblocks(), [sys.getrefcount(it) for it in watched]

    driver.fake_forget_launches(False)
    make_calls(20)
    before, hits = measure(), kernel.program.engine.counters()["hits"]
    make_calls(1000)
    after = measure()
    assert kernel.program.engine.counters()["hits"] - hits >= 1_000_000
    assert after[0] - before[0] < 2**20
    assert after[1] - before[1] < 300
    assert after[2] == before[2]


# Its compile for 7 elements lasts until the limit. `runaway` is as slow to check.
SLOW = """
import os, signal, threading, time, constjit
signal.signal(signal.SIGINT, signal.default_int_handler)
engine = constjit.Engine(max_compile_seconds=30)
macros = [f"#define M{i + 1} " + f"M{i} " * 10 for i in range(9)]
text = "\\n".join([*macros, "#define M0 *o += *o;", "__constant__ int g; __global__ void k(int *o) {M9}"])
runaway = constjit.Program(text, engine=engine)
slow = constjit.Program('''extern __constant__ int w[];
    __global__ void k(int *o) {
        #pragma unroll
        for (int j = 0; j < (CJ_LEN(w) == 7 ? 200 : 1); j++)
            #pragma unroll
            for (int i = 0; i < 200; i++) o[i + j] = o[o[i]] * w[i % 7];
    }''', engine=engine).kernel()
"""


def test_neither_ctrl_c_nor_exit_waits_for_another_threads_compile() -> None:
    code = """
slow.warm(consts={"w": constjit.Count(7)}, background=True)
threading.Thread(target=runaway.kernel, daemon=True).start()
time.sleep(0.3)
launch = lambda: slow(None, grid=1, block=1, consts={"w": [1] * 7})
for wait in (engine.wait, launch, runaway.kernel, engine.freeze):
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    start = time.monotonic()
    try:
        wait()
    except KeyboardInterrupt:
        print(time.monotonic() - start < 3)
print(time.monotonic())"""
    *prompt, end = run_python(SLOW + code).split()
    assert prompt == ["True"] * 4
    assert time.monotonic() - float(end) < 3


def test_a_signal_handler_that_uses_a_compiling_program_gets_an_error() -> None:
    code = """
signal.signal(signal.SIGALRM, lambda *_: runaway["g"])
signal.setitimer(signal.ITIMER_REAL, 0.3)
try:
    runaway.kernel()
except constjit.InvalidError as error:
    print(error)"""
    assert run_python(SLOW + code).startswith("a signal handler cannot use constjit")
