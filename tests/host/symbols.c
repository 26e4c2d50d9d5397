/* Constants by name, with no GPU. */
#include <locale.h>
#include <math.h>

#include "host.h"

static const char source[] =
    "struct Material { float a; float4 v; };\n"
    "extern __constant__ float w[], m[][4]; __constant__ int g[4] = {1, 2, 3}; __constant__ "
    "Material steel;\n"
    "static __constant__ short hidden; namespace { __constant__ char text[8] = \"abc\"; }\n"
    "const __constant__ float folded[2] = {1, 2}; template <class T> __constant__ T table[2];\n"
    "__global__ void k(float *o) { *o = w[0] + m[0][0] + table<unsigned>[1]; }\nnamespace geo { "
    "__global__ void blur() {} }";

#define EXPECT_STORED(name, type, ...)                                                      \
    do {                                                                                    \
        const type expected[] = {__VA_ARGS__};                                              \
        type got[COUNT(expected)];                                                          \
        OK(cj_program_get(program, name, got, sizeof got));                                 \
        ck_assert_int_eq(memcmp((const void *)got, (const void *)expected, sizeof got), 0); \
    } while (0)

START_TEST(symbols_are_listed_with_their_types) {
    make_program(source, CJ_HOME_AUTO);
    cj_symbol_info infos[16];
    size_t count = 0;
    OK(cj_program_symbols(program, NULL, 0, &count));
    ck_assert_uint_eq(count, 9);
    OK(cj_program_symbols(program, infos, COUNT(infos), &count));
    ck_assert_uint_eq(counters().checks, 2);
    char list[1024] = "";
    for (size_t i = 0; i < count; i++)
        sprintf(list + strlen(list), "<%s %d %s %zu %zu>", infos[i].name, infos[i].role,
                infos[i].type, infos[i].element_bytes, infos[i].count);
    static const char *const expected[] = {
        "<k 0  0 0>",           "<geo::blur 0  0 0>", "<w 2 float 4 0>",
        "<m 2 float [4] 16 0>", "<g 1 int 4 4>",      "<steel 1 Material 32 1>",
        "<hidden 1 short 2 1>", "<text 1 char 1 8>",  "<folded 4 const float 4 2>"};
    for (size_t i = 0; i < COUNT(expected); i++)
        CONTAINS(list, expected[i]);
    OK(cj_program_set(program, BINDINGS(CJ_ARRAY("w", ((const float[]){1, 2, 3}), 3))));
    OK(cj_program_symbol(program, "w", infos));
    ck_assert(infos->count == 3 && infos->bytes == 12 && infos->kind == CJ_KIND_FLOAT);
    OK(cj_program_symbol(program, "table<unsigned int>", infos));
    ck_assert_str_eq(infos->type, "unsigned int");
    FAILS(cj_program_symbol(program, "stel", infos), CJ_ERROR_NOT_FOUND, "\"steel\"");
}
END_TEST

START_TEST(initialisers_are_the_starting_values) {
    make_program(source, CJ_HOME_AUTO);
    EXPECT_STORED("g", int, 1, 2, 3, 0);
    EXPECT_STORED("folded", float, 1, 2);
    EXPECT_STORED("text", char, 'a', 'b', 'c', 0);
    OK(cj_program_set_part(program, &CJ_VALUE("g", 9), 1));
    EXPECT_STORED("g", int, 1, 9, 3, 0);
    OK(cj_program_set(program, BINDINGS(CJ_VALUE("g", 7), CJ_STRING("text", "z"))));
    EXPECT_STORED("g", int, 7, 2, 3, 0);
    EXPECT_STORED("text", char, 'z', 0, 'c', 0);
    OK(cj_program_fill(program, &CJ_ARRAY("g", ((const int[]){5, 6}), 2)));
    EXPECT_STORED("g", int, 5, 6, 5, 6);
    OK(cj_program_fill(program, &CJ_BYTES("hidden", "\1", 1)));
    EXPECT_STORED("hidden", short, 0x101);
}
END_TEST

START_TEST(an_unsized_constant_keeps_its_length) {
    make_program(source, CJ_HOME_AUTO);
    float out[4];
    FAILS(cj_program_get(program, "w", out, 4), CJ_ERROR_UNBOUND, "cj_program_set");
    FAILS(cj_program_fill(program, &CJ_VALUE("w", 1.0F)), CJ_ERROR_UNBOUND, "cj_program_set");
    OK(cj_program_set(program, BINDINGS(CJ_RAGGED_FLAT("w", ((const float[]){0, 1, 2, 3}),
                                                       ((const int[]){1, 2, 4}), 2))));
    OK(cj_program_set_part(program, &CJ_VALUE("w", 8.0F), 2));
    EXPECT_STORED("w", float, 1, 2, 8);
    FAILS(cj_program_get(program, "w", out, sizeof out), CJ_ERROR_MISMATCH, "has 12 bytes, but 16");
}
END_TEST

