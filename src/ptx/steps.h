/* A function, reduced to what decides whether its registers differ between the threads of a warp.
 */
#ifndef CJ_PTX_STEPS_H
#define CJ_PTX_STEPS_H

#include "ptx/graph.h"
#include "ptx/operand.h"

/* In rising order. A byte holds one. */
typedef enum cj_spread { CJ_SPREAD_UNIFORM, CJ_SPREAD_UNKNOWN, CJ_SPREAD_DIVERGENT } cj_spread;

/* What `written` gets is the spread of `read`, kept between `least` and `most`. */
typedef struct cj_step {
    cj_operand written, read;
    cj_spread least, most;
    bool partial;           /* some of the old value may remain */
    const cj_token *callee; /* of a call; `read` then lists the arguments */
} cj_step;

typedef struct cj_steps {
    cj_graph graph;
    cj_step *steps; /* one for each instruction */
    /* For each register, a new index. Those that carry a value into a block come first. */
    uint32_t *slots;
    uint32_t carried;
} cj_steps;

/* The caller sets `graph.work`. */
cj_status cj_steps_build(cj_arena *arena, const cj_function *function, cj_steps *steps);

#endif
