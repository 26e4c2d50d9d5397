/* Finds a program's constants by name, compiling it where a name or a type is new. */
#include "program/internal.h"

/* The values, followed by the stored ones of other names: real lengths beat stand-ins. */
static cj_status request_with_stored(cj_arena *arena, cj_program *program, const char *kernel,
                                     const cj_value *given, size_t given_count,
                                     const cj_kept *stored, cj_request *request) {
    cj_value *const values =
        cj_arena_alloc(arena, given_count + cj_kept_count(stored), sizeof *values);
    if (!values)
        return cj_fail_memory();
    size_t count = 0;
    for (; count < given_count; count++) {
        values[count] = given[count];
        CJ_TRY(cj_check_name("constant", given[count].name));
    }
    for (size_t i = 0; i < cj_kept_count(stored); i++) {
        size_t at = 0;
        while (at < given_count && strcmp(given[at].name, stored->values[i].name) != 0)
            at++;
        if (at == given_count && (given_count > 0 || stored->values[i].scalar))
            values[count++] = stored->values[i];
    }
    /* That is for this compile to show. */
    for (size_t i = 0; i < count; i++)
        values[i].may_be_unsized = true;
    return cj_request_for_values(arena, program, kernel, values, count, request);
}

cj_status cj_check_request(cj_arena *arena, cj_program *program, const cj_request *request,
                           cj_stand_in stand_in, uint64_t shape_id, cj_unit *unit) {
    const cj_source *const source = &program->source;
    cj_request quick = *request;
    /* No variant can use this PTX. With toolkit headers, optimising is the least of the time. */
    quick.only_names = program->sizing == CJ_SIZING_EXACT && source->has_lengths &&
                       !source->reads_toolkit && !source->relocatable && !source->has_lines;
    request = &quick;
    const cj_status translated = cj_translate(arena, request, stand_in, unit);
    atomic_fetch_add(&program->backend->checks, !unit->recalled);
    CJ_TRY(translated);
    if (!program->warned && *unit->log)
        cj_log(request->logger, CJ_LOG_WARNING, "%s", unit->log);
    program->warned = true;
    if (cj_stood_in(unit))
        program->catalog.types_vary = true;
    bool has_fixed = false;
    for (size_t i = 0; i < request->spec->count; i++)
        has_fixed |= unit->probes.constants[i].type.capacity > 0;
    cj_unit other;
    const bool compare = cj_stood_in(unit) && has_fixed;
    if (compare)
        CJ_TRY(cj_translate(arena, request, (cj_stand_in){2 * CJ_STAND_IN_LENGTH, true, false},
                            &other));
    pthread_mutex_lock(&program->lock);
    cj_status status = cj_catalog_learn_names(&program->catalog, &unit->ptx);
    if (status == CJ_OK)
        status = cj_catalog_learn_types(&program->catalog, request, unit, compare ? &other : NULL,
                                        shape_id);
    pthread_mutex_unlock(&program->lock);
    return status;
}

cj_status cj_check_program(cj_arena *arena, cj_program *program, const char *kernel,
                           const cj_value *values, size_t count, cj_unit *unit) {
    *unit = (cj_unit){0};
    cj_kept *const stored = cj_program_stored(program);
    /* A type holds for the stored values only if the compile was given no others. */
    uint64_t shape_id = cj_kept_shape(stored);
    for (size_t i = 0; i < count; i++)
        if (!values[i].name_only && values[i].generation == 0)
            shape_id = UINT64_MAX;
    cj_request request;
    cj_status status = request_with_stored(arena, program, kernel, values, count, stored, &request);
    if (status == CJ_OK)
        status = cj_check_request(arena, program, &request,
                                  (cj_stand_in){CJ_STAND_IN_LENGTH, true, false}, shape_id, unit);
    cj_kept_release(stored);
    return status;
}

static cj_status check(cj_program *program, const cj_value *values, size_t count) {
    cj_arena arena = {0};
    cj_unit unit;
    const cj_status status = cj_check_program(&arena, program, NULL, values, count, &unit);
    cj_arena_free(&arena);
    if (status == CJ_OK)
        cj_save_manifest(program);
    return status;
}

cj_status cj_learn_from_ptx(cj_program *program, const cj_ptx *ptx) {
    pthread_mutex_lock(&program->lock);
    const cj_status status = cj_catalog_learn_names(&program->catalog, ptx);
    pthread_mutex_unlock(&program->lock);
    return status;
}

