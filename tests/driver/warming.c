/* Getting ready ahead of launches, and frozen engines. */
#include "driver.h"

#define SHAPE(length) CJ_CONSTS(CJ_COUNT("a", length), CJ_COUNT("b", length))

START_TEST(a_frozen_engine_runs_what_is_ready_and_refuses_the_rest) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(two_tables, forced_homes[_i]);
    enter_primary_context();
    CUstream stream = new_stream();
    for (size_t length = 1; length <= 4; length++)
        OK(cj_warm(kernel, CJ_WARM(SHAPE(length), .stream = stream, .background = length > 1)));
    OK(cj_engine_freeze(engine, true));
    const cj_counters before = counters();
    ck_assert(before.compiles == 4 && fake->loads == 4);
    for (size_t length = 1; length <= 4; length++)
        OK(launch_tagged(kernel, stream, 7, length));
    FAILS(launch_tagged(kernel, stream, 7, 5), CJ_ERROR_NOT_READY, "frozen", "cj_warm");
    FAILS(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(0, NULL), CJ_CONSTS(CJ_VALUE("c", 1)))),
          CJ_ERROR_NOT_READY, "name");
    if (forced_homes[_i] == CJ_HOME_BANK)
        FAILS(launch_tagged(kernel, NULL, 7, 1), CJ_ERROR_NOT_READY, "this stream");
    ck_assert(counters().compiles == 4 && counters().checks == before.checks);
    ck_assert(fake->loads == 4 && fake->waits == 0);
    OK(cj_engine_freeze(engine, false));
    OK(launch_tagged(kernel, NULL, 7, 5));
    expect_tagged(5);
}
END_TEST

START_TEST(a_frozen_engine_unloads_nothing) {
    open_engine(NULL);
    OK(launch_tagged(make_kernel(two_tables, CJ_HOME_AUTO), NULL, 1, 1));
    OK(cj_engine_freeze(engine, true));
    cj_program_destroy(program);
    program = NULL;
    ck_assert(fake->modules == 1 && fake->waits == 0);
}
END_TEST

START_TEST(a_warmed_adaptive_shape_is_exact_and_others_run_at_any_length) {
    open_engine(NULL);
    cj_kernel *const kernel = make_sized_kernel(two_tables, CJ_SIZING_ADAPTIVE);
    OK(cj_warm(kernel, CJ_WARM(SHAPE(4), .background = _i)));
    OK(cj_engine_freeze(engine, true));
    OK(launch_tagged(kernel, NULL, 1, 4));
    OK(launch_tagged(kernel, NULL, 2, 9));
    expect_tagged(2);
    ck_assert_uint_eq(fake->launches[0].params[2].size, 4 * sizeof(int));
    ck_assert_ptr_nonnull(fake->launches[1].params[2].pointee);
    ck_assert(counters().compiles == 2 && fake->loads == 2);
}
END_TEST

START_TEST(waiting_reports_a_background_failure_once) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(two_tables, CJ_HOME_BANK);
    OK(cj_warm(kernel, CJ_WARM(SHAPE(10000), .background = true)));
    FAILS(cj_engine_wait(engine), CJ_ERROR_LIMIT, "test.cu: ", "65,536-byte bank");
    OK(cj_engine_wait(engine));
}
END_TEST

START_TEST(destroying_a_program_drops_its_background_work) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(two_tables, CJ_HOME_AUTO);
    for (size_t length = 1; length <= 200; length++)
        OK(cj_warm(kernel, CJ_WARM(SHAPE(length), .background = true)));
    cj_program_destroy(program);
    program = NULL;
    OK(cj_engine_wait(engine));
    ck_assert_uint_lt(counters().compiles, 50);
    ck_assert_uint_eq(counters().variants, 0);
}
END_TEST

static cj_kernel *cached_kernel(void) {
    static char folder[4096];
    snprintf(folder, sizeof folder, "%s", scratch_path("cache"));
    cj_program_destroy(program);
    cj_engine_destroy(engine);
    program = NULL;
    OK(cj_engine_create(&engine, CJ_ENGINE(.cache_dir = folder)));
    return make_kernel("extern __constant__ int a[], b[]; __constant__ int c[2] = {5, 6};\n"
                       "__global__ void k(int tag, int *out) { *out = a[tag] + b[tag]; if "
                       "(CJ_LEN(a) > 1) *out += c[tag]; }",
                       CJ_HOME_AUTO);
}

