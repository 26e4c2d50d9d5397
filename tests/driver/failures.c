/* Bad launches and failing drivers. After each, the next launch must be right. */
#include <stdio.h>
#include <sys/stat.h>

#include "cuda/cuda.h"
#include "driver.h"

START_TEST(wrong_arguments_launch_nothing) {
    open_engine(NULL);
    cj_kernel *const kernel =
        make_kernel("__global__ void k(float *out, float x, unsigned n) {}", CJ_HOME_AUTO);
    const struct { float a, b; } pair = {0};
#define TRY_ARGS(...) cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(__VA_ARGS__)))
    FAILS(TRY_ARGS(NULL, 1.0F), CJ_ERROR_MISMATCH,
          "test.cu: kernel \"k\" takes 3 arguments, but the launch passed 2");
    FAILS(TRY_ARGS(NULL, 1.0F, 1, 1), CJ_ERROR_MISMATCH, "passed 4");
    FAILS(TRY_ARGS(NULL, 1.0, 1), CJ_ERROR_MISMATCH, "argument 2", "is float (4 bytes)",
          "passed double (8 bytes)");
    FAILS(TRY_ARGS(NULL, 1, 1), CJ_ERROR_MISMATCH, "argument 2", "passed int (4 bytes)");
    FAILS(TRY_ARGS(NULL, 1.0F, 1.0F), CJ_ERROR_MISMATCH, "argument 3", "is unsigned int");
    FAILS(TRY_ARGS(NULL, 1.0F, (size_t)1), CJ_ERROR_MISMATCH, "argument 3", "8 bytes");
    FAILS(TRY_ARGS(pair, 1.0F, 1), CJ_ERROR_MISMATCH, "argument 1", "is a pointer", "struct");
    FAILS(TRY_ARGS(1L, 1.0F, 1), CJ_ERROR_MISMATCH, "argument 1");
    OK(TRY_ARGS((CUdeviceptr)0, 1.0F, 1));
    run_queued_work();
    ck_assert_uint_eq(fake->launch_count, 1);
}
END_TEST

START_TEST(wrong_elements_launch_nothing_warm_or_cold) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(
        "extern __constant__ float taps[]; __global__ void k(float *o) { *o = taps[0]; }",
        CJ_HOME_AUTO);
    const float floats[2] = {0};
    const int ints[2] = {0};
#define TRY_CONSTS(...) \
    cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL), CJ_CONSTS(__VA_ARGS__)))
    for (int round = 0; round < 2; round++) {
        FAILS(TRY_CONSTS(CJ_VALUE("taps", 1.0)), CJ_ERROR_MISMATCH,
              "test.cu: constant \"taps\" is float (4 bytes) in the kernel, but the launch passed "
              "double (8 bytes)");
        FAILS(TRY_CONSTS(CJ_ARRAY("taps", ints, 2)), CJ_ERROR_MISMATCH, "passed int (4 bytes)");
        FAILS(TRY_CONSTS(CJ_ARRAY("tap", floats, 2)), CJ_ERROR_NOT_FOUND, "did you mean \"taps\"?");
        OK(TRY_CONSTS(CJ_ARRAY("taps", floats, 2)));
    }
    run_queued_work();
    ck_assert_uint_eq(fake->launch_count, 2);
}
END_TEST

START_TEST(an_engine_that_only_compiles_checks_a_launch_and_never_calls_the_driver) {
    open_engine(CJ_ENGINE(.arch = "sm_90"));
    cj_kernel *const kernel = make_sized_kernel(
        "extern __constant__ float taps[]; __global__ void k(float *o) { *o = taps[0]; }",
        _i ? CJ_SIZING_ADAPTIVE : CJ_SIZING_EXACT);
    const cj_binding taps = CJ_VALUE("taps", 1.0F);
    const size_t calls = fake->calls;
    for (int round = 0; round < 2; round++) {
        FAILS(TRY_CONSTS(taps), CJ_ERROR_UNAVAILABLE, "the launch is valid", "only compiles");
        FAILS(TRY_CONSTS(CJ_VALUE("taps", 1)), CJ_ERROR_MISMATCH, "passed int");
        FAILS(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(1.0), CJ_CONSTS(taps))),
              CJ_ERROR_MISMATCH, "argument 1");
        FAILS(cj_launch(kernel, CJ_LAUNCH(.grid = CJ_DIM(0), .block = CJ_DIM(1), CJ_ARGS(NULL),
                                          CJ_CONSTS(taps))),
              CJ_ERROR_UNAVAILABLE, "the launch is valid");
    }
    FAILS(TRY_ARGS(NULL), CJ_ERROR_UNBOUND, "\"taps\"");
    ck_assert_uint_eq(fake->calls, calls);
}
END_TEST

