/* Contexts and launch options. */
#include "gpu.h"
#include "launch/launch.h"

static const char first_of[] =
    "extern __constant__ int w[]; __global__ void k(int *o) { *o = w[0]; }";

static CUcontext current(void) {
    CUcontext context = NULL;
    CU(cuCtxGetCurrent, &context);
    return context;
}

/* The one form of it that the headers of every version agree on. */
static CUcontext new_context(void) {
    CUcontext context = NULL;
    raw_check(((CUresult(*)(CUcontext *, unsigned, CUdevice))raw_function(
                  CJ_LIBRARY_DRIVER, "cuCtxCreate_v2"))(&context, 0, 0),
              "cuCtxCreate");
    return context;
}

START_TEST(engines_in_two_contexts_leave_the_current_one_as_found) {
    EXPECT_INTS(make_kernel(first_of, all_homes[_i]), (1), BINDINGS(CJ_VALUE("w", 1)));
    ck_assert_ptr_null(current());
    cj_engine *const primary = engine;
    cj_kernel *const in_primary = make_kernel(first_of, all_homes[_i]);
    CUcontext own = new_context();
    EXPECT_INTS(in_primary, (2), BINDINGS(CJ_VALUE("w", 2)));
    ck_assert_ptr_eq(current(), own);
    OK(cj_engine_create(&engine, CJ_ENGINE(.context = own)));
    enter_primary_context();
    EXPECT_INTS(make_kernel(first_of, all_homes[_i]), (3), BINDINGS(CJ_VALUE("w", 3)));
    ck_assert_ptr_ne(current(), own);
    CUcontext owner = NULL;
    CU(cuPointerGetAttribute, &owner, CU_POINTER_ATTRIBUTE_CONTEXT,
       (CUdeviceptr)on_device(NULL, 4));
    ck_assert_ptr_eq(owner, own);
    cj_engine_destroy(primary);
}
END_TEST

static cj_status launch_first(cj_kernel *kernel, CUstream stream, int *out, int value) {
    return cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, .stream = stream, CJ_ARGS(out),
                                       CJ_CONSTS(CJ_VALUE("w", value))));
}

START_TEST(a_stream_of_another_context_is_refused) {
    cj_kernel *const kernel = make_kernel(first_of, all_homes[_i]);
    int *const out = on_device(NULL, sizeof *out);
    new_context();
    CUstream foreign = new_stream();
    for (int i = 0; i < 2; i++) {
        FAILS(launch_first(kernel, foreign, out, 1), CJ_ERROR_INVALID, "another context");
        EXPECT_INTS(kernel, (2), BINDINGS(CJ_VALUE("w", 2)));
    }
}
END_TEST

#if CUDA_VERSION >= 12050
static CUstream new_green_stream(unsigned *multiprocessors) {
    CUdevResource whole;
    CUdevResource share;
    CUdevResourceDesc description = NULL;
    CUgreenCtx green = NULL;
    CUstream stream = NULL;
    CU(cuDeviceGetDevResource, 0, &whole, CU_DEV_RESOURCE_TYPE_SM);
    CU(cuDevSmResourceSplitByCount, &share, &(unsigned){1}, &whole, NULL, 0, 8);
    CU(cuDevResourceGenerateDesc, &description, &share, 1);
    CU(cuGreenCtxCreate, &green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
    CU(cuGreenCtxStreamCreate, &stream, green, CU_STREAM_NON_BLOCKING, 0);
    *multiprocessors = share.sm.smCount;
    return stream;
}

START_TEST(a_green_contexts_stream_runs_and_has_its_share_of_the_gpu) {
    cj_kernel *const kernel = make_kernel(first_of, all_homes[_i]);
    int *const out = on_device(NULL, sizeof *out);
    unsigned share = 0;
    int result = 0;
    enter_primary_context();
    CUstream green = new_green_stream(&share);
    for (int value = 1; value <= 100; value++)
        OK(launch_first(kernel, green, out, value));
    OK(cj_download(engine, &result, out, sizeof result, green));
    ck_assert_int_eq(result, 100);
    cj_occupancy whole = {.struct_size = sizeof whole};
    cj_occupancy part = whole;
    OK(cj_kernel_occupancy(kernel, CJ_LAUNCH(CJ_CONSTS(CJ_COUNT("w", 1))), &whole));
    OK(cj_kernel_occupancy(kernel, CJ_LAUNCH(CJ_CONSTS(CJ_COUNT("w", 1)), .stream = green), &part));
    ck_assert_uint_eq(part.resident_blocks * (size_t)engine->backend.gpu.multiprocessors,
                      whole.resident_blocks * share);
}
END_TEST

/* Its launches leave no event, so only the wait in cuMemFree keeps their module loaded. */
START_TEST(freeing_waits_for_a_green_contexts_stream_too) {
    cj_kernel *const kernel =
        make_kernel("__global__ void k() { for (long long t = clock64(); clock64() - t < "
                    "400000000;) {} }",
                    CJ_HOME_AUTO);
    unsigned share = 0;
    void *byte = NULL;
    enter_primary_context();
    CUstream green = new_green_stream(&share);
    OK(cj_alloc(engine, 1, &byte));
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, .stream = green)));
    OK(cj_free(engine, byte));
    CU(cuStreamQuery, green);
}
END_TEST
#endif

