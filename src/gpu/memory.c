#include "gpu/memory.h"

#include <string.h>

static cj_status finish(const cj_gpu *gpu, bool pushed, CUresult result, const char *action) {
    cj_gpu_leave(gpu, pushed);
    return cj_driver_check(gpu->cu, result, action);
}

static CUresult then_wait(const cj_gpu *gpu, CUresult result, CUstream stream) {
    return result == CUDA_SUCCESS ? gpu->cu->cuStreamSynchronize(stream) : result;
}

cj_status cj_gpu_alloc(const cj_gpu *gpu, size_t bytes, void **pointer) {
    bool pushed = false;
    CJ_TRY(cj_gpu_enter(gpu, &pushed));
    CUdeviceptr address = 0;
    CJ_TRY(finish(gpu, pushed, gpu->cu->cuMemAlloc(&address, bytes), "allocate device memory"));
    memcpy(pointer, &address, sizeof *pointer);
    return CJ_OK;
}

cj_status cj_gpu_free(const cj_gpu *gpu, void *pointer) {
    bool pushed = false;
    CJ_TRY(cj_gpu_enter(gpu, &pushed));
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

static cj_status wait_for_all(const cj_gpu *gpu) {
    bool pushed = false;
    CJ_TRY(cj_gpu_enter(gpu, &pushed));
    return finish(gpu, pushed, gpu->cu->cuCtxSynchronize(), "finish the GPU's work");
}

cj_status cj_gpu_read_when_idle(const cj_gpu *gpu, void *host, const void *device, size_t bytes) {
    CJ_TRY(wait_for_all(gpu));
    return bytes > 0 ? cj_gpu_download(gpu, host, device, bytes, CU_STREAM_PER_THREAD) : CJ_OK;
}

cj_status cj_gpu_write_when_idle(const cj_gpu *gpu, void *device, const void *host, size_t bytes) {
    CJ_TRY(wait_for_all(gpu));
    return bytes > 0 ? cj_gpu_upload(gpu, device, host, bytes, CU_STREAM_PER_THREAD) : CJ_OK;
}
