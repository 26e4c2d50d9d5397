/* Adaptive sizing's choices for a kernel whose shapes do not repeat. */
#include <stdatomic.h>

#include "driver.h"

enum { ARGS = 4, LONGEST = 250, STEADY = 5, MOST_LAUNCHES = 2000 };

static const char source[] = "extern __constant__ int a[], b[];\n"
                             "__global__ void k(int tag, int na, int nb, int *out) {\n"
                             "#pragma unroll 1\n"
                             "  for (int i = 0; i < na; i++) tag = tag * 3 + a[i];\n"
                             "  *out = tag + b[nb - 1];\n"
                             "}";

/* What a launch's parameters show of its variant. */
typedef struct variant {
    cj_home home; /* of `a`; global for any length */
    size_t bound; /* of `a`, in params */
    const fake_bytes *a, *b;
} variant;

static cj_kernel *kernel;
static float rates[CJ_HOME_SHARED + 1]; /* by that home, milliseconds for each element */
static atomic_size_t launched;
static size_t ran, wrong;
static variant last; /* with no tables */
static size_t last_b_size;

static int arg(const fake_bytes *params, size_t index) {
    return *(const int *)params[index].data;
}

/* A table in shared memory has its size after its address. */
static variant variant_of(const fake_bytes *params) {
    const fake_bytes *const a = &params[ARGS];
    if (a->size != sizeof(CUdeviceptr))
        return (variant){CJ_HOME_PARAMS, a->size, a, a + 1};
    return a[1].size == sizeof(int) ? (variant){CJ_HOME_SHARED, 0, a, a + 2}
                                    : (variant){CJ_HOME_GLOBAL, 0, a, a + 1};
}

static float duration(const fake_bytes *params, size_t count) {
    (void)count;
    return rates[variant_of(params).home] * (float)(arg(params, 1) + arg(params, 2));
}

static bool holds(const fake_bytes *table, int length, int first, int step) {
    if ((table->pointee ? table->pointee_size : table->size) < (size_t)length * sizeof(int))
        return false;
    for (int i = 0; i < length; i++)
        if (ints_of(table)[i] != first + i * step)
            return false;
    return true;
}

static void play(const fake_launch *launch) {
    const fake_bytes *const params = launch->params;
    const variant seen = variant_of(params);
    wrong += !holds(seen.a, arg(params, 1), arg(params, 0), 1) ||
             !holds(seen.b, arg(params, 2), -arg(params, 0), -1) ||
             (seen.home == CJ_HOME_SHARED && arg(seen.a, 1) != arg(params, 1) * (int)sizeof(int));
    last = (variant){.home = seen.home, .bound = seen.bound};
    last_b_size = seen.b->size;
    ran++;
}

/* The other homes take this many times as long as any length does. */
static void prepare(float in_params, float in_shared) {
    rates[CJ_HOME_GLOBAL] = 0.02F;
    rates[CJ_HOME_PARAMS] = in_params * rates[CJ_HOME_GLOBAL];
    rates[CJ_HOME_SHARED] = in_shared * rates[CJ_HOME_GLOBAL];
    fake->duration = duration;
    fake->run = play;
    open_engine(CJ_ENGINE(.log = keep_log));
    kernel = make_sized_kernel(source, CJ_SIZING_ADAPTIVE);
}

static void launch(int na, int nb) {
    const int tag = (int)launched++;
    int a[LONGEST];
    int b[LONGEST];
    for (int i = 0; i < LONGEST; i++) {
        a[i] = tag + i;
        b[i] = -tag - i;
    }
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(tag, na, nb, NULL),
                                   CJ_CONSTS(CJ_ARRAY("a", a, na), CJ_ARRAY("b", b, nb)))));
}

static void finish(void) {
    OK(cj_engine_wait(engine));
    OK(cj_sync(engine, NULL));
}

static cj_home home_for(int na, int nb) {
    launch(na, nb);
    finish();
    return last.home;
}

/* Both lengths jump about, up to 61 and 59, and no pair comes twice in 3,599 steps. */
static void launch_step(int step) {
    launch(1 + step * 23 % 61, 1 + step * 37 % 59);
}

static void launch_longer_step(int step) {
    launch(LONGEST - step * 23 % 61, 1 + step * 37 % 59);
}

static void launch_steady_step(int step) {
    launch(LONGEST - step * 23 % 121, STEADY);
}

static void run_trial(void (*launch_one)(int step)) {
    const uint64_t trials = counters().trials;
    for (int step = 0; step < MOST_LAUNCHES && counters().trials == trials; step++) {
        launch_one(step);
        finish();
    }
    ck_assert_uint_eq(counters().trials, trials + 1);
}

static void expect_right_values(void) {
    finish();
    ck_assert_uint_eq(ran, launched);
    ck_assert_uint_eq(wrong, 0);
}

static const struct {
    float in_params, in_shared;
    cj_home winner;
} races[] = {{0.8F, 0.9F, CJ_HOME_PARAMS},
             {0.9F, 0.8F, CJ_HOME_SHARED},
             {1.1F, 1.2F, CJ_HOME_GLOBAL},
             {0.99F, 0.99F, CJ_HOME_GLOBAL}};

