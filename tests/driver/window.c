/* Tables that ride inside the launch, in its window. */
#include "driver.h"

/* In ints: one fits any window, and the other none. */
enum { FITS = 1000, TOO_LARGE = 9000 };

static cj_kernel *kernel;
static int ints[TOO_LARGE];

static void prepare(const char *source) {
    open_engine(CJ_ENGINE(.log = keep_log));
    kernel = make_sized_kernel(source, CJ_SIZING_ANY);
    for (int i = 0; i < TOO_LARGE; i++)
        ints[i] = 1000 + i;
}

/* `b` is the same in each. */
static void launch_with(cj_binding a) {
    OK(cj_launch(
        kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(0, NULL), CJ_CONSTS(a, CJ_ARRAY("b", ints + 7, 3)))));
}

static const fake_launch *last_launch(void) {
    run_queued_work();
    ck_assert_uint_gt(fake->launch_count, 0);
    return &fake->launches[fake->launch_count - 1];
}

static void expect_start(const fake_bytes *table, bool rides, const int *values, size_t length) {
    ck_assert_int_eq(table->rides, rides);
    ck_assert_uint_ge(table->pointee_size, length * sizeof *values);
    ck_assert_mem_eq(table->pointee, values, length * sizeof *values);
}

static void expect_no_storage(void) {
    ck_assert_uint_eq(counters().uploads, 0);
    ck_assert_uint_eq(counters().buffer_bytes, 0);
    ck_assert_int_eq(fake->buffers, 0);
}

START_TEST(small_tables_need_no_copy_and_no_buffer) {
    prepare(two_tables);
    OK(launch_tagged(kernel, NULL, 0, 1));
    const size_t allocations = allocation_count();
    for (int i = 1; i < 64; i++)
        OK(launch_tagged(kernel, NULL, i, 1 + (size_t)i));
    const size_t more = allocation_count() - allocations;
    ck_assert_uint_eq(more, 0);
    expect_tagged(64);
    expect_no_storage();
    ck_assert(last_launch()->params[2].rides && last_launch()->params[3].rides);
}
END_TEST

START_TEST(a_captured_launch_keeps_its_tables_with_no_storage) {
    prepare(two_tables);
    begin_capture();
    for (int i = 0; i < 3; i++)
        OK(launch_tagged(kernel, NULL, i, 5 + 20 * (size_t)i));
    replay_capture();
    expect_tagged(3);
    expect_no_storage();
    ck_assert_uint_eq(last_launch()->window_sent, last_launch()->window_bytes);
    destroy_graphs();
}
END_TEST

START_TEST(an_empty_table_rides_and_leaves_the_next_in_place) {
    prepare(two_tables);
    launch_with(CJ_ARRAY("a", NULL, 0));
    ck_assert(last_launch()->params[2].rides);
    expect_start(&last_launch()->params[3], true, ints + 7, 3);
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(0, NULL),
                                   CJ_CONSTS(CJ_ARRAY("a", NULL, 0), CJ_ARRAY("b", NULL, 0)))));
    ck_assert(last_launch()->params[2].rides && last_launch()->params[3].rides);
    expect_no_storage();
}
END_TEST

START_TEST(a_ragged_table_rides_with_its_offsets) {
    prepare("extern __constant__ int a[], b[];\n"
            "__global__ void k(int tag, int *out) { *out = *CJ_ROW(a, tag) + b[tag]; }");
    launch_with(CJ_RAGGED_FLAT("a", ints, ((const int[]){2, 3, 3, 5}), 3));
    const fake_launch *const launch = last_launch();
    expect_start(&launch->params[2], true, (const int[]){1002, 1003, 1004, 0, 1, 1, 3}, 7);
    expect_start(&launch->params[launch->param_count - 1], true, ints + 7, 3);
    expect_no_storage();
}
END_TEST