START_TEST(names_that_differ_in_spaces_are_one_constant) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel("template <int A, int B> __constant__ int "
                                          "w[2];\n__global__ void k(int *o) { *o = w<1, 2>[0]; }",
                                          CJ_HOME_AUTO);
    FAILS(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL),
                                      CJ_CONSTS(CJ_VALUE("w<1,2>", 1), CJ_VALUE("w<1, 2>", 2)))),
          CJ_ERROR_INVALID, "bound twice");
}
END_TEST

START_TEST(wrong_dimensions_launch_nothing) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel("__global__ void k() {}", CJ_HOME_AUTO);
#define TRY_DIMS(...) cj_launch(kernel, CJ_LAUNCH(__VA_ARGS__))
    FAILS(TRY_DIMS(.block = CJ_DIM(1)), CJ_ERROR_INVALID, ".grid is 0 x 0 x 0");
    FAILS(TRY_DIMS(.grid = CJ_DIM(1, 0), .block = CJ_DIM(1)), CJ_ERROR_INVALID, ".grid");
    FAILS(TRY_DIMS(.grid = CJ_DIM(1), .block = CJ_DIM(0)), CJ_ERROR_INVALID, ".block");
    FAILS(TRY_DIMS(.grid = CJ_DIM(1ULL << 32), .block = CJ_DIM(1)), CJ_ERROR_LIMIT, "4294967296");
    FAILS(TRY_DIMS(.grid = CJ_DIM(1), .block = CJ_DIM(64, 64)), CJ_ERROR_CUDA,
          "allows 1024 threads", "4096");
    ck_assert_int_eq(cj_last_cuda_error(), CUDA_ERROR_INVALID_VALUE);
    expect_tagged(0);
}
END_TEST

static const char *const launch_calls[] = {
    "cuCtxPushCurrent",    "cuStreamIsCapturing", "cuStreamGetId",     "cuModuleLoadData",
    "cuModuleGetFunction", "cuModuleGetGlobal",   "cuMemcpyHtoDAsync", "cuLaunchKernel"};

START_TEST(a_failed_driver_call_leaves_the_handles_usable) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(two_tables, CJ_HOME_BANK);
    OK(cj_program_set(program, BINDINGS(CJ_VALUE("a", 4), CJ_VALUE("b", -4))));
    fake->failing_call = launch_calls[_i];
    fake->failure = CUDA_ERROR_UNKNOWN;
    FAILS(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(4, NULL))), CJ_ERROR_CUDA,
          "test.cu: could not", "999");
    ck_assert_int_eq(cj_last_cuda_error(), CUDA_ERROR_UNKNOWN);
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(4, NULL))));
    expect_tagged(1);
}
END_TEST

#define LOST(call) FAILS(call, CJ_ERROR_GPU_LOST, "700", "an earlier kernel has faulted", "restart")

