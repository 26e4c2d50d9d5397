/* A captured launch that can be given new values, lengths, arguments and a new grid. */
#include <stdlib.h>

#include "launch/internal.h"

/* Every update and replay sends the whole window, so a node has a small one while that will do. */
static bool suits_small_window(const cj_tables *tables) {
    size_t bytes = 0;
    for (const cj_value *value = tables->values; value < tables->values + tables->count; value++)
        if (value->unsized && value->origin == CJ_FROM_LAUNCH)
            bytes += cj_align_up(cj_payload_of(value).bytes + 1, CJ_VECTOR_BYTES);
    return bytes > 0 && bytes <= CJ_SMALL_WINDOW_BYTES;
}

static bool has_outgrown(const cj_variant *variant, const cj_payload *payloads) {
    return variant->spec->small_window && cj_image_window(variant->run.image) &&
           cj_count_riders(variant->run.image, payloads).count == 0;
}

/* Either window takes any table, so where nothing can be compiled, the one that is there serves. */
static cj_status get(const cj_call *call, cj_tables *tables, cj_variant **variant) {
    tables->small_window = suits_small_window(tables);
    cj_choose(call->kernel, tables);
    const cj_status status = cj_get(call, tables, variant);
    if (status != CJ_ERROR_NOT_READY && status != CJ_ERROR_UNAVAILABLE)
        return status;
    tables->small_window = !tables->small_window;
    cj_choose(call->kernel, tables);
    return cj_get(call, tables, variant);
}

/* With an empty grid it only checks the bindings. */
static cj_status find_anew(cj_node *node, const cj_call_key *key, bool is_empty,
                           cj_payload *payloads) {
    CJ_TABLES(tables, &key->call, .ready_only = node->engine->backend.gpu.frozen);
    cj_variant *variant = NULL;
    CJ_TRY(cj_bind(&key->call, &tables));
    for (const cj_value *value = tables.values; value < tables.values + tables.count; value++)
        if (value->on_device)
            return cj_fail(
                CJ_ERROR_UNSUPPORTED,
                "\"%s\" is in device memory, and a node cannot change the graph's copies; "
                "pass it as a pointer argument, or from the host",
                value->name);
    if (is_empty)
        return CJ_OK;
    CJ_TRY(get(&key->call, &tables, &variant));
    return cj_finder_keep(&node->finder, variant, key, &tables, payloads);
}

static cj_status submit_call(cj_node *node, cj_call_key *key, const cj_launch_desc *desc) {
    cj_gpu *const gpu = &node->engine->backend.gpu;
    const size_t capacity = cj_call_capacity(&key->call);
    CJ_SCRATCH(cj_payload, payloads, capacity * (sizeof(cj_payload) + sizeof(uint64_t)));
    if (!cj_finder_recalls(&node->finder, key, (uint64_t *)(payloads + capacity), payloads) ||
        has_outgrown(node->finder.variant, payloads))
        CJ_TRY(find_anew(node, key, desc->grid.x == 0, payloads));
    if (desc->grid.x == 0)
        return cj_node_disable(gpu, &node->place);
    CJ_TRY(cj_check_args(node->finder.variant, desc->args, desc->arg_count));
    return cj_submit_node(gpu, &node->finder.variant->run, desc, payloads, &node->place);
}

static cj_status submit(cj_node *node, const cj_launch_desc *desc) {
    cj_call_key key = {
        .call = cj_call_begin(node->kernel, desc->consts, desc->const_count, desc->values)};
    const cj_status status = submit_call(node, &key, desc);
    cj_call_end(&key.call);
    return status;
}

cj_status cj_node_capture(cj_node *node, cj_kernel *kernel, const cj_launch_desc *desc) {
    node->kernel = kernel;
    node->finder.variants = &node->engine->variants;
    node->cluster = desc->cluster;
    node->cooperative = desc->cooperative != 0;
    pthread_mutex_init(&node->lock, NULL);
    CJ_TRY(cj_need_gpu(&node->engine->backend));
    CJ_TRY(cj_need_capture(&node->engine->backend.gpu, desc->stream));
    if (desc->grid.x == 0)
        return cj_fail(
            CJ_ERROR_INVALID,
            "a launch with a .node needs a grid that is not empty; an update may empty it");
    return submit(node, desc);
}

cj_status cj_node_change(cj_node *node, CUgraphExec exec, const cj_launch_desc *desc) {
    if (node->cooperative != (desc->cooperative != 0) ||
        memcmp(&node->cluster, &desc->cluster, sizeof desc->cluster) != 0)
        return cj_fail(
            CJ_ERROR_INVALID,
            "an update must have the .cluster and .cooperative of the launch that was captured");
    pthread_mutex_lock(&node->lock);
    node->place.exec = exec;
    const cj_status status = submit(node, desc);
    pthread_mutex_unlock(&node->lock);
    return status;
}

void cj_node_close(cj_node *node) {
    if (node->place.hold)
        cj_node_release(&node->engine->backend.gpu, node->place.hold);
    cj_finder_close(&node->finder);
    pthread_mutex_destroy(&node->lock);
}
