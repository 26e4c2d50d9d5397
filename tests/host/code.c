/* CJ_HOME_CODE: what the compilers make of values, and what cannot go there. */
#include "host.h"

static const char *ptx_for(cj_kernel *kernel, int divisor) {
    const cj_report *const report = explain(kernel, BINDINGS(CJ_VALUE("n", divisor)));
    ck_assert_int_eq(constant_in(report, "n")->home, CJ_HOME_CODE);
    ck_assert_ptr_null(strstr(report->ptx, "ld.const"));
    return report->ptx;
}

#define BODY "(int *o) { *o /= n; }\n"

static const char *const kernels[] = {
    "__global__ void k" BODY,
    "__global__ void k(int *o); /* k() { */ void __global__ __launch_bounds__(64)\nk\n" BODY,
    "#define KERNEL extern \"C\" __global__ void\nKERNEL k" BODY,
    "#include \"kernel.h\"",
    "__device__ int f(int x) { int m = n; __syncthreads(); return x / m; }\n"
    "__global__ void k(int *o) { if (*o) *o = f(*o); }",
    "__global__ void k(int *o) { *o = 1 << threadIdx.x / n; }"};

START_TEST(the_front_end_sees_the_values) {
    char source[512];
    snprintf(source, sizeof source, "__constant__ int n;\n%s", kernels[_i]);
    OK(cj_program_create(
        &program, engine,
        CJ_PROGRAM(.source = source, .home = CJ_HOME_CODE,
                   CJ_HEADERS({.name = "kernel.h", .text = "__global__ void k" BODY}))));
    ck_assert_ptr_null(strstr(ptx_for(kernel_named("k"), 7), "div."));
}
END_TEST

static const char *const hidden_kernels[] = {
    "__constant__ int n;\n#define NAMED(x) __global__ void x" BODY "NAMED(k)",
    "__constant__ int n; namespace other { __device__ constexpr int k(int x) { return x; } }\n"
    "static_assert(other::k(1), \"\"); __global__ void k" BODY,
    ".version 8.0\n.target sm_90\n.address_size 64\n.const .s32 n;\n"
    ".entry k(.param .u64 o) { .reg .b64 %rd<3>; .reg .pred %p; ld.param.u64 %rd1, [o];\n"
    "setp.ne.u64 %p, %rd1, 0; @%p ld.const.s32 %rd2, [n]; st.u64 [%rd1], %rd2; }"};

START_TEST(the_assembler_has_them_where_the_front_end_cannot) {
    CONTAINS(ptx_for(make_kernel(hidden_kernels[_i], CJ_HOME_CODE), -9),
             _i < 2 ? ", 0xFFFFFFF7;" : "@%p mov.b64 %rd2, 0xFFFFFFFFFFFFFFF7;");
}
END_TEST

START_TEST(an_unbound_constant_is_not_taken_for_its_namesake) {
    cj_kernel *const kernel =
        make_kernel("__constant__ int n, x = 1;\n"
                    "namespace { __constant__ int x = 2; __device__ int get() { return x; } }\n"
                    "__global__ void k(int *o) { o[0] = get(); o[1] = ::x; o[2] = n; }",
                    CJ_HOME_CODE);
    const char *const ptx = ptx_for(kernel, 3);
    CONTAINS(ptx, ", 0x1;");
    CONTAINS(ptx, ", 0x2;");
}
END_TEST

static const struct {
    const char *statement, *instruction;
    int n;
} undefined[] = {{"*o = *o << n | *o >> (32 - n);", "sh", 0},
                 {"*o &= (1u << n) - 1;", "shl.", 32},
                 {"for (int i = n; i > 30; i--) *o += *o >> i;", "shr.", 32},
                 {"*o %= n;", "rem.", 0},
                 {"*o = (int)(n * 1e9f);", "cvt.rzi", 9}};

