/* Three arrays of new lengths in each launch, by their total size, under adaptive sizing. */
#include <math.h>

#include "step.h"

enum {
    MOST_WORDS = 16384,
    STEPS = 1000,
    ROUNDS = 31,
    SMALL_BYTES = 512,
    SHORT_WORDS = SMALL_BYTES / 4 / ARRAYS,
    JITTER_WORDS = 16,
    /* Left free in a total, so that other arguments do not take a launch by hand past it. */
    ARGUMENT_WORDS = 8,
    MOST_PARAMETER_BYTES = 32764
};
enum { BARE, BY_VALUE, PACKED, ADAPTIVE, METHODS };

/* A format, for the declaration of `words` and for `t`'s qualifiers. */
#define BY_HAND                                                               \
    "struct tables { %s; int na, nb, nc; };\n"                                \
    "extern \"C\" __global__ void step(unsigned *out, const %s tables t) {\n" \
    "    const unsigned *a = t.words, *b = a + t.na, *c = b + t.nb;\n"        \
    "    if (threadIdx.x == 0)\n"                                             \
    "        *out = a[0] + a[t.na - 1] + b[0] + b[t.nb - 1] + c[0] + c[t.nc - 1];\n}\n"

static unsigned arrays[ARRAYS][MOST_WORDS];
static _Alignas(64) unsigned packed[MOST_WORDS];
static unsigned shapes[STEPS][ARRAYS]; /* of this round */
static size_t most_words;              /* in all three arrays */
static unsigned *out, *device_words;
static CUfunction functions[ADAPTIVE]; /* null where that way is not possible */
static cj_kernel *kernel;

/* Multiplying by a prime visits each of `count` shapes once, in no evident order. */
static size_t shuffled(size_t number, size_t count) {
    verify(number < count, "a shape came twice");
    return number * 39916801 % count;
}

static void choose_short(size_t number, unsigned *lengths) {
    size_t rest = shuffled(number, SHORT_WORDS * SHORT_WORDS * SHORT_WORDS);
    for (size_t i = 0; i < ARRAYS; i++, rest /= SHORT_WORDS)
        lengths[i] = (unsigned)(1 + rest % SHORT_WORDS);
}

/* The last array takes what the others leave of a total that is just under the most. */
static void choose_near_total(size_t number, unsigned *lengths) {
    const size_t longest = (most_words - JITTER_WORDS) / 2;
    const size_t shape = shuffled(number, longest * longest * JITTER_WORDS);
    lengths[0] = (unsigned)(1 + shape / JITTER_WORDS % longest);
    lengths[1] = (unsigned)(1 + shape / JITTER_WORDS / longest);
    lengths[2] = (unsigned)(most_words - shape % JITTER_WORDS) - lengths[0] - lengths[1];
}

static void renew_all(unsigned step) {
    for (unsigned i = 0; i < ARRAYS; i++)
        renew(arrays[i], shapes[step][i], step + i);
}

/* Returns the number of bytes. */
static size_t renew_and_pack(unsigned step) {
    size_t used = 0;
    renew_all(step);
    for (size_t i = 0; i < ARRAYS; used += shapes[step][i++])
        memcpy(packed + used, arrays[i], shapes[step][i] * sizeof *packed);
    return used * sizeof *packed;
}

static void launch_by_hand(size_t method, unsigned step, void *tables) {
    unsigned *slot = out + step;
    raw_check(cu.cuLaunchKernel(functions[method], 1, 1, 1, STEP_THREADS, 1, 1, 0, stream,
                                (void *[]){&slot, tables}, NULL),
              "launch");
}

static void bare(unsigned step) {
    bare_step(functions[BARE], out + step);
}

static void by_value(unsigned step) {
    (void)renew_and_pack(step);
    memcpy(packed + most_words, shapes[step], sizeof *shapes);
    launch_by_hand(BY_VALUE, step, packed);
}

static void packed_copy(unsigned step) {
    struct {
        const unsigned *words;
        unsigned na, nb, nc;
    } tables = {device_words, shapes[step][0], shapes[step][1], shapes[step][2]};
    raw_check(cu.cuMemcpyHtoDAsync((CUdeviceptr)device_words, packed, renew_and_pack(step), stream),
              "copy");
    launch_by_hand(PACKED, step, &tables);
}

static void with_constjit(unsigned step) {
    renew_all(step);
    check(cj_launch(kernel, CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(STEP_THREADS),
                                      .stream = stream, CJ_ARGS(out + step),
                                      CJ_CONSTS(CJ_ARRAY("a", arrays[0], shapes[step][0]),
                                                CJ_ARRAY("b", arrays[1], shapes[step][1]),
                                                CJ_ARRAY("c", arrays[2], shapes[step][2])))));
}

