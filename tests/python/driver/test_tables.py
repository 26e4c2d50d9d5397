"""Constants: what is converted, what is refused, and what is stored."""

import array
import ctypes
import pickle
from concurrent.futures import ThreadPoolExecutor
from types import MappingProxyType
from typing import Any

import numpy as np
import pytest

import constjit
from constjit import Kernel, MismatchError, NumberOverflowError, Program, Ragged, Table, Values
from support import (
    HOST,
    ONE,
    PROTOCOLS,
    Dlpack,
    Exchanged,
    address,
    allocated,
    fails,
    last,
    launches,
    program,
)

SOURCE = """#include <cuda_bf16.h>
    struct Inner { short id; float2 at; };
    struct Material { char name[6]; double density; Inner inner; bool solid; };
    extern __constant__ float m[][WIDTH], curves[];
    extern __constant__ unsigned char bytes[];
    extern __constant__ long long wide[];
    extern __constant__ Material materials[];
    extern __constant__ float4 points[];
    extern __constant__ __nv_bfloat16 brains[];
    extern __constant__ const float *rows[];
    __constant__ Material steel;
    __constant__ float gain = 1;
    __constant__ int grid[2][2] = {{1, 2}, {3, 4}};
    __device__ int counter;
    __global__ void use_rows(float *out) { *out = CJ_ROW(curves, int(*out))[0] + counter; }
    __global__ void use_gain(float *out) { *out = gain; }"""
MATERIAL = np.dtype(
    {"names": ["name", "density", "id", "y", "solid"], "formats": ["S6", "f8", "i2", "f4", "?"]}
    | {"offsets": [0, 8, 16, 28, 32], "itemsize": 40}
)


@pytest.fixture(scope="module")
def tables() -> Program:
    return program(SOURCE, scalars={"WIDTH": 3})


def stored(tables: Program, name: str, value: Any) -> Any:
    tables[name] = value
    return tables[name]


@pytest.mark.parametrize(
    "value",
    [
        np.array([1, 2, 3], "f4"),
        np.array([1, 2, 3], "f8"),
        np.array([1, 2, 3], ">f4"),
        np.array([1, 2, 3], "u1"),
        np.array([[1], [2], [3]], "f4"),
        np.array([3, 0, 2, 0, 1], "f4")[::-2],
        np.array([1, 0, 2, 0, 3], "f8")[::2],
        np.frombuffer(b"\0" + np.array([1, 2, 3], "f4").tobytes(), "f4", 3, 1),
        np.array([1, 2, 3], "f4").tobytes(),
        [1, 2.0, np.float16(3)],
        [1, 2.0, 3],
        Exchanged(np.array([1, 2, 3], "f4"), HOST),
        Exchanged(np.array([1, 2, 3], "i4"), HOST),
        Exchanged(np.array([1, 0, 2, 0, 3], "f4")[::2], HOST),
        (1, 2, 3),
        range(1, 4),
        array.array("d", [1, 2, 3]),
        memoryview(array.array("f", [1, 0, 2, 0, 3]))[::2],
        (ctypes.c_float * 3)(1, 2, 3),
    ],
)
def test_any_host_array_gives_the_same_table(fir: Kernel, value: Any) -> None:
    fir(None, None, 0, **ONE, consts=MappingProxyType({"taps": value}))
    assert last().table("taps") == [1, 2, 3]


def test_a_launch_sees_the_values_of_its_call(fir: Kernel) -> None:
    taps = np.zeros(3, "f4")
    for step in range(4):
        taps[:] = step
        fir(None, None, 0, **ONE, consts={"taps": taps})
    assert [launch.table("taps") for launch in launches()] == [[step] * 3 for step in range(4)]


@pytest.mark.parametrize("kind", PROTOCOLS)
def test_a_table_may_be_on_the_device(fir: Kernel, kind: Any) -> None:
    taps = kind(allocated([4, 5, 6]))
    fir(None, None, 0, **ONE, consts={"taps": taps})
    assert last().table("taps") == [4, 5, 6]
    with fails(MismatchError, 'constant "taps" is float', "has float64"):
        fir(None, None, 0, **ONE, consts={"taps": kind(np.zeros(3))})


