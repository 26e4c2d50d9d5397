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
    atomic_fetch_add(&program->backend->checks, 1);
    CJ_TRY(cj_translate(arena, request, stand_in, unit));
    if (!program->warned && *unit->warnings)
        cj_log(request->logger, CJ_LOG_WARNING, "%s", unit->warnings);
    program->warned = true;
    if (unit->stood_in)
        program->catalog.types_vary = true;
    bool has_fixed = false;
    for (size_t i = 0; i < request->spec->count; i++)
        has_fixed |= unit->probes.constants[i].type.capacity > 0;
    cj_unit other;
    const bool compare = unit->stood_in && has_fixed;
    if (compare)
        CJ_TRY(cj_translate(arena, request, (cj_stand_in){2 * CJ_STAND_IN_LENGTH, true}, &other));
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
        status = cj_check_request(arena, program, &request, (cj_stand_in){CJ_STAND_IN_LENGTH, true},
                                  shape_id, unit);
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

static cj_status answer(cj_program *program, const query *q, bool afresh) {
    bool answered = false;
    CJ_TRY(ask(program, q, false, &answered));
    if (answered && !afresh)
        return CJ_OK;
    if (q->ready_only)
        return cj_fail(CJ_ERROR_NOT_READY,
                       "the engine is frozen, and the launch has a name that is new to the "
                       "program; check its spelling, and call cj_warm with it first");
    pthread_mutex_lock(&program->check_lock);
    /* Another thread may have learnt the names meanwhile. */
    cj_status status = ask(program, q, false, &answered);
    if (status == CJ_OK && (afresh || !answered)) {
        status = check(program, q->values, q->count);
        if (status == CJ_OK)
            status = ask(program, q, true, &answered);
    }
    pthread_mutex_unlock(&program->check_lock);
    return status;
}

cj_status cj_lookup_and_check_values(cj_program *program, cj_value *values, size_t count) {
    return answer(program, &(query){values, count, true, NULL, false}, false);
}

cj_status cj_lookup_entries(cj_program *program, cj_value *values, size_t count, bool afresh,
                            cj_catalog_entry *entries) {
    return answer(program, &(query){values, count, false, entries, false}, afresh);
}

cj_status cj_lookup_name(cj_program *program, const char *name, cj_catalog_entry *entry) {
    return cj_lookup_entries(program, &(cj_value){.name = name, .name_only = true}, 1, false,
                             entry);
}

/* Turns bare counts into bytes, by asking the compiler for the types. */
static cj_status size_values(cj_arena *arena, cj_program *program, cj_value *values, size_t count) {
    cj_catalog_entry *const entries = cj_arena_alloc(arena, count, sizeof *entries);
    if (!entries)
        return cj_fail_memory();
    const cj_status status =
        cj_lookup_entries(program, values, count, program->catalog.types_vary, entries);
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

cj_status cj_lookup_values(cj_program *program, cj_value *values, size_t count, bool ready_only) {
    bool bare = false;
    for (size_t i = 0; i < count; i++)
        bare |= values[i].bare_count > 0;
    cj_arena arena = {0};
    const cj_status status =
        bare ? size_values(&arena, program, values, count)
             : answer(program, &(query){values, count, false, NULL, ready_only}, false);
    cj_arena_free(&arena);
    return status;
}

/* Gives the scalars that the call will be compiled with. They have the first ids. */
static void list_scalars(const cj_program *program, const cj_kept *set, const cj_kept *stored,
                         const cj_value *own, size_t own_count, cj_value *scalars) {
    for (uint32_t id = 0; id < program->catalog.scalar_count; id++) {
        scalars[id] = stored->values[id];
        scalars[id].generation = 0;
        for (size_t i = 0; i < set->count; i++)
            if (set->values[i].scalar && strcmp(set->values[i].name, scalars[id].name) == 0)
                scalars[id].detail = set->values[i].detail;
        for (size_t i = 0; i < own_count; i++)
            if (own[i].id == id)
                scalars[id].detail = own[i].detail;
    }
}

/* The PTX shows one name for a constant, and none for a template's instance. So the compiler is
 * asked about any other that might be one, once for each choice of scalars. Those follow the value.
 */
static cj_status ask_about(cj_program *program, cj_value *asked, size_t count, bool ready_only) {
    const char *const name = asked->name;
    uint64_t scalars = 0;
    for (size_t i = 1; i < count; i++)
        scalars = 3 * scalars + cj_hash(&asked[i].detail, sizeof asked[i].detail);
    pthread_mutex_lock(&program->lock);
    cj_catalog_entry *entry = cj_catalog_find(&program->catalog, name);
    const bool settled = entry ? !entry->absent || entry->absent_with == scalars
                               : !cj_catalog_may_know(&program->catalog, name);
    pthread_mutex_unlock(&program->lock);
    cj_status status = settled ? CJ_OK : cj_lookup_values(program, asked, count, ready_only);
    if (status != CJ_ERROR_NOT_FOUND)
        return status;
    pthread_mutex_lock(&program->lock);
    status = cj_catalog_intern(&program->catalog, name, &entry);
    if (status == CJ_OK) {
        entry->absent = !entry->type_name;
        entry->absent_with = scalars;
    }
    pthread_mutex_unlock(&program->lock);
    cj_lock_and_save_manifest(program);
    return status;
}

cj_status cj_lookup_set(cj_program *program, const cj_kept *set, const cj_kept *stored,
                        bool ready_only, cj_value *values, size_t own_count, size_t *added) {
    cj_value *const found = values + own_count;
    *added = 0;
    if (!set)
        return CJ_OK;
    cj_value asked[1 + program->catalog.scalar_count];
    list_scalars(program, set, stored, values, own_count, asked + 1);
    for (size_t i = 0; i < set->count; i++) {
        asked[0] = set->values[i];
        if (!asked[0].scalar)
            CJ_TRY(ask_about(program, asked, 1 + program->catalog.scalar_count, ready_only));
    }
    cj_status status = CJ_OK;
    pthread_mutex_lock(&program->lock);
    for (size_t i = 0; status == CJ_OK && i < set->count; i++) {
        found[*added] = set->values[i];
        status = cj_catalog_identify(&program->catalog, &found[*added]);
        *added += found[*added].id != CJ_NONE;
    }
    pthread_mutex_unlock(&program->lock);
    return status;
}
