#include "gpu/submit.h"

typedef struct submission {
    cj_gpu *gpu;
    cj_module *module;
    const cj_image *image;
    const cj_launch_desc *desc;
    const cj_value *values;
} submission;

static cj_status fail_launch(const submission *s, CUresult result) {
    const cj_status status = cj_driver_fail(s->gpu->cu, result, "launch the kernel");
    if (result != CUDA_ERROR_INVALID_VALUE && result != CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES)
        return status;
    int threads = 0;
    int shared = 0;
    (void)s->gpu->cu->cuFuncGetAttribute(&threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                                         s->module->function);
    (void)s->gpu->cu->cuFuncGetAttribute(&shared, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                         s->module->function);
    const cj_dim block = s->desc->block;
    cj_error_append("; it allows %d threads a block and %s bytes of dynamic shared memory, and the "
                    "launch asked for "
                    "%zu and %s",
                    threads, cj_digits((uint64_t)shared).text, block.x * block.y * block.z,
                    cj_digits(s->desc->shared_bytes).text);
    return status;
}

static bool is_short_param(const submission *s, const cj_image_constant *constant) {
    return constant->home == CJ_HOME_PARAMS && s->values[constant->value].bytes < constant->bytes;
}

/* The driver copies each parameter from where it lies, so only a short value needs staging. */
static cj_status launch(const submission *s) {
    const cj_launch_desc *const desc = s->desc;
    const cj_image_constant *const constants = cj_image_at(s->image, s->image->constants);
    size_t staged_bytes = 0;
    for (uint32_t i = 0; i < s->image->constant_count; i++)
        staged_bytes += is_short_param(s, &constants[i]) ? constants[i].bytes : 0;
    unsigned char staged[staged_bytes + 1];
    union {
        const void *given;
        void *taken; /* cuLaunchKernel only reads through it */
    } params[desc->arg_count + s->image->constant_count + 1];

    size_t count = 0;
    for (; count < desc->arg_count; count++)
        params[count].given = desc->args[count].data;
    unsigned char *room = staged;
    for (const cj_image_constant *constant = constants;
         constant < constants + s->image->constant_count; constant++) {
        if (is_short_param(s, constant)) {
            cj_fill_constant(room, s->image, constant, &s->values[constant->value]);
            params[count++].given = room;
            room += constant->bytes;
        } else if (constant->home == CJ_HOME_PARAMS) {
            params[count++].given = s->values[constant->value].data;
        }
    }
    const CUresult result = s->gpu->cu->cuLaunchKernel(
        s->module->function, (unsigned)desc->grid.x, (unsigned)desc->grid.y, (unsigned)desc->grid.z,
        (unsigned)desc->block.x, (unsigned)desc->block.y, (unsigned)desc->block.z,
        (unsigned)desc->shared_bytes, desc->stream, &params[0].taken, NULL);
    return result == CUDA_SUCCESS ? CJ_OK : fail_launch(s, result);
}

static cj_status upload_and_launch(const submission *s) {
    const cj_driver *const cu = s->gpu->cu;
    CUevent done = s->module->done;
    if (done)
        CJ_TRY(cj_driver_check(cu, cu->cuStreamWaitEvent(s->desc->stream, done, 0),
                               "order the launch"));
    cj_status status = cj_module_upload(s->gpu, s->module, s->image, s->values, s->desc->stream);
    if (status == CJ_OK)
        status = launch(s);
    /* Even after a failure, a copy may be queued that the next stream must not overtake. */
    if (done && cu->cuEventRecord(done, s->desc->stream) != CUDA_SUCCESS)
        (void)cu->cuStreamSynchronize(s->desc->stream);
    return status;
}

static cj_status submit(submission *s, cj_pool *pool) {
    const cj_driver *const cu = s->gpu->cu;
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    CJ_TRY(
        cj_driver_check(cu, cu->cuStreamIsCapturing(s->desc->stream, &capture), "use the stream"));
    const bool capturing = capture != CU_STREAM_CAPTURE_STATUS_NONE;
    if (capturing && s->image->upload_bytes > 0)
        return cj_fail(
            CJ_ERROR_UNSUPPORTED,
            "the stream is being captured, and a graph would not keep values that are in "
            "the bank; use CJ_HOME_PARAMS, or launch outside the capture");
    CJ_TRY(cj_pool_get(s->gpu, pool, s->image, s->desc->stream, capturing, &s->module));
    if (capturing)
        atomic_store(&s->module->captured, true);
    if (s->image->upload_bytes == 0)
        return launch(s);
    pthread_mutex_lock(&s->module->lock);
    const cj_status status = upload_and_launch(s);
    pthread_mutex_unlock(&s->module->lock);
    return status;
}

cj_status cj_submit(cj_gpu *gpu, cj_pool *pool, const cj_image *image, const cj_launch_desc *desc,
                    const cj_value *values) {
    bool pushed = false;
    CJ_TRY(cj_gpu_enter(gpu, &pushed));
    const cj_status status = submit(&(submission){gpu, NULL, image, desc, values}, pool);
    cj_gpu_leave(gpu, pushed);
    return status;
}
