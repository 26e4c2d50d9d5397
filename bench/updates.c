/* New values for a captured launch: what they add to a replay, and whether memory grows. */
#include <math.h>

#include "step.h"

enum { STEPS = 1000, ROUNDS = 41, MOST_WORDS = 256, SHIFTS = 16, WARM_BLOCKS = 3 };
enum { BARE, REPLAY, UPDATE, METHODS };

/* A row that is far too slow gives up, so that the run stays short. */
static const double patience_us = 12e6;

typedef struct update_row {
    const char *name;
    size_t bytes;
    cj_sizing sizing; /* under any-length sizing, each update has new lengths */
    cj_home home;
    unsigned updates; /* over which memory is watched */
} update_row;

typedef struct captured_graph {
    CUgraph graph;
    CUgraphExec runnable;
} captured_graph;

/* The row at hand, with all that has to be released however it ends. */
static struct row_state {
    const update_row *row;
    size_t words[ARRAYS];
    unsigned first; /* added to each step's values, so that no two blocks of steps have the same */
    cj_program *program;
    cj_node *node;
    CUmodule module;
    captured_graph updated, bare;
    double ratio, host_growth, device_growth;
} state;

static unsigned arrays[ARRAYS][MOST_WORDS];
static unsigned *out;

/* New lengths move words from one array to the next, so the total stays. */
static void bind_step(unsigned step, cj_binding bindings[ARRAYS]) {
    static const char *const names[ARRAYS] = {"a", "b", "c"};
    const unsigned shape = state.row->sizing == CJ_SIZING_ANY ? step : 0;
    const size_t moved[ARRAYS + 1] = {0, shape % SHIFTS, shape / SHIFTS % SHIFTS, 0};
    for (unsigned i = 0; i < ARRAYS; i++) {
        const size_t words = state.words[i] + moved[i] - moved[i + 1];
        renew(arrays[i], words, state.first + step + i);
        bindings[i] = CJ_ARRAY(names[i], arrays[i], words);
    }
}

static void replay_bare(unsigned step) {
    (void)step;
    raw_check(cu.cuGraphLaunch(state.bare.runnable, stream), "replay");
}

static void replay(unsigned step) {
    (void)step;
    raw_check(cu.cuGraphLaunch(state.updated.runnable, stream), "replay");
}

static void update_and_replay(unsigned step) {
    cj_binding bindings[ARRAYS];
    bind_step(step, bindings);
    check(
        cj_node_update(state.node, state.updated.runnable,
                       CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(STEP_THREADS),
                                 CJ_ARGS(out + step), .consts = bindings, .const_count = ARRAYS)));
    replay(step);
}

static double time_updates(void) {
    static unsigned results[STEPS];
    state.first += STEPS;
    const double each = time_pipelined(update_and_replay, STEPS, out, results);
    for (unsigned step = 0; step < STEPS; step++)
        verify(results[step] == step_result(state.first + step), "a replay read the wrong values");
    return each;
}

/* Each of these replays writes the last step's slot. */
static double time_replays(void (*method)(unsigned step), unsigned expected) {
    static unsigned results[STEPS];
    const double each = time_pipelined(method, STEPS, out, results);
    verify(results[STEPS - 1] == expected, "a plain replay read the wrong values");
    return each;
}

/* `status` is that of the captured launch. The capture ends even if that failed. */
static void finish_capture(captured_graph *captured, cj_status status) {
    const CUresult ended = RAW(cuStreamEndCapture)(stream, &captured->graph);
    check(status);
    verify(ended == CUDA_SUCCESS, "ending a capture");
    CU(cuGraphInstantiateWithFlags, &captured->runnable, captured->graph, 0);
}

static void capture_with_constjit(void) {
    cj_kernel *kernel = NULL;
    cj_binding bindings[ARRAYS];
    check(cj_program_create(
        &state.program, engine,
        CJ_PROGRAM(.source = UNSIZED_STEP, .sizing = state.row->sizing, .home = state.row->home)));
    check(cj_program_kernel(state.program, "step", &kernel));
    bind_step(0, bindings);
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    finish_capture(&state.updated,
                   cj_launch(kernel, CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(STEP_THREADS),
                                               .stream = stream, CJ_ARGS(out), .consts = bindings,
                                               .const_count = ARRAYS, .node = &state.node)));
}

/* Its arrays are in the bank, with the values of step 0. */
static void capture_by_hand(void) {
    char source[512];
    cj_binding bindings[ARRAYS];
    snprintf(source, sizeof source, FIXED_STEP, state.words[0], state.words[1], state.words[2]);
    state.module = compile_by_hand(source);
    bind_step(0, bindings);
    for (size_t i = 0; i < ARRAYS; i++)
        CU(cuMemcpyHtoDAsync, symbol_in(state.module, bindings[i].name), arrays[i],
           state.words[i] * sizeof(unsigned), stream);
    check(cj_sync(engine, stream));
    CUfunction function = function_in(state.module, "step");
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    bare_step(function, out + STEPS - 1);
    finish_capture(&state.bare, CJ_OK);
}

