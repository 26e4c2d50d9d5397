/* When modules and memory are given back: soon enough, and never under a launch. */
#include "driver.h"

/* With both, launches must leave events. With the first alone, they need not. */
static void stop_waiting(bool frees_too) {
    fake->unloads_do_not_wait = true;
    fake->frees_do_not_wait = frees_too;
}

static void expect_safe(void) {
    ck_assert(fake->context_waits == 0 && fake->strict_waits == 0);
    run_queued_work();
    ck_assert_int_eq(fake->stale_uses, 0);
}

START_TEST(the_test_driver_catches_work_that_outlives_its_memory) {
    stop_waiting(true);
    enter_primary_context();
    CUdeviceptr address = 0;
    CU(cuMemAlloc, &address, 8);
    CU(cuMemsetD8Async, address + 4, 0, 4, NULL);
    CU(cuMemFree, address);
    run_queued_work();
    ck_assert_int_eq(fake->stale_uses, 1);
    fake->stale_uses = 0;
}
END_TEST

START_TEST(evicting_and_destroying_wait_for_launches_on_dead_streams) {
    enum { EACH = 100, LENGTHS = 3 };
    stop_waiting(_i >= 3);
    open_engine(CJ_ENGINE(.max_variants = 1));
    cj_kernel *const kernel = make_kernel(two_tables, forced_homes[_i % 3]);
    enter_primary_context();
    for (size_t length = 1; length <= LENGTHS; length++) {
        CUstream stream = new_stream();
        for (int tag = 0; tag < EACH; tag++)
            OK(launch_tagged(kernel, stream, tag, length));
        CU(cuStreamDestroy, stream);
        ck_assert_int_eq(fake->modules, 1);
    }
    close_engine();
    expect_safe();
    expect_tagged(EACH * LENGTHS);
}
END_TEST

START_TEST(values_and_variables_outlast_the_launches_that_use_them) {
    stop_waiting(true);
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel("extern __constant__ int a[]; __device__ int total;\n"
                                          "__global__ void k(int *o) { *o = total += a[*o]; }",
                                          forced_homes[_i]);
    void *out = NULL;
    OK(cj_alloc(engine, sizeof(int), &out));
    for (int i = 0; i < 200; i++) {
        OK(cj_program_set(program, BINDINGS(CJ_VALUE("a", i))));
        OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(i == 0 ? out : NULL))));
        if (i == 0)
            OK(cj_free(engine, out));
    }
    fake->strict_waits = 0;
    close_engine();
    expect_safe();
    ck_assert_uint_eq(fake->launch_count, 200);
}
END_TEST

START_TEST(a_prepared_kernel_outlasts_the_callers_launches) {
    stop_waiting(_i);
    open_engine(NULL);
    cj_prepared *prepared = NULL;
    OK(cj_prepare(make_kernel("__global__ void k() {}", CJ_HOME_AUTO), NULL, 0, &prepared));
    enter_primary_context();
    CU(cuLaunchKernelEx, &(CUlaunchConfig){1, 1, 1, 1, 1, 1, 0, NULL, NULL, 0},
       cj_prepared_function(prepared), NULL, NULL);
    cj_prepared_destroy(prepared);
    expect_safe();
    /* With nothing to wait on, it stays until the context ends. */
    ck_assert_int_eq(fake->modules, _i);
    fake->modules = 0;
}
END_TEST

START_TEST(a_full_gpu_keeps_a_module_until_it_can_be_waited_for) {
    stop_waiting(false);
    open_engine(NULL);
    void *all = NULL;
    OK(launch_tagged(make_kernel(two_tables, CJ_HOME_PARAMS), NULL, 1, 3));
    OK(cj_alloc(engine, fake->memory_limit = 100, &all));
    cj_program_destroy(program);
    program = NULL;
    ck_assert_int_eq(fake->modules, 1);
    OK(cj_free(engine, all));
    close_engine();
    expect_safe();
}
END_TEST

