/* The table of variants, and the lifetimes of what it loads. */
#include "driver.h"

START_TEST(a_warm_launch_allocates_and_loads_nothing) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(two_tables, forced_homes[_i % 2]);
    if (_i >= 2)
        OK(cj_program_set(program, BINDINGS(CJ_VALUE("a", 1))));
    const size_t cold = allocation_count();
    OK(launch_tagged(kernel, NULL, 1, 8));
    const size_t warm = allocation_count();
    OK(launch_tagged(kernel, NULL, 2, 8));
    const size_t after = allocation_count();
    ck_assert_uint_gt(warm, cold);
    ck_assert_uint_eq(after, warm);
    ck_assert_int_eq(fake->loads, 1);
}
END_TEST

START_TEST(a_first_launch_takes_one_check_and_one_compile_in_any_order) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(two_tables, CJ_HOME_AUTO);
    OK(launch_tagged(kernel, NULL, 1, 1));
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(5, NULL),
                                   CJ_CONSTS(CJ_VALUE("a", 5), CJ_BYTES("b", &(int){-5}, 4)))));
    expect_tagged(2);
    ck_assert_uint_eq(counters().checks, 1);
    ck_assert_uint_eq(counters().compiles, 1);
}
END_TEST

#define TEMPLATED "typedef int number; template <class T> extern __constant__ T w[];\n"

START_TEST(the_launch_gives_the_length_of_a_template_that_is_spelt_another_way) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(
        TEMPLATED "__global__ void k(int *o) { *o = w<int>[CJ_LEN(w<int>) - 1]; }", CJ_HOME_BANK);
    static const int values[] = {7, 8, 9};
    static const int lengths[] = {3, 3, 2, 3};
    for (size_t i = 0; i < COUNT(lengths); i++)
        OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL),
                                       CJ_CONSTS(CJ_ARRAY("w<number>", values, lengths[i])))));
    run_queued_work();
    for (size_t i = 0; i < COUNT(lengths); i++)
        EXPECT_TABLE(i, "the length", 1, lengths[i]);
}
END_TEST

START_TEST(such_a_length_is_no_constant_expression) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(
        TEMPLATED "__global__ void k(int *o) { *o = sizeof(char[CJ_LEN(w<int>)]); }", CJ_HOME_AUTO);
    FAILS(cj_launch(kernel,
                    CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL), CJ_CONSTS(CJ_VALUE("w<number>", 1)))),
          CJ_ERROR_NOT_FOUND, "another spelling");
}
END_TEST

START_TEST(the_least_recently_used_variant_goes) {
    open_engine(CJ_ENGINE(.max_variants = 2));
    cj_kernel *const kernel = make_kernel(two_tables, forced_homes[_i]);
    static const size_t lengths[] = {1, 2, 1, 3, 1, 2};
    for (size_t i = 0; i < COUNT(lengths); i++) {
        OK(launch_tagged(kernel, NULL, (int)i, lengths[i]));
        ck_assert_int_le(fake->modules, 2);
    }
    expect_tagged(COUNT(lengths));
    const cj_counters now = counters();
    ck_assert(now.compiles == 4 && now.hits == 2 && now.evictions == 2 && now.variants == 2);
}
END_TEST

START_TEST(a_program_keeps_its_engine_and_waits_for_its_launches) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(two_tables, CJ_HOME_BANK);
    cj_engine_destroy(engine);
    engine = NULL;
    OK(launch_tagged(kernel, NULL, 1, 2));
    ck_assert_uint_eq(fake->launch_count, 0);
    close_engine();
    ck_assert_int_eq(fake->context_references, 0);
    expect_tagged(1);
}
END_TEST

START_TEST(destroying_a_program_leaves_the_others_variants) {
    open_engine(NULL);
    cj_kernel *const kept = make_kernel(two_tables, CJ_HOME_AUTO);
    OK(launch_tagged(kept, NULL, 1, 2));
    OK(launch_tagged(make_kernel(two_tables, CJ_HOME_AUTO), NULL, 2, 2));
    cj_program_destroy(program);
    program = NULL;
    ck_assert_int_eq(fake->modules, 1);
    OK(launch_tagged(kept, NULL, 3, 2));
    expect_tagged(3);
    ck_assert_uint_eq(counters().compiles, 2);
}
END_TEST

START_TEST(changing_shapes_draw_one_hint) {
    open_engine(CJ_ENGINE(.log = keep_log));
    cj_kernel *const kernel = make_kernel(two_tables, CJ_HOME_AUTO);
    for (size_t length = 1; length <= 33; length++)
        OK(launch_tagged(kernel, NULL, 0, length));
    CONTAINS(logged, "each new shape needs a compile");
    ck_assert_ptr_eq(strchr(logged, '\n'), strrchr(logged, '\n'));
}
END_TEST

const test_entry variant_tests[] = {
    {&a_warm_launch_allocates_and_loads_nothing, 4},
    {&a_first_launch_takes_one_check_and_one_compile_in_any_order, 1},
    {&the_launch_gives_the_length_of_a_template_that_is_spelt_another_way, 1},
    {&such_a_length_is_no_constant_expression, 1},
    {&the_least_recently_used_variant_goes, 2},
    {&a_program_keeps_its_engine_and_waits_for_its_launches, 1},
    {&destroying_a_program_leaves_the_others_variants, 1},
    {&changing_shapes_draw_one_hint, 1},
    {0},
};
