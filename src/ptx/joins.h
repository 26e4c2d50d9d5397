/* Where the threads of a warp come together again after a branch has parted them. */
#ifndef CJ_PTX_JOINS_H
#define CJ_PTX_JOINS_H

#include "ptx/graph.h"

/* Threads may arrive at `join` having run `block` different numbers of times. */
typedef void (*cj_join_fn)(void *user, uint32_t join, uint32_t block);

typedef struct cj_joins {
    const cj_graph *graph;
    cj_walk region, paths;
    uint32_t *sides; /* for each block, the side of the branch or the join that threads come from */
    bool *joins;
} cj_joins;

cj_status cj_joins_init(cj_arena *arena, const cj_graph *graph, cj_joins *joins);

/* Reports the joins of the branch that ends a block. */
void cj_joins_find(cj_joins *joins, uint32_t branch, cj_join_fn report, void *user);

#endif
