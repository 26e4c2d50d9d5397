/* The application's own device memory. */
#ifndef CJ_GPU_MEMORY_H
#define CJ_GPU_MEMORY_H

#include "gpu/context.h"

cj_status cj_gpu_alloc(const cj_gpu *gpu, size_t bytes, void **pointer);
cj_status cj_gpu_free(const cj_gpu *gpu, void *pointer);
/* These wait for the stream. */
cj_status cj_gpu_upload(const cj_gpu *gpu, void *device, const void *host, size_t bytes,
                        CUstream stream);
cj_status cj_gpu_download(const cj_gpu *gpu, void *host, const void *device, size_t bytes,
                          CUstream stream);
cj_status cj_gpu_sync(const cj_gpu *gpu, CUstream stream);

/* These copy after all the work that is queued on any stream. */
cj_status cj_gpu_read_when_idle(const cj_gpu *gpu, void *host, const void *device, size_t bytes);
cj_status cj_gpu_write_when_idle(const cj_gpu *gpu, void *device, const void *host, size_t bytes);

#endif
