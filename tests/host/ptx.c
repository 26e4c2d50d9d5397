/* The PTX reader, on text written for each case. */
#include <time.h>

#include "compile/internal.h"
#include "host.h"
#include "program/internal.h"
#include "ptx/ptx.h"

static cj_arena arena;
static cj_ptx ptx;
static cj_flow flow;

static void read_module(const char *declarations, const char *body) {
    cj_text text = {.arena = &arena};
    cj_text_printf(&text,
                   ".version 8.4\n.target sm_90\n.address_size 64\n"
                   ".extern .const .align 4 .b8 a[];\n.extern .const .align 4 .b8 b[];\n%s\n"
                   ".visible .entry k(.param .u32 n, .param .align 8 .b8 s[24])\n.maxntid 32, 1, "
                   "1\n{\n%s\nret;\n}\n",
                   declarations, body);
    const char *source = NULL;
    OK(cj_text_finish(&text, &source));
    OK(cj_ptx_read(&arena, source, &ptx));
    OK(cj_ptx_flow(&arena, &ptx, cj_ptx_find(&ptx, "k"), &flow));
}

static const char *with_a_in_params(void) {
    const cj_placement placements[] = {
        {cj_ptx_find(&ptx, "a"), CJ_HOME_PARAMS, CJ_HOME_PARAMS, .bytes = 12, .alignment = 16},
        {cj_ptx_find(&ptx, "b"), CJ_HOME_BANK, CJ_HOME_BANK, .bytes = 20, .alignment = 32}};
    cj_ptx_text text;
    OK(cj_ptx_write(&arena, &ptx, &flow, &(cj_rewrite){.placements = placements, .count = 2},
                    &text));
    return text.text;
}

static const struct {
    const char *declarations, *body;
    cj_pin pin;
} pin_cases[] = {
    {"", "ld.const.f32 %f1, [a+8];", CJ_PIN_NONE},
    {"",
     "mov.u64 %rd1, a; mov.u32 %r1, %tid.x; mad.wide.s32 %rd2, %r1, 4, %rd1; ld.const.f32 %f1, "
     "[%rd2+-4];",
     CJ_PIN_NONE},
    {"",
     "mov.u64 %rd1, a; add.s64 %rd2, %rd1, 64; L: @!%p1 ld.const.v2.f32 {%f1, %f2}, [%rd1];"
     "add.s64 %rd1, %rd1, 8; setp.ne.s64 %p1, %rd1, %rd2; @%p1 bra L;",
     CJ_PIN_NONE},
    {"",
     "mov.u64 %rd1, a; add.s64 %rd2, %rd1, 8; sub.s64 %rd3, %rd2, %rd1; st.global.u64 [%rd9], "
     "%rd3;",
     CJ_PIN_NONE},
    {"",
     "mov.u64 %rd1, a; add.s64 %rd2, %rd1, 8; selp.b64 %rd3, %rd1, %rd2, %p1; ld.const.u8 %r1, "
     "[%rd3];",
     CJ_PIN_NONE},
    {".func unreached() { mov.u64 %rd1, a; ret; }", "ld.const.f32 %f1, [a];", CJ_PIN_NONE},
    {".global .u64 unreached = generic(a);", "ld.const.f32 %f1, [a];", CJ_PIN_NONE},
    {"", "mov.u64 %rd1, a; cvta.const.u64 %rd2, %rd1;", CJ_PIN_ESCAPE},
    {"", "mov.u64 %rd1, a; st.global.u64 [%rd2], %rd1;", CJ_PIN_ESCAPE},
    {"", "mov.u64 %rd1, a; { .param .b64 p; st.param.b64 [p+0], %rd1; }", CJ_PIN_ESCAPE},
    {"", "mov.u64 %rd1, a; and.b64 %rd2, %rd1, 15;", CJ_PIN_ESCAPE},
    {"", "mov.u64 %rd1, a; mov.b64 {%r1, %r2}, %rd1;", CJ_PIN_ESCAPE},
    {"", "mov.u64 %rd1, a; add.cc.u64 %rd2, %rd1, 4;", CJ_PIN_ESCAPE},
    {"", "mov.u64 %rd1, a; sub.s64 %rd2, 0, %rd1;", CJ_PIN_ESCAPE},
    {"", "mov.u64 %rd1, a; mov.u64 %rd2, b; sub.s64 %rd3, %rd1, %rd2;", CJ_PIN_ESCAPE},
    {"", "mov.u64 %rd1, a; mov.u64 %rd2, b; setp.lt.u64 %p1, %rd1, %rd2;", CJ_PIN_ESCAPE},
    {"", "mov.u64 %rd1, a; mad.lo.s64 %rd2, %rd1, 2, 0;", CJ_PIN_ESCAPE},
    {"", "mov.u64 %rd1, a; ld.global.f32 %f1, [%rd1];", CJ_PIN_ESCAPE},
    {"", "mov.u64 %rd1, a; future.op %rd2, %rd1;", CJ_PIN_ESCAPE},
    {"", "mov.u64 %rd1, a; mov.u64 %rd2, b; selp.b64 %rd3, %rd1, %rd2, %p1;", CJ_PIN_AMBIGUOUS},
    {"",
     "L: ld.const.f32 %f1, [%rd3]; mov.u64 %rd3, %rd2; mov.u64 %rd2, a; @%p1 ld.global.u64 %rd3, "
     "[%rd9]; bra L;",
     CJ_PIN_AMBIGUOUS},
    {".const .u64 p[2] = {0, generic(a)+4};", "ld.const.u64 %rd1, [p];", CJ_PIN_INITIALISER},
    {".func f(); .func f() { ld.const.f32 %f1, [a]; ret; }", "call.uni f, ();", CJ_PIN_FUNCTION},
    {".func f() { ld.const.f32 %f1, [a]; ret; } .global .u64 t[1] = {f};",
     "ld.global.u64 %rd1, [t];", CJ_PIN_FUNCTION},
};

