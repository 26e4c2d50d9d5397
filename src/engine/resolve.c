#include "engine/resolve.h"

#include <stdlib.h>

#include "engine/obtain.h"
#include "program/program.h"

static cj_status check_values(const cj_image *image, const cj_value *values) {
    const cj_image_constant *const constants = cj_image_at(image, image->constants);
    for (uint32_t i = 0; i < image->constant_count; i++) {
        if (constants[i].value == CJ_NONE || constants[i].internal)
            continue;
        const cj_value *const value = &values[constants[i].value];
        CJ_TRY(cj_check_value(&constants[i].type, value));
        if (constants[i].type.capacity == 0 && !value->unsized && !value->may_be_unsized)
            return cj_fail(CJ_ERROR_UNSUPPORTED,
                           "constant \"%s\" is unsized at some lengths only; declare it one way",
                           value->name);
    }
    return CJ_OK;
}

static cj_status make(cj_arena *arena, cj_kernel *kernel, const cj_resolved *resolved,
                      cj_runnable *run, cj_image **image, bool *from_disk) {
    cj_program *const program = kernel->program;
    cj_request request =
        cj_program_request(program, kernel->name, resolved->values, resolved->count);
    request.any_length = resolved->any_length;
    request.bank_only = resolved->bank_only;
    cj_image *obtained = NULL;
    CJ_TRY(cj_obtain_image(arena, kernel, &request, &obtained, from_disk));
    CJ_TRY(check_values(obtained, resolved->values));
    CJ_TRY(program->backend->has_gpu ? cj_variables_attach(kernel, obtained, &run->variables)
                                     : cj_variables_check(kernel, obtained));
    *image = malloc(obtained->bytes);
    if (!*image)
        return cj_fail_memory();
    memcpy(*image, obtained, obtained->bytes);
    return CJ_OK;
}

static cj_status acquire(cj_kernel *kernel, const cj_resolved *resolved, cj_variant **variant) {
    cj_variant_table *const table = &kernel->program->engine->table;
    const cj_variant_key key = {kernel->program,      kernel,
                                resolved->values,     resolved->count,
                                resolved->any_length, resolved->bank_only};
    CJ_TRY(cj_table_acquire(table, &key, resolved->ready_only, variant));
    if (!*variant)
        return cj_fail(CJ_ERROR_NOT_READY,
                       "the engine is frozen, and \"%s\" has no variant for this launch; call "
                       "cj_warm with its constants first, and see that .max_variants has room",
                       kernel->name);
    if ((*variant)->run.image)
        return check_values((*variant)->run.image, resolved->values);
    cj_arena arena = {0};
    cj_image *image = NULL;
    bool from_disk = false;
    const cj_status status = make(&arena, kernel, resolved, &(*variant)->run, &image, &from_disk);
    cj_arena_free(&arena);
    cj_table_publish(table, *variant, image, from_disk);
    return status;
}

static void drop(const cj_kernel *kernel, cj_variant **variant) {
    if (*variant)
        cj_table_release(&kernel->program->engine->table, *variant);
    *variant = NULL;
}

cj_status cj_resolve_variant(cj_kernel *kernel, const cj_resolved *resolved, cj_variant **variant) {
    const cj_status status = acquire(kernel, resolved, variant);
    if (status != CJ_OK)
        drop(kernel, variant);
    return status;
}

void cj_copy_shape(const cj_resolved *resolved, cj_value *values) {
    for (size_t i = 0; i < resolved->count; i++) {
        values[i] = resolved->values[i];
        values[i].data = values[i].rows = NULL;
    }
}

cj_status cj_resolve_values(cj_kernel *kernel, const cj_call *call, bool sizes_only,
                            cj_resolved *resolved) {
    cj_program *const program = kernel->program;
    cj_value *const values = resolved->values;
    size_t count = call->binding_count;
    CJ_TRY(cj_read_bindings(call->bindings, count, CJ_FROM_LAUNCH, sizes_only, values));
    CJ_TRY(cj_lookup_values(program, values, count, resolved->ready_only));
    CJ_TRY(cj_lookup_set(program, call->set, call->stored, resolved->ready_only, values, count,
                         &resolved->shared_count));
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

cj_status cj_resolve_call(cj_kernel *kernel, const cj_call *call, bool sizes_only,
                          cj_resolved *resolved, cj_variant **variant) {
    cj_status status = cj_resolve_variant(kernel, resolved, variant);
    while (call->set) {
        const size_t known = resolved->shared_count;
        const cj_status again = cj_resolve_values(kernel, call, sizes_only, resolved);
        if (again == CJ_OK && resolved->shared_count == known)
            break;
        drop(kernel, variant);
        CJ_TRY(again);
        status = cj_resolve_variant(kernel, resolved, variant);
    }
    return status;
}
