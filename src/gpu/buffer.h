/* Device memory that the library owns. The context must be current. */
#ifndef CJ_GPU_BUFFER_H
#define CJ_GPU_BUFFER_H

#include "gpu/context.h"

typedef struct cj_buffer {
    cj_retiree retiree;
    CUdeviceptr address;
    size_t bytes;
} cj_buffer;

/* What to allocate for this many bytes, so that similar sizes can reuse it. */
size_t cj_buffer_size_for(size_t bytes);

/* If the GPU is full, it drains the retirement queue and tries again. */
cj_status cj_buffer_new(cj_gpu *gpu, size_t bytes, cj_buffer **buffer);
/* Ignores null. */
void cj_buffer_retire(cj_gpu *gpu, cj_buffer *buffer);

#endif
