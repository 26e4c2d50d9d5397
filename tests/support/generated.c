#include "generated.h"

#include <stdarg.h>

const char *const generated_kernels[2] = {"k", "other"};

enum { BYTE, SHORT, WORD, FLOAT, DOUBLE, LONG, MIXED, VECTOR, TYPES };

typedef struct mixed {
    unsigned char a;
    short b;
    float c;
    double d;
} mixed;

static const char *const type_names[TYPES] = {"unsigned char", "short",     "unsigned", "float",
                                              "double",        "long long", "Mixed",    "uint4"};
static const size_t type_bytes[TYPES] = {1, 2, 4, 4, 8, 8, sizeof(mixed), 16};

static const char common[] =
    "struct Mixed { unsigned char a; short b; float c; double d; };\n"
    "#define IN __device__ __forceinline__ unsigned\n#define FAR __device__ __noinline__ unsigned\n"
    "template <class T> IN val(T x) { return (unsigned)x; }\n"
    "IN val(long long x) { return (unsigned)(x ^ x >> 32); }\n"
    "IN val(Mixed x) { return x.a + x.b + (unsigned)x.c + (unsigned)x.d; }\n"
    "IN val(uint4 x) { return x.x + 3 * x.y + 5 * x.z + 7 * x.w; }\n"
    "template <class T> IN near(const T *p, unsigned i) { return val(p[i]); }\n"
    "template <class T> FAR far(const T *p, unsigned i) { return val(p[i]); }\n"
    "template <class T> FAR by_value(T x) { return val(x); }\n"
    "template <class T> __device__ __noinline__ const T *pick(bool c, const T *p, const T *q) { "
    "return c ? p : q; }\n"
    "template <class T> FAR walk(const T *p, unsigned m) { return m ? val(*p) + 3 * walk(p + 1, m "
    "- "
    "1) : 0; }\n";

/* In these, A is a table, B the other of its type, M device memory of that type, T the type, I an
 * index into all three, R a count of up to 7 elements, and C a condition. Each sets v. */
enum {
    DIRECT,
    INLINED,
    STRUCT_COPY,
    VECTOR_LOAD,
    COUNTED,
    SEARCH,
    PLAIN_ACCESSES, /* those above can go to params */
    FAR_POINTER = PLAIN_ACCESSES,
    FAR_NAME,
    STORED_POINTER,
    POINTER_LOOP,
    RECURSION,
    EITHER_TABLE,
    TABLE_OR_MEMORY,
    RETURNED,
    SWAPPED,
    ACCESSES
};

static const char *const accesses[ACCESSES] = {
    [DIRECT] = "v = val($A[$I]);",
    [INLINED] = "unsigned i = $I; v = near($A + i / 2, i - i / 2);",
    [STRUCT_COPY] = "$T copy = $A[$I]; v = by_value(copy);",
    [VECTOR_LOAD] = "v = val(((const uint4 *)$A)[$I * sizeof($T) / 16]);",
    [COUNTED] = "for (unsigned i = 0; i < $R; i++) v = v * 3 + val($A[i]);",
    [SEARCH] = "unsigned i = 0; while (i < $R && (val($A[i]) + t) % 3) i++; v = val($A[i]);",
    [FAR_POINTER] = "unsigned i = $I; v = far($A + i / 2, i - i / 2);",
    [FAR_NAME] = "v = read_$A($I);",
    [STORED_POINTER] = "const $T *volatile p = $A; v = val(p[$I]);",
    [POINTER_LOOP] = "for (const $T *p = $A, *end = p + $R; p != end; p++) v = v * 3 + val(*p);",
    [RECURSION] = "v = walk($A, $R);",
    [EITHER_TABLE] = "v = val(($C ? $A : $B)[$I]);",
    [TABLE_OR_MEMORY] = "v = val(($C ? $A : $M)[$I]);",
    [RETURNED] = "v = val(pick<$T>($C, $A, $B)[$I]);",
    [SWAPPED] =
        ("const $T *p = $A, *q = $B;\n#pragma unroll 1\nfor (unsigned i = 0; i < $R; i++) { v = "
         "v * 3 + val(p[i]); const $T *was = p; p = q; q = was; }")};

enum { LITERAL, ARGUMENT, BLOCK, THREAD, HASHED, LOADED, INDICES };

static const char *const indices[INDICES] = {
    "0", "n", "blockIdx.x * 7", "t", "(t * 2654435761u >> 9)", "acc"};

static unsigned state;

static unsigned below(unsigned limit) {
    state = state * 1664525 + 1013904223;
    return (state >> 8) % limit;
}

