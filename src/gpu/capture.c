/* What a captured launch reads: storage of its own, written once, and held for as long as any graph
 * has the launch. */
#include <stdlib.h>

#include "gpu/internal.h"

typedef struct cj_held {
    LIST_ENTRY(cj_held) link;
    size_t users;
    uint64_t generation, tail; /* a generation of 0 is a launch's own, which is not listed */
    cj_buffer *buffer;
} cj_held;

typedef enum hold_status { HELD, RELEASED, ABANDONED } hold_status;

/* One captured launch's. Whichever of the graph and the engine lets go last frees it. */
typedef struct cj_hold {
    LIST_ENTRY(cj_hold) link;
    _Atomic hold_status status;
    cj_module *module;
    cj_variable_set *variables;
    size_t kept_count;
    cj_held *kept[];
} cj_hold;

/* Of all engines, since a graph may outlive its own. While it stands still, there is nothing to
 * collect. */
static _Atomic uint64_t releases;

void cj_captures_init(cj_captures *captures) {
    pthread_mutex_init(&captures->lock, NULL);
}

/* Runs on a thread of the driver's once no graph can launch it, and must not call CUDA or block. */
static void CUDA_CB on_release(void *user) {
    cj_hold *const hold = user;
    if (atomic_exchange(&hold->status, RELEASED) == ABANDONED)
        free(hold);
    releases++;
}

static void release_kept(cj_gpu *gpu, cj_held *kept) {
    if (--kept->users > 0)
        return;
    if (kept->generation != 0)
        LIST_REMOVE(kept, link);
    cj_buffer_retire(gpu, kept->buffer);
    free(kept);
}

static void empty(cj_gpu *gpu, cj_hold *hold, bool in_use) {
    LIST_REMOVE(hold, link);
    if (in_use && hold->module)
        hold->module->retiree.in_use = true;
    if (in_use)
        cj_variable_set_abandon(hold->variables);
    cj_module_release(gpu, hold->module);
    cj_variable_set_release(hold->variables);
    for (size_t i = 0; i < hold->kept_count; i++) {
        hold->kept[i]->buffer->retiree.in_use |= in_use;
        release_kept(gpu, hold->kept[i]);
    }
}

static void collect(cj_gpu *gpu, cj_captures *captures) {
    const uint64_t now = releases;
    if (now == captures->releases_seen)
        return;
    captures->releases_seen = now;
    for (cj_hold *hold = LIST_FIRST(&captures->holds), *next = NULL; hold; hold = next) {
        next = LIST_NEXT(hold, link);
        if (hold->status == RELEASED) {
            empty(gpu, hold, false);
            free(hold);
        }
    }
}

void cj_captures_collect(cj_gpu *gpu, cj_captures *captures) {
    pthread_mutex_lock(&captures->lock);
    collect(gpu, captures);
    pthread_mutex_unlock(&captures->lock);
}

void cj_captures_destroy(cj_gpu *gpu, cj_captures *captures) {
    collect(gpu, captures);
    for (cj_hold *hold = LIST_FIRST(&captures->holds), *next = NULL; hold; hold = next) {
        next = LIST_NEXT(hold, link);
        empty(gpu, hold, true);
        if (atomic_exchange(&hold->status, ABANDONED) == RELEASED)
            free(hold);
    }
    pthread_mutex_destroy(&captures->lock);
}

/* The hold goes to the graph before it has anything, so that a later failure needs no cleaning up.
 */
