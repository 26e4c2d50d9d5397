/* Writes the PTX of one variant: one kernel, what it reaches, and its variables sized and placed.
 */
#ifndef CJ_PTX_WRITE_H
#define CJ_PTX_WRITE_H

#include "base/text.h"
#include "ptx/flow.h"

/* A new declaration for a variable, which its use must allow. In the bank and in params its
 * initialiser is dropped. In CJ_HOME_GLOBAL it stays the module's own, with its initialiser. */
typedef struct cj_placement {
    uint32_t symbol;
    cj_home home;
    bool is_pointer; /* what is declared is its address in global memory */
    size_t bytes, alignment;
} cj_placement;

typedef struct cj_ptx_text {
    const char *text;
    const char *after_header; /* within `text`, past .version, .target and .address_size */
} cj_ptx_text;

void cj_ptx_write_declaration(cj_text *out, const cj_ptx *ptx, const cj_placement *placement);

/* Placed variables come in the order given: first in the bank, or after the kernel's parameters. */
cj_status cj_ptx_write(cj_arena *arena, const cj_ptx *ptx, uint32_t kernel, const cj_flow *flow,
                       const cj_placement *placements, size_t count, cj_ptx_text *result);

#endif