static const struct {
    const char *heading;
    void (*step)(unsigned step);
} methods[METHODS] = {
    {"Bare", bare}, {"By value", by_value}, {"Packed", packed_copy}, {"Adaptive", with_constjit}};

static bool exists(size_t method) {
    return method == ADAPTIVE || functions[method];
}

/* Nothing writes the bare kernel's arrays, so they hold zeros. */
static double time_method(size_t method) {
    static unsigned results[STEPS];
    if (!exists(method))
        return (double)NAN;
    const double each = time_pipelined(methods[method].step, STEPS, out, results);
    for (unsigned step = 0; step < STEPS; step++)
        verify(results[step] == (method == BARE ? 0 : step_result(step)),
               "a step read the wrong values");
    return each;
}

/* Null if the struct is too large for a kernel's parameters. */
static CUmodule compile_by_value(void) {
    char words[64];
    char source[512];
    if ((most_words + ARGUMENT_WORDS) * sizeof(unsigned) > MOST_PARAMETER_BYTES)
        return NULL;
    snprintf(words, sizeof words, "unsigned words[%zu]", most_words);
    snprintf(source, sizeof source, BY_HAND, words, "__grid_constant__");
    return compile_by_hand(source);
}

/* Fills in the latest row. The first round only warms up. */
static void time_row(void (*choose)(size_t number, unsigned *lengths), double us[METHODS][ROUNDS]) {
    CUmodule module = compile_by_value();
    functions[BY_VALUE] = module ? function_in(module, "step") : NULL;
    cj_program *program = NULL;
    kernel = make_sized_kernel(UNSIZED_STEP, "step", CJ_SIZING_ADAPTIVE, &program);
    for (size_t round = 0; round <= ROUNDS; round++) {
        for (size_t step = 0; step < STEPS; step++)
            choose(round * STEPS + step, shapes[step]);
        for (size_t method = 0; method < METHODS; method++)
            us[method][round % ROUNDS] = time_method(method);
    }
    for (size_t method = 0; method < METHODS; method++)
        add_figure(methods[method].heading,
                   exists(method) ? median(us[method], ROUNDS) : (double)NAN);
    cj_program_destroy(program);
    if (module)
        CU(cuModuleUnload, module);
}

static void bench_small(const char *row, void (*choose)(size_t number, unsigned *lengths)) {
    double us[METHODS][ROUNDS];
    char what[96];
    most_words = SMALL_BYTES / sizeof(unsigned);
    add_row("%s", row);
    time_row(choose, us);
    snprintf(what, sizeof what, "new lengths, %s / a bare launch", row);
    report_at_most(what, median_ratio(us[ADAPTIVE], us[BARE], ROUNDS), 1.15);
}

static void bench_large(size_t kib) {
    double us[METHODS][ROUNDS];
    char what[96];
    most_words = kib * 1024 / sizeof(unsigned) - ARGUMENT_WORDS;
    add_row("%zu KiB", kib);
    time_row(choose_near_total, us);
    double behind = median_ratio(us[ADAPTIVE], us[PACKED], ROUNDS);
    if (exists(BY_VALUE))
        behind = fmax(behind, median_ratio(us[ADAPTIVE], us[BY_VALUE], ROUNDS));
    snprintf(what, sizeof what, "new lengths, %zu KiB / the better way by hand", kib);
    report_at_most(what, behind, 1.10);
}

void bench_totals(void) {
    static const size_t kibs[] = {1, 2, 4, 8, 12, 16, 24, 31, 64};
    char source[512];
    out = device_copy(NULL, STEPS * sizeof *out);
    device_words = device_copy(NULL, sizeof packed);
    snprintf(source, sizeof source, FIXED_STEP, (size_t)1, (size_t)1, (size_t)1);
    CUmodule bare_module = compile_by_hand(source);
    functions[BARE] = function_in(bare_module, "step");
    snprintf(source, sizeof source, BY_HAND, "const unsigned *__restrict__ words", "");
    CUmodule packed_module = compile_by_hand(source);
    functions[PACKED] = function_in(packed_module, "step");

    begin_table("totals", "In all", "Microseconds a step: new lengths and values, then a launch");
    bench_small("12 to 504 bytes", choose_short);
    bench_small("512 bytes", choose_near_total);
    for (size_t i = 0; i < sizeof kibs / sizeof *kibs; i++)
        bench_large(kibs[i]);
    end_table();

    CU(cuModuleUnload, bare_module);
    CU(cuModuleUnload, packed_module);
    check(cj_free(engine, out));
    check(cj_free(engine, device_words));
}
