/* What needs a variant loaded, but not launched: its occupancy, and a module of the caller's own.
 */
#include "launch/internal.h"

static CJ_MOVABLE(find_occupancy, const cj_call *, const cj_launch_desc *, cj_occupancy *);
/* Under adaptive sizing it is that of the any-length variant, which runs whatever an exact one
 * cannot. */
static cj_status find_occupancy(const cj_call *call, const cj_launch_desc *desc,
                                cj_occupancy *occupancy) {
    CJ_NEED_STACK(cj_call_stack(call), find_occupancy, call, desc, occupancy);
    cj_engine *const engine = call->kernel->program->engine;
    cj_tables tables = CJ_TABLES(call, .sizes_only = true);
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

static CJ_MOVABLE(load_own, cj_gpu *, cj_variant *, const cj_payload *, cj_module **);
static cj_status load_own(cj_gpu *gpu, cj_variant *variant, const cj_payload *payloads,
                          cj_module **module) {
    CJ_NEED_STACK(CJ_COLD_STACK + variant->stack_bytes, load_own, gpu, variant, payloads, module);
    return cj_module_prepare(gpu, &variant->run, payloads, module);
}

static CJ_MOVABLE(prepare, const cj_call *, cj_variant **, cj_module **);
static cj_status prepare(const cj_call *call, cj_variant **variant, cj_module **module) {
    CJ_NEED_STACK(cj_call_stack(call), prepare, call, variant, module);
    cj_backend *const backend = call->kernel->program->backend;
    cj_tables tables = CJ_TABLES(call, .sizes_only = true, .exact_only = true);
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
    cj_payload payloads[tables.count + 1];
    cj_list_payloads(&tables, payloads);
    return load_own(&backend->gpu, *variant, payloads, module);
}

cj_status cj_kernel_prepare(cj_kernel *kernel, const cj_binding *bindings, size_t count,
                            cj_variant **variant, cj_module **module) {
    const cj_call call = cj_call_begin(kernel, bindings, count, NULL);
    const cj_status status = prepare(&call, variant, module);
    cj_call_end(&call);
    return status;
}
