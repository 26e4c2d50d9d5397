/* Streams, events, and the work queued on them. */
#include <sys/queue.h>

#include "internal.h"

enum { MAX_STREAMS = 64, MAX_THREADS = 1024, MOST_FOLLOWED = 1024 };

typedef struct operation {
    STAILQ_ENTRY(operation) next;
    /* A copy. */
    void *to;
    const void *from;
    void *staged;
    size_t bytes;
    /* A launch. */
    CUfunction function;
    fake_bytes *params;
    /* A wait, until `after` has finished `after_count` operations. */
    CUstream after;
    size_t after_count;
} operation;

struct CUstream_st {
    STAILQ_HEAD(, operation) queue;
    size_t queued, finished;
    unsigned long long id;
    float clock; /* after all that is queued, in milliseconds */
    bool destroyed;
};

struct CUevent_st {
    CUstream stream;
    size_t count;
    float time;
};

/* The first is the default stream. */
static struct CUstream_st streams[MAX_STREAMS];
static size_t stream_count = 1;

static CUstream resolve(CUstream stream) {
    return stream && stream != CU_STREAM_PER_THREAD ? stream : streams;
}

static CUresult enqueue(CUstream stream, operation work) {
    stream = resolve(stream);
    if (stream->queued++ == stream->finished)
        STAILQ_INIT(&stream->queue);
    operation *const queued = duplicate(&work, sizeof work);
    STAILQ_INSERT_TAIL(&stream->queue, queued, next);
    return CUDA_SUCCESS;
}

static void follow(fake_bytes *bytes) {
    CUdeviceptr address = 0;
    if (bytes->size == sizeof address)
        memcpy(&address, bytes->data, sizeof address);
    const size_t size = bytes_from(address);
    bytes->pointee_size = size < MOST_FOLLOWED ? size : MOST_FOLLOWED;
    bytes->pointee = size > 0 ? duplicate(on_host(address), bytes->pointee_size) : NULL;
}

static void record_launch(const operation *work) {
    const struct CUmod_st *const module = work->function->module;
    fake_bytes *const constants = resize(NULL, module->constant_count, sizeof *constants);
    for (size_t i = 0; i < module->constant_count; i++) {
        const fake_bytes *const live = &module->constants[i];
        constants[i] = (fake_bytes){.name = strdup(live->name),
                                    .data = duplicate(live->data, live->size),
                                    .size = live->size};
        follow(&constants[i]);
    }
    for (size_t i = 0; i < work->function->param_count; i++)
        follow(&work->params[i]);
    state.launches = resize(state.launches, state.launch_count + 1, sizeof *state.launches);
    state.launches[state.launch_count++] =
        (fake_launch){work->params, constants, work->function->param_count, module->constant_count,
                      module->device};
}

static void step(CUstream stream) {
    operation *const work = STAILQ_FIRST(&stream->queue);
    if (!work || (work->after && work->after->finished < work->after_count))
        return;
    if (work->to)
        memcpy(work->to, work->staged ? work->staged : work->from, work->bytes);
    if (work->function)
        record_launch(work);
    STAILQ_REMOVE_HEAD(&stream->queue, next);
    stream->finished++;
    free(work->staged);
    free(work);
}

static void run_stream(CUstream stream) {
    while (stream->finished < stream->queued)
        step(&streams[(size_t)rand_r(&state.seed) % stream_count]);
}

void run_all_streams(void) {
    for (size_t i = 0; i < stream_count; i++)
        run_stream(&streams[i]);
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags) {
    ENTER(true);
    static unsigned long long last_id;
    size_t slot = 1;
    while (slot < stream_count && !streams[slot].destroyed)
        slot++;
    if (Flags != CU_STREAM_NON_BLOCKING || slot == MAX_STREAMS)
        return CUDA_ERROR_NOT_SUPPORTED;
    stream_count += slot == stream_count;
    streams[slot].destroyed = false;
    streams[slot].id = ++last_id;
    *phStream = &streams[slot];
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream hStream) {
    ENTER(true);
    hStream->destroyed = true;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetId(CUstream hStream, unsigned long long *streamId) {
    ENTER(true);
    *streamId = resolve(hStream)->id + 1;
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream hStream) {
    ENTER(true);
    state.waits++;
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
    state.events++;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent) {
    ENTER(true);
    free(hEvent);
    state.events--;
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream) {
    ENTER(true);
    *hEvent =
        (struct CUevent_st){resolve(hStream), resolve(hStream)->queued, resolve(hStream)->clock};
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

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams,
                          void **extra) {
    ENTER(true);
    if (!config->gridDimX ||
        config->blockDimX * config->blockDimY * config->blockDimZ > MAX_THREADS ||
        config->numAttrs || extra || f->module->device != current_device() ||
        config->sharedMemBytes > (unsigned)f->shared_limit)
        return CUDA_ERROR_INVALID_VALUE;
    fake_bytes *const params = resize(NULL, f->param_count, sizeof *params);
    for (size_t i = 0; i < f->param_count; i++)
        params[i] = (fake_bytes){.data = duplicate(kernelParams[i], f->param_sizes[i]),
                                 .size = f->param_sizes[i]};
    if (state.duration)
        resolve(config->hStream)->clock += state.duration(params, f->param_count);
    return enqueue(config->hStream, (operation){.function = f, .params = params});
}