START_TEST(a_cached_variant_gets_each_value_and_checks_its_type) {
    OK(launch_tagged(cached_kernel(), NULL, 1, 3));
    cj_kernel *const kernel = cached_kernel();
    const float floats[3] = {0};
    FAILS(
        cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(0, NULL),
                                    CJ_CONSTS(CJ_ARRAY("a", floats, 3), CJ_ARRAY("b", floats, 3)))),
        CJ_ERROR_MISMATCH, "float");
    OK(launch_tagged(kernel, NULL, 2, 3));
    expect_tagged(2);
    ck_assert(counters().cached == 1 && counters().compiles == 0 && counters().checks == 0);
}
END_TEST

static cj_kernel *with_scalar(const char *source, cj_sizing sizing) {
    cj_kernel *kernel = NULL;
    open_engine(NULL);
    OK(cj_program_create(
        &program, engine,
        CJ_PROGRAM(.source = source, .sizing = sizing, CJ_SCALARS(CJ_SCALAR("N", 0)))));
    OK(cj_program_kernel(program, "k", &kernel));
    return kernel;
}

START_TEST(a_scalar_may_make_a_constant_unsized) {
    cj_kernel *const kernel =
        with_scalar("#if N\nextern __constant__ int w[];\n#else\n__constant__ int "
                    "w[8];\n#endif\n__global__ void k(int *o) { *o = w[*o]; }",
                    (cj_sizing)_i);
    const int w[8] = {0};
    OK(cj_program_set(program, BINDINGS(CJ_ARRAY("w", w, 8))));
    static const size_t lengths[] = {4, 8, 2};
    for (size_t i = 0; i < COUNT(lengths); i++) {
        OK(cj_launch(kernel,
                     CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL),
                               CJ_CONSTS(CJ_SCALAR("N", 1), CJ_ARRAY("w", w, lengths[i])))));
        run_queued_work();
        ck_assert_uint_eq(table_of(i, "w", 1)->size, lengths[i] * sizeof *w);
    }
}
END_TEST

START_TEST(a_name_that_only_some_scalars_give_is_taken_from_a_set) {
    static const char *const names[] = {"g", "t<int>"};
    cj_kernel *const kernel =
        with_scalar("#if N\n__constant__ int g = 7; template <class T> __constant__ T t = "
                    "7;\n#endif\n__global__ void k(int *o) {\n#if N\n*o = g + t<int>;\n#endif\n}",
                    CJ_SIZING_EXACT);
    cj_values *set = NULL;
    OK(cj_values_create(&set, BINDINGS(CJ_VALUE(names[_i], 42))));
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL), .values = set)));
    OK(cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_SCALAR("N", 1)), .values = set, .background = true)));
    OK(cj_engine_freeze(engine, true));
    OK(cj_launch(
        kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL), .values = set, CJ_CONSTS(CJ_SCALAR("N", 1)))));
    cj_values_destroy(set);
    run_queued_work();
    EXPECT_TABLE(1, "", 1, 42);
}
END_TEST

START_TEST(a_table_that_only_the_warm_up_reveals_is_warmed_at_any_length) {
    cj_kernel *const kernel =
        with_scalar("#if N\nextern __constant__ int w[];\n#endif\n"
                    "__global__ void k(int *o) {\n#if N\n*o = w[*o];\n#endif\n}",
                    _i ? CJ_SIZING_ADAPTIVE : CJ_SIZING_ANY);
    const int w[9] = {0};
    cj_values *sets[2];
    for (size_t i = 0; i < 2; i++)
        OK(cj_values_create(&sets[i], BINDINGS(CJ_ARRAY("w", w, 4 + i), CJ_SCALAR("N", 1))));
    OK(cj_warm(kernel, CJ_WARM(.values = sets[0])));
    OK(cj_engine_freeze(engine, true));
    for (size_t i = 0; i < 2; i++) {
        OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL), .values = sets[i])));
        cj_values_destroy(sets[i]);
    }
}
END_TEST

