/* Kernels whose one constant keeps its values: by hand, and as adaptive sizing leaves them. */
#ifndef BENCH_STEADY_H
#define BENCH_STEADY_H

#include "bench.h"

enum { STEADY_INPUTS = 2 };

/* Random floats. A kernel of integers takes their bits. */
typedef struct steady_input {
    size_t count; /* 0 if there is no such input */
    float low, high;
} steady_input;

/* Its source has run(out, inputs...), and declares either `__constant__ settings s;` or
 * `extern __constant__ float w[];`. */
typedef struct steady_case {
    const char *name, *source;
    const void *values;
    size_t bytes;
    size_t threads, outputs; /* outputs have four bytes each */
    steady_input inputs[STEADY_INPUTS];
    bool integers; /* so every output must have the baseline's bits */
    bool staged;   /* a third version by hand copies `w` to shared memory */
} steady_case;

/* All are NAN if the row failed. */
typedef struct steady_result {
    double speed_up;    /* over the faster of the bank and a pointer */
    double over_staged; /* NAN without that version */
    double seconds;     /* from creating the program until a baked variant won, or else NAN */
} steady_result;

/* Adds a row to the latest table. */
steady_result run_steady(const steady_case *c);

#endif
