/* Tables in global memory, and __device__ variables. */
#include "gpu.h"

typedef struct material {
    float density, stiffness;
} material;

enum { MATERIALS = 40000, CELLS = 1024 };

static material materials[MATERIALS];

static const char *const lookups[] = {
    "extern __constant__ Material table[];\n#define INLINE",
    "__constant__ Material table[40000];\n#define INLINE",
    "extern __constant__ Material table[];\n#define INLINE __noinline__"};

START_TEST(forty_thousand_materials_run_from_global_memory) {
    char source[1024];
    snprintf(source, sizeof source,
             "struct Material { float density, stiffness; };\n%s\n"
             "__device__ INLINE float speed(int id) { return table[id].stiffness - "
             "table[id].density; }\n"
             "__global__ void k(float *out) { out[blockIdx.x] = speed(CJ_LEN(table) - 1 - 39 * "
             "blockIdx.x); }",
             lookups[_i / 2]);
    cj_kernel *const kernel = make_kernel(source, CJ_HOME_AUTO);
    for (int i = 0; i < MATERIALS; i++)
        materials[i] = (material){(float)i, (float)(3 * i)};
    const cj_binding binding = CJ_ARRAY("table", materials, MATERIALS);
    const size_t stored = (size_t)_i % 2;
    OK(cj_program_set(program, &binding, stored));
    float result[CELLS];
    void *const out = on_device(NULL, sizeof result);
    OK(cj_launch(kernel, CJ_LAUNCH(.grid = CJ_DIM(CELLS), .block = CJ_DIM(1), CJ_ARGS(out),
                                   .consts = &binding, .const_count = !stored)));
    OK(cj_download(engine, result, out, sizeof result, NULL));
    for (int i = 0; i < CELLS; i++)
        ck_assert_float_eq(result[i], (float)(2 * (MATERIALS - 1 - 39 * i)));
    CONTAINS(constant_in(explain(kernel, &binding, 1), "table")->reason, "too large for the bank");
}
END_TEST

START_TEST(every_change_to_a_large_table_is_seen) {
    enum { LENGTH = 20000, STEPS = 400 };
    static unsigned w[LENGTH];
    unsigned sums[STEPS];
    unsigned expected[STEPS] = {0};
    make_program("__constant__ unsigned w[20000] = {};\n__global__ void k(unsigned *o) {\n"
                 "for (int i = threadIdx.x; i < 20000; i += 256) atomicAdd(o, w[i] * (i + 1)); }",
                 CJ_HOME_GLOBAL);
    cj_kernel *kernel = NULL;
    OK(cj_program_kernel(program, "k", &kernel));
    unsigned *const out = on_device(expected, sizeof expected);
    for (unsigned step = 0; step < STEPS; step++) {
        const unsigned length = LENGTH - step / 7 % 4 * 4321;
        w[step * 2654435761U % LENGTH] += step % 3;
        for (unsigned i = 0; i < length; i++)
            expected[step] += w[i] * (i + 1);
        OK(cj_launch(kernel, CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(256), CJ_ARGS(out + step),
                                       CJ_CONSTS(CJ_ARRAY("w", w, length)))));
    }
    OK(cj_download(engine, sums, out, sizeof sums, NULL));
    ck_assert_mem_eq(sums, expected, sizeof sums);
}
END_TEST

START_TEST(a_table_of_1_gib_runs) {
    const size_t length = (size_t)1 << 28;
    int *const table = calloc(length, sizeof *table);
    ck_assert_ptr_nonnull(table);
    table[0] = 3;
    table[length - 1] = 5;
    cj_kernel *const kernel =
        make_kernel("extern __constant__ int w[];\n"
                    "__global__ void k(int *o) { o[0] = w[0]; o[1] = w[CJ_LEN(w) - 1]; }",
                    CJ_HOME_AUTO);
    EXPECT_INTS(kernel, (3, 5), BINDINGS(CJ_ARRAY("w", table, length)));
    table[length - 1] = 7;
    OK(cj_program_set(program, BINDINGS(CJ_ARRAY("w", table, length))));
    free(table);
    for (int i = 0; i < 2; i++)
        EXPECT_INTS(kernel, (3, 7), NULL, 0);
    ck_assert_uint_eq(counters().uploads, 2);
}
END_TEST

START_TEST(one_launch_uses_all_three_homes) {
    cj_kernel *const kernel =
        make_kernel("extern __constant__ int taps[], curve[], lut[]; __constant__ int big[20000] = "
                    "{4, 5}, tail[9] = {1, 2, 3};\n"
                    "__global__ void k(int *o) { int t = threadIdx.x;\n"
                    "  o[0] = taps[1]; o[1] = curve[999]; o[2] = lut[t + 1]; o[3] = big[1] + "
                    "big[19999]; o[4] = tail[t] + tail[t + 2]; }",
                    CJ_HOME_AUTO);
    /* A smaller `lut` would travel inside the launch. */
    static const int values[10000] = {10, 20, 30, [999] = 40};
    OK(cj_program_set(program, BINDINGS(CJ_ARRAY("curve", values, 1000), CJ_VALUE("tail", 100))));
    const cj_binding own[] = {CJ_ARRAY("taps", values, 2), CJ_ARRAY("lut", values + 1, 9999)};
    EXPECT_INTS(kernel, (20, 40, 30, 5, 103), own, 2);
    const cj_report *const report = explain(kernel, own, 2);
    ck_assert_int_eq(constant_in(report, "taps")->home, CJ_HOME_PARAMS);
    ck_assert_int_eq(constant_in(report, "curve")->home, CJ_HOME_BANK);
    ck_assert_int_eq(constant_in(report, "lut")->home, CJ_HOME_GLOBAL);
    ck_assert_int_eq(constant_in(report, "big")->home, CJ_HOME_GLOBAL);
}
END_TEST

