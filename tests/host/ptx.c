/* The PTX reader, on text written for each case. */
#include "host.h"
#include "ptx/demangle.h"
#include "ptx/variable.h"
#include "ptx/write.h"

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
    const cj_placement placements[] = {{cj_ptx_find(&ptx, "a"), CJ_HOME_PARAMS, false, 12, 16},
                                       {cj_ptx_find(&ptx, "b"), CJ_HOME_BANK, false, 20, 32}};
    cj_ptx_text text;
    OK(cj_ptx_write(&arena, &ptx, cj_ptx_find(&ptx, "k"), &flow, placements, 2, &text));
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
    {LOST_A "ld.const.f32 %f1, [%rd2];", true, false},
    {GENERIC_A "ld.f32 %f1, [%rd2]; ld.const.f32 %f1, [b];", false, false},
    {GENERIC_A "cvta.to.const.u64 %rd4, %rd2; ld.const.f32 %f1, [%rd4];", true, false},
    {"mov.u64 %rd1, a; mov.u64 %rd2, b; selp.b64 %rd3, %rd1, %rd2, %p1; ld.const.f32 %f1, [%rd3];",
     true, false},
    {"mov.u64 %rd1, a; or.b64 %rd2, %rd1, 4; and.b64 %rd3, %rd1, 15; ld.const.f32 %f1, [%rd2];",
     false, false},
    {"mov.u32 %r1, a; ld.const.f32 %f1, [%r1];", false, true},
    {"mov.u64 %rd1, a; cvt.u32.u64 %r1, %rd1; cvt.u64.u32 %rd2, %r1; ld.const.f32 %f1, [%rd2];",
     true, true},
    {LOST_A "cvt.u32.u64 %r1, %rd2; ld.const.f32 %f1, [%r1];", true, true},
    {LOST_A "ld.global.u32 %r1, [%rd8]; cvt.u64.u32 %rd4, %r1; ld.const.f32 %f1, [%rd4];", true,
     true},
    {LOST_A "max.u64 %rd4, %rd1, %rd2; not.b64 %rd5, %rd1; ld.const.f32 %f1, [%rd2];", true, false},
    {GENERIC_A "isspacep.const %p1, %rd2;", true, true},
    {"mov.u64 %rd1, a; prefetch.const.tensormap [%rd1];", true, true},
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
    {".const .f64 v = 1.5;", false, {0}},
};

START_TEST(initialisers_are_decoded) {
    read_module(initialisers[_i].declaration, "");
    const cj_symbol *const v = &ptx.symbols[cj_ptx_find(&ptx, "v")];
    unsigned char bytes[8];
    ck_assert_uint_eq(v->variable.bytes, sizeof bytes);
    ck_assert_int_eq(cj_ptx_initial_bytes(v, bytes, sizeof bytes), initialisers[_i].plain);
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
    {&a_local_name_hides_a_constant_within_its_scope, 1},
    {&initialisers_are_decoded, COUNT(initialisers)},
    {&text_cut_anywhere_is_read_or_refused, 1},
    {&symbols_give_their_source_names, COUNT(manglings)},
    {0},
};
