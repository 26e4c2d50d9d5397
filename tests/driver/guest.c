/* Living in someone else's process: devices, contexts, captures, and unusual machines. */
#include "driver.h"
#include "launch/launch.h"

static void capture(cj_kernel *kernel, int tag) {
    begin_capture();
    OK(launch_tagged(kernel, NULL, tag, 3));
    replay_capture();
}

START_TEST(each_gpu_has_its_own_engine_and_the_current_context_stays) {
    fake->devices = 2;
    cj_engine *second = NULL;
    cj_program *other = NULL;
    cj_kernel *there = NULL;
    CUcontext current = NULL;
    open_engine(NULL);
    OK(cj_engine_create(&second, CJ_ENGINE(.device = 1)));
    OK(cj_program_create(&other, second,
                         CJ_PROGRAM(.source = two_tables, .home = forced_homes[_i])));
    OK(cj_program_kernel(other, "k", &there));
    cj_kernel *const here = make_kernel(two_tables, forced_homes[_i]);
    OK(launch_tagged(there, NULL, 1, 2));
    CU(cuCtxGetCurrent, &current);
    ck_assert_ptr_null(current);
    OK(cj_sync(second, NULL));
    enter_primary_context();
    OK(launch_tagged(there, NULL, 2, 2));
    OK(cj_sync(second, NULL));
    OK(launch_tagged(here, NULL, 3, 2));
    expect_tagged(3);
    ck_assert(fake->launches[1].device == 1 && fake->launches[2].device == 0);
    cj_program_destroy(other);
    cj_engine_destroy(second);
}
END_TEST

START_TEST(an_engine_borrows_the_callers_context) {
    fake->devices = 2;
    CUcontext context = NULL;
    CU(cuDevicePrimaryCtxRetain, &context, 1);
    FAILS(cj_engine_create(&engine, CJ_ENGINE(.context = context, .device = 1)), CJ_ERROR_INVALID,
          "only one of");
    open_engine(CJ_ENGINE(.context = context));
    OK(launch_tagged(make_kernel(two_tables, CJ_HOME_AUTO), NULL, 1, 2));
    close_engine();
    ck_assert(fake->context_references == 1 && fake->launches[0].device == 1);
}
END_TEST

START_TEST(after_a_reset_nothing_of_the_old_context_is_touched) {
    open_engine(NULL);
    OK(launch_tagged(make_kernel(two_tables, forced_homes[_i]), NULL, 1, 2));
    const fake_state before = *fake;
    fake->resets++;
    close_engine();
    ck_assert(fake->modules == before.modules && fake->buffers == before.buffers &&
              fake->events == before.events);
    ck_assert_int_eq(fake->context_references, 0);
    fake->modules = fake->buffers = fake->events = 0;
}
END_TEST

START_TEST(a_capture_has_its_own_storage_until_its_graph_is_gone) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(two_tables, forced_homes[_i]);
    for (int tag = 0; tag < 20; tag++) {
        capture(kernel, tag);
        OK(launch_tagged(kernel, NULL, -tag, 3));
        ck_assert(fake->modules <= 2 && fake->buffers <= 3);
        destroy_graphs();
    }
    capture(kernel, 7);
    cj_program_destroy(program);
    program = NULL;
    ck_assert_int_eq(fake->modules, 1);
    ck_assert_int_eq(fake->buffers > 1, forced_homes[_i] == CJ_HOME_GLOBAL);
    destroy_graphs();
    expect_tagged(41);
    ck_assert_int_eq(fake->context_waits, 1);
}
END_TEST

START_TEST(a_capture_in_params_never_waits) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(two_tables, CJ_HOME_AUTO);
    const int tags[] = {1, -1};
    capture(kernel, 1);
    begin_capture();
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(1, NULL),
                                   CJ_CONSTS(CJ_ARRAY("a", tags, 1, .home = CJ_HOME_BANK),
                                             CJ_ARRAY("b", tags + 1, 1)))));
    replay_capture();
    destroy_graphs();
    const int waits = fake->waits;
    capture(kernel, 2);
    ck_assert_int_eq(fake->waits, waits);
    destroy_graphs();
}
END_TEST

