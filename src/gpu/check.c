/* Tries, once for each engine, what constjit would use of the driver that NVIDIA does not promise.
 */
#include <stdlib.h>

#include "gpu/internal.h"

/* ---- Does cuMemFree wait for unrelated work on another stream? retire.c says why. ---- */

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

/* ---- May a launch send only the start of its window? ---- */

typedef struct window_check {
    const cj_driver *cu;
    CUmodule module;
    CUfunction kernel;
    size_t window_bytes;
    unsigned char *block; /* the check kernel's parameters, whole */
    uint32_t sent;        /* the sum of the words that were offered */
    uint32_t expected;    /* before the last launch */
    uint32_t sums[2];     /* the kernel's, before and after the last launch */
    CUresult result;
} window_check;

/* Each launch has a word of its own at the offset that the kernel reads. */
static void send_short(window_check *c, CUstream stream, uint64_t at, size_t filled) {
    const uint32_t word = 0x9E3779B9U * (uint32_t)at;
    size_t bytes = CJ_VECTOR_BYTES + filled;
    memcpy(c->block, &at, sizeof at);
    memcpy(c->block + CJ_VECTOR_BYTES + at, &word, sizeof word);
    c->sent += word;
    CJ_PARAMETER_BLOCK(block, c->block, &bytes);
    const CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, stream, NULL, 0};
    if (c->result == CUDA_SUCCESS)
        c->result = c->cu->cuLaunchKernelEx(&config, c->kernel, NULL, block);
}

static void read_sum(window_check *c, CUstream stream, uint32_t *sum) {
    CUdeviceptr address = 0;
    size_t bytes = 0;
    if (c->result == CUDA_SUCCESS)
        c->result = c->cu->cuModuleGetGlobal(&address, &bytes, c->module, CJ_CHECK_SUM);
    if (c->result == CUDA_SUCCESS)
        c->result = c->cu->cuMemcpyDtoHAsync(sum, address, sizeof *sum, stream);
}

/* The last word that is sent must arrive. One beyond that must not, or else the driver reads past
 * the block that it is given. */
static cj_status try_windows(void *user, CUstream stream) {
    window_check *const c = user;
    c->result = c->cu->cuModuleGetFunction(&c->kernel, c->module, CJ_CHECK_KERNEL);
    for (size_t filled = CJ_VECTOR_BYTES; filled < c->window_bytes; filled *= 4)
        send_short(c, stream, filled - sizeof(uint32_t), filled);
    read_sum(c, stream, &c->sums[0]);
    c->expected = 1 + c->sent;
    send_short(c, stream, c->window_bytes - sizeof(uint32_t), CJ_VECTOR_BYTES);
    read_sum(c, stream, &c->sums[1]);
    return CJ_OK;
}

/* Threads that race here each use their own module, and find the same. */
cj_status cj_gpu_check_windows(cj_gpu *gpu, CUmodule module, size_t window_bytes) {
    if (gpu->short_windows_checked)
        return CJ_OK;
    window_check c = {.cu = gpu->cu,
                      .module = module,
                      .window_bytes = window_bytes,
                      .block = calloc(1, CJ_VECTOR_BYTES + window_bytes)};
    const cj_status status = c.block ? cj_gpu_aside(gpu, try_windows, &c) : cj_fail_memory();
    free(c.block);
    CJ_TRY(status);
    gpu->short_windows_work =
        c.result == CUDA_SUCCESS && c.sums[0] == c.expected && c.sums[1] != 1 + c.sent;
    gpu->short_windows_checked = c.result != CUDA_ERROR_OUT_OF_MEMORY;
    return CJ_OK;
}
