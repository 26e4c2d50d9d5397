/* Kernels made from a seed, each with what it must compute. */
#ifndef TESTS_GENERATED_H
#define TESTS_GENERATED_H

#include "support.h"

enum {
    TABLES = 4,
    MOST_STEPS = 6,
    MOST_TABLE_BYTES = 80000,
    GENERATED_BLOCKS = 2,
    GENERATED_BLOCK = 64,
    GENERATED_THREADS = GENERATED_BLOCKS * GENERATED_BLOCK,
    GENERATED_N = 5 /* the kernels' argument n */
};

typedef struct generated_table {
    char name[4];
    unsigned type;
    size_t element_bytes;
    unsigned length;
    unsigned given; /* elements that are bound; the rest are the initialiser's */
    bool unsized, stored;
    bool divergent; /* the first kernel reads it at an index that differs within a warp */
    unsigned char data[MOST_TABLE_BYTES];
} generated_table;

typedef struct generated_step {
    unsigned access, table, index, choice, number;
} generated_step;

/* Both kernels are NAME(unsigned *out, const char *memory, unsigned n). With PLANTED defined,
 * each also reads a table out of bounds. */
typedef struct generated {
    char source[32768];
    const char *options[2];
    generated_table tables[TABLES];
    unsigned char memory[TABLES][MOST_TABLE_BYTES]; /* other values, of each table's type */
    generated_step steps[2][MOST_STEPS];
    unsigned step_counts[2];
} generated;

extern const char *const generated_kernels[2];

/* The next call reuses the result. */
const generated *generate(unsigned seed);
unsigned generated_result(const generated *module, size_t kernel, unsigned thread);

/* The bindings of the tables that are bound, and either stored or not. Returns how many. */
size_t generated_bindings(const generated *module, bool stored, const cj_home homes[TABLES],
                          cj_binding bindings[TABLES]);

#endif
