/* Ragged, shared and prepared values on the launch path. */
#include "driver.h"
#include "program/program.h"

static void launch_with(cj_kernel *kernel, const cj_values *values, const cj_binding *bindings,
                        size_t count) {
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(0, NULL), .consts = bindings,
                                   .const_count = count, .values = values)));
}

static cj_values *make_values(const cj_binding *bindings, size_t count) {
    cj_values *values = NULL;
    OK(cj_values_create(&values, bindings, count));
    return values;
}

START_TEST(row_lengths_are_data_and_only_their_count_and_sum_are_shape) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(
        "extern __constant__ int a[]; __global__ void k(int r, int *o) { *o = *CJ_ROW(a, r); }",
        forced_homes[_i]);
    const int data[] = {5, 6, 7, 8};
    const int *const rows[] = {data + 2, data};
    launch_with(kernel, NULL, BINDINGS(CJ_RAGGED("a", rows, ((const int[]){1, 2}), 2)));
    const size_t allocations = allocation_count();
    launch_with(kernel, NULL, BINDINGS(CJ_RAGGED("a", rows, ((const int[]){2, 1}), 2)));
    launch_with(kernel, NULL, BINDINGS(CJ_RAGGED_FLAT("a", data, ((const size_t[]){1, 1, 4}), 2)));
    const size_t warm = allocation_count();
    ck_assert_uint_eq(warm, allocations);
    ck_assert_uint_eq(counters().compiles, 1);
    launch_with(kernel, NULL, BINDINGS(CJ_RAGGED_FLAT("a", data, ((const size_t[]){0, 1, 2}), 2)));
    launch_with(kernel, NULL, BINDINGS(CJ_RAGGED("a", rows, (const int *)NULL, 0)));
    run_queued_work();
    EXPECT_TABLE(0, "a", 2, 7, 5, 6, 0, 1, 3);
    EXPECT_TABLE(1, "a", 2, 7, 8, 5, 0, 2, 3);
    EXPECT_TABLE(2, "a", 2, 6, 7, 8, 0, 0, 3);
    EXPECT_TABLE(3, "a", 2, 5, 6, 0, 1, 2);
    EXPECT_TABLE(4, "a", 2, 0);
}
END_TEST

START_TEST(a_launch_looks_in_its_own_then_the_set_then_the_program) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(two_tables, CJ_HOME_BANK);
    OK(cj_program_set(program, BINDINGS(CJ_VALUE("a", 1), CJ_VALUE("b", 2))));
    cj_values *const sets[] = {make_values(BINDINGS(CJ_VALUE("undeclared", 0.5), CJ_VALUE("a", 3),
                                                    CJ_VALUE("none<int>", 0), CJ_SCALAR("N", 1))),
                               make_values(BINDINGS(CJ_VALUE("a", 4)))};
    launch_with(kernel, sets[0], NULL, 0);
    const cj_counters before = counters();
    launch_with(kernel, sets[0], NULL, 0);
    ck_assert_uint_eq(counters().uploads, before.uploads);
    launch_with(kernel, sets[1], NULL, 0);
    launch_with(kernel, NULL, NULL, 0);
    launch_with(kernel, sets[0], BINDINGS(CJ_VALUE("a", 5)));
    ck_assert_uint_eq(counters().checks, before.checks);
    cj_values_destroy(cj_values_retain(sets[0]));
    cj_values_destroy(sets[0]);
    cj_values_destroy(sets[1]);
    run_queued_work();
    const int expected[] = {3, 3, 4, 1, 5};
    for (size_t i = 0; i < COUNT(expected); i++) {
        EXPECT_TABLE(i, "a", 2, expected[i]);
        EXPECT_TABLE(i, "b", 3, 2);
    }
}
END_TEST

