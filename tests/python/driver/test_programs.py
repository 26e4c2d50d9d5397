"""Sources, reports, warming, the log, and pickles."""

import json
import logging
import os
import pickle
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import constjit
from constjit import Count, Engine, Kernel, Program
from support import ONE, Dlpack, address, fails, last, program, run_python

SOURCE = """struct Gain { int on; float by; };
extern __constant__ float taps[];
__constant__ Gain gain;
__global__ void scale(float *out, int n) { out[n] = taps[n] * gain.by; }
"""


def engine(**options: Any) -> Engine:
    return Engine(isolate_compiler=False, **options)


def test_a_compile_error_has_the_compilers_words() -> None:
    with pytest.raises(constjit.CompileError, match=r"broken\.cu.*oops") as caught:
        program("__global__ void k() { oops; }", name="broken.cu").kernel("k")
    assert "oops" in pickle.loads(pickle.dumps(caught.value)).log


def test_wrong_options_are_refused(tmp_path: Path) -> None:
    for options in ({"path": "a.cu"}, {"sizing": "big"}, {"device": 0, "arch": "sm_90"}):
        with fails(constjit.InvalidError):
            Program(SOURCE, **options)
    with fails(constjit.InvalidError, "not an architecture"):
        Program(SOURCE, arch="hopper")
    with fails(constjit.UnavailableError, "missing.cu"):
        Program(path=tmp_path / "missing.cu")
    with fails(constjit.InvalidError, "max_variants is -1"):
        Engine(max_variants=-1)


def test_files_headers_and_defines_are_found(tmp_path: Path) -> None:
    (tmp_path / "include").mkdir()
    (tmp_path / "include/far.h").write_text("#define FAR 1")
    (tmp_path / "near.h").write_text("#define NEAR 2")
    (tmp_path / "k.cu").write_text(
        '#include "near.h"\n#include <far.h>\n#include "own.h"\n'
        "__constant__ int sum[] = {FAR, NEAR, OWN, SIZE, FLAG, ON}; __global__ void k() {}"
    )
    made = program(
        None,
        path=tmp_path / "k.cu",
        headers={"own.h": "#define OWN 3"},
        include_paths=[tmp_path / "include"],
        defines={"SIZE": 4, "FLAG": None, "ON": True},
    )
    for each in (made, pickle.loads(pickle.dumps(made))):
        assert each["sum"].tolist() == [1, 2, 3, 4, 1, 1]
    assert [(it["name"], it["role"]) for it in made.symbols()] == [
        ("k", "kernel"),
        ("sum", "fixed"),
    ]


def test_the_report_is_the_commands_json(tmp_path: Path) -> None:
    (tmp_path / "scale.cu").write_text(SOURCE)
    command = [sys.executable, "-m", "constjit", "explain", str(tmp_path / "scale.cu"), "--json"]
    printed = subprocess.check_output(
        [*command, "--arch", "sm_90", "--const", "taps=5", "--checked"]
    )
    scale = Program(path=tmp_path / "scale.cu", engine=engine(arch="sm_90"), checked=True).kernel()
    assert scale.explain(consts={"taps": np.zeros(5)}) == json.loads(printed)
    with fails(constjit.UnavailableError, "the launch is valid"):
        scale(None, 0, **ONE, consts={"taps": np.zeros(5)})


def test_a_warm_kernel_launches_on_a_frozen_engine() -> None:
    own = engine()
    scale = Program(SOURCE, engine=own).kernel("scale")
    scale.warm(consts={"taps": Count(2)})
    scale.warm(consts={"taps": Count(3)}, background=True)
    own.freeze()
    for length in (2, 3):
        scale(None, 0, **ONE, consts={"taps": np.zeros(length)})
    with fails(constjit.NotReadyError, "frozen"):
        scale(None, 0, **ONE, consts={"taps": np.zeros(4)})
    assert (own.counters()["compiles"], own.counters()["hits"]) == (2, 2)
    assert scale.choice(consts={"taps": np.zeros(2)})["kind"] == "exact"
    assert scale.occupancy(consts={"taps": Count(2)})[0] == 512