def test_a_launch_refuses_what_would_lose_values(fir: Kernel) -> None:
    with fails(NumberOverflowError, 'constant "taps" is float', "1e+300"):
        fir(None, None, 0, **ONE, consts={"taps": np.array([1, 1e300, 2])})
    with fails(NumberOverflowError, 'constant "taps" is float', "1e+300"):
        fir(None, None, 0, **ONE, consts={"taps": [1, 1e300, 2]})
    with fails(MismatchError, 'constant "taps" is float', "complex128", "real part"):
        fir(None, None, 0, **ONE, consts={"taps": np.zeros(3, complex)})
    with fails(MismatchError, "whole number of elements"):
        fir(None, None, 0, **ONE, consts={"taps": b"12345"})
    with fails(constjit.NotFoundError, 'no constant "tap"; did you mean "taps"?'):
        fir(None, None, 0, **ONE, consts={"tap": [1]})
    with fails(constjit.InvalidError, '"taps" is a Count', "pass the values"):
        fir(None, None, 0, **ONE, consts={"taps": constjit.Count(3)})
    assert not launches()


def test_integers_take_only_integers_that_fit(tables: Program) -> None:
    assert stored(tables, "wide", [-(2**63), 2**63 - 1]).tolist() == [-(2**63), 2**63 - 1]
    assert stored(tables, "bytes", np.array([0, 255])).tolist() == [0, 255]
    assert stored(tables, "bytes", "é").tobytes() == "é\0".encode()
    assert stored(tables, "wide", []).size == 0
    for name, value in (("bytes", [256]), ("bytes", np.int8([-1])), ("wide", [-1, 2**63])):
        with fails(NumberOverflowError, f'constant "{name}"'):
            tables[name] = value
    for value in (np.array([1.0]), [1, 2.5], 2.0):
        with fails(MismatchError, 'constant "wide" is long long', "round and convert"):
            tables["wide"] = value
    for value in ([None], "text", object(), {"a": 1}):
        with fails(MismatchError, 'constant "wide"'):
            tables["wide"] = value


def test_rows_and_vectors_keep_their_shapes(tables: Program) -> None:
    matrix = np.arange(6.0).reshape(3, 2)
    assert stored(tables, "m", matrix.T).tolist() == matrix.T.tolist()
    assert stored(tables, "m", [[1, 2, 3]]).shape == (1, 3)
    assert stored(tables, "points", np.arange(8.0)).tolist() == [[0, 1, 2, 3], [4, 5, 6, 7]]
    assert stored(tables, "points", [{"w": 1}]).tolist() == [[0, 0, 0, 1]]
    assert stored(tables, "grid", [[9, 8]]).tolist() == [[9, 8], [3, 4]]
    for name, shape in (("m", (3, 2)), ("points", (4, 3)), ("points", 6)):
        with fails(MismatchError, f'constant "{name}"'):
            tables[name] = np.zeros(shape, "f4")


def test_bfloat16_is_rounded_to_nearest_even(tables: Program) -> None:
    found = stored(tables, "brains", [1 + 2**-8, 1 + 3 * 2**-8, -np.inf, np.nan])
    assert found[:3].tolist() == [1, 1 + 2**-6, -np.inf] and np.isnan(found[3])
    with fails(NumberOverflowError, "brains"):
        tables["brains"] = [3.4e38]


def test_dicts_and_fields_go_to_the_members_of_their_names(tables: Program) -> None:
    steel = {"solid": True, "name": "steel", "inner": {"id": 7, "at": (1, 2)}, "density": 8}
    assert stored(tables, "steel", steel)["density"] == 8
    assert np.frombuffer(tables["steel"], MATERIAL).tolist() == [(b"steel", 8, 7, 2, True)]
    found = stored(tables, "materials", [{"density": 1}, steel]).view(MATERIAL)
    assert found.tolist() == [(b"", 1, 0, 0, False), (b"steel", 8, 7, 2, True)]
    fields = [("density", "f4"), ("inner", [("id", "i8")]), ("name", "S6")]
    packed = np.array([(1, (2,), b"tin"), (0, (0,), b""), (3, (4,), b"lead")], fields)
    found = stored(tables, "materials", packed[::2]).view(MATERIAL)
    assert found.tolist() == [(b"tin", 1, 2, 0, False), (b"lead", 3, 4, 0, False)]
    assert stored(tables, "materials", found.view("V40")).tobytes() == found.tobytes()