/* Looking up geo::a renames the constant that the PTX calls a, which then sorts after b. */
START_TEST(a_warmed_variant_is_found_after_a_constant_gains_a_name) {
    open_engine(NULL);
    cj_kernel *const kernel = make_sized_kernel(
        "namespace geo { extern \"C\" { extern __constant__ int a[]; } } using namespace geo;\n"
        "extern __constant__ int b[]; __global__ void k(int tag, int *o) { *o = a[tag] + b[tag]; }",
        CJ_SIZING_ANY);
    const int ints[3] = {0};
    OK(cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_ARRAY("a", ints, 3), CJ_ARRAY("b", ints, 3)))));
    OK(cj_program_symbol(program, "geo::a", &(cj_symbol_info){0}));
    OK(cj_engine_freeze(engine, true));
    OK(launch_tagged(kernel, NULL, 7, 3));
    expect_tagged(1);
}
END_TEST

START_TEST(the_first_launch_after_warming_allocates_nothing) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(two_tables, CJ_HOME_AUTO);
    OK(cj_warm(kernel, CJ_WARM(SHAPE(3))));
    const size_t allocations = allocation_count();
    OK(launch_tagged(kernel, NULL, 7, 3));
    ck_assert_uint_eq(allocation_count(), allocations);
}
END_TEST

START_TEST(waiting_gives_a_background_failures_log_and_code) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel("extern __constant__ int a[], b[];\n__global__ void k() "
                                          "{ static_assert(CJ_LEN(a) > 1, \"too short\"); }",
                                          CJ_HOME_AUTO);
    OK(cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_VALUE("a", 0)), .background = true)));
    FAILS(cj_engine_wait(engine), CJ_ERROR_COMPILE, "too short");
    CONTAINS(cj_last_compile_log(), "too short");
    fake->failing_call = "cuModuleLoadData";
    fake->failure = CUDA_ERROR_INVALID_IMAGE;
    OK(cj_warm(kernel, CJ_WARM(SHAPE(2), .background = true)));
    FAILS(cj_engine_wait(engine), CJ_ERROR_CUDA, "load");
    ck_assert_int_eq(cj_last_cuda_error(), CUDA_ERROR_INVALID_IMAGE);
    ck_assert_str_eq(cj_last_compile_log(), "");
}
END_TEST

START_TEST(no_warmed_shape_is_forgotten) {
    enum { SHAPES = 250, OTHERS = 6000 };
    static const int ints[SHAPES + OTHERS];
    open_engine(NULL);
    cj_kernel *const kernel =
        make_sized_kernel("extern __constant__ int a[]; __global__ void k(int *o) { *o = a[*o]; }",
                          CJ_SIZING_ADAPTIVE);
#define LAUNCH(length)   \
    OK(cj_launch(kernel, \
                 CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL), CJ_CONSTS(CJ_ARRAY("a", ints, length)))))
    LAUNCH(1);
    for (size_t length = 1; length <= SHAPES; length++)
        OK(cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_COUNT("a", length)), .background = true)));
    OK(cj_engine_freeze(engine, true));
    for (size_t length = SHAPES + 1; length <= SHAPES + OTHERS; length++)
        LAUNCH(length);
    const uint64_t uploads = counters().uploads;
    for (size_t length = 1; length <= SHAPES; length++)
        LAUNCH(length);
    /* Only the any-length variant makes a copy. */
    ck_assert_uint_eq(counters().uploads, uploads);
}
END_TEST

static size_t bytes_for(cj_kernel *kernel, const cj_binding *bindings, size_t count) {
    cj_prepared *prepared = NULL;
    void *address = NULL;
    size_t bytes = 0;
    OK(cj_prepare(kernel, bindings, count, &prepared));
    OK(cj_prepared_symbol(prepared, "m", &address, &bytes));
    cj_prepared_destroy(prepared);
    return bytes;
}

START_TEST(a_count_takes_one_check_for_each_choice_of_scalars) {
    cj_kernel *const kernel = with_scalar("extern __constant__ int m[][N + 1], b[];\n"
                                          "__global__ void k(int *o) { *o = m[*o][0] + b[0]; }",
                                          CJ_SIZING_EXACT);
    for (size_t i = 0; i < 6; i++)
        ck_assert_uint_eq(bytes_for(kernel, BINDINGS(CJ_COUNT("m", 1 + i), CJ_COUNT("b", 1 + i),
                                                     CJ_SCALAR("N", (int)i % 2))),
                          (1 + i) * (1 + i % 2) * sizeof(int));
    ck_assert_uint_eq(counters().checks, 2);
}
END_TEST

