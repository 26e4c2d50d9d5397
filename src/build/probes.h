/* Reads from a program's PTX what the compiler was asked about its kernel and constants. */
#ifndef CJ_BUILD_PROBES_H
#define CJ_BUILD_PROBES_H

#include "build/request.h"
#include "ptx/module.h"

typedef struct cj_probed_constant {
    uint32_t symbol;
    cj_constant_type type;
} cj_probed_constant;

typedef struct cj_probes {
    cj_probed_constant *constants; /* one for each of the request's values */
    uint32_t kernel;               /* its symbol, if the request names one */
    cj_type *args;
    size_t arg_count;
} cj_probes;

cj_status cj_read_probes(cj_arena *arena, const cj_request *request, const cj_ptx *ptx,
                         const char *kernel_symbol, cj_probes *probes);

/* Whether the prelude made this symbol, to record that CJ_LEN is applied to its pointee. */
bool cj_is_length_trace(const cj_symbol *symbol);

/* The symbol's name in the source, or failing that in the PTX. */
const char *cj_symbol_label(cj_arena *arena, const cj_symbol *symbol);

#endif