def test_a_wrong_member_is_named(tables: Program) -> None:
    with fails(MismatchError, 'constant "steel" is Material', 'no member "mass"'):
        tables["steel"] = {"mass": 1}
    with fails(NumberOverflowError, 'member "id" of member "inner" of constant "steel"'):
        tables["steel"] = {"inner": {"id": 2**15}}
    with fails(MismatchError, 'member "name"', "char[6]"):
        tables["steel"] = {"name": "titanium"}
    with fails(MismatchError, "cannot be looked up"):
        tables["steel"] = {"name); oops(": 1}
    with fails(MismatchError, "pass a dict"):
        tables["steel"] = np.zeros(10, "f4")


def test_a_table_of_pointers_takes_device_arrays(tables: Program) -> None:
    row = Dlpack(np.zeros(2, "f4"))
    assert stored(tables, "rows", [row, None]).tolist() == [address(row), 0]
    with fails(MismatchError, 'constant "rows"', "has float64"):
        tables["rows"] = [Dlpack(np.zeros(2))]


def test_a_list_of_arrays_is_ragged(tables: Program) -> None:
    use_rows, flat = tables.kernel("use_rows"), np.array([0, 1, 2, 3], "f4")
    for value in ([np.array([1.0]), [], (2, 3)], Ragged(flat, [1, 2, 2, 4])):
        use_rows(None, **ONE, consts={"curves": value})
        assert last().table("curves")[:3] == [1, 2, 3]
        assert last().table("curves", "i4")[3:] == [0, 1, 1, 3]
    found = stored(tables, "curves", Ragged(Dlpack(flat), np.int32([1, 2, 2, 4])))
    assert [row.tolist() for row in found] == [[1], [], [2, 3]]
    found = stored(tables, "m", [np.ones((2, 3)), [], [[1, 2, 3]]])
    assert [row.shape for row in found] == [(2, 3), (0, 3), (1, 3)]
    for offsets in ([0, 5], [0, 9, 4], [-1, 2], [], [0.0, 1.0]):
        with fails(constjit.InvalidError, '"curves"'):
            use_rows(None, **ONE, consts={"curves": Ragged(flat, offsets)})


def test_stored_values_read_back_and_reach_launches(tables: Program) -> None:
    assert stored(tables, "gain", 2) == 2.0 and type(tables["gain"]) is float
    assert stored(tables, "counter", 5) == 5 and tables.address("counter")[1] == 4
    with fails(MismatchError, "counter"):
        tables.update({"gain": 3, "counter": 0.5})
    tables.kernel("use_gain")(None, **ONE)
    assert last().table("gain") == [2]
    tables["m"] = np.zeros((3, 3))
    tables.set_part("m", 1, [1, 2, 3])
    assert tables["m"].tolist() == [[0, 0, 0], [1, 2, 3], [0, 0, 0]]
    with fails(constjit.InvalidError, "none starts at -1"):
        tables.set_part("m", -1, [1, 2, 3])


def test_a_scalar_is_compiled_in() -> None:
    wide = program(
        """extern __constant__ float m[][WIDTH];
        __global__ void k(float *out) { *out = m[int(*out)][WIDTH - 1] * SCALE; }""",
        scalars={"WIDTH": 3, "SCALE": np.float32(1)},
    )
    consts = {"WIDTH": 2, "SCALE": 0.5, "m": np.ones((2, 2))}
    assert "0f3F000000" in wide.kernel().emit("ptx", consts=consts)
    with fails(MismatchError, 'constant "m"'):
        wide.kernel()(None, **ONE, consts={**consts, "m": np.ones((2, 3))})
    wide["WIDTH"] = 2
    assert stored(wide, "m", np.ones((3, 2))).shape == (3, 2)
    assert pickle.loads(pickle.dumps(wide))["m"].shape == (3, 2)


def test_a_table_may_have_its_own_home(fir: Kernel) -> None:
    report = fir.explain(consts={"taps": Table([1, 2, 3], home="params")})
    assert report["constants"][0]["home"] == "params"
    with fails(constjit.InvalidError, "'cellar'", "auto, bank"):
        fir.explain(consts={"taps": Table([1], home="cellar")})


def test_a_value_set_is_a_copy_that_each_program_converts(fir: Kernel) -> None:
    taps = np.array([1.0, 2, 3])
    values = Values({"taps": taps, "foreign": np.zeros(2), "alien": {"x": 1}})
    taps[:] = 0
    fir(None, None, 0, **ONE, values=pickle.loads(pickle.dumps(values)))
    assert last().table("taps") == [1, 2, 3]
    other = program("__constant__ double taps[3]; __global__ void k(double *o) { *o = taps[1]; }")
    other.kernel()(None, **ONE, values=values)
    assert last().table("taps", "f8") == [1, 2, 3]
    with fails(MismatchError, "constjit.Values"):
        fir(None, None, 0, **ONE, values={"taps": taps})
    with fails(MismatchError, '"taps" in a set', "on the GPU"):
        Values({"taps": Dlpack(taps)})


