/* Generates the programs. In a step, $A and $B are tables, $L is the length of $A, $I is an index
 * that suits both, $C is a condition and $N a small number. Each step sets v. */
#include "programs.h"

#include <stdarg.h>

const char *const program_kernels[PROGRAM_KERNELS] = {"first", "second"};

/* What a step may do to the tables that it uses. */
typedef enum effect { NONE, ESCAPES, PINS, CALLS, CALLS_FOREIGN } effect;

typedef struct step {
    effect effect;
    const char *text;
} step;

static const char cuda_start[] =
    "#define FAR __device__ __noinline__\n"
    "typedef unsigned (*function)(unsigned);\ntypedef const unsigned *pointer;\n"
    "__device__ unsigned total = 3;\n"
    "__device__ pointer hide(pointer p) { asm(\"\" : \"+l\"(p)); return p; }\n"
    "FAR unsigned far(pointer p, unsigned i) { return p[i]; }\n"
    "FAR unsigned far_down(pointer first, pointer p) { unsigned v = 0;\n"
    "  for (; p >= first; p--) v = v * 3 + *p; return v; }\n"
    "FAR unsigned far_up(pointer p, pointer end) { unsigned v = 0;\n"
    "  for (; p < end; p++) v = v * 3 + *p; return v; }\n"
    "FAR pointer far_pick(bool c, pointer p, pointer q) { return c ? p : q; }\n"
    "FAR unsigned far_space(pointer p) { return __isGlobal(p) + 2 * __isConstant(p); }\n"
    "FAR unsigned far_offset(unsigned at) { return *(pointer)__cvta_constant_to_generic(at); }\n"
    "FAR unsigned far_load(unsigned at) { unsigned v;\n"
    "  asm(\"ld.const.u32 %0, [%1];\" : \"=r\"(v) : \"r\"(at)); return v; }\n";

static const char cuda_table[] = "FAR unsigned read_$A(unsigned i) { return $A[i % $L] + $L; }\n";

/* These are only in a program that takes functions' addresses. */
static const char cuda_functions[] =
    "struct base { unsigned bias; __device__ virtual unsigned at(unsigned i) const = 0; };\n"
    "FAR unsigned far_call(const base &b, unsigned i) { return b.at(i); }\n"
    "struct of_$A : base { __device__ unsigned at(unsigned i) const override {\n"
    "  return $A[i % $L] * bias + $L; } };\n"
    "struct of_$B : base { __device__ unsigned at(unsigned i) const override {\n"
    "  return $B[i % 9] + bias; } };\n"
    "__device__ function chosen = read_$A, listed[] = {read_$B, read_$A};\n"
    "__constant__ function fixed[] = {read_$A, read_$B};\n";

static const char cuda_kernel[] =
    "extern \"C\" __global__ void $K(unsigned *out, void **slots, function given, unsigned round) "
    "{\n  unsigned t = threadIdx.x, acc = 1;\n";

/* The first kernel ends with this, so that the second uses them in this round and the later ones.
 */
static const char cuda_maker[] =
    "  if (t == 0 && round == 0) { slots[0] = (void *)read_$A;\n"
    "    base *made = new (slots + 8) of_$B; made->bias = $N; slots[1] = made; }\n";

