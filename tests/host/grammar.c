/* PTX as people write it, against what the assembler makes of it. */
#include <elf.h>

#include "compile/compile.h"
#include "host.h"

#define HEADER ".version 8.0\n.target sm_90\n.address_size 64\n.file 1 \"a.cu\"\n"
#define KERNEL ".visible .entry k(.param .u64 o)"
#define START "{ .reg .b32 r, i; .reg .b64 a, j; .reg .pred p; ld.param.u64 a, [o];\n"
#define END "\nst.global.u32 [a], r; ret; }"

static cj_arena arena;

static const cj_image *compile_unbound(const char *text) {
    static const cj_target target = {.name = "sm_90", .arch = 90};
    const cj_request request = {.source = &(cj_source){.text = text, .is_ptx = true},
                                .target = &target,
                                .logger = &(cj_logger){0},
                                .kernel = "k",
                                .spec = &(cj_spec){0}};
    cj_built built = {0};
    OK(cj_compile(&arena, &request, &built));
    return built.image;
}

/* The constant's symbol in the cubin, and its bytes. */
static const Elf64_Sym *find_symbol(const cj_image *image, const char *name, const char **bytes) {
    const char *const file = cj_image_at(image, image->cubin);
    const Elf64_Ehdr *const elf = (const Elf64_Ehdr *)file;
    const Elf64_Shdr *const sections = (const Elf64_Shdr *)(file + elf->e_shoff);
    for (const Elf64_Shdr *table = sections; table < sections + elf->e_shnum; table++)
        for (size_t at = 0; table->sh_type == SHT_SYMTAB && at < table->sh_size;
             at += sizeof(Elf64_Sym)) {
            const Elf64_Sym *const symbol = (const Elf64_Sym *)(file + table->sh_offset + at);
            if (strcmp(file + sections[table->sh_link].sh_offset + symbol->st_name, name) == 0) {
                *bytes = file + sections[symbol->st_shndx].sh_offset + symbol->st_value;
                return symbol;
            }
        }
    ck_abort_msg("the cubin has no %s", name);
    abort();
}

static void expect_as_assembled(const char *declaration) {
    const char *const text =
        cj_format(&arena, HEADER "%s\n" KERNEL START "mov.u32 r, v;" END, declaration);
    const char *assembled = NULL;
    const size_t size = find_symbol(compile_unbound(text), "v", &assembled)->st_size;
    unsigned char *const read = cj_arena_alloc(&arena, size, 1);
    cj_symbol_info info;
    make_program(text, CJ_HOME_AUTO);
    OK(cj_program_symbol(program, "v", &info));
    ck_assert_uint_eq(info.bytes, size);
    OK(cj_program_get(program, "v", read, size));
    for (size_t i = 0; i < size; i++)
        if (read[i] != (unsigned char)assembled[i])
            ck_abort_msg("byte %zu is %u, not %u", i, read[i], (unsigned char)assembled[i]);
}

static const char *const declarations[] = {
    ".const .u32 lo = 3, v = 9;",
    ".const .align 8 .u16 u[2] = {1, 2}, v[3] = {4}, x;",
    ".const .u32 v[] = {2, 3, 5};",
    ".const .u32 v[0] = {7};",
    ".align 8 .const .u32 v[WARP_SZ] = {WARP_SZ};",
    ".const .f32 v[] = {0d3FF8000000000000, 0f7F800001, (0f3FC00000), 0d7FF0000000000001};",
    ".const .f32 v[] = {.5, 1e3, 1.e-2, 2.5E+1, -0.0, 1.0 / 3.0, 1e50, 1e-42, 2. * 3. - .25};",
    ".const .f64 v[] = {0.1, -0d3FF8000000000000, 0f3FC00000};",
    ".const .b32 v[] = {1.5, 0f3FC00000, 7, 1.5 < 2.0};",
    ".const .b64 v = 1.5;",
    ".const .b128 v[] = {-1, 2};",
    ".const .u8 v[] = {256, -1, 0b101, 017, 0x1FU, 0xFF00(1000 + 546)};",
    ".const .u32 v[2][3] = {{1, 2, 3}, {4}};",
    ".const .u32 v[][2] = {{1}, {2, 3}, {4}};",
    ".const .v2 .u16 v[] = {{1, 2}, {3, 4}};",
    ".const .v4 .f32 v = {1., 2., 3., 4.};",
    ".const .u32 v[2] = {};",
    ".const .u32 v[2] = {1, 2}; .extern .const .u32 v[];",
    "#line 7 \"a.cu\"\n.const .u32 v = 1;",
    ".extern .func f()\n.const .u32 v = 1;",
};