START_TEST(a_refused_write_changes_nothing) {
    make_program(source, CJ_HOME_AUTO);
    const int five[5] = {0};
    const struct { float a, v[4]; } unaligned = {0};
    const int int_rows[1][4] = {{0}};
    FAILS(cj_program_set(program, BINDINGS(CJ_ARRAY("g", five, 5))), CJ_ERROR_MISMATCH,
          "room for 4");
    FAILS(cj_program_set_part(program, &CJ_ARRAY("g", five, 2), 3), CJ_ERROR_MISMATCH,
          "do not fit from element 3");
    FAILS(cj_program_set_part(program, &CJ_ARRAY("g", five, 2), SIZE_MAX / 4 + 1),
          CJ_ERROR_MISMATCH, "do not fit");
    FAILS(cj_program_set_part(program, &CJ_VALUE("g", 1.0F), 0), CJ_ERROR_MISMATCH, "float");
    FAILS(cj_program_fill(program, &CJ_ARRAY("g", five, 3)), CJ_ERROR_MISMATCH, "evenly");
    FAILS(cj_program_fill(program, &CJ_VALUE("folded", 0.0F)), CJ_ERROR_UNSUPPORTED,
          "folded its values");
    FAILS(cj_program_set(program, BINDINGS(CJ_VALUE("steel", unaligned))), CJ_ERROR_MISMATCH,
          "(32 bytes)", "(20 bytes)", "alignment");
    FAILS(cj_program_set(program, BINDINGS(CJ_ARRAY("m", int_rows, 1))), CJ_ERROR_MISMATCH,
          "row of integers");
    EXPECT_STORED("g", int, 1, 2, 3, 0);
}
END_TEST

START_TEST(all_spellings_share_one_value) {
    make_program("typedef float real; template <class T> __constant__ T t = 9; inline namespace v1 "
                 "{ __constant__ int g; }\n"
                 "namespace geo { extern \"C\" { __constant__ char c[2]; } } __global__ void "
                 "k(float *o) { *o = t<float>; }",
                 CJ_HOME_AUTO);
    cj_kernel *kernel = NULL;
    OK(cj_program_kernel(program, NULL, &kernel));
    FAILS(cj_program_set(program, BINDINGS(CJ_VALUE("_Z1tIfE", 1.0F))), CJ_ERROR_NOT_FOUND,
          "give a variable template its arguments");
    OK(cj_program_set(program, BINDINGS(CJ_VALUE("t<real>", 1.0F), CJ_VALUE("g", 2))));
    OK(cj_program_set(program, &CJ_STRING("geo::c", "x"), 1));
    EXPECT_STORED("t<float>", float, 1);
    EXPECT_STORED("v1::g", int, 2);
    size_t count = 0;
    OK(cj_program_symbols(program, NULL, 0, &count));
    ck_assert_uint_eq(count, 4);
    ck_assert_uint_eq(explain(kernel, BINDINGS(CJ_VALUE("t<float>", 3.0F)))->constant_count, 1);
}
END_TEST

START_TEST(a_stand_in_length_is_never_stored) {
    make_program("extern __constant__ float w[]; __constant__ float c[2] = {0, 1.f / CJ_LEN(w)}, "
                 "z[CJ_LEN(w)], plain[1];",
                 CJ_HOME_AUTO);
    FAILS(cj_program_set_part(program, &CJ_VALUE("c", 5.0F), 0), CJ_ERROR_UNBOUND,
          "store that first");
    FAILS(cj_program_fill(program, &CJ_VALUE("z", 5.0F)), CJ_ERROR_UNBOUND, "store that first");
    OK(cj_program_fill(program, &CJ_VALUE("plain", 5.0F)));
    OK(cj_program_set(program, BINDINGS(CJ_ARRAY("w", ((const float[4]){0}), 4))));
    OK(cj_program_set_part(program, &CJ_VALUE("c", 5.0F), 0));
    EXPECT_STORED("c", float, 5, 0.25F);
}
END_TEST

static void set_own_element(int index) {
    for (int value = 1; value <= 500; value++)
        OK(cj_program_set_part(program, &CJ_VALUE("g", value), (size_t)index));
}

