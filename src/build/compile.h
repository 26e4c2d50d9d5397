/* One run of NVRTC. */
#ifndef CJ_BUILD_COMPILE_H
#define CJ_BUILD_COMPILE_H

#include "base/arena.h"
#include "build/request.h"

#define CJ_PRELUDE_NAME "constjit_prelude.cuh"

typedef struct cj_compile_job {
    const cj_target *target;
    const cj_source *source;
    const char *prelude; /* comes before the source, or null */
    const char *kernel;  /* a name to look up, or null */
    bool to_cubin;       /* else to PTX */
    const char *option;  /* one more, or null */
} cj_compile_job;

typedef struct cj_compiled {
    const char *log;
    const char *code; /* null if the source has errors */
    size_t code_bytes;
    const char *kernel_symbol;
} cj_compiled;

/* Errors in the source are no failure here: they leave `code` null. */
cj_status cj_compile(cj_arena *arena, const cj_compile_job *job, cj_compiled *compiled);

/* A GPU that it does not know gets the PTX of an earlier one. */
cj_status cj_nvrtc_knows(const cj_target *target, bool *knows);

/* The line of `log` on which its first error starts, or all of it. */
const char *cj_first_error(const char *log);
/* Fails with CJ_ERROR_COMPILE, and quotes the log. */
cj_status cj_fail_compile(const char *what, const char *log);

#endif
