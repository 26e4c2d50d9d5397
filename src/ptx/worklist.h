/* The instructions that an analysis has yet to visit, or to visit again. */
#ifndef CJ_PTX_WORKLIST_H
#define CJ_PTX_WORKLIST_H

#include "ptx/module.h"

typedef struct cj_worklist {
    uint32_t *queue; /* a ring, with room for each instruction once */
    size_t capacity, first, count;
    bool *queued;
    uint32_t *first_use; /* for each register, its place in `uses`, or 0 */
    struct cj_register_use *uses;
} cj_worklist;

/* It starts empty. */
cj_status cj_worklist_init(cj_arena *arena, const cj_function *function, cj_worklist *list);

void cj_worklist_add_all(cj_worklist *list);
/* Adds those that have the register among their operands. */
void cj_worklist_add_users(cj_worklist *list, uint32_t register_index);

/* Returns the one that has waited longest, or CJ_NONE. */
uint32_t cj_worklist_take(cj_worklist *list);

#endif
