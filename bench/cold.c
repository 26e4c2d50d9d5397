/* The first launch of a FIR filter at a length that has not been seen. */
#include "bench.h"

enum { OUTPUTS = 256, SHAPES = 31, FIRST_LENGTH = 112, MAX_TAPS = FIRST_LENGTH + SHAPES };

static float taps[MAX_TAPS];
static float samples[OUTPUTS + MAX_TAPS];
static float *in, *out;

/* Only the compile and the load are timed; the launch is there to verify them. */
static double by_hand(int length) {
    const char *const source = fixed_fir_source(length);
    const double start = now_us();
    CUmodule module = compile_by_hand(source);
    CUfunction fir = function_in(module, "fir");
    const double took = now_us() - start;
    raw_check(cu.cuMemcpyHtoDAsync(symbol_in(module, "taps"), taps, (size_t)length * sizeof *taps,
                                   stream),
              "copy");
    raw_check(cu.cuLaunchKernel(fir, 1, 1, 1, OUTPUTS, 1, 1, 0, stream,
                                (void *[]){&out, &in, &(int){OUTPUTS}}, NULL),
              "launch");
    verify(fir_is_right(out, samples, OUTPUTS, taps, length), "the hand-written FIR");
    CU(cuModuleUnload, module);
    return took;
}

/* A null kernel times a whole new program on auto, from its creation on. */
static double with_constjit(cj_kernel *fir, int length) {
    cj_program *program = NULL;
    const double start = now_us();
    if (!fir)
        fir = make_kernel(fir_source, "fir", CJ_HOME_AUTO, &program);
    check(cj_launch(fir, CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(OUTPUTS), .stream = stream,
                                   CJ_ARGS(out, in, OUTPUTS),
                                   CJ_CONSTS(CJ_ARRAY("taps", taps, length)))));
    const double took = now_us() - start;
    verify(fir_is_right(out, samples, OUTPUTS, taps, length), "constjit's FIR");
    cj_program_destroy(program);
    return took;
}

void bench_cold(void) {
    fill_random(taps, MAX_TAPS);
    fill_random(samples, OUTPUTS + MAX_TAPS);
    in = device_copy(samples, sizeof samples);
    out = device_copy(NULL, OUTPUTS * sizeof *out);
    cj_program *programs[2];
    cj_kernel *const kernels[] = {make_kernel(fir_source, "fir", CJ_HOME_PARAMS, &programs[0]),
                                  make_kernel(fir_source, "fir", CJ_HOME_BANK, &programs[1]), NULL};
    double times[4][SHAPES];
    for (int shape = 0; shape < SHAPES; shape++) {
        times[0][shape] = by_hand(FIRST_LENGTH + shape);
        for (size_t i = 0; i < 3; i++)
            times[1 + i][shape] = with_constjit(kernels[i], FIRST_LENGTH + shape);
    }
    static const char *const columns[] = {"By hand", "Params", "Bank", "New program"};
    begin_table("cold", "Kernel", "Milliseconds for a new exact shape");
    add_row("FIR");
    for (size_t i = 0; i < 4; i++)
        add_figure(columns[i], median(times[i], SHAPES) / 1000);
    end_table();
    report_at_most("a new shape in params / a bare compile and load",
                   median_ratio(times[1], times[0], SHAPES), 1.25);
    report_at_most("a new shape in the bank / a bare compile and load",
                   median_ratio(times[2], times[0], SHAPES), 2.2);
    cj_program_destroy(programs[0]);
    cj_program_destroy(programs[1]);
    check(cj_free(engine, in));
    check(cj_free(engine, out));
}
