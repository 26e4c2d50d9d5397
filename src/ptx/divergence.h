/* Do the threads of a warp read a constant at one address? The answer chooses a home, so a wrong
 * one costs time and never a value. */
#ifndef CJ_PTX_DIVERGENCE_H
#define CJ_PTX_DIVERGENCE_H

#include "ptx/flow.h"

typedef struct cj_reading {
    cj_reads reads;
    const cj_instruction *worst; /* a load that is not uniform, or null */
} cj_reading;

/* Gives a reading for each symbol. Only those of reached constants mean anything. */
cj_status cj_ptx_divergence(cj_arena *arena, const cj_ptx *ptx, uint32_t kernel,
                            const cj_flow *flow, cj_reading **readings);

#endif