def test_the_log_goes_to_logging_even_from_the_background(caplog: Any) -> None:
    caplog.set_level(logging.INFO, "constjit")
    noisy = program("extern __constant__ int w[]; __global__ void k(int *o) { int idle; *o = *w; }")
    kernel = noisy.kernel("k")
    assert [(it.levelname, "idle" in it.message) for it in caplog.records] == [("WARNING", True)]
    kernel.warm(consts={"w": Count(1)}, background=True)
    deadline = time.monotonic() + 60
    while caplog.records[-1].levelname != "INFO" and time.monotonic() < deadline:
        time.sleep(0.01)
    assert '"k"' in caplog.records[-1].message


@pytest.mark.parametrize("form", ["ptx", "cubin"])
def test_compiled_code_takes_values_as_they_are(form: Any) -> None:
    plain = program(
        'extern "C" { __constant__ float w[2]; '
        "__global__ void k(float *out, unsigned n, float x) { out[n] = w[n] * x; } }"
    )
    kernel, out = program(plain.kernel().emit(form)).kernel("k"), Dlpack(np.zeros(1, "f4"))
    kernel(out, 2**32 - 1, 0.5, **ONE, consts={"w": np.array([1, 2], "f4")})
    seen = last().arg(0, "u8"), last().arg(1, "u4"), last().arg(2, "f4"), last().table("w")
    assert seen == (address(out), 2**32 - 1, 0.5, [1, 2])
    with fails(constjit.MismatchError, 'constant "w"', "pass a NumPy value"):
        kernel(out, 0, 0.5, **ONE, consts={"w": [1, 2]})
    with fails(constjit.NumberOverflowError, "argument 2"):
        kernel(out, -(2**31) - 1, 0.5, **ONE)


@pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no nvcc")
def test_nvcc_takes_a_file_with_host_code() -> None:
    whole = program(f"{SOURCE}int main() {{ scale<<<1, 1>>>(0, 0); }}", compiler="nvcc")
    whole.kernel("scale")(None, 0, **ONE, consts={"taps": [1, 2], "gain": {"by": 3}})
    assert (last().table("taps"), last().table("gain")) == ([1, 2], [0, 3])


def test_a_pickle_needs_no_file_and_with_a_cache_no_compiler(tmp_path: Path) -> None:
    (tmp_path / "scale.cu").write_text(SOURCE)
    made = Program(path=tmp_path / "scale.cu", engine=engine(cache_dir=tmp_path / "cache"))
    made.update({"taps": [[1, 2], [3]], "gain": {"by": 2}})
    made.set_part("taps", 1, 5)
    made.kernel()(None, 0, **ONE)
    (tmp_path / "pickle").write_bytes(pickle.dumps([made.kernel(), made.kernel()]))
    (tmp_path / "scale.cu").unlink()
    printed = run_python(
        f"""
        import pickle
        first, second = pickle.load(open({str(tmp_path / "pickle")!r}, "rb"))
        first(None, 0, grid=1, block=1)
        program = second.program
        program["gain"] = {{"by": 4}}
        print(first.program is program, [row.tolist() for row in program["taps"]])
        print(program["gain"]["by"], program.engine.counters()["compiles"])""",
        CONSTJIT_LIBNVRTC="/nonexistent/libnvrtc.so",
    )
    assert printed == "True [[1.0, 5.0], [3.0]]\n4.0 0\n"


def test_a_pickle_passes_through_a_process_with_no_driver(fir: Kernel) -> None:
    code = f"import pickle; print(pickle.dumps(pickle.loads({pickle.dumps(fir)!r})).hex())"
    printed = run_python(code, CONSTJIT_LIBCUDA="/nonexistent/libcuda.so.1")
    copy = pickle.loads(bytes.fromhex(printed))
    copy(None, None, 0, **ONE, consts={"taps": [3, 2, 1]})
    assert last().table("taps") == [3, 2, 1] and copy.program.engine is fir.program.engine


