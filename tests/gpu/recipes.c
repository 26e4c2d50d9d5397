/* The code of docs/recipes.md. */
#include "gpu.h"

/* Its parameters have the names of this suite's globals. */
#pragma GCC diagnostic ignored "-Wshadow"
#include "docs/recipes.inc"

START_TEST(the_recipes_give_their_results) {
    float *const out = on_device(NULL, sizeof(float));
    const float points[] = {1, 20, 300};
    float gain = 0;
    ck_assert_float_eq(sum_of(engine, out, points, 3), 321);
    ck_assert_float_eq(sum_of_last_points(engine, out, (const float *const[]){points, NULL, points},
                                          (const int[]){2, 0, 3}, 3),
                       320);
    ck_assert_float_eq(clear_all_then_set(engine, out, &gain), 2.5);
    ck_assert_float_eq(gain, 2.5);
    ck_assert_float_eq(total_length(engine, out), 4500);
    ck_assert_float_eq(run_two_programs(engine, out, points, 3), 301);
    ck_assert_float_eq(ported(engine, out), 6);
    ck_assert_float_eq(pick_filter(engine, out, 1), 70);
    ck_assert_float_eq(trace_of(engine, out, (const float[]){1, 2, 3, 40, 50, 60}, 3, 2), 51);
}
END_TEST

const test_entry recipe_tests[] = {
    {&the_recipes_give_their_results, 1},
    {0},
};
