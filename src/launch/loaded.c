/* What needs a variant loaded, but not launched: its occupancy, and a module of the caller's own.
 */
#include "launch/internal.h"

/* Under adaptive sizing it is that of the any-length variant, which runs whatever an exact one
 * cannot. */
static cj_status find_occupancy(const cj_call *call, const cj_launch_desc *desc,
                                cj_occupancy *occupancy) {
    cj_engine *const engine = call->kernel->program->engine;
    CJ_TABLES(tables, call, .sizes_only = true);
    cj_variant *variant = NULL;
    CJ_TRY(cj_need_gpu(&engine->backend));
    CJ_TRY(cj_bind(call, &tables));
    cj_choose(call->kernel, &tables);
    CJ_TRY(cj_get(call, &tables, &variant));
    const cj_status status =
        cj_query_occupancy(&engine->backend.gpu, &variant->run, desc, occupancy);
    cj_variant_release(&engine->variants, variant);
    return status;
}

cj_status cj_kernel_find_occupancy(cj_kernel *kernel, const cj_launch_desc *desc,
                                   cj_occupancy *occupancy) {
    const cj_call call = cj_call_begin(kernel, desc->consts, desc->const_count, desc->values);
    const cj_status status = find_occupancy(&call, desc, occupancy);
    cj_call_end(&call);
    return status;
}

static cj_status prepare(const cj_call *call, cj_variant **variant, cj_module **module) {
    cj_backend *const backend = call->kernel->program->backend;
    CJ_TABLES(tables, call, .sizes_only = true, .exact_only = true);
    CJ_TRY(cj_need_gpu(backend));
    CJ_TRY(cj_bind(call, &tables));
    for (cj_value *value = tables.values; value < tables.values + tables.count; value++) {
        if (value->home != CJ_HOME_AUTO && value->home != CJ_HOME_BANK && !value->scalar)
            return cj_fail(CJ_ERROR_UNSUPPORTED,
                           "\"%s\" is forced to %s, and a prepared kernel has all in the bank; "
                           "leave its home on auto",
                           value->name, cj_home_name(value->home));
        if (value->rows && value->bytes > 0 && value->element.size == 0)
            return cj_fail(CJ_ERROR_INVALID, "ragged \"%s\" needs its element size to be prepared",
                           value->name);
        value->home = CJ_HOME_BANK;
    }
    cj_choose(call->kernel, &tables);
    tables.spec->bank_only = true;
    CJ_TRY(cj_get(call, &tables, variant));
    CJ_LIST(cj_payload, payloads, tables.count);
    cj_list_payloads(&tables, payloads);
    return cj_module_prepare(&backend->gpu, &(*variant)->run, payloads, module);
}

cj_status cj_kernel_prepare(cj_kernel *kernel, const cj_binding *bindings, size_t count,
                            cj_variant **variant, cj_module **module) {
    const cj_call call = cj_call_begin(kernel, bindings, count, NULL);
    const cj_status status = prepare(&call, variant, module);
    cj_call_end(&call);
    return status;
}
