#include "engine/resolve.h"

#include <stdlib.h>

#include "engine/lookup.h"
#include "engine/obtain.h"
#include "engine/variables.h"

static cj_status attach(cj_kernel *kernel, const cj_image *image, cj_runnable *run) {
    const size_t count = image->pointer_count - image->global_count;
    if (count > 0 && !(run->variables = cj_variable_set_new(kernel->program->state, count)))
        return cj_fail_memory();
    return cj_variables_attach(kernel, image, count > 0 ? run->variables->storage : NULL);
}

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
    CJ_TRY(program->engine->has_gpu ? attach(kernel, obtained, run)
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

/* Turns bare counts into bytes, by asking the compiler for the types. */
static cj_status size_values(cj_arena *arena, cj_program *program, cj_value *values, size_t count) {
    cj_catalog_entry *const entries = cj_arena_alloc(arena, count, sizeof *entries);
    if (!entries)
        return cj_fail_memory();
    const cj_status status =
        cj_lookup_entries(program, values, count, program->types_vary, entries);
    /* With no compiler, the types that the disk cache had are the best there is. */
    for (size_t i = 0; status != CJ_OK && i < count; i++)
        if (status != CJ_ERROR_UNAVAILABLE || entries[i].type.element.size == 0)
            return status;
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

static cj_status identify_own(cj_program *program, cj_value *values, size_t count,
                              bool ready_only) {
    bool bare = false;
    for (size_t i = 0; i < count; i++)
        bare |= values[i].bare_count > 0;
    cj_arena arena = {0};
    const cj_status status = bare ? size_values(&arena, program, values, count)
                                  : cj_lookup_values(program, values, count, ready_only);
    cj_arena_free(&arena);
    return status;
}

cj_status cj_resolve_values(cj_kernel *kernel, const cj_call *call, bool sizes_only,
                            cj_resolved *resolved) {
    cj_program *const program = kernel->program;
    cj_value *const values = resolved->values;
    size_t count = call->binding_count;
    CJ_TRY(cj_read_bindings(call->bindings, count, CJ_FROM_LAUNCH, sizes_only, values));
    CJ_TRY(identify_own(program, values, count, resolved->ready_only));
    CJ_TRY(cj_lookup_shared(program, call, resolved->ready_only, values, &resolved->shared_count));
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
