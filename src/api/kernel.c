/* Entry points for kernels, but for their launches. */
#include "api/internal.h"

static cj_status find_occupancy(cj_kernel *kernel, const cj_launch_desc *desc,
                                cj_occupancy *occupancy) {
    CJ_WIDEN(desc, cj_launch_desc);
    CJ_CHECK_SIZE(occupancy, cj_occupancy);
    if (desc->block.x > 0)
        CJ_TRY(cj_check_block(&desc->block));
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
