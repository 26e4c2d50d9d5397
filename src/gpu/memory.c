/* Device memory, and copies to and from it. */
#include <stdlib.h>

#include "gpu/internal.h"

/* ---- The application's ---- */

static cj_status finish(const cj_gpu *gpu, bool pushed, CUresult result, const char *action) {
    cj_gpu_leave(gpu, pushed);
    return cj_driver_check(gpu->cu, result, action);
}

/* A wait may report an earlier launch's error. The copy must still not outlast its buffer. */
static CUresult then_wait(const cj_gpu *gpu, CUresult queued, CUstream stream) {
    if (queued != CUDA_SUCCESS)
        return queued;
    const CUresult result = gpu->cu->cuStreamSynchronize(stream);
    if (result != CUDA_SUCCESS)
        (void)gpu->cu->cuStreamSynchronize(stream);
    return result;
}

/* What the library keeps for reuse may be what is missing. */
static CUresult allocate_or_trim(cj_gpu *gpu, CUdeviceptr *address, size_t bytes) {
    const CUresult result = gpu->cu->cuMemAlloc(address, bytes);
    if (result != CUDA_ERROR_OUT_OF_MEMORY)
        return result;
    cj_gpu_trim(gpu);
    return gpu->cu->cuMemAlloc(address, bytes);
}

cj_status cj_gpu_alloc(cj_gpu *gpu, size_t bytes, void **pointer) {
    bool pushed = false;
    CJ_TRY(cj_gpu_enter(gpu, &pushed));
    CUdeviceptr address = 0;
    CJ_TRY(finish(gpu, pushed, allocate_or_trim(gpu, &address, bytes), "allocate device memory"));
    memcpy(pointer, &address, sizeof *pointer);
    return CJ_OK;
}

cj_status cj_gpu_free(cj_gpu *gpu, void *pointer) {
    bool pushed = false;
    CJ_TRY(cj_gpu_enter(gpu, &pushed));
    cj_lanes_finish(gpu, &gpu->globals->lanes);
    return finish(gpu, pushed, gpu->cu->cuMemFree((CUdeviceptr)pointer), "free device memory");
}

cj_status cj_gpu_upload(const cj_gpu *gpu, void *device, const void *host, size_t bytes,
                        CUstream stream) {
    bool pushed = false;
    CJ_TRY(cj_gpu_enter(gpu, &pushed));
    const CUresult result = gpu->cu->cuMemcpyHtoDAsync((CUdeviceptr)device, host, bytes, stream);
    return finish(gpu, pushed, then_wait(gpu, result, stream), "copy to the GPU");
}

cj_status cj_gpu_download(const cj_gpu *gpu, void *host, const void *device, size_t bytes,
                          CUstream stream) {
    bool pushed = false;
    CJ_TRY(cj_gpu_enter(gpu, &pushed));
    const CUresult result = gpu->cu->cuMemcpyDtoHAsync(host, (CUdeviceptr)device, bytes, stream);
    return finish(gpu, pushed, then_wait(gpu, result, stream), "copy from the GPU");
}

cj_status cj_gpu_sync(const cj_gpu *gpu, CUstream stream) {
    bool pushed = false;
    CJ_TRY(cj_gpu_enter(gpu, &pushed));
    return finish(gpu, pushed, gpu->cu->cuStreamSynchronize(stream), "finish the stream's work");
}

static cj_status wait_for_all(cj_gpu *gpu) {
    bool pushed = false;
    CJ_TRY(cj_gpu_enter(gpu, &pushed));
    return finish(gpu, pushed, cj_gpu_wait_for_all(gpu), "finish the GPU's work");
}

cj_status cj_gpu_read_when_idle(cj_gpu *gpu, void *host, const void *device, size_t bytes) {
    CJ_TRY(wait_for_all(gpu));
    return bytes > 0 ? cj_gpu_download(gpu, host, device, bytes, CU_STREAM_PER_THREAD) : CJ_OK;
}

cj_status cj_gpu_write_when_idle(cj_gpu *gpu, void *device, const void *host, size_t bytes) {
    CJ_TRY(wait_for_all(gpu));
    return bytes > 0 ? cj_gpu_upload(gpu, device, host, bytes, CU_STREAM_PER_THREAD) : CJ_OK;
}

/* ---- The library's ---- */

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
        (void)cj_gpu_free_memory(gpu, buffer->address);
    atomic_fetch_sub(&gpu->buffer_bytes, buffer->bytes);
    free(buffer);
}

