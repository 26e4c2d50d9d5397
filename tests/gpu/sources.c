/* Programs from headers, options and PTX, in every home. */
#include "gpu.h"

static cj_kernel *create(const cj_program_desc *desc, const char *name) {
    OK(cj_program_create(&program, engine, desc));
    return kernel_named(name);
}

START_TEST(toolkit_headers_work_across_sources) {
    cj_kernel *const kernel = create(
        CJ_PROGRAM(
                .home = all_homes[_i],
                CJ_HEADERS({.name = "w.h",
                            .text = "#include <stdint.h>\nextern __constant__ int32_t w[];"}),
                CJ_SOURCES(
                    {.name = "a.cu",
                     .text =
                         "#include \"w.h\"\n#include <cooperative_groups.h>\n"
                         "__device__ int mine() { return "
                         "w[cooperative_groups::this_thread_block().thread_rank() % CJ_LEN(w)]; }"},
                    {.name = "b.cu",
                     .text = "#include <cub/block/block_reduce.cuh>\n#include \"w.h\"\n#include "
                             "<cmath>\n"
                             "__global__ void k(int *o) { int s = cub::BlockReduce<int, "
                             "64>().Sum(mine()); if (!threadIdx.x) *o = s + std::floor(M_PI); }"})),
        "k");
    int result = 0;
    int *const out = on_device(NULL, sizeof result);
    OK(cj_launch(kernel, CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(64), CJ_ARGS(out),
                                   CJ_CONSTS(CJ_ARRAY("w", ((const int[]){1, 10}), 2)))));
    OK(cj_download(engine, &result, out, sizeof result, NULL));
    ck_assert_int_eq(result, 355);
}
END_TEST

START_TEST(fast_integers_have_the_hosts_layout) {
    const struct {
        uint_fast16_t a;
        int_fast32_t b;
    } w[] = {{1, 2}, {70000, -4}};
    cj_kernel *const kernel =
        create(CJ_PROGRAM(.home = all_homes[_i],
                          .source = "#include <cstdint>\n"
                                    "struct row { uint_fast16_t a; int_fast32_t b; };\n"
                                    "extern __constant__ row w[];\n"
                                    "__global__ void k(int *o) { o[0] = w[1].a; o[1] = w[1].b; "
                                    "o[2] = CJ_LEN(w); }"),
               "k");
    EXPECT_INTS(kernel, (70000, -4, 2), BINDINGS(CJ_BYTES("w", w, sizeof w)));
}
END_TEST

static const char *const options[] = {"-G", "-lineinfo", "--maxrregcount=32", "--fmad=false"};

START_TEST(options_keep_values_right) {
    cj_kernel *const kernel =
        create(CJ_PROGRAM(.options = CJ_STRINGS(options[_i]),
                          .source = "extern __constant__ float w[];\n"
                                    "__global__ void k(int *o) { const float *r = CJ_ROW(w, 1); "
                                    "o[0] = CJ_ROW_LEN(w, 1); o[1] = r[0] * r[0] + r[1] == 0; }"),
               "k");
    /* The product is exact only inside a fused multiply-add. */
    const float w[] = {0, 1 + 0x1p-13F, -(1 + 0x1p-12F)};
    int result[2];
    run_into(kernel, result, sizeof result,
             BINDINGS(CJ_RAGGED_FLAT("w", w, ((const int[]){0, 1, 3}), 2)));
    ck_assert_int_eq(result[0], 2);
    if (_i > 0)
        ck_assert_int_eq(result[1], _i == 3);
}
END_TEST

START_TEST(ptx_is_sized_and_bound_by_name) {
    cj_kernel *const kernel =
        create(CJ_PROGRAM(.source = nvcc_style_ptx, .home = all_homes[_i]), "pick");
    const int w[] = {10, 20, 30};
    int result = 0;
    int *const out = on_device(NULL, sizeof result);
    for (int length = 2; length <= 3; length++) {
        OK(cj_launch(kernel,
                     CJ_LAUNCH(ONE_THREAD, CJ_ARGS(out, length - 1),
                               CJ_CONSTS(CJ_ARRAY("geo::w", w, length), CJ_VALUE("g", 100)))));
        OK(cj_download(engine, &result, out, sizeof result, NULL));
        ck_assert_int_eq(result, 10 * length + 102);
    }
}
END_TEST