START_TEST(the_variant_that_is_clearly_fastest_for_each_unit_of_work_wins) {
    prepare(races[_i].in_params, races[_i].in_shared);
    run_trial(launch_step);
    for (int step = 0; step < 1000; step++) {
        launch_step(MOST_LAUNCHES + step);
        finish();
        if (last.home != races[_i].winner)
            ck_abort_msg("launch %d ran in %s", step, cj_home_name(last.home));
    }
    ck_assert_uint_eq(counters().compiles, 3);
    ck_assert_uint_eq(counters().trials, 1);
    ck_assert_uint_eq(counters().uploads, 0);
    expect_right_values();
}
END_TEST

START_TEST(a_launch_past_a_bound_runs_at_once_at_any_length) {
    prepare(races[_i].in_params, races[_i].in_shared);
    run_trial(launch_step);
    const uint64_t compiles = counters().compiles;
    ck_assert_int_eq(home_for(64, 64), races[_i].winner);
    ck_assert_int_eq(home_for(65, 1), CJ_HOME_GLOBAL);
    ck_assert_int_eq(home_for(1, 65), CJ_HOME_GLOBAL);
    ck_assert_int_eq(home_for(0, 1), races[_i].winner);
    ck_assert_uint_eq(counters().compiles, compiles);
    expect_right_values();
}
END_TEST

START_TEST(bounds_grow_with_the_lengths) {
    prepare(0.5F, 1);
    run_trial(launch_step);
    ck_assert_int_eq(home_for(LONGEST, 60), CJ_HOME_GLOBAL);
    run_trial(launch_longer_step);
    ck_assert_int_eq(home_for(LONGEST, 61), CJ_HOME_PARAMS);
    ck_assert_uint_eq(last.bound, 1024);
    expect_right_values();
}
END_TEST

START_TEST(a_steady_table_gets_its_exact_length_while_another_varies) {
    prepare(0.5F, 1);
    run_trial(launch_steady_step);
    ck_assert_int_eq(home_for(9, STEADY), CJ_HOME_PARAMS);
    ck_assert_uint_eq(last_b_size, STEADY * sizeof(int));
    ck_assert_int_eq(home_for(9, STEADY - 1), CJ_HOME_GLOBAL);
    ck_assert_int_eq(home_for(9, STEADY + 1), CJ_HOME_GLOBAL);
    expect_right_values();
}
END_TEST

static float brief(const fake_bytes *params, size_t count) {
    (void)params, (void)count;
    return 0.01F;
}

START_TEST(a_brief_kernel_gets_no_compile_and_no_memory_over_many_shapes) {
    prepare(1, 1);
    fake->duration = brief;
    size_t bytes = 0;
    for (int na = 1; na <= LONGEST; na++) {
        for (int nb = 1; nb <= LONGEST; nb++)
            launch(na, nb);
        finish();
        bytes = na == 1 ? allocated_bytes() : bytes;
    }
    const size_t more = allocated_bytes() - bytes;
    ck_assert_uint_eq(more, 0);
    ck_assert_uint_eq(counters().compiles, 1);
    expect_right_values();
}
END_TEST

static bool has_refused;

/* The first load after the any-length variant's is that of a candidate. */
static bool refuses_one_load(const char *function) {
    if (has_refused || fake->loads == 0 || strcmp(function, "cuModuleLoadData") != 0)
        return false;
    return has_refused = true;
}

START_TEST(a_candidate_that_cannot_launch_is_dropped_and_the_other_may_win) {
    prepare(0.5F, 0.5F);
    fake->fails = refuses_one_load;
    fake->failure = CUDA_ERROR_OUT_OF_MEMORY;
    run_trial(launch_step);
    ck_assert(has_refused);
    ck_assert_int_ne(home_for(62, 62), CJ_HOME_GLOBAL);
    /* The one that was refused is not tried again. */
    ck_assert_int_eq(fake->loads, 2);
    ck_assert_str_eq(logged, "");
    expect_right_values();
}
END_TEST

START_TEST(a_captured_launch_runs_on_the_winner_with_no_storage) {
    prepare(races[_i].in_params, races[_i].in_shared);
    run_trial(launch_step);
    begin_capture();
    launch(63, 7);
    replay_capture();
    expect_right_values();
    ck_assert_int_eq(last.home, races[_i].winner);
    ck_assert_int_eq(fake->buffers, 0);
    destroy_graphs();
}
END_TEST

/* Lengths grow half way, so plans change while other threads follow them. */
static void launch_steps(int thread) {
    for (int i = 0; i < 600; i++) {
        (i < 300 ? launch_step : launch_longer_step)(4 * i + thread);
        if (i % 10 == 0)
            finish();
    }
}

START_TEST(threads_share_a_kernels_bounds) {
    prepare(0.1F, 0.1F);
    run_threads(4, launch_steps);
    ck_assert_uint_ge(counters().trials, 1);
    expect_right_values();
}
END_TEST

const test_entry bounded_tests[] = {
    {&the_variant_that_is_clearly_fastest_for_each_unit_of_work_wins, COUNT(races)},
    {&a_launch_past_a_bound_runs_at_once_at_any_length, 2},
    {&bounds_grow_with_the_lengths, 1},
    {&a_steady_table_gets_its_exact_length_while_another_varies, 1},
    {&a_brief_kernel_gets_no_compile_and_no_memory_over_many_shapes, 1},
    {&a_candidate_that_cannot_launch_is_dropped_and_the_other_may_win, 1},
    {&a_captured_launch_runs_on_the_winner_with_no_storage, 2},
    {&threads_share_a_kernels_bounds, 1},
    {0},
};
