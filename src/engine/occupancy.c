#include "engine/occupancy.h"

#include "engine/sizing.h"
#include "gpu/gpu.h"
#include "program/program.h"

/* Under adaptive sizing it is the any-length one, which runs whatever an exact one cannot. */
static cj_status find_variant(cj_kernel *kernel, const cj_call *call, cj_variant **variant) {
    cj_value values[cj_call_capacity(call) + 1];
    cj_resolved resolved = {.values = values};
    CJ_TRY(cj_resolve_values(kernel, call, true, &resolved));
    resolved.any_length = cj_wants_any_length(kernel, &resolved);
    const cj_status status = cj_resolve_call(kernel, call, true, &resolved, variant);
    if (!resolved.any_length || !cj_may_fall_back(kernel, status))
        return status;
    resolved.any_length = false;
    return cj_resolve_call(kernel, call, true, &resolved, variant);
}

cj_status cj_find_occupancy(cj_kernel *kernel, const cj_launch_desc *desc,
                            cj_occupancy *occupancy) {
    cj_engine *const engine = kernel->program->engine;
    CJ_TRY(cj_need_gpu(&engine->backend));
    cj_stored *const stored = cj_program_stored(kernel->program);
    const cj_call call = {.bindings = desc->consts,
                          .binding_count = desc->const_count,
                          .set = desc->values ? desc->values->set : NULL,
                          .stored = stored};
    cj_variant *variant = NULL;
    cj_status status = find_variant(kernel, &call, &variant);
    cj_stored_release(stored);
    if (status == CJ_OK)
        status = cj_measure_occupancy(&engine->backend.gpu, &variant->run, desc, occupancy);
    if (variant)
        cj_table_release(&engine->table, variant);
    return status;
}