START_TEST(sets_of_one_shape_take_turns_on_the_fast_path) {
    open_engine(NULL);
    cj_kernel *const kernel = _i < 3 ? make_kernel(two_tables, forced_homes[_i])
                                     : make_sized_kernel(two_tables, CJ_SIZING_ANY);
    cj_values *sets[] = {make_values(BINDINGS(CJ_VALUE("a", 0), CJ_VALUE("b", 0))),
                         make_values(BINDINGS(CJ_VALUE("b", -1), CJ_VALUE("a", 1)))};
    launch_with(kernel, sets[0], NULL, 0);
    for (int round = 0; round < 2; round++) {
        const size_t warm = slow_path_count();
        for (int i = 1; i <= 6; i++)
            OK(cj_launch(kernel,
                         CJ_LAUNCH(ONE_THREAD, CJ_ARGS(i % 2, NULL), .values = sets[i % 2])));
        ck_assert_uint_eq(slow_path_count(), warm);
        cj_values_destroy(sets[0]);
        cj_values_destroy(sets[1]);
        for (int i = 0; round == 0 && i < 2; i++)
            sets[i] = make_values(BINDINGS(CJ_VALUE("a", i), CJ_VALUE("b", -i)));
    }
    expect_tagged(13);
}
END_TEST

START_TEST(sets_that_differ_in_more_than_data_never_match) {
    static const int two[2];
    static const short halves[2];
    const size_t one_row[] = {0, 1};
    const size_t two_rows[] = {0, 1, 1};
    const cj_binding bindings[] = {CJ_VALUE("a", 1),
                                   CJ_VALUE("b", 1),
                                   CJ_VALUE("aa", 1),
                                   CJ_VALUE("a", 1U),
                                   CJ_VALUE("a", 1.0F),
                                   CJ_ARRAY("a", halves, 2),
                                   CJ_ARRAY("a", two, 2),
                                   CJ_VALUE("a", 1, .home = CJ_HOME_BANK),
                                   CJ_RAGGED_FLAT("a", two, one_row, 0),
                                   CJ_RAGGED_FLAT("a", two, one_row, 1),
                                   CJ_RAGGED_FLAT("a", two, two_rows, 2),
                                   CJ_ARRAY("a", two, 0),
                                   CJ_SCALAR("a", 0),
                                   CJ_SCALAR("a", 1)};
    uint64_t ids[COUNT(bindings)];
    for (size_t i = 0; i < COUNT(bindings); i++) {
        cj_values *const set = make_values(&bindings[i], 1);
        ids[i] = cj_kept_shape(set->set);
        cj_values_destroy(set);
        for (size_t earlier = 0; earlier < i; earlier++)
            ck_assert_uint_ne(ids[i], ids[earlier]);
    }
    /* More shapes than are remembered, so that some must take the places of others. */
    static const char many[10000];
    for (size_t length = 1, latest = 0; length <= sizeof many; length++) {
        cj_values *const set = make_values(BINDINGS(CJ_BYTES("c", many, length)));
        ck_assert(cj_kept_shape(set->set) > latest);
        latest = cj_kept_shape(set->set);
        cj_values_destroy(set);
    }
}
END_TEST

START_TEST(a_set_reaches_constants_that_show_only_in_some_variants) {
    open_engine(NULL);
    OK(cj_program_create(&program, engine,
                         CJ_PROGRAM(.source = "template <class T> __constant__ T t[1];\n#if "
                                              "MODE\n__constant__ int a[1];\n#endif\n"
                                              "__global__ void k(int i, int *o) { *o = "
                                              "t<int>[i];\n#if MODE\n*o += a[i];\n#endif\n}",
                                    CJ_SCALARS(CJ_SCALAR("MODE", 0)), .home = CJ_HOME_PARAMS)));
    cj_kernel *kernel = NULL;
    OK(cj_program_kernel(program, "k", &kernel));
    cj_values *const set = make_values(BINDINGS(CJ_VALUE("a", 6), CJ_VALUE("t<int>", 7)));
    launch_with(kernel, set, BINDINGS(CJ_SCALAR("MODE", 1)));
    cj_values_destroy(set);
    run_queued_work();
    EXPECT_TABLE(0, "a", 2, 6);
    EXPECT_TABLE(0, "t", 3, 7);
}
END_TEST

