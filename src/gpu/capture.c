/* What a captured launch reads: storage of its own, written once, and held for as long as any graph
 * has the launch. */
#include <stdlib.h>

#include "gpu/internal.h"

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

cj_hold *cj_hold_new(size_t tables) {
    return calloc(1, sizeof(cj_hold) + tables * sizeof(cj_held *));
}

static void drop_own(cj_gpu *gpu, cj_captures *captures, cj_hold *hold, bool in_use) {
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
    hold->is_gone = true;
    if (!hold->has_handle)
        free(hold);
}

static void drop_all(cj_gpu *gpu, cj_captures *captures, const struct cj_holds *list, bool in_use) {
    for (cj_hold *hold = LIST_FIRST(list), *next = NULL; hold; hold = next) {
        next = LIST_NEXT(hold, link);
        drop_own(gpu, captures, hold, in_use);
    }
}

void cj_hold_drop(cj_gpu *gpu, cj_captures *captures, cj_hold *hold, bool in_use) {
    drop_all(gpu, captures, &hold->updates, in_use);
    drop_all(gpu, captures, &hold->spares, in_use);
    drop_own(gpu, captures, hold, in_use);
}

void cj_captures_release_gone(cj_gpu *gpu, cj_captures *captures) {
    for (cj_hold *hold = NULL; (hold = cj_inbox_take(captures->released));)
        cj_hold_drop(gpu, captures, hold, false);
}

void cj_captures_collect(cj_gpu *gpu, cj_captures *captures) {
    if (pthread_mutex_trylock(&captures->lock) != 0)
        return;
    cj_captures_release_gone(gpu, captures);
    pthread_mutex_unlock(&captures->lock);
}