START_TEST(waits_for_uploads_spare_other_captures) {
    fake->shares_page_tables = true;
    open_engine(NULL);
    OK(launch_tagged(make_kernel(two_tables, forced_homes[_i]), NULL, 1, 3));
    ck_assert_int_eq(fake->strict_waits, 0);
    expect_tagged(1);
}
END_TEST

START_TEST(captures_share_a_stored_table) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(two_tables, CJ_HOME_GLOBAL);
    begin_capture();
    for (int i = 0; i < 6; i++) {
        OK(cj_program_set(program, BINDINGS(CJ_VALUE("a", i / 3), CJ_VALUE("b", -i / 3))));
        OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(i / 3, NULL))));
    }
    replay_capture();
    ck_assert_int_eq(fake->buffers, 4);
    destroy_graphs();
    expect_tagged(6);
}
END_TEST

START_TEST(a_graph_may_outlive_the_engine) {
    open_engine(NULL);
    capture(make_kernel(two_tables, CJ_HOME_GLOBAL), 1);
    close_engine();
    ck_assert(fake->modules == 1 && fake->buffers == 2);
    destroy_graphs();
    expect_tagged(1);
    fake->modules = fake->buffers = 0;
}
END_TEST

static const char *const calls[] = {"cuUserObjectCreate", "cuGraphRetainUserObject",
                                    "cuStreamCreate", "cuMemAlloc", "cuMemcpyHtoDAsync"};

START_TEST(a_failed_capture_leaks_nothing) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(two_tables, CJ_HOME_GLOBAL);
    begin_capture();
    fake->failing_call = calls[_i];
    fake->failure = CUDA_ERROR_UNKNOWN;
    FAILS(launch_tagged(kernel, NULL, 1, 3), CJ_ERROR_CUDA, "could not");
    replay_capture();
    capture(kernel, 2);
    destroy_graphs();
    expect_tagged(1);
}
END_TEST

START_TEST(a_missing_entry_point_turns_one_feature_off) {
    static cj_driver older;
    open_engine(NULL);
    older = *engine->backend.gpu.cu;
    older.cuOccupancyMaxPotentialBlockSize = NULL;
    engine->backend.gpu.cu = &older;
    cj_kernel *const kernel = make_kernel(two_tables, CJ_HOME_AUTO);
    cj_occupancy occupancy = {.struct_size = sizeof occupancy};
    FAILS(cj_kernel_occupancy(kernel, CJ_LAUNCH(CJ_CONSTS(CJ_COUNT("a", 3), CJ_COUNT("b", 3))),
                              &occupancy),
          CJ_ERROR_UNSUPPORTED, "occupancy functions", "cannot suggest a block size");
    OK(launch_tagged(kernel, NULL, 1, 3));
    expect_tagged(1);
}
END_TEST

START_TEST(occupancy_finds_a_name_that_only_a_scalar_reveals) {
    open_engine(NULL);
    cj_kernel *kernel = NULL;
    OK(cj_program_create(
        &program, engine,
        CJ_PROGRAM(.source = "extern __constant__ int w[];\n"
                             "__global__ void k(int *o) { if constexpr (N > 0) *o = w[0]; }",
                   CJ_SCALARS(CJ_SCALAR("N", 0)))));
    OK(cj_program_kernel(program, "k", &kernel));
    cj_values *set = NULL;
    OK(cj_values_create(&set, BINDINGS(CJ_VALUE("w", 1))));
    cj_occupancy occupancy = {.struct_size = sizeof occupancy};
    OK(cj_kernel_occupancy(kernel, CJ_LAUNCH(.values = set, CJ_CONSTS(CJ_SCALAR("N", 1))),
                           &occupancy));
    ck_assert(occupancy.block == FAKE_BEST_BLOCK && occupancy.resident_blocks == 40);
    cj_values_destroy(set);
}
END_TEST

