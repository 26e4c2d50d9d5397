#include "engine/warm.h"

#include <stdlib.h>

#include "base/base.h"
#include "engine/adaptive.h"
#include "program/program.h"

typedef struct job {
    cj_job job;
    cj_kernel *kernel;
    unsigned long long stream_id;
    size_t count;
    cj_value values[];
} job;

/* Gives a reference, or null on failure. */
static cj_status ready(job *j, bool any_length, cj_variant **variant) {
    cj_engine *const engine = j->kernel->program->engine;
    const cj_resolved resolved = {.values = j->values, .count = j->count, .any_length = any_length};
    CJ_TRY(cj_resolve_variant(j->kernel, &resolved, variant));
    const cj_status status = engine->backend.has_gpu
                                 ? cj_preload(&engine->backend.gpu, &(*variant)->run, j->stream_id)
                                 : CJ_OK;
    if (status != CJ_OK) {
        cj_table_release(&engine->table, *variant);
        *variant = NULL;
    }
    return status;
}

static cj_status warm(job *j) {
    cj_kernel *const kernel = j->kernel;
    cj_engine *const engine = kernel->program->engine;
    const cj_resolved resolved = {.values = j->values, .count = j->count};
    const bool wants_any = cj_wants_any_length(kernel, &resolved);
    cj_variant *any = NULL;
    cj_variant *exact = NULL;
    const cj_status first = wants_any ? ready(j, true, &any) : CJ_OK;
    cj_status status = first;
    if (!wants_any || cj_may_fall_back(kernel, first) ||
        (any && kernel->program->sizing == CJ_SIZING_ADAPTIVE))
        status = ready(j, false, &exact);
    if (exact && any)
        cj_adaptive_prefer_exact(kernel, any, &resolved);
    else if (exact)
        cj_note_fall_back(kernel, first);
    if (any && status != CJ_OK && status != CJ_ERROR_GPU_LOST) {
        cj_log(&engine->backend.logger, CJ_LOG_WARNING,
               "%s: a shape of \"%s\" stays on any length: %s", kernel->program->source.name,
               kernel->name, cj_error_message());
        status = CJ_OK;
    }
    if (exact)
        cj_table_release(&engine->table, exact);
    if (any)
        cj_table_release(&engine->table, any);
    return status;
}

static void warm_in_background(cj_job *started) {
    job *const j = (job *)started;
    cj_engine *const engine = j->kernel->program->engine;
    const cj_status status = warm(j);
    if (status == CJ_OK)
        return;
    cj_error_prefix(j->kernel->program->source.name);
    cj_log(&engine->backend.logger, CJ_LOG_WARNING, "%s", cj_error_message());
    cj_failure *const failure = malloc(sizeof *failure + strlen(cj_error_message()) + 1);
    cj_failure *none = NULL;
    if (failure) {
        failure->status = status;
        memcpy(failure->message, cj_error_message(), strlen(cj_error_message()) + 1);
    }
    if (!atomic_compare_exchange_strong(&engine->failure, &none, failure))
        free(failure);
}

/* Sets `*shared_count` to how many of the set's names the program is known to have. */
static cj_status start(cj_kernel *kernel, const cj_warm_desc *desc, const cj_call *call,
                       bool background, size_t *shared_count) {
    cj_engine *const engine = kernel->program->engine;
    cj_value values[cj_call_capacity(call) + 1];
    cj_resolved resolved = {.values = values};
    unsigned long long stream_id = 0;
    CJ_TRY(cj_resolve_values(kernel, call, true, &resolved));
    if (resolved.shared_count == *shared_count)
        return CJ_OK;
    *shared_count = resolved.shared_count;
    if (engine->backend.has_gpu)
        CJ_TRY(cj_stream_id(&engine->backend.gpu, desc->stream, &stream_id));
    job *const j = calloc(1, sizeof *j + resolved.count * sizeof *values);
    if (!j)
        return cj_fail_memory();
    *j = (job){{.run = warm_in_background, .owner = kernel->program, .group = engine},
               kernel,
               stream_id,
               resolved.count};
    cj_copy_shape(&resolved, j->values);
    if (background)
        return cj_workers_submit(&j->job);
    /* A load waits for the GPU anyway, so this is the time to unload. */
    cj_gpu_drain(&engine->backend.gpu);
    const cj_status status = warm(j);
    free(j);
    return status;
}

cj_status cj_kernel_warm(cj_kernel *kernel, const cj_warm_desc *desc) {
    cj_stored *const stored = cj_program_stored(kernel->program);
    const cj_call call = {.bindings = desc->consts,
                          .binding_count = desc->const_count,
                          .set = desc->values ? desc->values->set : NULL,
                          .stored = stored};
    /* Where scalars or lengths shape the source, a build may show that it has more of the set's
     * names. Then it was the wrong one. */
    const bool may_repeat = call.set && kernel->program->catalog.types_vary;
    size_t known = SIZE_MAX;
    cj_status status = start(kernel, desc, &call, desc->background && !may_repeat, &known);
    for (size_t before = SIZE_MAX; may_repeat && known != before;) {
        before = known;
        const cj_status again = start(kernel, desc, &call, false, &known);
        status = known != before ? again : status;
    }
    cj_stored_release(stored);
    return status;
}

cj_status cj_engine_finish(cj_engine *engine) {
    cj_workers_wait(engine);
    cj_failure *const failure = atomic_exchange(&engine->failure, NULL);
    const cj_status status = failure ? cj_fail(failure->status, "%s", failure->message) : CJ_OK;
    free(failure);
    return status;
}
