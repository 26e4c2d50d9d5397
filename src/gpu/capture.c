/* What a captured launch reads: storage of its own, written once, and held for as long as any graph
 * has the launch. */
#include <stdlib.h>

#include "gpu/internal.h"

typedef struct cj_held {
    cj_index_node
        node; /* its key is the generation, or 0 for a launch's own, which is not listed */
    size_t users;
    uint64_t tail;
    cj_buffer *buffer;
} cj_held;

/* One captured launch's. */
typedef struct cj_hold {
    LIST_ENTRY(cj_hold) link;
    cj_module *module;
    cj_variable_set *variables;
    size_t kept_count;
    cj_held *kept[];
} cj_hold;

bool cj_captures_init(cj_captures *captures) {
    pthread_mutex_init(&captures->lock, NULL);
    captures->released = cj_inbox_new();
    return captures->released && cj_index_init(&captures->kept);
}

/* Runs on a thread of the driver's once no graph can launch it, and must not call CUDA or block. */
static void CUDA_CB on_release(void *notice) {
    cj_notice_post(notice);
}

static void release_kept(cj_gpu *gpu, cj_captures *captures, cj_held *kept) {
    if (--kept->users > 0)
        return;
    if (kept->node.key != 0)
        cj_index_remove(&captures->kept, &kept->node);
    cj_buffer_retire(gpu, kept->buffer);
    free(kept);
}

static void drop(cj_gpu *gpu, cj_captures *captures, cj_hold *hold, bool in_use) {
    LIST_REMOVE(hold, link);
    if (in_use && hold->module)
        hold->module->retiree.in_use = true;
    if (in_use)
        cj_variable_set_abandon(hold->variables);
    cj_module_release(gpu, hold->module);
    cj_variable_set_release(hold->variables);
    for (size_t i = 0; i < hold->kept_count; i++) {
        hold->kept[i]->buffer->retiree.in_use |= in_use;
        release_kept(gpu, captures, hold->kept[i]);
    }
    free(hold);
}

static void collect(cj_gpu *gpu, cj_captures *captures) {
    for (cj_hold *hold = NULL; (hold = cj_inbox_take(captures->released));)
        drop(gpu, captures, hold, false);
}

void cj_captures_collect(cj_gpu *gpu, cj_captures *captures) {
    if (pthread_mutex_trylock(&captures->lock) != 0)
        return;
    collect(gpu, captures);
    pthread_mutex_unlock(&captures->lock);
}

void cj_captures_destroy(cj_gpu *gpu, cj_captures *captures) {
    if (captures->released)
        collect(gpu, captures);
    for (cj_hold *hold = LIST_FIRST(&captures->holds), *next = NULL; hold; hold = next) {
        next = LIST_NEXT(hold, link);
        drop(gpu, captures, hold, true);
    }
    cj_inbox_close(captures->released);
    cj_index_destroy(&captures->kept);
    pthread_mutex_destroy(&captures->lock);
}

/* The graph gets the hold's notice before the hold has anything, so that a later failure needs no
 * cleaning up. */
static cj_status attach(const cj_driver *cu, cj_notice *notice, CUstream stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    CUgraph graph = NULL;
    CUuserObject object = NULL;
    CUresult result = cu->cuStreamGetCaptureInfo_v2(stream, &status, NULL, &graph, NULL, NULL);
    if (result == CUDA_SUCCESS && status != CU_STREAM_CAPTURE_STATUS_ACTIVE)
        result = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    if (result == CUDA_SUCCESS)
        result = cu->cuUserObjectCreate(&object, notice, on_release, 1,
                                        CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    if (result != CUDA_SUCCESS) {
        cj_notice_post(notice);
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
        return cj_upload_from_device(f->gpu, buffer->address, image, table, value, table->bytes,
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

static cj_held *find_kept(const cj_captures *captures, uint64_t generation, uint64_t tail,
                          size_t bytes) {
    cj_index_node *node = NULL;
    LIST_FOREACH (node, cj_index_chain_of(&captures->kept, generation), link) {
        const cj_held *const kept = (cj_held *)node;
        if (node->key == generation && kept->tail == tail && kept->buffer->bytes == bytes)
            break;
    }
    return (cj_held *)node;
}

static cj_status keep_table(const filling *f, const cj_image_constant *table,
                            CUdeviceptr *address) {
    const cj_payload *const value = &f->capture->values[table->value];
    const size_t bytes = cj_global_bytes(table, value);
    const uint64_t tail = cj_tail_hash(table, value);
    cj_held *kept = find_kept(f->captures, value->generation, tail, bytes);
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
    kept->tail = tail;
    if (value->generation != 0)
        cj_index_add(&f->captures->kept, &kept->node, value->generation);
    return CJ_OK;
}

static cj_status fill(void *user, CUstream aside) {
    filling *const f = user;
    cj_capture *const c = f->capture;
    const cj_image *const image = c->runnable->image;
    f->aside = aside;
    for (uint32_t i = 0; i < image->global_count; i++)
        if (!cj_image_globals(image)[i].rides || c->riders.count == 0)
            CJ_TRY(keep_table(f, &cj_image_globals(image)[i], &c->extras[i]));
    cj_add_extras(image, c->values, c->extras, c->all);
    if (c->module)
        return CJ_OK;
    CJ_TRY(cj_module_load(f->gpu, image, NULL, &f->hold->module));
    c->module = f->hold->module;
    return cj_module_upload(f->gpu, c->module, image, c->all, (cj_streams){aside, c->stream});
}

static cj_status prepare(cj_gpu *gpu, cj_captures *captures, cj_capture *capture) {
    const cj_image *const image = capture->runnable->image;
    const bool needs_storage = image->global_count > capture->riders.count || !capture->module;
    collect(gpu, captures);
    if (needs_storage)
        cj_gpu_drain(gpu);
    cj_hold *const hold = calloc(1, sizeof *hold + image->global_count * sizeof(cj_held *));
    cj_notice *const notice = hold ? cj_notice_new(captures->released, hold) : NULL;
    if (!notice) {
        free(hold);
        return cj_fail_memory();
    }
    LIST_INSERT_HEAD(&captures->holds, hold, link);
    CJ_TRY(attach(gpu->cu, notice, capture->stream));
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
