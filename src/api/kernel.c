/* Entry points for kernels. */
#include "api/internal.h"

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

static cj_status launch(cj_kernel *kernel, const cj_launch_desc *desc) {
    CJ_WIDEN(desc, cj_launch_desc);
    CJ_TRY(check_dim("grid", &desc->grid, 0, &max_grid));
    CJ_TRY(check_dim("block", &desc->block, 1, &max_block));
    if (desc->cluster.x | desc->cluster.y | desc->cluster.z | (unsigned)desc->reserved)
        CJ_TRY(check_options(desc));
    if (desc->arg_count > 0 && !desc->args)
        return cj_fail(CJ_ERROR_INVALID, "the launch's .arg_count is %zu, but its .args is null",
                       desc->arg_count);
    CJ_TRY(cj_check_binding_list(desc->consts, desc->const_count));
    return cj_kernel_launch(kernel, desc);
}

__attribute__((hot)) cj_status cj_launch(cj_kernel *kernel, const cj_launch_desc *desc) {
    CJ_NEED(kernel);
    CJ_NEED(desc);
    return cj_blame(kernel->program, launch(kernel, desc));
}

static cj_status find_occupancy(cj_kernel *kernel, const cj_launch_desc *desc,
                                cj_occupancy *occupancy) {
    CJ_WIDEN(desc, cj_launch_desc);
    CJ_CHECK_SIZE(occupancy, cj_occupancy);
    if (desc->block.x > 0)
        CJ_TRY(check_dim("block", &desc->block, 1, &max_block));
    CJ_TRY(cj_check_binding_list(desc->consts, desc->const_count));
    cj_occupancy whole = {0};
    CJ_TRY(cj_kernel_find_occupancy(kernel, desc, &whole));
    cj_narrow(occupancy, &whole, sizeof whole);
    return CJ_OK;
}

cj_status cj_kernel_occupancy(cj_kernel *kernel, const cj_launch_desc *desc,
                              cj_occupancy *occupancy) {
    CJ_NEED(kernel);
    CJ_NEED(desc);
    CJ_NEED(occupancy);
    return cj_blame(kernel->program, find_occupancy(kernel, desc, occupancy));
}

static cj_status warm(cj_kernel *kernel, const cj_warm_desc *desc) {
    CJ_WIDEN(desc, cj_warm_desc);
    if (desc->reserved)
        return cj_fail(CJ_ERROR_INVALID, "the warm-up's .reserved must be zero");
    CJ_TRY(cj_check_binding_list(desc->consts, desc->const_count));
    return cj_kernel_warm(kernel, desc);
}

cj_status cj_warm(cj_kernel *kernel, const cj_warm_desc *desc) {
    CJ_NEED(kernel);
    CJ_NEED(desc);
    return cj_blame(kernel->program, warm(kernel, desc));
}

cj_status cj_explain(cj_kernel *kernel, const cj_binding *bindings, size_t count,
                     cj_report **report) {
    CJ_NEED(report);
    *report = NULL;
    CJ_NEED(kernel);
    const cj_status status = cj_check_binding_list(bindings, count);
    return cj_blame(kernel->program,
                    status == CJ_OK ? cj_report_new(kernel, bindings, count, report) : status);
}

void cj_report_destroy(cj_report *report) {
    if (report)
        cj_report_free(report);
}

static cj_status find_choice(cj_kernel *kernel, const cj_launch_desc *desc, cj_choice **choice) {
    CJ_WIDEN(desc, cj_launch_desc);
    CJ_TRY(cj_check_binding_list(desc->consts, desc->const_count));
    return cj_choice_new(kernel, desc, choice);
}

cj_status cj_kernel_choice(cj_kernel *kernel, const cj_launch_desc *desc, cj_choice **choice) {
    CJ_NEED(choice);
    *choice = NULL;
    CJ_NEED(kernel);
    CJ_NEED(desc);
    return cj_blame(kernel->program, find_choice(kernel, desc, choice));
}

void cj_choice_destroy(cj_choice *choice) {
    if (choice)
        cj_choice_free(choice);
}
