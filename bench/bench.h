/* What the benchmark's parts share. A failed call or a wrong result ends the process, or inside
 * attempt_row() only that row. */
#ifndef BENCH_H
#define BENCH_H

#include <nvrtc.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../tests/support/raw_driver.h"
#include "results.h"

/* Baselines call the driver through pointers that were looked up once, as a linked program does. */
#define TIMED_FUNCTIONS(X) \
    X(cuLaunchKernel) X(cuLaunchKernelEx) X(cuMemcpyHtoDAsync) X(cuGraphLaunch)
#define FUNCTION_POINTER(name) __typeof__(name) *(name);
typedef struct timed_functions {
    TIMED_FUNCTIONS(FUNCTION_POINTER)
} timed_functions;

/* The engine's cap, which is also the default. */
enum { MAX_VARIANTS = 256 };

extern timed_functions cu;
extern cj_engine *engine;
extern CUstream stream;

void bench_steps(void);
void bench_overhead(void);
void bench_ragged(void);
void bench_layer(void);
void bench_cupy(void);
void bench_python(void);
void bench_threads(void);
void bench_throughput(void);
void bench_cold(void);
void bench_kernels(void);
void bench_suite(void);
void bench_settings(void);
void bench_polynomials(void);
void bench_lookups(void);
void bench_baked(void);
void bench_changing(void);
void bench_batches(void);
void bench_large_batches(void);
void bench_updates(void);
void bench_checked(void);
void bench_varying(void);
void bench_lengths(void);
void bench_totals(void);
void bench_scale(void);
void bench_port(void);
void bench_search(void);
void bench_first(void);
/* What that runs in a new process, which it starts with this argument and a folder. */
#define FIRST_CHILD "--first-launch"
void bench_first_child(const char *folder);
void bench_headers(void);
/* Likewise, with the number of a row. */
#define HEADERS_CHILD "--headers"
void bench_headers_child(const char *index);

void check(cj_status status);
_Noreturn void give_up(const char *what);

static inline void verify(bool right, const char *what) {
    if (!right)
        give_up(what);
}

/* Adds a row to the latest table, and runs `fill`. If that gives up, the row counts as a missed
 * target, and the run goes on. A failed call to the driver or NVRTC still ends the process. */
void attempt_row(const char *row, void (*fill)(void *argument), void *argument);

double now_us(void);
/* The process's resident memory, and what all processes use of the GPU's. */
double host_mib(void);
double device_mib(void);
double percentile(const double *samples, size_t count, size_t percent);
double median(const double *samples, size_t count);
/* The median of a[i] / b[i]. Each pair was timed back to back. */
double median_ratio(const double *a, const double *b, size_t count);
/* The greater, or NAN if either is missing. */
double worse_of(double a, double b);

void describe_machine(void);
/* Runs it with up to two arguments. Null if there is no such program. The buffer is reused. */
char *output_of(const char *program, const char *first, const char *second);

/* Makes `engine` a new one, whose budget for background compiles is whole. Returns the one that
 * end_engine() brings back. */
cj_engine *begin_engine(void);
void end_engine(cj_engine *earlier);

/* Device memory with a copy of `host`, or with zeros if that is null. */
void *device_copy(const void *host, size_t bytes);
cj_kernel *make_kernel(const char *source, const char *name, cj_home home, cj_program **program);
cj_kernel *make_sized_kernel(const char *source, const char *name, cj_sizing sizing,
                             cj_program **program);
cj_counters counters_now(void);
/* Repeats launches of one shape until adaptive sizing has chosen its homes. That is the only trial
 * for launches that are too brief to bake. */
void heat(void (*launch_some)(void *argument), void *argument);

/* Launches of a kernel under adaptive sizing, which has one constant. */
typedef struct steady_work {
    cj_kernel *kernel;
    const cj_binding *passed; /* in each launch; null if the constant is stored */
    size_t bytes;             /* of the constant */
    void (*launch)(void *argument);
    void *argument;
} steady_work;

/* Launches until the last trial is over, which is that of baking unless the constant is too large.
 * False if no such trial has ended after a few seconds, with no compile left to wait for. */
bool settle(const steady_work *work);
/* These describe the variant that the next launch would run. */
size_t baked_bytes(const steady_work *work);
void print_choice(const char *row, const steady_work *work);

/* What a program without constjit does: NVRTC to a cubin, then a load. */
CUmodule compile_by_hand(const char *source);
/* The first of those two steps. The result is from malloc(). */
char *cubin_by_hand(const char *source, size_t *size);
CUfunction function_in(CUmodule module, const char *name);
CUdeviceptr symbol_in(CUmodule module, const char *name);

/* The FIR kernel, and the same by hand with a fixed-size array. The buffer is reused. */
extern const char fir_source[];
const char *fixed_fir_source(int taps);
/* Whether the outputs are bit for bit the CPU's. It then spoils them, for the next run. */
bool fir_is_right(const float *device_out, const float *in, int n, const float *taps,
                  int tap_count);
void fill_random(float *values, size_t count);

#endif
