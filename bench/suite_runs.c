/* Builds, launches, verifies and times the suite's kernels, for the parts that compare them. */
#include <math.h>

#include "suite.h"

enum { HALO = 1 << 16, MOST_FLOATS = 160000, MOST_ROWS = 2000, POOL_ROWS = 512, SAMPLES = 97 };

static float samples[SUITE_OUTPUTS + HALO], table[MOST_FLOATS];
static int starts[MOST_ROWS + 1];
static float *in, *out;
static CUevent events[2];

void begin_suite(void) {
    fill_random(table, MOST_FLOATS);
    fill_random(samples, SUITE_OUTPUTS + HALO);
    in = device_copy(samples, sizeof samples);
    out = device_copy(NULL, SUITE_OUTPUTS * sizeof *out);
    CU(cuEventCreate, &events[0], 0);
    CU(cuEventCreate, &events[1], 0);
}

void end_suite(void) {
    CU(cuEventDestroy, events[0]);
    CU(cuEventDestroy, events[1]);
    check(cj_free(engine, in));
    check(cj_free(engine, out));
}

const float *suite_inputs(void) {
    return in;
}

float *suite_outputs(void) {
    return out;
}

suite_case suite_case_of(const suite_kernel *kernel, int length, int n) {
    const int rows = kernel->ragged ? length / CURVE_POINTS : 0;
    for (int row = 1; row <= rows; row++)
        starts[row] = row * CURVE_POINTS - (row < rows ? row * 7 % 20 : 0);
    return (suite_case){samples, table, length, n, starts, rows};
}

static size_t bytes_of(const suite_kernel *kernel, int length) {
    return (size_t)length * (size_t)kernel->floats * sizeof(float);
}

cj_binding suite_binding(const suite_kernel *kernel, const suite_case *c) {
    return kernel->ragged ? CJ_RAGGED_FLAT("w", c->table, c->starts, c->rows)
                          : CJ_BYTES("w", c->table, bytes_of(kernel, c->length));
}

/* Outputs halve until a launch takes about a millisecond. */
suite_run begin_run(const suite_kernel *kernel, int length) {
    int n = SUITE_OUTPUTS;
    while ((double)kernel->cost * length * n > 8e9)
        n /= 2;
    suite_run run = {
        .kernel = kernel, .c = suite_case_of(kernel, length, n), .bytes = bytes_of(kernel, length)};
    run.table = device_copy(table, run.bytes);
    run.starts = device_copy(starts, sizeof starts);
    return run;
}

void end_run(const suite_run *run, const suite_version *versions, size_t count) {
    for (const suite_version *v = versions; v < versions + count; v++) {
        cj_program_destroy(v->program);
        if (v->module)
            CU(cuModuleUnload, v->module);
    }
    check(cj_free(engine, run->table));
    check(cj_free(engine, run->starts));
}

/* The macros become what a hand-written kernel would have in their place. */
static void write_by_hand(const suite_run *run, hand_version which, char *source, size_t size) {
    const char *const element = run->kernel->element;
    const bool exact = which == HAND_FIXED || which == HAND_EXACT_POINTER;
    const int pool = (BANK_BYTES - 4 * POOL_ROWS * run->kernel->ragged) / (4 * run->kernel->floats);
    char storage[256];
    char lengths[128];
    if (which == HAND_FIXED || which == HAND_POOL)
        snprintf(storage, sizeof storage,
                 "__constant__ %s w[%d];\n#if %d\n__constant__ int starts[%d];\n#endif\n#define "
                 "TABLE , void *, void *",
                 element, exact ? run->c.length : pool, run->kernel->ragged,
                 exact ? run->c.rows + 1 : POOL_ROWS);
    else
        snprintf(storage, sizeof storage,
                 "#define TABLE , const %s *__restrict__ w, const int *__restrict__ starts",
                 element);
    snprintf(lengths, sizeof lengths,
             exact ? "#define CJ_LEN(w) %d\n#define CJ_ROWS(w) %d"
                   : "#define CJ_LEN(w) length\n#define CJ_ROWS(w) rows",
             run->c.length, run->c.rows);
    snprintf(source, size,
             "%s, int length, int rows\n%s\n#define CJ_ROW(w, r) (w + starts[r])\n"
             "#define CJ_ROW_LEN(w, r) (starts[r + 1] - starts[r])\n%s",
             storage, lengths, run->kernel->source);
}

