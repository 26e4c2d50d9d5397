#include "gpu/timer.h"

static bool have_event(const cj_driver *cu, CUevent *event) {
    CUevent made = NULL;
    if (!*event && cu->cuEventCreate(&made, CU_EVENT_DEFAULT) == CUDA_SUCCESS)
        *event = made;
    return *event != NULL;
}

bool cj_timer_start(const cj_gpu *gpu, cj_timer *timer, CUstream stream) {
    const cj_driver *const cu = gpu->cu;
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    bool pushed = false;
    const bool started = cj_gpu_enter(gpu, &pushed) == CJ_OK &&
                         cu->cuStreamIsCapturing(stream, &capture) == CUDA_SUCCESS &&
                         capture == CU_STREAM_CAPTURE_STATUS_NONE &&
                         have_event(cu, &timer->start) && have_event(cu, &timer->end) &&
                         cu->cuEventRecord(timer->start, stream) == CUDA_SUCCESS;
    cj_gpu_leave(gpu, pushed);
    return started;
}

bool cj_timer_stop(const cj_gpu *gpu, const cj_timer *timer, CUstream stream) {
    bool pushed = false;
    const bool stopped = cj_gpu_enter(gpu, &pushed) == CJ_OK &&
                         gpu->cu->cuEventRecord(timer->end, stream) == CUDA_SUCCESS;
    cj_gpu_leave(gpu, pushed);
    return stopped;
}

bool cj_timer_read(const cj_gpu *gpu, const cj_timer *timer, float *microseconds) {
    bool pushed = false;
    float ms = 0;
    const CUstreamCaptureMode mode = cj_gpu_relax(gpu);
    const bool done = cj_gpu_enter(gpu, &pushed) == CJ_OK &&
                      gpu->cu->cuEventElapsedTime(&ms, timer->start, timer->end) == CUDA_SUCCESS;
    cj_gpu_leave(gpu, pushed);
    cj_gpu_unrelax(gpu, mode);
    *microseconds = 1000 * ms;
    return done;
}

void cj_timer_destroy(const cj_gpu *gpu, cj_timer *timer) {
    cj_gpu_destroy_event(gpu, timer->start);
    cj_gpu_destroy_event(gpu, timer->end);
    *timer = (cj_timer){0};
}
