/* The kernel suite: kernels from several fields, each with one table. */
#ifndef BENCH_SUITE_H
#define BENCH_SUITE_H

#include "bench.h"

enum {
    SUITE_SIZES = 4,
    SUITE_BLOCK = 256,
    SUITE_OUTPUTS = 1 << 25, /* at most */
    SUITE_ROUNDS = 9,
    CURVE_POINTS = 30,
    BANK_BYTES = 65536
};

typedef struct suite_case {
    const float *in;
    float *table;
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
    int (*round_down)(int length);      /* to one that it can take; null if it takes any */
    double (*expected)(const suite_case *c, int t);
} suite_kernel;

extern const suite_kernel suite[];
extern const size_t suite_count;

/* One kernel at one length, with the tables that versions by hand keep on the device. */
typedef struct suite_run {
    const suite_kernel *kernel;
    suite_case c;
    size_t bytes;
    void *table, *starts;
} suite_run;

/* It has a module and a function, or else a program and a kernel. */
typedef struct suite_version {
    CUmodule module;
    CUfunction function;
    cj_program *program;
    cj_kernel *kernel;
    double times[SUITE_ROUNDS];
} suite_version;

typedef enum hand_version { HAND_FIXED, HAND_POOL, HAND_POINTER, HAND_EXACT_POINTER } hand_version;

typedef void suite_launch(void *argument);

/* All that follows is called between these two. */
void begin_suite(void);
void end_suite(void);

/* The device memory that all kernels read and write. */
const float *suite_inputs(void);
float *suite_outputs(void);

/* All cases share one table and one list of rows, which is right only for the latest. */
suite_case suite_case_of(const suite_kernel *kernel, int length, int n);
cj_binding suite_binding(const suite_kernel *kernel, const suite_case *c);
/* The source for constjit, with any further declarations. The buffer is reused. */
const char *suite_source(const suite_kernel *kernel, const char *declarations);

suite_run begin_run(const suite_kernel *kernel, int length);
void end_run(const suite_run *run, const suite_version *versions, size_t count);
/* The run's case must be the latest. */
void prepare_by_hand(const suite_run *run, hand_version which, suite_version *v);
/* The grid and the shared memory are the run's, also for a shorter table in the bindings. */
void launch_version(suite_run *run, const suite_version *v, const cj_binding *bindings,
                    size_t count);

/* Compares some outputs of one launch with the CPU's. It reads `c` after the launch. */
void verify_launch(const suite_kernel *kernel, const suite_case *c, suite_launch *launch,
                   void *argument);
/* Likewise for outputs that are on the device already. */
void verify_outputs(const suite_kernel *kernel, const suite_case *c, const float *outputs);
/* Runs both, and counts where the bits of their first `n` outputs differ. The second's stay on the
 * device. */
size_t differing_outputs(int n, suite_launch *first, suite_launch *second, void *argument);
/* Microseconds of GPU time for all these launches. */
double gpu_time(suite_launch *launch, void *argument, int launches);
/* Microseconds of GPU time for one launch, with no wait for the host in it. */
double time_launch(suite_launch *launch, void *argument);

#endif
