/* Three arrays whose lengths change with every launch, under adaptive sizing. */
#include <math.h>

#include "step.h"

enum { LONGEST = 400, BLOCK = 1000, BLOCKS = 100, STEPS = BLOCK * BLOCKS, COMPILES = 9 };

static unsigned arrays[ARRAYS][LONGEST];
static int lengths[ARRAYS];
static unsigned *out, *tables;
static CUfunction by_hand;
static cj_kernel *kernel;

static void pack_and_launch(unsigned step) {
    static _Alignas(64) unsigned packed[ARRAYS * LONGEST];
    unsigned *slot = out + step;
    unsigned *pointers[ARRAYS];
    size_t used = 0;
    for (size_t i = 0; i < ARRAYS; used += (size_t)lengths[i++]) {
        memcpy(packed + used, arrays[i], (size_t)lengths[i] * sizeof *packed);
        pointers[i] = tables + used;
    }
    raw_check(cu.cuMemcpyHtoDAsync((CUdeviceptr)tables, packed, used * sizeof *packed, stream),
              "copy");
    raw_check(cu.cuLaunchKernel(by_hand, 1, 1, 1, STEP_THREADS, 1, 1, 0, stream,
                                (void *[]){&slot, &pointers[0], &pointers[1], &pointers[2],
                                           &lengths[0], &lengths[1], &lengths[2]},
                                NULL),
              "launch");
}

static void with_constjit(unsigned step) {
    check(cj_launch(kernel, CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(STEP_THREADS),
                                      .stream = stream, CJ_ARGS(out + step),
                                      CJ_CONSTS(CJ_ARRAY("a", arrays[0], lengths[0]),
                                                CJ_ARRAY("b", arrays[1], lengths[1]),
                                                CJ_ARRAY("c", arrays[2], lengths[2])))));
}

/* Multiplying by a prime visits every shape once, in no evident order. */
static void choose_shape(uint64_t number, unsigned value) {
    uint64_t shape = number * 39916801 % (LONGEST * LONGEST * LONGEST);
    for (size_t i = 0; i < ARRAYS; i++, shape /= LONGEST) {
        lengths[i] = 1 + (int)((shape + shape / LONGEST * 151) % LONGEST);
        arrays[i][0] = arrays[i][lengths[i] - 1] = value;
    }
}

/* Times each call, and returns the mean step with the wait at the end. */
static double run_block(void (*launch)(unsigned), size_t block, double *each) {
    static unsigned results[BLOCK];
    const double start = now_us();
    for (unsigned step = 0; step < BLOCK; step++) {
        choose_shape(block * BLOCK + step, (unsigned)block + step);
        const double before = now_us();
        launch(step);
        each[step] = now_us() - before;
    }
    check(cj_sync(engine, stream));
    const double mean = (now_us() - start) / BLOCK;
    check(cj_download(engine, results, out, sizeof results, stream));
    for (unsigned step = 0; step < BLOCK; step++)
        verify(results[step] == 6 * ((unsigned)block + step), "a step read the wrong values");
    CU(cuMemsetD8Async, (CUdeviceptr)out, 0xFF, sizeof results, stream);
    return mean;
}

static double time_compile(void) {
    double times[COMPILES];
    for (size_t i = 0; i < COMPILES; i++) {
        char source[512];
        choose_shape(i + 1, 0);
        snprintf(source, sizeof source, FIXED_STEP, (size_t)lengths[0], (size_t)lengths[1],
                 (size_t)lengths[2]);
        const double start = now_us();
        CUmodule module = compile_by_hand(source);
        times[i] = now_us() - start;
        CU(cuModuleUnload, module);
    }
    return median(times, COMPILES);
}

static void compare_with_cupy(double step) {
    const double cupy = least_figure("cupy_lengths", "Step");
    if (isnan(cupy))
        add_fact("New lengths against CuPy", "skipped, as CuPy did not run");
    else
        report_at_least("new lengths: CuPy's best step / adaptive", cupy / step, 1.7);
}

static void time_steps(void) {
    static double calls[2][STEPS];
    double means[2][BLOCKS];
    for (size_t block = 0; block < BLOCKS; block++) {
        means[0][block] = run_block(pack_and_launch, block, calls[0] + block * BLOCK);
        means[1][block] = run_block(with_constjit, block, calls[1] + block * BLOCK);
    }
    const double compile = time_compile();
    begin_table("lengths", "Method", "Microseconds for a launch with new lengths");
    for (size_t i = 0; i < 2; i++) {
        add_row("%s", i ? "Adaptive" : "Packed");
        add_figure("Median call", median(calls[i], STEPS));
        add_figure("99th percentile", percentile(calls[i], STEPS, 99));
        add_figure("Step", median(means[i], BLOCKS));
    }
    add_row("Compile and load");
    add_figure("Median call", compile);
    end_table();
    report_at_most("new lengths: median call / one packed copy and a launch",
                   median(calls[1], STEPS) / median(calls[0], STEPS), 1.15);
    report_at_most("new lengths: pipelined step / one packed copy and a launch",
                   median_ratio(means[1], means[0], BLOCKS), 1.15);
    report_at_most("new lengths: 99th percentile, us", percentile(calls[1], STEPS, 99), 25);
    report_at_least("new lengths: a compile for each / adaptive",
                    compile / median(means[1], BLOCKS), 2000);
    compare_with_cupy(median(means[1], BLOCKS));
}

/* Carries on from the first 100,000 shapes. */
static void watch_memory(void) {
    static double unused[BLOCK];
    const double before[] = {host_mib(), device_mib()};
    for (size_t block = BLOCKS; block < 10 * BLOCKS; block++)
        (void)run_block(with_constjit, block, unused);
    report_at_most("shapes 100,000 to 1,000,000: growth of host memory, MiB",
                   host_mib() - before[0], 1);
    report_at_most("shapes 100,000 to 1,000,000: growth of device memory, MiB",
                   device_mib() - before[1], 1);
}

void bench_lengths(void) {
    out = device_copy(NULL, BLOCK * sizeof *out);
    tables = device_copy(NULL, sizeof arrays);
    CUmodule module = compile_by_hand(STEP_KERNEL(
        ", const unsigned *a, const unsigned *b, const unsigned *c, int na, int nb, int nc", "na",
        "nb", "nc"));
    by_hand = function_in(module, "step");
    const uint64_t compiles = counters_now().compiles;
    cj_program *program = NULL;
    kernel = make_sized_kernel(UNSIZED_STEP, "step", CJ_SIZING_ADAPTIVE, &program);
    choose_shape(0, 0);
    with_constjit(0);
    time_steps();
    check(cj_engine_wait(engine));
    report_at_most("100,000 new shapes: compiles", (double)(counters_now().compiles - compiles),
                   10);
    watch_memory();
    check(cj_engine_wait(engine));
    report_at_most("1,000,000 new shapes: compiles", (double)(counters_now().compiles - compiles),
                   10);
    report_at_most("1,000,000 new shapes: variants in memory", (double)counters_now().variants,
                   MAX_VARIANTS);
    cj_program_destroy(program);
    CU(cuModuleUnload, module);
    check(cj_free(engine, out));
    check(cj_free(engine, tables));
}