def test_wheels_on_the_path_are_found(tmp_path: Path) -> None:
    (tmp_path / "nvidia/cu13/lib").mkdir(parents=True)
    shutil.copy(os.environ["CONSTJIT_LIBCUDA"], tmp_path / "nvidia/cu13/lib/libnvrtc.so.13")
    code = """
        import constjit
        try:
            constjit.Program("", arch="sm_90").kernel()
        except constjit.UnavailableError as error:
            print(error)"""
    path = f"{tmp_path}:{os.environ['PYTHONPATH']}"
    printed = run_python(code, PYTHONPATH=path, CUDA_HOME="", CUDA_PATH="", CONSTJIT_LIBNVRTC="")
    assert f"{tmp_path}/nvidia/cu13/lib/libnvrtc.so.13 is not NVRTC" in printed


def test_an_unpickled_program_finds_the_same_headers(tmp_path: Path) -> None:
    for name, number in (("a", 111), ("b", 222)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "cfg.h").write_text(f"#undef N\n#define N {number}\n")
        (tmp_path / name / "k.cu").write_text(f'#include "cfg.h"\n__constant__ int {name} = N;\n')
    (tmp_path / "a/angle.cu").write_text("#include <cfg.h>\n__constant__ int c = N;\n")
    both = program(None, path=[tmp_path / "a/k.cu", tmp_path / "b/k.cu"])
    angle = program(None, path=tmp_path / "a/angle.cu", include_paths=[tmp_path / "b"])
    for source in tmp_path.glob("*/*.cu"):
        source.unlink()
    for two, one in ((both, angle), pickle.loads(pickle.dumps((both, angle)))):
        assert (two["a"], two["b"], one["c"]) == (111, 222, 222)


@pytest.mark.parametrize("wait", [True, False])
def test_a_frozen_engine_compiles_nothing_to_learn_types(wait: bool) -> None:
    own, consts = engine(), {"gain": {"by": 2}}
    source = """struct Gain { int on; float by; }; __constant__ Gain gain;
        __global__ void k(float4 *o, bool b) { o->x = gain.by * b; }
        __global__ void by_value(Gain g, float *o) { *o = g.by; }
        __global__ void cold(int *o) { *o = 1; }"""
    k, by_value, cold = map(program(source, engine=own).kernel, ("k", "by_value", "cold"))
    k.warm(consts=consts, background=True)
    by_value.warm()
    by_value({"by": 1}, None, grid=0, block=1)
    if wait:
        own.wait()
    own.freeze()
    before = own.counters()
    k(None, True, **ONE, consts=consts)
    assert last().table("gain") == [0, 2]
    by_value({"by": 1}, None, **ONE)
    with fails(constjit.NotReadyError, "frozen", "grid=0"):
        k(None, True, **ONE, consts={"gain": {"on": 1}})
    with fails(constjit.NotReadyError, "frozen"):
        cold(None, **ONE)
    assert all(own.counters()[name] == before[name] for name in ("compiles", "checks"))


def test_defines_are_text_finite_numbers_and_bools() -> None:
    defines = {"A": np.True_, "B": np.int8(-2), "C": np.float32(0.5), "D": "1 + 2", "E": False}
    own = program("__constant__ double d[] = {A, B, C, D, E};", defines=defines)
    assert own["d"].tolist() == [1, -2, 0.5, 3, 0]
    for value in ([1, 2], float("inf"), np.float32("nan"), 1j, np.ones(1)):
        with fails(constjit.InvalidError, "the define 'X'"):
            program(SOURCE, defines={"X": value})


def test_an_option_of_the_wrong_type_says_what_to_give() -> None:
    for options, advice in (
        ({"device": "cuda:0"}, "ordinal"),
        ({"arch": 90}, '"sm_90"'),
        ({"headers": ["a.h"]}, "include_paths="),
        ({"source": "fir.cu"}, "path='fir.cu'"),
    ):
        with fails(constjit.InvalidError, advice):
            Program(**{"source": SOURCE, **options})