START_TEST(a_set_may_spell_a_name_as_a_launch_may) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel("inline namespace v1 { __constant__ int a = 7; } "
                                          "__global__ void k(int, int *o) { *o = a; }",
                                          CJ_HOME_PARAMS);
    cj_values *const set = make_values(BINDINGS(CJ_VALUE("a", 1), CJ_VALUE("elsewhere::a", 2)));
    launch_with(kernel, set, NULL, 0);
    cj_values_destroy(set);
    run_queued_work();
    EXPECT_TABLE(0, "a", 2, 1);
}
END_TEST

START_TEST(bad_sets_are_refused) {
    open_engine(NULL);
    cj_values *set = NULL;
    FAILS(cj_values_create(&set, BINDINGS(CJ_VALUE("a", 1), CJ_VALUE("a", 2))), CJ_ERROR_INVALID,
          "twice");
    FAILS(cj_values_create(&set, BINDINGS(CJ_VALUE("a; int b", 1))), CJ_ERROR_INVALID,
          "not a constant's name");
    set = make_values(BINDINGS(CJ_VALUE("a", 1.0F), CJ_VALUE("b", 1)));
    FAILS(cj_launch(make_kernel(two_tables, CJ_HOME_AUTO),
                    CJ_LAUNCH(ONE_THREAD, CJ_ARGS(0, NULL), .values = set)),
          CJ_ERROR_MISMATCH, ".values have float");
    cj_values_destroy(set);
    expect_tagged(0);
}
END_TEST

START_TEST(another_kernels_tables_cause_no_compile) {
    open_engine(NULL);
    make_program(
        "extern __constant__ int a[], b[];\n__global__ void k(int i, int *o) { *o = a[i]; }\n"
        "__global__ void other(int *o) { *o = CJ_LEN(b); }",
        CJ_HOME_AUTO);
    const int values[3] = {0};
    for (size_t length = 1; length <= 3; length++) {
        cj_kernel *kernel = NULL;
        OK(cj_program_set(program, BINDINGS(CJ_ARRAY("b", values, length))));
        OK(cj_program_kernel(program, "k", &kernel));
        launch_with(kernel, NULL, BINDINGS(CJ_VALUE("a", 1)));
    }
    ck_assert_uint_eq(counters().compiles, 1);
    cj_kernel *other = NULL;
    OK(cj_program_kernel(program, "other", &other));
    OK(cj_launch(other, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL))));
}
END_TEST

START_TEST(each_value_of_a_scalar_is_a_variant) {
    open_engine(NULL);
    OK(cj_program_create(&program, engine,
                         CJ_PROGRAM(.source = "__global__ void k(int, float *o) { *o = X; }",
                                    CJ_SCALARS(CJ_SCALAR("X", 0.0F)))));
    cj_kernel *kernel = NULL;
    OK(cj_program_kernel(program, "k", &kernel));
    const float values[] = {0.0F, -0.0F, 1.0F, -0.0F, 0.0F};
    for (size_t i = 0; i < COUNT(values); i++)
        launch_with(kernel, NULL, BINDINGS(CJ_SCALAR("X", values[i])));
    ck_assert_uint_eq(counters().compiles, 3);
}
END_TEST

