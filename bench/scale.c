/* Ten times the value sets, captures or streams, and a part of a table ten times the size. */
#include "bench.h"

enum { ROUNDS = 3, MOST_TIMES = 15, MOST = 20000 };

static const char source[] = "extern __constant__ unsigned w[];\n"
                             "__global__ void pick(unsigned *out, unsigned i) { *out = w[i]; }\n";

static cj_kernel *kernel;
static unsigned *out;
static cj_values *sets[MOST];

static void launch(CUstream on, size_t slot, size_t element, const cj_values *values) {
    check(cj_launch(kernel, CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(1), .stream = on,
                                      CJ_ARGS(out + slot, (unsigned)element), .values = values)));
}

/* The test driver computes nothing, so a run on it shows only the host's times. */
static bool computes(void) {
    cj_engine_info info = {.struct_size = sizeof info};
    check(cj_engine_get_info(engine, &info));
    return !strstr(info.device_name, "test driver");
}

/* Slot i must hold `first` + i. It is then cleared. */
static void expect_counting(size_t count, unsigned first) {
    static unsigned results[MOST];
    const bool is_real = computes();
    check(cj_download(engine, results, out, count * sizeof *out, stream));
    for (unsigned i = 0; is_real && i < count; i++)
        verify(results[i] == first + i, "a launch among many read the wrong value");
    CU(cuMemsetD8Async, (CUdeviceptr)out, 0, count * sizeof *out, stream);
    check(cj_sync(engine, stream));
}

/* ---- Many at once. Launch i has a value set of its own, which holds i + 1. ---- */

static void launch_new_set(CUstream on, size_t i) {
    check(cj_values_create(&sets[i], &CJ_VALUE("w", (unsigned)i + 1), 1));
    launch(on, i, 0, sets[i]);
}

static double time_values(size_t count) {
    const double start = now_us();
    for (size_t i = 0; i < count; i++)
        launch_new_set(stream, i);
    for (size_t i = 0; i < count; i++)
        launch(stream, i, 0, sets[i]);
    check(cj_sync(engine, stream));
    return now_us() - start;
}

static CUgraph capture(size_t i) {
    CUgraph graph = NULL;
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    if (sets[i])
        launch(stream, i, 0, sets[i]);
    else
        launch_new_set(stream, i);
    CU(cuStreamEndCapture, stream, &graph);
    return graph;
}

/* Beside each that is kept, one comes and goes. The replays are not timed. */
static double time_captures(size_t count) {
    static CUgraph graphs[MOST];
    const double start = now_us();
    for (size_t i = 0; i < count; i++) {
        graphs[i] = capture(i);
        CU(cuGraphDestroy, capture(i));
    }
    const double taken = now_us() - start;
    for (size_t i = 0; i < count; i++) {
        CUgraphExec runnable = NULL;
        CU(cuGraphInstantiateWithFlags, &runnable, graphs[i], 0);
        CU(cuGraphLaunch, runnable, stream);
        CU(cuGraphExecDestroy, runnable);
        CU(cuGraphDestroy, graphs[i]);
    }
    return taken;
}

static double time_streams(size_t count) {
    const double start = now_us();
    for (size_t i = 0; i < count; i++) {
        CUstream made = new_stream();
        launch_new_set(made, i);
        check(cj_sync(engine, made));
        CU(cuStreamDestroy, made);
    }
    return now_us() - start;
}

typedef struct crowd {
    const char *name;
    double (*time)(size_t count);
    size_t few;
    cj_home home;
} crowd;

static const crowd crowds[] = {{"live value sets", time_values, MOST / 10, CJ_HOME_GLOBAL},
                               {"kept captures", time_captures, 500, CJ_HOME_GLOBAL},
                               {"streams", time_streams, 500, CJ_HOME_BANK}};

/* Destroying a program frees the spare buffers, so that no run finds those of the one before. */
static double time_crowd(const crowd *c, size_t count) {
    cj_program *other = NULL;
    const double taken = c->time(count);
    expect_counting(count, 1);
    for (size_t i = 0; i < count; i++) {
        cj_values_destroy(sets[i]);
        sets[i] = NULL;
    }
    check(cj_program_create(&other, engine, CJ_PROGRAM(.source = source)));
    cj_program_destroy(other);
    return taken / 1000;
}

static void compare_crowds(const crowd *c) {
    cj_program *program = NULL;
    double few[ROUNDS];
    double many[ROUNDS];
    kernel = make_kernel(source, "pick", c->home, &program);
    time_crowd(c, 20);
    for (size_t round = 0; round < ROUNDS; round++) {
        few[round] = time_crowd(c, c->few);
        many[round] = time_crowd(c, 10 * c->few);
    }
    cj_program_destroy(program);
    add_row("%zu %s, %s", c->few, c->name, cj_home_name(c->home));
    add_figure("That many", median(few, ROUNDS));
    add_figure("Ten times as many", median(many, ROUNDS));
    char what[96];
    snprintf(what, sizeof what, "%zu / %zu %s", 10 * c->few, c->few, c->name);
    report_at_most(what, median_ratio(many, few, ROUNDS), MOST_TIMES);
}

/* ---- A part of a stored table ---- */

enum { MB = 1000000, UPDATES = 51, PARTS = 3 };

static const size_t part_bytes[PARTS] = {4, MB / 10, MB};

/* The median of a part's update, the next launch and the wait for it. */
static double time_part(cj_program *program, unsigned *table, size_t length, size_t count) {
    double times[UPDATES];
    for (unsigned i = 0; i < UPDATES; i++) {
        const size_t first = (length - count) / UPDATES * i;
        table[first] = (unsigned)count + i;
        const double start = now_us();
        check(cj_program_set_part(program, &CJ_ARRAY("w", table + first, count), first));
        launch(stream, i, first, NULL);
        check(cj_sync(engine, stream));
        times[i] = now_us() - start;
    }
    expect_counting(UPDATES, (unsigned)count);
    return median(times, UPDATES);
}

static void time_parts(size_t bytes, double times[PARTS]) {
    const size_t length = bytes / sizeof(unsigned);
    unsigned *const table = malloc(bytes);
    cj_program *program = NULL;
    verify(table != NULL, "out of memory");
    memset(table, 1, bytes);
    kernel = make_kernel(source, "pick", CJ_HOME_GLOBAL, &program);
    check(cj_program_set(program, &CJ_ARRAY("w", table, length), 1));
    add_row("%.1f MB", (double)bytes / MB);
    for (size_t part = 0; part < PARTS; part++) {
        times[part] = time_part(program, table, length, part_bytes[part] / sizeof *table);
        add_figure((const char *[]){"4 bytes", "100 kB", "1 MB"}[part], times[part]);
    }
    cj_program_destroy(program);
    free(table);
}

void bench_scale(void) {
    double small[PARTS];
    double large[PARTS];
    out = device_copy(NULL, MOST * sizeof *out);
    begin_table("crowds", "Case", "Milliseconds for all of them");
    for (size_t i = 0; i < sizeof crowds / sizeof *crowds; i++)
        compare_crowds(&crowds[i]);
    end_table();
    begin_table("parts", "Table", "Microseconds to store a part of this size, launch and wait");
    time_parts(256 * MB / 10, small);
    time_parts((size_t)256 * MB, large);
    end_table();
    report_at_most("a 4-byte part: in a table of 256 MB / of 25.6 MB", large[0] / small[0], 2);
    report_at_most("in a table of 256 MB: a part of 1 MB / of 100 kB", large[2] / large[1],
                   MOST_TIMES);
    check(cj_free(engine, out));
}
