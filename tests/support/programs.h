/* Whole programs made from a seed, and the ways in which they are run. */
#ifndef TESTS_PROGRAMS_H
#define TESTS_PROGRAMS_H

#include "support.h"

enum {
    PROGRAM_TABLES = 4,
    PROGRAM_KERNELS = 2,
    /* Each has new values, and launches every kernel. The last makes unsized tables longer. */
    ROUNDS = 3,
    PROGRAM_THREADS = 64,
    MOST_ELEMENTS = 28,
    SLOT_BYTES = 256
};

typedef struct program_table {
    char name[4];
    unsigned length; /* in the first rounds */
    unsigned
        given; /* for a fixed one, the elements that are bound; the rest are its initialiser's */
    bool unsized, stored;
    unsigned values[ROUNDS][MOST_ELEMENTS];
} program_table;

/* Its kernels are NAME(unsigned *out, void **slots, function given, unsigned round). */
typedef struct whole_program {
    unsigned seed;
    bool is_ptx;
    bool pins;   /* some table may be unable to leave the bank */
    bool gives;  /* the host reads the variable `chosen`, and passes it as `given` */
    bool shares; /* it takes functions' addresses */
    const char *options[2];
    program_table tables[PROGRAM_TABLES];
    /* Built the plain way, each table has a fixed size, and in C++ its length is NAME_length. */
    char source[24576], plain[24576];
} whole_program;

extern const char *const program_kernels[PROGRAM_KERNELS];

/* The next call reuses the result. */
const whole_program *generate_program(unsigned seed);

static inline unsigned length_in(const program_table *table, unsigned round) {
    return table->length + (table->unsized && round == ROUNDS - 1 ? 5 : 0);
}

typedef struct program_results {
    unsigned out[ROUNDS][PROGRAM_KERNELS][PROGRAM_THREADS];
    unsigned total; /* the __device__ variable of that name, at the end */
} program_results;

/* The first four are the homes, under exact sizing. */
enum { WAY_ANY = CJ_HOME_GLOBAL + 1, WAY_ADAPTIVE, WAYS };

/* Opens an engine with little room for variants and a disk cache, so both get used. */
void open_program_engine(void);
void close_program_engine(void);

/* Runs it on a new cj_program, and gives how many rounds that took. With a forced home, the last is
 * left out. It gives 0 if the way was refused with good reason, and -1 for any other failure. */
int run_program(const whole_program *p, unsigned way, program_results *results);

#endif