START_TEST(destroying_after_a_device_reset_spares_new_memory) {
    EXPECT_INTS(make_kernel(first_of, CJ_HOME_GLOBAL), (1), BINDINGS(CJ_VALUE("w", 1)));
    CU(cuDevicePrimaryCtxReset, 0);
    CUdeviceptr fresh[4] = {0};
    if (_i)
        enter_primary_context();
    for (int i = 0; _i && i < 4; i++)
        CU(cuMemAlloc, &fresh[i], 1024);
    close_engine();
    for (int i = 0; _i && i < 4; i++)
        CU(cuMemFree, fresh[i]);
    open_engine(NULL);
    EXPECT_INTS(make_kernel(first_of, CJ_HOME_AUTO), (2), BINDINGS(CJ_VALUE("w", 2)));
}
END_TEST

#define LOST(call) FAILS(call, CJ_ERROR_GPU_LOST, "an earlier kernel has faulted")

START_TEST(after_a_kernel_faults_calls_say_so_and_destroying_works) {
    cj_kernel *const kernel = _i < 4 ? make_kernel(first_of, all_homes[_i])
                                     : make_sized_kernel(first_of, CJ_SIZING_ADAPTIVE);
    int *const out = on_device(NULL, sizeof *out);
    const int w[2] = {0};
    void *more = NULL;
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL), CJ_CONSTS(CJ_ARRAY("w", w, 1)))));
    LOST(cj_sync(engine, NULL));
    for (size_t length = 1; length <= 2; length++)
        LOST(cj_launch(kernel,
                       CJ_LAUNCH(ONE_THREAD, CJ_ARGS(out), CJ_CONSTS(CJ_ARRAY("w", w, length)))));
    LOST(cj_upload(engine, out, w, sizeof *w, NULL));
    LOST(cj_alloc(engine, 4, &more));
    LOST(cj_free(engine, out));
    close_engine();
}
END_TEST

START_TEST(an_isolated_compilers_kernels_run) {
    open_engine(CJ_ENGINE(.isolate_compiler = true));
    EXPECT_INTS(_i < 4 ? make_kernel(first_of, all_homes[_i])
                       : make_sized_kernel(first_of, CJ_SIZING_ANY),
                (7), BINDINGS(CJ_VALUE("w", 7)));
}
END_TEST

START_TEST(shared_memory_above_48_kib_needs_no_opt_in) {
    cj_kernel *const kernel = make_kernel("extern __shared__ int tile[];\n__global__ void k(int "
                                          "*o, int n) { __shared__ volatile int word;\n"
                                          "  word = 1; for (int i = 0; i < n; i++) tile[i] = i; *o "
                                          "= ((volatile int *)tile)[n - 1] + word; }",
                                          CJ_HOME_AUTO);
    int *const out = on_device(NULL, sizeof *out);
    for (int words = 12288; words <= 15288; words += 3000) {
        int result = 0;
        OK(cj_launch(
            kernel, CJ_LAUNCH(ONE_THREAD, .shared_bytes = 4 * (size_t)words, CJ_ARGS(out, words))));
        OK(cj_download(engine, &result, out, sizeof result, NULL));
        ck_assert_int_eq(result, words);
    }
    FAILS(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, .shared_bytes = 1 << 24, CJ_ARGS(out, 1))),
          CJ_ERROR_LIMIT, "has room for");
}
END_TEST