TRIPLES = """struct M { int a, b, c; };
    __constant__ M m;
    extern __constant__ int w[];
    __global__ void k(int *o) { *o = m.b; }"""


def test_members_that_a_view_leaves_out_are_zero() -> None:
    kernel, whole = program(TRIPLES).kernel(), np.array([(1, 2, 3)], [(n, "i4") for n in "abc"])
    view = whole[["a", "c"]]
    for b in (2, 0, 0, 2):
        whole["b"] = b
        kernel(None, **ONE, consts={"m": view})
        assert last().table("m", "i4") == [1, 0, 3]


def test_a_struct_reads_back_as_it_was_stored() -> None:
    own = program(TRIPLES)
    own["m"] = {"a": 1, "c": 3}
    own.kernel()(None, **ONE, consts={"m": {"b": 2}})
    for found in (own["m"], pickle.loads(pickle.dumps(own))["m"]):
        assert (found.dtype.names, found.item()) == (("a", "c"), (1, 3))


def test_a_read_that_races_with_stores_gives_a_stored_value() -> None:
    own, values = program(TRIPLES), ([[1], [2, 3]], [[4, 5, 6], [7], [8]])
    own["w"] = values[0]
    with ThreadPoolExecutor(1) as pool:
        storing = pool.submit(lambda: [own.update({"w": values[i % 2]}) for i in range(2000)])
        while not storing.done():
            assert [row.tolist() for row in own["w"]] in values
            saved = own.__getstate__()[2]["w"]
            assert (len(saved.data), saved.offsets.tolist()) in ((3, [0, 1, 3]), (5, [0, 3, 4, 5]))
        storing.result()


def test_a_set_takes_only_mappings_as_structs() -> None:
    class Series(array.array):
        def items(self) -> Any:
            return enumerate(self)

    kernel = program(
        "extern __constant__ int w[]; __global__ void k(int *o) { *o = w[*o]; }"
    ).kernel()
    kernel(None, **ONE, values=Values({"w": Series("i", [4, 5])}))
    assert last().table("w", "i4") == [4, 5]


def test_a_type_with_a_long_name_keeps_its_extents() -> None:
    own = program(
        """template <class A, class B, class C> struct AVeryLongTemplateNameForAnAccessor { A x; };
        typedef AVeryLongTemplateNameForAnAccessor<int, unsigned long long, unsigned long long> L;
        struct Z { L pair[2]; int n; };
        __constant__ Z z;
        __constant__ L rows[2][2];
        __global__ void k(int *o) { *o = z.pair[*o].x + rows[*o][*o].x; }"""
    )
    own["rows"] = [{"x": x} for x in range(4)]
    assert own["rows"]["x"].tolist() == [[0, 1], [2, 3]]
    own.kernel()(None, **ONE, consts={"z": {"pair": [{"x": 1}, {"x": 2}], "n": 3}})
    assert last().table("z", "i4") == [1, 2, 3]


def test_integers_of_128_bits_are_numbers() -> None:
    source = "__constant__ unsigned __int128 u[2]; __global__ void k(__int128 x, int *o) { *o = x * u[*o]; }"
    kernel = program(source, options="--device-int128").kernel()
    kernel(-5, None, **ONE, consts={"u": [2**64 + 1, 7]})
    assert last().arg(0, "V16").tobytes() == (-5).to_bytes(16, "little", signed=True)
    assert last().table("u", "u8") == [1, 1, 7, 0]
    with fails(NumberOverflowError, "is __int128"):
        kernel(2**127, None, **ONE)


def test_a_refusal_says_what_was_passed_or_what_to_pass(fir: Kernel) -> None:
    for dtype in ("object", "<U1"):
        with fails(MismatchError, f"dtype {dtype}"):
            fir(None, None, 0, **ONE, consts={"taps": np.array(["a"], dtype)})
    with fails(MismatchError, "ctypes.c_void_p"):
        fir(4096, None, 0, **ONE, consts={"taps": [1]})
    with fails(MismatchError, "consts must map names"):
        fir.batch(None, None, constjit.Each([1]), **ONE, consts=[1])
