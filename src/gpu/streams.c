/* Which context a caller's stream belongs to. */
#include "gpu/internal.h"

/* These are the current context's. The driver refuses to say so of one, in a green context. */
static bool is_default(CUstream stream) {
    return !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

static CUresult green_context_of(const cj_driver *cu, CUstream stream, CUgreenCtx *green) {
    *green = NULL;
    return cu->cuStreamGetGreenCtx
               ? cu->cuStreamGetGreenCtx(is_default(stream) ? NULL : stream, green)
               : CUDA_SUCCESS;
}

/* Gives the context whose modules the stream runs, which for a green context is the primary one.
 * CUDA 12.4 cannot name that, so there it gives null. */
static CUresult base_context_of(const cj_driver *cu, CUstream stream, CUcontext *context) {
    CUgreenCtx green = NULL;
    if (cu->cuStreamGetCtx_v2)
        return cu->cuStreamGetCtx_v2(stream, context, &green);
    const CUresult result = green_context_of(cu, stream, &green);
    return result != CUDA_SUCCESS || green ? result : cu->cuStreamGetCtx(stream, context);
}

cj_status cj_check_stream(const cj_gpu *gpu, CUstream stream) {
    const cj_driver *const cu = gpu->cu;
    CUcontext context = NULL;
    CUcontext ours = NULL;
    CUcontext theirs = NULL;
    if (is_default(stream))
        return CJ_OK;
    CJ_TRY(cj_driver_check(cu, cu->cuStreamGetCtx(stream, &context), "use the stream"));
    if (context == gpu->context)
        return CJ_OK;
    CJ_TRY(cj_driver_check(cu, base_context_of(cu, NULL, &ours), "use the stream"));
    CJ_TRY(cj_driver_check(cu, base_context_of(cu, stream, &theirs), "use the stream"));
    if (ours == theirs || !ours || !theirs)
        return CJ_OK;
    return cj_fail(CJ_ERROR_INVALID,
                   "the stream belongs to another context than the engine, which works on GPU %d "
                   "in %s; create the stream in that context, or an engine with the stream's "
                   ".device or .context",
                   (int)gpu->device, gpu->borrowed ? "its .context" : "the primary context");
}

cj_status cj_stream_id(const cj_gpu *gpu, CUstream stream, unsigned long long *id) {
    bool pushed = false;
    CJ_TRY(cj_gpu_enter(gpu, &pushed));
    cj_status status =
        cj_driver_check(gpu->cu, gpu->cu->cuStreamGetId(stream, id), "use the stream");
    if (status == CJ_OK)
        status = cj_check_stream(gpu, stream);
    cj_gpu_leave(gpu, pushed);
    return status;
}

cj_status cj_stream_multiprocessors(const cj_gpu *gpu, CUstream stream, size_t *count) {
    const cj_driver *const cu = gpu->cu;
    CUgreenCtx green = NULL;
    CUdevResource share = {0};
    CUresult result = green_context_of(cu, stream, &green);
    if (result == CUDA_SUCCESS && green)
        result = cu->cuGreenCtxGetDevResource(green, &share, CU_DEV_RESOURCE_TYPE_SM);
    *count = green ? share.sm.smCount : (size_t)gpu->multiprocessors;
    return cj_driver_check(cu, result, "count the stream's multiprocessors");
}