static const step cuda_steps[] = {
    {NONE, "v = $A[$I];"},
    {NONE, "for (int i = 0; i < $L; i++) v = v * 3 + $A[i];"},
    {NONE, "for (pointer p = $A + $L - 1; p >= $A; p--) v = v * 3 + *p;"},
    {NONE, "for (pointer p = $A + $I; p >= $A; p -= $N) v = v * 3 + *p;"},
    {NONE, "for (pointer p = $A + $L - 1 - t; p >= $A; p -= blockDim.x) v = v * 3 + *p;"},
    {NONE, "for (pointer p = $A, q = $A + $I; p < q; p++, q--) v = v * 3 + *p - *q;"},
    {NONE, "pointer p = $A + $I; v = (p - $N < $A) + 2 * (p - $A) + (p <= $A + $N) + *p;"},
    {NONE, "asm(\"ld.const.u32 %0, [$A+12];\" : \"=r\"(v)); v += $A[1];"},
    {NONE, "asm(\"{ .reg .b32 $A; mov.b32 $A, 5; add.u32 %0, $A, %1; }\" : \"=r\"(v) : "
           "\"r\"($A[$I]));"},
    {ESCAPES, "for (pointer p = $A; p < $A + $I; p++) v = v * 3 + *p;"},
    {ESCAPES, "for (pointer p = $A + $L; p != $A;) v = v * 3 + *--p;"},
    {ESCAPES, "pointer p = $A + $I - $N; v = *(p < $A ? $A : p);"},
    {ESCAPES, "pointer p = $C ? $A : nullptr; v = p ? p[$I] : 7;"},
    {ESCAPES, "pointer p = $C ? $A : $B; v = p[$I] + (p == $A) + 2 * (p != $B);"},
    {ESCAPES, "pointer s = $C ? $A : $B; for (pointer p = s + $I; p >= s; p--) v = v * 3 + *p;"},
    {ESCAPES, "v = ($C ? $A : (pointer)slots + 32)[$N];"},
    {ESCAPES, "pointer p = hide($A); v = p[$I] + __isShared(p) + __isLocal(p);"},
    {ESCAPES, "v = far($A + 1, $I / 2) + read_$B($I);"},
    {ESCAPES, "v = far_down($A, $A + $I);"},
    {ESCAPES, "v = far_up($A, $A + $I);"},
    {ESCAPES, "v = far_pick($C, $A, $B)[$I];"},
    {ESCAPES, "asm(\"ld.u32 %0, [%1];\" : \"=r\"(v) : \"l\"($A + $I));"},
    {ESCAPES, "asm(\"{ .const .u32 own[] = {5, 6}; .reg .b64 a; .reg .pred p;\"\n"
              "  \"cvta.to.const.u64 a, %1; setp.ne.u32 p, %2, 0; @p mov.u64 a, own;\"\n"
              "  \"ld.const.u32 %0, [a+4]; }\" : \"=r\"(v) : \"l\"($A), \"r\"((unsigned)($C)));"},
    {PINS, "pointer p = hide($A); v = __isGlobal(p) + p[$I];"},
    {PINS, "pointer p = $C ? $A : (pointer)slots + 32; v = __isConstant(p) + p[$N];"},
    {PINS, "v = far_space($C ? $A : (pointer)slots) + $A[$I];"},
    {PINS, "v = far_offset((unsigned)__cvta_generic_to_constant($A + $I));"},
    {PINS, "v = far_load((unsigned)__cvta_generic_to_constant($A) + 4 * $I);"},
    {CALLS, "function f = $C ? read_$A : read_$B; v = ((function)hide((pointer)f))($I);"},
    {CALLS, "v = listed[$C]($I);"},
    {CALLS, "v = fixed[$C]($I) + (fixed[0] == chosen);"},
    {CALLS, "v = given($I) + (given == read_$A);"},
    {CALLS, "of_$A a; of_$B b; a.bias = 2; b.bias = $N; v = far_call($C ? (base &)a : b, $I);"},
    {CALLS_FOREIGN, "v = ((function)slots[0])($I);"},
    {CALLS_FOREIGN, "v = ((base *)slots[1])->at($I);"},
};

static const char ptx_start[] =
    ".file 1 \"a.cu\"\n.visible .global .u32 sum, total = 3, e<3>;\n"
    ".const .u32 lo = $N, hi = 9 * $N + (1 << 4), primes[] = {2, 3, 5, 7};\n"
    ".const .f32 reals[2][2] = {{0d4008000000000000, 1.5e1}, {$N., 0f41200000}};\n"
    ".func (.reg .b32 r) far_offset(.reg .b64 at) { .reg .b32 low;\n"
    "  cvt.u32.u64 low, at; ld.const.u32 r, [low]; ret; }\n"
    ".func (.reg .b32 r) far_raw(.reg .b64 at) { ld.const.u32 r, [at]; ret; }\n"
    ".func (.reg .b32 r) far(.reg .b64 at) { ld.u32 r, [at]; ret; }\n";

