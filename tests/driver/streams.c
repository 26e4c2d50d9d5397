/* Streams that come and go, and streams of other contexts. */
#include "driver.h"
#include "launch/launch.h"

enum { LONG_LIFE = 200 }; /* launches */

static cj_kernel *kernel;
static size_t launches;

static void prepare(cj_home home) {
    open_engine(NULL);
    kernel = make_kernel(two_tables, home);
    enter_primary_context();
}

static CUstream launch_on(CUstream stream, int count) {
    for (int i = 0; i < count; i++)
        OK(launch_tagged(kernel, stream, (int)launches++, 3));
    return stream;
}

static void come_and_go(int streams, int launches_each) {
    for (int i = 0; i < streams; i++) {
        CUstream stream = launch_on(new_stream(), launches_each);
        CU(cuStreamSynchronize, stream);
        CU(cuStreamDestroy, stream);
    }
}

/* The test driver runs nothing until it must, so each of these is behind a long kernel. */
static void expect_apart(int streams) {
    for (int i = 0; i < streams; i++)
        launch_on(new_stream(), 2);
    ck_assert_int_eq(fake->held_up, 0);
}

START_TEST(dead_streams_make_room_for_later_ones) {
    prepare(forced_homes[2 * _i]);
    come_and_go(100, 3);
    const fake_state before = *fake;
    expect_apart(9);
    ck_assert(fake->loads == before.loads && fake->allocations == before.allocations);
    ck_assert(fake->loads <= 9 && fake->buffers <= 17);
    expect_apart(_i ? 15 : 7);
    ck_assert_int_eq(fake->waits, before.waits);
    expect_tagged(launches);
}
END_TEST

START_TEST(long_lived_streams_leave_room_for_later_ones) {
    prepare(forced_homes[2 * _i]);
    come_and_go(30, LONG_LIFE);
    expect_apart(8);
    expect_tagged(launches);
}
END_TEST

/* Reading a variable waits for the context, and freeing it waits too. */
static void wait_for_all_work(bool by_freeing) {
    cj_program *other = NULL;
    void *address = NULL;
    size_t bytes = 0;
    int total = 0;
    if (by_freeing) {
        OK(cj_program_create(&other, engine, CJ_PROGRAM(.source = "__device__ int total;")));
        OK(cj_program_address(other, "total", &address, &bytes));
        cj_program_destroy(other);
    } else {
        make_program("__device__ int total;", CJ_HOME_AUTO);
        OK(cj_program_get(program, "total", &total, sizeof total));
    }
}

START_TEST(a_wait_for_all_work_frees_what_long_lived_streams_had) {
    prepare(forced_homes[_i % 2 * 2]);
    come_and_go(30, LONG_LIFE);
    wait_for_all_work(_i / 2);
    expect_apart(_i % 2 ? 24 : 16);
    expect_tagged(launches);
}
END_TEST

START_TEST(a_stream_that_dies_with_work_queued_keeps_its_values) {
    fake->seed = (unsigned)_i;
    prepare(forced_homes[_i % 2 * 2]);
    for (int i = 0; i < 150; i++) {
        CUstream stream = launch_on(new_stream(), i % 5 == 0 ? LONG_LIFE / 2 : 2);
        if (i % 7 == 0)
            CU(cuStreamSynchronize, stream);
        CU(cuStreamDestroy, stream);
    }
    expect_tagged(launches);
}
END_TEST

START_TEST(a_long_lived_stream_records_no_event) {
    prepare(forced_homes[_i]);
    come_and_go(5, 1);
    CUstream stream = launch_on(new_stream(), LONG_LIFE);
    const fake_state before = *fake;
    launch_on(stream, 10);
    ck_assert_uint_eq(fake->records, before.records);
    /* Whether it is captured, and the launch; beyond params, its id and a copy too. */
    ck_assert_uint_eq(fake->calls - before.calls, forced_homes[_i] == CJ_HOME_PARAMS ? 20 : 40);
}
END_TEST

START_TEST(the_default_stream_keeps_its_bank_with_no_event) {
    prepare(CJ_HOME_BANK);
    launch_on(NULL, 1);
    ck_assert_int_eq(fake->events, 0);
    come_and_go(30, 1);
    const size_t records = fake->records;
    launch_on(NULL, 1);
    ck_assert_uint_eq(fake->records, records);
    expect_tagged(launches);
}
END_TEST

