/* From a variant's PTX to a cubin, with no driver. */
#ifndef CJ_BUILD_ASSEMBLE_H
#define CJ_BUILD_ASSEMBLE_H

#include "build/request.h"
#include "ptx/write.h"

typedef struct cj_cubin {
    const char *bytes;
    size_t size;
    const char *assembler; /* its name */
    const char *log;
} cj_cubin;

/* Uses NVRTC if the module is better assembled `whole`, and else nvJitLink, which is quicker. Each
 * is the other's fallback. */
cj_status cj_assemble(cj_arena *arena, const cj_request *request, const cj_ptx_text *ptx,
                      bool whole, cj_cubin *cubin);

#endif
