/* The GPU's time for each kernel of the suite: through constjit in each home, and by hand. */
#include "suite.h"

#include <math.h>

enum {
    MOST_OUTPUTS = 1 << 25,
    HALO = 1 << 16,
    MOST_FLOATS = 160000,
    MOST_ROWS = 2000,
    BANK_BYTES = 65536,
    POOL_ROWS = 512,
    SMALLEST_LOOKUP = 16, /* entries */
    ROUNDS = 9,
    SAMPLES = 97
};

/* By hand, then through constjit. */
enum { FIXED, POOL, POINTER, EXACT_POINTER, BANK, GLOBAL, AUTO, ANY, ADAPTIVE, VERSIONS };
static const char *const headings[VERSIONS] = {"Fixed",  "Pool", "Pointer", "Exact pointer", "Bank",
                                               "Global", "Auto", "Any",     "Adaptive"};

typedef struct version {
    CUmodule module;
    CUfunction function;
    cj_program *program;
    cj_kernel *kernel;
    double times[ROUNDS];
} version;

typedef struct trial {
    const suite_kernel *kernel;
    suite_case c;
    size_t bytes;
    void *table, *starts; /* on the device */
    version versions[VERSIONS];
} trial;

/* The worst ratio to each target, over all cases. */
static struct { double bank, global, lookup, any, adaptive; } worst;

static float samples[MOST_OUTPUTS + HALO], table[MOST_FLOATS];
static int starts[MOST_ROWS + 1];
static float *in, *out;
static CUevent events[2];

static bool exists(const trial *t, size_t which) {
    return t->bytes <= BANK_BYTES || (which != FIXED && which != POOL && which != BANK);
}

/* The macros become what a hand-written kernel would have in their place. */
static void write_by_hand(const trial *t, size_t which, char *source, size_t size) {
    const char *const element = t->kernel->element;
    const bool exact = which == FIXED || which == EXACT_POINTER;
    const int pool = (BANK_BYTES - 4 * POOL_ROWS * t->kernel->ragged) / (4 * t->kernel->floats);
    char storage[256];
    char lengths[128];
    if (which == FIXED || which == POOL)
        snprintf(storage, sizeof storage,
                 "__constant__ %s w[%d];\n#if %d\n__constant__ int starts[%d];\n#endif\n#define "
                 "TABLE , void *, void *",
                 element, exact ? t->c.length : pool, t->kernel->ragged,
                 exact ? t->c.rows + 1 : POOL_ROWS);
    else
        snprintf(storage, sizeof storage,
                 "#define TABLE , const %s *__restrict__ w, const int *__restrict__ starts",
                 element);
    snprintf(lengths, sizeof lengths,
             exact ? "#define CJ_LEN(w) %d\n#define CJ_ROWS(w) %d"
                   : "#define CJ_LEN(w) length\n#define CJ_ROWS(w) rows",
             t->c.length, t->c.rows);
    snprintf(source, size,
             "%s, int length, int rows\n%s\n#define CJ_ROW(w, r) (w + starts[r])\n"
             "#define CJ_ROW_LEN(w, r) (starts[r + 1] - starts[r])\n%s",
             storage, lengths, t->kernel->source);
}

static void prepare_by_hand(trial *t, size_t which) {
    char source[4096];
    version *const v = &t->versions[which];
    write_by_hand(t, which, source, sizeof source);
    v->module = compile_by_hand(source);
    v->function = function_in(v->module, "run");
    if (which != FIXED && which != POOL)
        return;
    CU(cuMemcpyHtoDAsync, symbol_in(v->module, "w"), table, t->bytes, stream);
    if (t->kernel->ragged)
        CU(cuMemcpyHtoDAsync, symbol_in(v->module, "starts"), starts,
           (size_t)(t->c.rows + 1) * sizeof *starts, stream);
}

