/* Any-length variants, and adaptive sizing's choices. */
#include "driver.h"
#include "tune/internal.h"

static cj_kernel *kernel;

static void prepare(cj_sizing sizing, const char *source) {
    open_engine(CJ_ENGINE(.log = keep_log));
    kernel = make_sized_kernel(source, sizing);
}

START_TEST(a_thousand_lengths_take_one_compile) {
    prepare(
        _i ? CJ_SIZING_ADAPTIVE : CJ_SIZING_ANY,
        "extern __constant__ short w[]; extern __constant__ char rows[];\n"
        "__global__ void k(int *o) { *o = w[CJ_LEN(w) - 1] + CJ_ROWS(rows) + *CJ_ROW(rows, *o); }");
    static short w[1000];
    for (int length = 0; length < 1000; length++) {
        w[0] = (short)length;
        OK(cj_launch(kernel,
                     CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL),
                               CJ_CONSTS(CJ_ARRAY("w", w, length),
                                         CJ_RAGGED_FLAT("rows", "abcdefg", ((const int[]){0, 1, 7}),
                                                        length % 3)))));
    }
    ck_assert(counters().checks == 1 && counters().compiles == 1);
    ck_assert_int_eq(fake->waits, 0);
    run_queued_work();
    for (int length = 0; length < 1000; length++) {
        /* By name: rows, its count, where its offsets start; w, and its length. */
        const fake_bytes *const params = fake->launches[length].params;
        ck_assert_int_eq(*ints_of(&params[2]), length % 3);
        ck_assert_int_eq(*ints_of(&params[3]), length % 3 * 4);
        ck_assert(length == 0 || *(const short *)params[4].pointee == length);
        ck_assert_int_eq(*ints_of(&params[5]), length);
    }
}
END_TEST

START_TEST(a_remembered_call_still_checks_each_length) {
    prepare(CJ_SIZING_ANY, two_tables);
    static const int ints[4];
#define TRY_A(binding) \
    cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(0, NULL), CJ_CONSTS(binding, CJ_VALUE("b", 0))))
    OK(TRY_A(CJ_BYTES("a", ints, 8)));
    FAILS(TRY_A(CJ_BYTES("a", ints, 7)), CJ_ERROR_MISMATCH, "whole number");
    FAILS(TRY_A(CJ_BYTES("a", NULL, 8)), CJ_ERROR_INVALID, "null pointer");
    FAILS(TRY_A(CJ_BYTES("a", ints, -4)), CJ_ERROR_LIMIT, "negative");
    FAILS(TRY_A(CJ_VALUE("a", 1.0F)), CJ_ERROR_MISMATCH, "float");
    OK(TRY_A(CJ_ARRAY("a", NULL, 0)));
    FAILS(TRY_A(CJ_ARRAY("a", (const void *)ints, 2)), CJ_ERROR_INVALID, "no element size");
    FAILS(TRY_A(CJ_VALUE("a", 1, .home = CJ_HOME_BANK)), CJ_ERROR_UNSUPPORTED,
          "no any-length variant", "\"a\"");
    ck_assert_uint_eq(counters().compiles, 1);
}
END_TEST

static const char *const guesses[] = {
    "extern __constant__ int a[], b[];",
    "namespace other { __constant__ int c, b[2] = {1, 2}; } extern __constant__ int a[], b[];",
    "namespace { __constant__ int c; } extern __constant__ int a[], b[];",
    "#define TABLE(name) extern __constant__ int name[];\nTABLE(a) TABLE(b)"};

START_TEST(a_wrong_guess_of_names_costs_only_a_compile) {
    char source[512];
    snprintf(source, sizeof source,
             "%s\n__global__ void k(int tag, int *out) { *out = a[tag] + b[tag]; }", guesses[_i]);
    prepare(CJ_SIZING_ADAPTIVE, source);
    OK(launch_tagged(kernel, NULL, 3, 5));
    expect_tagged(1);
}
END_TEST

