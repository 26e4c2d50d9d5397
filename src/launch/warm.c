/* Gets variants ready ahead of their launches. */
#include <stdlib.h>

#include "launch/internal.h"

/* Its values, its spec, and the data of those values that go into the code follow in its own block.
 */
typedef struct job {
    cj_job job;
    cj_kernel *kernel;
    unsigned long long stream_id;
    cj_tables tables;
    cj_value values[];
} job;

typedef struct cj_failure {
    cj_status status;
    int cuda_result;
    const char *compile_log; /* after the message */
    char message[];
} cj_failure;

/* This thread's last failure, or null if memory runs out. */
static cj_failure *save_failure(cj_status status) {
    const size_t message_bytes = strlen(cj_error_message()) + 1;
    const size_t log_bytes = strlen(cj_error_compile_log()) + 1;
    cj_failure *const failure = malloc(sizeof *failure + message_bytes + log_bytes);
    if (!failure)
        return NULL;
    failure->status = status;
    failure->cuda_result = cj_error_cuda();
    failure->compile_log =
        memcpy(failure->message + message_bytes, cj_error_compile_log(), log_bytes);
    memcpy(failure->message, cj_error_message(), message_bytes);
    return failure;
}

static cj_status fail_as_saved(const cj_failure *failure) {
    cj_error_start("%s", failure->message);
    cj_error_set_cuda(failure->cuda_result);
    cj_error_set_compile_log(failure->compile_log);
    return failure->status;
}

/* The caller releases the variant, even after a failure. */
static cj_status get_and_load(const cj_call *call, cj_tables *tables, unsigned long long stream_id,
                              cj_variant **variant) {
    cj_backend *const backend = call->kernel->program->backend;
    cj_choose(call->kernel, tables);
    CJ_TRY(cj_get(call, tables, variant));
    return backend->has_gpu ? cj_preload(&backend->gpu, &(*variant)->run, stream_id) : CJ_OK;
}

/* The any-length variant can run the shape, so only a lost GPU is an error. */
static cj_status warm_exact_too(cj_variant *any, cj_tables *tables, unsigned long long stream_id) {
    cj_kernel *const kernel = any->kernel;
    cj_engine *const engine = kernel->program->engine;
    CJ_LIST(cj_payload, payloads, tables->count);
    cj_variant *exact = NULL;
    tables->exact_only = true;
    const cj_status status = get_and_load(&(cj_call){.kernel = kernel}, tables, stream_id, &exact);
    if (status == CJ_OK) {
        cj_list_payloads(tables, payloads);
        cj_tuner_prefer_exact(&engine->tuner, any, payloads, exact);
    } else if (status != CJ_ERROR_GPU_LOST) {
        cj_log(&engine->backend.logger, CJ_LOG_WARNING,
               "%s: a shape of \"%s\" stays on any length: %s", kernel->program->source.name,
               kernel->name, cj_error_message());
    }
    cj_variant_release(&engine->variants, exact);
    return status == CJ_ERROR_GPU_LOST ? status : CJ_OK;
}

static cj_status warm_tables(const cj_call *call, cj_tables *tables, unsigned long long stream_id) {
    const cj_program *const program = call->kernel->program;
    cj_variant *variant = NULL;
    cj_status status = get_and_load(call, tables, stream_id, &variant);
    if (status == CJ_OK && variant->any_length && variant->tunes)
        status = warm_exact_too(variant, tables, stream_id);
    cj_variant_release(&program->engine->variants, variant);
    return status;
}

static void warm_in_background(cj_job *started) {
    job *const j = (job *)started;
    cj_engine *const engine = j->kernel->program->engine;
    const cj_status status = warm_tables(&(cj_call){.kernel = j->kernel}, &j->tables, j->stream_id);
    if (status == CJ_OK || (status == CJ_ERROR_STOPPED && started->cancelled))
        return;
    cj_error_prefix(j->kernel->program->source.name);
    cj_log(&engine->backend.logger, CJ_LOG_WARNING, "%s", cj_error_message());
    cj_failure *const failure = save_failure(status);
    cj_failure *none = NULL;
    if (!atomic_compare_exchange_strong(&engine->failure, &none, failure))
        free(failure);
}

static cj_status start_job(cj_kernel *kernel, const cj_tables *tables,
                           unsigned long long stream_id) {
    const size_t count = tables->count;
    size_t code = 0;
    CJ_TRY(cj_measure_code(tables, &code));
    job *const j = malloc(sizeof *j + count * sizeof *j->values + cj_spec_bytes(count) + code);
    if (!j)
        return cj_fail_memory();
    *j = (job){
        {.run = warm_in_background, .owner = kernel->program, .group = kernel->program->engine},
        kernel,
        stream_id,
        {.values = j->values, .spec = (cj_spec *)(j->values + count), .count = count}};
    unsigned char *data = (unsigned char *)j->tables.spec + cj_spec_bytes(count);
    for (size_t i = 0; i < count; i++) {
        const cj_payload value = cj_payload_of(&tables->values[i]);
        j->values[i] = tables->values[i];
        j->values[i].data = j->values[i].rows = NULL;
        if (cj_goes_to_code(&j->values[i])) {
            cj_payload_write(&value, NULL, data, value.bytes);
            j->values[i].data = data;
            data += value.bytes;
        }
    }
    return cj_workers_submit(&j->job);
}

static cj_status warm(const cj_call *call, const cj_warm_desc *desc) {
    const cj_program *const program = call->kernel->program;
    cj_backend *const backend = program->backend;
    CJ_TABLES(tables, call, .sizes_only = true);
    unsigned long long stream_id = 0;
    /* Where scalars or lengths shape the source, the call may have to be bound again. */
    const bool needs_call = call->set && program->catalog.types_vary;
    CJ_TRY(cj_bind(call, &tables));
    CJ_TRY(backend->has_gpu ? cj_stream_id(&backend->gpu, desc->stream, &stream_id) : CJ_OK);
    if (desc->background && !needs_call)
        return start_job(call->kernel, &tables, stream_id);
    /* A load waits for the GPU anyway, so this is the time to unload. */
    cj_gpu_drain(&backend->gpu);
    return warm_tables(call, &tables, stream_id);
}

cj_status cj_kernel_warm(cj_kernel *kernel, const cj_warm_desc *desc) {
    const cj_call call = cj_call_begin(kernel, desc->consts, desc->const_count, desc->values);
    const cj_status status = warm(&call, desc);
    cj_call_end(&call);
    return status;
}

cj_status cj_engine_finish(cj_engine *engine) {
    CJ_TRY(cj_workers_wait(engine, &engine->backend.isolation.interrupt));
    cj_failure *const failure = atomic_exchange(&engine->failure, NULL);
    const cj_status status = failure ? fail_as_saved(failure) : CJ_OK;
    free(failure);
    return status;
}
