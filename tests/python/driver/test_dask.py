"""The example for Dask, on a cluster of two local workers."""

import gc
from pathlib import Path
from typing import Any

import numpy as np
import pytest


def test_workers_have_one_engine_each_and_compile_once(tmp_path: Path, monkeypatch: Any) -> None:
    pytest.importorskip("distributed")
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "examples")
    import dask_fir

    def count_engines() -> list[dict[str, int]]:
        import constjit

        return [it.counters() for it in gc.get_objects() if type(it) is constjit.Engine]

    with dask_fir.local_client() as client:
        fir = dask_fir.distribute(client, str(tmp_path))
        signal = np.zeros(20, "f4")
        jobs = [
            client.submit(dask_fir.apply, fir, signal, signal[:n], workers=[worker], pure=False)
            for worker in client.nthreads()
            for n in (3, 4, 5)
        ]
        assert [len(result) for result in client.gather(jobs)] == [18, 17, 16] * 2
        engines = list(client.run(count_engines).values())
    found = sorted((each["compiles"], each["cached"], each["hits"]) for (each,) in engines)
    assert found == [(0, 1, 3), (1, 0, 3)]