static const char ptx_table[] =
    ".func (.param .b32 r) read_$A(.param .b32 index) { .reg .b32 i;\n"
    "  ld.param.u32 i, [index]; ld.const.u32 i, $A[i]; st.param.u32 [r], i; ret; }\n";

static const char ptx_kernel[] =
    ".visible .entry $K(.param .u64 out, .param .u64 slots, .param .u64 given, .param .u32 round)\n"
    ".pragma \"nounroll\"; .maxntid 64\n"
    "{ .reg .b32 t, acc, v, i, r, turn; .reg .b64 a, b, s; .reg .pred c, p; .reg .f32 f;\n"
    "  mov.u32 t, %tid.x; mov.u32 acc, 1; ld.param.u32 turn, [round]; ld.param.u64 s, [slots];\n";

static const char ptx_maker[] = "  mov.u64 a, read_$A; or.b32 r, t, turn; setp.eq.u32 p, r, 0;\n"
                                "  @p st.u64 [s], a;\n";

#define PTX_CALL                                                                            \
    "{ .param .b32 x, y; st.param.u32 [x], i; P: .callprototype (.param .b32 _) _ (.param " \
    ".b32 _); call (y), a, (x), P; ld.param.u32 v, [y]; }"

/* Here the index is in the register i, and the condition in c. */
static const step ptx_steps[] = {
    {NONE, "ld.const.u32 v, $A[3];"},
    {NONE, "@c ld.const.u32 v, $A[i];"},
    {NONE,
     "mov.u64 a, $A[2]; ld.weak.const.u32 v, [a+-4]; ld.const.cv.u32 r, [a]; add.u32 v, v, r;"},
    {NONE, ".loc 1 2 3 ld.const.lu.u32 v, [$A+8];"},
    {NONE, "mov.u64 b, $A; mad.wide.u32 a, i, 4, b;\nL: ld.const.u32 r, [a]; mad.lo.u32 v, v, 3, r;"
           " sub.u64 a, a, 4 * $N; setp.hs.u64 p, a, b; @p bra L;"},
    {NONE, "ld.const.u32 v, [lo]; ld.const.u32 r, [hi]; mad.lo.u32 v, v, 100, r;"},
    {NONE, "and.b32 i, t, 3; ld.const.u32 v, primes[i]; ld.const.f32 f, reals[i];"
           " cvt.rzi.u32.f32 r, f; mad.lo.u32 v, v, 100, r;"},
    {NONE, ".global .u32 calls = $N; setp.eq.u32 p, t, 0; @p atom.global.add.u32 v, [calls], 1;"},
    {ESCAPES, ".const .u32 own[] = {5, 6}; mov.u64 a, own; mov.u64 b, $A; selp.b64 a, a, b, c;"
              " ld.const.u32 v, [a+4];"},
    {ESCAPES, "mov.u64 a, $A; @c mov.u64 a, $B; mad.wide.u32 a, i, 4, a; ld.const.u32 v, [a];"},
    {ESCAPES, "cvta.const.u64 a, $A[1]; call (v), far, (a);"},
    {ESCAPES, "{ .param .b32 x, y; st.param.u32 [x], i; call (y), read_$A, (x); ld.param.u32 v, "
              "[y]; }"},
    {PINS, "mov.u64 a, $A; mad.wide.u32 a, i, 4, a; call (v), far_offset, (a);"},
    {PINS, "mov.u64 a, $A; @c mov.u64 a, $B; call (v), far_raw, (a);"},
    {PINS, "mov.u32 r, $A; mad.lo.u32 r, i, 4, r; ld.const.u32 v, [r];"},
    {PINS, "cvta.const.u64 a, $A; isspacep.global p, a; ld.u32 v, [a]; @p mov.u32 v, 1;"},
    {CALLS, "mov.u64 a, read_$A; @c mov.u64 a, read_$B; " PTX_CALL},
    {CALLS_FOREIGN, "ld.u64 a, [s]; " PTX_CALL},
};