START_TEST(device_code_means_what_it_does_to_nvcc) {
    EXPECT_INTS(make_kernel(dialect_cases[_i].source, CJ_HOME_AUTO), (dialect_cases[_i].result),
                NULL, 0);
}
END_TEST

START_TEST(an_earlier_architecture_is_honoured) {
    cj_kernel *const kernel =
        create(CJ_PROGRAM(.options = CJ_STRINGS("-O3", "-std=c++11", "-arch=sm_75", "--pch"),
                          .source = "__global__ void k(int *o) { *o = __CUDA_ARCH__; }"),
               "k");
    EXPECT_INTS(kernel, (750), NULL, 0);
}
END_TEST

/* On another GPU, the option must be refused. */
START_TEST(a_program_may_ask_for_its_gpus_own_target) {
    cj_engine_info info = {.struct_size = sizeof info};
    OK(cj_engine_get_info(engine, &info));
    const cj_status status = cj_program_create(
        &program, engine,
        CJ_PROGRAM(.options = CJ_STRINGS("-arch=sm_90a"),
                   .source = "extern __constant__ int w[];\n"
                             "__global__ void __launch_bounds__(128) k(int *o) {\n"
                             "    asm volatile(\"wgmma.fence.sync.aligned;\"); *o = w[1]; }"));
    if (strcmp(info.arch, "sm_90") != 0) {
        FAILS(status, CJ_ERROR_UNSUPPORTED, "sm_90a");
        return;
    }
    cj_kernel *kernel = NULL;
    int result = 0;
    int *const out = on_device(NULL, sizeof result);
    OK(status);
    OK(cj_program_kernel(program, "k", &kernel));
    OK(cj_launch(kernel, CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(128), CJ_ARGS(out),
                                   CJ_CONSTS(CJ_ARRAY("w", ((const int[]){1, 9}), 2)))));
    OK(cj_download(engine, &result, out, sizeof result, NULL));
    ck_assert_int_eq(result, 9);
}
END_TEST

START_TEST(one_kernels_shared_memory_leaves_the_others_any_length) {
    cj_kernel *const kernel = make_sized_kernel(
        "extern __constant__ int w[];\n"
        "__global__ void tile(int *o) { __shared__ int s[CJ_LEN(w)]; *o = sizeof s; }\n"
        "__global__ void k(int *o) { const int n = CJ_LEN(w); *o = w[n - 1] + n; }",
        CJ_SIZING_ADAPTIVE);
    cj_kernel *tile = NULL;
    static const int w[] = {10, 20, 30};
    OK(cj_program_kernel(program, "tile", &tile));
    for (int n = 1; n <= 3; n++)
        EXPECT_INTS(kernel, (11 * n), BINDINGS(CJ_ARRAY("w", w, n)));
    ck_assert_uint_eq(counters().compiles, 1);
    EXPECT_INTS(tile, (12), BINDINGS(CJ_ARRAY("w", w, 3)));
}
END_TEST

const test_entry source_tests[] = {
    {&device_code_means_what_it_does_to_nvcc, DIALECT_CASES},
    {&an_earlier_architecture_is_honoured, 1},
    {&a_program_may_ask_for_its_gpus_own_target, 1},
    {&one_kernels_shared_memory_leaves_the_others_any_length, 1},
    {&toolkit_headers_work_across_sources, COUNT(all_homes)},
    {&fast_integers_have_the_hosts_layout, COUNT(all_homes)},
    {&options_keep_values_right, COUNT(options)},
    {&ptx_is_sized_and_bound_by_name, COUNT(all_homes)},
    {0},
};
