#include "gpu/upload.h"

#include "plan/ragged.h"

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
    enum { PIECE = 2048 };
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
                                cj_streams streams) {
    const char *const name = cj_image_at(image, constant->name);
    const cj_binding *const rows = value->rows;
    if (rows) {
        const size_t bytes = (size_t)cj_ragged_start(rows, rows->count) * rows->element_size;
        CJ_TRY(copy_on_device(gpu, to, bytes ? cj_ragged_row(rows, 0) : NULL, bytes, name,
                              streams.from_device));
        return upload_offsets(gpu, to + value->bytes - sizeof(uint32_t) * (rows->count + 1), rows,
                              streams.from_host);
    }
    const size_t given = value->data ? value->bytes : 0;
    CJ_TRY(copy_on_device(gpu, to, value->data, given, name, streams.from_device));
    return cj_upload_tail(gpu, to, cj_image_initial(image, constant), given, constant->bytes,
                          streams.from_host);
}
