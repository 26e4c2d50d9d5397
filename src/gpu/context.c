#include "gpu/context.h"

static cj_status describe(cj_gpu *gpu) {
    const cj_driver *const cu = gpu->cu;
    int major = 0;
    int minor = 0;
    int shares = 0;
    CUresult result = cu->cuDeviceGetName(gpu->name, sizeof gpu->name, gpu->device);
    if (result == CUDA_SUCCESS)
        result = cu->cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                                          gpu->device);
    if (result == CUDA_SUCCESS)
        result = cu->cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                                          gpu->device);
    if (result == CUDA_SUCCESS)
        result = cu->cuDeviceGetAttribute(
            &shares, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES, gpu->device);
    gpu->arch = 10 * major + minor;
    gpu->shares_page_tables = shares != 0;
    return cj_driver_check(cu, result, "query the GPU");
}

cj_status cj_gpu_open(cj_gpu *gpu, int ordinal) {
    int count = 0;
    CJ_TRY(cj_driver_start(&gpu->cu, &count));
    if (ordinal < 0 || ordinal >= count)
        return cj_fail(CJ_ERROR_INVALID, "no GPU %d; .device must be from 0 to %d here", ordinal,
                       count - 1);
    CJ_TRY(cj_driver_check(gpu->cu, gpu->cu->cuDeviceGet(&gpu->device, ordinal), "open the GPU"));
    CJ_TRY(describe(gpu));
    return cj_driver_check(gpu->cu, gpu->cu->cuDevicePrimaryCtxRetain(&gpu->context, gpu->device),
                           "create the GPU's context");
}

cj_status cj_stream_id(const cj_gpu *gpu, CUstream stream, unsigned long long *id) {
    bool pushed = false;
    CJ_TRY(cj_gpu_enter(gpu, &pushed));
    const CUresult result = gpu->cu->cuStreamGetId(stream, id);
    cj_gpu_leave(gpu, pushed);
    return cj_driver_check(gpu->cu, result, "use the stream");
}

void cj_gpu_close(cj_gpu *gpu) {
    gpu->frozen = false;
    cj_gpu_drain(gpu);
    (void)gpu->cu->cuDevicePrimaryCtxRelease(gpu->device);
}

void cj_gpu_retire(cj_gpu *gpu, cj_retiree *retiree) {
    retiree->next = atomic_load(&gpu->retired);
    while (!atomic_compare_exchange_weak(&gpu->retired, &retiree->next, retiree))
        continue;
}

/* Puts the modules back in the queue, and returns the rest. */
static cj_retiree *spare_modules(cj_gpu *gpu, cj_retiree *list) {
    for (cj_retiree **link = &list; *link;) {
        cj_retiree *const at = *link;
        if (!at->is_module) {
            link = &at->next;
            continue;
        }
        *link = at->next;
        cj_gpu_retire(gpu, at);
    }
    return list;
}

void cj_gpu_drain(cj_gpu *gpu) {
    cj_retiree *retiree = atomic_exchange(&gpu->retired, NULL);
    if (gpu->frozen)
        retiree = spare_modules(gpu, retiree);
    if (!retiree)
        return;
    /* Where these fail the context is lost, so nothing runs, and host memory must still be freed.
     */
    bool pushed = false;
    if (cj_gpu_enter(gpu, &pushed) == CJ_OK)
        (void)gpu->cu->cuCtxSynchronize();
    while (retiree) {
        cj_retiree *const next = retiree->next;
        retiree->destroy(gpu, retiree);
        retiree = next;
    }
    cj_gpu_leave(gpu, pushed);
}
