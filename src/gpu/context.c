/* One GPU's context, and timers. */
#include "gpu/internal.h"

static cj_status describe(cj_gpu *gpu) {
    const cj_driver *const cu = gpu->cu;
    int major = 0;
    int minor = 0;
    int shares = 0;
    const struct {
        int *value;
        CUdevice_attribute attribute;
    } queries[] = {
        {&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
        {&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
        {&shares, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES},
        {&gpu->multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
        {&gpu->most_shared_bytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN}};
    CUresult result = cu->cuDeviceGetName(gpu->name, sizeof gpu->name, gpu->device);
    for (size_t i = 0; result == CUDA_SUCCESS && i < sizeof queries / sizeof *queries; i++)
        result = cu->cuDeviceGetAttribute(queries[i].value, queries[i].attribute, gpu->device);
    if (result == CUDA_SUCCESS)
        result = cu->cuCtxGetId(gpu->context, &gpu->context_id);
    gpu->arch = 10 * major + minor;
    gpu->shares_page_tables = shares != 0;
    return cj_driver_check(cu, result, "query the GPU");
}

static cj_status borrow(cj_gpu *gpu, CUcontext context) {
    bool pushed = false;
    gpu->context = context;
    gpu->borrowed = true;
    CJ_TRY(cj_gpu_enter(gpu, &pushed));
    const CUresult result = gpu->cu->cuCtxGetDevice(&gpu->device);
    cj_gpu_leave(gpu, pushed);
    return cj_driver_check(gpu->cu, result, "use the context");
}

static cj_status retain_primary(cj_gpu *gpu, int ordinal, int count) {
    if (ordinal < 0 || ordinal >= count)
        return cj_fail(CJ_ERROR_INVALID, "no GPU %d; .device must be from 0 to %d here", ordinal,
                       count - 1);
    CJ_TRY(cj_driver_check(gpu->cu, gpu->cu->cuDeviceGet(&gpu->device, ordinal), "open the GPU"));
    return cj_driver_check(gpu->cu, gpu->cu->cuDevicePrimaryCtxRetain(&gpu->context, gpu->device),
                           "create the GPU's context");
}

cj_status cj_gpu_open(cj_gpu *gpu, int ordinal, CUcontext context) {
    int count = 0;
    CJ_TRY(cj_driver_start(&gpu->cu, &count));
    CJ_TRY(context ? borrow(gpu, context) : retain_primary(gpu, ordinal, count));
    gpu->waits_begun = 1;
    cj_status status = cj_globals_new(gpu);
    if (status == CJ_OK)
        status = describe(gpu);
    if (status != CJ_OK)
        cj_gpu_close(gpu);
    return status;
}

bool cj_gpu_is_alive(const cj_gpu *gpu) {
    unsigned long long id = 0;
    return gpu->cu->cuCtxGetId(gpu->context, &id) == CUDA_SUCCESS && id == gpu->context_id;
}

cj_status cj_gpu_aside(const cj_gpu *gpu, cj_status (*work)(void *user, CUstream stream),
                       void *user) {
    const cj_driver *const cu = gpu->cu;
    CUstream stream = NULL;
    CJ_TRY(cj_driver_check(cu, cu->cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING),
                           "create a stream"));
    const CUstreamCaptureMode mode = cj_gpu_relax(gpu);
    const cj_status status = work(user, stream);
    const CUresult result = cu->cuStreamSynchronize(stream);
    cj_gpu_unrelax(gpu, mode);
    (void)cu->cuStreamDestroy(stream);
    return status == CJ_OK ? cj_driver_check(cu, result, "copy to the GPU") : status;
}

void cj_gpu_destroy_event(const cj_gpu *gpu, CUevent event) {
    bool pushed = false;
    if (event && cj_gpu_is_alive(gpu) && cj_gpu_enter(gpu, &pushed) == CJ_OK)
        (void)gpu->cu->cuEventDestroy(event);
    cj_gpu_leave(gpu, pushed);
}

bool cj_gpu_has_passed(const cj_gpu *gpu, CUevent event) {
    const CUstreamCaptureMode mode = cj_gpu_relax(gpu);
    const CUresult result = gpu->cu->cuEventQuery(event);
    cj_gpu_unrelax(gpu, mode);
    return result == CUDA_SUCCESS;
}

void cj_gpu_close(cj_gpu *gpu) {
    gpu->frozen = false;
    if (gpu->globals)
        cj_globals_free(gpu);
    if (!gpu->borrowed)
        (void)gpu->cu->cuDevicePrimaryCtxRelease(gpu->device);
}

/* ---- Timers ---- */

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
