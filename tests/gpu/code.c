/* CJ_HOME_CODE: what a kernel sees of values that are compiled in. */
#include <stddef.h>

#include "gpu.h"

/* Odd rounds go through nvcc. */
static cj_kernel *make(const char *source, int round) {
    cj_program_destroy(program);
    OK(cj_program_create(&program, engine,
                         CJ_PROGRAM(.source = source, .home = CJ_HOME_CODE,
                                    .compiler = round % 2 ? CJ_COMPILER_NVCC : CJ_COMPILER_NVRTC)));
    return kernel_named("k");
}

typedef struct awkward {
    float quiet, signalling, minus_zero, tiny;
    double wide_nan;
    signed char small;
    short half;
    const int *pointer;
    bool flag;
} awkward;

#define AWKWARD                                                                           \
    "struct S { float quiet, signalling, minus_zero, tiny; double wide_nan; signed char " \
    "small;\n  short half; const int *pointer; bool flag; }; __constant__ S s;\n"

static const char *const copies[] = {
    AWKWARD "__global__ void k(S *out) { for (int i = 0; i < sizeof s; i++)\n"
            "  ((char *)out)[i] = ((const char *)&s)[i]; }",
    AWKWARD
    "__global__ void k(S *out) { for (int i = threadIdx.x; i < sizeof s / 4; i += blockDim.x)\n"
    "  ((float *)out)[i] = ((const float *)&s)[i]; }",
    AWKWARD "__global__ void k(S *out) { for (int i = 0; i < sizeof s / 8; i++)\n"
            "  ((double *)out)[i] = ((const double *)&s)[i];\n"
            "  volatile S *o = out; o->quiet = s.quiet; o->signalling = s.signalling;\n"
            "  o->minus_zero = s.minus_zero; o->tiny = s.tiny; o->wide_nan = s.wide_nan;\n"
            "  o->small = s.small; o->half = s.half; o->pointer = s.pointer; o->flag = s.flag; }"};

START_TEST(every_byte_is_reproduced) {
    static const uint32_t floats[] = {0x7FC12345, 0xFF800001, 0x80000000, 0x00000001};
    static const uint64_t wide_nan = 0x7FF0000000000BAD;
    awkward given;
    unsigned char seen[sizeof given];
    memset(&given, 0xA5, sizeof given);
    memcpy(&given, floats, sizeof floats);
    memcpy(&given.wide_nan, &wide_nan, sizeof wide_nan);
    given.pointer = on_device(NULL, sizeof(int));
    given.flag = true;
    run_into(make(copies[_i / 2], _i), seen, sizeof seen, BINDINGS(CJ_ARRAY("s", &given, 1)));
    ck_assert_mem_eq(seen, &given, sizeof given);
}
END_TEST

START_TEST(narrow_fields_keep_their_signs_and_a_pointer_can_be_followed) {
    cj_kernel *const kernel = make(
        AWKWARD "__device__ __noinline__ long long far() { return s.small + (long long)s.half; }\n"
                "__global__ void k(int *out) { out[0] = s.small; out[1] = (unsigned char)s.small;\n"
                "  out[2] = s.half; out[3] = far() >> 32; out[4] = s.pointer[s.flag]; }",
        _i);
    const awkward given = {.small = -3,
                           .half = -300,
                           .flag = true,
                           .pointer = on_device((const int[]){7, 8}, 2 * sizeof(int))};
    EXPECT_INTS(kernel, (-3, 253, -300, -1, 8), BINDINGS(CJ_ARRAY("s", &given, 1)));
}
END_TEST

/* Each declares two ints, which the kernel knows as W. */
static const struct {
    const char *declaration, *name;
} declarations[] = {
    {"__constant__ int w[2] = {5, 5};\n#define W w", "w"},
    {"static __device__ __constant__ int before, w[2], after = 3;\n#define W w", "w"},
    {"extern __constant__ const int w[];\n#define W w", "w"},
    {"namespace a { namespace { __constant__ int w[2]; } }\n#define W a::w", "a::w"},
    {"template <class T> __constant__ T w[2];\n#define W w<int>", "w<int>"},
    {"#define TABLE(n) extern \"C\" { __constant__ int n##_table[2]; }\nTABLE(my)\n#define W "
     "my_table",
     "my_table"}};

