/* Where real compiles put constants. */
#include "host.h"

static const struct {
    const char *source, *reason;
} escapes[] = {
    {"__constant__ const float *p = w; __global__ void k(float *o) { *o = p[1]; }", "initialiser"},
    {"__device__ __noinline__ float sum(const float *p, int n) { return n ? p[n] * sum(p, n - 1) + "
     "1 : 0; }\n"
     "__global__ void k(float *o) { *o = sum(w, *o); }",
     "function"},
    {"__global__ void k(const float **o) { *o = w; }", "address"},
    {"__global__ void k() { printf(\"%s\", (const char *)w); }", "address"},
    {"__global__ void k(float *o, int i) { *o = (i > 9 ? w : o)[i]; }", "address"},
};

START_TEST(an_escaping_address_cannot_go_to_params_or_shared_memory) {
    char source[512];
    snprintf(source, sizeof source, "extern __constant__ float w[];\n%s", escapes[_i].source);
    cj_kernel *const kernel = make_kernel(source, CJ_HOME_AUTO);
    const cj_constant_report *const w =
        constant_in(explain(kernel, BINDINGS(CJ_COUNT("w", 4))), "w");
    /* The first cannot move at all, and the second is seen to be read uniformly. */
    ck_assert_int_eq(w->home, _i < 2 ? CJ_HOME_BANK : CJ_HOME_GLOBAL);
    CONTAINS(w->reason, _i < 2 ? escapes[_i].reason : "different addresses");
    cj_report *report = NULL;
    FAILS(cj_explain(kernel, BINDINGS(CJ_COUNT("w", 4, .home = CJ_HOME_PARAMS)), &report),
          CJ_ERROR_UNSUPPORTED, "\"w\" cannot move to params", escapes[_i].reason, "auto");
    FAILS(cj_explain(kernel, BINDINGS(CJ_COUNT("w", 4, .home = CJ_HOME_SHARED)), &report),
          CJ_ERROR_UNSUPPORTED, "\"w\" cannot move to shared memory", escapes[_i].reason, "auto");
    if (_i == 0)
        FAILS(cj_explain(kernel, BINDINGS(CJ_COUNT("w", 4, .home = CJ_HOME_GLOBAL)), &report),
              CJ_ERROR_UNSUPPORTED, "\"w\" cannot move to global memory", "initialiser");
}
END_TEST

START_TEST(each_home_gets_an_exact_declaration_and_its_assembler) {
    cj_kernel *const kernel =
        make_kernel("extern __constant__ short w[];\n"
                    "__device__ float at(const short *p, int i) { return p[i]; }\n__global__ void "
                    "k(float *o) { *o = at(w, *o); }",
                    forced_homes[_i]);
    const cj_report *const report = explain(kernel, BINDINGS(CJ_COUNT("w", 37)));
    const cj_constant_report *const w = constant_in(report, "w");
    ck_assert_int_eq(w->home, forced_homes[_i]);
    ck_assert(w->count == 37 && w->element_bytes == 2 && w->bytes == 74);
    ck_assert_str_eq(w->declaration,
                     _i ? ".param .align 16 .b8 w[74]" : ".const .align 16 .b8 w[74]");
    CONTAINS(report->ptx, w->declaration);
    ck_assert_int_eq(strstr(report->ptx, "ld.const") == NULL, _i);
    const bool have_link =
        cj_library_get_info(CJ_LIBRARY_NVJITLINK,
                            &(cj_library_info){.struct_size = sizeof(cj_library_info)}) == CJ_OK;
    ck_assert_str_eq(report->assembler, _i && have_link ? "nvJitLink" : "NVRTC");
}
END_TEST

START_TEST(a_kernel_that_divides_is_assembled_whole) {
    cj_kernel *const kernel =
        make_kernel("extern __constant__ float w[]; __global__ void k(float *o) { *o /= w[0]; }",
                    CJ_HOME_PARAMS);
    ck_assert_str_eq(explain(kernel, BINDINGS(CJ_COUNT("w", 1)))->assembler, "NVRTC");
}
END_TEST

START_TEST(homes_are_per_constant) {
    cj_kernel *const kernel =
        make_kernel("extern __constant__ float a[], b[], idle[]; __constant__ int g[2] = {1, 2};\n"
                    "__global__ void k(float *o, int i) { *o = a[i] + b[i] + g[i]; }",
                    CJ_HOME_BANK);
    const cj_report *const report =
        explain(kernel, BINDINGS(CJ_COUNT("a", 1, .home = CJ_HOME_PARAMS), CJ_COUNT("b", 1),
                                 CJ_COUNT("idle", 1 << 20)));
    ck_assert_int_eq(constant_in(report, "a")->home, CJ_HOME_PARAMS);
    ck_assert_int_eq(constant_in(report, "b")->home, CJ_HOME_BANK);
    ck_assert_int_eq(constant_in(report, "idle")->reads, CJ_READS_UNUSED);
    ck_assert_uint_eq(constant_in(report, "g")->count, 2);
}
END_TEST

