"""Without a GPU or a framework these tests are skipped, or with CONSTJIT_REQUIRE_GPU=1 they fail."""

import importlib
import os
from typing import Any

import pytest

import constjit

FIR = """extern __constant__ float taps[];
__global__ void fir(float *out, const float *in, int n) {
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    if (t >= n) return;
    float sum = 0;
    for (int i = 0; i < CJ_LEN(taps); i++) sum += taps[i] * in[t + i];
    out[t] = sum;
}"""


def do_without(what: str) -> None:
    (pytest.fail if os.environ.get("CONSTJIT_REQUIRE_GPU") == "1" else pytest.skip)(f"no {what}")


def need(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        do_without(module)


@pytest.fixture(scope="session", autouse=True)
def gpu() -> None:
    if not constjit.device_count():
        do_without("GPU")


@pytest.fixture(scope="session")
def cupy() -> Any:
    return need("cupy")


@pytest.fixture(scope="session")
def torch() -> Any:
    return need("torch")


@pytest.fixture(scope="session")
def distributed() -> Any:
    return need("distributed")


@pytest.fixture(scope="session")
def fir() -> constjit.Kernel:
    return constjit.Program(FIR, sizing="any").kernel()
