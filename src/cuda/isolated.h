/* One run of NVRTC, in a process of its own. */
#ifndef CJ_CUDA_ISOLATED_H
#define CJ_CUDA_ISOLATED_H

#include "cuda/invoke.h"

typedef struct cj_isolation {
    char program[PATH_MAX];
    uint64_t seconds, bytes;
} cj_isolation;

/* Sets `program`, or says where it looked. */
cj_status cj_find_isolated_compiler(cj_isolation *isolation);

cj_status cj_invoke_isolated(cj_arena *arena, const cj_isolation *isolation, const cj_nvrtc *nvrtc,
                             const cj_invocation *call, cj_compiled *compiled);

#endif
