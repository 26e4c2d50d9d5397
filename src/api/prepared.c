/* Entry points for callers that use the driver themselves. */
#include "engine/prepared.h"

#include "api/checks.h"

cj_status cj_prepare(cj_kernel *kernel, const cj_binding *bindings, size_t count,
                     cj_prepared **prepared) {
    CJ_NEED(prepared);
    *prepared = NULL;
    CJ_NEED(kernel);
    const cj_status status = cj_check_binding_list(bindings, count);
    return cj_blame(kernel->program,
                    status == CJ_OK ? cj_prepared_new(kernel, bindings, count, prepared) : status);
}

struct CUfunc_st *cj_prepared_function(const cj_prepared *prepared) {
    return prepared ? cj_module_function(prepared->module) : NULL;
}

cj_status cj_prepared_symbol(const cj_prepared *prepared, const char *name, void **address,
                             size_t *bytes) {
    CJ_NEED(prepared);
    CJ_NEED(name);
    CJ_NEED(address);
    CJ_NEED(bytes);
    return cj_prepared_find(prepared, name, address, bytes);
}

void cj_prepared_destroy(cj_prepared *prepared) {
    if (prepared)
        cj_prepared_free(prepared);
}
