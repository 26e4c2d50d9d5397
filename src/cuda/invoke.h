/* One run of NVRTC, in this process. */
#ifndef CJ_CUDA_INVOKE_H
#define CJ_CUDA_INVOKE_H

#include "base/arena.h"
#include "cuda/rtc.h"

typedef struct cj_invocation {
    const char *text;
    const char *kernel; /* a name to look up, or null */
    const char *const *header_names, *const *header_texts, *const *options;
    size_t header_count, option_count;
    bool to_cubin; /* else to PTX */
} cj_invocation;

typedef struct cj_compiled {
    const char *log;
    const char *code; /* null if the source has errors */
    size_t code_bytes;
    const char *kernel_symbol;
} cj_compiled;

cj_status cj_invoke(cj_arena *arena, const cj_nvrtc *nvrtc, const cj_invocation *call,
                    cj_compiled *compiled);

#endif
