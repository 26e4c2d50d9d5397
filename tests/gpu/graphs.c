/* Launches in CUDA graphs. */
#include <stdatomic.h>
#include <unistd.h>

#include "gpu.h"

enum { LENGTH = 40, GRAPHS = 8 };

/* It waits first, so that a write to its table would have time to land. */
static const char source[] =
    "extern __constant__ int w[]; __device__ int runs;\n"
    "__device__ WHERE int last() { atomicAdd(&runs, 1); return w[CJ_LEN(w) - 1]; }\n"
    "__global__ void k(int *out) { for (long long t = clock64(); clock64() - t < 2000000;) {} *out "
    "= last(); }";

static const struct {
    cj_home home;
    cj_sizing sizing;
    const char *where;
} setups[] = {{CJ_HOME_BANK, CJ_SIZING_EXACT, "WHERE="},
              {CJ_HOME_PARAMS, CJ_SIZING_EXACT, "WHERE="},
              {CJ_HOME_GLOBAL, CJ_SIZING_EXACT, "WHERE="},
              {CJ_HOME_AUTO, CJ_SIZING_ADAPTIVE, "WHERE=__noinline__"}};

static cj_kernel *kernel;
static int *out;

static void prepare(size_t setup) {
    OK(cj_program_create(&program, engine,
                         CJ_PROGRAM(.source = source, .defines = CJ_STRINGS(setups[setup].where),
                                    .home = setups[setup].home, .sizing = setups[setup].sizing)));
    OK(cj_program_kernel(program, "k", &kernel));
    out = on_device(NULL, GRAPHS * sizeof *out);
    enter_primary_context();
}

static void launch(CUstream stream, int *to, int value, size_t length, bool stored) {
    int w[LENGTH] = {0};
    w[length - 1] = value;
    const cj_binding binding = CJ_ARRAY("w", w, length);
    OK(cj_program_set(program, &binding, stored));
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, .stream = stream, CJ_ARGS(to), .consts = &binding,
                                   .const_count = !stored)));
    explicit_bzero(w, sizeof w);
}

static CUgraphExec capture(CUstream stream, int *to, int value, bool stored) {
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    launch(stream, to, value, LENGTH, stored);
    return end_capture(stream);
}

static int result(CUstream stream, const int *at) {
    int value = 0;
    CU(cuStreamSynchronize, stream);
    CU(cuMemcpyDtoH, &value, (CUdeviceptr)at, sizeof value);
    return value;
}

static int replay(CUgraphExec graph, CUstream stream) {
    CU(cuMemsetD8Async, (CUdeviceptr)out, 0, sizeof *out, stream);
    CU(cuGraphLaunch, graph, stream);
    return result(stream, out);
}

START_TEST(a_replay_reads_what_was_captured_whatever_came_since) {
    const bool stored = _i % 2;
    open_engine(CJ_ENGINE(.max_variants = 1));
    prepare((size_t)_i / 2);
    CUstream stream = new_stream();
    CUgraphExec graph = capture(stream, out, 'A', stored);
    launch(stream, out, 'B', LENGTH, stored);
    ck_assert_int_eq(result(stream, out), 'B');
    ck_assert_int_eq(replay(graph, stream), 'A');
    launch(stream, out, 'B', LENGTH, stored);
    ck_assert_int_eq(result(stream, out), 'B');
    launch(stream, out, 'C', 2, !stored);
    ck_assert_uint_eq(counters().evictions, 1);
    ck_assert_int_eq(replay(graph, stream), 'A');
    int runs = 0;
    OK(cj_program_get(program, "runs", &runs, sizeof runs));
    ck_assert_int_eq(runs, 5);
    close_engine();
    ck_assert_int_eq(replay(graph, stream), 'A');
    CU(cuGraphExecDestroy, graph);
    usleep(100000); /* for the driver to let go */
}
END_TEST

START_TEST(graphs_replay_at_once_and_give_their_memory_back) {
    prepare((size_t)_i);
    CUstream streams[GRAPHS];
    CUgraphExec graphs[GRAPHS];
    for (int i = 0; i < GRAPHS; i++)
        graphs[i] = capture(streams[i] = new_stream(), out + i, 100 + i, false);
    for (int i = 0; i < 20 * GRAPHS; i++)
        CU(cuGraphLaunch, graphs[i % GRAPHS], streams[i % GRAPHS]);
    for (int i = 0; i < GRAPHS; i++) {
        ck_assert_int_eq(result(streams[i], out + i), 100 + i);
        CU(cuGraphExecDestroy, graphs[i]);
    }
    for (int i = 0; i < 100 && counters().buffer_bytes > 0; i++) {
        usleep(20000);
        cj_program_destroy(program);
        OK(cj_program_create(&program, engine, CJ_PROGRAM(.source = "")));
    }
    ck_assert_uint_eq(counters().buffer_bytes, 0);
}
END_TEST

START_TEST(a_replay_copies_a_device_value_in_stream_order) {
    prepare(2 * (size_t)_i);
    CUstream stream = new_stream();
    int *const value = on_device(&(int){1}, sizeof(int));
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    CU(cuMemsetD32Async, (CUdeviceptr)value, 2, 1, stream);
    OK(cj_launch(kernel,
                 CJ_LAUNCH(ONE_THREAD, .stream = stream, CJ_ARGS(out),
                           CJ_CONSTS(CJ_ARRAY("w", value, 1, .memory = CJ_MEMORY_DEVICE)))));
    ck_assert_int_eq(replay(end_capture(stream), stream), 2);
}
END_TEST

static CUstream busy_stream;

/* It compiles, loads, allocates, times, evicts and unloads. */
static void work_hard(int unused) {
    (void)unused;
    for (int i = 0; i < 2000 && counters().trials == 0; i++) {
        launch(busy_stream, out + 1, i, LENGTH, true);
        usleep(1500);
        OK(cj_engine_wait(engine));
    }
    for (size_t length = 1; length < 12; length++)
        OK(cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_COUNT("w", length)), .background = true)));
    OK(cj_engine_wait(engine));
    cj_program_destroy(program);
    program = NULL;
}

START_TEST(nothing_on_another_thread_breaks_a_capture) {
    open_engine(CJ_ENGINE(.max_variants = 8));
    prepare(3);
    CUstream stream = new_stream();
    busy_stream = new_stream();
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    launch(stream, out, 'A', 7, false);
    run_threads(1, work_hard);
    ck_assert(counters().trials == 1 && counters().evictions > 0);
    ck_assert_int_eq(replay(end_capture(stream), stream), 'A');
}
END_TEST

const test_entry graph_tests[] = {
    {&a_replay_reads_what_was_captured_whatever_came_since, 2 * COUNT(setups)},
    {&graphs_replay_at_once_and_give_their_memory_back, COUNT(setups)},
    {&a_replay_copies_a_device_value_in_stream_order, 2},
    {0},
};

const test_entry busy_capture_tests[] = {{&nothing_on_another_thread_breaks_a_capture, 1}, {0}};
