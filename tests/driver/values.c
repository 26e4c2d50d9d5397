/* Which bytes reach a launch, and how many copies that takes. */
#include "driver.h"

static void launch_with(cj_kernel *kernel, const cj_binding *bindings, size_t count) {
    OK(cj_launch(
        kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(0, NULL), .consts = bindings, .const_count = count)));
}

START_TEST(a_buffer_may_be_overwritten_at_once) {
    fake->shares_page_tables = _i >= 2;
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(two_tables, forced_homes[_i % 2]);
    for (int tag = 1; tag <= 5; tag++)
        OK(launch_tagged(kernel, NULL, tag, 3));
    expect_tagged(5);
    ck_assert_uint_eq(table_of(0, "a", 2)->size, 3 * sizeof(int));
}
END_TEST

START_TEST(the_bank_takes_one_copy_and_params_none) {
    open_engine(NULL);
    OK(launch_tagged(make_kernel(two_tables, forced_homes[_i]), NULL, 1, 5));
    expect_tagged(1);
    ck_assert_uint_eq(counters().uploads, _i ? 0 : 1);
    ck_assert_uint_eq(counters().upload_bytes, _i ? 0 : 32 + 20);
}
END_TEST

START_TEST(a_bank_laid_out_otherwise_takes_a_copy_for_each) {
    fake->scatters_constants = true;
    open_engine(NULL);
    OK(launch_tagged(make_kernel(two_tables, CJ_HOME_BANK), NULL, 1, 5));
    expect_tagged(1);
    ck_assert_uint_eq(counters().uploads, 2);
}
END_TEST

START_TEST(stored_values_are_copied_only_when_they_change) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(two_tables, CJ_HOME_BANK);
    OK(cj_program_set(program, BINDINGS(CJ_VALUE("a", 1), CJ_VALUE("b", 2))));
    launch_with(kernel, NULL, 0);
    launch_with(kernel, NULL, 0);
    OK(cj_program_set(program, BINDINGS(CJ_VALUE("a", 1))));
    launch_with(kernel, NULL, 0);
    const cj_counters before = counters();
    ck_assert_uint_eq(before.uploads, 1);
    OK(cj_program_set(program, BINDINGS(CJ_VALUE("b", 3))));
    launch_with(kernel, NULL, 0);
    ck_assert_uint_eq(counters().upload_bytes - before.upload_bytes, sizeof(int));
    run_queued_work();
    EXPECT_TABLE(2, "b", 3, 2);
    EXPECT_TABLE(3, "a", 2, 1);
    EXPECT_TABLE(3, "b", 3, 3);
}
END_TEST

START_TEST(a_launchs_own_value_holds_for_it_alone) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(two_tables, forced_homes[_i]);
    OK(cj_program_set(program, BINDINGS(CJ_VALUE("a", 1), CJ_VALUE("b", 2))));
    launch_with(kernel, NULL, 0);
    launch_with(kernel, BINDINGS(CJ_VALUE("a", 9)));
    launch_with(kernel, NULL, 0);
    run_queued_work();
    for (size_t launch = 0; launch < 3; launch++) {
        EXPECT_TABLE(launch, "a", 2, launch == 1 ? 9 : 1);
        EXPECT_TABLE(launch, "b", 3, 2);
    }
}
END_TEST

START_TEST(a_fixed_constant_keeps_the_unbound_part_of_its_initialiser) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(
        "__constant__ int g[4] = {1, 2, 3};\n__global__ void k(int i, int *o) { *o = g[i]; }",
        forced_homes[_i]);
    const int values[] = {6, 7, 8, 9};
    launch_with(kernel, BINDINGS(CJ_ARRAY("g", values, 4)));
    launch_with(kernel, BINDINGS(CJ_ARRAY("g", values, 1)));
    ck_assert_uint_eq(counters().compiles, 1);
    launch_with(kernel, NULL, 0);
    run_queued_work();
    EXPECT_TABLE(0, "g", 2, 6, 7, 8, 9);
    EXPECT_TABLE(1, "g", 2, 6, 2, 3, 0);
    EXPECT_TABLE(2, "g", 2, 1, 2, 3, 0);
}
END_TEST

