"""Results against NumPy's, with no framework."""

import pickle

import numpy as np
import pytest

import constjit
from constjit import Buffer, Each, Kernel, Program, Split

# Small integers, so that sums are exact in any order.
SIGNAL = np.random.default_rng(0).integers(0, 8, 1000).astype("f4")


def test_a_pickled_kernel_filters_at_any_length(fir: Kernel) -> None:
    copy, x = pickle.loads(pickle.dumps(fir)), Buffer.upload(SIGNAL)
    for length in (1, 7, 400):
        taps, out = np.arange(2.0 * length)[::2], Buffer(1001 - length, "f4")
        copy(out, x, 1001 - length, grid=4, block=256, consts={"taps": taps})
        assert (out.download() == np.correlate(SIGNAL, taps)).all()


def test_structs_rows_and_numbers_arrive_as_the_kernel_declares_them() -> None:
    program = Program(
        """#include <cuda_bf16.h>
        struct Material { char id; double density; float2 at; const float *table; };
        extern __constant__ Material materials[];
        extern __constant__ short rows[];
        __constant__ float gain;
        __device__ int calls;
        __global__ void k(double *out, Material own, __half h, __nv_bfloat16 b, bool on, long n) {
            const Material &m = materials[1];
            double seen[] = {double(m.id), m.density, m.at.y, own.table[2], double(CJ_ROWS(rows)),
                             double(CJ_ROW(rows, 2)[1]), gain, float(h), float(b), double(on), double(n)};
            for (int i = 0; i < 11; i++) out[i] = seen[i];
            calls++;
        }"""
    )
    program["gain"] = 2.5
    materials = np.array(
        [(0, (0, 0), 0), (1.5, (2, 3), -4)], [("density", "f4"), ("at", "f8", 2), ("id", "i8")]
    )
    out, table = Buffer(11, "f8"), Buffer.upload(np.float32([5, 6, 7]))
    consts = {"materials": materials, "rows": [[1], [], np.array([8, -9])]}
    program.kernel("k")(
        out, {"table": table}, 0.5, 3, True, -(2**40), grid=1, block=1, consts=consts
    )
    assert out.download().tolist() == [-4, 1.5, 3, 7, 3, -9, 2.5, 0.5, 3, 1, -(2**40)]
    assert program["calls"] == 1


def test_a_batch_gives_each_item_its_own_table_and_grid(fir: Kernel) -> None:
    counts, lengths = np.array([5, 100, 0, 70]), np.array([3, 1, 2, 40])
    offsets, tap_offsets = (np.cumsum([0, *sizes]) for sizes in (counts, lengths))
    taps, out = np.arange(46.0), Buffer(175, "f4")
    fir.batch(
        Split(out, offsets),
        Split(Buffer.upload(SIGNAL), offsets),
        Each(counts),
        grid=Each((counts + 31) // 32),
        block=32,
        consts={"taps": Split(taps, tap_offsets)},
    )
    expected = [
        np.correlate(SIGNAL[at:], own)[:n]
        for at, n, own in zip(offsets, counts, np.split(taps, tap_offsets[1:-1]), strict=False)
    ]
    assert (out.download() == np.concatenate(expected)).all()


def test_a_checked_program_reports_a_bad_read_once() -> None:
    source = "extern __constant__ int w[]; __global__ void k(int *o, int i) { *o = w[i]; }"
    program, out = Program(source, checked=True), Buffer(1, "i4")
    program.kernel("k")(out, 3, grid=1, block=1, consts={"w": [1, 2, 3]})
    with pytest.raises(constjit.RangeError, match=r"w\[3\]"):
        program.engine.sync()
    assert out.download().tolist() == [0]
