#include "engine/resolve.h"

#include <stdlib.h>

#include "build/build.h"
#include "engine/lookup.h"
#include "engine/variables.h"

enum { BUILDS_BEFORE_HINT = 32 };

static void log_build(cj_kernel *kernel, const cj_image *image) {
    const cj_logger *const logger = &kernel->program->engine->logger;
    const char *const file = kernel->program->source.name;
    cj_log(logger, CJ_LOG_INFO, "%s: built \"%s\" with %s: %s bytes of bank, %s of parameters",
           file, kernel->name, (const char *)cj_image_at(image, image->assembler),
           cj_digits(image->bank_bytes).text, cj_digits(image->param_bytes).text);
    if (atomic_fetch_add(&kernel->builds, 1) + 1 == BUILDS_BEFORE_HINT)
        cj_log(logger, CJ_LOG_WARNING,
               "%s: \"%s\" has been compiled %d times, as each new shape needs a compile; if "
               "lengths keep changing, pad them to a few sizes",
               file, kernel->name, BUILDS_BEFORE_HINT);
}

static cj_status attach(cj_kernel *kernel, const cj_image *image, cj_runnable *run) {
    const size_t count = image->pointer_count - image->global_count;
    if (count > 0) {
        run->state = cj_state_retain(kernel->program->state);
        run->variables = calloc(count + 1, sizeof(cj_variable_storage *));
        if (!run->variables)
            return cj_fail_memory();
    }
    return cj_variables_attach(kernel, image, run->variables);
}

static cj_status build(cj_arena *arena, cj_kernel *kernel, const cj_resolved *resolved,
                       cj_runnable *run, cj_image **image) {
    cj_program *const program = kernel->program;
    cj_request request =
        cj_program_request(program, kernel->name, resolved->values, resolved->count);
    request.bank_only = resolved->bank_only;
    cj_log(request.logger, CJ_LOG_INFO, "%s: compiling \"%s\" for a new shape",
           request.source->name, kernel->name);
    cj_unit unit;
    CJ_TRY(cj_build_start(arena, &request, &unit));
    /* Some constants show only at some lengths or scalars, and a cj_values may have them. */
    pthread_mutex_lock(&program->lock);
    const cj_status learnt = cj_catalog_learn_names(&program->catalog, &unit.ptx);
    pthread_mutex_unlock(&program->lock);
    CJ_TRY(learnt);
    cj_built built;
    CJ_TRY(cj_build_finish(arena, &request, &unit, &built));
    CJ_TRY(attach(kernel, built.image, run));
    *image = malloc(built.image->bytes);
    if (!*image)
        return cj_fail_memory();
    log_build(kernel, memcpy(*image, built.image, built.image->bytes));
    return CJ_OK;
}

static cj_status check_values(const cj_image *image, const cj_value *values) {
    const cj_image_constant *const constants = cj_image_at(image, image->constants);
    for (uint32_t i = 0; i < image->constant_count; i++)
        if (constants[i].value != CJ_NONE && !constants[i].is_pointer)
            CJ_TRY(cj_check_value(&constants[i].type, &values[constants[i].value]));
    return CJ_OK;
}

cj_status cj_resolve_variant(cj_kernel *kernel, const cj_resolved *resolved, cj_variant **variant) {
    cj_variant_table *const table = &kernel->program->engine->table;
    CJ_TRY(cj_table_acquire(table,
                            &(cj_variant_key){kernel->program, kernel, resolved->values,
                                              resolved->count, resolved->bank_only},
                            variant));
    if ((*variant)->run.image)
        return check_values((*variant)->run.image, resolved->values);
    cj_arena arena = {0};
    cj_image *image = NULL;
    const cj_status status = build(&arena, kernel, resolved, &(*variant)->run, &image);
    cj_arena_free(&arena);
    cj_table_publish(table, *variant, image);
    return status;
}

/* Turns bare counts into bytes, by asking the compiler for the types. */
static cj_status size_values(cj_arena *arena, cj_program *program, cj_value *values, size_t count) {
    cj_catalog_entry *const entries = cj_arena_alloc(arena, count, sizeof *entries);
    if (!entries)
        return cj_fail_memory();
    CJ_TRY(cj_lookup_entries(program, values, count, program->types_vary, entries));
    for (size_t i = 0; i < count; i++) {
        const uint64_t bytes =
            values[i].bytes + (uint64_t)values[i].bare_count * entries[i].type.element.size;
        if (bytes > CJ_MAX_VALUE_BYTES)
            return cj_fail(CJ_ERROR_LIMIT,
                           "constant \"%s\" would take %s bytes, which is more than 1 GiB",
                           values[i].name, cj_digits(bytes).text);
        values[i].bytes = (uint32_t)bytes;
        values[i].bare_count = 0;
    }
    return CJ_OK;
}

static cj_status identify_own(cj_program *program, cj_value *values, size_t count) {
    bool bare = false;
    for (size_t i = 0; i < count; i++)
        bare |= values[i].bare_count > 0;
    cj_arena arena = {0};
    const cj_status status = bare ? size_values(&arena, program, values, count)
                                  : cj_lookup_values(program, values, count);
    cj_arena_free(&arena);
    return status;
}

cj_status cj_resolve_values(cj_kernel *kernel, const cj_call *call, bool sizes_only,
                            cj_resolved *resolved) {
    cj_program *const program = kernel->program;
    cj_value *const values = resolved->values;
    size_t count = call->binding_count;
    CJ_TRY(cj_read_bindings(call->bindings, count, CJ_FROM_LAUNCH, sizes_only, values));
    CJ_TRY(identify_own(program, values, count));
    CJ_TRY(cj_lookup_shared(program, call->set, values + count, &resolved->shared_count));
    count += resolved->shared_count;
    for (size_t i = 0; i < cj_stored_count(call->stored); i++)
        values[count++] = call->stored->values[i];

    resolved->count = 0;
    for (cj_value *value = values; value < values + count; value++) {
        value->home = value->home != CJ_HOME_AUTO ? value->home : program->home;
        if (value->origin == CJ_FROM_LAUNCH || value->id >= kernel->ignores_count ||
            !kernel->ignores[value->id])
            values[resolved->count++] = *value;
    }
    return cj_sort_values(values, &resolved->count);
}