START_TEST(an_overfull_bank_lists_each_table_and_the_padding) {
    cj_kernel *const kernel =
        make_kernel("extern __constant__ char a[], c[]; extern __constant__ double b[];\n"
                    "__global__ void k(double *o, int i) { *o = a[i] + b[i] + c[i]; }",
                    CJ_HOME_BANK);
    cj_report *report = NULL;
    FAILS(cj_explain(kernel, BINDINGS(CJ_COUNT("a", 1), CJ_COUNT("b", 8191), CJ_COUNT("c", 7)),
                     &report),
          CJ_ERROR_LIMIT, "65,536-byte bank", "\"a\" 1, \"b\" 65,528, \"c\" 7, padding 23", "auto");
    ck_assert_uint_eq(
        explain(kernel, BINDINGS(CJ_COUNT("a", 1), CJ_COUNT("b", 8188), CJ_COUNT("c", 16)))
            ->bank_bytes,
        65536);
}
END_TEST

START_TEST(another_kernels_tables_take_no_room) {
    cj_kernel *const kernel =
        make_kernel("__constant__ char big[60000]; extern __constant__ char w[];\n"
                    "__global__ void k(char *o) { *o = w[*o]; }\n__global__ void other(char *o) { "
                    "*o = big[*o]; }",
                    CJ_HOME_AUTO);
    ck_assert_uint_eq(explain(kernel, BINDINGS(CJ_COUNT("w", 60000)))->bank_bytes, 60000);
}
END_TEST

START_TEST(quotes_and_operands_survive_nvrtc_as_assembler) {
    cj_kernel *const kernel = make_kernel(
        "extern __constant__ float w[];\n__global__ void k(float *o) {\n"
        "  asm volatile(\"// \\\"quoted\\\" \\\\ \\?\\?/ $0 {a|b}\");\n#pragma unroll 1\n"
        "  for (int i = 0; i < CJ_LEN(w); i++) o[i] = sinf(w[i]);\n}",
        CJ_HOME_BANK);
    const cj_report *const report = explain(kernel, BINDINGS(CJ_COUNT("w", 9)));
    CONTAINS(report->ptx, "\"quoted\"");
    ck_assert_str_eq(report->assembler, "NVRTC");
}
END_TEST

START_TEST(an_assembler_error_is_reported) {
    cj_kernel *const kernel =
        make_kernel("__global__ void k() { asm volatile(\"nonsense;\"); }", CJ_HOME_AUTO);
    cj_report *report = NULL;
    FAILS(cj_explain(kernel, NULL, 0, &report), CJ_ERROR_COMPILE, "did not assemble", "nonsense");
}
END_TEST

START_TEST(a_functions_own_constant_is_reported_by_its_name_in_bytes) {
    const cj_report *const report = explain(
        make_kernel("__constant__ double c[3]; namespace std { __constant__ short g[2]; }\n"
                    "__global__ void k(float *o) { static __constant__ float c[8] = {1, 2};\n"
                    "*o = c[(int)*o] + std::g[(int)*o]; }",
                    CJ_HOME_AUTO),
        NULL, 0);
    const cj_constant_report *const own = constant_in(report, "c");
    ck_assert(own->count == 32 && own->element_bytes == 1 && own->bytes == 32);
    ck_assert_uint_eq(constant_in(report, "std::g")->count, 2);
}
END_TEST

START_TEST(a_table_beyond_its_share_of_the_shared_modules_bank_is_not_explained_as_fitting) {
    cj_kernel *const kernel = make_kernel(
        "extern __constant__ int w[];\n"
        "__device__ int f() { const int *p = w; asm(\"\" : \"+l\"(p)); return __isGlobal(p); }\n"
        "__device__ int (*chosen)() = f; __global__ void k(int *o) { *o = chosen(); }",
        CJ_HOME_AUTO);
    cj_report *report = NULL;
    (void)explain(kernel, BINDINGS(CJ_COUNT("w", 16000)));
    FAILS(cj_explain(kernel, BINDINGS(CJ_COUNT("w", 20000)), &report), CJ_ERROR_LIMIT,
          "80,000 bytes", "shared module");
}
END_TEST

/* CUDA 12.4's assembler leaves this limit to the driver. */
static bool limits_shared_memory(void) {
    cj_library_info nvrtc = {.struct_size = sizeof nvrtc};
    OK(cj_library_get_info(CJ_LIBRARY_NVRTC, &nvrtc));
    return nvrtc.major > 12;
}

