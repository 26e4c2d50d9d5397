/* One step: new values for three arrays, then a launch. */
#include "step.h"

enum { MAX_WORDS = 16384, STEPS = 1000, ROUNDS = 61 };

static const char *const names[ARRAYS] = {"a", "b", "c"};

typedef struct workload {
    size_t words[ARRAYS];
    unsigned *arrays[ARRAYS];
    unsigned *out;
    CUfunction by_hand;
    CUdeviceptr symbols[ARRAYS];
    cj_program *programs[2][2]; /* by whether it is adaptive, and then stored */
    cj_kernel *kernels[2][2];
    bool adaptive; /* for the method at hand */
} workload;

static _Alignas(64) unsigned packed[MAX_WORDS];
static uint64_t stored_uploads;
static double added_ns[2]; /* to a bare launch at 240 bytes, by whether it is adaptive */

static size_t bytes_of(const workload *w) {
    return (w->words[0] + w->words[1] + w->words[2]) * sizeof(unsigned);
}

static void renew_all(const workload *w, unsigned step) {
    for (unsigned i = 0; i < ARRAYS; i++)
        renew(w->arrays[i], w->words[i], step + i);
}

static void bare(const workload *w, unsigned step) {
    unsigned *out = w->out + step;
    raw_check(cu.cuLaunchKernel(w->by_hand, 1, 1, 1, STEP_THREADS, 1, 1, 0, stream,
                                (void *[]){&out}, NULL),
              "launch");
}

/* The entry point that constjit itself uses. */
static void bare_ex(const workload *w, unsigned step) {
    unsigned *out = w->out + step;
    const CUlaunchConfig config = {1, 1, 1, STEP_THREADS, 1, 1, 0, stream, NULL, 0};
    raw_check(cu.cuLaunchKernelEx(&config, w->by_hand, (void *[]){&out}, NULL), "launch");
}

static void three_copies(const workload *w, unsigned step) {
    renew_all(w, step);
    for (size_t i = 0; i < ARRAYS; i++)
        raw_check(cu.cuMemcpyHtoDAsync(w->symbols[i], w->arrays[i], w->words[i] * sizeof(unsigned),
                                       stream),
                  "copy");
    bare(w, step);
}

static void send_packed(const workload *w, unsigned step) {
    raw_check(cu.cuMemcpyHtoDAsync(w->symbols[0], packed, bytes_of(w), stream), "copy");
    bare(w, step);
}

static void packed_copy(const workload *w, unsigned step) {
    renew_all(w, step);
    for (size_t i = 0, at = 0; i < ARRAYS; at += w->words[i++])
        memcpy(packed + at, w->arrays[i], w->words[i] * sizeof(unsigned));
    send_packed(w, step);
}

/* The caller keeps its arrays in one buffer, laid out as the bank is, so nothing needs packing. */
static void kept_packed(const workload *w, unsigned step) {
    for (size_t i = 0, at = 0; i < ARRAYS; at += w->words[i++])
        renew(packed + at, w->words[i], step + (unsigned)i);
    send_packed(w, step);
}

static void with_constjit(const workload *w, unsigned step) {
    renew_all(w, step);
    check(cj_launch(w->kernels[w->adaptive][0],
                    CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(STEP_THREADS), .stream = stream,
                              CJ_ARGS(w->out + step),
                              CJ_CONSTS(CJ_ARRAY("a", w->arrays[0], w->words[0]),
                                        CJ_ARRAY("b", w->arrays[1], w->words[1]),
                                        CJ_ARRAY("c", w->arrays[2], w->words[2])))));
}

static void stored(const workload *w, unsigned step) {
    check(cj_launch(w->kernels[w->adaptive][1],
                    CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(STEP_THREADS), .stream = stream,
                              CJ_ARGS(w->out + step))));
}

enum {
    THREE_COPIES,
    PACKED,
    KEPT_PACKED,
    BARE_EX,
    BARE,
    CONSTJIT,
    STORED,
    ADAPTIVE,
    ADAPTIVE_STORED,
    METHODS
};

/* The bare launches follow one that left the last step's values in the bank. */
static const struct {
    void (*step)(const workload *w, unsigned step);
    bool renews;
} methods[METHODS] = {{three_copies, true}, {packed_copy, true},   {kept_packed, true},
                      {bare_ex, false},     {bare, false},         {with_constjit, true},
                      {stored, false},      {with_constjit, true}, {stored, false}};

static double time_method(workload *w, size_t method) {
    static unsigned results[STEPS];
    w->adaptive = method >= ADAPTIVE;
    CU(cuMemsetD8Async, (CUdeviceptr)w->out, 0, sizeof results, stream);
    check(cj_sync(engine, stream));
    const double start = now_us();
    for (unsigned step = 0; step < STEPS; step++)
        methods[method].step(w, step);
    check(cj_sync(engine, stream));
    const double each = (now_us() - start) / STEPS;
    check(cj_download(engine, results, w->out, sizeof results, stream));
    for (unsigned step = 0; step < STEPS; step++)
        verify(results[step] == step_result(methods[method].renews ? step : STEPS - 1),
               "a step read the wrong values");
    return each;
}

static void run_adaptive(void *w) {
    (void)time_method(w, ADAPTIVE);
}

static void run_adaptive_stored(void *w) {
    (void)time_method(w, ADAPTIVE_STORED);
}

