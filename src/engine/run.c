#include "engine/run.h"

cj_status cj_run_resolve(const cj_run *run, bool any_length, cj_variant **variant) {
    cj_engine *const engine = run->kernel->program->engine;
    *variant = NULL;
    CJ_TRY(cj_need_gpu(&engine->backend));
    cj_value values[cj_call_capacity(run->call) + 1];
    cj_resolved resolved = {
        .values = values, .any_length = any_length, .ready_only = engine->backend.gpu.frozen};
    CJ_TRY(cj_resolve_values(run->kernel, run->call, false, &resolved));
    if (run->desc->grid.x == 0)
        return CJ_OK;
    CJ_TRY(cj_resolve_call(run->kernel, run->call, false, &resolved, variant));
    cj_table_remember(&engine->table, *variant, run->call, values);
    cj_list_payloads(&resolved, run->payloads);
    return CJ_OK;
}

cj_status cj_run_exact(const cj_run *run) {
    cj_variant *variant = NULL;
    cj_status status = cj_run_resolve(run, false, &variant);
    if (variant) {
        status = cj_run_variant(run, variant);
        cj_table_release(&run->kernel->program->engine->table, variant);
    }
    return status;
}
