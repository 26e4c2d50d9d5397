/* Streams, events, and the work queued on them. */

#include "internal.h"

enum { MAX_STREAMS = 64, MAX_THREADS = 1024, PORTABLE_CLUSTER = 8 };

struct CUevent_st {
    CUstream stream;
    size_t count;
    float time;
    LIST_ENTRY(CUevent_st) link;
};

/* Listed, so that a leak checker passes over those that the library must leave alone. */
static LIST_HEAD(, CUevent_st) events;

/* The first is the default stream. */
static struct CUstream_st streams[MAX_STREAMS];
static size_t stream_count = 1;

CUstream resolve(CUstream stream) {
    if (!stream || stream == CU_STREAM_PER_THREAD)
        return streams;
    if (stream->destroyed)
        abort();
    return stream;
}

CUresult enqueue(CUstream stream, operation work) {
    operation *const queued = duplicate(&work, sizeof work);
    stream = resolve(stream);
    if (stream->capture)
        return add_to_graph(stream->capture, queued);
    if (stream->queued++ == stream->finished)
        STAILQ_INIT(&stream->queue);
    STAILQ_INSERT_TAIL(&stream->queue, queued, next);
    return CUDA_SUCCESS;
}

void free_operation(operation *work) {
    free_bytes(work->params, work->param_count);
    free(work->staged);
    free(work);
}

/* A host function lasts until something waits for it. */
static void step(CUstream stream, CUstream awaited) {
    operation *const work = STAILQ_FIRST(&stream->queue);
    if (!work || (work->after && work->after->finished < work->after_count) ||
        (work->call && stream != awaited && !stream->destroyed))
        return;
    note_use((CUdeviceptr)work->to);
    note_use(work->staged ? 0 : (CUdeviceptr)work->from);
    if (work->call)
        work->call(work->argument);
    if (work->to)
        memcpy(work->to, work->staged ? work->staged : work->from, work->bytes);
    if (work->function)
        run_launch(work);
    if (work->graph)
        release_graph(work->graph);
    STAILQ_REMOVE_HEAD(&stream->queue, next);
    stream->finished++;
    free_operation(work);
}

static void run_until(CUstream stream, size_t count) {
    while (stream->finished < count)
        step(&streams[(size_t)rand_r(&state.seed) % stream_count], stream);
}

static void run_stream(CUstream stream) {
    run_until(stream, stream->queued);
}

void run_all_streams(void) {
    for (size_t i = 0; i < stream_count; i++)
        run_stream(&streams[i]);
}

/* A new stream gets a destroyed one's handle. It follows that one's work only if it must. */
static size_t free_slot(void) {
    size_t busy = MAX_STREAMS;
    for (size_t slot = 1; slot < stream_count; slot++) {
        if (streams[slot].destroyed && streams[slot].finished == streams[slot].queued)
            return slot;
        busy = streams[slot].destroyed ? slot : busy;
    }
    return stream_count < MAX_STREAMS ? stream_count : busy;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags) {
    ENTER(true);
    static unsigned long long last_id;
    const size_t slot = free_slot();
    if (Flags != CU_STREAM_NON_BLOCKING || slot == MAX_STREAMS)
        return CUDA_ERROR_NOT_SUPPORTED;
    stream_count += slot == stream_count;
    streams[slot].destroyed = false;
    streams[slot].id = ++last_id;
    streams[slot].device = current_device();
    streams[slot].green_share = state.green_share;
    *phStream = &streams[slot];
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream hStream) {
    ENTER_RELEASE(true);
    hStream->destroyed = true;
    return entered;
}

CUresult cuStreamGetId(CUstream hStream, unsigned long long *streamId) {
    ENTER(true);
    *streamId = resolve(hStream)->id + 1;
    return CUDA_SUCCESS;
}

static int device_of(CUstream stream) {
    return resolve(stream) == streams ? current_device() : stream->device;
}

CUresult cuStreamGetCtx(CUstream hStream, CUcontext *pctx) {
    ENTER(true);
    *pctx = context_of(device_of(hStream), resolve(hStream)->green_share > 0);
    return CUDA_SUCCESS;
}

/* A green context's handle is its stream's. */
static CUgreenCtx green_of(CUstream stream) {
    return resolve(stream)->green_share > 0 ? (CUgreenCtx)stream : NULL;
}

CUresult cuStreamGetCtx_v2(CUstream hStream, CUcontext *pCtx, CUgreenCtx *pGreenCtx) {
    ENTER(true);
    *pCtx = context_of(device_of(hStream), false);
    *pGreenCtx = green_of(hStream);
    return CUDA_SUCCESS;
}

CUresult cuStreamGetGreenCtx(CUstream hStream, CUgreenCtx *phCtx) {
    ENTER(true);
    *phCtx = green_of(hStream);
    return CUDA_SUCCESS;
}