static unsigned value_at(unsigned type, const unsigned char *data, size_t index) {
    union {
        unsigned char byte;
        short half;
        unsigned words[4];
        float single;
        double real;
        long long wide;
        mixed m;
    } x = {.words = {0}};
    memcpy(&x, data + index * type_bytes[type], type_bytes[type]);
    switch (type) {
    case SHORT:
        return (unsigned)x.half;
    case FLOAT:
        return (unsigned)x.single;
    case DOUBLE:
        return (unsigned)x.real;
    case LONG:
        return (unsigned)(x.wide ^ x.wide >> 32);
    case MIXED:
        return x.m.a + (unsigned)x.m.b + (unsigned)x.m.c + (unsigned)x.m.d;
    default:
        return x.words[0] + 3 * x.words[1] + 5 * x.words[2] + 7 * x.words[3];
    }
}

static void fill(unsigned type, unsigned char *data, size_t length) {
    for (size_t i = 0; i < length * type_bytes[type]; i++)
        data[i] = (unsigned char)below(256);
    for (size_t i = 0; i < length; i++) {
        unsigned char *const element = data + i * type_bytes[type];
        if (type == FLOAT || type == MIXED)
            memcpy(element + (type == MIXED ? offsetof(mixed, c) : 0),
                   &(float){(float)below(99999)}, 4);
        if (type == DOUBLE || type == MIXED)
            memcpy(element + (type == MIXED ? offsetof(mixed, d) : 0), &(double){below(99999)}, 8);
    }
}

static generated made;

__attribute__((format(printf, 1, 2))) static void emit(const char *format, ...) {
    const size_t used = strlen(made.source);
    va_list args;
    va_start(args, format);
    vsnprintf(made.source + used, sizeof made.source - used, format, args);
    va_end(args);
}

static void declare_fixed(generated_table *table) {
    const bool initialised = table->type < LONG && table->length < 100;
    table->given = below(3) ? table->length - below(table->length) : table->length;
    table->given = initialised && below(2) ? 0 : table->given;
    emit("__constant__ __align__(16) %s %s[%u] = {", type_names[table->type], table->name,
         table->length);
    for (unsigned i = 0; initialised && i < table->length; i++) {
        const unsigned value = i < table->given ? 1 : value_at(table->type, table->data, i);
        emit(table->type == SHORT ? "%d, " : "%u, ", value);
    }
    emit("};\n");
    if (!initialised)
        memset(table->data + table->given * table->element_bytes, 0,
               (table->length - table->given) * table->element_bytes);
}

static void make_table(size_t index) {
    generated_table *const table = &made.tables[index];
    snprintf(table->name, sizeof table->name, "w%zu", index);
    table->type = index < 2 ? below(TYPES) : made.tables[index - 2].type;
    table->element_bytes = type_bytes[table->type];
    table->length = below(40) ? 16 + below(120) : MOST_TABLE_BYTES / (unsigned)table->element_bytes;
    table->given = table->length;
    table->unsized = below(3) > 0;
    table->stored = below(3) == 0;
    table->divergent = false;
    fill(table->type, table->data, table->length);
    fill(table->type, made.memory[index], table->length);
    if (table->unsized)
        emit("extern __constant__ %s %s[];\n", type_names[table->type], table->name);
    else
        declare_fixed(table);
    emit("FAR read_%s(unsigned i) { return val(%s[i]); }\n", table->name, table->name);
}

static unsigned span_of(const generated *module, const generated_step *step) {
    const generated_table *const table = &module->tables[step->table];
    const unsigned other = module->tables[step->table ^ 2].length;
    if (step->access == VECTOR_LOAD)
        return table->length / 16 * 16;
    return table->length < other ? table->length : other;
}

/* A planted step reads past the end of its table, and of the other of that type. */
static void emit_step(const generated_step *step, bool planted) {
    const generated_table *const table = &made.tables[step->table];
    const unsigned beyond = planted ? table->length + made.tables[step->table ^ 2].length + 16 : 0;
    emit("    { unsigned v = 0; ");
    for (const char *at = accesses[step->access]; *at; at++) {
        const int letter = *at == '$' ? *++at : 0;
        if (letter == 'A' || letter == 'B')
            emit("w%u", step->table ^ (letter == 'B' ? 2 : 0));
        else if (letter == 'T')
            emit("%s", type_names[table->type]);
        else if (letter == 'M')
            emit("(const %s *)(memory + %u)", type_names[table->type],
                 step->table * MOST_TABLE_BYTES);
        else if (letter == 'I' || letter == 'R')
            emit("((%s + %uu) %% %uu + %uu)", indices[step->index], step->number,
                 letter == 'I' ? span_of(&made, step) : 8, beyond);
        else if (letter == 'C')
            emit("(%s) %% 2 == 0", indices[step->choice]);
        else
            emit("%c", *at);
    }
    emit(" acc = acc * 31 + v + CJ_LEN(w%u); }\n", step->table);
}