START_TEST(only_plain_loads_let_a_constant_move) {
    read_module(pin_cases[_i].declarations, pin_cases[_i].body);
    const uint32_t a = cj_ptx_find(&ptx, "a");
    ck_assert(flow.reached[a]);
    ck_assert_int_eq(flow.uses[a].pin, pin_cases[_i].pin);
    if (pin_cases[_i].pin == CJ_PIN_NONE)
        ck_assert_ptr_null(strstr(with_a_in_params(), "ld.const"));
}
END_TEST

#define LOST_A "mov.u64 %rd1, a; st.global.u64 [%rd8], %rd1; ld.global.u64 %rd2, [%rd9];"
#define GENERIC_A                                                                                  \
    "mov.u64 %rd1, a; cvta.const.u64 %rd3, %rd1; st.global.u64 [%rd8], %rd3; ld.global.u64 %rd2, " \
    "[%rd9];"

static const struct {
    const char *body;
    bool tied, unclear;
} tie_cases[] = {
    {LOST_A, false, false},
    {LOST_A "ld.const.f32 %f1, [%rd2];", false, true},
    {GENERIC_A "ld.f32 %f1, [%rd2]; ld.const.f32 %f1, [b];", false, false},
    {GENERIC_A "cvta.to.const.u64 %rd4, %rd2; ld.const.f32 %f1, [%rd4];", true, false},
    {"mov.u64 %rd1, a; mov.u64 %rd2, b; selp.b64 %rd3, %rd1, %rd2, %p1; ld.const.f32 %f1, [%rd3];",
     true, false},
    {"mov.u64 %rd1, a; or.b64 %rd2, %rd1, 4; and.b64 %rd3, %rd1, 15; ld.const.f32 %f1, [%rd2];",
     false, false},
    {"mov.u32 %r1, a; ld.const.f32 %f1, [%r1];", false, true},
    {"mov.u64 %rd1, a; cvt.u32.u64 %r1, %rd1; cvt.u64.u32 %rd2, %r1; ld.const.f32 %f1, [%rd2];",
     false, true},
    {LOST_A "cvt.u32.u64 %r1, %rd2; ld.const.f32 %f1, [%r1];", false, true},
    {LOST_A "ld.global.u32 %r1, [%rd8]; cvt.u64.u32 %rd4, %r1; ld.const.f32 %f1, [%rd4];", false,
     true},
    {LOST_A "mov.u64 %rd3, b; selp.b64 %rd4, %rd3, %rd2, %p1; ld.const.f32 %f1, [%rd4];", true,
     false},
    {"mov.u64 %rd1, a; and.b64 %rd2, %rd1, 255; @%p1 mov.u64 %rd2, b; ld.const.f32 %f1, [%rd2];",
     true, true},
    /* A register that is used again. */
    {"mov.u64 %rd1, a; ld.const.f32 %f1, [%rd1]; ld.param.u64 %rd1, [n]; st.f32 [%rd1], %f1;", true,
     false},
    /* A loop's count, from pointers in a function. */
    {GENERIC_A
     "cvta.to.const.u64 %rd4, %rd2; cvta.to.const.u64 %rd5, %rd7; max.u64 %rd6, %rd4, %rd5;"
     "not.b64 %rd10, %rd4; add.s64 %rd11, %rd6, %rd10; shr.u64 %rd12, %rd11, 2;"
     "ld.const.f32 %f1, [%rd4];",
     true, false},
    {GENERIC_A
     "cvta.to.const.u64 %rd4, %rd2; st.global.u64 [%rd8], %rd4; cvta.const.u64 %rd5, %rd7;",
     true, true},
    {GENERIC_A "isspacep.const %p1, %rd2;", false, true},
    {GENERIC_A "isspacep.global %p1, %rd2;", false, true},
    {GENERIC_A "isspacep.shared %p1, %rd2; cp.async.ca.shared.global [%r1], [%rd2], 4;", false,
     false},
    {GENERIC_A "future.op [%rd2];", false, true},
    {"cvta.const.u64 %rd1, a; future.op %r1, %rd1;", false, true},
    {"cvta.const.u64 %rd1, a; cp.async.bulk.tensor.1d.shared::cluster.global [%r1], [%rd1, {%r2}], "
     "[%r3];",
     false, true},
    {"mov.u64 %rd1, a; prefetch.const.tensormap [%rd1];", false, true},
    {"ld.f32 %f1, [a];", false, true},
};

