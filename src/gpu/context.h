/* One GPU's context, and the queue through which all that lives in it is retired. */
#ifndef CJ_GPU_CONTEXT_H
#define CJ_GPU_CONTEXT_H

#include <stdatomic.h>

#include "cuda/driver.h"

typedef struct cj_gpu cj_gpu;

/* Embedded in whatever launches in flight may still use. */
typedef struct cj_retiree {
    struct cj_retiree *next;
    bool is_module;
    bool in_use; /* by a graph that outlives the engine */
    /* Runs with the context current. It frees only host memory unless `on_gpu`. */
    void (*destroy)(cj_gpu *gpu, struct cj_retiree *retiree, bool on_gpu);
} cj_retiree;

struct cj_gpu {
    const cj_driver *cu;
    CUdevice device;
    CUcontext context;
    unsigned long long context_id;
    bool borrowed; /* the context is the caller's */
    char name[256];
    int arch; /* 90 for sm_90 */
    int multiprocessors, most_shared_bytes;
    /* Such a GPU needs no staging, so a copy may read its source after the call has returned. */
    bool shares_page_tables;
    atomic_bool frozen; /* launches load no module, and nothing unloads one */
    _Atomic(cj_retiree *) retired;
    _Atomic uint64_t uploads, upload_bytes, buffer_bytes;
};

/* In `context`, or if that is null in the primary context of this GPU. */
cj_status cj_gpu_open(cj_gpu *gpu, int ordinal, CUcontext context);
/* Drains the queue first. */
void cj_gpu_close(cj_gpu *gpu);

/* Makes the context current, until cj_gpu_leave() with the same `pushed`. */
static inline cj_status cj_gpu_enter(const cj_gpu *gpu, bool *pushed) {
    CUcontext current = NULL;
    *pushed = false;
    if (gpu->cu->cuCtxGetCurrent(&current) == CUDA_SUCCESS && current == gpu->context)
        return CJ_OK;
    CJ_TRY(cj_driver_check(gpu->cu, gpu->cu->cuCtxPushCurrent(gpu->context),
                           "enter the GPU's context"));
    *pushed = true;
    return CJ_OK;
}

static inline void cj_gpu_leave(const cj_gpu *gpu, bool pushed) {
    CUcontext popped = NULL;
    if (pushed)
        (void)gpu->cu->cuCtxPopCurrent(&popped);
}

/* False after a device reset. The old handles and addresses may then be someone else's. */
bool cj_gpu_is_alive(const cj_gpu *gpu);

/* In its default mode, the driver lets an allocation, a wait or a query end the captures of all
 * threads. Between these two it does not. */
static inline CUstreamCaptureMode cj_gpu_relax(const cj_gpu *gpu) {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    (void)gpu->cu->cuThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

static inline void cj_gpu_unrelax(const cj_gpu *gpu, CUstreamCaptureMode mode) {
    (void)gpu->cu->cuThreadExchangeStreamCaptureMode(&mode);
}

/* Waits for a stream, and ends no capture. */
static inline CUresult cj_gpu_wait(const cj_gpu *gpu, CUstream stream) {
    const CUstreamCaptureMode mode = cj_gpu_relax(gpu);
    const CUresult result = gpu->cu->cuStreamSynchronize(stream);
    cj_gpu_unrelax(gpu, mode);
    return result;
}

/* Runs `work` with a stream of its own, and waits for that. So it neither waits for the caller's
 * work nor joins a capture. The context must be current. */
cj_status cj_gpu_aside(const cj_gpu *gpu, cj_status (*work)(void *user, CUstream stream),
                       void *user);

/* Ignores null. */
void cj_gpu_destroy_event(const cj_gpu *gpu, CUevent event);

cj_status cj_stream_id(const cj_gpu *gpu, CUstream stream, unsigned long long *id);

/* Records the event. Failing that it waits for the stream, so that whoever waits for the event is
 * still behind. */
static inline void cj_gpu_mark(const cj_gpu *gpu, CUevent event, CUstream stream) {
    if (gpu->cu->cuEventRecord(event, stream) != CUDA_SUCCESS)
        (void)cj_gpu_wait(gpu, stream);
}

/* Never waits, and calls nothing in the driver. */
void cj_gpu_retire(cj_gpu *gpu, cj_retiree *retiree);
/* Destroys what is retired, for which the driver waits for the GPU. */
void cj_gpu_drain(cj_gpu *gpu);

#endif