START_TEST(a_prepared_kernel_outlives_its_program_and_engine) {
    open_engine(CJ_ENGINE(.max_variants = 1));
    cj_kernel *const kernel = make_kernel(two_tables, CJ_HOME_AUTO);
    cj_prepared *prepared = NULL;
    FAILS(cj_prepare(kernel, BINDINGS(CJ_VALUE("a", 1, .home = CJ_HOME_PARAMS), CJ_COUNT("b", 2)),
                     &prepared),
          CJ_ERROR_UNSUPPORTED, "bank");
    FAILS(cj_prepare(kernel, BINDINGS(CJ_VALUE("a", 1)), &prepared), CJ_ERROR_UNBOUND, "\"b\"");
    OK(cj_prepare(kernel, BINDINGS(CJ_VALUE("a", 9), CJ_COUNT("b", 2)), &prepared));
    OK(launch_tagged(kernel, NULL, 1, 1));
    close_engine();
    ck_assert_int_eq(fake->modules, 1);
    void *address = NULL;
    size_t bytes = 0;
    FAILS(cj_prepared_symbol(prepared, "c", &address, &bytes), CJ_ERROR_NOT_FOUND, "\"a\" \"b\"");
    OK(cj_prepared_symbol(prepared, "b", &address, &bytes));
    ck_assert_uint_eq(bytes, 8);
    enter_primary_context();
    CU(cuMemcpyHtoDAsync, (CUdeviceptr)address, &(int){4}, sizeof(int), NULL);
    CU(cuLaunchKernelEx, &(CUlaunchConfig){1, 1, 1, 1, 1, 1, 0, NULL, NULL, 0},
       cj_prepared_function(prepared), (void *[]){&(int){0}, &address}, NULL);
    cj_prepared_destroy(prepared);
    EXPECT_TABLE(1, "a", 2, 9);
    EXPECT_TABLE(1, "b", 3, 4, 0);
}
END_TEST

START_TEST(ptx_input_is_sized_and_its_arguments_are_checked) {
    open_engine(NULL);
    make_program(nvcc_style_ptx, CJ_HOME_BANK);
    cj_kernel *kernel = NULL;
    FAILS(cj_program_kernel(program, "pik", &kernel), CJ_ERROR_NOT_FOUND, "did you mean \"pick\"");
    OK(cj_program_kernel(program, NULL, &kernel));
    const int w[] = {1, 2, 3};
#define PICK(index, ...) \
    cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL, index), CJ_CONSTS(__VA_ARGS__)))
    FAILS(PICK(0, CJ_VALUE("g", 1)), CJ_ERROR_UNBOUND, "\"geo::w\"");
    FAILS(PICK(0.0F, CJ_ARRAY("geo::w", w, 3)), CJ_ERROR_MISMATCH, "argument 2",
          "integer or pointer");
    FAILS(PICK(0, CJ_ARRAY("geo::w", w, 3), CJ_ARRAY("g", w, 3)), CJ_ERROR_MISMATCH,
          "\"g\" has room");
    OK(PICK(0, CJ_ARRAY("geo::w", w, 3), CJ_VALUE("g", 9)));
    run_queued_work();
    EXPECT_TABLE(0, "_ZN3geo1wE", 2, 1, 2, 3);
    EXPECT_TABLE(0, "g", 2, 9, 2);
    EXPECT_TABLE(0, "pad", 2, 0, 0);
}
END_TEST

const test_entry sharing_tests[] = {
    {&row_lengths_are_data_and_only_their_count_and_sum_are_shape, 2},
    {&a_launch_looks_in_its_own_then_the_set_then_the_program, 1},
    {&sets_of_one_shape_take_turns_on_the_fast_path, 4},
    {&sets_that_differ_in_more_than_data_never_match, 1},
    {&a_set_reaches_constants_that_show_only_in_some_variants, 1},
    {&a_set_may_spell_a_name_as_a_launch_may, 1},
    {&bad_sets_are_refused, 1},
    {&another_kernels_tables_cause_no_compile, 1},
    {&each_value_of_a_scalar_is_a_variant, 1},
    {&a_prepared_kernel_outlives_its_program_and_engine, 1},
    {&ptx_input_is_sized_and_its_arguments_are_checked, 1},
    {0},
};