static void prepare(workload *w, size_t bytes) {
    /* Each is a multiple of 16 bytes, so that no method has padding to send. */
    w->words[0] = w->words[1] = bytes / 16 / ARRAYS * 4;
    w->words[2] = bytes / sizeof(unsigned) - 2 * w->words[0];
    char source[512];
    snprintf(source, sizeof source, FIXED_STEP, w->words[0], w->words[1], w->words[2]);
    CUmodule module = compile_by_hand(source);
    w->by_hand = function_in(module, "step");
    w->out = device_copy(NULL, STEPS * sizeof(unsigned));
    cj_binding bindings[ARRAYS];
    for (size_t i = 0; i < ARRAYS; i++) {
        w->arrays[i] = malloc(w->words[i] * sizeof(unsigned));
        verify(w->arrays[i] != NULL, "out of memory");
        memset(w->arrays[i], 0x5A, w->words[i] * sizeof(unsigned));
        w->symbols[i] = symbol_in(module, names[i]);
        bindings[i] = CJ_ARRAY(names[i], w->arrays[i], w->words[i]);
    }
    verify(w->symbols[2] == w->symbols[0] + 2 * w->words[0] * sizeof(unsigned),
           "the hand-written arrays are not adjacent");

    renew_all(w, STEPS - 1);
    for (size_t i = 0; i < 4; i++)
        w->kernels[i / 2][i % 2] =
            make_sized_kernel(UNSIZED_STEP, "step", i / 2 ? CJ_SIZING_ADAPTIVE : CJ_SIZING_EXACT,
                              &w->programs[i / 2][i % 2]);
    for (size_t i = 0; i < 2; i++)
        check(cj_program_set(w->programs[i][1], bindings, ARRAYS));
    heat(run_adaptive, w);
    heat(run_adaptive_stored, w);
}

/* `own` is the method with new values, and the next has stored ones. */
static void report_targets(size_t bytes, double us[METHODS][ROUNDS], size_t own) {
    const char *const sizing = own == ADAPTIVE ? "adaptive" : "exact";
    char what[96];
    if (bytes == 240) {
        double differences[ROUNDS];
        for (size_t round = 0; round < ROUNDS; round++)
            differences[round] = 1000 * (us[own][round] - us[BARE][round]);
        added_ns[own == ADAPTIVE] = median(differences, ROUNDS);
        snprintf(what, sizeof what, "%s, 240 bytes / a bare launch", sizing);
        report_at_most(what, median_ratio(us[own], us[BARE], ROUNDS), 1.10);
        snprintf(what, sizeof what, "three copies and a launch / %s, 240 bytes", sizing);
        report_at_least(what, median_ratio(us[THREE_COPIES], us[own], ROUNDS), 2.5);
    }
    snprintf(what, sizeof what, "%s, %zu bytes / one packed copy and a launch", sizing, bytes);
    if (bytes >= 4096)
        report_at_most(what, median_ratio(us[own], us[PACKED], ROUNDS), 1.15);
    snprintf(what, sizeof what, "%s, 65536 bytes, stored / a bare launch", sizing);
    if (bytes == 65536)
        report_at_most(what, median_ratio(us[own + 1], us[BARE], ROUNDS), 1.10);
}

static void bench_size(size_t bytes) {
    workload w;
    prepare(&w, bytes);
    for (size_t method = 0; method < METHODS; method++)
        time_method(&w, method);
    /* Warm now, the methods take turns, so that drift touches all alike. */
    double us[METHODS][ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++)
        for (size_t method = 0; method < METHODS; method++)
            us[method][round] = time_method(&w, method);
    const uint64_t uploads = counters_now().uploads;
    time_method(&w, STORED);
    time_method(&w, ADAPTIVE_STORED);
    stored_uploads += counters_now().uploads - uploads;
    static const struct {
        const char *name;
        size_t method;
    } columns[METHODS] = {{"Bare", BARE},
                          {"Bare Ex", BARE_EX},
                          {"3 copies", THREE_COPIES},
                          {"Packed", PACKED},
                          {"Kept packed", KEPT_PACKED},
                          {"Exact", CONSTJIT},
                          {"Exact, stored", STORED},
                          {"Adaptive", ADAPTIVE},
                          {"Adaptive, stored", ADAPTIVE_STORED}};
    add_row("%zu", bytes);
    for (size_t i = 0; i < METHODS; i++)
        add_figure(columns[i].name, median(us[columns[i].method], ROUNDS));
    report_targets(bytes, us, CONSTJIT);
    report_targets(bytes, us, ADAPTIVE);

    for (size_t i = 0; i < ARRAYS; i++)
        free(w.arrays[i]);
    for (size_t i = 0; i < 4; i++)
        cj_program_destroy(w.programs[i / 2][i % 2]);
    check(cj_free(engine, w.out));
}

void bench_steps(void) {
    static const size_t sizes[] = {240, 1024, 4096, 8192, 12288, 16384, 32768, 65536};
    begin_table("steps", "Bytes",
                "Microseconds a step: new values for three arrays, then a launch");
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        bench_size(sizes[i]);
    end_table();
    begin_table("added", "Bytes", "Nanoseconds that a real step takes beyond a bare launch");
    add_row("240");
    add_figure("Exact", added_ns[0]);
    add_figure("Adaptive", added_ns[1]);
    end_table();
    report_at_most("uploads of stored values that have not changed", (double)stored_uploads, 0);
}