START_TEST(a_call_like_the_last_is_still_read_afresh) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(two_tables, forced_homes[_i]);
    const int values[] = {1, 2, 3};
    char names[2][2] = {"a", "b"};
    cj_binding bindings[] = {CJ_ARRAY(names[0], values, 1), CJ_ARRAY(names[1], values + 1, 1)};
    launch_with(kernel, bindings, 2);
    names[0][0] = 'b';
    names[1][0] = 'a';
    launch_with(kernel, bindings, 2);
    bindings[1].data = NULL;
    FAILS(cj_launch(kernel,
                    CJ_LAUNCH(ONE_THREAD, CJ_ARGS(0, NULL), .consts = bindings, .const_count = 2)),
          CJ_ERROR_INVALID, "null pointer");
    for (size_t length = 1; length <= 3; length++) {
        OK(cj_program_set(program, BINDINGS(CJ_ARRAY("a", values, length))));
        launch_with(kernel, bindings, 1);
    }
    run_queued_work();
    EXPECT_TABLE(0, "a", 2, 1);
    EXPECT_TABLE(1, "a", 2, 2);
    /* A stored table follows the launch's own. */
    EXPECT_TABLE(3, "a", 3, 1, 2);
    EXPECT_TABLE(4, "a", 3, 1, 2, 3);
    EXPECT_TABLE(4, "b", 2, 1);
}
END_TEST

START_TEST(empty_and_unread_arrays_launch) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel("extern __constant__ int a[], idle[];\n"
                                          "__global__ void k(int n, int *o) { if (n) *o = a[n]; }",
                                          forced_homes[_i]);
    launch_with(kernel, BINDINGS(CJ_ARRAY("a", NULL, 0), CJ_VALUE("idle", 5)));
    run_queued_work();
    ck_assert_uint_eq(fake->launch_count, 1);
}
END_TEST

START_TEST(the_largest_parameters_arrive_whole) {
    open_engine(NULL);
    static int values[8000];
    for (size_t i = 0; i < COUNT(values); i++)
        values[i] = (int)i;
    launch_with(make_kernel(two_tables, CJ_HOME_PARAMS),
                BINDINGS(CJ_ARRAY("a", values, COUNT(values)), CJ_VALUE("b", 4)));
    run_queued_work();
    expect_ints(table_of(0, "a", 2), values, sizeof values);
    EXPECT_TABLE(0, "b", 3, 4);
}
END_TEST

START_TEST(an_empty_grid_runs_nothing) {
    open_engine(NULL);
    OK(cj_launch(make_kernel("__global__ void k() {}", CJ_HOME_AUTO),
                 CJ_LAUNCH(.grid = CJ_DIM(0), .block = CJ_DIM(1))));
    expect_tagged(0);
}
END_TEST

START_TEST(memory_round_trips_and_the_context_is_left_as_found) {
    open_engine(NULL);
    void *device = NULL;
    char text[] = "hello";
    OK(cj_alloc(engine, sizeof text, &device));
    OK(cj_upload(engine, device, text, sizeof text, NULL));
    memset(text, 0, sizeof text);
    OK(cj_download(engine, text, device, sizeof text, NULL));
    OK(cj_free(engine, device));
    ck_assert_str_eq(text, "hello");
    OK(launch_tagged(make_kernel(two_tables, CJ_HOME_BANK), NULL, 1, 1));
    close_engine();
    CUcontext current = NULL;
    CU(cuCtxGetCurrent, &current);
    ck_assert_ptr_null(current);
    ck_assert_int_eq(fake->context_references, 0);
}
END_TEST

const test_entry value_tests[] = {
    {&a_buffer_may_be_overwritten_at_once, 4},
    {&the_bank_takes_one_copy_and_params_none, 2},
    {&a_bank_laid_out_otherwise_takes_a_copy_for_each, 1},
    {&stored_values_are_copied_only_when_they_change, 1},
    {&a_launchs_own_value_holds_for_it_alone, 2},
    {&a_fixed_constant_keeps_the_unbound_part_of_its_initialiser, 2},
    {&a_call_like_the_last_is_still_read_afresh, 2},
    {&empty_and_unread_arrays_launch, 2},
    {&the_largest_parameters_arrive_whole, 1},
    {&an_empty_grid_runs_nothing, 1},
    {&memory_round_trips_and_the_context_is_left_as_found, 1},
    {0},
};
