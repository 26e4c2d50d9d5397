#include "engine/lookup.h"

#include "base/names.h"
#include "program/bindings.h"
#include "ptx/demangle.h"

static cj_kernel *find_kernel(const cj_program *program, const char *name) {
    cj_kernel *kernel = program->kernels;
    while (kernel && strcmp(kernel->name, name) != 0)
        kernel = kernel->next;
    return kernel;
}

static cj_status add_kernel(cj_program *program, const char *name) {
    if (find_kernel(program, name))
        return CJ_OK;
    cj_kernel *const kernel = cj_arena_alloc(&program->arena, 1, sizeof *kernel);
    const char *const copy = cj_arena_string(&program->arena, name, strlen(name));
    if (!kernel || !copy)
        return cj_fail_memory();
    kernel->program = program;
    kernel->name = copy;
    kernel->next = program->kernels;
    program->kernels = kernel;
    return CJ_OK;
}

/* One compile shows all kernels that have plain names, which saves a compile for each. */
static cj_status add_kernels(cj_arena *arena, cj_program *program, const cj_ptx *ptx) {
    program->entry_count = 0;
    for (uint32_t i = 0; i < ptx->symbol_count; i++) {
        if (ptx->symbols[i].kind != CJ_SYMBOL_KERNEL || !ptx->symbols[i].function.body)
            continue;
        program->entry_count++;
        const char *name = NULL;
        CJ_TRY(cj_demangle(arena, ptx->symbols[i].name, &name));
        if (name)
            CJ_TRY(add_kernel(program, name));
    }
    return CJ_OK;
}

/* The values, followed by the stored ones of other names: real lengths beat stand-ins. */
static cj_status with_stored(cj_arena *arena, const cj_stored *stored, cj_request *request) {
    const size_t given = request->value_count;
    cj_value *const values = cj_arena_alloc(arena, given + cj_stored_count(stored), sizeof *values);
    if (!values)
        return cj_fail_memory();
    for (size_t i = 0; i < given; i++) {
        values[i] = request->values[i];
        if (!cj_is_constant_name(values[i].name))
            return cj_fail(
                CJ_ERROR_INVALID,
                "\"%.200s\" is not a constant's name; write it as \"taps\" or \"geo::w\"",
                values[i].name);
    }
    for (size_t i = 0; i < cj_stored_count(stored); i++) {
        size_t at = 0;
        while (at < given && strcmp(values[at].name, stored->values[i].name) != 0)
            at++;
        if (at == given)
            values[request->value_count++] = stored->values[i];
    }
    request->values = values;
    return CJ_OK;
}

static cj_status compile_and_learn(cj_arena *arena, cj_program *program, const cj_stored *stored,
                                   cj_request request) {
    CJ_TRY(with_stored(arena, stored, &request));
    atomic_fetch_add(&program->engine->checks, 1);
    cj_unit unit;
    CJ_TRY(cj_translate(arena, &request, (cj_stand_in){CJ_STAND_IN_LENGTH, true}, &unit));
    if (!program->checked && *unit.warnings)
        cj_log(request.logger, CJ_LOG_WARNING, "%s", unit.warnings);
    pthread_mutex_lock(&program->lock);
    const cj_status status = cj_catalog_learn(&program->catalog, &request, &unit);
    pthread_mutex_unlock(&program->lock);
    CJ_TRY(status);
    if (!program->checked)
        CJ_TRY(add_kernels(arena, program, &unit.ptx));
    program->checked = true;
    return request.kernel ? add_kernel(program, request.kernel) : CJ_OK;
}

/* Compiles the program as far as PTX, to learn these names. The caller holds the check lock. */
static cj_status check(cj_program *program, const char *kernel, const cj_value *values,
                       size_t count) {
    cj_arena arena = {0};
    cj_stored *const stored = cj_program_stored(program);
    const cj_status status = compile_and_learn(&arena, program, stored,
                                               cj_program_request(program, kernel, values, count));
    cj_stored_release(stored);
    cj_arena_free(&arena);
    return status;
}

