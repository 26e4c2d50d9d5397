/* Entry points for launches: single ones, batches, and captured ones that can be updated. */
#include <stdlib.h>

#include "api/internal.h"

enum { MOST_ITEMS = INT32_MAX };

/* The same on every GPU that CUDA 12 and 13 support. */
static const cj_dim max_grid = {INT32_MAX, 65535, 65535};
static const cj_dim max_block = {1024, 1024, 64};

__attribute__((cold)) static cj_status fail_dim(const char *field, const cj_dim *dim,
                                                size_t least_x, const cj_dim *most) {
    if (dim->x < least_x || dim->y == 0 || dim->z == 0)
        return cj_fail(
            CJ_ERROR_INVALID,
            "the launch's .%s is %zu x %zu x %zu; set it with CJ_DIM, to at least 1 each way",
            field, dim->x, dim->y, dim->z);
    return cj_fail(CJ_ERROR_LIMIT,
                   "the launch's .%s is %zu x %zu x %zu, and the GPU takes at most %zu x %zu x %zu",
                   field, dim->x, dim->y, dim->z, most->x, most->y, most->z);
}

/* One that is too small wraps around, so each way takes one comparison. */
static inline cj_status check_dim(const char *field, const cj_dim *dim, size_t least_x,
                                  const cj_dim *most) {
    return dim->x - least_x <= most->x - least_x && dim->y - 1 < most->y && dim->z - 1 < most->z
               ? CJ_OK
               : fail_dim(field, dim, least_x, most);
}

cj_status cj_check_block(const cj_dim *block) {
    return check_dim("block", block, 1, &max_block);
}

__attribute__((cold)) static cj_status check_options(const cj_launch_desc *desc) {
    if (desc->reserved)
        return cj_fail(CJ_ERROR_INVALID, "the launch's .reserved must be zero");
    CJ_TRY(check_dim("cluster", &desc->cluster, 1, &max_block));
    if (desc->grid.x % desc->cluster.x || desc->grid.y % desc->cluster.y ||
        desc->grid.z % desc->cluster.z)
        return cj_fail(CJ_ERROR_INVALID,
                       "the launch's .grid must be a multiple of its .cluster, each way");
    return CJ_OK;
}

__attribute__((always_inline)) static inline cj_status check_launch(const cj_launch_desc *desc) {
    CJ_TRY(check_dim("grid", &desc->grid, 0, &max_grid));
    CJ_TRY(check_dim("block", &desc->block, 1, &max_block));
    if (desc->cluster.x | desc->cluster.y | desc->cluster.z | (unsigned)desc->reserved)
        CJ_TRY(check_options(desc));
    if (desc->arg_count > 0 && !desc->args)
        return cj_fail(CJ_ERROR_INVALID, "the launch's .arg_count is %zu, but its .args is null",
                       desc->arg_count);
    return cj_check_binding_list(desc->consts, desc->const_count);
}

/* ---- Single launches, and their nodes ---- */

__attribute__((cold, noinline)) static cj_status launch_as_node(cj_kernel *kernel,
                                                                const cj_launch_desc *desc) {
    *desc->node = NULL;
    CJ_TRY(check_launch(desc));
    cj_node *const made = calloc(1, sizeof *made);
    if (!made)
        return cj_fail_memory();
    made->engine = cj_engine_retain(kernel->program->engine);
    const cj_status status = cj_node_capture(made, kernel, desc);
    if (status == CJ_OK)
        *desc->node = made;
    else
        cj_node_destroy(made);
    return status;
}

static cj_status launch(cj_kernel *kernel, const cj_launch_desc *desc) {
    CJ_WIDEN(desc, cj_launch_desc);
    if (desc->node)
        return launch_as_node(kernel, desc);
    CJ_TRY(check_launch(desc));
    return cj_kernel_launch(kernel, desc);
}

__attribute__((hot)) cj_status cj_launch(cj_kernel *kernel, const cj_launch_desc *desc) {
    CJ_NEED(kernel);
    CJ_NEED(desc);
    return cj_blame(kernel->program, launch(kernel, desc));
}

static cj_status update(cj_node *node, CUgraphExec exec, const cj_launch_desc *desc) {
    CJ_WIDEN(desc, cj_launch_desc);
    CJ_TRY(check_launch(desc));
    return cj_node_change(node, exec, desc);
}

cj_status cj_node_update(cj_node *node, struct CUgraphExec_st *exec, const cj_launch_desc *desc) {
    CJ_NEED(node);
    CJ_NEED(exec);
    CJ_NEED(desc);
    return cj_blame(node->kernel->program, update(node, exec, desc));
}

void cj_node_destroy(cj_node *node) {
    if (!node)
        return;
    cj_node_close(node);
    cj_engine_destroy(node->engine);
    free(node);
}

/* ---- Batches ---- */

static cj_status fail_size(size_t own, size_t of_first) {
    return cj_fail(
        CJ_ERROR_INVALID,
        "its struct_size is %zu, and item 0's is %zu; set each to sizeof(cj_launch_desc)", own,
        of_first);
}

static inline cj_status check_item(const cj_launch_desc *item, const cj_launch_desc *first) {
    if (item->struct_size != first->struct_size)
        return fail_size(item->struct_size, first->struct_size);
    CJ_TRY(check_launch(item));
    if (item->node)
        return cj_fail(CJ_ERROR_INVALID,
                       "a batch's items cannot have a .node; capture that launch by itself");
    const char *const other = item->stream != first->stream               ? "stream"
                              : item->shared_bytes != first->shared_bytes ? "shared_bytes"
                              : memcmp(&item->block, &first->block, sizeof item->block) != 0
                                  ? "block"
                                  : NULL;
    return other
               ? cj_fail(CJ_ERROR_INVALID,
                         "its .%s is not that of item 0; all of a batch's items must have the same",
                         other)
               : CJ_OK;
}

static cj_status launch_whole_items(cj_kernel *kernel, const cj_launch_desc *launches,
                                    size_t count) {
    for (size_t i = 0; i < count; i++) {
        const cj_status status = check_item(&launches[i], launches);
        if (status != CJ_OK)
            return cj_blame_item(i, status);
    }
    return cj_kernel_launch_batch(kernel, launches, count);
}

static cj_status launch_batch(cj_kernel *kernel, const cj_launch_desc *launches, size_t count) {
    const size_t size = launches->struct_size;
    if (count > MOST_ITEMS)
        return cj_fail(CJ_ERROR_LIMIT, "the batch has %s items, and the most is %s",
                       cj_digits(count).text, cj_digits(MOST_ITEMS).text);
    if (size == sizeof *launches)
        return launch_whole_items(kernel, launches, count);
    CJ_CHECK_SIZE(launches, cj_launch_desc);
    CJ_LIST(cj_launch_desc, whole, count);
    for (size_t i = 0; i < count; i++) {
        const void *const item = (const char *)launches + i * size;
        const size_t own = *(const size_t *)item;
        const cj_status status = own == size
                                     ? cj_widen(item, &whole[i], sizeof *whole, "cj_launch_desc")
                                     : fail_size(own, size);
        if (status != CJ_OK)
            return cj_blame_item(i, status);
    }
    return launch_whole_items(kernel, whole, count);
}

cj_status cj_launch_batch(cj_kernel *kernel, const cj_launch_desc *launches, size_t count) {
    CJ_NEED(kernel);
    if (count == 0)
        return CJ_OK;
    CJ_NEED(launches);
    return cj_blame(kernel->program, launch_batch(kernel, launches, count));
}
