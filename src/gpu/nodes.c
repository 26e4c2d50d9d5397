/* Gives a captured launch new parameters, in one executable graph. Each executable that has been
 * updated has a hold of its own, under the hold of the capture. One that is replaced is a spare
 * until the replays that were queued have finished, and a later update then takes over its storage.
 */
#include <stdlib.h>

#include "gpu/internal.h"

/* Beyond either, an update waits for the GPU rather than add to the spares. */
enum { MOST_SPARES = 16, MOST_SPARE_BYTES = 32 << 20 };

#define GONE "the node's graph has been destroyed; capture the launch again"

static cj_hold *find_update(const cj_hold *node, CUgraphExec exec) {
    cj_hold *update = NULL;
    LIST_FOREACH (update, &node->updates, link) {
        if (update->exec == exec)
            break;
    }
    return update;
}

static size_t own_bytes(const cj_hold *hold) {
    size_t bytes = 0;
    for (size_t i = 0; i < hold->kept_count; i++)
        bytes += hold->kept[i]->users == 1 ? hold->kept[i]->buffer->bytes : 0;
    return bytes;
}

/* Waiting for the context ends every capture, so it comes only where freeing memory does not wait.
 */
static cj_status wait_for_replays(cj_gpu *gpu) {
    return gpu->frees_wait
               ? cj_gpu_finish_unrecorded(gpu)
               : cj_driver_check(gpu->cu, cj_gpu_wait_for_all(gpu), "wait for queued replays");
}

/* Gives one that no replay reads any longer, or null. It is still listed. */
static cj_status find_spare(cj_gpu *gpu, const cj_hold *node, cj_hold **spare) {
    size_t count = 0;
    size_t bytes = 0;
    *spare = NULL;
    for (cj_hold *at = LIST_FIRST(&node->spares); at; at = LIST_NEXT(at, link)) {
        count++;
        bytes += own_bytes(at);
        *spare = at; /* the last is the oldest */
    }
    if (*spare && !cj_gpu_has_finished(gpu, (*spare)->replaced_at)) {
        if (count >= MOST_SPARES || bytes >= MOST_SPARE_BYTES)
            return wait_for_replays(gpu);
        *spare = NULL;
    }
    return CJ_OK;
}

/* What needs no storage and has the same code as the executable needs no new hold. */
static bool is_held(const cj_hold *hold, const cj_capture *capture) {
    return hold && !cj_needs_storage(capture) && hold->module == capture->module &&
           hold->kept_count == 0;
}

static cj_status hold_anew(cj_gpu *gpu, cj_hold *node, cj_capture *capture) {
    cj_captures *const captures = &gpu->globals->captures;
    cj_hold *spare = NULL;
    CJ_TRY(cj_check_capture(gpu, capture));
    CJ_TRY(find_spare(gpu, node, &spare));
    cj_hold *const made = cj_hold_new(capture->runnable->image->global_count);
    if (!made)
        return cj_fail_memory();
    LIST_INSERT_HEAD(&node->spares, made, link);
    const cj_status status = cj_hold_fill(gpu, made, capture, spare);
    if (spare)
        cj_hold_drop(gpu, captures, spare, false);
    capture->hold = made;
    return status;
}

cj_status cj_node_begin_update(cj_gpu *gpu, cj_capture *capture) {
    cj_hold *const node = capture->node->hold;
    cj_captures_release_gone(gpu, &gpu->globals->captures);
    if (node->is_gone)
        return cj_fail(CJ_ERROR_INVALID, GONE);
    capture->hold = find_update(node, capture->node->exec);
    if (!is_held(capture->hold, capture))
        return hold_anew(gpu, node, capture);
    cj_add_extras(capture->runnable->image, capture->values, capture->extras, capture->all);
    return CJ_OK;
}

static cj_status check_update(const cj_driver *cu, CUresult result) {
    const cj_status status = cj_driver_check(cu, result, "update the graph");
    if (result == CUDA_ERROR_INVALID_VALUE)
        cj_error_append(
            "; the executable must come from the graph that was captured, which must still "
            "exist, and the kernel must allow the block's size");
    return status;
}

static cj_status set_enabled(const cj_gpu *gpu, const cj_graph_node *node, bool enabled) {
    return check_update(gpu->cu,
                        gpu->cu->cuGraphNodeSetEnabled(node->exec, node->hold->node, enabled));
}

/* An executable may have a handle that a destroyed one had, so once any has been disabled, none is
 * taken to be enabled. */
cj_status cj_node_set_params(const cj_gpu *gpu, const cj_graph_node *node,
                             const CUDA_KERNEL_NODE_PARAMS *params) {
    CJ_TRY(check_update(
        gpu->cu, gpu->cu->cuGraphExecKernelNodeSetParams(node->exec, node->hold->node, params)));
    return node->hold->was_disabled ? set_enabled(gpu, node, true) : CJ_OK;
}

void cj_node_end_update(cj_gpu *gpu, const cj_capture *capture, bool succeeded) {
    cj_hold *const node = capture->node->hold;
    cj_hold *const old = find_update(node, capture->node->exec);
    if (!succeeded || capture->hold == old)
        return;
    LIST_REMOVE(capture->hold, link);
    LIST_INSERT_HEAD(&node->updates, capture->hold, link);
    capture->hold->exec = capture->node->exec;
    if (!old)
        return;
    /* What is retired outlasts all queued work anyway, and this has nothing to reuse. */
    if (gpu->frees_wait && old->kept_count == 0 && !old->bank_of) {
        cj_hold_drop(gpu, &gpu->globals->captures, old, false);
        return;
    }
    old->replaced_at = gpu->waits_begun;
    LIST_REMOVE(old, link);
    LIST_INSERT_HEAD(&node->spares, old, link);
}

cj_status cj_node_disable(cj_gpu *gpu, const cj_graph_node *node) {
    cj_captures *const captures = &gpu->globals->captures;
    bool pushed = false;
    CJ_TRY(cj_gpu_enter(gpu, &pushed));
    pthread_mutex_lock(&captures->lock);
    cj_captures_release_gone(gpu, captures);
    node->hold->was_disabled = true;
    const cj_status status =
        node->hold->is_gone ? cj_fail(CJ_ERROR_INVALID, GONE) : set_enabled(gpu, node, false);
    pthread_mutex_unlock(&captures->lock);
    cj_gpu_leave(gpu, pushed);
    return status;
}

/* The launch that was just captured is the one that the stream's next work would follow. */
cj_status cj_node_adopt(const cj_gpu *gpu, const cj_capture *capture) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    const CUgraphNode *last = NULL;
    size_t count = 0;
    CJ_TRY(cj_driver_check(
        gpu->cu,
        gpu->cu->cuStreamGetCaptureInfo_v2(capture->stream, &status, NULL, NULL, &last, &count),
        "find the captured launch"));
    if (count != 1)
        return cj_fail(CJ_ERROR_INVALID,
                       "another thread is using the stream that is being captured");
    capture->hold->node = *last;
    capture->hold->has_handle = true;
    capture->node->hold = capture->hold;
    return CJ_OK;
}

void cj_node_release(cj_gpu *gpu, cj_hold *node) {
    cj_captures *const captures = &gpu->globals->captures;
    pthread_mutex_lock(&captures->lock);
    node->has_handle = false;
    if (node->is_gone)
        free(node);
    pthread_mutex_unlock(&captures->lock);
}