START_TEST(only_addresses_that_are_understood_move_to_global_memory) {
    read_module("", tie_cases[_i].body);
    const uint32_t a = cj_ptx_find(&ptx, "a");
    ck_assert_int_eq(flow.uses[a].tied, tie_cases[_i].tied);
    ck_assert_int_eq(flow.uses[a].unclear, tie_cases[_i].unclear);
}
END_TEST

START_TEST(only_the_moved_constants_loads_change) {
    read_module(".func unreached() { ret; }",
                "mov.u64 %rd1, b; mov.u64 %rd2, a; // ld.const [a]\n"
                "ld.const.f32 %f1, [%rd1]; /* a */ ld.const.v4.f32 {%f1,%f2,%f3,%f4}, [%rd2+16];");
    const char *const text = with_a_in_params();
    CONTAINS(text, "// ld.const [a]\nld.const.f32 %f1, [%rd1]; /* a */ ld.param.v4.f32 {");
    CONTAINS(text, ".visible .const .align 32 .b8 b[20];");
    CONTAINS(text, ".b8 s[24],\n\t.param .align 16 .b8 a[12]\n)\n.maxntid 32, 1, 1\n{");
    ck_assert_ptr_null(strstr(text, ".extern"));
    ck_assert_ptr_null(strstr(text, "unreached"));
    ck_assert_uint_eq(ptx.symbols[cj_ptx_find(&ptx, "k")].function.param_bytes, 32);
}
END_TEST

START_TEST(addresses_in_a_table_compare_as_signed) {
    read_module("", "mov.u64 %rd1, a; add.s64 %rd2, %rd1, -4; setp.ge.u64 %p1, %rd2, %rd1;"
                    "setp.lo.u64 %p2, %rd2, %rd1; setp.lt.u64 %p3, %rd8, %rd9;");
    CONTAINS(with_a_in_params(), "setp.ge.s64 %p1, %rd2, %rd1;setp.lt.s64 %p2, %rd2, %rd1; "
                                 "setp.lt.u64 %p3");
}
END_TEST

START_TEST(a_local_name_hides_a_constant_within_its_scope) {
    read_module(".extern .const .b8 r1[]; .extern .const .b8 r3[];",
                "{ .reg .b32 a, b, r<3>; not.b32 a, b; not.b32 r1, a; }\n.loc 1 2 3\nld.const.u8 "
                "%r1, [a]; ld.const.u8 %r1, [r3];");
    ck_assert(flow.reached[cj_ptx_find(&ptx, "a")] && flow.reached[cj_ptx_find(&ptx, "r3")]);
    ck_assert(!flow.reached[cj_ptx_find(&ptx, "b")] && !flow.reached[cj_ptx_find(&ptx, "r1")]);
    ck_assert_int_eq(flow.uses[cj_ptx_find(&ptx, "a")].pin, CJ_PIN_NONE);
}
END_TEST