void prepare_by_hand(const suite_run *run, hand_version which, suite_version *v) {
    char source[4096];
    write_by_hand(run, which, source, sizeof source);
    v->module = compile_by_hand(source);
    v->function = function_in(v->module, "run");
    if (which != HAND_FIXED && which != HAND_POOL)
        return;
    CU(cuMemcpyHtoDAsync, symbol_in(v->module, "w"), table, run->bytes, stream);
    if (run->kernel->ragged)
        CU(cuMemcpyHtoDAsync, symbol_in(v->module, "starts"), starts,
           (size_t)(run->c.rows + 1) * sizeof *starts, stream);
}

const char *suite_source(const suite_kernel *kernel, const char *declarations) {
    static char source[4096];
    snprintf(source, sizeof source, "extern __constant__ %s w[];%s\n#define TABLE\n%s",
             kernel->element, declarations, kernel->source);
    return source;
}

void launch_version(suite_run *run, const suite_version *v, const cj_binding *bindings,
                    size_t count) {
    const unsigned blocks = (unsigned)run->c.n / SUITE_BLOCK;
    const size_t shared = run->kernel->shared_bytes ? run->kernel->shared_bytes(run->c.length) : 0;
    if (v->kernel)
        check(cj_launch(v->kernel, CJ_LAUNCH(.grid = CJ_DIM(blocks), .block = CJ_DIM(SUITE_BLOCK),
                                             .shared_bytes = shared, .stream = stream,
                                             CJ_ARGS(out, in, run->c.n), .consts = bindings,
                                             .const_count = count)));
    else
        raw_check(cu.cuLaunchKernel(v->function, blocks, 1, 1, SUITE_BLOCK, 1, 1, (unsigned)shared,
                                    stream,
                                    (void *[]){&out, &in, &run->c.n, &run->table, &run->starts,
                                               &run->c.length, &run->c.rows},
                                    NULL),
                  "launch");
}

static void launch_afresh(suite_launch *launch, void *argument) {
    CU(cuMemsetD8Async, (CUdeviceptr)out, 0xFF, SUITE_OUTPUTS * sizeof *out, stream);
    launch(argument);
}

void verify_launch(const suite_kernel *kernel, const suite_case *c, suite_launch *launch,
                   void *argument) {
    launch_afresh(launch, argument);
    verify_outputs(kernel, c, out);
}

void verify_outputs(const suite_kernel *kernel, const suite_case *c, const float *outputs) {
    for (int i = 0; i < SAMPLES; i++) {
        const int at = c->n - 1 - i * (c->n / SAMPLES);
        float result = 0;
        check(cj_download(engine, &result, outputs + at, sizeof result, stream));
        const double expected = kernel->expected(c, at);
        verify(fabs((double)result - expected) < 1e-3 * (1 + fabs(expected)), kernel->name);
    }
}

size_t differing_outputs(int n, suite_launch *first, suite_launch *second, void *argument) {
    static uint32_t bits[2][SUITE_OUTPUTS];
    for (size_t i = 0; i < 2; i++) {
        launch_afresh(i ? second : first, argument);
        check(cj_download(engine, bits[i], out, (size_t)n * sizeof *out, stream));
    }
    size_t differing = 0;
    for (int i = 0; i < n; i++)
        differing += bits[0][i] != bits[1][i];
    return differing;
}

double gpu_time(suite_launch *launch, void *argument, int launches) {
    CU(cuEventRecord, events[0], stream);
    for (int i = 0; i < launches; i++)
        launch(argument);
    CU(cuEventRecord, events[1], stream);
    CU(cuEventSynchronize, events[1]);
    float ms = 0;
    CU(cuEventElapsedTime, &ms, events[0], events[1]);
    return (double)ms * 1000;
}

/* The first launch keeps the GPU busy while the others are queued. */
double time_launch(suite_launch *launch, void *argument) {
    enum { LAUNCHES = 2 };
    launch(argument);
    return gpu_time(launch, argument, LAUNCHES) / LAUNCHES;
}
