/* The source lines that PTX with line information records. */
#ifndef CJ_PTX_LINES_H
#define CJ_PTX_LINES_H

#include "ptx/module.h"

typedef struct cj_source_line {
    const char *file; /* null if it is not known */
    uint64_t line;
} cj_source_line;

/* Code inlined from a file whose name ends with `hidden` counts as its caller's. */
cj_status cj_ptx_source_line(cj_arena *arena, const cj_ptx *ptx, const cj_instruction *instruction,
                             const char *hidden, cj_source_line *place);

#endif
