/* What the header's macros record. */
#include "host.h"

typedef struct pair {
    float a, b;
} pair;

START_TEST(arguments_record_size_kind_and_value) {
    const float values[2] = {0};
    const int n = 41;
    const pair p = {1, 2};
    const cj_launch_desc *const desc =
        CJ_LAUNCH(CJ_ARGS(values, n + 1, 2.5F, 2.5, p, (size_t)7, (char)1, NULL));
    const cj_arg expected[] = {{0, 8, CJ_KIND_POINTER, 0}, {0, 4, CJ_KIND_SIGNED, 0},
                               {0, 4, CJ_KIND_FLOAT, 0},   {0, 8, CJ_KIND_FLOAT, 0},
                               {0, 8, CJ_KIND_STRUCT, 0},  {0, 8, CJ_KIND_UNSIGNED, 0},
                               {0, 1, CJ_KIND_SIGNED, 0},  {0, 8, CJ_KIND_POINTER, 0}};
    ck_assert_uint_eq(desc->arg_count, COUNT(expected));
    for (size_t i = 0; i < COUNT(expected); i++) {
        ck_assert_uint_eq(desc->args[i].size, expected[i].size);
        ck_assert_int_eq(desc->args[i].kind, expected[i].kind);
    }
    ck_assert_ptr_eq(*(const float *const *)desc->args[0].data, values);
    ck_assert_int_eq(*(const int *)desc->args[1].data, 42);
    ck_assert_mem_eq(desc->args[4].data, &p, sizeof p);
}
END_TEST

static int calls;

static int *counted(void) {
    calls++;
    return &calls;
}

START_TEST(each_expression_is_evaluated_once) {
    const cj_launch_desc *const desc =
        CJ_LAUNCH(.grid = CJ_DIM(*counted()), CJ_ARGS(*counted()),
                  CJ_CONSTS(CJ_ARRAY("a", counted(), *counted()), CJ_VALUE("b", *counted())));
    ck_assert_uint_eq(desc->const_count, 2);
    ck_assert_int_eq(calls, 5);
}
END_TEST

START_TEST(bindings_record_their_elements) {
    const double d[3] = {0};
    float rows[2][4] = {{0}};
    const float *pointers[2] = {0};
    const cj_binding b[] = {CJ_ARRAY("d", d, 3, .home = CJ_HOME_BANK), CJ_ARRAY("rows", rows, 2),
                            CJ_ARRAY("p", pointers, 2), CJ_ARRAY("none", NULL, 0),
                            CJ_BYTES("raw", d, 24)};
    const uint32_t sizes[] = {8, 16, 8, 0, 1};
    const cj_kind kinds[] = {CJ_KIND_FLOAT, CJ_KIND_FLOAT_ROW, CJ_KIND_POINTER, CJ_KIND_ANY,
                             CJ_KIND_ANY};
    for (size_t i = 0; i < COUNT(b); i++) {
        ck_assert_uint_eq(b[i].element_size, sizes[i]);
        ck_assert_int_eq(b[i].kind, kinds[i]);
        ck_assert_int_eq(b[i].home, i == 0 ? CJ_HOME_BANK : CJ_HOME_AUTO);
    }
}
END_TEST

START_TEST(dimensions_fill_in_ones) {
    const cj_dim dims[] = {CJ_DIM(5), CJ_DIM(5, 6), CJ_DIM(5, 6, 7)};
    const cj_dim expected[] = {{5, 1, 1}, {5, 6, 1}, {5, 6, 7}};
    ck_assert_mem_eq(dims, expected, sizeof dims);
}
END_TEST

const test_entry macro_tests[] = {
    {&arguments_record_size_kind_and_value, 1},
    {&each_expression_is_evaluated_once, 1},
    {&bindings_record_their_elements, 1},
    {&dimensions_fill_in_ones, 1},
    {0},
};