START_TEST(any_declaration_will_do_and_new_values_are_a_new_variant) {
    char source[512];
    snprintf(source, sizeof source,
             "%s\n__global__ void k(int *out) { out[0] = (1000 + threadIdx.x) / W[0]; out[1] = "
             "W[1 - threadIdx.x]; }",
             declarations[_i / 2].declaration);
    cj_kernel *const kernel = make(source, _i);
    const char *const name = declarations[_i / 2].name;
    int w[2] = {7, 1};
    EXPECT_INTS(kernel, (142, 1), BINDINGS(CJ_ARRAY(name, w, 2)));
    ck_assert_ptr_null(strstr(explain(kernel, BINDINGS(CJ_ARRAY(name, w, 2)))->ptx, "div."));
    w[1] = 3;
    EXPECT_INTS(kernel, (142, 3), BINDINGS(CJ_ARRAY(name, w, 2)));
    w[1] = 1;
    EXPECT_INTS(kernel, (142, 1), BINDINGS(CJ_ARRAY(name, w, 2)));
    ck_assert(counters().compiles == 2 && counters().uploads == 0);
    OK(cj_program_set(program, BINDINGS(CJ_ARRAY(name, w, 2))));
    EXPECT_INTS(kernel, (142, 1), NULL, 0);
    OK(cj_program_set_part(program, &CJ_VALUE(name, 9), 0));
    EXPECT_INTS(kernel, (111, 1), NULL, 0);
}
END_TEST

START_TEST(short_empty_and_ragged_values_are_as_in_any_home) {
    cj_kernel *const kernel = make(
        "__constant__ int w[4] = {1, 2, 3, 4}, unbound = 6, beside[2]; extern __constant__ char "
        "none[], rows[];\n"
        "__global__ void k(int *out) { out[0] = w[0]; out[1] = w[3 - threadIdx.x] * unbound;\n"
        "  out[2] = CJ_LEN(none) + beside[1]; out[3] = CJ_ROW(rows, 1)[CJ_ROW_LEN(rows, 1) - 1]; }",
        _i);
    for (int end = 4; end < 6; end++)
        EXPECT_INTS(kernel, (9, 24, 12, 'a' + end - 1),
                    BINDINGS(CJ_VALUE("w", 9), CJ_ARRAY("none", "", 0),
                             CJ_ARRAY("beside", ((const int[]){11, 12}), 2, .home = CJ_HOME_BANK),
                             CJ_RAGGED_FLAT("rows", "abcdefg", ((const int[]){0, 1, end, 7}), 3)));
}
END_TEST

START_TEST(a_loop_over_a_long_table_gives_the_same_sum) {
    static const size_t lengths[] = {1, 33, 200, 1001, 16384};
    cj_kernel *const kernel =
        make(FOLD_SOURCE
             "extern __constant__ unsigned w[];\n"
             "__global__ void k(unsigned *out) { unsigned s = threadIdx.x; FOLD(w) *out = s; }",
             0);
    unsigned sum = 0;
    run_into(kernel, &sum, sizeof sum,
             BINDINGS(CJ_ARRAY("w", (const unsigned *)noise(1), lengths[_i])));
    ck_assert_uint_eq(sum, fold(0, noise(1), lengths[_i], sizeof sum));
}
END_TEST

START_TEST(a_functions_static_is_shared_between_values) {
    cj_kernel *const kernel = make(
        "__constant__ int step;\n"
        "__global__ void k(int *out) { static int total; if (step) total = step; *out = total; }",
        _i);
    EXPECT_INTS(kernel, (5), BINDINGS(CJ_VALUE("step", 5)));
    EXPECT_INTS(kernel, (5), BINDINGS(CJ_VALUE("step", 0)));
    EXPECT_INTS(kernel, (6), BINDINGS(CJ_VALUE("step", 6)));
}
END_TEST

const test_entry code_tests[] = {
    {&every_byte_is_reproduced, 2 * COUNT(copies)},
    {&narrow_fields_keep_their_signs_and_a_pointer_can_be_followed, 2},
    {&any_declaration_will_do_and_new_values_are_a_new_variant, 2 * COUNT(declarations)},
    {&short_empty_and_ragged_values_are_as_in_any_home, 2},
    {&a_loop_over_a_long_table_gives_the_same_sum, 5},
    {&a_functions_static_is_shared_between_values, 2},
    {0},
};
