/* Tries whether cuMemFree waits for unrelated work on another stream. retire.c says why. */
#include "gpu/internal.h"

/* Far longer than a call to the driver that does not wait. */
static void CUDA_CB linger(void *unused) {
    (void)unused;
    struct timespec left = {.tv_nsec = 500000};
    while (nanosleep(&left, &left) != 0)
        continue;
}

/* Gives CUDA_ERROR_NOT_READY if the stream was still busy after the memory was freed. */
static CUresult free_beside(const cj_driver *cu, CUstream stream, CUevent event) {
    CUdeviceptr byte = 0;
    CUresult result = cu->cuMemAlloc(&byte, 1);
    if (result != CUDA_SUCCESS)
        return result;
    result = cu->cuLaunchHostFunc(stream, linger, NULL);
    if (result == CUDA_SUCCESS)
        result = cu->cuEventRecord(event, stream);
    const CUresult freed = cu->cuMemFree(byte);
    if (result == CUDA_SUCCESS)
        result = freed;
    return result == CUDA_SUCCESS ? cu->cuEventQuery(event) : result;
}

static CUresult try_freeing(const cj_driver *cu) {
    CUstream stream = NULL;
    CUevent event = NULL;
    CUresult result = cu->cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
    if (result != CUDA_SUCCESS)
        return result;
    result = cu->cuEventCreate(&event, CU_EVENT_DISABLE_TIMING);
    if (result == CUDA_SUCCESS) {
        result = free_beside(cu, stream, event);
        (void)cu->cuEventDestroy(event);
    }
    (void)cu->cuStreamDestroy(stream);
    return result;
}

/* After any other failure it is still unknown, and launches record events until the next try. */
void cj_gpu_check_frees(cj_gpu *gpu) {
    if (gpu->frees_checked)
        return;
    const CUstreamCaptureMode mode = cj_gpu_relax(gpu);
    const CUresult result = try_freeing(gpu->cu);
    cj_gpu_unrelax(gpu, mode);
    if (result == CUDA_SUCCESS)
        gpu->frees_wait = true;
    if (result == CUDA_SUCCESS || result == CUDA_ERROR_NOT_READY)
        gpu->frees_checked = true;
}
