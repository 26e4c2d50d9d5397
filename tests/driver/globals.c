/* The buffers of the global home. */
#include "driver.h"

enum { STREAMS = 30 };

static cj_kernel *kernel;
static CUstream streams[STREAMS];

static void prepare(cj_home home) {
    open_engine(NULL);
    kernel = make_kernel(two_tables, home);
    enter_primary_context();
    for (size_t i = 0; i < STREAMS; i++)
        streams[i] = new_stream();
}

static void store(int tag, size_t length) {
    int *const a = calloc(length, sizeof *a);
    ck_assert_ptr_nonnull(a);
    *a = tag;
    OK(cj_program_set(program, BINDINGS(CJ_ARRAY("a", a, length), CJ_VALUE("b", -tag))));
    free(a);
}

static cj_status launch_stored(CUstream stream, int tag) {
    return cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, .stream = stream, CJ_ARGS(tag, NULL)));
}

START_TEST(a_warm_launch_neither_allocates_nor_waits) {
    prepare(CJ_HOME_GLOBAL);
    for (int i = 0; i < STREAMS; i++)
        OK(launch_tagged(kernel, streams[i], i, 9));
    const size_t on_host = allocation_count();
    const int on_device = fake->allocations;
    for (int i = 0; i < 10 * STREAMS; i++)
        OK(launch_tagged(kernel, streams[i % STREAMS], i, 9));
    ck_assert_uint_eq(allocation_count(), on_host);
    ck_assert_int_eq(fake->allocations, on_device);
    ck_assert_int_eq(fake->waits, 0);
    ck_assert_uint_eq(counters().uploads, 11 * STREAMS);
    expect_tagged(11 * STREAMS);
}
END_TEST

START_TEST(a_stored_table_is_uploaded_once_for_all_streams_and_shapes) {
    fake->seed = (unsigned)_i;
    prepare(CJ_HOME_GLOBAL);
    for (int i = 0; i < STREAMS; i++) {
        store(5, 1000);
        OK(launch_stored(streams[i], 5));
    }
    ck_assert_uint_eq(counters().upload_bytes, 4004);
    const int a[] = {5, 6};
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(5, NULL), CJ_CONSTS(CJ_ARRAY("a", a, 2)))));
    ck_assert_uint_eq(counters().upload_bytes, 4012);
    expect_tagged(STREAMS + 1);
}
END_TEST

START_TEST(sets_that_take_turns_in_two_programs_are_uploaded_once_each) {
    prepare(CJ_HOME_GLOBAL);
    cj_kernel *const kernels[] = {kernel, make_kernel(two_tables, CJ_HOME_GLOBAL)};
    cj_values *sets[2];
    for (int i = 0; i < 2; i++)
        OK(cj_values_create(&sets[i], BINDINGS(CJ_VALUE("a", i), CJ_VALUE("b", -i))));
    for (int i = 0; i < 12; i++)
        OK(cj_launch(kernels[i / 2 % 2], CJ_LAUNCH(ONE_THREAD, .stream = streams[i % 3],
                                                   .values = sets[i % 2], CJ_ARGS(i % 2, NULL))));
    cj_values_destroy(sets[0]);
    cj_values_destroy(sets[1]);
    ck_assert_uint_eq(counters().uploads, 4);
    expect_tagged(12);
}
END_TEST

/* No launch runs before the end, so a buffer that is reused too early shows. */
START_TEST(changing_values_recycle_a_bounded_set_of_buffers) {
    const int count = (int[]){1, 2, 5, STREAMS}[_i % 4];
    fake->seed = (unsigned)_i;
    prepare(CJ_HOME_GLOBAL);
    size_t launches = 0;
    for (int tag = 0; tag < 300; tag++) {
        store(tag, 100);
        for (int i = 0; i <= _i / 4; i++, launches++)
            OK(launch_stored(streams[(tag + 3 * i) % count], tag));
    }
    ck_assert_int_le(fake->allocations, count == 1 ? 2 : 40);
    ck_assert_int_eq(fake->waits, 0);
    expect_tagged(launches);
}
END_TEST

START_TEST(memory_levels_off_while_sizes_change_and_returns_with_the_program) {
    prepare(CJ_HOME_GLOBAL);
    for (int i = 0; i < 12; i++) {
        const size_t length = (size_t)(3 + i) << 20;
        store(i, length);
        OK(launch_stored(streams[i % 2], i));
        ck_assert_uint_le(fake->memory, 3 * length * sizeof(int) + (32 << 20));
    }
    ck_assert_uint_eq(counters().buffer_bytes, fake->memory);
    cj_program_destroy(program);
    program = NULL;
    ck_assert_uint_eq(fake->memory, 0);
    expect_tagged(12);
}
END_TEST

