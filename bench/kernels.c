/* The GPU's time for one large FIR filter. */
#include "bench.h"

enum { TAPS = 127, OUTPUTS = 1 << 24, BLOCK = 256, LAUNCHES = 10, ROUNDS = 21, METHODS = 3 };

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
    cj_program *programs[2];
    kernels[1] = make_kernel(fir_source, "fir", CJ_HOME_BANK, &programs[0]);
    kernels[2] = make_kernel(fir_source, "fir", CJ_HOME_PARAMS, &programs[1]);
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
    static const char *const columns[METHODS] = {"Fixed", "Bank", "Params"};
    begin_table("kernels", "Taps", "Microseconds of GPU time for a FIR filter over 2^24 outputs");
    add_row("%d", TAPS);
    for (size_t method = 0; method < METHODS; method++)
        add_figure(columns[method], median(times[method], ROUNDS));
    end_table();
    report_at_most("FIR kernel time in the bank / by hand",
                   median_ratio(times[1], times[0], ROUNDS), 1.03);
    report_at_most("FIR kernel time in params / by hand", median_ratio(times[2], times[0], ROUNDS),
                   1.03);
    cj_program_destroy(programs[0]);
    cj_program_destroy(programs[1]);
    check(cj_free(engine, in));
    check(cj_free(engine, out));
}