bool cj_captures_destroy(cj_gpu *gpu, cj_captures *captures) {
    if (captures->released)
        cj_captures_release_gone(gpu, captures);
    const bool has_graphs = !LIST_EMPTY(&captures->holds);
    for (cj_hold *hold = LIST_FIRST(&captures->holds), *next = NULL; hold; hold = next) {
        next = LIST_NEXT(hold, link);
        cj_hold_drop(gpu, captures, hold, true);
    }
    cj_inbox_close(captures->released);
    cj_index_destroy(&captures->kept);
    pthread_mutex_destroy(&captures->lock);
    return has_graphs;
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
    cj_hold *hold, *spare;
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
    const size_t size = cj_global_bytes(table, value);
    unsigned char *const bytes = malloc(size);
    if (!bytes)
        return cj_fail_memory();
    cj_payload_write(value, cj_image_initial(image, table), bytes, size);
    const cj_status status = cj_upload_bytes(f->gpu, buffer->address, bytes, size, f->aside);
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

static cj_status add_buffer(cj_gpu *gpu, cj_hold *hold, size_t bytes) {
    cj_held *const made = calloc(1, sizeof *made);
    const cj_status status = made ? cj_buffer_new(gpu, bytes, &made->buffer) : cj_fail_memory();
    if (status != CJ_OK) {
        free(made);
        return status;
    }
    made->users = 1;
    hold->kept[hold->kept_count++] = made;
    return CJ_OK;
}

/* A launch's own table takes a spare's buffer, if one fits. An update's is rounded up, so that more
 * do. */
static cj_status add_own_buffer(const filling *f, size_t bytes) {
    cj_hold *const spare = f->spare;
    for (size_t i = 0; spare && i < spare->kept_count; i++) {
        const size_t size = spare->kept[i]->buffer->bytes;
        if (spare->kept[i]->node.key == 0 && size >= bytes &&
            size <= 4 * cj_buffer_size_for(bytes)) {
            f->hold->kept[f->hold->kept_count++] = spare->kept[i];
            spare->kept[i] = spare->kept[--spare->kept_count];
            return CJ_OK;
        }
    }
    return add_buffer(f->gpu, f->hold, f->capture->node ? cj_buffer_size_for(bytes) : bytes);
}

static cj_status keep_table(const filling *f, const cj_image_constant *table,
                            CUdeviceptr *address) {
    const cj_payload *const value = &f->capture->values[table->value];
    const size_t bytes = cj_global_bytes(table, value);
    const uint64_t tail = cj_tail_hash(table, value);
    cj_held *kept = find_kept(f->captures, value->generation, tail, bytes);
    if (kept) {
        kept->users++;
        f->hold->kept[f->hold->kept_count++] = kept;
    } else {
        CJ_TRY(value->generation == 0 ? add_own_buffer(f, bytes)
                                      : add_buffer(f->gpu, f->hold, bytes));
        kept = f->hold->kept[f->hold->kept_count - 1];
        CJ_TRY(write_table(f, table, kept->buffer));
        kept->tail = tail;
        if (value->generation != 0)
            cj_index_add(&f->captures->kept, &kept->node, value->generation);
    }
    *address = kept->buffer->address;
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
    if (f->spare && f->spare->bank_of == c->runnable->id)
        f->hold->module = cj_module_retain(f->spare->module);
    else
        CJ_TRY(cj_module_load(f->gpu, image, NULL, &f->hold->module));
    f->hold->bank_of = c->runnable->id;
    c->module = f->hold->module;
    return cj_module_upload(f->gpu, c->module, image, c->all, (cj_streams){aside, c->stream});
}

cj_status cj_hold_fill(cj_gpu *gpu, cj_hold *hold, cj_capture *capture, cj_hold *spare) {
    filling f = {gpu, &gpu->globals->captures, capture, hold, spare, NULL};
    hold->module = cj_module_retain(capture->module);
    hold->variables = cj_variable_set_retain(capture->runnable->variables);
    if (!cj_needs_storage(capture))
        return fill(&f, NULL);
    cj_gpu_drain(gpu);
    return cj_gpu_aside(gpu, fill, &f);
}

cj_status cj_check_capture(const cj_gpu *gpu, const cj_capture *capture) {
    const cj_driver *const cu = gpu->cu;
    if (!cu->cuStreamGetCaptureInfo_v2 || !cu->cuUserObjectCreate || !cu->cuUserObjectRelease ||
        !cu->cuGraphRetainUserObject)
        return cj_driver_lacks(cu, "user objects", "capture a launch");
    if (!capture->module && gpu->frozen)
        return cj_fail(CJ_ERROR_NOT_READY,
                       "the engine is frozen, and a captured launch that uses the bank needs a "
                       "module of its own; capture before freezing");
    return CJ_OK;
}

/* Gives the capture an empty hold, which its graph has. */
static cj_status join(cj_gpu *gpu, cj_capture *capture, size_t tables) {
    cj_captures *const captures = &gpu->globals->captures;
    CJ_TRY(cj_check_capture(gpu, capture));
    cj_captures_release_gone(gpu, captures);
    cj_hold *const hold = cj_hold_new(tables);
    cj_notice *const notice = hold ? cj_notice_new(captures->released, hold) : NULL;
    if (!notice) {
        free(hold);
        return cj_fail_memory();
    }
    LIST_INSERT_HEAD(&captures->holds, hold, link);
    capture->hold = hold;
    return attach(gpu->cu, notice, capture->stream);
}

cj_status cj_capture_prepare(cj_gpu *gpu, cj_capture *capture) {
    CJ_TRY(join(gpu, capture, capture->runnable->image->global_count));
    return cj_hold_fill(gpu, capture->hold, capture, NULL);
}

cj_status cj_capture_buffer(cj_gpu *gpu, const cj_runnable *runnable, cj_module *module,
                            CUstream stream, size_t bytes, CUdeviceptr *address) {
    cj_capture capture = {.stream = stream, .module = module};
    pthread_mutex_lock(&gpu->globals->captures.lock);
    cj_status status = join(gpu, &capture, 1);
    if (status == CJ_OK) {
        capture.hold->module = cj_module_retain(module);
        capture.hold->variables = cj_variable_set_retain(runnable->variables);
        cj_gpu_drain(gpu);
        status = add_buffer(gpu, capture.hold, bytes);
    }
    *address = status == CJ_OK ? capture.hold->kept[0]->buffer->address : 0;
    pthread_mutex_unlock(&gpu->globals->captures.lock);
    return status;
}

cj_status cj_need_capture(const cj_gpu *gpu, CUstream stream) {
    const cj_driver *const cu = gpu->cu;
    CUstreamCaptureStatus capturing = CU_STREAM_CAPTURE_STATUS_NONE;
    bool pushed = false;
    if (!cu->cuGraphExecKernelNodeSetParams || !cu->cuGraphNodeSetEnabled)
        return cj_driver_lacks(cu, "the functions that update graphs", "give a launch a .node");
    CJ_TRY(cj_gpu_enter(gpu, &pushed));
    const CUresult result = cu->cuStreamIsCapturing(stream, &capturing);
    cj_gpu_leave(gpu, pushed);
    CJ_TRY(cj_driver_check(cu, result, "use the stream"));
    return capturing != CU_STREAM_CAPTURE_STATUS_NONE
               ? CJ_OK
               : cj_fail(CJ_ERROR_INVALID, "the launch has a .node, but its stream is not being "
                                           "captured; begin the capture first");
}