START_TEST(warming_and_occupancy_keep_to_the_cap_on_variants) {
    open_engine(CJ_ENGINE(.max_variants = 4));
    cj_kernel *const kernel = make_kernel(two_tables, CJ_HOME_AUTO);
    cj_occupancy occupancy = {.struct_size = sizeof occupancy};
    for (size_t length = 1; length <= 12; length++) {
        const cj_binding shape[] = {CJ_COUNT("a", length), CJ_COUNT("b", 1)};
        if (_i == 0)
            OK(cj_warm(kernel, CJ_WARM(.consts = shape, .const_count = 2, .background = true)));
        else
            OK(cj_kernel_occupancy(kernel, CJ_LAUNCH(.consts = shape, .const_count = 2),
                                   &occupancy));
    }
    if (_i == 0)
        OK(cj_engine_wait(engine));
    ck_assert_uint_eq(counters().evictions, 8);
    ck_assert_int_eq(fake->modules, 4);
}
END_TEST

enum { LARGE = 2 << 20, LARGE_SETS = 25 };

static cj_values *launch_set(cj_kernel *kernel, size_t bytes) {
    static const char zeros[LARGE];
    cj_values *set = NULL;
    OK(cj_values_create(&set, BINDINGS(CJ_BYTES("a", zeros, bytes))));
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL), .values = set)));
    return set;
}

static cj_kernel *leave_spares(size_t count) {
    open_engine(NULL);
    cj_kernel *const kernel = make_sized_kernel(
        "extern __constant__ int a[]; __global__ void k(int *o) { *o = a[*o]; }", CJ_SIZING_ANY);
    cj_values *sets[LARGE_SETS];
    for (size_t i = 0; i < count; i++)
        sets[i] = launch_set(kernel, LARGE);
    for (size_t i = 0; i < count; i++)
        cj_values_destroy(sets[i]);
    ck_assert_uint_eq(fake->memory, count * LARGE);
    return kernel;
}

START_TEST(many_spares_are_given_back) {
    cj_kernel *const kernel = leave_spares(LARGE_SETS);
    if (_i == 0)
        OK(cj_sync(engine, NULL));
    if (_i == 1)
        OK(cj_warm(make_kernel("__global__ void k() {}", CJ_HOME_AUTO), CJ_WARM(.stream = NULL)));
    for (int i = 0; _i == 2 && i < 300; i++)
        cj_values_destroy(launch_set(kernel, LARGE / 4));
    ck_assert_uint_le(fake->memory, LARGE);
    ck_assert_uint_eq(counters().buffer_bytes, fake->memory);
}
END_TEST

START_TEST(a_wait_for_one_stream_does_not_wait_for_another_to_free_spares) {
    leave_spares(LARGE_SETS);
    enter_primary_context();
    OK(cj_sync(engine, new_stream()));
    ck_assert_uint_eq(fake->launch_count, 0);
}
END_TEST

START_TEST(an_allocation_takes_the_room_of_spares) {
    leave_spares(3);
    fake->memory_limit = 4 * LARGE;
    void *pointer = NULL;
    int first = 1;
    if (_i == 0) {
        OK(cj_alloc(engine, 3 * LARGE, &pointer));
        OK(cj_free(engine, pointer));
    } else {
        make_program("__device__ int big[1 << 20];", CJ_HOME_AUTO);
        OK(cj_program_get(program, "big", &first, sizeof first));
        ck_assert_int_eq(first, 0);
    }
}
END_TEST

const test_entry freeing_tests[] = {
    {&the_test_driver_catches_work_that_outlives_its_memory, 1},
    {&evicting_and_destroying_wait_for_launches_on_dead_streams, 6},
    {&values_and_variables_outlast_the_launches_that_use_them, 3},
    {&a_prepared_kernel_outlasts_the_callers_launches, 2},
    {&a_full_gpu_keeps_a_module_until_it_can_be_waited_for, 1},
    {&warming_and_occupancy_keep_to_the_cap_on_variants, 2},
    {&many_spares_are_given_back, 3},
    {&a_wait_for_one_stream_does_not_wait_for_another_to_free_spares, 1},
    {&an_allocation_takes_the_room_of_spares, 2},
    {0},
};
