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

#define DOWN(first, step) \
    "int s = 0; for (const int *p = " first "; p >= w; p -= " step ") s = 2 * s + *p;"

static const struct {
    const char *source;
    int expected;
} walks[] = {{"__global__ void k(int *o) {" DOWN("w + 3 + threadIdx.x", "1") "*o = s; }", 490},
             {"__global__ void k(int *o) {" DOWN("w + 3", "1000 * blockDim.x") "*o = s; }", 40},
             {"__device__ __noinline__ int f(const int *w, int n) {" DOWN(
                  "w + n", "1") "return s; }\n"
                                "__global__ void k(int *o) { *o = f(w, 3 + threadIdx.x); }",
              490}};

START_TEST(a_pointer_may_step_below_its_table_in_every_home) {
    char source[512];
    snprintf(source, sizeof source, "extern __constant__ int w[];\n%s", walks[_i].source);
    /* All of it fills the bank. */
    static const int w[16384] = {10, 20, 30, 40};
    for (size_t i = 0; i < COUNT(all_homes); i++)
        if (_i < 2 || all_homes[i] != CJ_HOME_PARAMS)
            EXPECT_INTS(make_kernel(source, all_homes[i]), (walks[_i].expected),
                        BINDINGS(CJ_ARRAY("w", w, 4)));
    EXPECT_INTS(make_kernel(source, CJ_HOME_BANK), (walks[_i].expected),
                BINDINGS(CJ_ARRAY("w", w, COUNT(w))));
}
END_TEST

/* Each reads at an index that differs between threads, which would send the table to global memory.
 */
static const struct {
    const char *source, *option;
    int expected;
} pinned[] = {
    {"__global__ void k(int *o) { const int *p = w; asm(\"\" : \"+l\"(p));"
     " *o = __isGlobal(p) + p[threadIdx.x]; }",
     NULL, 10},
    {"__device__ __noinline__ int f(unsigned at) { return *(int *)__cvta_constant_to_generic(at); "
     "}\n"
     "__global__ void k(int *o) { *o = f(__cvta_generic_to_constant(w + 1)) + w[threadIdx.x]; }",
     NULL, 30},
    {"__device__ __noinline__ int f(const int *p) { unsigned volatile at = "
     "__cvta_generic_to_constant(p);"
     " return *(int *)__cvta_constant_to_generic(at + 4); }\n"
     "__global__ void k(int *o) { const int *p = w; asm(\"\" : \"+l\"(p));"
     " *o = f(p + threadIdx.x); }",
     NULL, 20},
    {"__global__ void k(int *o) { unsigned at = __cvta_generic_to_constant(w + threadIdx.x);"
     " *o = *(int *)__cvta_constant_to_generic(at + 8); }",
     "-G", 30},
};

START_TEST(a_table_stays_in_the_bank_if_the_code_can_tell) {
    char source[512];
    snprintf(source, sizeof source, "extern __constant__ int w[];\n%s", pinned[_i].source);
    cj_kernel *kernel = NULL;
    OK(cj_program_create(&program, engine,
                         CJ_PROGRAM(.source = source, .options = CJ_STRINGS(pinned[_i].option))));
    OK(cj_program_kernel(program, "k", &kernel));
    const int w[] = {10, 20, 30, 40};
    EXPECT_INTS(kernel, (pinned[_i].expected), BINDINGS(CJ_ARRAY("w", w, 4)));
    const cj_constant_report *const line =
        constant_in(explain(kernel, BINDINGS(CJ_COUNT("w", 4))), "w");
    ck_assert_int_eq(line->home, CJ_HOME_BANK);
    CONTAINS(line->reason, "need it in constant memory");
}
END_TEST

START_TEST(a_pointer_may_choose_a_table_that_inline_assembly_declares) {
    cj_kernel *const kernel = make_kernel(
        "extern __constant__ int w[];\n__global__ void k(int *o) { for (int i = 0; i < 2; i++)\n"
        "asm volatile(\"{ .const .u32 own[] = {5, 6}; .reg .b64 a; .reg .pred p; cvta.to.const.u64 "
        "a, %1;"
        " setp.ne.u32 p, %2, 0; @p mov.u64 a, own; ld.const.u32 %0, [a+4]; }\""
        " : \"=r\"(o[i]) : \"l\"(w + threadIdx.x), \"r\"(i)); }",
        CJ_HOME_AUTO);
    const int w[] = {10, 20};
    EXPECT_INTS(kernel, (20, 6), BINDINGS(CJ_ARRAY("w", w, 2)));
}
END_TEST

START_TEST(a_tensor_map_stays_in_constant_memory) {
    cj_engine_info info = {.struct_size = sizeof info};
    OK(cj_engine_get_info(engine, &info));
    /* Earlier GPUs lack the instruction, so for them it is only compiled. */
    const bool runs = strtol(info.arch + strlen("sm_"), NULL, 10) >= 90;
    if (!runs)
        open_engine(CJ_ENGINE(.arch = "sm_90"));
    cj_kernel *const kernel = make_kernel(
        "struct alignas(64) map { char bytes[128]; }; __constant__ map m;\n"
        "__global__ void k(int *o) { __shared__ alignas(128) int tile[4]; __shared__ long long b;\n"
        "unsigned t = __cvta_generic_to_shared(tile), bar = __cvta_generic_to_shared(&b);\n"
        "asm volatile(\"{ .reg .pred p; mbarrier.init.shared.b64 [%1], 1; fence.proxy.async;"
        " mbarrier.arrive.expect_tx.shared.b64 _, [%1], 16;"
        " cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%2, "
        "{4}], [%1];"
        " L: mbarrier.try_wait.parity.shared.b64 p, [%1], 0; @!p bra L; }\""
        " :: \"r\"(t), \"r\"(bar), \"l\"(&m) : \"memory\");\n"
        "o[0] = tile[0]; o[1] = tile[3]; }",
        CJ_HOME_AUTO);
    ck_assert_int_eq(constant_in(explain(kernel, BINDINGS(CJ_COUNT("m", 1))), "m")->home,
                     CJ_HOME_BANK);
    for (int base = 0; runs && base <= 100; base += 100) {
        const int values[8] = {[4] = base + 4, [7] = base + 7};
        CUtensorMap map;
        enter_primary_context();
        CU(cuTensorMapEncodeTiled, &map, CU_TENSOR_MAP_DATA_TYPE_INT32, 1,
           on_device(values, sizeof values), (const cuuint64_t[]){8}, (const cuuint64_t[]){0},
           (const cuuint32_t[]){4}, (const cuuint32_t[]){1}, CU_TENSOR_MAP_INTERLEAVE_NONE,
           CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
           CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
        EXPECT_INTS(kernel, (base + 4, base + 7), BINDINGS(CJ_BYTES("m", &map, sizeof map)));
    }
}
END_TEST

const test_entry address_tests[] = {
    {&a_pointer_may_step_below_its_table_in_every_home, COUNT(walks)},
    {&a_table_stays_in_the_bank_if_the_code_can_tell, COUNT(pinned)},
    {&a_pointer_may_choose_a_table_that_inline_assembly_declares, 1},
    {&a_tensor_map_stays_in_constant_memory, 1},
    {&a_pointer_into_a_table_reads_the_bound_values, COUNT(uses)},
    {&a_pointer_may_choose_between_tables, 1},
    {&vector_loads_are_aligned_whatever_the_lengths, COUNT(all_homes)},
    {&addresses_are_aligned_whatever_the_lengths, 1},
    {0},
};
