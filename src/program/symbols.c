/* Finds and describes a program's constants and variables by name. */
#include "program/internal.h"

/* A value that only asks about a name. With a stored one in its place, a compile has its length. */
static cj_value question(cj_program *program, const cj_kept *stored, const char *name) {
    pthread_mutex_lock(&program->lock);
    const cj_catalog_entry *const entry = cj_catalog_find(&program->catalog, name);
    const cj_value *const kept =
        entry ? cj_kept_find(stored, (uint32_t)(entry - program->catalog.entries)) : NULL;
    pthread_mutex_unlock(&program->lock);
    return kept ? *kept : (cj_value){.name = name, .origin = CJ_FROM_PROGRAM, .name_only = true};
}

cj_status cj_find_named(cj_program *program, const cj_kept *stored, const char *name,
                        cj_named *found) {
    cj_value value = question(program, stored, name);
    CJ_TRY(cj_lookup_entries(program, &value, 1, &found->entry));
    found->id = value.id;
    return CJ_OK;
}

size_t cj_named_bytes(const cj_named *c, const cj_value *kept) {
    if (c->entry.unsized)
        return kept ? kept->bytes : 0;
    return c->entry.provisional ? 0 : c->entry.type.capacity;
}

static cj_status describe(cj_program *program, const cj_kept *stored, const char *name,
                          cj_symbol_info *info) {
    cj_named c;
    CJ_TRY(cj_find_named(program, stored, name, &c));
    const cj_symbol_role writable = c.entry.type.variable ? CJ_ROLE_VARIABLE : CJ_ROLE_FIXED;
    const cj_symbol_role sized = c.entry.type.read_only ? CJ_ROLE_READ_ONLY : writable;
    const cj_symbol_role role = c.entry.unsized ? CJ_ROLE_UNSIZED : sized;
    const size_t bytes = cj_named_bytes(&c, cj_kept_find(stored, c.id));
    *info = (cj_symbol_info){.name = c.entry.name,
                             .type = c.entry.type_name,
                             .role = c.entry.scalar ? CJ_ROLE_SCALAR : role,
                             .kind = c.entry.type.element.kind,
                             .element_bytes = c.entry.type.element.size,
                             .count = bytes / c.entry.type.element.size,
                             .bytes = bytes};
    return CJ_OK;
}

cj_status cj_symbols_describe(cj_program *program, const char *name, cj_symbol_info *info) {
    cj_kept *const stored = cj_program_stored(program);
    const cj_status status = describe(program, stored, name, info);
    cj_kept_release(stored);
    return status;
}

static void add(cj_symbol_info info, cj_symbol_info *infos, size_t capacity, size_t *count) {
    if (*count < capacity)
        infos[*count] = info;
    ++*count;
}

static cj_status list_constants(cj_arena *arena, cj_program *program, const cj_kept *stored,
                                cj_symbol_info *infos, size_t capacity, size_t *count) {
    pthread_mutex_lock(&program->lock);
    size_t known = 0;
    cj_value *const names = cj_arena_alloc(arena, program->catalog.count, sizeof *names);
    for (uint32_t id = 0; names && id < program->catalog.count; id++)
        if (!program->catalog.entries[id].absent)
            names[known++].name = program->catalog.entries[id].name;
    pthread_mutex_unlock(&program->lock);
    cj_catalog_entry *const entries = cj_arena_alloc(arena, known, sizeof *entries);
    if (!names || !entries)
        return cj_fail_memory();
    for (size_t i = 0; i < known; i++)
        names[i] = question(program, stored, names[i].name);
    /* One compile gives all types, unless some name cannot be looked up. That one is left out. */
    (void)cj_lookup_entries(program, names, known, entries);
    for (size_t i = 0; i < known; i++) {
        cj_symbol_info info;
        const cj_status status = describe(program, stored, names[i].name, &info);
        if (status == CJ_OK)
            add(info, infos, capacity, count);
        else if (status != CJ_ERROR_NOT_FOUND)
            return status;
    }
    return CJ_OK;
}

cj_status cj_symbols_list(cj_program *program, cj_symbol_info *infos, size_t capacity,
                          size_t *count) {
    CJ_TRY(cj_lock_checks(program));
    cj_status status = cj_survey(program);
    for (const cj_kernel *kernel = program->catalog.kernels; kernel; kernel = kernel->next)
        add((cj_symbol_info){.name = kernel->name, .type = "", .role = CJ_ROLE_KERNEL}, infos,
            capacity, count);
    pthread_mutex_unlock(&program->check_lock);
    CJ_TRY(status);
    cj_arena arena = {0};
    cj_kept *const stored = cj_program_stored(program);
    status = list_constants(&arena, program, stored, infos, capacity, count);
    cj_kept_release(stored);
    cj_arena_free(&arena);
    return status;
}
