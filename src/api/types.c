/* Entry points by which a binding for another language learns a program's types. */
#include "api/internal.h"

static cj_status list_args(cj_kernel *kernel, const cj_launch_desc *desc, cj_arg *args,
                           size_t capacity, size_t *count) {
    CJ_WIDEN(desc, cj_launch_desc);
    CJ_TRY(cj_check_binding_list(desc->consts, desc->const_count));
    return cj_kernel_list_args(kernel, desc, args, capacity, count);
}

cj_status cj_kernel_args(cj_kernel *kernel, const cj_launch_desc *desc, cj_arg *args,
                         size_t capacity, size_t *count) {
    CJ_NEED(count);
    *count = 0;
    CJ_NEED(kernel);
    CJ_NEED(desc);
    if (capacity > 0)
        CJ_NEED(args);
    return cj_blame(kernel->program, list_args(kernel, desc, args, capacity, count));
}

cj_status cj_program_evaluate(cj_program *program, const char *declarations, const char *expression,
                              void *out, size_t bytes) {
    CJ_NEED(program);
    CJ_NEED(expression);
    CJ_NEED(out);
    const cj_expression whole = {declarations ? declarations : "", expression, bytes};
    return cj_blame(program, cj_lookup_expression(program, &whole, out));
}
