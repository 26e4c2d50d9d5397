/* Any-length variants, adaptive sizing and the disk cache. */
#include <limits.h>

#include "gpu.h"

enum { MOST = 1000 };

static const char *const sums[] = {"#define WHERE __forceinline__\n",
                                   "#define WHERE __noinline__\n"};

static const char body[] =
    "extern __constant__ int w[]; extern __constant__ short rows[]; __constant__ int scale = 1;\n"
    "__device__ WHERE int sum() { int s = 0;\n"
    "  for (int i = 0; i < CJ_LEN(w); i++) s += w[i];\n"
    "  for (int r = 0; r < CJ_ROWS(rows); r++) for (int i = 0; i < CJ_ROW_LEN(rows, r); i++) s += "
    "(r + 1) * CJ_ROW(rows, r)[i];\n"
    "  return s * scale + CJ_LEN(rows); }\n"
    "__global__ void k(int *out, long long cycles) { for (long long t = clock64(); clock64() - t < "
    "cycles;) {} *out = sum(); }";

static cj_kernel *kernel;
static int *out;
static int expected[8 * MOST];

static void prepare(cj_sizing sizing, size_t where) {
    char source[1024];
    snprintf(source, sizeof source, "%s%s", sums[where], body);
    kernel = make_sized_kernel(source, sizing);
    out = on_device(NULL, sizeof expected);
}

static void launch_sum(int index, int length, CUstream stream, long long cycles) {
    static const short rows[] = {1, 2, 3, 4, 5};
    static const int offsets[] = {0, 1, 1, 5};
    static const int row_sums[] = {0, 1, 1, 43};
    int w[MOST];
    expected[index] = row_sums[length % 4];
    for (int i = 0; i < length; i++)
        expected[index] += w[i] = index + i;
    expected[index] = 3 * expected[index] + offsets[length % 4];
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, .stream = stream, CJ_ARGS(out + index, cycles),
                                   CJ_CONSTS(CJ_ARRAY("w", w, length), CJ_VALUE("scale", 3),
                                             CJ_RAGGED_FLAT("rows", rows, offsets, length % 4)))));
}

static void expect_sums(size_t count) {
    static int results[COUNT(expected)];
    enter_primary_context();
    raw_check(RAW(cuCtxSynchronize)(), "cuCtxSynchronize");
    OK(cj_download(engine, results, out, sizeof results, NULL));
    ck_assert_int_eq(memcmp(results, expected, count * sizeof *results), 0);
}

START_TEST(lengths_up_to_a_thousand_take_one_compile) {
    prepare(_i % 2 ? CJ_SIZING_ADAPTIVE : CJ_SIZING_ANY, (size_t)_i / 2);
    for (int length = 0; length < MOST; length++)
        launch_sum(length, length, NULL, 0);
    expect_sums(MOST);
    OK(cj_engine_wait(engine));
    /* The sanitizer can slow the kernel until it is worth bounded variants. */
    if (_i % 2 == 0 || !under_memcheck())
        ck_assert_uint_eq(counters().compiles, 1);
}
END_TEST

static void launch_hot_and_cold(int thread) {
    enter_primary_context();
    CUstream stream = new_stream();
    for (int i = 0; i < MOST; i++) {
        launch_sum(thread * MOST + i, i % 4 ? 35 : i % 100, stream, 200000);
        if (i % 100 == 99) {
            OK(cj_sync(engine, stream));
            OK(cj_engine_wait(engine));
        }
    }
}

START_TEST(values_stay_right_while_a_hot_shape_changes_variant) {
    const int threads = _i < 2 ? 1 : 8;
    prepare(CJ_SIZING_ADAPTIVE, (size_t)_i % 2);
    run_threads(threads, launch_hot_and_cold);
    expect_sums((size_t)threads * MOST);
    ck_assert_uint_gt(counters().compiles, 1);
    /* The other shapes together may earn the kernel a trial too. */
    if (threads == 1)
        ck_assert(counters().trials == 1 || counters().trials == 2);
}
END_TEST

START_TEST(a_counter_counts_each_launch_once_through_a_trial) {
    kernel = make_sized_kernel("extern __constant__ int w[]; __device__ int count;\n"
                               "__global__ void k() { for (long long t = clock64(); clock64() - t "
                               "< 500000;) {} count += w[CJ_LEN(w) - 1]; }",
                               CJ_SIZING_ADAPTIVE);
    int launches = 0;
    for (; counters().trials == 0 && launches < 2000; launches++) {
        OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_CONSTS(CJ_VALUE("w", 1)))));
        OK(cj_sync(engine, NULL));
        OK(cj_engine_wait(engine));
    }
    int count = 0;
    OK(cj_program_get(program, "count", &count, sizeof count));
    ck_assert(count == launches && counters().trials == 1);
}
END_TEST

START_TEST(an_adaptive_launch_can_be_captured) {
    prepare(CJ_SIZING_ADAPTIVE, 0);
    enter_primary_context();
    CUstream stream = new_stream();
    CUgraph graph = NULL;
    CUgraphExec runnable = NULL;
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    for (int i = 0; i < 20; i++)
        launch_sum(i, 7, stream, 0);
    CU(cuStreamEndCapture, stream, &graph);
    CU(cuGraphInstantiateWithFlags, &runnable, graph, 0);
    launch_sum(20, 7, stream, 0);
    CU(cuGraphLaunch, runnable, stream);
    expect_sums(21);
}
END_TEST

START_TEST(cached_variants_give_the_same_results) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", scratch_path("cache"));
    for (int round = 0; round < 2; round++) {
        cj_program_destroy(program);
        cj_engine_destroy(engine);
        program = NULL;
        OK(cj_engine_create(&engine, CJ_ENGINE(.cache_dir = folder)));
        prepare((cj_sizing)_i, 1);
        launch_sum(0, 7, NULL, 0);
        launch_sum(1, 10, NULL, 0);
        expect_sums(2);
    }
    ck_assert(counters().compiles == 0 && counters().checks == 0);
}
END_TEST

static void *launch_here(void *unused) {
    (void)unused;
    prepare(CJ_SIZING_ADAPTIVE, 0);
    launch_sum(0, 7, NULL, 0);
    expect_sums(1);
    return NULL;
}

START_TEST(a_thread_with_a_64_kib_stack_can_launch) {
    run_on_small_stack(launch_here);
    ck_assert_uint_eq(counters().compiles, 1);
}
END_TEST

const test_entry sizing_tests[] = {
    {&lengths_up_to_a_thousand_take_one_compile, 4},
    {&values_stay_right_while_a_hot_shape_changes_variant, 4},
    {&a_counter_counts_each_launch_once_through_a_trial, 1},
    {&an_adaptive_launch_can_be_captured, 1},
    {&cached_variants_give_the_same_results, 3},
    {&a_thread_with_a_64_kib_stack_can_launch, 1},
    {0},
};