static const char *const ptx_ends[PROGRAM_KERNELS] = {
    "  red.global.add.u32 [sum], acc; red.global.xor.b32 [e2], acc;\n",
    "  ld.global.u32 v, [sum]; ld.global.u32 r, [e2]; mad.lo.u32 acc, v, r, acc;\n"};

static whole_program made;
static char body[sizeof made.source - 8192];
static unsigned state;

static unsigned below(unsigned limit) {
    state = state * 1664525 + 1013904223;
    return (state >> 8) % limit;
}

__attribute__((format(printf, 2, 3))) static void add(char *text, const char *format, ...) {
    const size_t used = strlen(text);
    const size_t room = text == body ? sizeof body : sizeof made.source;
    va_list args;
    va_start(args, format);
    const int length = vsnprintf(text + used, room - used, format, args);
    va_end(args);
    if (used + (size_t)length >= room)
        ck_abort_msg("program %u is too long", made.seed);
}

/* $B is the other table of the pair. */
static void expand(const char *text, unsigned table, const char *kernel) {
    static const char *const sources[] = {"round", "t", "acc", "(t * 2654435761u >> 9)"};
    const unsigned other = table ^ 1;
    const unsigned span = made.tables[table].length < made.tables[other].length
                              ? made.tables[table].length
                              : made.tables[other].length;
    const char *const index = sources[below(COUNT(sources))];
    const char *const condition = sources[below(COUNT(sources))];
    const unsigned number = 1 + below(7);
    for (const char *at = text; *at; at++) {
        const int letter = *at == '$' ? *++at : 0;
        if (letter == 'A' || letter == 'B')
            add(body, "w%u", letter == 'A' ? table : other);
        else if (letter == 'L')
            add(body, "CJ_LEN(w%u)", table);
        else if (letter == 'I')
            add(body, "((%s + %u) %% %u)", index, number, span);
        else if (letter == 'C')
            add(body, "(%s %% 2 == 0)", condition);
        else if (letter == 'N')
            add(body, "%u", number);
        else if (letter == 'K')
            add(body, "%s", kernel);
        else
            add(body, "%c", *at);
    }
}

static void add_initialiser(char *text, const program_table *table) {
    for (unsigned i = 0; i < table->length; i++)
        add(text, "%s%u", i ? ", " : " = {", i < table->given ? 1 : table->values[0][i]);
    add(text, "};\n");
}

static void make_table(program_table *table, unsigned index, bool may_be_unsized) {
    snprintf(table->name, sizeof table->name, "w%u", index);
    table->length = 9 + below(MOST_ELEMENTS - 14);
    table->unsized = may_be_unsized && below(4) > 0;
    table->given = table->unsized ? MOST_ELEMENTS : below(3) ? 1 + below(table->length) : 0;
    table->stored = below(3) == 0;
    for (unsigned round = 0; round < ROUNDS; round++)
        for (unsigned i = 0; i < MOST_ELEMENTS; i++)
            table->values[round][i] =
                round > 0 && i >= table->given ? table->values[0][i] : below(1 << 20);
    const char *const start = made.is_ptx ? ".const .u32" : "__constant__ unsigned";
    if (table->unsized) {
        add(made.source, "%sextern %s %s[];\n", made.is_ptx ? "." : "", start, table->name);
        add(made.plain, "%s %s[%u];\n", start, table->name, MOST_ELEMENTS);
    }
    for (int i = 0; i < 2 && !table->unsized; i++) {
        add(i ? made.source : made.plain, "%s %s[%u]", start, table->name, table->length);
        add_initialiser(i ? made.source : made.plain, table);
    }
    if (!made.is_ptx)
        add(made.plain, "__constant__ int %s_length;\n", table->name);
}

