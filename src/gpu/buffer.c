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

static void destroy(cj_gpu *gpu, cj_retiree *retiree, bool on_gpu) {
    cj_buffer *const buffer = (cj_buffer *)retiree;
    if (on_gpu)
        (void)gpu->cu->cuMemFree(buffer->address);
    atomic_fetch_sub(&gpu->buffer_bytes, buffer->bytes);
    free(buffer);
}

static CUresult allocate(const cj_gpu *gpu, CUdeviceptr *address, size_t bytes) {
    const CUstreamCaptureMode mode = cj_gpu_relax(gpu);
    const CUresult result = gpu->cu->cuMemAlloc(address, bytes);
    cj_gpu_unrelax(gpu, mode);
    return result;
}

cj_status cj_buffer_new(cj_gpu *gpu, size_t bytes, cj_buffer **buffer) {
    cj_buffer *const made = malloc(sizeof *made);
    if (!made)
        return cj_fail_memory();
    *made = (cj_buffer){.retiree.destroy = destroy, .bytes = bytes};
    CUresult result = allocate(gpu, &made->address, bytes);
    if (result == CUDA_ERROR_OUT_OF_MEMORY && atomic_load(&gpu->retired)) {
        cj_gpu_drain(gpu);
        result = allocate(gpu, &made->address, bytes);
    }
    if (result != CUDA_SUCCESS) {
        free(made);
        const cj_status status = cj_driver_fail(gpu->cu, result, "allocate device memory");
        if (status == CJ_ERROR_MEMORY)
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