START_TEST(parts_set_at_once_are_all_kept) {
    make_program(source, CJ_HOME_AUTO);
    run_threads(4, set_own_element);
    EXPECT_STORED("g", int, 500, 500, 500, 500);
}
END_TEST

START_TEST(bad_ragged_bindings_name_the_row) {
    make_program(source, CJ_HOME_AUTO);
    const float row[4] = {0};
    const float *const rows[] = {row, NULL};
#define SET(binding) cj_program_set(program, BINDINGS(binding))
    FAILS(SET(CJ_RAGGED("w", rows, ((const int[]){1, -1}), 2)), CJ_ERROR_INVALID,
          "row 1 of \"w\" has a negative length");
    FAILS(SET(CJ_RAGGED("w", rows, ((const size_t[]){1, 1}), 2)), CJ_ERROR_INVALID, "row 1",
          "null pointer");
    FAILS(SET(CJ_RAGGED_FLAT("w", row, ((const int[]){0, 3, 2}), 2)), CJ_ERROR_INVALID, "row 1",
          "must not decrease");
    FAILS(SET(CJ_RAGGED_FLAT("w", row, ((const int[]){-2, -1}), 1)), CJ_ERROR_INVALID, "row 0");
    FAILS(SET(CJ_RAGGED("w", rows, (const int *)NULL, 2)), CJ_ERROR_INVALID, "lengths or offsets");
    FAILS(SET(CJ_RAGGED("m", rows, ((const int[]){4}), 1)), CJ_ERROR_MISMATCH, "whole elements");
    FAILS(SET(CJ_RAGGED_FLAT("g", ((const int[]){1}), ((const int[]){0, 1}), 1)), CJ_ERROR_MISMATCH,
          "cannot be ragged");
    OK(SET(CJ_RAGGED("w", rows, ((const int[]){4, 0}), 2)));
    cj_kernel *const kernel = make_kernel(
        "extern __constant__ float w[]; __global__ void k(float *o) { *o = CJ_ROW(w, 0)[0]; }",
        CJ_HOME_AUTO);
    FAILS(cj_explain(kernel, BINDINGS(CJ_ARRAY("w", row, 4)), &(cj_report *){NULL}),
          CJ_ERROR_MISMATCH, "CJ_RAGGED");
    FAILS(cj_explain(kernel, NULL, 0, &(cj_report *){NULL}), CJ_ERROR_UNBOUND, "\"w\"");
}
END_TEST

START_TEST(scalars_are_declared_and_checked) {
    static const char text[] =
        "extern __constant__ float m[][WIDTH]; __global__ void k(float *o) { *o = m[1][0]; }";
    OK(cj_program_create(&program, engine,
                         CJ_PROGRAM(.source = text, CJ_SCALARS(CJ_SCALAR("WIDTH", 2)))));
    cj_symbol_info info;
    for (int width = 2; width <= 3; width++) {
        OK(cj_program_set(program, BINDINGS(CJ_SCALAR("WIDTH", width))));
        OK(cj_program_symbol(program, "m", &info));
        ck_assert_uint_eq(info.element_bytes, 4 * (size_t)width);
    }
    EXPECT_STORED("WIDTH", int, 3);
    FAILS(SET(CJ_SCALAR("WIDHT", 2)), CJ_ERROR_NOT_FOUND, "CJ_SCALARS");
    FAILS(SET(CJ_SCALAR("WIDTH", 2.0F)), CJ_ERROR_MISMATCH, "an integer", "cast");
    FAILS(SET(CJ_VALUE("WIDTH", 2)), CJ_ERROR_MISMATCH, "CJ_SCALAR");
    FAILS(SET(CJ_SCALAR("WIDTH", text)), CJ_ERROR_INVALID, "integer, float or double");
    cj_program *other = NULL;
    FAILS(cj_program_create(&other, engine,
                            CJ_PROGRAM(.source = text, CJ_SCALARS(CJ_SCALAR("A 1\nint", 2)))),
          CJ_ERROR_INVALID, "identifier");
}
END_TEST