START_TEST(a_frozen_engine_serves_each_stream_that_has_launched) {
    enum { STREAMS = 12 };
    CUstream streams[STREAMS];
    prepare(CJ_HOME_BANK);
    for (size_t i = 0; i < STREAMS; i++)
        CU(cuStreamSynchronize, streams[i] = launch_on(new_stream(), 1));
    OK(cj_engine_freeze(engine, true));
    const int loads = fake->loads;
    for (size_t i = 0; i < 2 * STREAMS; i++)
        launch_on(streams[i % STREAMS], LONG_LIFE / 2);
    ck_assert_int_eq(fake->loads, loads);
    expect_tagged(launches);
}
END_TEST

#define SHAPE CJ_CONSTS(CJ_COUNT("a", 3), CJ_COUNT("b", 3))
#define FOREIGN(call) FAILS(call, CJ_ERROR_INVALID, "another context", "GPU 0", ".device")

/* As CUDA 12.4 has it, and then as 12.0 does. */
static void use_older_driver(int age) {
    static cj_driver older;
    older = *engine->backend.gpu.cu;
    older.cuStreamGetCtx_v2 = age >= 1 ? NULL : older.cuStreamGetCtx_v2;
    older.cuStreamGetGreenCtx = age >= 2 ? NULL : older.cuStreamGetGreenCtx;
    engine->backend.gpu.cu = &older;
}

START_TEST(a_stream_of_another_context_is_refused) {
    fake->devices = 2;
    CUcontext other = NULL;
    CU(cuDevicePrimaryCtxRetain, &other, 1);
    CU(cuCtxSetCurrent, other);
    CUstream foreign = new_stream();
    cj_occupancy occupancy = {.struct_size = sizeof occupancy};
    prepare(forced_homes[_i % 3]);
    use_older_driver(_i / 3);
    FOREIGN(launch_tagged(kernel, foreign, 1, 3));
    ck_assert_uint_eq(counters().uploads, 0);
    launch_on(NULL, 1);
    FOREIGN(launch_tagged(kernel, foreign, 1, 3));
    FOREIGN(cj_warm(kernel, CJ_WARM(SHAPE, .stream = foreign)));
    FOREIGN(cj_kernel_occupancy(kernel, CJ_LAUNCH(SHAPE, .stream = foreign), &occupancy));
    CU(cuStreamBeginCapture, foreign, CU_STREAM_CAPTURE_MODE_GLOBAL);
    FOREIGN(launch_tagged(kernel, foreign, 1, 3));
    CU(cuGraphExecDestroy, end_capture(foreign));
    expect_tagged(1);
}
END_TEST

START_TEST(a_green_contexts_stream_runs_and_has_its_share_of_the_gpu) {
    prepare(forced_homes[_i % 3]);
    use_older_driver(_i / 3);
    fake->green_share = 3;
    CUstream green = new_stream();
    fake->green_share = 0;
    launch_on(green, 2);
    cj_occupancy occupancy = {.struct_size = sizeof occupancy};
    OK(cj_kernel_occupancy(kernel, CJ_LAUNCH(SHAPE, .stream = green), &occupancy));
    ck_assert_uint_eq(occupancy.resident_blocks, 3 * 2048 / FAKE_BEST_BLOCK);
    OK(cj_kernel_occupancy(kernel, CJ_LAUNCH(SHAPE), &occupancy));
    ck_assert_uint_eq(occupancy.resident_blocks, 10 * 2048 / FAKE_BEST_BLOCK);
    expect_tagged(2);
}
END_TEST

const test_entry stream_tests[] = {
    {&dead_streams_make_room_for_later_ones, 2},
    {&long_lived_streams_leave_room_for_later_ones, 2},
    {&a_wait_for_all_work_frees_what_long_lived_streams_had, 4},
    {&a_stream_that_dies_with_work_queued_keeps_its_values, 4},
    {&a_long_lived_stream_records_no_event, 3},
    {&the_default_stream_keeps_its_bank_with_no_event, 1},
    {&a_frozen_engine_serves_each_stream_that_has_launched, 1},
    {&a_stream_of_another_context_is_refused, 9},
    {&a_green_contexts_stream_runs_and_has_its_share_of_the_gpu, 6},
    {0},
};