START_TEST(initialisers_are_read_as_the_assembler_reads_them) {
    expect_as_assembled(declarations[_i]);
}
END_TEST

/* NOLINTNEXTLINE(misc-no-recursion): as deep as `depth` */
static void add_expression(cj_text *out, unsigned *seed, int depth) {
    static const char *const numbers[] = {"0",  "1",   "3",   "7U",   "64",
                                          "65", "017", "0b1", "0x7F", "0x8000000000000000"};
    static const char *const unary[] = {"-", "+", "~", "!", "(.s64)", "(.u64)"};
    static const char *const binary[] = {
        "+", "-", "*", "<<", ">>", "<", ">", "<=", ">=", "==", "!=", "&", "^", "|", "&&", "||"};
    const size_t form = depth == 0 ? 0 : (size_t)rand_r(seed) % 8;
    const size_t choice = (size_t)rand_r(seed);
    const bool bracketed = rand_r(seed) % 2 || form == 2;
    cj_text_printf(out, "%s%s ", bracketed ? "(" : "",
                   form == 0   ? numbers[choice % COUNT(numbers)]
                   : form == 1 ? unary[choice % COUNT(unary)]
                               : "");
    if (form > 0)
        add_expression(out, seed, depth - 1);
    if (form == 2) {
        cj_text_add(out, "? -5 : ");
        add_expression(out, seed, depth - 1);
    } else if (form == 3) {
        cj_text_printf(out, "%c %s ", "/%"[choice % 2], choice % 4 < 2 ? "-3" : "5U");
    } else if (form > 3) {
        cj_text_printf(out, "%s ", binary[choice % COUNT(binary)]);
        add_expression(out, seed, depth - 1);
    }
    cj_text_add(out, bracketed ? ") " : "");
}

START_TEST(expressions_come_out_as_in_the_assembler) {
    unsigned seed = 1;
    cj_text text = {.arena = &arena};
    for (int i = 0; i < 4000; i++) {
        cj_text_add(&text, i ? ",\n" : ".const .u64 v[] = {");
        add_expression(&text, &seed, 1 + i % 4);
    }
    cj_text_add(&text, "};");
    expect_as_assembled(text.data);
}
END_TEST

static const char *const malformed[][2] = {
    {".const .u32 v[2] = {1, 2, 3};", "initialiser"},
    {".const .u32 v[2][2] = {1, 2, 3, 4};", "initialiser"},
    {".const .u32 v = 1.5;", "initialiser"},
    {".const .f32 v = 1;", "initialiser"},
    {".const .u32 v = 1 / 0;", "initialiser"},
    {".const .u64 v = 18446744073709551616;", "initialiser"},
    {".const .u32 v[2][];", "size"},
    {".const .u32 v w;", "declaration"},
    {".const .v8 .u32 v;", "type"},
    {".const .future .u32 v;", "type"},
    {".const .align 3 .b8 v[4];", "alignment"},
    {".const .align 9223372036854775808 .b8 v[4];", "alignment"},
    {".const .b24 v;", "type"},
    {".global .u32 e<1000000>;", "range"},
    {".future v;", "statement"},
    {".func f() { .future 1 2 3 ret; }", "directive"},
    {".func f() { ret }", "unfinished"},
    {".const .u32 g[2]; .func f() { ld.const.u32 %r, g[%r * 2]; }", "index"},
};

START_TEST(what_is_not_understood_is_refused) {
    cj_kernel *kernel = NULL;
    make_program(cj_format(&arena, HEADER "%s\n" KERNEL "{ ret; }", malformed[_i][0]),
                 CJ_HOME_AUTO);
    FAILS(cj_program_kernel(program, "k", &kernel), CJ_ERROR_COMPILE, "cannot read the PTX",
          malformed[_i][1], "line 5");
}
END_TEST

