#include "loops.h"

#include <stdio.h>

typedef struct uint4 {
    unsigned x, y, z, w;
} uint4;

typedef struct triple {
    unsigned a;
    unsigned short b;
    unsigned char c;
    unsigned d;
} triple;

const char *loop_source(const loop_case *loop) {
    static char source[2048];
    snprintf(source, sizeof source,
             "struct triple { unsigned a; unsigned short b; unsigned char c; unsigned d; };\n"
             "typedef %s T;\nextern __constant__ T w[], v[];\n"
             "#define ROLLED _Pragma(\"unroll 1\")\n#define MIX(x) (s = s * 31 + (unsigned)(x))\n"
             "__global__ void k(unsigned *out, int n) {\n"
             "  const int t = threadIdx.x; unsigned *const o = out + %d * t;\n"
             "  unsigned s = t; %s o[0] = s;\n}\n",
             loop->type, LOOP_WORDS, loop->body);
    return source;
}

#define CJ_LEN(table) (in->table##_length)
#define CJ_ROWS(table) (in->rows)
#define CJ_ROW(table, row) ((table) + in->offsets[row])
#define CJ_ROW_LEN(table, row) (in->offsets[(row) + 1] - in->offsets[row])
#define ROLLED
#define MIX(x) (s = s * 31 + (unsigned)(x))

