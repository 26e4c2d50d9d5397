/* A module that several images share, and that lasts as long as their program. Each image borrows
 * it for its own kernel. Launches that fill its one bank run in order. Once a second stream has
 * come, each leaves an event for that. */
#include <stdlib.h>

#include "gpu/internal.h"

static uint64_t hash_cubin(const cj_image *image) {
    return cj_hash(cj_image_at(image, image->cubin), image->bytes - image->cubin);
}

void cj_shared_retire(cj_gpu *gpu, cj_shared *list, bool in_use) {
    for (cj_shared *next = NULL; list; list = next) {
        next = list->next;
        if (list->module)
            list->module->retiree.in_use = in_use;
        cj_module_release(gpu, list->module);
        cj_gpu_destroy_event(gpu, list->done);
        pthread_mutex_destroy(&list->lock);
        free(list->image);
        free(list);
    }
}

static cj_status load(cj_gpu *gpu, const cj_image *image, cj_shared *shared) {
    bool pushed = false;
    CUevent done = NULL;
    if (!(shared->image = malloc(image->cubin)))
        return cj_fail_memory();
    memcpy(shared->image, image, image->cubin);
    CJ_TRY(cj_gpu_enter(gpu, &pushed));
    cj_status status = cj_module_load(gpu, image, NULL, &shared->module);
    if (status == CJ_OK)
        status = cj_driver_check(gpu->cu, gpu->cu->cuEventCreate(&done, CU_EVENT_DISABLE_TIMING),
                                 "create an event");
    shared->done = status == CJ_OK ? done : NULL;
    shared->records = !gpu->frees_wait;
    cj_gpu_leave(gpu, pushed);
    return status;
}

cj_status cj_shared_get(cj_gpu *gpu, cj_shared **first, const cj_image *image, cj_shared **shared) {
    const uint64_t hash = hash_cubin(image);
    for (*shared = *first; *shared; *shared = (*shared)->next)
        if ((*shared)->hash == hash)
            return CJ_OK;
    cj_shared *const made = calloc(1, sizeof *made);
    if (!made)
        return cj_fail_memory();
    made->hash = hash;
    pthread_mutex_init(&made->lock, NULL);
    const cj_status status = load(gpu, image, made);
    if (status != CJ_OK) {
        cj_shared_retire(gpu, made, false);
        return status;
    }
    cj_shared **const link = *first ? &(*first)->next : first;
    made->next = *link;
    *shared = *link = made;
    return CJ_OK;
}

const cj_image *cj_shared_image(const cj_shared *shared) {
    return shared->image;
}

cj_status cj_shared_address(const cj_gpu *gpu, const cj_shared *shared, const char *symbol,
                            CUdeviceptr *address, size_t *bytes) {
    bool pushed = false;
    CJ_TRY(cj_gpu_enter(gpu, &pushed));
    const CUresult result =
        gpu->cu->cuModuleGetGlobal(address, bytes, shared->module->handle, symbol);
    cj_gpu_leave(gpu, pushed);
    return cj_driver_check(gpu->cu, result, "find a variable in the loaded module");
}

static bool has_unrecorded(const cj_shared *shared) {
    return shared->turns > 0 && !shared->records;
}

/* The first stream may have been destroyed, so the second waits for all the GPU's work, as it would
 * to load a module of its own. The caller holds the lock. */
static cj_status admit(cj_gpu *gpu, cj_shared *shared, unsigned long long stream_id) {
    if (!shared->has_stream)
        shared->stream_id = stream_id;
    shared->has_stream = true;
    if (shared->stream_id == stream_id)
        return CJ_OK;
    CJ_TRY(has_unrecorded(shared) ? cj_gpu_finish_unrecorded(gpu) : CJ_OK);
    shared->records = true;
    return CJ_OK;
}

cj_status cj_shared_admit(cj_gpu *gpu, cj_shared *shared, unsigned long long stream_id) {
    pthread_mutex_lock(&shared->lock);
    const cj_status status = admit(gpu, shared, stream_id);
    pthread_mutex_unlock(&shared->lock);
    return status;
}

static cj_status follow_latest(cj_gpu *gpu, cj_shared *shared, CUstream stream,
                               unsigned long long stream_id) {
    if (shared->turns > 0 && shared->stream_id == stream_id)
        return CJ_OK;
    CJ_TRY(cj_check_stream(gpu, stream));
    CJ_TRY(gpu->frozen && has_unrecorded(shared) ? cj_fail_frozen()
                                                 : admit(gpu, shared, stream_id));
    return cj_driver_check(gpu->cu, gpu->cu->cuStreamWaitEvent(stream, shared->done, 0),
                           "order the launch");
}

cj_status cj_shared_enter(cj_gpu *gpu, cj_shared *shared, cj_module *borrower,
                          const cj_image *image, CUstream stream, unsigned long long stream_id) {
    pthread_mutex_lock(&shared->lock);
    const cj_status status = follow_latest(gpu, shared, stream, stream_id);
    if (status != CJ_OK) {
        pthread_mutex_unlock(&shared->lock);
        return status;
    }
    /* Another image's launch has come between, and may have overwritten any part of the bank. */
    if (borrower->turn != shared->turns)
        cj_module_forget(borrower, image);
    borrower->turn = ++shared->turns;
    shared->stream_id = stream_id;
    return CJ_OK;
}

void cj_shared_leave(const cj_gpu *gpu, cj_shared *shared, CUstream stream) {
    if (shared->records)
        cj_gpu_mark(gpu, shared->done, stream);
    pthread_mutex_unlock(&shared->lock);
}

/* A replay could not be ordered with the launches of other threads. */
cj_status cj_shared_refuse_capture(const cj_image *image) {
    const cj_image_constant *const table = cj_image_constants(image) + image->param_count;
    return cj_fail(CJ_ERROR_UNSUPPORTED,
                   "the launch cannot be captured: the kernel runs in its program's shared module, "
                   "for the sake of functions' addresses or a binary's variables, and \"%s\" must "
                   "stay in that module's one bank; constjit explain says why",
                   (const char *)cj_image_at(image, table->name));
}