START_TEST(a_full_gpu_gives_up_spares_and_then_says_so) {
    prepare(CJ_HOME_GLOBAL);
    fake->memory_limit = 100000;
    store(1, 16000);
    OK(launch_stored(streams[0], 1));
    store(2, 16000);
    OK(launch_stored(streams[1], 2));
    store(3, 30000);
    FAILS(launch_stored(streams[0], 3), CJ_ERROR_MEMORY, "131,072 bytes");
    fake->memory_limit = 0;
    OK(launch_stored(streams[0], 3));
    expect_tagged(3);
}
END_TEST

static const char *const calls[] = {"cuEventCreate", "cuMemAlloc", "cuMemcpyHtoDAsync",
                                    "cuLaunchKernel"};

START_TEST(a_failed_driver_call_leaves_no_stale_buffer) {
    prepare(CJ_HOME_GLOBAL);
    store(4, 1);
    fake->failing_call = calls[_i];
    fake->failure = CUDA_ERROR_UNKNOWN;
    FAILS(launch_stored(streams[0], 4), CJ_ERROR_CUDA, "could not");
    OK(launch_stored(streams[1], 4));
    OK(launch_stored(streams[0], 4));
    expect_tagged(2);
}
END_TEST

START_TEST(a_function_finds_the_address_in_the_bank) {
    open_engine(NULL);
    kernel = make_kernel("extern __constant__ int a[], b[];\n"
                         "__device__ __noinline__ int f(int i) { return a[i] + b[i]; }\n"
                         "__global__ void k(int tag, int *out) { *out = f(threadIdx.x); }",
                         CJ_HOME_AUTO);
    for (int i = 0; i < 5; i++)
        OK(launch_tagged(kernel, NULL, i, 7));
    /* The addresses are sent once. */
    ck_assert_uint_eq(counters().upload_bytes, 16 + 5 * (32 + 28));
    expect_tagged(5);
    ck_assert_uint_eq(fake->launches[0].param_count, 2);
}
END_TEST

START_TEST(device_values_are_read_in_stream_order) {
    prepare(forced_homes[2 * _i]);
    int *values = NULL;
    OK(cj_alloc(engine, 2 * sizeof *values, (void **)&values));
    for (int tag = 0; tag < 5; tag++) {
        CU(cuMemcpyHtoDAsync, (CUdeviceptr)values, (int[]){tag, -tag}, 2 * sizeof tag, streams[0]);
        OK(cj_launch(kernel,
                     CJ_LAUNCH(ONE_THREAD, .stream = streams[0], CJ_ARGS(tag, NULL),
                               CJ_CONSTS(CJ_ARRAY("a", values, 1, .memory = CJ_MEMORY_DEVICE),
                                         CJ_VALUE("b", -tag)))));
    }
    ck_assert_int_eq(fake->waits, 0);
    expect_tagged(5);
#define TRY_A(...)    \
    cj_launch(kernel, \
              CJ_LAUNCH(ONE_THREAD, CJ_ARGS(0, NULL), CJ_CONSTS(__VA_ARGS__, CJ_VALUE("b", 0))))
    FAILS(TRY_A(CJ_VALUE("a", 1, .memory = CJ_MEMORY_DEVICE)), CJ_ERROR_CUDA, "\"a\"",
          "device memory");
    FAILS(TRY_A(CJ_ARRAY("a", values, 1, .memory = CJ_MEMORY_DEVICE, .home = CJ_HOME_PARAMS)),
          CJ_ERROR_UNSUPPORTED, "params", "device memory");
    FAILS(TRY_A(CJ_RAGGED("a", (int **)16, (int[]){1}, 1, .memory = CJ_MEMORY_DEVICE)),
          CJ_ERROR_UNSUPPORTED, "CJ_RAGGED_FLAT");
    cj_values *set = NULL;
    FAILS(cj_values_create(&set, BINDINGS(CJ_ARRAY("a", values, 1, .memory = CJ_MEMORY_DEVICE))),
          CJ_ERROR_UNSUPPORTED, "cj_program_set");
    OK(cj_free(engine, values));
}
END_TEST

const test_entry global_tests[] = {
    {&a_warm_launch_neither_allocates_nor_waits, 1},
    {&a_stored_table_is_uploaded_once_for_all_streams_and_shapes, 3},
    {&sets_that_take_turns_in_two_programs_are_uploaded_once_each, 1},
    {&changing_values_recycle_a_bounded_set_of_buffers, 8},
    {&memory_levels_off_while_sizes_change_and_returns_with_the_program, 1},
    {&a_full_gpu_gives_up_spares_and_then_says_so, 1},
    {&a_failed_driver_call_leaves_no_stale_buffer, COUNT(calls)},
    {&a_function_finds_the_address_in_the_bank, 1},
    {&device_values_are_read_in_stream_order, 2},
    {0},
};
