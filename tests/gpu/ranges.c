/* Adaptive sizing, for a kernel that is hot though none of its shapes is. */
#include "gpu.h"

enum { BOUND = 64, SHAPES = BOUND * BOUND, PAST = 2 * BOUND + 10, REPEATS = 256, LANES = 32 };

/* The work lets a bounded variant win. The wait makes the kernel hot on a GPU of any speed. */
static const char source[] =
    FOLD_SOURCE "extern __constant__ unsigned w[], v[];\n"
                "__global__ void k(unsigned *out, int repeats) { unsigned s = threadIdx.x % 32;\n"
                "  if (blockIdx.x == 0) for (long long t = clock64(); clock64() - t < 100000;) {}\n"
                "#pragma unroll 1\n  for (int r = 0; r < repeats; r++) { FOLD(w) FOLD(v) }\n"
                "  out[threadIdx.x % 32] = s; }";

static cj_kernel *kernel;
static unsigned *out;
static unsigned expected[(SHAPES + 2 * PAST) * LANES];
static size_t launches;

static void launch(size_t w_length, size_t v_length) {
    const unsigned *const w = noise(launches);
    const unsigned *const v = noise(launches + 100);
    OK(cj_launch(kernel,
                 CJ_LAUNCH(.grid = CJ_DIM(under_memcheck() ? 1 : 1024), .block = CJ_DIM(256),
                           CJ_ARGS(out + launches * LANES, (int)REPEATS),
                           CJ_CONSTS(CJ_ARRAY("w", w, w_length), CJ_ARRAY("v", v, v_length)))));
    /* The result is linear in the number that a thread starts with. */
    unsigned ends[2] = {0, 1};
    for (int i = 0; i < 2 * REPEATS; i++)
        ends[i % 2] = fold(fold(ends[i % 2], w, w_length, sizeof *w), v, v_length, sizeof *v);
    for (unsigned lane = 0; lane < LANES; lane++)
        expected[launches * LANES + lane] = ends[0] + lane * (ends[1] - ends[0]);
    launches++;
}

static void print_choice(void *user, cj_log_level level, const char *message) {
    (void)user, (void)level;
    if (strstr(message, "a range of shapes"))
        printf("%s\n", message);
    fflush(stdout);
}

static void launch_until_a_trial_ends(bool v_is_steady) {
    while (launches < SHAPES && counters().trials == 0) {
        launch(1 + launches * 37 % BOUND,
               v_is_steady ? 5 : 1 + (launches / BOUND + launches * 11) % BOUND);
        if (launches % 8 == 0) {
            OK(cj_sync(engine, NULL));
            OK(cj_engine_wait(engine));
        }
    }
}

START_TEST(values_stay_right_through_a_trial_and_past_its_bound) {
    const bool v_is_steady = _i;
    open_engine(CJ_ENGINE(.log = print_choice));
    kernel = make_sized_kernel(source, CJ_SIZING_ADAPTIVE);
    out = zeros_on_device(COUNT(expected));
    launch_until_a_trial_ends(v_is_steady);
    ck_assert_uint_ge(counters().trials, 1);
    ck_assert_uint_gt(counters().compiles, 1);

    /* A frozen engine refuses a launch that would have to wait. */
    OK(cj_engine_freeze(engine, true));
    for (size_t length = 0; length < PAST; length++)
        launch(length, 5);
    OK(cj_engine_freeze(engine, false));
    const uint64_t hits = counters().hits;
    for (size_t length = 0; length < PAST; length++)
        launch(7, length);
    ck_assert_uint_eq(counters().hits - hits, PAST);
    EXPECT_WORDS(out, expected, launches * LANES);
}
END_TEST

const test_entry range_tests[] = {{&values_stay_right_through_a_trial_and_past_its_bound, 2}, {0}};
