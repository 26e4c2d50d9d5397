/* The choice of homes, apart from any compiler. */
#include "compile/internal.h"
#include "host.h"

#define TABLE(n, size, ...) \
    { .name = (n), .bytes = (size), .alignment = 4, .bound = true, __VA_ARGS__ }
#define PLAN(list) \
    ((cj_plan){.tables = (list), .count = COUNT(list), .arg_bytes = 20, .param_limit = 32764})

START_TEST(a_launchs_tables_ride_in_it_up_to_8_kib) {
    cj_plan_table tables[] = {TABLE("a", 4096, ), TABLE("b", 4096 + (size_t)_i, )};
    cj_plan plan = PLAN(tables);
    OK(cj_plan_homes(&plan));
    ck_assert_int_eq(tables[0].home, _i ? CJ_HOME_BANK : CJ_HOME_PARAMS);
    ck_assert_int_eq(tables[1].home, tables[0].home);
    ck_assert_uint_eq(plan.param_bytes, _i ? 20 : 32 + 8192);
}
END_TEST

START_TEST(only_tiny_tables_ride_where_no_copy_is_saved) {
    cj_plan_table tables[] = {TABLE("a", 20000, ), TABLE("b", 64, ), TABLE("c", 64, .kept = true),
                              TABLE("d", 2048, .kept = true)};
    cj_plan plan = PLAN(tables);
    OK(cj_plan_homes(&plan));
    const cj_home expected[] = {CJ_HOME_BANK, CJ_HOME_PARAMS, CJ_HOME_PARAMS, CJ_HOME_BANK};
    for (size_t i = 0; i < COUNT(tables); i++)
        ck_assert_int_eq(tables[i].home, expected[i]);
}
END_TEST

START_TEST(the_launchs_tables_come_first_and_aligned) {
    cj_plan_table tables[] = {
        {.name = "a", .bytes = 1, .alignment = 1},
        TABLE("b", 4, .kept = true, .wanted = CJ_HOME_BANK),
        {.name = "d", .bytes = 64, .alignment = 32, .bound = true, .pinned = "x"},
        TABLE("c", 4, .wanted = CJ_HOME_BANK)};
    cj_plan plan = PLAN(tables);
    OK(cj_plan_homes(&plan));
    const size_t offsets[] = {0, 32, 96, 100};
    for (size_t i = 0; i < COUNT(tables); i++) {
        ck_assert_int_eq(*tables[i].name, "cdba"[i]);
        ck_assert_uint_eq(tables[i].offset, offsets[i]);
    }
}
END_TEST

START_TEST(a_full_bank_spills_its_largest_table_that_can_move) {
    cj_plan_table tables[] = {TABLE("a", 60000, ), TABLE("b", 30000, )};
    cj_plan plan = PLAN(tables);
    OK(cj_plan_homes(&plan));
    ck_assert(tables[0].home == CJ_HOME_GLOBAL && tables[1].home == CJ_HOME_BANK);
    ck_assert_uint_eq(plan.param_bytes, 32);
    tables[0].anchored = "it is held";
    OK(cj_plan_homes(&plan));
    ck_assert(tables[0].home == CJ_HOME_BANK && tables[1].home == CJ_HOME_GLOBAL);
    tables[1].anchored = "so is this";
    FAILS(cj_plan_homes(&plan), CJ_ERROR_LIMIT, "90,000 bytes do not fit the 65,536-byte bank",
          "\"a\" cannot move to global memory: it is held");
}
END_TEST

START_TEST(tied_tables_move_together_or_not_at_all) {
    cj_plan_table tables[] = {
        TABLE("a", 64, .tied = true, .pinned = "x"),
        TABLE("b", 64, .tied = true, .pinned = "x", .reads = CJ_READS_DIVERGENT, .far = true)};
    cj_plan plan = PLAN(tables);
    OK(cj_plan_homes(&plan));
    ck_assert(tables[0].home == CJ_HOME_GLOBAL && tables[0].slot_home == CJ_HOME_PARAMS);
    ck_assert(tables[1].home == CJ_HOME_GLOBAL && tables[1].slot_home == CJ_HOME_BANK);
    tables[0].wanted = CJ_HOME_BANK;
    OK(cj_plan_homes(&plan));
    ck_assert_int_eq(tables[1].home, CJ_HOME_BANK);
    tables[1].wanted = CJ_HOME_GLOBAL;
    FAILS(cj_plan_homes(&plan), CJ_ERROR_UNSUPPORTED, "\"b\" cannot move to global",
          "stays in the bank");
}
END_TEST

START_TEST(old_gpus_and_drivers_have_4_kib_of_params) {
    ck_assert_uint_eq(cj_param_limit(90, 84, 12040), 32764);
    ck_assert_uint_eq(cj_param_limit(60, 84, 12040), 4096);
    ck_assert_uint_eq(cj_param_limit(90, 80, 12040), 4096);
    ck_assert_uint_eq(cj_param_limit(90, 84, 12000), 4096);
    cj_plan_table tables[] = {TABLE("a", 4080, )};
    cj_plan plan = PLAN(tables);
    plan.param_limit = 4096;
    OK(cj_plan_homes(&plan));
    ck_assert_int_eq(tables[0].home, CJ_HOME_BANK);
    tables[0].wanted = CJ_HOME_PARAMS;
    FAILS(cj_plan_homes(&plan), CJ_ERROR_LIMIT, "4,112 bytes",
          "arguments 20, \"a\" 4,080, padding 12", "auto");
}
END_TEST

const test_entry plan_tests[] = {
    {&a_launchs_tables_ride_in_it_up_to_8_kib, 2},
    {&only_tiny_tables_ride_where_no_copy_is_saved, 1},
    {&the_launchs_tables_come_first_and_aligned, 1},
    {&a_full_bank_spills_its_largest_table_that_can_move, 1},
    {&tied_tables_move_together_or_not_at_all, 1},
    {&old_gpus_and_drivers_have_4_kib_of_params, 1},
    {0},
};