static cj_status attach(const cj_driver *cu, cj_hold *hold, CUstream stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    CUgraph graph = NULL;
    CUuserObject object = NULL;
    CUresult result = cu->cuStreamGetCaptureInfo_v2(stream, &status, NULL, &graph, NULL, NULL);
    if (result == CUDA_SUCCESS && status != CU_STREAM_CAPTURE_STATUS_ACTIVE)
        result = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    if (result == CUDA_SUCCESS)
        result =
            cu->cuUserObjectCreate(&object, hold, on_release, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    if (result != CUDA_SUCCESS) {
        hold->status = RELEASED;
        releases++;
    } else if ((result = cu->cuGraphRetainUserObject(graph, object, 1,
                                                     CU_GRAPH_USER_OBJECT_MOVE)) != CUDA_SUCCESS) {
        (void)cu->cuUserObjectRelease(object, 1);
    }
    return cj_driver_check(cu, result, "join the stream's capture");
}

typedef struct filling {
    cj_gpu *gpu;
    cj_captures *captures;
    cj_capture *capture;
    cj_hold *hold;
    CUstream aside;
} filling;

/* A value in device memory is copied by the graph itself, in stream order like any launch's. */
static cj_status write_table(const filling *f, const cj_image_constant *table,
                             const cj_buffer *buffer) {
    const cj_image *const image = f->capture->runnable->image;
    const cj_payload *const value = &f->capture->values[table->value];
    if (table->on_device)
        return cj_upload_from_device(f->gpu, buffer->address, image, table, value,
                                     (cj_streams){f->aside, f->capture->stream});
    unsigned char *const bytes = malloc(buffer->bytes);
    if (!bytes)
        return cj_fail_memory();
    cj_payload_write(value, cj_image_initial(image, table), bytes, buffer->bytes);
    const cj_status status =
        cj_upload_bytes(f->gpu, buffer->address, bytes, buffer->bytes, f->aside);
    free(bytes);
    return status;
}

static cj_status keep_table(const filling *f, const cj_image_constant *table,
                            CUdeviceptr *address) {
    const cj_payload *const value = &f->capture->values[table->value];
    const size_t bytes = cj_global_bytes(table, value);
    const uint64_t tail = cj_tail_hash(table, value);
    cj_held *kept = value->generation != 0 ? LIST_FIRST(&f->captures->kept) : NULL;
    while (kept && (kept->generation != value->generation || kept->tail != tail ||
                    kept->buffer->bytes != bytes))
        kept = LIST_NEXT(kept, link);
    const bool is_new = !kept;
    if (is_new) {
        kept = calloc(1, sizeof *kept);
        const cj_status status =
            kept ? cj_buffer_new(f->gpu, bytes, &kept->buffer) : cj_fail_memory();
        if (status != CJ_OK) {
            free(kept);
            return status;
        }
    }
    kept->users++;
    f->hold->kept[f->hold->kept_count++] = kept;
    *address = kept->buffer->address;
    if (!is_new)
        return CJ_OK;
    CJ_TRY(write_table(f, table, kept->buffer));
    kept->generation = value->generation;
    kept->tail = tail;
    if (kept->generation != 0)
        LIST_INSERT_HEAD(&f->captures->kept, kept, link);
    return CJ_OK;
}

static cj_status fill(void *user, CUstream aside) {
    filling *const f = user;
    cj_capture *const c = f->capture;
    const cj_image *const image = c->runnable->image;
    f->aside = aside;
    for (uint32_t i = 0; i < image->global_count; i++)
        CJ_TRY(keep_table(f, &cj_image_globals(image)[i], &c->extras[i]));
    cj_add_extras(image, c->values, c->extras, c->all);
    if (c->module)
        return CJ_OK;
    CJ_TRY(cj_module_load(f->gpu, image, false, &f->hold->module));
    c->module = f->hold->module;
    return cj_module_upload(f->gpu, c->module, image, c->all, (cj_streams){aside, c->stream});
}

static cj_status prepare(cj_gpu *gpu, cj_captures *captures, cj_capture *capture) {
    const cj_image *const image = capture->runnable->image;
    const bool needs_storage = image->global_count > 0 || !capture->module;
    collect(gpu, captures);
    if (needs_storage)
        cj_gpu_drain(gpu);
    cj_hold *const hold = calloc(1, sizeof *hold + image->global_count * sizeof(cj_held *));
    if (!hold)
        return cj_fail_memory();
    LIST_INSERT_HEAD(&captures->holds, hold, link);
    CJ_TRY(attach(gpu->cu, hold, capture->stream));
    hold->module = cj_module_retain(capture->module);
    hold->variables = cj_variable_set_retain(capture->runnable->variables);
    filling f = {gpu, captures, capture, hold, NULL};
    return needs_storage ? cj_gpu_aside(gpu, fill, &f) : fill(&f, NULL);
}

cj_status cj_capture_prepare(cj_gpu *gpu, cj_captures *captures, cj_capture *capture) {
    const cj_driver *const cu = gpu->cu;
    if (!cu->cuStreamGetCaptureInfo_v2 || !cu->cuUserObjectCreate || !cu->cuUserObjectRelease ||
        !cu->cuGraphRetainUserObject)
        return cj_driver_lacks(cu, "user objects", "capture a launch");
    if (!capture->module && gpu->frozen)
        return cj_fail(CJ_ERROR_NOT_READY,
                       "the engine is frozen, and a captured launch that uses the bank needs a "
                       "module of its own; capture before freezing");
    pthread_mutex_lock(&captures->lock);
    const cj_status status = prepare(gpu, captures, capture);
    pthread_mutex_unlock(&captures->lock);
    return status;
}
