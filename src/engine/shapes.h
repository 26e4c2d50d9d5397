/* What adaptive sizing knows of recent shapes. The table has a fixed size, and a shape that keeps
 * coming back holds its place against any number that do not. It only steers choices: a variant is
 * always found by its full key, so two shapes with one hash get right values too. */
#ifndef CJ_ENGINE_SHAPES_H
#define CJ_ENGINE_SHAPES_H

#include <pthread.h>

#include "base/base.h"
#include "engine/trial.h"

typedef enum cj_stage {
    CJ_STAGE_NEW,      /* counted, and not timed yet */
    CJ_STAGE_SAMPLED,  /* one launch is being timed */
    CJ_STAGE_COUNTED,  /* its cost is known */
    CJ_STAGE_BUILDING, /* a worker has it */
    CJ_STAGE_TRIAL,
    CJ_STAGE_SETTLED
} cj_stage;

typedef struct cj_shape {
    uint64_t hash;
    const cj_program *program; /* null for a free place */
    uint32_t launches;
    bool claimed; /* one launch has the rest to itself */

    _Atomic cj_stage stage;
    cj_candidate choice;
    unsigned candidates; /* a bit for each that has been built */
    float cost;          /* of a launch, in microseconds */
    double since;        /* when it was last claimed, in seconds */
    double counted_since;
    cj_timer sample;
    cj_trial *trial;
} cj_shape;

typedef struct cj_shapes {
    pthread_mutex_t lock;
    cj_shape *places;               /* allocated with the first adaptive program */
    double allowance, allowance_at; /* shapes that may still be specialised, at that time */
    _Atomic uint64_t trials;
} cj_shapes;

/* `shapes` starts zeroed. */
void cj_shapes_init(cj_shapes *shapes);
cj_status cj_shapes_reserve(cj_shapes *shapes);
/* All programs must have been forgotten. */
void cj_shapes_destroy(cj_shapes *shapes);
/* No launch or job of the program may be under way. */
void cj_shapes_forget(cj_shapes *shapes, const cj_gpu *gpu, const cj_program *program);

/* Counts a launch. If there is more to do for it than to run the any-length variant, returns the
 * shape claimed, with its count in `launches`. With `insist` it takes a place if it can. */
cj_shape *cj_shapes_visit(cj_shapes *shapes, const cj_gpu *gpu, const cj_program *program,
                          uint64_t hash, bool insist, uint32_t *launches);
/* With `restart`, its count starts again. */
void cj_shapes_leave(cj_shapes *shapes, cj_shape *shape, bool restart);

/* Takes one shape from the budget for background work, unless that is spent. */
bool cj_shapes_may_specialise(cj_shapes *shapes);

#endif