static void prepare_with_constjit(trial *t, size_t which) {
    static const cj_home homes[VERSIONS] = {[BANK] = CJ_HOME_BANK, [GLOBAL] = CJ_HOME_GLOBAL};
    char source[4096];
    version *const v = &t->versions[which];
    snprintf(source, sizeof source, "extern __constant__ %s w[];\n#define TABLE\n%s",
             t->kernel->element, t->kernel->source);
    v->kernel = which < ANY ? make_kernel(source, "run", homes[which], &v->program)
                            : make_sized_kernel(source, "run",
                                                which == ANY ? CJ_SIZING_ANY : CJ_SIZING_ADAPTIVE,
                                                &v->program);
    check(cj_program_set(v->program,
                         t->kernel->ragged ? &CJ_RAGGED_FLAT("w", table, starts, t->c.rows)
                                           : &CJ_BYTES("w", table, t->bytes),
                         1));
}

static void launch(trial *t, const version *v) {
    const unsigned blocks = (unsigned)t->c.n / SUITE_BLOCK;
    const size_t shared = t->kernel->shared_bytes ? t->kernel->shared_bytes(t->c.length) : 0;
    if (v->kernel)
        check(cj_launch(v->kernel, CJ_LAUNCH(.grid = CJ_DIM(blocks), .block = CJ_DIM(SUITE_BLOCK),
                                             .shared_bytes = shared, .stream = stream,
                                             CJ_ARGS(out, in, t->c.n))));
    else
        raw_check(cu.cuLaunchKernel(v->function, blocks, 1, 1, SUITE_BLOCK, 1, 1, (unsigned)shared,
                                    stream,
                                    (void *[]){&out, &in, &t->c.n, &t->table, &t->starts,
                                               &t->c.length, &t->c.rows},
                                    NULL),
                  "launch");
}

static void launch_adaptive(void *argument) {
    trial *const t = argument;
    launch(t, &t->versions[ADAPTIVE]);
    check(cj_sync(engine, stream));
}

static void verify_version(trial *t, const version *v) {
    CU(cuMemsetD8Async, (CUdeviceptr)out, 0xFF, (size_t)t->c.n * sizeof *out, stream);
    launch(t, v);
    for (int i = 0; i < SAMPLES; i++) {
        const int at = t->c.n - 1 - i * (t->c.n / SAMPLES);
        float result = 0;
        check(cj_download(engine, &result, out + at, sizeof result, stream));
        const double expected = t->kernel->expected(&t->c, at);
        verify(fabs((double)result - expected) < 1e-3 * (1 + fabs(expected)), t->kernel->name);
    }
}

/* The first launch keeps the GPU busy while the others are queued. */
static double time_version(trial *t, const version *v) {
    enum { LAUNCHES = 2 };
    launch(t, v);
    CU(cuEventRecord, events[0], stream);
    for (int i = 0; i < LAUNCHES; i++)
        launch(t, v);
    CU(cuEventRecord, events[1], stream);
    CU(cuEventSynchronize, events[1]);
    float ms = 0;
    CU(cuEventElapsedTime, &ms, events[0], events[1]);
    return (double)ms * 1000 / LAUNCHES;
}

static double ratio(const trial *t, size_t a, size_t b) {
    return median_ratio(t->versions[a].times, t->versions[b].times, ROUNDS);
}

/* The smallest lookup has no target: 5x there would take more than the memory's bandwidth. */
static void report_lookup(const trial *t) {
    char what[64];
    snprintf(what, sizeof what, "%s, %zu bytes: fixed size / auto", t->kernel->name, t->bytes);
    if (t->c.length == SMALLEST_LOOKUP)
        report_without_target(what, ratio(t, FIXED, AUTO));
    else
        report_at_least(what, ratio(t, FIXED, AUTO), 5);
}

