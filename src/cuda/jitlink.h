/* nvJitLink, opened on first need. */
#ifndef CJ_CUDA_JITLINK_H
#define CJ_CUDA_JITLINK_H

#include "cuda/library.h"

typedef struct nvJitLink *cj_link;

enum { CJ_LINK_INPUT_PTX = 2 };

/* Typed here because nvJitLink.h declares only inline wrappers, tied to its own minor version.
 * Each returns 0 on success. */
typedef struct cj_jitlink {
    int (*Create)(cj_link *link, uint32_t option_count, const char **options);
    int (*Destroy)(cj_link *link);
    int (*AddData)(cj_link link, int input_type, const void *data, size_t size, const char *name);
    int (*Complete)(cj_link link);
    int (*GetLinkedCubinSize)(cj_link link, size_t *size);
    int (*GetLinkedCubin)(cj_link link, void *cubin);
    int (*GetErrorLogSize)(cj_link link, size_t *size);
    int (*GetErrorLog)(cj_link link, char *log);
    int (*GetInfoLogSize)(cj_link link, size_t *size);
    int (*GetInfoLog)(cj_link link, char *log);
    cj_shared_library library;
} cj_jitlink;

/* Opens the one of NVRTC's major version. */
cj_status cj_jitlink_open(const cj_jitlink **jitlink);

#endif