static const struct {
    const char *declaration;
    bool plain;
    unsigned char bytes[8];
} initialisers[] = {
    {".const .align 4 .b8 v[8] = {1, 0, 255};", true, {1, 0, 255}},
    {".const .u16 v[4] = {-3, 0x102};", true, {0xfd, 0xff, 2, 1}},
    {".const .f32 v[2] = {0f3FC00000, 0f80000000};", true, {0, 0, 0xc0, 0x3f, 0, 0, 0, 0x80}},
    {".const .f64 v = 0dC000000000000000;", true, {0, 0, 0, 0, 0, 0, 0, 0xc0}},
    {".global .attribute(.managed) .align 4 .v2 .u32 v;", true, {0}},
    {".const .u8 v[8] = {1, 0xFF(generic(a)), 3};", false, {1, 0, 3}},
    {".const .f64 v = 1.5;", true, {0, 0, 0, 0, 0, 0, 0xf8, 0x3f}},
};

START_TEST(initialisers_are_decoded) {
    read_module(initialisers[_i].declaration, "");
    const cj_symbol *const v = &ptx.symbols[cj_ptx_find(&ptx, "v")];
    unsigned char bytes[8];
    ck_assert_uint_eq(v->variable.bytes, sizeof bytes);
    cj_ptx_initial_bytes(v, bytes, sizeof bytes);
    ck_assert_int_eq(!v->variable.has_address, initialisers[_i].plain);
    ck_assert_mem_eq(bytes, initialisers[_i].bytes, sizeof bytes);
}
END_TEST

START_TEST(text_cut_anywhere_is_read_or_refused) {
    static const char whole[] = ".version 8.4\n.target sm_90\n.file 1 \"a\\\"b\"\n.const .align 4 "
                                ".b8 t[4] = {1, 2}; /* c */\n"
                                ".entry k(.param .u32 n) .pragma \"nounroll\"; { { .reg .b32 x<2>; "
                                "@%p ld.const.u32 x0, [t]; } }";
    for (size_t length = 0; length < strlen(whole); length++) {
        const cj_status status = cj_ptx_read(&arena, cj_arena_string(&arena, whole, length), &ptx);
        ck_assert(status == CJ_OK || status == CJ_ERROR_COMPILE);
    }
    OK(cj_ptx_read(&arena, whole, &ptx));
    ck_assert_int_eq(ptx.version, 84);
    ck_assert_uint_eq(ptx.symbols[cj_ptx_find(&ptx, "k")].function.instruction_count, 1);
}
END_TEST

static const char *const malformed[][2] = {
    {".entry k() { ld.u32 %r1, [%rd1; }", "unmatched bracket"},
    {".entry k(.param .u32 n { ret; }", "unmatched bracket"},
    {"} .entry k() { ret; } {", "unmatched bracket"},
    {".entry k( { } ) .const .b8 a", "unfinished"},
    {".entry { T: { } }", "unfinished"},
    {".file 1 \"a\\\"\n.entry k() { ret; }", "unclosed string"},
    {".const .b8 k; .entry k() { ret; }", "declared in two ways"}};

START_TEST(text_that_cannot_be_rewritten_is_refused) {
    FAILS(cj_ptx_read(&arena, cj_format(&arena, ".version 8.4\n%s", malformed[_i][0]), &ptx),
          CJ_ERROR_COMPILE, malformed[_i][1], "line 2");
}
END_TEST

START_TEST(odd_headers_are_read) {
    OK(cj_ptx_read(&arena,
                   ".version\n8.4\n.version 9999\n.version 9999\n.version 9999\n"
                   ".target sm_90 .entry k() .pragma \"a\"; .pragma \"b\"; { ret; }\n"
                   ".target sm_90\n",
                   &ptx));
    ck_assert(ptx.version == 84 && ptx.symbol_count == 1 && ptx.symbols[0].function.body);
}
END_TEST

static const cj_target target = {.name = "sm_90", .arch = 90};

