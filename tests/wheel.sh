#!/bin/sh
# Installs the Python package from a clone into a new virtual environment, with NVIDIA's wheels, and
# uses it from outside the checkout. It needs git, and pip's index.
# usage: wheel.sh CHECKOUT
checkout=$(realpath "$1")
scratch=$(mktemp -d) || exit 99
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit 99
unset CUDA_HOME CUDA_PATH VIRTUAL_ENV CONDA_PREFIX PYTHONPATH CONSTJIT_LIBNVRTC CONSTJIT_COMPILER
export CONSTJIT_CACHE_DIR=off
passed=0 failed=0

step() {
    if ("$@") >step.log 2>&1; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        echo "FAIL: $*"
        cat step.log
    fi
}

# Not every pip takes an extra together with a file's URL.
installs() {
    env/bin/pip install --no-compile "git+file://$checkout" && env/bin/pip install 'constjit[cu13]'
}

is_stable_abi() {
    grep '^Tag: cp311-abi3-' env/lib/python3*/site-packages/constjit-*.dist-info/WHEEL
}

# The environment is not activated.
doctor_finds_wheels() {
    env/bin/python -m constjit doctor | grep "NVRTC.*$scratch/env/.*/nvidia/"
}

compiles() {
    env/bin/python - <<'END'
import constjit
source = """#include <cuda_fp16.h>
    struct Gain { char on; __half by; }; __constant__ Gain gain; extern __constant__ float w[];
    __global__ void k(__half *out) { *out = gain.by * __half(w[CJ_LEN(w) - 1]); }"""
report = constjit.Program(source, arch="sm_90").kernel().explain(consts={"w": [1, 2], "gain": {"by": 2}})
assert {each["name"]: each["bytes"] for each in report["constants"]} == {"w": 8, "gain": 4}
END
}

step "${PYTHON:-python3}" -m venv env
step installs
step is_stable_abi
step doctor_finds_wheels
step compiles

echo "wheel: $passed passed, $failed failed, 0 skipped"
[ "$failed" -eq 0 ]
