/* Writes the PTX of one variant: one kernel, what it reaches, and its constants sized and placed.
 */
#ifndef CJ_PTX_WRITE_H
#define CJ_PTX_WRITE_H

#include "base/text.h"
#include "ptx/flow.h"

/* A new declaration for a constant. Its initialiser is dropped. */
typedef struct cj_placement {
    uint32_t symbol;
    bool in_params; /* only for a constant with no pin */
    size_t bytes, alignment;
} cj_placement;

typedef struct cj_ptx_text {
    const char *text;
    const char *after_header; /* within `text`, past .version, .target and .address_size */
} cj_ptx_text;

void cj_ptx_write_declaration(cj_text *out, const cj_ptx *ptx, const cj_placement *placement);

/* Placed constants come in the order given: first in the bank, or after the kernel's parameters. */
cj_status cj_ptx_write(cj_arena *arena, const cj_ptx *ptx, uint32_t kernel, const cj_flow *flow,
                       const cj_placement *placements, size_t count, cj_ptx_text *result);

#endif