static cj_status find_only_kernel(cj_program *program, cj_kernel **kernel) {
    if (!program->checked)
        CJ_TRY(check(program, NULL, NULL, 0));
    if (program->entry_count == 1 && program->kernels && !program->kernels->next) {
        *kernel = program->kernels;
        return CJ_OK;
    }
    if (!program->kernels)
        return cj_fail(
            CJ_ERROR_NOT_FOUND,
            "no kernel; define a __global__ function, or name a template with its arguments");
    cj_error_start("there are several kernels; name one of");
    for (const cj_kernel *known = program->kernels; known; known = known->next)
        cj_error_append(" \"%s\"%s", known->name, known->next ? "," : "");
    return CJ_ERROR_NOT_FOUND;
}

static cj_status find_named_kernel(cj_program *program, const char *name, cj_kernel **kernel) {
    if (!cj_is_kernel_name(name))
        return cj_fail(CJ_ERROR_INVALID,
                       "\"%.200s\" is not a kernel's name; write it as \"fir\", \"geo::blur\" or "
                       "\"blur<float, 3>\"",
                       name);
    const cj_status status = find_kernel(program, name) ? CJ_OK : check(program, name, NULL, 0);
    /* A source that compiles only at its real lengths is checked by the first launch instead. */
    CJ_TRY(status == CJ_ERROR_UNBOUND ? add_kernel(program, name) : status);
    *kernel = find_kernel(program, name);
    return CJ_OK;
}

cj_status cj_lookup_kernel(cj_program *program, const char *name, cj_kernel **kernel) {
    pthread_mutex_lock(&program->check_lock);
    const cj_status status =
        name ? find_named_kernel(program, name, kernel) : find_only_kernel(program, kernel);
    pthread_mutex_unlock(&program->check_lock);
    return status;
}

static bool identify(cj_program *program, cj_value *values, size_t count) {
    pthread_mutex_lock(&program->lock);
    const bool known = cj_catalog_identify(&program->catalog, values, count);
    pthread_mutex_unlock(&program->lock);
    return known;
}

cj_status cj_lookup_values(cj_program *program, cj_value *values, size_t count) {
    cj_status status = CJ_OK;
    if (!identify(program, values, count)) {
        pthread_mutex_lock(&program->check_lock);
        /* Another thread may have learnt the names meanwhile. */
        while (status == CJ_OK && !identify(program, values, count))
            status = check(program, NULL, values, count);
        pthread_mutex_unlock(&program->check_lock);
    }
    return status == CJ_OK ? cj_values_sort(values, count) : status;
}

/* Fails with no message if a type is not known yet. */
static cj_status check_types(cj_program *program, cj_value *values, size_t count) {
    pthread_mutex_lock(&program->lock);
    cj_status status =
        cj_catalog_identify(&program->catalog, values, count) ? CJ_OK : CJ_ERROR_NOT_FOUND;
    for (size_t i = 0; status == CJ_OK && i < count; i++) {
        const cj_constant_type *const type = &program->catalog.entries[values[i].id].type;
        status = type->element.size > 0 ? cj_check_value(type, &values[i]) : CJ_ERROR_NOT_FOUND;
    }
    pthread_mutex_unlock(&program->lock);
    return status;
}

cj_status cj_lookup_and_check_values(cj_program *program, cj_value *values, size_t count) {
    /* A type can depend on a length, so a refusal counts only after a compile at these lengths. */
    if (check_types(program, values, count) != CJ_OK) {
        pthread_mutex_lock(&program->check_lock);
        cj_status status = check(program, NULL, values, count);
        if (status == CJ_OK)
            status = check_types(program, values, count);
        pthread_mutex_unlock(&program->check_lock);
        CJ_TRY(status);
    }
    return cj_values_sort(values, count);
}

cj_status cj_lookup_types(cj_program *program, const cj_value *values, size_t count,
                          cj_constant_type *types) {
    pthread_mutex_lock(&program->check_lock);
    const cj_status status = check(program, NULL, values, count);
    /* The catalog changes only under the check lock. */
    for (size_t i = 0; status == CJ_OK && i < count; i++) {
        cj_value value = values[i];
        (void)cj_catalog_identify(&program->catalog, &value, 1);
        types[i] = program->catalog.entries[value.id].type;
    }
    pthread_mutex_unlock(&program->check_lock);
    return status;
}