START_TEST(a_count_takes_one_check_where_a_length_is_a_constant_expression) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel("extern __constant__ int w[], m[][CJ_LEN(w)];\n"
                                          "__global__ void k(int *o) { *o = m[*o][0]; }",
                                          CJ_HOME_AUTO);
    static const int w[2];
    /* The rows of `m` depend on the length of `w`, and not on how many there are. */
    for (size_t i = 0; i < 6; i++)
        ck_assert_uint_eq(
            bytes_for(kernel, BINDINGS(CJ_COUNT("m", 1 + i), CJ_ARRAY("w", w, 1 + i % 2))),
            (1 + i) * (1 + i % 2) * sizeof(int));
    ck_assert_uint_eq(counters().checks, 1 + 2);
}
END_TEST

START_TEST(a_count_is_sized_under_the_scalars_of_a_set) {
    cj_kernel *const kernel = with_scalar(
        "extern __constant__ int m[][N + 1]; __global__ void k(int *o) { *o = m[*o][0]; }",
        CJ_SIZING_EXACT);
    cj_values *set = NULL;
    OK(cj_values_create(&set, BINDINGS(CJ_SCALAR("N", 2))));
    OK(cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_COUNT("m", 2)), .values = set)));
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL), .values = set,
                                   CJ_CONSTS(CJ_ARRAY("m", ((const int[2][3]){{0}}), 2)))));
    cj_values_destroy(set);
    ck_assert_uint_eq(counters().compiles, 1);
}
END_TEST

START_TEST(counts_that_were_sized_once_need_no_compiler_in_a_later_run) {
    static const char source[] =
        "extern __constant__ int a[], b[];\n__global__ void k(int i, int *o) { "
        "__shared__ int s[CJ_LEN(a)]; s[i] = b[i]; *o = s[0] + a[0]; }";
    for (int run = 0; run < 2; run++) {
        cj_kernel *kernel = NULL;
        cj_program_destroy(program);
        cj_engine_destroy(engine);
        OK(cj_engine_create(&engine, CJ_ENGINE(.cache_dir = scratch_path("cache"))));
        OK(cj_program_create(&program, engine, CJ_PROGRAM(.source = source)));
        OK(cj_program_kernel(program, "k", &kernel));
        for (size_t i = 0; i < 6; i++)
            OK(cj_warm(kernel, CJ_WARM(SHAPE(1 + i % 2))));
        ck_assert_uint_eq(counters().checks, run ? 0 : 1 + 2);
    }
}
END_TEST

const test_entry warming_tests[] = {
    {&the_first_launch_after_warming_allocates_nothing, 1},
    {&a_table_that_only_the_warm_up_reveals_is_warmed_at_any_length, 2},
    {&a_warmed_variant_is_found_after_a_constant_gains_a_name, 1},
    {&a_scalar_may_make_a_constant_unsized, 3},
    {&a_name_that_only_some_scalars_give_is_taken_from_a_set, 2},
    {&a_frozen_engine_runs_what_is_ready_and_refuses_the_rest, 3},
    {&a_frozen_engine_unloads_nothing, 1},
    {&a_warmed_adaptive_shape_is_exact_and_others_run_at_any_length, 2},
    {&waiting_reports_a_background_failure_once, 1},
    {&destroying_a_program_drops_its_background_work, 1},
    {&a_cached_variant_gets_each_value_and_checks_its_type, 1},
    {&waiting_gives_a_background_failures_log_and_code, 1},
    {&no_warmed_shape_is_forgotten, 1},
    {&a_count_takes_one_check_for_each_choice_of_scalars, 1},
    {&a_count_takes_one_check_where_a_length_is_a_constant_expression, 1},
    {&a_count_is_sized_under_the_scalars_of_a_set, 1},
    {&counts_that_were_sized_once_need_no_compiler_in_a_later_run, 1},
    {0},
};
