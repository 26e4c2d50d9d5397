/* The GPU's time for one large FIR filter. */
#include "bench.h"

enum { TAPS = 127, OUTPUTS = 1 << 24, BLOCK = 256, LAUNCHES = 10, ROUNDS = 21 };
enum { FIXED, BANK, PARAMS, GLOBAL, ADAPTIVE, METHODS };

static float taps[TAPS];
static float samples[OUTPUTS + TAPS];
static float *in, *out;
static CUfunction by_hand;
static cj_kernel *kernels[METHODS]; /* null for the hand-written one */

static void launch(size_t method) {
    if (kernels[method])
        check(cj_launch(kernels[method],
                        CJ_LAUNCH(.grid = CJ_DIM(OUTPUTS / BLOCK), .block = CJ_DIM(BLOCK),
                                  .stream = stream, CJ_ARGS(out, in, OUTPUTS),
                                  CJ_CONSTS(CJ_ARRAY("taps", taps, TAPS)))));
    else
        raw_check(cu.cuLaunchKernel(by_hand, OUTPUTS / BLOCK, 1, 1, BLOCK, 1, 1, 0, stream,
                                    (void *[]){&out, &in, &(int){OUTPUTS}}, NULL),
                  "launch");
}

static void launch_adaptive(void *unused) {
    (void)unused;
    launch(ADAPTIVE);
}

static double time_method(size_t method, CUevent start, CUevent end) {
    CU(cuEventRecord, start, stream);
    for (size_t i = 0; i < LAUNCHES; i++)
        launch(method);
    CU(cuEventRecord, end, stream);
    CU(cuEventSynchronize, end);
    float ms = 0;
    CU(cuEventElapsedTime, &ms, start, end);
    return ms * 1000.0 / LAUNCHES;
}

void bench_kernels(void) {
    fill_random(taps, TAPS);
    fill_random(samples, OUTPUTS + TAPS);
    in = device_copy(samples, sizeof samples);
    out = device_copy(NULL, OUTPUTS * sizeof *out);
    CUmodule module = compile_by_hand(fixed_fir_source(TAPS));
    by_hand = function_in(module, "fir");
    raw_check(cu.cuMemcpyHtoDAsync(symbol_in(module, "taps"), taps, sizeof taps, stream), "copy");
    cj_program *programs[METHODS] = {NULL};
    kernels[BANK] = make_kernel(fir_source, "fir", CJ_HOME_BANK, &programs[BANK]);
    kernels[PARAMS] = make_kernel(fir_source, "fir", CJ_HOME_PARAMS, &programs[PARAMS]);
    kernels[GLOBAL] = make_kernel(fir_source, "fir", CJ_HOME_GLOBAL, &programs[GLOBAL]);
    kernels[ADAPTIVE] =
        make_sized_kernel(fir_source, "fir", CJ_SIZING_ADAPTIVE, &programs[ADAPTIVE]);
    (void)settle(&(steady_work){.kernel = kernels[ADAPTIVE],
                                .passed = &CJ_ARRAY("taps", taps, TAPS),
                                .bytes = sizeof taps,
                                .launch = launch_adaptive});
    verify(fir_is_right(out, samples, OUTPUTS, taps, TAPS), "the large FIR, as it heats up");
    for (size_t method = 0; method < METHODS; method++) {
        launch(method);
        verify(fir_is_right(out, samples, OUTPUTS, taps, TAPS), "the large FIR");
    }

    CUevent events[2];
    CU(cuEventCreate, &events[0], 0);
    CU(cuEventCreate, &events[1], 0);
    double times[METHODS][ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++)
        for (size_t method = 0; method < METHODS; method++)
            times[method][round] = time_method(method, events[0], events[1]);
    static const char *const columns[METHODS] = {"Fixed", "Bank", "Params", "Global", "Adaptive"};
    begin_table("kernels", "Taps", "Microseconds of GPU time for a FIR filter over 2^24 outputs");
    add_row("%d", TAPS);
    for (size_t method = 0; method < METHODS; method++)
        add_figure(columns[method], median(times[method], ROUNDS));
    end_table();
    /* Global memory has its target in the suite, against a pointer. */
    report_at_most("FIR kernel time in the bank / by hand",
                   median_ratio(times[BANK], times[FIXED], ROUNDS), 1.03);
    report_at_most("FIR kernel time in params / by hand",
                   median_ratio(times[PARAMS], times[FIXED], ROUNDS), 1.03);
    report_at_most("FIR kernel time, adaptive, hot / by hand",
                   median_ratio(times[ADAPTIVE], times[FIXED], ROUNDS), 1.03);
    for (size_t method = 0; method < METHODS; method++)
        cj_program_destroy(programs[method]);
    check(cj_free(engine, in));
    check(cj_free(engine, out));
}