START_TEST(scalars_keep_their_bits_in_any_locale) {
    /* .ci/run provides this locale. Without it, the test still checks the bits. */
    ck_assert(setlocale(LC_ALL, "de_DE.UTF-8") || !getenv("CONSTJIT_REQUIRE_LOCALE"));
    OK(cj_program_create(
        &program, engine,
        CJ_PROGRAM(
                .source =
                    "#define BITS(x, bits) static_assert(__builtin_bit_cast(decltype(bits), x) == "
                    "bits, #x);\n"
                    "BITS(HALF, 0x3fc00000U) BITS(INF, 0xff800000U) BITS(ZERO, "
                    "0x8000000000000000ULL) BITS(TINY, 1U) BITS(NOT, 0x7fc00000U)\n"
                    "BITS(LEAST, 0x80000000U) BITS(LONG, 0x8000000000000000ULL) BITS(MOST, ~0ULL)\n"
                    "#if SMALL != -3 || !FLAG\n#error\n#endif\n__global__ void k() {}",
                CJ_SCALARS(CJ_SCALAR("HALF", 1.5F), CJ_SCALAR("INF", -INFINITY),
                           CJ_SCALAR("ZERO", -0.0), CJ_SCALAR("TINY", 0x1p-149F),
                           CJ_SCALAR("NOT", NAN), CJ_SCALAR("LEAST", INT32_MIN),
                           CJ_SCALAR("LONG", INT64_MIN), CJ_SCALAR("MOST", UINT64_MAX),
                           CJ_SCALAR("SMALL", (signed char)-3), CJ_SCALAR("FLAG", (bool)true)))));
    cj_kernel *kernel = NULL;
    OK(cj_program_kernel(program, "k", &kernel));
    CONTAINS(explain(kernel, NULL, 0)->source,
             "#define HALF __builtin_bit_cast(float, 0x3fc00000U)\n");
    FAILS(cj_explain(kernel, BINDINGS(CJ_SCALAR("ZERO", 0.0)), &(cj_report *){NULL}),
          CJ_ERROR_COMPILE, "ZERO");
}
END_TEST

START_TEST(a_kernel_describes_its_arguments) {
    cj_kernel *const kernel = make_kernel(
        "extern __constant__ int w[];\n"
        "__global__ void k(const double *o, unsigned short n, float4 v) { if (*w) __trap(); }",
        CJ_HOME_AUTO);
    const cj_launch_desc *const desc = CJ_LAUNCH(CJ_CONSTS(CJ_COUNT("w", 2)));
    cj_arg args[3] = {{0}};
    size_t count = 0;
    OK(cj_kernel_args(kernel, desc, args, 2, &count));
    ck_assert(count == 3 && args[2].size == 0);
    OK(cj_kernel_args(kernel, desc, args, 3, &count));
    ck_assert(args[0].kind == CJ_KIND_POINTER && args[0].reserved == CJ_POINTEE(CJ_KIND_FLOAT, 8));
    ck_assert(args[1].kind == CJ_KIND_UNSIGNED && args[1].size == 2 && args[1].reserved == 0);
    ck_assert(args[2].kind == CJ_KIND_STRUCT && args[2].size == 16);
    FAILS(cj_kernel_args(kernel, CJ_LAUNCH(), args, 3, &count), CJ_ERROR_UNBOUND, "\"w\"");
}
END_TEST

START_TEST(an_expression_is_compiled_once_for_a_cache) {
    uint64_t size = 0;
    for (uint64_t round = 0; round < 2; round++, size = 0) {
        reopen_with_cache();
        make_program(source, CJ_HOME_AUTO);
        OK(cj_program_evaluate(program, "typedef Material pair[2];", "sizeof(pair)", &size, 8));
        ck_assert_uint_eq(size, 64);
        ck_assert_uint_eq(counters().checks, 1 - round);
    }
    FAILS(cj_program_evaluate(program, NULL, "1", &size, 8), CJ_ERROR_MISMATCH, "has 4 bytes");
    FAILS(cj_program_evaluate(program, NULL, "sizeof(Wood)", &size, 8), CJ_ERROR_COMPILE, "Wood");
    make_program(nvcc_style_ptx, CJ_HOME_AUTO);
    FAILS(cj_program_evaluate(program, NULL, "1", &size, 4), CJ_ERROR_UNSUPPORTED, "PTX");
}
END_TEST

const test_entry symbol_tests[] = {
    {&a_kernel_describes_its_arguments, 1},
    {&an_expression_is_compiled_once_for_a_cache, 1},
    {&symbols_are_listed_with_their_types, 1},
    {&initialisers_are_the_starting_values, 1},
    {&an_unsized_constant_keeps_its_length, 1},
    {&a_refused_write_changes_nothing, 1},
    {&all_spellings_share_one_value, 1},
    {&a_stand_in_length_is_never_stored, 1},
    {&parts_set_at_once_are_all_kept, 1},
    {&bad_ragged_bindings_name_the_row, 1},
    {&scalars_are_declared_and_checked, 1},
    {&scalars_keep_their_bits_in_any_locale, 1},
    {0},
};