/* All of a build of kernel `k` but the assembler, with every unsized constant bound. */
static cj_status build(const char *text, cj_layout *layout) {
    OK(cj_ptx_read(&arena, text, &ptx));
    cj_spec *const spec = cj_arena_alloc(&arena, 1, cj_spec_bytes(ptx.symbol_count));
    const char **const names = cj_arena_alloc(&arena, ptx.symbol_count, sizeof *names);
    for (const cj_symbol *s = ptx.symbols; s < ptx.symbols + ptx.symbol_count; s++)
        if (s->variable.unsized) {
            names[spec->count] = cj_symbol_label(&arena, s);
            spec->tables[spec->count++] = (cj_spec_table){.bytes = 100, .length = CJ_LENGTH_EXACT};
        }
    const cj_request request = {.source = &(cj_source){.is_ptx = true},
                                .target = &target,
                                .kernel = "k",
                                .spec = spec,
                                .names = names};
    cj_unit unit = {.text = text};
    CJ_TRY(cj_ptx_read(&arena, unit.text, &unit.ptx));
    CJ_TRY(cj_read_probes(&arena, &request, &unit));
    CJ_TRY(cj_place_tables(&arena, &request, &unit, layout));
    cj_catalog catalog = {0};
    OK(cj_catalog_learn_names(&catalog, &unit.ptx));
    for (size_t i = 0; i < spec->count; i++)
        (void)cj_catalog_may_know(&catalog, "other");
    cj_arena_free(&catalog.arena);
    cj_ptx_text written;
    const cj_rewrite rewrite = cj_rewrite_of(layout);
    CJ_TRY(cj_ptx_write(&arena, &unit.ptx, &layout->flow, &rewrite, &written));
    const cj_cubin cubin = {written.text, strlen(written.text) + 1, "the driver", ""};
    cj_image *image = NULL;
    CJ_TRY(cj_pack_image(&arena, &request, &unit, layout, &cubin, &image));
    ck_assert(cj_image_is_sound(image, image->bytes, spec));
    return CJ_OK;
}

START_TEST(an_array_of_no_elements_is_unsized) {
    cj_layout layout;
    OK(build(".version 8.4 .extern .const .b8 a[0]; .entry k() { ld.const.u8 %r1, [a]; }",
             &layout));
    ck_assert_uint_eq(layout.plan.tables[0].bytes, 100);
}
END_TEST

/* A launch has 8 bytes for a size, and would copy all 4,000 of this one. */
START_TEST(only_an_int_can_pass_for_a_length) {
    cj_layout layout;
    OK(build(".version 8.4\n.extern .const .b8 a[]; .const .b8 n[4000];"
             ".global .u64 _Z11cj_measuredI[2] = {a, n}; .entry k() { ld.const.u8 %r1, [n]; }",
             &layout));
    ck_assert(layout.plan.count == 1 && !layout.plan.tables[0].bound);
}
END_TEST

/* The second and fourth parts come `count` times, with # for the index, ^ for the next, and $ for
 * the index in four digits. */
static const char *repeat(const char *const parts[5], int count) {
    cj_text text = {.arena = &arena};
    cj_text_add(&text, ".version 8.4\n.extern .const .b8 a[];\n");
    for (int part = 0; part < 5 && parts[part]; part++)
        for (int i = 0; i < (part % 2 ? count : 1); i++)
            for (const char *at = parts[part]; *at; at++)
                if (*at == '#' || *at == '^')
                    cj_text_printf(&text, "%d", part % 2 ? i + (*at == '^') : count);
                else if (*at == '$')
                    cj_text_printf(&text, "%04d", i);
                else
                    cj_text_add_bytes(&text, at, 1);
    return text.data;
}

START_TEST(initial_values_past_4_gib_are_refused_before_they_are_written) {
    const char *const parts[] = {"", ".global .b8 v#[1073741824] = {1};", ".entry k() {",
                                 "ld.global.u8 %r1, [v#];", "}"};
    FAILS(build(repeat(parts, 1000), &(cj_layout){0}), CJ_ERROR_LIMIT, "4 GiB");
}
END_TEST

#define KERNEL ".entry k() { mov.u64 %rd0, a; mov.u32 %t, %tid.x;"
#define READ "ld.const.u8 %x, [%rd0]; }"