/* Each has a constant `g`, which the rewritten text must read from its new home. */
static const char *const kernels[] = {
    KERNEL START "ld.weak.const.u32 r, [g]; ld.const.cv.u32 i, [g+4]; ld.const.lu.u32 i, [g];" END,
    KERNEL START "ld.const.u32 r, g[2]; mov.u64 j, g[1+1]; ld.const.u32 i, [j];" END,
    KERNEL START "ld.global.u32 i, [a]; @!p ld.const.u32 r, g[i]; ld.const.u32 r, g[j+1];" END,
    KERNEL " .pragma \"nounroll\", \"nounroll\"; .maxntid 32\n" START "ld.const.u32 r, [g];" END,
    KERNEL START ".loc 1 2 3 ld.const.u32 r, [g];" END,
    KERNEL START ".loc 1 2 3\n.loc_intermediate 1 4 5\nld.const.u32 r, [g];" END
                 "\n.nv_intermediate_source_section { .source_begin\n# } \"\n.source_end }",
    ".global .u32 e<3>, %f;\n" KERNEL START
    "ld.const.u32 r, [g]; st.global.u32 [e2], r; st.global.u32 [%f], r;" END,
};

START_TEST(rare_forms_move_to_every_home) {
    const char *const text = cj_format(&arena, HEADER ".const .u32 g[4];\n%s", kernels[_i]);
    for (size_t i = 0; i < COUNT(forced_homes); i++) {
        const cj_report *const report =
            explain(make_kernel(text, forced_homes[i]), BINDINGS(CJ_COUNT("g", 16)));
        ck_assert_int_eq(constant_in(report, "g")->home, forced_homes[i]);
        ck_assert_int_eq(strstr(report->ptx, ".const") != NULL, forced_homes[i] == CJ_HOME_BANK);
    }
}
END_TEST

START_TEST(each_variable_of_a_list_or_a_function_is_the_programs) {
    const cj_image *const image = compile_unbound(
        HEADER ".global .u32 x, y = 2, e<2>;\n" KERNEL START ".global .u32 own<2>, last = 5;"
               "st.global.u32 [x], r; st.global.u32 [y], r; st.global.u32 [e1], r;"
               "st.global.u32 [own1], r; ld.global.u32 r, [last];" END);
    ck_assert_uint_eq(image->pointer_count, 5);
}
END_TEST

START_TEST(a_shuffle_from_before_volta_needs_no_linker) {
    setenv("CONSTJIT_LIBNVJITLINK", "/nonexistent", 1);
    cj_kernel *const kernel =
        make_kernel(".version 6.0\n.target sm_60\n.address_size 64\n" KERNEL START
                    "mov.u32 r, %tid.x; shfl.idx.b32 r, r, 0, 31;" END,
                    CJ_HOME_AUTO);
    ck_assert_str_eq(explain(kernel, NULL, 0)->assembler, "the driver");
}
END_TEST

static const struct {
    const char *declarations;
    size_t offset;
} banks[] = {{".const .u8 v[3];", 256},
             {".const .align 1024 .b8 v[4];", 1024},
             {".const .u32 v[16380];", 16},
             {".const .u32 v[16384];", 0}};

START_TEST(only_a_table_that_fills_the_bank_lies_at_address_zero) {
    const char *bytes = NULL;
    const cj_image *const image = compile_unbound(cj_format(
        &arena, HEADER "%s" KERNEL START "ld.const.u8 r, [v];" END, banks[_i].declarations));
    ck_assert_uint_eq(find_symbol(image, "v", &bytes)->st_value, banks[_i].offset);
}
END_TEST

const test_entry grammar_tests[] = {
    {&initialisers_are_read_as_the_assembler_reads_them, COUNT(declarations)},
    {&expressions_come_out_as_in_the_assembler, 1},
    {&what_is_not_understood_is_refused, COUNT(malformed)},
    {&rare_forms_move_to_every_home, COUNT(kernels)},
    {&each_variable_of_a_list_or_a_function_is_the_programs, 1},
    {&a_shuffle_from_before_volta_needs_no_linker, 1},
    {&only_a_table_that_fills_the_bank_lies_at_address_zero, COUNT(banks)},
    {0},
};