START_TEST(a_cooperative_launch_fills_the_gpu_as_occupancy_suggests) {
    cj_kernel *const kernel =
        make_sized_kernel("#include <cooperative_groups.h>\nextern __constant__ int "
                          "w[];\n__global__ void k(int *o) {\n"
                          "  atomicAdd(o, w[0]); cooperative_groups::this_grid().sync();\n"
                          "  if (*(volatile int *)o != w[0] * gridDim.x * blockDim.x) o[1] = 1; }",
                          (cj_sizing)_i);
    cj_occupancy fit = {.struct_size = sizeof fit};
    OK(cj_kernel_occupancy(kernel, CJ_LAUNCH(CJ_CONSTS(CJ_COUNT("w", 1))), &fit));
    ck_assert(fit.block >= 32 && fit.block % 32 == 0 && fit.resident_blocks > 0);
    int results[2] = {0};
    int *const out = on_device(results, sizeof results);
    cj_launch_desc *const desc =
        CJ_LAUNCH(.grid = CJ_DIM(fit.resident_blocks), .block = CJ_DIM(fit.block),
                  .cooperative = true, CJ_ARGS(out), CJ_CONSTS(CJ_VALUE("w", 2)));
    OK(cj_launch(kernel, desc));
    OK(cj_download(engine, results, out, sizeof results, NULL));
    ck_assert((size_t)results[0] == 2 * fit.block * fit.resident_blocks && results[1] == 0);
    desc->grid.x++;
    FAILS(cj_launch(kernel, desc), CJ_ERROR_CUDA, "cj_kernel_occupancy");
    ck_assert_uint_eq(counters().compiles, 1);
}
END_TEST

START_TEST(a_launch_takes_a_cluster_where_the_gpu_has_them) {
    cj_kernel *const kernel = make_kernel("__global__ void k(int *o) {\n#if __CUDA_ARCH__ >= "
                                          "900\n*o = __clusterSizeInBlocks();\n#endif\n}",
                                          CJ_HOME_AUTO);
    int *const out = on_device(NULL, sizeof *out);
    int size = 0;
    const cj_status status = cj_launch(kernel, CJ_LAUNCH(.grid = CJ_DIM(4, 2), .block = CJ_DIM(32),
                                                         .cluster = CJ_DIM(2, 2), CJ_ARGS(out)));
    OK(cj_download(engine, &size, out, sizeof size, NULL));
    ck_assert(engine->backend.gpu.arch >= 90 ? status == CJ_OK && size == 4
                                             : status == CJ_ERROR_UNSUPPORTED);
}
END_TEST

/* Only these GPUs are known to have room for 16 blocks. Others run the kernel with no cluster. */
START_TEST(a_kernel_that_declares_a_large_cluster_needs_no_opt_in) {
    const int arch = engine->backend.gpu.arch;
    cj_kernel *const kernel = make_kernel("#if __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000\n"
                                          "__global__ void __cluster_dims__(16, 1, 1) k(int *o) {\n"
                                          "  *o = __clusterSizeInBlocks(); }\n"
                                          "#else\n__global__ void k(int *o) { *o = 1; }\n#endif",
                                          CJ_HOME_AUTO);
    int *const out = on_device(NULL, sizeof *out);
    int size = 0;
    OK(cj_launch(kernel, CJ_LAUNCH(.grid = CJ_DIM(32), .block = CJ_DIM(32), CJ_ARGS(out))));
    OK(cj_download(engine, &size, out, sizeof size, NULL));
    ck_assert_int_eq(size, arch == 90 || arch == 100 ? 16 : 1);
}
END_TEST

START_TEST(a_gpu_that_nvrtc_does_not_know_runs_ptx) {
    /* No architecture ends in 4, and the nearest below is one that this GPU runs. */
    engine->backend.target.arch = engine->backend.gpu.arch / 10 * 10 + 4;
    snprintf(engine->backend.target.name, sizeof engine->backend.target.name, "sm_%d",
             engine->backend.target.arch);
    cj_kernel *const kernel = make_kernel(first_of, all_homes[_i]);
    EXPECT_INTS(kernel, (5), BINDINGS(CJ_VALUE("w", 5)));
    ck_assert_str_eq(explain(kernel, BINDINGS(CJ_COUNT("w", 1)))->assembler, "the driver");
}
END_TEST

const test_entry guest_tests[] = {
    {&engines_in_two_contexts_leave_the_current_one_as_found, COUNT(all_homes)},
    {&destroying_after_a_device_reset_spares_new_memory, 2},
    {&a_stream_of_another_context_is_refused, COUNT(all_homes)},
#if CUDA_VERSION >= 12050
    {&a_green_contexts_stream_runs_and_has_its_share_of_the_gpu, COUNT(all_homes)},
    {&freeing_waits_for_a_green_contexts_stream_too, 1},
#endif
    {&an_isolated_compilers_kernels_run, 5},
    {&shared_memory_above_48_kib_needs_no_opt_in, 1},
    {&a_cooperative_launch_fills_the_gpu_as_occupancy_suggests, 3},
    {&a_launch_takes_a_cluster_where_the_gpu_has_them, 1},
    {&a_kernel_that_declares_a_large_cluster_needs_no_opt_in, 1},
    {&a_gpu_that_nvrtc_does_not_know_runs_ptx, COUNT(all_homes)},
    {0},
};

const test_entry lost_tests[] = {{&after_a_kernel_faults_calls_say_so_and_destroying_works, 5},
                                 {0}};
