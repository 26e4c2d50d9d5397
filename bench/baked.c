/* Tiny launches of a variant that auto has baked, beside bare ones. */
#include <math.h>

#include "sequence.h"
#include "step.h"

enum { STEPS = 1000, ROUNDS = 61 };

static const sequence_settings settings = {1000000007, 12345};
static unsigned *out;
static CUfunction by_hand;
static cj_program *program;
static cj_kernel *kernel;
static bool passes; /* the settings in each launch; or else they are stored */

static void bare(unsigned step) {
    unsigned *slot = out + step;
    raw_check(cu.cuLaunchKernel(by_hand, 1, 1, 1, STEP_THREADS, 1, 1, 0, stream,
                                (void *[]){&slot, &(unsigned){1}, &(int){0}}, NULL),
              "launch");
}

static void with_stored(unsigned step) {
    check(cj_launch(kernel, CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(STEP_THREADS),
                                      .stream = stream, CJ_ARGS(out + step, 1U, 0))));
}

static void with_passed(unsigned step) {
    check(cj_launch(kernel,
                    CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(STEP_THREADS), .stream = stream,
                              CJ_ARGS(out + step, 1U, 0), CJ_CONSTS(CJ_VALUE("s", settings)))));
}

static void launch_to_bake(void *unused) {
    (void)unused;
    launch_long(kernel, out, passes ? &CJ_VALUE("s", settings) : NULL);
}

static double time_steps(void (*method)(unsigned step)) {
    static unsigned results[STEPS];
    const double each = time_pipelined(method, STEPS, out, results);
    for (unsigned step = 0; step < STEPS; step++)
        verify(results[step] == settings.increment, "a step read the wrong values");
    return each;
}

static const char *row_name(void) {
    return passes ? "passed in each launch" : "stored";
}

static void time_row(void *ratio) {
    const cj_binding binding = CJ_VALUE("s", settings);
    kernel = make_sized_kernel(sequence_source, "run", CJ_SIZING_ADAPTIVE, &program);
    if (!passes)
        check(cj_program_set(program, &binding, 1));
    const steady_work work = {.kernel = kernel,
                              .passed = passes ? &binding : NULL,
                              .bytes = sizeof settings,
                              .launch = launch_to_bake};
    (void)settle(&work);
    print_choice(row_name(), &work);
    verify(baked_bytes(&work) > 0, "auto did not bake the settings");
    unsigned first = 0;
    launch_to_bake(NULL);
    check(cj_download(engine, &first, out, sizeof first, stream));
    verify(first == long_result(settings), "a long launch's result");

    /* The first round only warms up. */
    double us[2][ROUNDS];
    for (size_t round = 0; round <= ROUNDS; round++) {
        us[0][round % ROUNDS] = time_steps(bare);
        us[1][round % ROUNDS] = time_steps(passes ? with_passed : with_stored);
    }
    verify(baked_bytes(&work) > 0, "the tiny launches did not stay baked");
    add_figure("Bare", median(us[0], ROUNDS));
    add_figure("Baked", median(us[1], ROUNDS));
    *(double *)ratio = median_ratio(us[1], us[0], ROUNDS);
}

static void run_row(bool in_each_launch) {
    cj_engine *const earlier = begin_engine();
    double ratio = (double)NAN;
    label what;
    passes = in_each_launch;
    program = NULL;
    attempt_row(row_name(), time_row, &ratio);
    snprintf(what, sizeof what, "a baked launch, settings %s / a bare launch", row_name());
    report_at_most(what, ratio, 1.10);
    cj_program_destroy(program);
    end_engine(earlier);
}

void bench_baked(void) {
    out = device_copy(NULL, LONG_THREADS * sizeof *out);
    CUmodule module = compile_by_hand(sequence_source);
    by_hand = function_in(module, "run");
    CU(cuMemcpyHtoDAsync, symbol_in(module, "s"), &settings, sizeof settings, stream);
    begin_table("baked", "Settings", "Microseconds for a tiny launch");
    run_row(false);
    run_row(true);
    end_table();
    CU(cuModuleUnload, module);
    check(cj_free(engine, out));
}