static void make_kernel_source(size_t kernel, unsigned kinds) {
    made.step_counts[kernel] = 1 + below(MOST_STEPS);
    emit("__global__ void %s(unsigned *out, const char *memory, unsigned n) {\n"
         "    unsigned t = blockIdx.x * blockDim.x + threadIdx.x, acc = 1;\n",
         generated_kernels[kernel]);
    for (unsigned i = 0; i < made.step_counts[kernel]; i++) {
        generated_step *const step = &made.steps[kernel][i];
        step->access = below(kinds);
        step->table = below(TABLES);
        step->index = below(INDICES);
        step->choice = below(INDICES);
        step->number = below(1000);
        const bool counts = strstr(accesses[step->access], "$R") != NULL;
        if (kernel == 0 && !counts && step->index == HASHED && step->access < EITHER_TABLE &&
            span_of(&made, step) * made.tables[step->table].element_bytes > 16)
            made.tables[step->table].divergent = true;
        emit_step(step, false);
    }
    static const unsigned plantable[] = {DIRECT,      INLINED,  STRUCT_COPY,  VECTOR_LOAD,
                                         COUNTED,     FAR_NAME, POINTER_LOOP, EITHER_TABLE,
                                         FAR_POINTER, SWAPPED};
    generated_step planted = made.steps[kernel][0];
    planted.access = plantable[planted.number % COUNT(plantable)];
    emit("#ifdef PLANTED\n");
    emit_step(&planted, true);
    emit("#endif\n");
    emit("    out[t] = acc;\n}\n");
}

const generated *generate(unsigned seed) {
    static const char *const options[8] = {"-G", "-lineinfo"};
    state = seed * 2654435761U + 1;
    made.source[0] = '\0';
    made.options[0] = options[seed % 8];
    emit("%s", common);
    for (size_t i = 0; i < TABLES; i++)
        make_table(i);
    make_kernel_source(0, seed % 3 == 2 ? PLAIN_ACCESSES : ACCESSES);
    make_kernel_source(1, ACCESSES);
    return &made;
}

static unsigned index_of(unsigned kind, unsigned thread, unsigned acc) {
    const unsigned values[INDICES] = {
        0, GENERATED_N, thread / GENERATED_BLOCK * 7, thread, thread * 2654435761U >> 9, acc};
    return values[kind];
}

static unsigned loop_result(const generated *module, const generated_step *step, unsigned count,
                            unsigned thread) {
    const generated_table *const a = &module->tables[step->table];
    unsigned v = 0;
    for (unsigned i = 0; i < count; i++) {
        const bool swapped = step->access == SWAPPED && i % 2;
        const unsigned x =
            value_at(a->type, swapped ? module->tables[step->table ^ 2].data : a->data,
                     step->access == RECURSION ? count - 1 - i : i);
        if (step->access == SEARCH && (x + thread) % 3 == 0)
            return x;
        v = v * 3 + x;
    }
    return step->access == SEARCH ? value_at(a->type, a->data, count) : v;
}

static unsigned step_result(const generated *module, const generated_step *step, unsigned thread,
                            unsigned acc) {
    const generated_table *const a = &module->tables[step->table];
    const unsigned number = index_of(step->index, thread, acc) + step->number;
    const unsigned index = number % span_of(module, step);
    if (strstr(accesses[step->access], "$R"))
        return loop_result(module, step, number % 8, thread);
    if (step->access == VECTOR_LOAD)
        return value_at(VECTOR, a->data, index * a->element_bytes / 16);
    if (step->access < EITHER_TABLE || index_of(step->choice, thread, acc) % 2 == 0)
        return value_at(a->type, a->data, index);
    return value_at(a->type,
                    step->access == TABLE_OR_MEMORY ? module->memory[step->table]
                                                    : module->tables[step->table ^ 2].data,
                    index);
}

unsigned generated_result(const generated *module, size_t kernel, unsigned thread) {
    unsigned acc = 1;
    for (unsigned i = 0; i < module->step_counts[kernel]; i++)
        acc = acc * 31 + step_result(module, &module->steps[kernel][i], thread, acc) +
              module->tables[module->steps[kernel][i].table].length;
    return acc;
}

size_t generated_bindings(const generated *module, bool stored, const cj_home homes[TABLES],
                          cj_binding bindings[TABLES]) {
    size_t count = 0;
    for (size_t i = 0; i < TABLES; i++) {
        const generated_table *const table = &module->tables[i];
        if (table->given > 0 && table->stored == stored)
            bindings[count++] = CJ_BYTES(table->name, table->data,
                                         table->given * table->element_bytes, .home = homes[i]);
    }
    return count;
}
