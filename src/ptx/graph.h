/* A function's control flow. */
#ifndef CJ_PTX_GRAPH_H
#define CJ_PTX_GRAPH_H

#include "ptx/module.h"

typedef enum cj_direction { CJ_FORWARDS, CJ_BACKWARDS } cj_direction;

typedef struct cj_edges {
    uint32_t *to;
    uint32_t count;
} cj_edges;

typedef struct cj_block {
    uint32_t first, end; /* instructions */
    cj_edges edges[2];   /* by direction */
    uint32_t meet;       /* the first block on every path from here to the exit, or CJ_NONE */
} cj_block;

/* Some shapes of control flow take more than linear work, so all of it is counted, in units of a
 * few nanoseconds. Whatever passes this limit stops early, and its results mean nothing. */
enum { CJ_MOST_WORK = 1 << 28 };

/* The first block is the entry. The last is empty, and every return leads to it. */
typedef struct cj_graph {
    cj_block *blocks;
    uint32_t count;
    uint64_t *work; /* shared by the graphs of one analysis */
} cj_graph;

/* The caller sets `work`. */
cj_status cj_graph_build(cj_arena *arena, const cj_function *function, cj_graph *graph);

/* Counts work, and says whether more may be done. */
static inline bool cj_graph_spend(const cj_graph *graph, uint64_t work) {
    return (*graph->work += work) < CJ_MOST_WORK;
}

/* The blocks that one search found. */
typedef struct cj_walk {
    uint32_t *order; /* each comes after all that it leads to, but for cycles */
    uint32_t count;
    uint32_t *rank; /* for each block, its place in `order`, or CJ_NONE */
    uint32_t *stack, *cursor;
} cj_walk;

cj_status cj_walk_init(cj_arena *arena, const cj_graph *graph, cj_walk *walk);

/* Searches from `start`, and not onwards from `stop`. With `within`, only through its blocks. */
void cj_walk_from(const cj_graph *graph, uint32_t start, cj_direction direction, uint32_t stop,
                  const cj_walk *within, cj_walk *walk);

#endif