START_TEST(reserved_fields_must_be_zero) {
    FAILS(cj_engine_create(&engine, CJ_ENGINE(.reserved = 1)), CJ_ERROR_INVALID, ".reserved");
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel("__global__ void k() {}", CJ_HOME_AUTO);
    FAILS(cj_warm(kernel, CJ_WARM(.reserved = 1)), CJ_ERROR_INVALID, ".reserved");
    FAILS(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, .reserved = 1)), CJ_ERROR_INVALID, ".reserved");
}
END_TEST

START_TEST(launch_options_are_checked) {
    fake->arch = 80;
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel("__global__ void k() {}", CJ_HOME_AUTO);
    FAILS(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, .shared_bytes = 100001)), CJ_ERROR_LIMIT,
          "room for 100,000");
    FAILS(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, .cluster = CJ_DIM(2))), CJ_ERROR_INVALID,
          "multiple");
    FAILS(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, .cluster = {1, 0, 0})), CJ_ERROR_INVALID,
          ".cluster");
    FAILS(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, .cluster = CJ_DIM(1))), CJ_ERROR_UNSUPPORTED,
          "sm_90", "sm_80");
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, .shared_bytes = 100000)));
    run_queued_work();
    ck_assert_uint_eq(fake->launch_count, 1);
}
END_TEST

START_TEST(a_kernel_that_declares_a_large_cluster_needs_no_opt_in) {
    open_engine(NULL);
    OK(cj_launch(make_kernel("__global__ void __cluster_dims__(4, 2, 2) k() {}", CJ_HOME_AUTO),
                 CJ_LAUNCH(.grid = CJ_DIM(4, 2, 2), .block = CJ_DIM(1))));
    run_queued_work();
    ck_assert_uint_eq(fake->launch_count, 1);
}
END_TEST

START_TEST(a_gpu_newer_than_nvrtc_gets_ptx_and_an_older_one_both_versions) {
    fake->arch = _i ? 990 : 35;
    open_engine(NULL);
    make_program(two_tables, CJ_HOME_BANK);
    cj_kernel *kernel = NULL;
    const cj_status status = cj_program_kernel(program, "k", &kernel);
    if (_i)
        ck_assert_str_eq(explain(kernel, BINDINGS(CJ_COUNT("a", 1), CJ_COUNT("b", 1)))->assembler,
                         "the driver");
    else
        FAILS(status, CJ_ERROR_UNSUPPORTED, "NVRTC 1", "sm_35");
}
END_TEST

START_TEST(a_driver_of_an_earlier_minor_version_gets_a_cubin) {
    cj_library_info nvrtc = {.struct_size = sizeof nvrtc};
    OK(cj_library_get_info(CJ_LIBRARY_NVRTC, &nvrtc));
    open_engine(NULL);
    engine->backend.target.driver_version = 1000 * nvrtc.major;
    /* The test driver loads nothing but cubins. */
    OK(launch_tagged(make_kernel(two_tables, CJ_HOME_AUTO), NULL, 1, 3));
    expect_tagged(1);
}
END_TEST

const test_entry guest_tests[] = {
    {&each_gpu_has_its_own_engine_and_the_current_context_stays, 3},
    {&an_engine_borrows_the_callers_context, 1},
    {&after_a_reset_nothing_of_the_old_context_is_touched, 3},
    {&a_capture_has_its_own_storage_until_its_graph_is_gone, 3},
    {&a_capture_in_params_never_waits, 1},
    {&waits_for_uploads_spare_other_captures, 3},
    {&captures_share_a_stored_table, 1},
    {&a_graph_may_outlive_the_engine, 1},
    {&a_failed_capture_leaks_nothing, COUNT(calls)},
    {&a_missing_entry_point_turns_one_feature_off, 1},
    {&occupancy_finds_a_name_that_only_a_scalar_reveals, 1},
    {&reserved_fields_must_be_zero, 1},
    {&launch_options_are_checked, 1},
    {&a_kernel_that_declares_a_large_cluster_needs_no_opt_in, 1},
    {&a_gpu_newer_than_nvrtc_gets_ptx_and_an_older_one_both_versions, 2},
    {&a_driver_of_an_earlier_minor_version_gets_a_cubin, 1},
    {0},
};
