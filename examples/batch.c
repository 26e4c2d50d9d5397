/* Filters a thousand signals in one launch, and checks the results. Each has a length of its own,
 * and a filter of its own. */
#include <constjit.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIGNALS = 1000, MAX_OUTPUTS = 500, MAX_TAPS = 40, BLOCK = 128 };
enum { MAX_SAMPLES = MAX_OUTPUTS + MAX_TAPS };

static const char source[] = {
#include "kernels_src/fir.inc"
};

static float samples[SIGNALS][MAX_SAMPLES], taps[SIGNALS][MAX_TAPS], results[SIGNALS][MAX_OUTPUTS];

/* Some signals are empty, and so have an empty grid. */
static int outputs_of(size_t signal) {
    return (int)(signal * 37 % MAX_OUTPUTS);
}

static int taps_of(size_t signal) {
    return 1 + (int)(signal % MAX_TAPS);
}

static void check(cj_status status) {
    if (status != CJ_OK) {
        fprintf(stderr, "%s\n", cj_last_error());
        exit(EXIT_FAILURE);
    }
}

/* What CJ_ARGS and CJ_CONSTS make would end with each turn of the loop. So whatever the launches
 * point to is kept in `items`, until the batch has copied it. */
static void launch_all(cj_kernel *fir, float *out, const float *in) {
    static struct item {
        float *out;
        const float *in;
        int n;
        cj_arg args[3];
        cj_binding taps;
    } items[SIGNALS];
    static cj_launch_desc launches[SIGNALS];
    for (size_t i = 0; i < SIGNALS; i++) {
        struct item *const item = &items[i];
        item->out = out + i * MAX_OUTPUTS;
        item->in = in + i * MAX_SAMPLES;
        item->n = outputs_of(i);
        item->args[0] = (cj_arg){.data = &item->out, .size = sizeof item->out};
        item->args[1] = (cj_arg){.data = &item->in, .size = sizeof item->in};
        item->args[2] = (cj_arg){.data = &item->n, .size = sizeof item->n};
        item->taps = CJ_ARRAY("taps", taps[i], taps_of(i));
        launches[i] =
            *CJ_LAUNCH(.grid = CJ_DIM((item->n + BLOCK - 1) / BLOCK), .block = CJ_DIM(BLOCK),
                       .args = item->args, .arg_count = 3, .consts = &item->taps, .const_count = 1);
    }
    check(cj_launch_batch(fir, launches, SIGNALS));
}

static void filter_on_gpu(void) {
    cj_engine *engine = NULL;
    cj_program *program = NULL;
    cj_kernel *fir = NULL;
    float *in = NULL;
    float *out = NULL;
    check(cj_engine_create(&engine, NULL));
    check(cj_program_create(&program, engine, CJ_PROGRAM(.source = source, .name = "fir.cu")));
    check(cj_program_kernel(program, "fir", &fir));
    check(cj_alloc(engine, sizeof samples, (void **)&in));
    check(cj_alloc(engine, sizeof results, (void **)&out));
    check(cj_upload(engine, in, samples, sizeof samples, NULL));

    launch_all(fir, out, in);

    check(cj_download(engine, results, out, sizeof results, NULL));
    check(cj_free(engine, in));
    check(cj_free(engine, out));
    cj_program_destroy(program);
    cj_engine_destroy(engine);
}

static int count_wrong(size_t signal) {
    int wrong = 0;
    for (int t = 0; t < outputs_of(signal); t++) {
        double sum = 0;
        for (int i = 0; i < taps_of(signal); i++)
            sum += (double)taps[signal][i] * samples[signal][t + i];
        wrong += !(fabs(results[signal][t] - sum) < 1e-4);
    }
    return wrong;
}

int main(void) {
    for (size_t signal = 0; signal < SIGNALS; signal++) {
        for (int t = 0; t < MAX_SAMPLES; t++)
            samples[signal][t] = (float)sin(0.01 * t + (double)signal);
        for (int i = 0; i < taps_of(signal); i++)
            taps[signal][i] = (float)(cos(0.001 * (double)signal * i) / taps_of(signal));
    }
    filter_on_gpu();
    int wrong = 0;
    for (size_t signal = 0; signal < SIGNALS; signal++)
        wrong += count_wrong(signal);
    if (wrong > 0) {
        printf("%d signals in one batch: %d outputs are WRONG\n", SIGNALS, wrong);
        return EXIT_FAILURE;
    }
    printf("%d signals in one batch: all outputs match the CPU\n", SIGNALS);
    return EXIT_SUCCESS;
}
