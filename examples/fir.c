/* Smooths a signal with a FIR filter whose length is chosen at run time, and checks the result.
 * usage: fir [TAPS] */
#include <constjit.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { OUTPUTS = 100000, MAX_TAPS = 16384, BLOCK = 256 };

static const char source[] = {
#include "kernels_src/fir.inc"
};

static float samples[OUTPUTS + MAX_TAPS];
static float taps[MAX_TAPS];
static float result[OUTPUTS];

static void check(cj_status status) {
    if (status != CJ_OK) {
        fprintf(stderr, "%s\n", cj_last_error());
        exit(EXIT_FAILURE);
    }
}

static void filter_on_gpu(int tap_count) {
    cj_engine *engine = NULL;
    cj_program *program = NULL;
    cj_kernel *fir = NULL;
    float *in = NULL;
    float *out = NULL;
    check(cj_engine_create(&engine, NULL));
    check(cj_program_create(
        &program, engine,
        CJ_PROGRAM(.source = source, .name = "fir.cu", .sizing = CJ_SIZING_ADAPTIVE)));
    check(cj_program_kernel(program, "fir", &fir));
    check(cj_alloc(engine, sizeof samples, (void **)&in));
    check(cj_alloc(engine, sizeof result, (void **)&out));
    check(cj_upload(engine, in, samples, sizeof samples, NULL));

    check(cj_launch(fir, CJ_LAUNCH(.grid = CJ_DIM((OUTPUTS + BLOCK - 1) / BLOCK),
                                   .block = CJ_DIM(BLOCK), CJ_ARGS(out, in, OUTPUTS),
                                   CJ_CONSTS(CJ_ARRAY("taps", taps, tap_count)))));

    check(cj_download(engine, result, out, sizeof result, NULL));
    check(cj_free(engine, in));
    check(cj_free(engine, out));
    cj_program_destroy(program);
    cj_engine_destroy(engine);
}

static int count_wrong(int tap_count) {
    int wrong = 0;
    for (int t = 0; t < OUTPUTS; t++) {
        double sum = 0;
        for (int i = 0; i < tap_count; i++)
            sum += (double)taps[i] * samples[t + i];
        wrong += !(fabs(result[t] - sum) < 1e-4);
    }
    return wrong;
}

int main(int argc, char **argv) {
    const long tap_count = argc > 1 ? strtol(argv[1], NULL, 10) : 127;
    if (argc > 2 || tap_count < 1 || tap_count > MAX_TAPS) {
        fprintf(stderr, "usage: fir [TAPS], with 1 to %d taps\n", MAX_TAPS);
        return 2;
    }
    for (int t = 0; t < OUTPUTS + MAX_TAPS; t++)
        samples[t] = (float)(sin(t * 0.001) + 0.3 * sin(t * 1.7));
    /* A Hann window whose taps add up to 1. */
    const double span = (double)tap_count + 1;
    for (int i = 0; i < tap_count; i++)
        taps[i] = (float)((1 - cos(2 * M_PI * (i + 1) / span)) / span);

    filter_on_gpu((int)tap_count);
    const int wrong = count_wrong((int)tap_count);
    if (wrong > 0) {
        printf("%ld taps: %d of %d outputs are WRONG\n", tap_count, wrong, OUTPUTS);
        return EXIT_FAILURE;
    }
    printf("%ld taps: all %d outputs match the CPU\n", tap_count, OUTPUTS);
    return EXIT_SUCCESS;
}