#define LOOP(name, type, ...)                                          \
    static void run_##name(const loop_input *in, int t, unsigned *o) { \
        typedef type T;                                                \
        const T *const w = in->w;                                      \
        const T *const v = in->v;                                      \
        const int n = in->n;                                           \
        unsigned s = (unsigned)t;                                      \
        (void)v, (void)n;                                              \
        __VA_ARGS__                                                    \
        o[0] = s;                                                      \
    }                                                                  \
    static const loop_case name = {#name, #type, #__VA_ARGS__, sizeof(type), run_##name};

/* clang-format off */
LOOP(up, unsigned, for (int i = 0; i < CJ_LEN(w); i++) MIX(w[i]);)
LOOP(down, unsigned, for (int i = CJ_LEN(w) - 1; i >= 0; i--) MIX(w[i]);)
LOOP(rolled_up, unsigned, ROLLED for (int i = 0; i < CJ_LEN(w); i++) MIX(w[i]);)
LOOP(rolled_down, unsigned, ROLLED for (int i = CJ_LEN(w); i-- > 0;) MIX(w[i]);)
LOOP(by_two, unsigned, for (int i = 0; i < CJ_LEN(w); i += 2) MIX(w[i]);)
LOOP(by_three, unsigned, for (int i = 1; i < CJ_LEN(w); i += 3) MIX(w[i] ^ w[i - 1]);)
LOOP(down_by_two, unsigned, for (int i = CJ_LEN(w) - 1; i > 0; i -= 2) MIX(w[i] - w[i - 1]);)
LOOP(down_by_three, unsigned, for (int i = CJ_LEN(w) - 1; i >= 0; i -= 3) MIX(w[i]);)
LOOP(at_most, unsigned, ROLLED for (int i = 0; i <= CJ_LEN(w) - 2; i += 2) MIX(w[i + 1]);)
LOOP(unequal, unsigned, ROLLED for (size_t i = 0; i != (size_t)CJ_LEN(w); i++) MIX(w[i]);)
LOOP(pointer_up, unsigned, for (const T *p = w; p != w + CJ_LEN(w); p++) MIX(*p);)
LOOP(pointer_down, unsigned, for (const T *p = w + CJ_LEN(w); p > w;) MIX(*--p);)
LOOP(together, unsigned,
     for (int i = 0; i < (CJ_LEN(w) < CJ_LEN(v) ? CJ_LEN(w) : CJ_LEN(v)); i++) MIX(w[i] - v[i]);)
LOOP(opposed, unsigned,
     const int both = CJ_LEN(w) < CJ_LEN(v) ? CJ_LEN(w) : CJ_LEN(v);
     for (int i = 0; i < both; i++) MIX(w[i] - v[CJ_LEN(v) - 1 - i]);)
LOOP(from_both_ends, unsigned,
     for (int i = 0; i < CJ_LEN(w); i++) MIX(w[i] - 3 * w[CJ_LEN(w) - 1 - i]);)
LOOP(one_after_another, unsigned,
     for (int i = 0; i < CJ_LEN(w); i++) MIX(w[i]);
     for (int i = CJ_LEN(v) - 1; i >= 0; i--) MIX(v[i]);)
LOOP(nested, unsigned,
     for (int j = 0; j < CJ_LEN(v) && j < n; j++)
         for (int i = j; i < CJ_LEN(w); i++) MIX(w[i] ^ v[j]);)
LOOP(repeated, unsigned,
     ROLLED for (int j = 0; j < n; j++) for (int i = 0; i < CJ_LEN(w); i++) MIX(w[i]);)
LOOP(ragged, unsigned,
     for (int r = 0; r < CJ_ROWS(w); r++) {
         for (int i = 0; i < CJ_ROW_LEN(w, r); i++) MIX(CJ_ROW(w, r)[i]);
         MIX(r);
     })
LOOP(late_start, unsigned, for (int i = n; i < CJ_LEN(w); i++) MIX(w[i]);)
LOOP(own_start, unsigned, for (int i = t; i < CJ_LEN(w); i++) MIX(w[i]);)
LOOP(own_count, unsigned, for (int i = 0; i < CJ_LEN(w) - t; i++) MIX(w[i]);)
LOOP(own_start_down, unsigned, for (int i = CJ_LEN(w) - 1 - t; i >= n; i--) MIX(w[i]);)
LOOP(early_break, unsigned,
     for (int i = 0; i < CJ_LEN(w); i++) if (MIX(w[i]) % 61 == 0) break;)
LOOP(stores, unsigned, for (int i = 0; i < CJ_LEN(w); i++) o[1 + i % 3] += MIX(w[i]);)
LOOP(counter_inside, unsigned, for (int i = 0; i < CJ_LEN(w); i++) MIX(w[i] * (unsigned)i);)
LOOP(counter_after, unsigned,
     int i = 0;
     ROLLED for (; i < CJ_LEN(w) - n; i += 2) MIX(w[i]);
     o[1] = (unsigned)i;
     for (; i < CJ_LEN(w); i++) MIX(w[i]);)
LOOP(chars_up, signed char, for (int i = 0; i < CJ_LEN(w); i++) MIX((int)w[i]);)
LOOP(chars_down, unsigned char, for (int i = CJ_LEN(w) - 1; i >= 0; i--) MIX(w[i]);)
LOOP(shorts, short, for (int i = n; i < CJ_LEN(w); i++) MIX(w[i]);)
LOOP(doubles, double, for (int i = CJ_LEN(w) - 1; i >= 0; i--) MIX(w[i]);)
LOOP(vectors, uint4,
     for (int i = 0; i < CJ_LEN(w); i++) MIX(w[i].x + 3 * w[i].y + 5 * w[i].z + 7 * w[i].w);)
LOOP(structs_up, triple,
     for (int i = 0; i < CJ_LEN(w); i++) MIX(w[i].a + w[i].b + 3 * w[i].c + 5 * w[i].d);)
LOOP(structs_down, triple,
     for (int i = CJ_LEN(w) - 1; i >= 0; i--) MIX(w[i].d - w[i].c + 3 * w[i].a);)

const loop_case *const loop_cases[] = {
    &up, &down, &rolled_up, &rolled_down, &by_two, &by_three, &down_by_two, &down_by_three,
    &at_most, &unequal, &pointer_up, &pointer_down, &together, &opposed, &from_both_ends,
    &one_after_another, &nested, &repeated, &ragged, &late_start, &own_start, &own_count,
    &own_start_down, &early_break, &stores, &counter_inside, &counter_after, &chars_up, &chars_down,
    &shorts, &doubles, &vectors, &structs_up, &structs_down};
/* clang-format on */

const size_t loop_case_count = sizeof loop_cases / sizeof(const loop_case *);
