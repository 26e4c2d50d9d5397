/* Kernels that do more with a constant than index it. */
#include "gpu.h"

static const struct {
    const char *source;
    int expected;
    cj_home home;
} uses[] = {
    {"__constant__ const int *p = w + 1; __global__ void k(int *o) { *o = p[1]; }", 30,
     CJ_HOME_BANK},
    {"__device__ __noinline__ int f(const int *p, int n) { return n ? *p + 2 * f(p + 1, n - 1) : "
     "0; }\n"
     "__global__ void k(int *o) { *o = f(w, CJ_LEN(w)); }",
     490, CJ_HOME_GLOBAL},
    {"__device__ __noinline__ int f(int i) { return w[i]; } __global__ void k(int *o) { *o = "
     "f(threadIdx.x + 3); }",
     40, CJ_HOME_GLOBAL},
    {"__global__ void k(int *o) { const int *volatile p = w; *o = p[2]; }", 30, CJ_HOME_BANK},
    {"__global__ void k(int *o) { *o = (threadIdx.x ? o : w)[blockIdx.x + 1]; }", 20,
     CJ_HOME_GLOBAL},
    {"__global__ void k(int *o) { int s = 0;\n#pragma unroll 1\n"
     "for (int i = blockIdx.x; i < CJ_LEN(w); i++) s += w[i]; *o = s; }",
     100, CJ_HOME_PARAMS},
    {"__global__ void k(int *o) { int t; asm(\"{ .reg .b32 w; mov.b32 w, 5; add.s32 %0, w, %1; }\" "
     ": \"=r\"(t) : \"r\"(w[1])); *o = t; }",
     25, CJ_HOME_PARAMS},
};

START_TEST(a_pointer_into_a_table_reads_the_bound_values) {
    char source[512];
    snprintf(source, sizeof source, "extern __constant__ int w[];\n%s", uses[_i].source);
    cj_kernel *const kernel = make_kernel(source, CJ_HOME_AUTO);
    const int w[] = {10, 20, 30, 40};
    EXPECT_INTS(kernel, (uses[_i].expected), BINDINGS(CJ_ARRAY("w", w, 4)));
    ck_assert_int_eq(constant_in(explain(kernel, BINDINGS(CJ_COUNT("w", 4))), "w")->home,
                     uses[_i].home);
}
END_TEST

START_TEST(a_pointer_may_choose_between_tables) {
    cj_kernel *const kernel = make_kernel("extern __constant__ int a[], b[];\n"
                                          "__global__ void k(int *o) {\n#pragma unroll 1\nfor (int "
                                          "i = threadIdx.x; i < 2; i++) o[i] = (i ? a : b)[i]; }",
                                          CJ_HOME_AUTO);
    const int values[] = {1, 2, 3, 4};
    EXPECT_INTS(kernel, (3, 2), BINDINGS(CJ_ARRAY("a", values, 2), CJ_ARRAY("b", values + 2, 2)));
}
END_TEST

typedef struct wide {
    _Alignas(32) int v[8];
} wide;

#define AFTER_ONE_FLOAT                                                                   \
    "struct alignas(32) Wide { int v[8]; };\nextern __constant__ float a[], b[]; extern " \
    "__constant__ Wide c[];\n"

START_TEST(vector_loads_are_aligned_whatever_the_lengths) {
    cj_kernel *const kernel = make_kernel(
        AFTER_ONE_FLOAT
        "__global__ void k(int *o) { int t = threadIdx.x;\n"
        "  float4 q = ((const float4 *)b)[t + 1]; Wide w = c[t + 1];\n"
        "  o[0] = a[t]; o[1] = q.x + q.y + q.z + q.w; o[2] = 0; for (int v : w.v) o[2] += v; }",
        all_homes[_i]);
    const float b[] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
    const wide c[] = {{{0}}, {{1, 2, 3, 4, 5, 6, 7, 8}}};
    EXPECT_INTS(kernel, (9, 26, 36),
                BINDINGS(CJ_VALUE("a", 9.0F), CJ_ARRAY("b", b, 9), CJ_ARRAY("c", c, 2)));
}
END_TEST

START_TEST(addresses_are_aligned_whatever_the_lengths) {
    cj_kernel *const kernel = make_kernel(
        AFTER_ONE_FLOAT
        "__global__ void k(int *o) { const void *volatile p[] = {a, b, c};\n"
        "  o[0] = (size_t)p[0] % 16; o[1] = (size_t)p[1] % 16; o[2] = (size_t)p[2] % 32; }",
        CJ_HOME_AUTO);
    const float b[5] = {0};
    const wide c = {{0}};
    EXPECT_INTS(kernel, (0, 0, 0),
                BINDINGS(CJ_VALUE("a", 9.0F), CJ_ARRAY("b", b, 5), CJ_VALUE("c", c)));
}
END_TEST

const test_entry address_tests[] = {
    {&a_pointer_into_a_table_reads_the_bound_values, COUNT(uses)},
    {&a_pointer_may_choose_between_tables, 1},
    {&vector_loads_are_aligned_whatever_the_lengths, COUNT(all_homes)},
    {&addresses_are_aligned_whatever_the_lengths, 1},
    {0},
};