START_TEST(values_come_from_device_memory) {
    cj_kernel *const kernel =
        make_kernel("extern __constant__ int w[], rows[]; __constant__ int g[3] = {7, 8, 9};\n"
                    "__global__ void k(int *o) { o[0] = w[2]; o[1] = g[0] + g[2]; o[2] = "
                    "*CJ_ROW(rows, 1); o[3] = CJ_ROW_LEN(rows, 1); }",
                    (cj_home[]){CJ_HOME_AUTO, CJ_HOME_GLOBAL}[_i % 2]);
    const int *const values = on_device((const int[]){1, 2, 3, 4, 5}, 5 * sizeof(int));
    const cj_binding bindings[] = {
        CJ_ARRAY("w", values + 1, 3, .memory = CJ_MEMORY_DEVICE),
        CJ_ARRAY("g", values, 1, .memory = CJ_MEMORY_DEVICE),
        CJ_RAGGED_FLAT("rows", values, ((const int[]){1, 2, 5}), 2, .memory = CJ_MEMORY_DEVICE)};
    const bool stored = _i >= 2;
    OK(cj_program_set(program, bindings, stored ? 3 : 0));
    EXPECT_INTS(kernel, (4, 10, 3, 3), bindings, stored ? 0 : 3);
    FAILS(cj_launch(kernel,
                    CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL),
                              CJ_CONSTS(CJ_ARRAY("w", values, 1 << 24, .memory = CJ_MEMORY_DEVICE),
                                        bindings[2]))),
          CJ_ERROR_CUDA, "\"w\"", "device memory");
}
END_TEST

START_TEST(a_counter_keeps_counting_across_shapes_streams_and_kernels) {
    open_engine(CJ_ENGINE(.max_variants = 2));
    cj_kernel *const kernel = make_kernel(
        "extern __constant__ int w[]; __device__ int counter = 100; static __device__ int *where;\n"
        "__device__ __noinline__ int tick() { static int calls; return atomicAdd(&calls, 1); }\n"
        "__global__ void k() { atomicAdd(&counter, CJ_LEN(w) + w[0]); where = &counter; tick(); }\n"
        "__global__ void show(int *o) { o[0] = counter; o[1] = *where; o[2] = tick(); }",
        all_homes[_i]);
    cj_kernel *show = NULL;
    OK(cj_program_kernel(program, "show", &show));
    enter_primary_context();
    CUstream streams[] = {new_stream(), new_stream()};
    static const int w[8];
    for (int i = 0; i < 6; i++)
        OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, .stream = streams[i % 2],
                                       CJ_CONSTS(CJ_ARRAY("w", w, i % 3 == 1 ? 8 : 4)))));
    int counter = 0;
    OK(cj_program_get(program, "counter", &counter, sizeof counter));
    ck_assert_int_eq(counter, 132);
    EXPECT_INTS(show, (132, 132, 6), NULL, 0);
    OK(cj_program_set(program, BINDINGS(CJ_VALUE("counter", -1))));
    EXPECT_INTS(show, (-1, -1, 7), NULL, 0);
}
END_TEST

START_TEST(a_prepared_kernel_and_a_graph_share_the_programs_variables) {
    cj_kernel *const kernel =
        make_kernel("__device__ int n = 5; __global__ void k(int *o) { *o = ++n; }", CJ_HOME_AUTO);
    int *out = on_device(NULL, sizeof *out);
    enter_primary_context();
    CUstream stream = new_stream();
    CUgraph graph = NULL;
    CUgraphExec runnable = NULL;
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, .stream = stream, CJ_ARGS(out))));
    CU(cuStreamEndCapture, stream, &graph);
    CU(cuGraphInstantiateWithFlags, &runnable, graph, 0);
    cj_prepared *prepared = NULL;
    OK(cj_prepare(kernel, NULL, 0, &prepared));
    EXPECT_INTS(kernel, (6), NULL, 0);
    close_engine();
    CU(cuLaunchKernel, cj_prepared_function(prepared), 1, 1, 1, 1, 1, 1, 0, stream,
       (void *[]){&out}, NULL);
    cj_prepared_destroy(prepared);
    CU(cuGraphLaunch, runnable, stream);
    CU(cuStreamSynchronize, stream);
    int n = 0;
    CU(cuMemcpyDtoH, &n, (CUdeviceptr)out, sizeof n);
    ck_assert_int_eq(n, 8);
}
END_TEST

const test_entry global_tests[] = {
    {&forty_thousand_materials_run_from_global_memory, 2 * COUNT(lookups)},
    {&every_change_to_a_large_table_is_seen, 1},
    {&a_table_of_1_gib_runs, 1},
    {&one_launch_uses_all_three_homes, 1},
    {&values_come_from_device_memory, 4},
    {&a_counter_keeps_counting_across_shapes_streams_and_kernels, COUNT(all_homes)},
    {&a_prepared_kernel_and_a_graph_share_the_programs_variables, 1},
    {0},
};