static const char *const shapes[][5] = {
    /* Instructions; named registers; scopes; an address that is handed backwards. */
    {KERNEL, "add.s64 %rd^, %rd#, 1; ld.const.u8 %r#, [%rd^];", READ},
    {KERNEL, ".reg .b32 x#_;", "", "{ .reg .b32 y<2>; mov.u32 y1, x#_; }", READ},
    {KERNEL "L:", "mov.u64 %s#, %s^;", "mov.u64 %s#, a; @%p bra L;" READ},
    /* Blocks; labels of one name. */
    {KERNEL, "@%t bra L#; add.s64 %rd0, %rd0, 1; L#:", READ},
    {KERNEL, "{ L: add.s32 %r, %r, 1; @%p bra L; }", READ},
    /* Functions side by side, and in a chain. */
    {"", ".func f#() { ret; }", KERNEL, "call f#, (); call %rd9, (), P;", READ},
    {"", ".func (.reg .b32 r) f#() { call (r), f^, (); }",
     ".func (.reg .b32 r) f#() { mov.u32 r, %tid.x; }" KERNEL "call (%r), f0, ();" READ},
    /* Constants that go by their source names, and overflow the bank or are divergent; statics. */
    {"", ".extern .const .b8 _Z5c$[];", KERNEL, "", READ},
    {"", ".extern .const .b8 c#[];", KERNEL, "ld.const.u8 %r, [c#];", READ},
    {"", ".extern .const .b8 c#[];", KERNEL, "add.s64 %d#, c#, %t; ld.const.u8 %r, [%d#];", READ},
    {"", ".extern .const .b8 c#[]; .global .u8 _ZZ1k#;", KERNEL, "st.global.u8 [_ZZ1k#], 1;", READ},
};

/* Processor time, at its least in a few tries. */
static double time_build(const char *const parts[5], int count) {
    double least = 1e9;
    for (int i = 0; i < 3; i++) {
        const char *const text = repeat(parts, count);
        const clock_t start = clock();
        OK(build(text, &(cj_layout){0}));
        const double taken = (double)(clock() - start) / CLOCKS_PER_SEC;
        least = taken < least ? taken : least;
        cj_arena_free(&arena);
    }
    return least;
}

/* Quadratic growth would give up to 1,600. */
START_TEST(a_build_takes_linear_time) {
    const double ratio = time_build(shapes[_i], 8000) / time_build(shapes[_i], 200);
    ck_assert_msg(ratio < 200, "40 times the text takes %.0f times as long", ratio);
}
END_TEST

/* These take more than linear work, so the analysis gives up. */
static const char *const tangles[][5] = {
    {KERNEL "T: .branchtargets E", ", L#", ";", "L#: brx.idx %t, T;", "E:" READ},
    {KERNEL, "@%t bra L^; L#: @%t bra L0;", "L#:" READ},
};

START_TEST(tangled_branches_end_with_a_safe_answer) {
    cj_layout layout = {0};
    OK(build(repeat(tangles[_i], 30000), &layout));
    ck_assert(layout.plan.count == 1 && layout.plan.tables[0].reads == CJ_READS_UNKNOWN);
}
END_TEST

static const char *const manglings[][2] = {{"fir", "fir"},
                                           {"_Z3firPfPKfi", "fir"},
                                           {"_ZN3geo2v11wE", "geo::v1::w"},
                                           {"_ZL1w", "w"},
                                           {"_ZN11_INTERNAL_x12_GLOBAL__N_12anE", "an"},
                                           {"_Z4blurIfLi3EEvPT_", NULL},
                                           {"_ZZ1kPfiE3loc", NULL},
                                           {"$str", NULL},
                                           {"_ZN9geo", NULL}};

START_TEST(symbols_give_their_source_names) {
    const char *name = NULL;
    OK(cj_demangle(&arena, manglings[_i][0], &name));
    ck_assert_pstr_eq(name, manglings[_i][1]);
}
END_TEST

const test_entry ptx_tests[] = {
    {&only_plain_loads_let_a_constant_move, COUNT(pin_cases)},
    {&only_addresses_that_are_understood_move_to_global_memory, COUNT(tie_cases)},
    {&only_the_moved_constants_loads_change, 1},
    {&addresses_in_a_table_compare_as_signed, 1},
    {&a_local_name_hides_a_constant_within_its_scope, 1},
    {&initialisers_are_decoded, COUNT(initialisers)},
    {&text_cut_anywhere_is_read_or_refused, 1},
    {&text_that_cannot_be_rewritten_is_refused, COUNT(malformed)},
    {&odd_headers_are_read, 1},
    {&an_array_of_no_elements_is_unsized, 1},
    {&only_an_int_can_pass_for_a_length, 1},
    {&initial_values_past_4_gib_are_refused_before_they_are_written, 1},
    {&a_build_takes_linear_time, COUNT(shapes)},
    {&tangled_branches_end_with_a_safe_answer, COUNT(tangles)},
    {&symbols_give_their_source_names, COUNT(manglings)},
    {0},
};