START_TEST(tables_too_large_for_the_window_use_a_buffer_with_no_compile) {
    prepare(two_tables);
    const size_t lengths[] = {FITS, TOO_LARGE, FITS};
    for (size_t i = 0; i < COUNT(lengths); i++) {
        if (_i)
            begin_capture();
        launch_with(CJ_ARRAY("a", ints, lengths[i]));
        if (_i)
            replay_capture();
        expect_start(&last_launch()->params[2], lengths[i] == FITS, ints, 256);
        expect_start(&last_launch()->params[3], lengths[i] == FITS, ints + 7, 3);
    }
    ck_assert_uint_eq(counters().compiles, 1);
    destroy_graphs();
}
END_TEST

START_TEST(tables_ride_up_to_the_windows_last_byte) {
    prepare(two_tables);
    launch_with(CJ_VALUE("a", 1));
    /* `b` takes four ints, with its padding. */
    const size_t room = last_launch()->window_bytes / sizeof(int) - 4;
    for (size_t length = room; length <= room + 1; length++) {
        launch_with(CJ_ARRAY("a", ints, length));
        expect_start(&last_launch()->params[3], length == room, ints + 7, 3);
    }
}
END_TEST

enum { ON_DEVICE, STORED, FORCED, ESCAPING, WAYS_NOT_TO_RIDE };

START_TEST(a_table_that_must_be_in_memory_does_not_stop_the_others_riding) {
    prepare(_i == ESCAPING ? "extern __constant__ int a[], b[];\n"
                             "__global__ void k(int tag, const int **out) { *out = a + b[tag]; }"
                           : two_tables);
    void *const device = on_device(ints, 4 * sizeof *ints);
    if (_i == STORED) {
        OK(cj_program_set(program, BINDINGS(CJ_ARRAY("a", ints, 4))));
        OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(0, NULL),
                                       CJ_CONSTS(CJ_ARRAY("b", ints + 7, 3)))));
    } else {
        launch_with(CJ_ARRAY("a", _i == ON_DEVICE ? (const int *)device : ints, 4,
                             .memory = _i == ON_DEVICE ? CJ_MEMORY_DEVICE : CJ_MEMORY_HOST,
                             .home = _i == FORCED ? CJ_HOME_GLOBAL : CJ_HOME_AUTO));
    }
    /* The launch's own tables come before the stored ones. */
    expect_start(&last_launch()->params[_i == STORED ? 3 : 2], false, ints, 4);
    expect_start(&last_launch()->params[_i == STORED ? 2 : 3], true, ints + 7, 3);
    OK(cj_free(engine, device));
}
END_TEST

START_TEST(old_ptx_has_no_window) {
    static const char *const headers[] = {".version 7.7\n.target sm_70",
                                          ".version 7.6\n.target sm_70",
                                          ".version 7.7\n.target sm_60"};
    char source[512];
    snprintf(source, sizeof source,
             "%s\n.address_size 64\n.extern .const .align 4 .b8 a[];\n"
             ".extern .const .align 4 .b8 b[];\n"
             ".visible .entry k(.param .u32 tag, .param .u64 out) {\n"
             ".reg .b32 %%r<2>; .reg .b64 %%rd; ld.const.u32 %%r0, [a]; ld.const.u32 %%r1, [b];\n"
             "ld.param.u64 %%rd, [out]; st.v2.u32 [%%rd], {%%r0, %%r1}; ret; }",
             headers[_i]);
    prepare(source);
    OK(launch_tagged(kernel, NULL, 3, 5));
    expect_tagged(1);
    ck_assert_int_eq(last_launch()->window_bytes > 0, _i == 0);
    ck_assert_uint_eq(counters().uploads, _i > 0);
}
END_TEST