static const char *const exact_only[] = {
    "extern __constant__ int a[], b[];\n__global__ void k(int tag, int *out) { __shared__ int "
    "s[CJ_LEN(a)]; s[tag] = b[tag]; *out = s[0] + a[0]; }",
    "extern __constant__ int a[], b[]; __constant__ const int *p = a;\n__global__ void k(int tag, "
    "int *out) { *out = p[tag] + b[tag]; }"};

START_TEST(a_source_with_no_any_length_variant_stays_exact) {
    prepare(CJ_SIZING_ADAPTIVE, exact_only[_i]);
    for (int i = 0; i < 4; i++)
        OK(launch_tagged(kernel, NULL, i, 3 + (size_t)i % 2));
    ck_assert_uint_eq(counters().compiles, 2);
    const char *const why = _i ? "initialiser" : "constant expression";
    CONTAINS(explain(kernel, BINDINGS(CJ_COUNT("a", 3), CJ_COUNT("b", 3)))->stays_exact, why);
    FAILS(launch_tagged(make_sized_kernel(exact_only[_i], CJ_SIZING_ANY), NULL, 0, 3),
          CJ_ERROR_UNSUPPORTED, "no any-length variant", why);
    run_queued_work();
    ck_assert_uint_eq(fake->launch_count, 4);
}
END_TEST

/* The test's launches have two tables of four ints. */
static cj_home home_of(const fake_bytes *params, size_t count) {
    if (count == 2)
        return CJ_HOME_BANK;
    return params[2].size == 16 ? CJ_HOME_PARAMS : CJ_HOME_GLOBAL;
}

static cj_home fastest;

static float duration(const fake_bytes *params, size_t count) {
    return home_of(params, count) == fastest ? 0.5F : 1.0F;
}

/* Returns how many launches it took. */
static size_t heat(int stride) {
    size_t launches = 0;
    for (; counters().trials == 0 && launches < 1000; launches++) {
        OK(launch_tagged(kernel, NULL, stride * (int)launches, 4));
        OK(cj_engine_wait(engine));
        if (launches % 5 == 0)
            run_queued_work();
    }
    return launches;
}

static cj_home last_home(void) {
    run_queued_work();
    const fake_launch *const last = &fake->launches[fake->launch_count - 1];
    return home_of(last->params, last->param_count);
}

START_TEST(a_hot_shape_keeps_its_fastest_variant_and_no_kernel_runs_twice) {
    fastest = forced_homes[_i % 3];
    fake->duration = duration;
    prepare(CJ_SIZING_ADAPTIVE, two_tables);
    const size_t launches = heat(_i / 3);
    ck_assert_uint_eq(counters().trials, 1);
    ck_assert_uint_eq(counters().compiles, 4);
    const size_t allocations = allocation_count();
    for (int i = 0; i < 20; i++)
        OK(launch_tagged(kernel, NULL, i, 4));
    ck_assert_uint_eq(allocation_count(), allocations);
    ck_assert_int_eq(last_home(), fastest);
    expect_tagged(launches + 20);
    /* A seat has one, and the launch that is timed for its values two. */
    ck_assert_int_le(fake->events, 3);
}
END_TEST

START_TEST(a_candidate_that_cannot_run_costs_no_launch) {
    fake->duration = duration;
    prepare(CJ_SIZING_ADAPTIVE, two_tables);
    OK(launch_tagged(kernel, NULL, 0, 4));
    fake->failure = CUDA_ERROR_OUT_OF_MEMORY;
    for (int i = 1; i < 200; i++) {
        fake->failing_call = "cuModuleLoadData";
        OK(launch_tagged(kernel, NULL, 0, 4));
        OK(cj_engine_wait(engine));
        run_queued_work();
    }
    CONTAINS(logged, "does without \"exact, auto\": could not load");
    ck_assert_ptr_eq(strchr(logged, '\n'), strrchr(logged, '\n'));
    expect_tagged(200);
}
END_TEST

START_TEST(a_winner_that_cannot_serve_a_launch_is_passed_over_for_that_launch) {
    fastest = CJ_HOME_BANK;
    fake->duration = duration;
    prepare(CJ_SIZING_ADAPTIVE, two_tables);
    const size_t launches = heat(0);

    fake->failing_call = "cuLaunchKernel";
    fake->failure = CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    OK(launch_tagged(kernel, NULL, 2, 4));
    OK(launch_tagged(kernel, NULL, 3, 4));
    ck_assert_int_eq(last_home(), CJ_HOME_BANK);
    expect_tagged(launches + 2);
}
END_TEST

