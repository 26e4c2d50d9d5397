/* Many small items as one batch, beside a loop of bare launches. */
#include <math.h>

#include "bench.h"

enum { SHORTEST = 20, LONGEST = 100, THREADS = 32, MOST_ITEMS = 10000, MOST_ROUNDS = 301 };
enum { BARE, LAUNCHES, BATCH, METHODS };

/* One warp reads each float once, so that a launch costs little more than an empty one. */
#define SUM_KERNEL(parameters, length)                                        \
    "extern \"C\" __global__ void sum(float *out" parameters ") {\n"          \
    "    float total = 0;\n"                                                  \
    "    for (int i = threadIdx.x; i < " length "; i += 32) total += w[i];\n" \
    "    out[threadIdx.x] = total;\n}\n"

typedef struct batch_row {
    size_t items, rounds;
    double speed_up;
} batch_row;

static float tables[MOST_ITEMS][LONGEST], expected[MOST_ITEMS][THREADS];
static float *out, *device_tables;
static CUfunction by_hand;
static cj_kernel *kernel;

static int length_of(size_t item) {
    return SHORTEST + (int)(item * 37 % (LONGEST - SHORTEST + 1));
}

/* The tables are on the device already, so this loop sends no values. */
static void bare_loop(size_t items) {
    for (size_t i = 0; i < items; i++) {
        float *slot = out + i * THREADS;
        float *table = device_tables + i * LONGEST;
        raw_check(cu.cuLaunchKernel(by_hand, 1, 1, 1, THREADS, 1, 1, 0, stream,
                                    (void *[]){&slot, &table, &(int){length_of(i)}}, NULL),
                  "launch");
    }
}

static void launch_loop(size_t items) {
    for (size_t i = 0; i < items; i++)
        check(cj_launch(kernel, CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(THREADS),
                                          .stream = stream, CJ_ARGS(out + i * THREADS),
                                          CJ_CONSTS(CJ_ARRAY("w", tables[i], length_of(i))))));
}

/* Describing the items is part of the time, as it is in the loops. */
static void one_batch(size_t items) {
    static float *slots[MOST_ITEMS];
    static cj_arg args[MOST_ITEMS];
    static cj_binding bindings[MOST_ITEMS];
    static cj_launch_desc launches[MOST_ITEMS];
    for (size_t i = 0; i < items; i++) {
        slots[i] = out + i * THREADS;
        args[i] = (cj_arg){.data = &slots[i], .size = sizeof *slots, .kind = CJ_KIND_POINTER};
        bindings[i] = CJ_ARRAY("w", tables[i], length_of(i));
        launches[i] =
            *CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(THREADS), .stream = stream,
                       .args = &args[i], .arg_count = 1, .consts = &bindings[i], .const_count = 1);
    }
    check(cj_launch_batch(kernel, launches, items));
}

static double time_method(size_t method, size_t items) {
    static void (*const methods[METHODS])(size_t items) = {bare_loop, launch_loop, one_batch};
    static float results[MOST_ITEMS][THREADS];
    CU(cuMemsetD8Async, (CUdeviceptr)out, 0xFF, items * sizeof *results, stream);
    check(cj_sync(engine, stream));
    const double start = now_us();
    methods[method](items);
    check(cj_sync(engine, stream));
    const double each = (now_us() - start) / (double)items;
    check(cj_download(engine, results, out, items * sizeof *results, stream));
    for (size_t i = 0; i < items; i++)
        for (size_t thread = 0; thread < THREADS; thread++)
            verify(results[i][thread] == expected[i][thread], "an item read the wrong values");
    return each;
}

static void time_row(void *argument) {
    static const char *const columns[METHODS] = {"Bare", "Launches", "Batch"};
    batch_row *const row = argument;
    double us[METHODS][MOST_ROUNDS];
    /* The first round only warms up. */
    for (size_t round = 0; round <= row->rounds; round++)
        for (size_t method = 0; method < METHODS; method++)
            us[method][round > 0 ? round - 1 : 0] = time_method(method, row->items);
    for (size_t method = 0; method < METHODS; method++)
        add_figure(columns[method], 1000 * median(us[method], row->rounds));
    row->speed_up = median_ratio(us[BARE], us[BATCH], row->rounds);
    add_figure("Speed-up", row->speed_up);
}

static void run_row(size_t items, size_t rounds, double least_speed_up) {
    batch_row row = {.items = items, .rounds = rounds, .speed_up = (double)NAN};
    label what;
    snprintf(what, sizeof what, "%zu items", items);
    attempt_row(what, time_row, &row);
    snprintf(what, sizeof what, "%zu small items: a loop of bare launches / a batch", items);
    report_at_least(what, row.speed_up, least_speed_up);
}

static void make_tables(void) {
    memset(expected, 0, sizeof expected);
    for (size_t item = 0; item < MOST_ITEMS; item++) {
        fill_random(tables[item], LONGEST);
        for (int i = 0; i < length_of(item); i++)
            expected[item][i % THREADS] += tables[item][i];
    }
}

void bench_batches(void) {
    make_tables();
    out = device_copy(NULL, sizeof expected);
    device_tables = device_copy(tables, sizeof tables);
    CUmodule module = compile_by_hand(SUM_KERNEL(", const float *__restrict__ w, int n", "n"));
    by_hand = function_in(module, "sum");
    cj_program *program = NULL;
    kernel = make_sized_kernel("extern __constant__ float w[];\n" SUM_KERNEL("", "CJ_LEN(w)"),
                               "sum", CJ_SIZING_ANY, &program);
    begin_table("batches", "Work", "Nanoseconds for each item of 20 to 100 floats, with the wait");
    run_row(10, MOST_ROUNDS, 1);
    run_row(1000, 61, 10);
    run_row(MOST_ITEMS, 21, 10);
    end_table();
    cj_program_destroy(program);
    CU(cuModuleUnload, module);
    check(cj_free(engine, out));
    check(cj_free(engine, device_tables));
}