START_TEST(what_only_the_gpu_defines_is_left_to_it) {
    char source[256];
    snprintf(source, sizeof source, "__constant__ int n; __global__ void k(unsigned *o) { %s }",
             undefined[_i].statement);
    CONTAINS(strstr(ptx_for(make_kernel(source, CJ_HOME_CODE), undefined[_i].n), ".entry"),
             undefined[_i].instruction);
}
END_TEST

static const char horner[] =
    "extern __constant__ float w[]; __global__ void k(float *o) { float r = 0;\n"
    "  for (int i = CJ_LEN(w) - 1; i >= 0; i--) r = r * *o + w[i]; *o = r; }";

START_TEST(a_loop_gets_each_element_as_a_number) {
    float w[512] = {[300] = 1.5F};
    const cj_report *const report =
        explain(make_kernel(horner, CJ_HOME_CODE), BINDINGS(CJ_ARRAY("w", w, COUNT(w))));
    CONTAINS(report->ptx, ", 0x3FC00000;");
    ck_assert_uint_eq(report->param_bytes, sizeof(float *));
}
END_TEST

START_TEST(what_cannot_go_there_is_refused_with_the_reason) {
    static const float w[16385];
    cj_kernel *const kernel = make_kernel(horner, CJ_HOME_CODE);
#define WARM(binding) cj_warm(kernel, CJ_WARM(CJ_CONSTS(binding), .background = _i))
    FAILS(WARM(CJ_COUNT("w", 4)), CJ_ERROR_INVALID, "\"w\"", "needs its values");
    FAILS(WARM(CJ_ARRAY("w", w, 4, .memory = CJ_MEMORY_DEVICE)), CJ_ERROR_UNSUPPORTED,
          "device memory");
    FAILS(WARM(CJ_ARRAY("w", w, COUNT(w))), CJ_ERROR_LIMIT, "65,540", "65,536");
    FAILS(cj_warm(
              make_kernel("__constant__ float w[20000]; __global__ void k(float *o) { *o = w[1]; }",
                          CJ_HOME_CODE),
              CJ_WARM(CJ_CONSTS(CJ_ARRAY("w", w, 2)))),
          CJ_ERROR_LIMIT, "80,000");
    FAILS(cj_warm(make_sized_kernel(horner, CJ_SIZING_ANY),
                  CJ_WARM(CJ_CONSTS(CJ_ARRAY("w", w, 4, .home = CJ_HOME_CODE)))),
          CJ_ERROR_UNSUPPORTED, "forced to code");
    FAILS(cj_warm(
              make_kernel(
                  "__constant__ float w; __global__ void k(void (*f)(float)) { f(w); }\n"
                  "__device__ void g(float) {} __global__ void give(void (**f)(float)) { *f = g; }",
                  CJ_HOME_CODE),
              CJ_WARM(CJ_CONSTS(CJ_ARRAY("w", w, 1)))),
          CJ_ERROR_UNSUPPORTED, "function's address");
}
END_TEST

START_TEST(the_disk_cache_tells_values_apart) {
    for (int round = 0; round < 2; round++) {
        reopen_with_cache();
        cj_kernel *const kernel = make_kernel(horner, CJ_HOME_CODE);
        for (int i = 0; i <= round; i++) {
            float w[] = {1, (float)i};
            OK(cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_ARRAY("w", w, 2)), .background = round)));
            explicit_bzero(w, sizeof w);
        }
        OK(cj_engine_wait(engine));
        ck_assert(counters().compiles == 1 && counters().cached == (uint64_t)round);
    }
}
END_TEST

const test_entry code_tests[] = {
    {&the_front_end_sees_the_values, COUNT(kernels)},
    {&the_assembler_has_them_where_the_front_end_cannot, COUNT(hidden_kernels)},
    {&an_unbound_constant_is_not_taken_for_its_namesake, 1},
    {&what_only_the_gpu_defines_is_left_to_it, COUNT(undefined)},
    {&a_loop_gets_each_element_as_a_number, 1},
    {&what_cannot_go_there_is_refused_with_the_reason, 2},
    {&the_disk_cache_tells_values_apart, 1},
    {0},
};