START_TEST(launches_that_are_never_alike_settle_on_auto) {
    fastest = CJ_HOME_BANK;
    fake->duration = duration;
    prepare(CJ_SIZING_ADAPTIVE, two_tables);
    const int a[4] = {0};
    for (size_t i = 1; counters().trials == 0 && i < 1000; i++) {
        OK(cj_launch(kernel, CJ_LAUNCH(.grid = CJ_DIM(i), .block = CJ_DIM(1), CJ_ARGS(0, NULL),
                                       CJ_CONSTS(CJ_ARRAY("a", a, 4), CJ_ARRAY("b", a, 4)))));
        OK(cj_engine_wait(engine));
        run_queued_work();
    }
    ck_assert_uint_eq(counters().trials, 1);
    ck_assert_int_eq(last_home(), CJ_HOME_PARAMS);
}
END_TEST

START_TEST(a_background_failure_is_logged_and_changes_nothing) {
    fake->duration = duration;
    prepare(CJ_SIZING_ADAPTIVE,
            "extern __constant__ int a[], b[];\n__global__ void k(int tag, int *out) {\n"
            "  static int last; *out = a[tag] + b[tag] + last; last = CJ_LEN(a); }");
    for (int i = 0; i < 200; i++) {
        OK(launch_tagged(kernel, NULL, i, 4));
        OK(cj_engine_wait(engine));
        run_queued_work();
    }
    CONTAINS(logged, "could not specialise \"k\"");
    ck_assert_ptr_eq(strchr(logged, '\n'), strrchr(logged, '\n'));
    ck_assert_uint_eq(counters().compiles, 1);
    ck_assert_uint_eq(fake->launch_count, 200);
}
END_TEST

static float brief(const fake_bytes *params, size_t count) {
    (void)params, (void)count;
    return 0.01F;
}

START_TEST(shapes_that_are_not_hot_are_never_compiled) {
    fake->duration = brief;
    prepare(CJ_SIZING_ADAPTIVE, two_tables);
    for (int i = 0; i < 64 * 40; i++)
        OK(launch_tagged(kernel, NULL, i, 1 + (size_t)i % 64));
    expect_tagged(64 * 40);
    OK(cj_engine_wait(engine));
    ck_assert_uint_eq(counters().compiles, 1);
}
END_TEST

static float briefer_at_any_length(const fake_bytes *params, size_t count) {
    return home_of(params, count) == CJ_HOME_PARAMS ? 0.019F : 0.01F;
}

START_TEST(a_brief_launch_in_params_stays_there_whatever_events_say) {
    fake->duration = briefer_at_any_length;
    prepare(CJ_SIZING_ADAPTIVE, two_tables);
    for (int i = 0; i < 50000 && counters().trials == 0; i++) {
        OK(launch_tagged(kernel, NULL, i, 4));
        OK(cj_engine_wait(engine));
        OK(cj_sync(engine, NULL));
    }
    const cj_counters before = counters();
    OK(launch_tagged(kernel, NULL, 1, 4));
    ck_assert(before.trials == 1 && before.compiles == 2 && counters().uploads == before.uploads);
}
END_TEST

START_TEST(the_budget_limits_how_many_hot_shapes_are_compiled) {
    cj_tuner tuner = {0};
    cj_tuner_init(&tuner, NULL);
    int allowed = 0;
    for (int i = 0; i < 1000; i++)
        allowed += cj_begin_building(&tuner, &(cj_advice){.record = &(cj_record){0}});
    ck_assert(allowed == 16 || allowed == 17);
    cj_tuner_destroy(&tuner);
}
END_TEST

START_TEST(under_capture_nothing_is_timed) {
    fake->duration = duration;
    prepare(CJ_SIZING_ADAPTIVE, two_tables);
    begin_capture();
    for (int i = 0; i < 40; i++)
        OK(launch_tagged(kernel, NULL, i, 4));
    ck_assert_int_eq(fake->events, 0);
    replay_capture();
    expect_tagged(40);
    destroy_graphs();
}
END_TEST