cj_status cj_learn_from_image(cj_program *program, const cj_image *image) {
    const cj_image_constant *const constants = cj_image_constants(image);
    cj_status status = CJ_OK;
    pthread_mutex_lock(&program->lock);
    for (uint32_t i = 0; status == CJ_OK && i < image->constant_count; i++) {
        const char *const name = cj_image_at(image, constants[i].name);
        if (constants[i].value == CJ_NONE && strncmp(name, "_Z", 2) != 0 &&
            cj_is_qualified_name(name))
            status = cj_catalog_learn_name(&program->catalog, name, false);
    }
    pthread_mutex_unlock(&program->lock);
    return status;
}

void cj_program_add_note(cj_program *program, uint64_t hash) {
    pthread_mutex_lock(&program->lock);
    (void)cj_memo_add(&program->catalog.notes, &program->catalog.arena, hash, 1);
    pthread_mutex_unlock(&program->lock);
}

bool cj_program_has_note(cj_program *program, uint64_t hash) {
    pthread_mutex_lock(&program->lock);
    const bool has = cj_memo_find(&program->catalog.notes, hash) != 0;
    pthread_mutex_unlock(&program->lock);
    return has;
}

/* What is asked of the catalog about each value, beyond its id. */
typedef struct query {
    cj_value *values;
    size_t count;
    bool check_types;
    cj_catalog_entry *entries; /* where to copy them, or null */
    bool ready_only;
} query;

/* Sets `*answered` unless a compile is needed first. After one, its answer stands. */
static cj_status ask(cj_program *program, const query *q, bool compiled, bool *answered) {
    cj_status status = CJ_OK;
    *answered = true;
    pthread_mutex_lock(&program->lock);
    for (size_t i = 0; status == CJ_OK && i < q->count; i++) {
        status = cj_catalog_identify(&program->catalog, &q->values[i]);
        if (status != CJ_OK || q->values[i].id == CJ_NONE) {
            *answered = false;
            continue;
        }
        const cj_catalog_entry *const entry = &program->catalog.entries[q->values[i].id];
        const bool typed = entry->type.element.size > 0;
        /* A type can depend on a length, so a refusal counts only after a compile at these lengths.
         */
        if (q->check_types && compiled)
            status = cj_check_value(&entry->type, &q->values[i]);
        else if (q->check_types)
            *answered &= typed && cj_check_value(&entry->type, &q->values[i]) == CJ_OK;
        if (q->entries) {
            q->entries[i] = *entry;
            *answered &= typed && (entry->scalar || !program->catalog.types_vary ||
                                   entry->stored_shape == cj_kept_shape(program->stored));
        }
    }
    pthread_mutex_unlock(&program->lock);
    return status;
}

static cj_status answer(cj_program *program, const query *q) {
    bool answered = false;
    CJ_TRY(ask(program, q, false, &answered));
    if (answered)
        return CJ_OK;
    if (q->ready_only)
        return cj_fail(CJ_ERROR_NOT_READY,
                       "the engine is frozen, and the launch has a name that is new to the "
                       "program; check its spelling, and call cj_warm with it first");
    CJ_TRY(cj_lock_checks(program));
    /* Another thread may have learnt the names meanwhile. */
    cj_status status = ask(program, q, false, &answered);
    if (status == CJ_OK && !answered) {
        status = check(program, q->values, q->count);
        if (status == CJ_OK)
            status = ask(program, q, true, &answered);
    }
    pthread_mutex_unlock(&program->check_lock);
    return status;
}

cj_status cj_lookup_and_check_values(cj_program *program, cj_value *values, size_t count) {
    return answer(program, &(query){values, count, true, NULL, false});
}

cj_status cj_lookup_entries(cj_program *program, cj_value *values, size_t count,
                            cj_catalog_entry *entries) {
    return answer(program, &(query){values, count, false, entries, false});
}

cj_status cj_lookup_name(cj_program *program, const char *name, cj_catalog_entry *entry) {
    return cj_lookup_entries(program, &(cj_value){.name = name, .name_only = true}, 1, entry);
}

cj_status cj_lookup_values(cj_program *program, cj_value *values, size_t count, bool ready_only) {
    return answer(program, &(query){values, count, false, NULL, ready_only});
}