START_TEST(a_kernel_whose_shared_memory_is_full_is_told_what_constjit_adds) {
    cj_kernel *const kernel = make_kernel(
        "extern __constant__ int w[]; __device__ int f() { return w[0]; }\n"
        "__device__ int (*chosen)() = f;\n"
        "__global__ void k(int *o) { __shared__ int s[12288]; s[*o] = chosen(); *o = s[o[1]]; }",
        CJ_HOME_AUTO);
    cj_report *report = NULL;
    const cj_status status = cj_explain(kernel, BINDINGS(CJ_COUNT("w", 1)), &report);
    cj_report_destroy(report);
    if (status != CJ_OK || limits_shared_memory())
        FAILS(status, CJ_ERROR_COMPILE, "too much shared data", "adds 8 bytes",
              "extern __shared__");
}
END_TEST

START_TEST(a_table_in_shared_memory_is_copied_before_any_thread_can_return) {
    cj_kernel *const kernel =
        make_kernel("extern __constant__ short w[];\n"
                    "__global__ void k(int *o) { if (o[threadIdx.x]) return; *o = w[o[1]]; }",
                    CJ_HOME_SHARED);
    const cj_report *const report = explain(kernel, BINDINGS(CJ_COUNT("w", 37)));
    const cj_constant_report *const w = constant_in(report, "w");
    ck_assert(w->home == CJ_HOME_SHARED && w->bytes == 74 && !w->constant_loads);
    ck_assert_str_eq(w->declaration, ".shared .align 16 .b8 w[74]");
    CONTAINS(report->ptx, w->declaration);
    CONTAINS(report->ptx, "bar.sync");
    CONTAINS(strstr(report->ptx, "bar.sync"), "ld.shared");
    ck_assert(strstr(report->ptx, "bar.sync") < strstr(report->ptx, "ld.global.u32"));
}
END_TEST

START_TEST(shared_memory_takes_48_kib_of_tables) {
    cj_kernel *const kernel = make_kernel(
        "extern __constant__ char a[], b[]; __global__ void k(int *o) { *o = a[*o] + b[*o]; }",
        CJ_HOME_SHARED);
    cj_report *report = NULL;
    FAILS(cj_explain(kernel, BINDINGS(CJ_COUNT("a", 49136), CJ_COUNT("b", 17)), &report),
          CJ_ERROR_LIMIT, "\"b\"", "49,168 bytes", "49,152", "auto");
    report = explain(kernel, BINDINGS(CJ_COUNT("a", 49136), CJ_COUNT("b", 16)));
    ck_assert_int_eq(constant_in(report, "b")->home, CJ_HOME_SHARED);
}
END_TEST

START_TEST(a_table_that_does_not_fit_beside_the_kernels_shared_memory_is_named) {
    cj_kernel *const kernel = make_kernel(
        "extern __constant__ int w[];\n"
        "__global__ void k(int *o) { __shared__ int s[12000]; s[*o] = w[*o]; *o = s[o[1]]; }",
        CJ_HOME_SHARED);
    cj_report *report = explain(kernel, BINDINGS(CJ_COUNT("w", 288)));
    ck_assert_int_eq(constant_in(report, "w")->home, CJ_HOME_SHARED);
    const cj_status status = cj_explain(kernel, BINDINGS(CJ_COUNT("w", 300)), &report);
    cj_report_destroy(report);
    if (status != CJ_OK || limits_shared_memory())
        FAILS(status, CJ_ERROR_COMPILE, "\"w\" takes 1,200 bytes of shared memory", "auto");
}
END_TEST

START_TEST(a_table_that_is_forced_to_shared_memory_needs_a_length) {
    cj_kernel *const kernel = make_sized_kernel(
        "extern __constant__ int w[]; __global__ void k(int *o) { *o = w[*o]; }", CJ_SIZING_ANY);
    cj_report *report = NULL;
    FAILS(cj_explain(kernel, BINDINGS(CJ_COUNT("w", 4, .home = CJ_HOME_SHARED)), &report),
          CJ_ERROR_UNSUPPORTED, "no any-length variant", "\"w\"");
}
END_TEST

const test_entry home_tests[] = {
    {&an_escaping_address_cannot_go_to_params_or_shared_memory, COUNT(escapes)},
    {&each_home_gets_an_exact_declaration_and_its_assembler, 2},
    {&a_kernel_that_divides_is_assembled_whole, 1},
    {&homes_are_per_constant, 1},
    {&an_overfull_bank_lists_each_table_and_the_padding, 1},
    {&another_kernels_tables_take_no_room, 1},
    {&quotes_and_operands_survive_nvrtc_as_assembler, 1},
    {&an_assembler_error_is_reported, 1},
    {&a_functions_own_constant_is_reported_by_its_name_in_bytes, 1},
    {&a_table_beyond_its_share_of_the_shared_modules_bank_is_not_explained_as_fitting, 1},
    {&a_kernel_whose_shared_memory_is_full_is_told_what_constjit_adds, 1},
    {&a_table_in_shared_memory_is_copied_before_any_thread_can_return, 1},
    {&shared_memory_takes_48_kib_of_tables, 1},
    {&a_table_that_does_not_fit_beside_the_kernels_shared_memory_is_named, 1},
    {&a_table_that_is_forced_to_shared_memory_needs_a_length, 1},
    {0},
};