static void launch_hot_and_cold(int thread) {
    for (int i = 0; i < 400; i++) {
        OK(launch_tagged(kernel, NULL, thread * 1000 + i, i % 4 ? 4 : 5 + (size_t)i % 50));
        if (i % 20 == 0)
            OK(cj_sync(engine, NULL));
        if (i % 100 == 0)
            OK(cj_engine_wait(engine));
    }
}

START_TEST(threads_share_a_trial) {
    fastest = CJ_HOME_BANK;
    fake->duration = duration;
    prepare(CJ_SIZING_ADAPTIVE, two_tables);
    run_threads(4, launch_hot_and_cold);
    expect_tagged(1600);
    ck_assert_uint_ge(counters().trials, 1);
}
END_TEST

START_TEST(a_launch_with_an_unbound_table_has_no_effect_on_later_ones) {
    fake->duration = duration;
    prepare(CJ_SIZING_ADAPTIVE,
            "extern __constant__ int a[], b[];\n__global__ void k(int tag, int *out) { *out = "
            "a[tag]; if (CJ_LEN(a) > 1) *out += b[tag]; }");
    /* With one element in `a`, the exact variant does without `b`. */
    const int a[2] = {0};
    for (int i = 0; i < 2; i++)
        ck_assert_int_eq(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(0, NULL),
                                                     CJ_CONSTS(CJ_ARRAY("a", a, 1 + _i)))),
                         _i ? CJ_ERROR_UNBOUND : CJ_OK);
    const uint64_t compiles = counters().compiles;
    for (size_t length = 2; length < 6; length++)
        OK(launch_tagged(kernel, NULL, 0, length));
    ck_assert_uint_eq(counters().compiles, compiles + 1);
    (void)heat(0);
    ck_assert_uint_eq(counters().trials, 1);
}
END_TEST

START_TEST(hits_count_launches_and_nothing_else) {
    fake->duration = duration;
    prepare(CJ_SIZING_ADAPTIVE, two_tables);
    const cj_launch_desc *const shape =
        CJ_LAUNCH(ONE_THREAD, CJ_CONSTS(CJ_VALUE("a", 0), CJ_VALUE("b", 0)));
    for (int i = 0; i < 2; i++) {
        OK(cj_warm(kernel, CJ_WARM(.consts = shape->consts, .const_count = 2)));
        OK(cj_kernel_occupancy(kernel, shape,
                               &(cj_occupancy){.struct_size = sizeof(cj_occupancy)}));
        FAILS(cj_launch(kernel, shape), CJ_ERROR_MISMATCH, "arguments");
    }
    ck_assert_uint_eq(counters().hits, 0);
    const size_t launches = heat(0);
    ck_assert_uint_eq(counters().hits, launches);
}
END_TEST

const test_entry adaptive_tests[] = {
    {&a_thousand_lengths_take_one_compile, 2},
    {&a_remembered_call_still_checks_each_length, 1},
    {&a_wrong_guess_of_names_costs_only_a_compile, COUNT(guesses)},
    {&a_source_with_no_any_length_variant_stays_exact, COUNT(exact_only)},
    {&a_hot_shape_keeps_its_fastest_variant_and_no_kernel_runs_twice, 6},
    {&a_candidate_that_cannot_run_costs_no_launch, 1},
    {&a_winner_that_cannot_serve_a_launch_is_passed_over_for_that_launch, 1},
    {&launches_that_are_never_alike_settle_on_auto, 1},
    {&a_background_failure_is_logged_and_changes_nothing, 1},
    {&shapes_that_are_not_hot_are_never_compiled, 1},
    {&a_brief_launch_in_params_stays_there_whatever_events_say, 1},
    {&the_budget_limits_how_many_hot_shapes_are_compiled, 1},
    {&under_capture_nothing_is_timed, 1},
    {&threads_share_a_trial, 1},
    {&a_launch_with_an_unbound_table_has_no_effect_on_later_ones, 2},
    {&hits_count_launches_and_nothing_else, 1},
    {0},
};
