/* Reads from a program's PTX what the compiler was asked about its kernel and constants. */
#ifndef CJ_BUILD_PROBES_H
#define CJ_BUILD_PROBES_H

#include "build/request.h"
#include "ptx/module.h"

enum { CJ_TYPE_NAME_BYTES = 64 };

typedef struct cj_probed_constant {
    char type_name[CJ_TYPE_NAME_BYTES];
    uint32_t symbol; /* CJ_NONE for a wrong guess */
    cj_constant_type type;
} cj_probed_constant;

typedef struct cj_probes {
    cj_probed_constant *constants; /* one for each of the request's values; zero for a scalar */
    uint32_t kernel;               /* its symbol, if the request names one */
    cj_type *args;
    size_t arg_count;
} cj_probes;

/* Makes room for the answers. */
cj_status cj_probes_start(cj_arena *arena, const cj_request *request, cj_probes *probes);

cj_status cj_read_probes(cj_arena *arena, const cj_request *request, const cj_ptx *ptx,
                         const char *kernel_symbol, cj_probes *probes);

/* Whether a name for this kind may mean the symbol. One for a constant may mean a variable. */
bool cj_answers_to(const cj_symbol *symbol, cj_symbol_kind kind);

/* Fails with CJ_ERROR_NOT_FOUND, and suggests the nearest name. */
cj_status cj_fail_unknown(cj_arena *arena, const cj_ptx *ptx, cj_symbol_kind kind,
                          const char *name);

/* The symbol's name in the source, or failing that in the PTX. */
const char *cj_symbol_label(cj_arena *arena, const cj_symbol *symbol);

#endif
