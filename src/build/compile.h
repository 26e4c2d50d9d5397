/* One compile for a target: its options, its headers, and where NVRTC runs. */
#ifndef CJ_BUILD_COMPILE_H
#define CJ_BUILD_COMPILE_H

#include "base/arena.h"
#include "build/request.h"
#include "cuda/compile_log.h"
#include "cuda/invoke.h"

#define CJ_PRELUDE_NAME "constjit_prelude.cuh"

typedef struct cj_compile_job {
    const cj_target *target;
    const cj_source *source;
    const char *prelude; /* comes before the source, or null */
    const char *kernel;  /* a name to look up, or null */
    bool to_cubin;       /* else to PTX */
    const char *option;  /* one more, or null */
} cj_compile_job;

/* Errors in the source are no failure here: they leave `code` null. */
cj_status cj_compile(cj_arena *arena, const cj_compile_job *job, cj_compiled *compiled);

/* A GPU that it does not know gets the PTX of an earlier one. */
cj_status cj_nvrtc_knows(const cj_target *target, bool *knows);

#endif
