/* Steps that ported programs take: a few values for a large fixed array, and a cubin's launch. */
#include "step.h"

enum { VALUES = 40, STEPS = 1000, ROUNDS = 61 };

#define KERNEL                                          \
    "__constant__ float w[16000];\n"                    \
    "extern \"C\" __global__ void step(float *out) {\n" \
    "    if (threadIdx.x == 0) *out = w[0] + w[39] + w[15999];\n}\n"

static float values[VALUES];
static float *out;
static CUfunction by_hand;
static CUdeviceptr table;
static cj_kernel *kernel;

static void bare(unsigned step) {
    bare_step(by_hand, out + step);
}

static void copy_and_launch(unsigned step) {
    values[0] = (float)step;
    raw_check(cu.cuMemcpyHtoDAsync(table, values, sizeof values, stream), "copy");
    bare(step);
}

static void with_values(unsigned step) {
    values[0] = (float)step;
    check(cj_launch(kernel,
                    CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(32), .stream = stream,
                              CJ_ARGS(out + step), CJ_CONSTS(CJ_ARRAY("w", values, VALUES)))));
}

static void with_stored(unsigned step) {
    check(cj_launch(kernel, CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(32), .stream = stream,
                                      CJ_ARGS(out + step))));
}

static double time_steps(void (*method)(unsigned step)) {
    static float results[STEPS];
    const bool changes = method == copy_and_launch || method == with_values;
    const double each = time_pipelined(method, STEPS, out, results);
    for (unsigned step = 0; step < STEPS; step++)
        verify(results[step] == (changes ? (float)step : values[0]) + values[VALUES - 1],
               "a ported step read the wrong values");
    return each;
}

static void compare(const char *row, const char *target, void (*baseline)(unsigned),
                    void (*method)(unsigned)) {
    double us[2][ROUNDS];
    time_steps(baseline);
    time_steps(method);
    for (size_t round = 0; round < ROUNDS; round++) {
        us[0][round] = time_steps(baseline);
        us[1][round] = time_steps(method);
    }
    add_row("%s", row);
    add_figure("By hand", median(us[0], ROUNDS));
    add_figure("constjit", median(us[1], ROUNDS));
    report_at_most(target, median_ratio(us[1], us[0], ROUNDS), 1.1);
}

static void compare_cubin(const char *source, const char *row, const char *target) {
    cj_program *program = NULL;
    size_t size = 0;
    char *const cubin = cubin_by_hand(source, &size);
    check(cj_program_create(&program, engine, CJ_PROGRAM(.source = cubin, .source_bytes = size)));
    free(cubin);
    check(cj_program_kernel(program, "step", &kernel));
    check(cj_program_set(program, &CJ_ARRAY("w", values, VALUES), 1));
    compare(row, target, bare, with_stored);
    cj_program_destroy(program);
}

void bench_port(void) {
    cj_program *program = NULL;
    CUmodule module = compile_by_hand(KERNEL);
    by_hand = function_in(module, "step");
    table = symbol_in(module, "w");
    out = device_copy(NULL, STEPS * sizeof *out);
    values[VALUES - 1] = 7;
    begin_table("port", "Step", "Microseconds a step");
    kernel = make_kernel(KERNEL, "step", CJ_HOME_AUTO, &program);
    compare("40 new floats for an array of 16,000",
            "40 floats for a fixed array of 16,000 / their copy and a launch", copy_and_launch,
            with_values);
    cj_program_destroy(program);
    compare_cubin(KERNEL, "A cubin, with stored values",
                  "a cubin's launch with stored values / a bare launch");
    compare_cubin("__device__ int total; __global__ void count() { total++; }\n" KERNEL,
                  "The same, if it has a variable",
                  "the same, from a cubin with a variable / a bare launch");
    end_table();
    CU(cuModuleUnload, module);
    check(cj_free(engine, out));
}