static bool allows(const step *s, size_t kernel) {
    /* NVIDIA's assembler crashes on a function's own table under -G, in the plain build too. */
    if (made.options[0] && strstr(s->text, ".const .u32 own"))
        return false;
    return s->effect == PINS            ? made.pins
           : s->effect == CALLS_FOREIGN ? made.shares && kernel > 0
                                        : s->effect != CALLS || made.shares;
}

/* The first pair of tables gets only steps that let it go to params. */
static void add_step(size_t kernel, effect wanted) {
    const step *const steps = made.is_ptx ? ptx_steps : cuda_steps;
    const step *s = NULL;
    do
        s = &steps[below(made.is_ptx ? COUNT(ptx_steps) : COUNT(cuda_steps))];
    while (!allows(s, kernel) || (wanted != NONE && s->effect != wanted));
    const unsigned table = s->effect == NONE && below(3) ? below(2) : 2 + below(2);
    if (made.is_ptx)
        add(body,
            "  { add.u32 i, %s, %u; rem.u32 i, i, 9; and.b32 r, %s, 1; setp.eq.u32 c, r, 0; "
            "mov.u32 v, 0;\n    ",
            below(2) ? "t" : "turn", below(9), below(2) ? "acc" : "turn");
    else
        add(body, "  { unsigned v = 0; ");
    expand(s->text, table, NULL);
    add(body, made.is_ptx ? "\n    mad.lo.u32 acc, acc, 31, v; }\n" : " acc = acc * 31 + v; }\n");
}

static void add_kernel(size_t kernel) {
    expand(made.is_ptx ? ptx_kernel : cuda_kernel, 0, program_kernels[kernel]);
    for (unsigned steps = 2 + below(2); steps > 0; steps--)
        add_step(kernel, NONE);
    if (made.pins && below(2))
        add_step(kernel, PINS);
    if (made.shares && kernel > 0)
        add_step(kernel, CALLS_FOREIGN);
    if (made.shares && kernel == 0)
        expand(made.is_ptx ? ptx_maker : cuda_maker, 2 + below(2), NULL);
    if (made.is_ptx)
        add(body,
            "%s  ld.param.u64 a, [out]; mad.wide.u32 a, t, 4, a; st.u32 [a], acc;\n"
            "  red.global.add.u32 [total], acc; ret; }\n",
            ptx_ends[kernel]);
    else
        add(body, "  out[t] = acc; atomicAdd(&total, acc); }\n");
}

const whole_program *generate_program(unsigned seed) {
    state = seed * 2654435761U + 1;
    made = (whole_program){.seed = seed, .is_ptx = seed % 3 == 2, .pins = below(4) == 0};
    made.shares = below(5) == 0;
    made.gives = made.shares && !made.is_ptx;
    made.options[0] = !made.is_ptx && below(8) == 0 ? "-G" : NULL;
    body[0] = '\0';
    /* Nothing lies at address 0 in the plain build either. */
    const char *const header = ".version 8.0\n.target sm_70\n.address_size 64\n";
    add(made.source, "%s", made.is_ptx ? header : "");
    add(made.plain,
        made.is_ptx ? "%s.const .b8 unused[1024];\n" : "%s__constant__ char unused[1024];\n",
        made.is_ptx ? header : "#define CJ_LEN(name) name##_length\n");
    /* A table that is unsized and cannot leave the bank rules out an any-length variant. */
    const bool may_pin_unsized = !made.pins || made.shares || below(2);
    for (unsigned i = 0; i < PROGRAM_TABLES; i++)
        make_table(&made.tables[i], i, i < 2 || may_pin_unsized);
    expand(made.is_ptx ? ptx_start : cuda_start, 0, NULL);
    for (unsigned i = 2; i < PROGRAM_TABLES; i++)
        expand(made.is_ptx ? ptx_table : cuda_table, i, NULL);
    if (made.gives)
        expand(cuda_functions, 2, NULL);
    for (size_t kernel = 0; kernel < PROGRAM_KERNELS; kernel++)
        add_kernel(kernel);
    add(made.source, "%s", body);
    add(made.plain, "%s", body);
    return &made;
}
