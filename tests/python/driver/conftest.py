import pytest

import constjit
from support import driver, launches, program


@pytest.fixture(autouse=True)
def no_earlier_launches() -> None:
    launches()
    driver.fake_forget_launches(True)


@pytest.fixture(scope="session")
def fir() -> constjit.Kernel:
    return program(
        """extern __constant__ float taps[];
        __global__ void fir(float *out, const float *in, int n) {
            for (int i = 0; i < CJ_LEN(taps); i++) out[n] += taps[i] * in[i];
        }"""
    ).kernel()
