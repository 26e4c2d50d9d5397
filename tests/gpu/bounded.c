/* Loops of many forms against the CPU, at every length that a bound allows. */
#include "gpu.h"
#include "loops.h"

enum {
    BATCHES = 2,
    THREADS = 40,
    LAUNCH_WORDS = THREADS * LOOP_WORDS,
    LARGE_BOUND = 8192,
    MOST_LAUNCHES = 2 * (1024 + 1),
    ROWS = 4
};

static unsigned expected[MOST_LAUNCHES * LAUNCH_WORDS];

static bool has_rows(const loop_case *loop) {
    return strstr(loop->body, "CJ_ROWS") != NULL;
}

/* Random bits would make doubles that no integer holds. */
static const void *table_for(const loop_case *loop, size_t number) {
    enum { STARTS = 251 };
    static double reals[LARGE_BOUND / sizeof(double) + STARTS];
    if (strcmp(loop->type, "double") != 0)
        return noise(number);
    for (size_t i = 0; i < COUNT(reals); i++)
        reals[i] = ((const unsigned *)noise(0))[i];
    return reals + number % STARTS;
}

static int longest(const loop_case *loop, size_t bound) {
    return (int)((bound - (has_rows(loop) ? sizeof(int[ROWS + 1]) : 0)) / loop->element_bytes);
}

/* Under a large bound: the shortest, the longest, and some between. */
static int length_after(int length, int most, size_t bound) {
    const int gap = most / 23 | 1;
    return bound < LARGE_BOUND || length < 9 || length + gap > most ? length + 1 : length + gap;
}

static void launch(cj_kernel *kernel, const loop_case *loop, bounds wanted, const loop_input *in,
                   void *out) {
    const size_t size = loop->element_bytes;
    cj_binding w = CJ_BYTES("w", in->w, (size_t)in->w_length * size);
    if (has_rows(loop))
        w = CJ_RAGGED_FLAT("w", (const unsigned *)in->w, in->offsets, in->rows);
    OK(launch_bounded(kernel, wanted,
                      CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(THREADS), CJ_ARGS(out, in->n),
                                CJ_CONSTS(w, CJ_BYTES("v", in->v, (size_t)in->v_length * size)))));
}

/* Each length of `w` comes twice: with `v` as long, and with `v` taking the rest of the bound. */
static bool agrees(cj_kernel *kernel, const loop_case *loop, bounds wanted) {
    static loop_input inputs[MOST_LAUNCHES];
    unsigned *const out = zeros_on_device(COUNT(expected));
    const int most = longest(loop, wanted.bytes);
    size_t count = 0;
    memset(expected, 0, sizeof expected);
    for (int length = 0; length <= most; length = length_after(length, most, wanted.bytes))
        for (int round = 0; round < 2; round++, count++) {
            const int offsets[ROWS + 1] = {0, length / 3, length / 3, length - length / 5, length};
            loop_input in = {.w = table_for(loop, count),
                             .v = table_for(loop, count + 100),
                             .w_length = length,
                             .v_length = round ? most - length : length,
                             .offsets = offsets,
                             .rows = ROWS - round,
                             .n = (int)(count % 7)};
            launch(kernel, loop, wanted, &in, out + count * LAUNCH_WORDS);
            for (int t = 0; t < THREADS; t++)
                loop->run(&in, t, expected + count * LAUNCH_WORDS + (size_t)t * LOOP_WORDS);
            in.offsets = NULL;
            inputs[count] = in;
        }
    const size_t at = first_difference(out, expected, count * LAUNCH_WORDS);
    OK(cj_free(engine, out));
    if (at == count * LAUNCH_WORDS)
        return true;
    const loop_input *const in = &inputs[at / LAUNCH_WORDS];
    fprintf(stderr, "%s on %s, bound %u: thread %zu is wrong at lengths %d and %d, with n = %d\n",
            loop->name, cj_home_name(wanted.home), wanted.bytes, at / LOOP_WORDS % THREADS,
            in->w_length, in->v_length, in->n);
    return false;
}

static int count_wrong(size_t first, size_t step, const bounds *variants, size_t count) {
    int wrong = 0;
    for (size_t i = first; i < loop_case_count; i += step) {
        cj_kernel *const kernel = make_sized_kernel(loop_source(loop_cases[i]), CJ_SIZING_ANY);
        for (size_t j = 0; j < count; j++)
            wrong += !agrees(kernel, loop_cases[i], variants[j]);
    }
    return wrong;
}

START_TEST(loops_agree_with_the_cpu_at_every_length_up_to_the_bound) {
    static const bounds variants[] = {{CJ_HOME_AUTO, 1024},
                                      {CJ_HOME_PARAMS, 64},
                                      {CJ_HOME_PARAMS, 256},
                                      {CJ_HOME_PARAMS, 1024},
                                      {CJ_HOME_SHARED, 1024}};
    ck_assert_int_eq(count_wrong((size_t)_i, BATCHES, variants, COUNT(variants)), 0);
}
END_TEST

/* Otherwise the test above would say little about peeling. Which ones are is up to the compiler. */
START_TEST(most_of_the_loops_are_peeled) {
    size_t peeled = 0;
    for (size_t i = 0; i < loop_case_count; i++) {
        const loop_case *const loop = loop_cases[i];
        const cj_binding w = has_rows(loop)
                                 ? CJ_RAGGED_FLAT("w", (const unsigned *)noise(0), &(int){0}, 0)
                                 : CJ_BYTES("w", noise(0), 0);
        const bool is = is_peeled(make_sized_kernel(loop_source(loop), CJ_SIZING_ANY),
                                  (bounds){CJ_HOME_PARAMS, 64},
                                  CJ_LAUNCH(CJ_CONSTS(w, CJ_BYTES("v", noise(0), 0))));
        if (!is)
            printf("the loop \"%s\" is not peeled\n", loop->name);
        peeled += is;
    }
    fflush(stdout);
    ck_assert_uint_gt(peeled, loop_case_count * 3 / 4);
}
END_TEST

/* These are slow to assemble, so only some of the loops run. */
START_TEST(loops_agree_with_the_cpu_under_a_large_bound) {
    static const bounds variants[] = {{CJ_HOME_PARAMS, LARGE_BOUND}, {CJ_HOME_SHARED, LARGE_BOUND}};
    ck_assert_int_eq(count_wrong(1, 3, variants, COUNT(variants)), 0);
}
END_TEST

const test_entry bounded_tests[] = {
    {&loops_agree_with_the_cpu_at_every_length_up_to_the_bound, BATCHES},
    {&most_of_the_loops_are_peeled, 1},
    {0},
};

const test_entry large_bound_tests[] = {{&loops_agree_with_the_cpu_under_a_large_bound, 1}, {0}};