START_TEST(only_a_driver_that_passes_the_check_gets_short_windows) {
    fake->short_blocks = (fake_short_blocks)_i;
    prepare(two_tables);
    OK(launch_tagged(kernel, NULL, 1, 64));
    const int checks = fake->window_checks;
    ck_assert_int_gt(checks, 0);
    OK(launch_tagged(make_sized_kernel(two_tables, CJ_SIZING_ANY), NULL, 2, 64));
    ck_assert_int_eq(fake->window_checks, checks);
    expect_tagged(2);
    expect_no_storage();
    ck_assert_uint_eq(last_launch()->window_sent,
                      _i == FAKE_SHORT_WORKS ? sizeof(int[2][64]) : last_launch()->window_bytes);
    ck_assert_str_eq(logged, "");
}
END_TEST

START_TEST(a_driver_that_lays_parameters_out_otherwise_gets_the_whole_window) {
    fake->pads_params = true;
    prepare(two_tables);
    OK(launch_tagged(kernel, NULL, 1, 9));
    expect_tagged(1);
    ck_assert_uint_eq(last_launch()->window_sent, last_launch()->window_bytes);
}
END_TEST

START_TEST(a_cooperative_launch_sends_the_whole_window) {
    prepare(two_tables);
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, .cooperative = true, CJ_ARGS(0, NULL),
                                   CJ_CONSTS(CJ_ARRAY("a", ints, 5), CJ_VALUE("b", 1)))));
    expect_start(&last_launch()->params[2], true, ints, 5);
    ck_assert_uint_eq(last_launch()->window_sent, last_launch()->window_bytes);
}
END_TEST

START_TEST(a_short_block_keeps_each_argument_and_fixed_table_in_its_place) {
    prepare("extern __constant__ int a[]; __constant__ int b[4] = {1, 2, 3, 4};\n"
            "__global__ void k(char c, double d, short s, int *o) { *o = a[c] + b[s] + d; }");
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS((char)5, 2.5, (short)-6, NULL),
                                   CJ_CONSTS(CJ_ARRAY("a", ints, 5), CJ_ARRAY("b", ints + 7, 3)))));
    const fake_bytes *const params = last_launch()->params;
    ck_assert_uint_lt(last_launch()->window_sent, last_launch()->window_bytes);
    ck_assert(*params[0].data == 5 && *(const double *)params[1].data == 2.5 &&
              *(const short *)params[2].data == -6);
    expect_start(&params[4], true, ints, 5);
    EXPECT_TABLE(0, "b", 5, 1007, 1008, 1009, 4);
}
END_TEST

START_TEST(a_table_for_shared_memory_rides_unless_it_is_too_large) {
    prepare(two_tables);
    kernel = make_kernel(two_tables, CJ_HOME_SHARED);
    launch_with(CJ_ARRAY("a", ints, _i ? TOO_LARGE : FITS));
    expect_start(&last_launch()->params[2], !_i, ints, 256);
    expect_start(&last_launch()->params[3], !_i, ints + 7, 3);
    ck_assert_uint_eq(counters().uploads, _i);
}
END_TEST

const test_entry window_tests[] = {
    {&small_tables_need_no_copy_and_no_buffer, 1},
    {&a_captured_launch_keeps_its_tables_with_no_storage, 1},
    {&an_empty_table_rides_and_leaves_the_next_in_place, 1},
    {&a_ragged_table_rides_with_its_offsets, 1},
    {&tables_too_large_for_the_window_use_a_buffer_with_no_compile, 2},
    {&tables_ride_up_to_the_windows_last_byte, 1},
    {&a_table_that_must_be_in_memory_does_not_stop_the_others_riding, WAYS_NOT_TO_RIDE},
    {&old_ptx_has_no_window, 3},
    {&only_a_driver_that_passes_the_check_gets_short_windows, FAKE_SHORT_GARBLED + 1},
    {&a_driver_that_lays_parameters_out_otherwise_gets_the_whole_window, 1},
    {&a_cooperative_launch_sends_the_whole_window, 1},
    {&a_short_block_keeps_each_argument_and_fixed_table_in_its_place, 1},
    {&a_table_for_shared_memory_rides_unless_it_is_too_large, 2},
    {0},
};