/* The three homes, then adaptive sizing. The teardown shows that destroying still frees all. */
START_TEST(after_a_sticky_error_calls_say_so) {
    char source[256];
    snprintf(source, sizeof source, "__device__ int total;\n%s", two_tables);
    open_engine(NULL);
    cj_kernel *const kernel = _i < 3 ? make_kernel(source, forced_homes[_i])
                                     : make_sized_kernel(source, CJ_SIZING_ADAPTIVE);
    cj_prepared *prepared = NULL;
    void *pointer = NULL;
    int total = 0;
    OK(launch_tagged(kernel, NULL, 1, 3));
    fake->sticky = CUDA_ERROR_ILLEGAL_ADDRESS;

    LOST(launch_tagged(kernel, NULL, 2, 3));
    LOST(launch_tagged(kernel, NULL, 2, 4));
    LOST(cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_COUNT("a", 5), CJ_COUNT("b", 5)))));
    LOST(cj_program_get(program, "total", &total, sizeof total));
    LOST(cj_alloc(engine, 4, &pointer));
    LOST(cj_sync(engine, NULL));
    ck_assert_int_eq(cj_last_cuda_error(), CUDA_ERROR_ILLEGAL_ADDRESS);
    if (_i == 0)
        LOST(cj_prepare(kernel, BINDINGS(CJ_COUNT("a", 5), CJ_COUNT("b", 5)), &prepared));
}
END_TEST

static const struct {
    const char *call;
    CUresult result;
    const char *message;
} no_gpu[] = {{"cuDriverGetVersion", CUDA_ERROR_STUB_LIBRARY, "link stub"},
              {"cuInit", CUDA_ERROR_STUB_LIBRARY, "link stub"},
              {"cuInit", CUDA_ERROR_NO_DEVICE, "CUDA_VISIBLE_DEVICES"}};

START_TEST(a_driver_without_a_gpu_says_why) {
    fake->failing_call = no_gpu[_i].call;
    fake->failure = no_gpu[_i].result;
    FAILS(cj_engine_create(&engine, NULL), CJ_ERROR_UNAVAILABLE, no_gpu[_i].message,
          TEST_DRIVER_PATH);
    FAILS(cj_engine_create(&engine, CJ_ENGINE(.device = 1)), CJ_ERROR_INVALID, "no GPU 1");
}
END_TEST

START_TEST(a_driver_older_than_nvrtc_gives_both_versions) {
    fake->driver_version = 11080;
    open_engine(NULL);
    make_program(two_tables, CJ_HOME_AUTO);
    cj_kernel *kernel = NULL;
    FAILS(cj_program_kernel(program, "k", &kernel), CJ_ERROR_UNAVAILABLE, "CUDA 11.8", "NVRTC 1");
}
END_TEST

START_TEST(a_toolkit_that_is_too_new_for_the_driver_is_passed_over) {
    static const char *const folders[] = {"new", "new/lib", "old", "old/lib"};
    for (size_t i = 0; i < COUNT(folders); i++)
        ck_assert_int_eq(mkdir(scratch_path(folders[i]), S_IRWXU), 0);
    scratch_file("new/lib/libnvrtc.so.13", "new");
    scratch_file("old/lib/libnvrtc.so.12", "old");
    fake->driver_version = _i ? 13000 : 12090;
    setenv("CONSTJIT_LIBNVRTC",
           scratch_path(_i ? "new/lib/libnvrtc.so.13" : "old/lib/libnvrtc.so.12"), 1);
    const uint64_t wanted = cj_nvrtc_fingerprint();
    unsetenv("CONSTJIT_LIBNVRTC");
    setenv("CUDA_HOME", scratch_path("new"), 1);
    setenv("CUDA_PATH", scratch_path("old"), 1);
    ck_assert(wanted != 0 && cj_nvrtc_fingerprint() == wanted);
}
END_TEST

const test_entry failure_tests[] = {
    {&wrong_arguments_launch_nothing, 1},
    {&wrong_elements_launch_nothing_warm_or_cold, 1},
    {&an_engine_that_only_compiles_checks_a_launch_and_never_calls_the_driver, 2},
    {&names_that_differ_in_spaces_are_one_constant, 1},
    {&wrong_dimensions_launch_nothing, 1},
    {&a_failed_driver_call_leaves_the_handles_usable, COUNT(launch_calls)},
    {&after_a_sticky_error_calls_say_so, 4},
    {&a_driver_without_a_gpu_says_why, COUNT(no_gpu)},
    {&a_driver_older_than_nvrtc_gives_both_versions, 1},
    {&a_toolkit_that_is_too_new_for_the_driver_is_passed_over, 2},
    {0},
};
