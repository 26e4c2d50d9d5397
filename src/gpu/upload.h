/* Copies of values to device memory, in stream order. The context must be current. */
#ifndef CJ_GPU_UPLOAD_H
#define CJ_GPU_UPLOAD_H

#include "build/image.h"
#include "gpu/context.h"

/* They differ under capture, where the host's bytes are written once and aside. */
typedef struct cj_streams {
    CUstream from_host, from_device;
} cj_streams;

/* `from` must be pageable memory, which the driver has read by the time it returns. The caller's
 * own might be pinned, and read later. */
cj_status cj_upload_bytes(cj_gpu *gpu, CUdeviceptr to, const void *from, size_t bytes,
                          CUstream stream);

/* Writes what follows the first `from` bytes of an initial value. Null stands for zeros. */
cj_status cj_upload_tail(cj_gpu *gpu, CUdeviceptr to, const void *initial, size_t from,
                         size_t bytes, CUstream stream);

/* Writes the whole constant from a value in device memory. */
cj_status cj_upload_from_device(cj_gpu *gpu, CUdeviceptr to, const cj_image *image,
                                const cj_image_constant *constant, const cj_payload *value,
                                cj_streams streams);

#endif
