/* From nothing to the first adaptive launch of a FIR filter, with a cold and with a warm disk
 * cache. */
#include <limits.h>
#include <math.h>
#include <unistd.h>

#include "bench.h"

enum {
    OUTPUTS = 256,
    MOST_TAPS = 1 << 15,
    LENGTHS = 15,
    COLD_ROUNDS = 3,
    COLD_RUNS = LENGTHS * COLD_ROUNDS,
    WARM_RUNS = 7
};

static float taps[MOST_TAPS];
static float samples[OUTPUTS + MOST_TAPS];
static float *in, *out;

static void start(void) {
    fill_random(taps, MOST_TAPS);
    fill_random(samples, OUTPUTS + MOST_TAPS);
    in = device_copy(samples, sizeof samples);
    out = device_copy(NULL, OUTPUTS * sizeof *out);
}

/* The quickest thing to compile by hand: the kernel with a pointer and a length. */
static double by_hand(void) {
    const double before = now_us();
    CUmodule module = compile_by_hand(
        "extern \"C\" __global__ void fir(float *out, const float *in, int n, const float *taps, "
        "int length) {\n"
        "    int t = blockIdx.x * blockDim.x + threadIdx.x;\n    if (t >= n) return;\n    float "
        "sum = 0;\n"
        "    for (int i = 0; i < length; i++) sum += taps[i] * in[t + i];\n    out[t] = sum;\n}\n");
    (void)function_in(module, "fir");
    const double took = now_us() - before;
    CU(cuModuleUnload, module);
    return took;
}

/* Times a new engine, a new program and their first launch. */
static double with_constjit(const char *folder, int length, uint64_t *compiles) {
    cj_engine *own = NULL;
    cj_program *program = NULL;
    cj_kernel *fir = NULL;
    cj_counters counters = {.struct_size = sizeof counters};
    const double before = now_us();
    check(cj_engine_create(&own, CJ_ENGINE(.cache_dir = folder)));
    check(cj_program_create(&program, own,
                            CJ_PROGRAM(.source = fir_source, .sizing = CJ_SIZING_ADAPTIVE)));
    check(cj_program_kernel(program, "fir", &fir));
    check(cj_launch(fir, CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(OUTPUTS), .stream = stream,
                                   CJ_ARGS(out, in, OUTPUTS),
                                   CJ_CONSTS(CJ_ARRAY("taps", taps, length)))));
    const double took = now_us() - before;
    verify(fir_is_right(out, samples, OUTPUTS, taps, length), "the first launch");
    check(cj_engine_get_counters(own, &counters));
    verify(counters.compiles <= 1, "the count of compiles");
    *compiles = counters.compiles + counters.checks;
    cj_program_destroy(program);
    cj_engine_destroy(own);
    return took;
}

void bench_first_child(const char *folder) {
    start();
    uint64_t compiles = 0;
    const double took = with_constjit(folder, 127, &compiles);
    printf("%.0f %llu\n", took, (unsigned long long)compiles);
}

/* Adds its compiles to `*compiles`. */
static double in_new_process(const char *folder, double *compiles) {
    const char *const answer = output_of("/proc/self/exe", FIRST_CHILD, folder);
    verify(answer && strchr(answer, ' '), "the new process");
    *compiles += strtod(strchr(answer, ' '), NULL);
    return strtod(answer, NULL);
}

static void clear(const char *folder) {
    cj_engine *own = NULL;
    check(cj_engine_create(&own, CJ_ENGINE(.cache_dir = folder)));
    check(cj_cache_clear(own));
    cj_engine_destroy(own);
}

void bench_first(void) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/constjit-bench-XXXXXX",
             getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    verify(mkdtemp(folder) != NULL, "making a folder");
    start();
    double cold[2][COLD_RUNS];
    double warm[WARM_RUNS];
    for (int i = 0; i < COLD_RUNS; i++) {
        uint64_t compiles = 0;
        clear(folder);
        cold[0][i] = by_hand();
        cold[1][i] = with_constjit(folder, 2 << (i / COLD_ROUNDS), &compiles);
        verify(compiles > 0, "the cache was not cold");
    }
    double worst = 0;
    for (int i = 0; i < COLD_RUNS; i += COLD_ROUNDS)
        worst = fmax(worst, median_ratio(cold[1] + i, cold[0] + i, COLD_ROUNDS));
    double warm_compiles = 0;
    for (int i = 0; i < WARM_RUNS; i++)
        warm[i] = in_new_process(folder, &warm_compiles);
    begin_table("first", "Kernel", "Milliseconds to a new program's first adaptive launch");
    add_row("FIR");
    add_figure("By hand", median(cold[0], COLD_RUNS) / 1000);
    add_figure("Cold cache", median(cold[1], COLD_RUNS) / 1000);
    add_figure("Warm cache", median(warm, WARM_RUNS) / 1000);
    end_table();
    report_at_most("first adaptive launch, cold cache, worst length / a compile and load", worst,
                   1.5);
    report_at_most("first adaptive launch, warm cache, new process, ms",
                   median(warm, WARM_RUNS) / 1000, 3);
    report_at_most("first adaptive launch, warm cache, new process, compiles", warm_compiles, 0);
    clear(folder);
    rmdir(folder);
    check(cj_free(engine, in));
    check(cj_free(engine, out));
}
