/* The kernel with which the cost of baking is timed: at a launch, and when values change. */
#ifndef BENCH_SEQUENCE_H
#define BENCH_SEQUENCE_H

#include "bench.h"

/* A long launch, which gains from a baked modulus. */
enum { LONG_THREADS = 1 << 20, LONG_BLOCK = 256, LONG_STEPS = 16 };

typedef struct sequence_settings {
    unsigned modulus, increment;
} sequence_settings;

static const char sequence_source[] = {
#include "bench/kernels/sequence.inc"
};

/* `passed` is null for stored settings. */
static inline void launch_long(cj_kernel *kernel, unsigned *out, const cj_binding *passed) {
    check(cj_launch(kernel, CJ_LAUNCH(.grid = CJ_DIM(LONG_THREADS / LONG_BLOCK),
                                      .block = CJ_DIM(LONG_BLOCK), .stream = stream,
                                      CJ_ARGS(out, (unsigned)LONG_THREADS, LONG_STEPS),
                                      .consts = passed, .const_count = passed != NULL)));
}

/* What the first thread of a long launch writes. */
static inline unsigned long_result(sequence_settings s) {
    uint64_t x = s.increment;
    for (int i = 0; i < LONG_STEPS; i++)
        x = (x * x + s.increment) % s.modulus;
    return (unsigned)x;
}

#endif