CUresult cuGreenCtxGetDevResource(CUgreenCtx hCtx, CUdevResource *resource,
                                  CUdevResourceType type) {
    ENTER(true);
    resource->type = type;
    resource->sm.smCount = ((CUstream)hCtx)->green_share;
    return CUDA_SUCCESS;
}

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void *userData) {
    ENTER(true);
    return enqueue(hStream, (operation){.call = fn, .argument = userData});
}

CUresult cuStreamSynchronize(CUstream hStream) {
    ENTER(true);
    if (resolve(hStream)->capture)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    state.waits += !is_exempt();
    state.strict_waits += capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    run_stream(resolve(hStream));
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
    ENTER(true);
    state.waits++;
    state.context_waits++;
    run_all_streams();
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags) {
    ENTER(true);
    (void)Flags;
    *phEvent = duplicate(&(struct CUevent_st){0}, sizeof **phEvent);
    LIST_INSERT_HEAD(&events, *phEvent, link);
    state.events++;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent) {
    ENTER_RELEASE(true);
    LIST_REMOVE(hEvent, link);
    free(hEvent);
    state.events--;
    return entered;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream) {
    ENTER(true);
    if (resolve(hStream)->capture)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    state.records += !is_exempt();
    hEvent->stream = resolve(hStream);
    hEvent->count = hEvent->stream->queued;
    hEvent->time = hEvent->stream->clock;
    return CUDA_SUCCESS;
}

static bool is_pending(const struct CUevent_st *event) {
    return event->stream && event->stream->finished < event->count;
}

CUresult cuEventQuery(CUevent hEvent) {
    ENTER(true);
    state.strict_waits += capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return is_pending(hEvent) ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent hEvent) {
    ENTER(true);
    state.strict_waits += capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    if (is_pending(hEvent)) {
        state.waits++;
        run_until(hEvent->stream, hEvent->count);
    }
    return CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd) {
    ENTER(true);
    *pMilliseconds = hEnd->time - hStart->time;
    return hEnd->stream->finished >= hEnd->count ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags) {
    ENTER(true);
    (void)Flags;
    state.event_waits++;
    state.held_up += is_pending(hEvent) && hEvent->stream != resolve(hStream);
    return enqueue(hStream, (operation){.after = hEvent->stream, .after_count = hEvent->count});
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                           CUstream hStream) {
    ENTER(true);
    void *const staged = state.shares_page_tables ? NULL : duplicate(srcHost, ByteCount);
    return enqueue(hStream, (operation){.to = on_host(dstDevice),
                                        .from = srcHost,
                                        .staged = staged,
                                        .bytes = ByteCount});
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount,
                           CUstream hStream) {
    ENTER(true);
    return enqueue(hStream,
                   (operation){.to = dstHost, .from = on_host(srcDevice), .bytes = ByteCount});
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount,
                           CUstream hStream) {
    ENTER(true);
    if (bytes_from(srcDevice) < ByteCount)
        return CUDA_ERROR_INVALID_VALUE;
    return enqueue(
        hStream,
        (operation){.to = on_host(dstDevice), .from = on_host(srcDevice), .bytes = ByteCount});
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream) {
    ENTER(true);
    return enqueue(hStream, (operation){.to = on_host(dstDevice),
                                        .staged = memset(resize(NULL, N, 1), uc, N),
                                        .bytes = N});
}

static bool is_cooperative(const CUlaunchConfig *config) {
    return config->numAttrs > 0 && config->attrs->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
}

CUresult make_launch(const CUlaunchConfig *config, CUfunction f, void **pointers, void **extra,
                     operation *work) {
    if (device_of(config->hStream) != f->module->device)
        return CUDA_ERROR_INVALID_HANDLE;
    if (!config->gridDimX ||
        config->blockDimX * config->blockDimY * config->blockDimZ > MAX_THREADS ||
        config->numAttrs > is_cooperative(config) || f->module->device != current_device() ||
        config->sharedMemBytes > (unsigned)f->shared_limit)
        return CUDA_ERROR_INVALID_VALUE;
    if (f->cluster[0] * f->cluster[1] * f->cluster[2] > PORTABLE_CLUSTER &&
        !f->allows_large_clusters)
        return CUDA_ERROR_INVALID_CLUSTER_SIZE;
    state.window_checks += strcmp(f->name, CJ_CHECK_KERNEL) == 0;
    *work = (operation){.function = f,
                        .param_count = f->param_count,
                        .blocks = config->gridDimX * config->gridDimY * config->gridDimZ};
    return take_params(f, pointers, extra, &work->params);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams,
                          void **extra) {
    ENTER(true);
    operation work;
    const CUresult made = make_launch(config, f, kernelParams, extra, &work);
    if (made != CUDA_SUCCESS)
        return made;
    if (state.duration && strcmp(f->name, CJ_CHECK_KERNEL) != 0)
        resolve(config->hStream)->clock +=
            state.duration(work.params, f->param_count - f->has_window);
    return enqueue(config->hStream, work);
}
