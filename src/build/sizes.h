/* Where a length is not compiled in, the kernel macros read it from a constant of the prelude's. */
#ifndef CJ_BUILD_SIZES_H
#define CJ_BUILD_SIZES_H

#include "build/image.h"
#include "ptx/module.h"

typedef struct cj_size_symbol {
    uint32_t array; /* the constant that it measures, or CJ_NONE if the symbol is no size */
    cj_size_kind kind;
} cj_size_symbol;

/* Gives one for each symbol. */
cj_status cj_find_sizes(cj_arena *arena, const cj_ptx *ptx, cj_size_symbol **sizes);

#endif