cj_status cj_buffer_new(cj_gpu *gpu, size_t bytes, cj_buffer **buffer) {
    cj_buffer *const made = malloc(sizeof *made);
    if (!made)
        return cj_fail_memory();
    *made = (cj_buffer){.retiree.destroy = destroy, .bytes = bytes};
    const CUstreamCaptureMode mode = cj_gpu_relax(gpu);
    const CUresult result = allocate_or_trim(gpu, &made->address, bytes);
    cj_gpu_unrelax(gpu, mode);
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

static void count(cj_gpu *gpu, size_t bytes) {
    atomic_fetch_add_explicit(&gpu->uploads, 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&gpu->upload_bytes, bytes, memory_order_relaxed);
}

cj_status cj_upload_bytes(cj_gpu *gpu, CUdeviceptr to, const void *from, size_t bytes,
                          CUstream stream) {
    if (bytes == 0)
        return CJ_OK;
    CUresult result = gpu->cu->cuMemcpyHtoDAsync(to, from, bytes, stream);
    if (result == CUDA_SUCCESS && gpu->shares_page_tables)
        result = cj_gpu_wait(gpu, stream);
    CJ_TRY(cj_driver_check(gpu->cu, result, "copy constants to the GPU"));
    count(gpu, bytes);
    return CJ_OK;
}

cj_status cj_upload_tail(cj_gpu *gpu, CUdeviceptr to, const void *initial, size_t from,
                         size_t bytes, CUstream stream) {
    if (from >= bytes)
        return CJ_OK;
    if (initial)
        return cj_upload_bytes(gpu, to + from, (const char *)initial + from, bytes - from, stream);
    return cj_driver_check(gpu->cu, gpu->cu->cuMemsetD8Async(to + from, 0, bytes - from, stream),
                           "clear device memory");
}

static cj_status copy_on_device(cj_gpu *gpu, CUdeviceptr to, const void *from, size_t bytes,
                                const char *name, CUstream stream) {
    if (bytes == 0)
        return CJ_OK;
    const CUresult result = gpu->cu->cuMemcpyDtoDAsync(to, (CUdeviceptr)from, bytes, stream);
    if (result == CUDA_SUCCESS) {
        count(gpu, bytes);
        return CJ_OK;
    }
    const cj_status status = cj_driver_fail(gpu->cu, result, "copy a constant within the GPU");
    if (status != CJ_ERROR_GPU_LOST)
        cj_error_append(
            "; \"%s\" is bound as CJ_MEMORY_DEVICE, so it needs %s bytes of device memory", name,
            cj_digits(bytes).text);
    return status;
}

/* The offsets are the host's, and go in pieces so that they need no allocation. */
static cj_status upload_offsets(cj_gpu *gpu, CUdeviceptr to, const cj_binding *rows,
                                CUstream stream) {
    enum { PIECE = CJ_MOST_ON_STACK / sizeof(uint32_t) };
    uint32_t starts[PIECE];
    for (size_t first = 0; first <= rows->count; first += PIECE) {
        const size_t length = rows->count + 1 - first < PIECE ? rows->count + 1 - first : PIECE;
        for (size_t i = 0; i < length; i++)
            starts[i] = cj_ragged_start(rows, first + i);
        CJ_TRY(cj_upload_bytes(gpu, to + first * sizeof *starts, starts, length * sizeof *starts,
                               stream));
    }
    return CJ_OK;
}

cj_status cj_upload_from_device(cj_gpu *gpu, CUdeviceptr to, const cj_image *image,
                                const cj_image_constant *constant, const cj_payload *value,
                                size_t bytes, cj_streams streams) {
    const char *const name = cj_image_at(image, constant->name);
    const cj_binding *const rows = value->rows;
    if (rows) {
        const size_t given = (size_t)cj_ragged_start(rows, rows->count) * rows->element_size;
        CJ_TRY(copy_on_device(gpu, to, given ? cj_ragged_row(rows, 0) : NULL, given, name,
                              streams.from_device));
        return upload_offsets(gpu, to + value->bytes - sizeof(uint32_t) * (rows->count + 1), rows,
                              streams.from_host);
    }
    const size_t given = value->data ? value->bytes : 0;
    CJ_TRY(copy_on_device(gpu, to, value->data, given, name, streams.from_device));
    return cj_upload_tail(gpu, to, cj_image_initial(image, constant), given, bytes,
                          streams.from_host);
}