static void report(const trial *t) {
    add_row("%s, %zu", t->kernel->name, t->bytes);
    double behind = 0;
    for (size_t which = 0; which < VERSIONS; which++) {
        add_figure(headings[which],
                   exists(t, which) ? median(t->versions[which].times, ROUNDS) : (double)NAN);
        if (!exists(t, which))
            continue;
        worst.adaptive =
            which < BANK ? fmax(worst.adaptive, ratio(t, ADAPTIVE, which)) : worst.adaptive;
        behind = which <= POINTER ? fmax(behind, ratio(t, AUTO, which)) : behind;
    }
    add_figure("Auto / best", behind);
    worst.global = fmax(worst.global, ratio(t, GLOBAL, EXACT_POINTER));
    worst.any = fmax(worst.any, ratio(t, ANY, POINTER));
    if (exists(t, BANK))
        worst.bank = fmax(worst.bank, ratio(t, BANK, FIXED));
    if (t->kernel->lookup)
        worst.lookup = fmax(worst.lookup, ratio(t, AUTO, POINTER));
    if (t->kernel->lookup && exists(t, FIXED))
        report_lookup(t);
}

/* Outputs halve until a launch takes about a millisecond. */
static trial set_up(const suite_kernel *kernel, int length) {
    trial t = {.kernel = kernel,
               .c = {samples, table, length, MOST_OUTPUTS, starts, 0},
               .bytes = (size_t)length * (size_t)kernel->floats * sizeof(float)};
    while ((double)kernel->cost * length * t.c.n > 8e9)
        t.c.n /= 2;
    t.c.rows = kernel->ragged ? length / CURVE_POINTS : 0;
    for (int row = 1; row <= t.c.rows; row++)
        starts[row] = row * CURVE_POINTS - (row < t.c.rows ? row * 7 % 20 : 0);
    t.table = device_copy(table, t.bytes);
    t.starts = device_copy(starts, sizeof starts);
    return t;
}

static void run_case(const suite_kernel *kernel, int length) {
    trial t = set_up(kernel, length);
    for (size_t which = 0; which < VERSIONS; which++) {
        if (!exists(&t, which))
            continue;
        (which < BANK ? prepare_by_hand : prepare_with_constjit)(&t, which);
        if (which == ADAPTIVE)
            heat(launch_adaptive, &t);
        verify_version(&t, &t.versions[which]);
    }
    for (size_t round = 0; round < ROUNDS; round++)
        for (size_t which = 0; which < VERSIONS; which++)
            if (exists(&t, which))
                t.versions[which].times[round] = time_version(&t, &t.versions[which]);
    report(&t);
    for (const version *v = t.versions; v < t.versions + VERSIONS; v++) {
        cj_program_destroy(v->program);
        if (v->module)
            CU(cuModuleUnload, v->module);
    }
    check(cj_free(engine, t.table));
    check(cj_free(engine, t.starts));
}

void bench_suite(void) {
    fill_random(table, MOST_FLOATS);
    fill_random(samples, MOST_OUTPUTS + HALO);
    in = device_copy(samples, sizeof samples);
    out = device_copy(NULL, MOST_OUTPUTS * sizeof *out);
    CU(cuEventCreate, &events[0], 0);
    CU(cuEventCreate, &events[1], 0);

    begin_table("suite", "Kernel, bytes", "Microseconds of GPU time for the kernel suite");
    for (const suite_kernel *kernel = suite; kernel < suite + suite_count; kernel++)
        for (size_t size = 0; size < SUITE_SIZES; size++)
            run_case(kernel, kernel->lengths[size]);
    end_table();
    report_at_most("suite, worst case: bank / fixed size", worst.bank, 1.05);
    report_at_most("suite, worst case: global / pointer of that length", worst.global, 1.05);
    report_at_most("suite, worst case: any length / pointer", worst.any, 1.10);
    report_at_most("suite, worst case: adaptive, hot / the best by hand", worst.adaptive, 1.10);
    report_at_most("lookups, worst case: auto / pointer", worst.lookup, 1.05);

    check(cj_free(engine, in));
    check(cj_free(engine, out));
}
