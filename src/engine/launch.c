/* Lists live on the stack, at the size of the launch, so that a warm launch allocates nothing. It
 * has only a few hundred instructions to spend, which is why so much of what it calls is inline. */
#include "engine/launch.h"

#include "engine/adaptive.h"
#include "program/program.h"

static bool may_be_any_length(const cj_run *run) {
    cj_kernel *const kernel = run->kernel;
    cj_value values[cj_call_capacity(run->call) + 1];
    cj_resolved resolved = {.values = values, .ready_only = kernel->program->backend->gpu.frozen};
    /* The exact path reports whatever is wrong with the values. */
    return !cj_stays_exact(kernel) &&
           cj_resolve_values(kernel, run->call, false, &resolved) == CJ_OK &&
           cj_wants_any_length(kernel, &resolved);
}

static cj_status run_any_length(const cj_run *run, cj_variant *variant) {
    const bool adaptive = run->kernel->program->sizing == CJ_SIZING_ADAPTIVE;
    const cj_status status =
        adaptive ? cj_adaptive_run(run, variant) : cj_run_variant(run, variant);
    cj_table_release(&run->kernel->program->engine->table, variant);
    return status;
}

/* Under CJ_SIZING_ANY or CJ_SIZING_ADAPTIVE. `measured` says that the call is fit to look up. */
__attribute__((noinline)) static cj_status run_flexibly(const cj_run *run, bool measured) {
    cj_kernel *const kernel = run->kernel;
    cj_variant *variant =
        measured ? cj_table_recall_any(&kernel->program->engine->table, run->call, run->payloads)
                 : NULL;
    if (variant)
        return run_any_length(run, variant);
    if (!measured || !may_be_any_length(run))
        return cj_run_exact(run);
    const cj_status status = cj_run_resolve(run, true, &variant);
    if (variant)
        return run_any_length(run, variant);
    if (!cj_may_fall_back(kernel, status))
        return status;
    CJ_TRY(cj_run_exact(run));
    cj_note_fall_back(kernel, status);
    return CJ_OK;
}

__attribute__((hot)) cj_status cj_kernel_launch(cj_kernel *kernel, const cj_launch_desc *desc) {
    cj_engine *const engine = kernel->program->engine;
    cj_stored *const stored = cj_program_stored(kernel->program);
    uint64_t measures[desc->const_count + 1];
    cj_call call = {kernel,
                    desc->consts,
                    desc->const_count,
                    desc->values ? desc->values->set : NULL,
                    stored,
                    measures,
                    0};
    cj_payload payloads[cj_call_capacity(&call) + 1];
    const cj_run run = {kernel, desc, &call, payloads};
    const bool measured = desc->grid.x > 0 && cj_call_measure(&call);

    cj_variant *const variant = measured ? cj_table_recall(&engine->table, &call, payloads) : NULL;
    cj_status status = CJ_OK;
    if (variant) {
        status = cj_run_variant(&run, variant);
        cj_table_release(&engine->table, variant);
    }
    /* What a specialised variant cannot do, the any-length one may. */
    if (!variant || (status != CJ_OK && kernel->program->sizing == CJ_SIZING_ADAPTIVE))
        status = kernel->program->sizing == CJ_SIZING_EXACT ? cj_run_exact(&run)
                                                            : run_flexibly(&run, measured);
    cj_stored_release(stored);
    return status;
}