static void time_row(void *unused) {
    static const char *const columns[METHODS] = {"Bare replay", "Replay", "Update and replay"};
    double us[METHODS][ROUNDS];
    (void)unused;
    capture_by_hand();
    capture_with_constjit();
    const double deadline = now_us() + patience_us;
    /* The first round only warms up. */
    for (size_t round = 0; round <= ROUNDS; round++) {
        const size_t at = round > 0 ? round - 1 : 0;
        us[UPDATE][at] = time_updates();
        us[REPLAY][at] = time_replays(replay, step_result(state.first + STEPS - 1));
        us[BARE][at] = time_replays(replay_bare, step_result(0));
        verify(now_us() < deadline, "the updates took too long");
    }
    for (size_t method = 0; method < METHODS; method++)
        add_figure(columns[method], median(us[method], ROUNDS));
    state.ratio = median_ratio(us[UPDATE], us[REPLAY], ROUNDS);
}

static void watch_row(void *unused) {
    const unsigned blocks = state.row->updates / STEPS;
    double total_us = 0;
    (void)unused;
    capture_with_constjit();
    for (unsigned block = 0; block < WARM_BLOCKS; block++)
        (void)time_updates();
    const double deadline = now_us() + patience_us;
    const double before[] = {host_mib(), device_mib()};
    for (unsigned block = 0; block < blocks; block++) {
        total_us += time_updates();
        verify(now_us() < deadline, "the updates took too long");
    }
    state.host_growth = host_mib() - before[0];
    state.device_growth = device_mib() - before[1];
    add_figure("Host, MiB", state.host_growth);
    add_figure("Device, MiB", state.device_growth);
    add_figure("Microseconds a step", total_us / blocks);
}

static void destroy_graph(const captured_graph *captured) {
    if (captured->runnable)
        CU(cuGraphExecDestroy, captured->runnable);
    if (captured->graph)
        CU(cuGraphDestroy, captured->graph);
}

/* Each row has a new engine, so that it finds no storage that another has left. */
static void run_row(const update_row *row, void (*fill)(void *unused)) {
    cj_engine *const earlier = begin_engine();
    /* A multiple of 16 bytes, so that the lengths that stay have no padding to send. */
    const size_t third = row->bytes / 16 / ARRAYS * 4;
    state = (struct row_state){.row = row,
                               .words = {third, third, row->bytes / sizeof(unsigned) - 2 * third},
                               .ratio = (double)NAN,
                               .host_growth = (double)NAN,
                               .device_growth = (double)NAN};
    attempt_row(row->name, fill, NULL);
    check(cj_sync(engine, stream));
    cj_node_destroy(state.node);
    destroy_graph(&state.updated);
    destroy_graph(&state.bare);
    if (state.module)
        CU(cuModuleUnload, state.module);
    cj_program_destroy(state.program);
    end_engine(earlier);
}

static void time_rows(void) {
    static const update_row rows[] = {
        {.name = "240 bytes, exact", .bytes = 240},
        {.name = "1024 bytes, exact", .bytes = 1024},
        {.name = "240 bytes, new lengths", .bytes = 240, .sizing = CJ_SIZING_ANY},
        {.name = "1024 bytes, new lengths", .bytes = 1024, .sizing = CJ_SIZING_ANY}};
    begin_table("updates", "Values", "Microseconds a step, for a graph of one launch");
    for (const update_row *row = rows; row < rows + sizeof rows / sizeof *rows; row++) {
        label what;
        run_row(row, time_row);
        snprintf(what, sizeof what, "%s: an update and a replay / a plain replay", row->name);
        report_at_most(what, state.ratio, 1.3);
    }
    end_table();
}

static void watch_rows(void) {
    static const update_row rows[] = {
        {"1,000,000 updates in params", 1024, CJ_SIZING_EXACT, CJ_HOME_PARAMS, 1000000},
        {"1,000,000 updates with new lengths", 1024, CJ_SIZING_ANY, CJ_HOME_AUTO, 1000000},
        {"50,000 updates in global memory", 1024, CJ_SIZING_EXACT, CJ_HOME_GLOBAL, 50000},
        {"20,000 updates in the bank", 1024, CJ_SIZING_EXACT, CJ_HOME_BANK, 20000}};
    begin_table("update_growth", "Work", "Growth of memory over updates of 1 KiB, each replayed");
    for (const update_row *row = rows; row < rows + sizeof rows / sizeof *rows; row++) {
        label what;
        run_row(row, watch_row);
        snprintf(what, sizeof what, "%s: growth of host memory, MiB", row->name);
        report_at_most(what, state.host_growth, 1);
        snprintf(what, sizeof what, "%s: growth of device memory, MiB", row->name);
        report_at_most(what, state.device_growth, 1);
    }
    end_table();
}

void bench_updates(void) {
    out = device_copy(NULL, STEPS * sizeof *out);
    time_rows();
    watch_rows();
    check(cj_free(engine, out));
}
