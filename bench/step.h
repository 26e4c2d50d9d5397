/* The step that several parts time: new values for three arrays, then a launch. */
#ifndef BENCH_STEP_H
#define BENCH_STEP_H

#include "bench.h"

enum { ARRAYS = 3, STEP_THREADS = 32, SMALL_WORDS = 20 /* in each array, for 240 bytes */ };

/* The sum of both ends of each array goes to this step's own slot. */
#define STEP_KERNEL(parameters, a, b, c)                                                       \
    "extern \"C\" __global__ void step(unsigned *out" parameters ") {\n"                       \
    "    if (threadIdx.x == 0) *out = a[0] + a[" a " - 1] + b[0] + b[" b " - 1] + c[0] + c[" c \
    " - 1];\n}\n"
/* A format, for the three lengths. */
#define FIXED_STEP                                                                    \
    "__constant__ unsigned a[%zu], b[%zu], c[%zu];\n" STEP_KERNEL("", "sizeof a / 4", \
                                                                  "sizeof b / 4", "sizeof c / 4")
#define UNSIZED_STEP                                                                          \
    "extern __constant__ unsigned a[], b[], c[];\n" STEP_KERNEL("", "CJ_LEN(a)", "CJ_LEN(b)", \
                                                                "CJ_LEN(c)")

/* A launch of a kernel whose only argument is its slot. */
static inline void bare_step(CUfunction function, void *slot) {
    raw_check(cu.cuLaunchKernel(function, 1, 1, 1, STEP_THREADS, 1, 1, 0, stream, (void *[]){&slot},
                                NULL),
              "launch");
}

/* Microseconds a step, pipelined. Each step writes its own word of `out`, and `results` gets those.
 */
static inline double time_pipelined(void (*method)(unsigned step), unsigned steps, void *out,
                                    void *results) {
    const size_t bytes = steps * sizeof(unsigned);
    CU(cuMemsetD8Async, (CUdeviceptr)out, 0xFF, bytes, stream);
    check(cj_sync(engine, stream));
    const double start = now_us();
    for (unsigned step = 0; step < steps; step++)
        method(step);
    check(cj_sync(engine, stream));
    const double each = (now_us() - start) / steps;
    check(cj_download(engine, results, out, bytes, stream));
    return each;
}

static inline void renew(unsigned *array, size_t words, unsigned value) {
    array[0] = array[words - 1] = value;
}

/* What a step writes when its arrays were renewed with `step`, `step + 1` and `step + 2`. */
static inline unsigned step_result(unsigned step) {
    return 6 * step + 6;
}

/* The step at 240 bytes, through constjit. */
static inline void small_step(cj_kernel *kernel, CUstream on, unsigned arrays[ARRAYS][SMALL_WORDS],
                              unsigned *out, unsigned step) {
    for (unsigned i = 0; i < ARRAYS; i++)
        renew(arrays[i], SMALL_WORDS, step + i);
    check(cj_launch(kernel, CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(STEP_THREADS),
                                      .stream = on, CJ_ARGS(out + step),
                                      CJ_CONSTS(CJ_ARRAY("a", arrays[0], SMALL_WORDS),
                                                CJ_ARRAY("b", arrays[1], SMALL_WORDS),
                                                CJ_ARRAY("c", arrays[2], SMALL_WORDS)))));
}

#endif
