/* Loops over tables. Each is written once, and compiled for both the GPU and the CPU. */
#ifndef TESTS_LOOPS_H
#define TESTS_LOOPS_H

#include <stddef.h>

enum { LOOP_WORDS = 4 /* that each thread may write */ };

typedef struct loop_input {
    const void *w, *v;
    int w_length, v_length;
    const int *offsets; /* of the rows of `w`, if the loop reads it by rows */
    int rows;
    int n; /* the kernel's argument, from 0 to 6 */
} loop_input;

typedef struct loop_case {
    const char *name, *type, *body;
    size_t element_bytes;
    /* Does the work of thread `t`, on words that start as zeros. */
    void (*run)(const loop_input *in, int t, unsigned *o);
} loop_case;

extern const loop_case *const loop_cases[];
extern const size_t loop_case_count;

/* Its kernel is k(unsigned *out, int n). The next call reuses the result. */
const char *loop_source(const loop_case *loop);

#endif
