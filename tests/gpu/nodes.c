/* New values for a launch in an executable graph. */
#include "gpu.h"

enum { RESULTS = 600 };

/* It waits first, so that a write to its table would have time to land. */
static const char source[] =
    FOLD_SOURCE "extern __constant__ unsigned w[]; __constant__ unsigned start;\n"
                "__device__ WHERE unsigned folded(unsigned s) { FOLD(w) return s; }\n"
                "__global__ void k(unsigned *out) {\n"
                "    for (long long t = clock64(); clock64() - t < 200000;) {}\n"
                "    atomicAdd(out, folded(start)); }";

static const struct {
    cj_home home;
    cj_sizing sizing;
    const char *where;
    size_t step; /* between its lengths */
} setups[] = {{CJ_HOME_AUTO, CJ_SIZING_ADAPTIVE, "WHERE=", 3000},
              {CJ_HOME_AUTO, CJ_SIZING_ADAPTIVE, "WHERE=", 100},
              {CJ_HOME_AUTO, CJ_SIZING_ANY, "WHERE=__noinline__", 100},
              {CJ_HOME_BANK, CJ_SIZING_EXACT, "WHERE=", 100},
              {CJ_HOME_PARAMS, CJ_SIZING_EXACT, "WHERE=", 100},
              {CJ_HOME_GLOBAL, CJ_SIZING_EXACT, "WHERE=", 3000},
              {CJ_HOME_SHARED, CJ_SIZING_EXACT, "WHERE=", 100},
              {CJ_HOME_CODE, CJ_SIZING_EXACT, "WHERE=", 2}};

static cj_kernel *kernel;
static cj_node *node;
static CUstream stream;
static CUgraph graph;
static CUgraphExec exec;
static unsigned *out, expected[RESULTS];

/* Captures if `to` is null. `expected` gets what one replay adds. */
static cj_status give(CUgraphExec to, size_t slot, unsigned seed, size_t length, size_t blocks) {
    static unsigned w[NOISE_BYTES / 4];
    memcpy(w, noise(seed), 4 * length);
    const cj_launch_desc *const desc =
        CJ_LAUNCH(.grid = CJ_DIM(blocks), .block = CJ_DIM(1), .stream = stream, .node = &node,
                  CJ_ARGS(out + slot),
                  CJ_CONSTS(CJ_ARRAY("w", w, length), CJ_VALUE("start", seed)));
    const cj_status status = to ? cj_node_update(node, to, desc) : cj_launch(kernel, desc);
    expected[slot] += status == CJ_OK ? (unsigned)blocks * fold(seed, w, length, 4) : 0;
    explicit_bzero(w, 4 * length);
    return status;
}

static void capture(size_t setup) {
    OK(cj_program_create(&program, engine,
                         CJ_PROGRAM(.source = source, .defines = CJ_STRINGS(setups[setup].where),
                                    .home = setups[setup].home, .sizing = setups[setup].sizing)));
    kernel = kernel_named("k");
    out = zeros_on_device(RESULTS);
    enter_primary_context();
    stream = new_stream();
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    OK(give(NULL, 0, 0, 5, 1));
    exec = end_capture_keeping(stream, &graph);
    CU(cuGraphLaunch, exec, stream);
}

static void finish(void) {
    CU(cuGraphDestroy, graph);
    CU(cuGraphExecDestroy, exec);
    cj_node_destroy(node);
    EXPECT_WORDS(out, expected, RESULTS);
}

START_TEST(queued_replays_keep_their_values_lengths_arguments_and_grids) {
    capture((size_t)_i);
    const unsigned seeds = setups[_i].home == CJ_HOME_CODE ? 2 : RESULTS;
    for (unsigned i = 1; i < RESULTS; i++) {
        OK(give(exec, i, i % seeds, i / 2 % 5 * setups[_i].step, i % 7));
        CU(cuGraphLaunch, exec, stream);
    }
    finish();
}
END_TEST

START_TEST(executables_of_one_graph_have_their_own_values) {
    capture((size_t)_i);
    CUgraphExec other = NULL;
    CU(cuGraphInstantiateWithFlags, &other, graph, 0);
    OK(give(other, 1, 1, setups[_i].step, 1));
    for (unsigned i = 2; i < 100; i++) {
        OK(give(exec, i, i, 5, 1));
        CU(cuGraphLaunch, exec, stream);
    }
    CUgraphExec fresh = NULL;
    CU(cuGraphInstantiateWithFlags, &fresh, graph, 0);
    cj_node_destroy(node);
    node = NULL;
    cj_program_destroy(program);
    program = NULL;
    CU(cuGraphLaunch, other, stream);
    CU(cuGraphLaunch, fresh, stream);
    expected[0] *= 2;
    CU(cuGraphExecDestroy, other);
    CU(cuGraphExecDestroy, fresh);
    finish();
}
END_TEST

START_TEST(a_failed_update_changes_nothing) {
    capture((size_t)_i);
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, .stream = stream, CJ_ARGS(out),
                                   CJ_CONSTS(CJ_BYTES("w", noise(2), 20), CJ_VALUE("start", 2U)))));
    CUgraphExec foreign = end_capture(stream);
    FAILS(give(foreign, 1, 1, setups[_i].step, 1), CJ_ERROR_CUDA, "must come from the graph");
    FAILS(give(foreign, 1, 1, 5, 0), CJ_ERROR_CUDA, "must come from the graph");
    const cj_binding consts[] = {CJ_BYTES("w", noise(2), 20), CJ_VALUE("start", 2U)};
    FAILS(cj_node_update(node, exec, CJ_LAUNCH(ONE_THREAD, .consts = consts, .const_count = 2)),
          CJ_ERROR_MISMATCH, "argument");
    ck_assert_int_ne(cj_node_update(node, exec,
                                    CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(1024, 2),
                                              CJ_ARGS(out), .consts = consts, .const_count = 2)),
                     CJ_OK);
    CU(cuGraphLaunch, exec, stream);
    expected[0] *= 2;
    CU(cuGraphExecDestroy, foreign);
    finish();
}
END_TEST

START_TEST(an_update_may_ask_for_more_shared_memory) {
    kernel = make_kernel(
        "__global__ void k(unsigned *out, int last) { extern __shared__ unsigned s[];"
        "((volatile unsigned *)s)[last] = last; *out = ((volatile unsigned *)s)[last]; }",
        CJ_HOME_AUTO);
    out = zeros_on_device(RESULTS);
    enter_primary_context();
    stream = new_stream();
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, .shared_bytes = 4, .stream = stream, .node = &node,
                                   CJ_ARGS(out, 0))));
    exec = end_capture_keeping(stream, &graph);
    OK(cj_node_update(node, exec,
                      CJ_LAUNCH(ONE_THREAD, .shared_bytes = 60000, CJ_ARGS(out, 14999))));
    CU(cuGraphLaunch, exec, stream);
    expected[0] = 14999;
    finish();
}
END_TEST

const test_entry node_tests[] = {
    {&queued_replays_keep_their_values_lengths_arguments_and_grids, COUNT(setups)},
    {&executables_of_one_graph_have_their_own_values, 4},
    {&a_failed_update_changes_nothing, 4},
    {&an_update_may_ask_for_more_shared_memory, 1},
    {0},
};
