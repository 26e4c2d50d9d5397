/* The kernel suite: kernels from several fields, each with one table. */
#ifndef BENCH_SUITE_H
#define BENCH_SUITE_H

#include "bench.h"

enum { SUITE_SIZES = 4, SUITE_BLOCK = 256, CURVE_POINTS = 30 };

typedef struct suite_case {
    const float *in, *table;
    int length;        /* in elements */
    int n;             /* outputs */
    const int *starts; /* of a ragged table's rows */
    int rows;
} suite_case;

/* Each is run(float *out, const float *in, int n TABLE), on blocks of SUITE_BLOCK threads. Its
 * table is `w`, whose elements are some floats each. TABLE stands for any further parameters. */
typedef struct suite_kernel {
    const char *name;
    const char *element;
    int floats; /* in an element */
    int lengths[SUITE_SIZES];
    float cost; /* of one element for one output, in multiply-adds; 0 if an output reads few */
    bool ragged, lookup;
    const char *source;
    size_t (*shared_bytes)(int length); /* or null */
    double (*expected)(const suite_case *c, int t);
} suite_kernel;

extern const suite_kernel suite[];
extern const size_t suite_count;

#endif
