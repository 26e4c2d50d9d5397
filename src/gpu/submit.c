#include "gpu/submit.h"

typedef struct submission {
    cj_gpu *gpu;
    cj_module *module;
    const cj_image *image;
    const cj_launch_desc *desc;
    const cj_payload *values;
} submission;

__attribute__((cold)) static cj_status fail_launch(const submission *s, CUresult result) {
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

/* The driver copies each parameter from where it lies, so only a short or ragged value needs
 * staging. */
static cj_status launch(const submission *s) {
    const cj_launch_desc *const desc = s->desc;
    const cj_image *const image = s->image;
    unsigned char staged[image->staged_bytes + 1];
    union {
        const void *given;
        void *taken; /* the driver only reads through it */
    } params[image->arg_count + image->param_count + 1], *param = params;

    for (uint32_t i = 0; i < image->arg_count; i++)
        (param++)->given = desc->args[i].data;
    unsigned char *room = staged;
    const cj_image_constant *constant = cj_image_at(image, image->constants);
    for (const cj_image_constant *const end = constant + image->param_count; constant < end;
         constant++) {
        const cj_payload *const value = &s->values[constant->value];
        const bool is_staged = value->rows || value->bytes < constant->bytes;
        (param++)->given = is_staged ? room : value->data;
        if (is_staged) {
            cj_fill_constant(room, image, constant, value);
            room += constant->bytes;
        }
    }
    const CUlaunchConfig config = {.gridDimX = (unsigned)desc->grid.x,
                                   .gridDimY = (unsigned)desc->grid.y,
                                   .gridDimZ = (unsigned)desc->grid.z,
                                   .blockDimX = (unsigned)desc->block.x,
                                   .blockDimY = (unsigned)desc->block.y,
                                   .blockDimZ = (unsigned)desc->block.z,
                                   .sharedMemBytes = (unsigned)desc->shared_bytes,
                                   .hStream = desc->stream};
    const CUresult result =
        s->gpu->cu->cuLaunchKernelEx(&config, s->module->function, &params[0].taken, NULL);
    return result == CUDA_SUCCESS ? CJ_OK : fail_launch(s, result);
}

static cj_status upload_and_launch(const submission *s) {
    const cj_driver *const cu = s->gpu->cu;
    CUevent done = s->module->done;
    if (done)
        CJ_TRY(cj_driver_check(cu, cu->cuStreamWaitEvent(s->desc->stream, done, 0),
                               "order the launch"));
    cj_status status =
        cj_module_is_current(s->module, s->image, s->values)
            ? CJ_OK
            : cj_module_upload(s->gpu, s->module, s->image, s->values, s->desc->stream);
    if (status == CJ_OK)
        status = launch(s);
    /* Even after a failure, a copy may be queued that the next stream must not overtake. */
    if (done && cu->cuEventRecord(done, s->desc->stream) != CUDA_SUCCESS)
        (void)cu->cuStreamSynchronize(s->desc->stream);
    return status;
}

static cj_status find_module(submission *s, cj_pool *pool, bool capturing) {
    /* Unlike handles, ids are never reused, and each thread's default stream has its own. */
    unsigned long long id = 0;
    if (s->image->upload_count > 0)
        CJ_TRY(cj_driver_check(s->gpu->cu, s->gpu->cu->cuStreamGetId(s->desc->stream, &id),
                               "use the stream"));
    size_t slot = 0;
    s->module = cj_pool_find(pool, id, &slot);
    if (s->module)
        return CJ_OK;
    /* A load waits for the GPU anyway, so this is the time to unload. A wait would end a capture.
     */
    if (!capturing)
        cj_gpu_drain(s->gpu);
    return cj_pool_load(s->gpu, pool, s->image, id, &s->module);
}

static cj_status submit(submission *s, cj_pool *pool) {
    const cj_driver *const cu = s->gpu->cu;
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    CJ_TRY(
        cj_driver_check(cu, cu->cuStreamIsCapturing(s->desc->stream, &capture), "use the stream"));
    const bool capturing = capture != CU_STREAM_CAPTURE_STATUS_NONE;
    if (capturing && s->image->upload_count > 0)
        return cj_fail(
            CJ_ERROR_UNSUPPORTED,
            "the stream is being captured, and a graph would not keep values that are in "
            "the bank; use CJ_HOME_PARAMS, or launch outside the capture");
    CJ_TRY(find_module(s, pool, capturing));
    if (capturing)
        atomic_store(&s->module->captured, true);
    if (s->image->upload_count == 0)
        return launch(s);
    pthread_mutex_lock(&s->module->lock);
    const cj_status status = upload_and_launch(s);
    pthread_mutex_unlock(&s->module->lock);
    return status;
}

cj_status cj_submit(cj_gpu *gpu, cj_pool *pool, const cj_image *image, const cj_launch_desc *desc,
                    const cj_payload *values) {
    bool pushed = false;
    CJ_TRY(cj_gpu_enter(gpu, &pushed));
    const cj_status status = submit(&(submission){gpu, NULL, image, desc, values}, pool);
    cj_gpu_leave(gpu, pushed);
    return status;
}
