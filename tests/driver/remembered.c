/* A warm launch takes the fast path: it reads no binding anew, and allocates nothing. */
#include "driver.h"

typedef enum giver { OWN, RAGGED, STORED, SET, SCALAR, GIVERS } giver;

static const struct {
    cj_home home;
    cj_sizing sizing;
} ways[] = {{CJ_HOME_AUTO, CJ_SIZING_EXACT},      {CJ_HOME_BANK, CJ_SIZING_EXACT},
            {CJ_HOME_PARAMS, CJ_SIZING_EXACT},    {CJ_HOME_GLOBAL, CJ_SIZING_EXACT},
            {CJ_HOME_AUTO, CJ_SIZING_ANY},        {CJ_HOME_GLOBAL, CJ_SIZING_ANY},
            {CJ_HOME_AUTO, CJ_SIZING_ADAPTIVE},   {CJ_HOME_BANK, CJ_SIZING_ADAPTIVE},
            {CJ_HOME_PARAMS, CJ_SIZING_ADAPTIVE}, {CJ_HOME_GLOBAL, CJ_SIZING_ADAPTIVE},
            {CJ_HOME_SHARED, CJ_SIZING_EXACT},    {CJ_HOME_SHARED, CJ_SIZING_ADAPTIVE}};

static cj_kernel *kernel;
static cj_values *set;

static void launch(giver from, int tag, size_t length) {
    const int a[4] = {tag, tag, tag, tag};
    const size_t offsets[] = {0, 1, length};
    const cj_binding consts[] = {from == RAGGED ? CJ_RAGGED_FLAT("a", a, offsets, 2)
                                                : CJ_ARRAY("a", a, length),
                                 CJ_SCALAR("N", 2)};
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(tag, NULL), .consts = consts,
                                   .const_count = from == STORED || from == SET ? 0
                                                  : from == SCALAR              ? 2
                                                                                : 1,
                                   .values = from == SET ? set : NULL)));
}

static void prepare(cj_home home, cj_sizing sizing) {
    const int a[4] = {0};
    open_engine(NULL);
    OK(cj_program_create(&program, engine,
                         CJ_PROGRAM(.source = "extern __constant__ int a[];\n"
                                              "__global__ void k(int i, int *o) { *o = N * a[i]; }",
                                    .home = home, .sizing = sizing,
                                    CJ_SCALARS(CJ_SCALAR("N", 1)))));
    OK(cj_program_kernel(program, "k", &kernel));
    OK(cj_program_set(program, BINDINGS(CJ_ARRAY("a", a, 4))));
    OK(cj_values_create(&set, BINDINGS(CJ_ARRAY("a", a, 3))));
}

START_TEST(a_warm_launch_takes_the_fast_path_in_each_home_and_sizing) {
    prepare(ways[_i].home, ways[_i].sizing);
    for (giver from = OWN; from < GIVERS; from++) {
        const size_t cold = slow_path_count();
        launch(from, 0, 4);
        const size_t warm = slow_path_count();
        const size_t allocations = allocation_count();
        for (int tag = 1; tag < 40; tag++)
            launch(from, tag, 4);
        ck_assert_uint_eq(allocation_count(), allocations);
        ck_assert_uint_gt(warm, cold);
        ck_assert_uint_eq(slow_path_count(), warm);
    }
    cj_values_destroy(set);
}
END_TEST

START_TEST(new_lengths_take_the_fast_path_of_the_any_length_variant) {
    prepare(CJ_HOME_AUTO, _i ? CJ_SIZING_ADAPTIVE : CJ_SIZING_ANY);
    for (giver from = OWN; from <= RAGGED; from++) {
        launch(from, 0, 4);
        const size_t warm = slow_path_count();
        for (int tag = 1; tag < 40; tag++)
            launch(from, tag, 1 + (size_t)tag % 4);
        ck_assert_uint_eq(slow_path_count(), warm);
    }
    cj_values_destroy(set);
}
END_TEST

static float a_millisecond(const fake_bytes *params, size_t count) {
    (void)params, (void)count;
    return 1;
}

START_TEST(a_warmed_or_hot_shape_takes_the_fast_path_of_its_exact_variant) {
    fake->duration = a_millisecond;
    prepare(CJ_HOME_AUTO, CJ_SIZING_ADAPTIVE);
    if (_i == 0)
        OK(cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_COUNT("a", 4)))));
    for (int i = 0; _i == 1 && i < 1000 && counters().trials == 0; i++) {
        launch(OWN, 0, 4);
        OK(cj_engine_wait(engine));
        run_queued_work();
    }
    launch(OWN, 0, 4);
    const size_t warm = slow_path_count();
    const cj_counters before = counters();
    for (int tag = 1; tag <= 40; tag++)
        launch(OWN, tag, 4);
    ck_assert_uint_eq(slow_path_count(), warm);
    ck_assert(counters().uploads == before.uploads && counters().hits == before.hits + 40);
    cj_values_destroy(set);
}
END_TEST

const test_entry remembered_tests[] = {
    {&a_warm_launch_takes_the_fast_path_in_each_home_and_sizing, COUNT(ways)},
    {&new_lengths_take_the_fast_path_of_the_any_length_variant, 2},
    {&a_warmed_or_hot_shape_takes_the_fast_path_of_its_exact_variant, 2},
    {0},
};
