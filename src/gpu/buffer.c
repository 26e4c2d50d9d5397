#include "gpu/buffer.h"

#include <stdlib.h>

#include "base/arena.h"

enum { SMALLEST = 1024, PAGE = 2 << 20 };

size_t cj_buffer_size_for(size_t bytes) {
    size_t size = SMALLEST;
    while (size < bytes && size < PAGE)
        size *= 2;
    return cj_align_up(bytes > 0 ? bytes : 1, size);
}

static void destroy(cj_gpu *gpu, cj_retiree *retiree) {
    cj_buffer *const buffer = (cj_buffer *)retiree;
    (void)gpu->cu->cuMemFree(buffer->address);
    atomic_fetch_sub(&gpu->buffer_bytes, buffer->bytes);
    free(buffer);
}

/* In its default mode, the driver lets an allocation end the captures of all threads. */
static CUresult allocate(const cj_driver *cu, CUdeviceptr *address, size_t bytes) {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    (void)cu->cuThreadExchangeStreamCaptureMode(&mode);
    const CUresult result = cu->cuMemAlloc(address, bytes);
    (void)cu->cuThreadExchangeStreamCaptureMode(&mode);
    return result;
}

cj_status cj_buffer_new(cj_gpu *gpu, size_t bytes, cj_buffer **buffer) {
    cj_buffer *const made = malloc(sizeof *made);
    if (!made)
        return cj_fail_memory();
    *made = (cj_buffer){.retiree.destroy = destroy, .bytes = bytes};
    CUresult result = allocate(gpu->cu, &made->address, bytes);
    if (result == CUDA_ERROR_OUT_OF_MEMORY && atomic_load(&gpu->retired)) {
        cj_gpu_drain(gpu);
        result = allocate(gpu->cu, &made->address, bytes);
    }
    if (result != CUDA_SUCCESS) {
        free(made);
        const cj_status status = cj_driver_fail(gpu->cu, result, "allocate device memory");
        cj_error_append("; %s bytes were needed", cj_digits(bytes).text);
        return status;
    }
    atomic_fetch_add(&gpu->buffer_bytes, bytes);
    *buffer = made;
    return CJ_OK;
}

void cj_buffer_retire(cj_gpu *gpu, cj_buffer *buffer) {
    if (buffer)
        cj_gpu_retire(gpu, &buffer->retiree);
}
