"""Filters signals on a Dask cluster. Each worker has one engine, and all share a disk cache.

usage: python3 dask_fir.py [SCHEDULER CACHE_FOLDER]

With no arguments it starts two workers on this machine. On a cluster, give a folder that all workers
can reach, and start each with its own GPU in CUDA_VISIBLE_DEVICES.
"""

import sys
import tempfile
from typing import Any

import numpy as np
from distributed import Client
from numpy.typing import NDArray

import constjit

SOURCE = """
extern __constant__ float taps[];
__global__ void fir(float *out, const float *in, int n) {
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    if (t >= n) return;
    float sum = 0;
    for (int i = 0; i < CJ_LEN(taps); i++) sum += taps[i] * in[t + i];
    out[t] = sum;
}"""

Floats = NDArray[np.float32]


def apply(fir: constjit.Kernel, signal: Floats, taps: Floats) -> Floats:
    """Runs on a worker."""
    engine, n = fir.program.engine, len(signal) - len(taps) + 1
    out, x = constjit.Buffer(n, np.float32, engine), constjit.Buffer.upload(signal, engine)
    fir(out, x, n, grid=(n + 255) // 256, block=256, consts={"taps": taps})
    return out.download()


def warm(fir: constjit.Kernel) -> None:
    fir.warm(consts={"taps": constjit.Count(1)})


def distribute(client: Client, cache: str) -> Any:
    """Gives every worker the kernel, once. Unpickled there, it uses that process's one engine."""
    program = constjit.Program(SOURCE, sizing="any", engine=constjit.Engine(cache_dir=cache))
    fir = client.scatter(program.kernel("fir"), broadcast=True, hash=False)
    # One worker compiles, and the others then read its result.
    client.submit(warm, fir).result()
    return fir


def local_client() -> Client:
    return Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )


def main() -> int:
    random = np.random.default_rng(0)
    jobs = [(random.random(10_000, np.float32), random.random(n, np.float32)) for n in range(1, 41)]
    with tempfile.TemporaryDirectory() as scratch:
        with Client(sys.argv[1]) if len(sys.argv) > 1 else local_client() as client:
            fir = distribute(client, sys.argv[2] if len(sys.argv) > 2 else scratch)
            results = client.gather([client.submit(apply, fir, *job) for job in jobs])
    right = all(
        np.allclose(result, np.correlate(*job), rtol=1e-4)
        for result, job in zip(results, jobs, strict=True)
    )
    print("All outputs match the CPU." if right else "Some outputs are WRONG.")
    return 0 if right else 1


if __name__ == "__main__":
    sys.exit(main())
