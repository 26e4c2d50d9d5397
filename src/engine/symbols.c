#include "engine/symbols.h"

#include "engine/kernels.h"
#include "engine/lookup.h"
#include "engine/variables.h"
#include "gpu/memory.h"
#include "plan/payload.h"
#include "plan/ragged.h"
#include "program/bindings.h"

typedef struct constant {
    uint32_t id;
    cj_catalog_entry entry;
} constant;

/* A value that only asks about a name. With a stored one in its place, a compile has its length. */
static cj_value question(cj_program *program, const cj_stored *stored, const char *name) {
    pthread_mutex_lock(&program->lock);
    const cj_catalog_entry *const entry = cj_catalog_find(&program->catalog, name);
    const cj_value *const kept =
        entry ? cj_stored_find(stored, (uint32_t)(entry - program->catalog.entries)) : NULL;
    pthread_mutex_unlock(&program->lock);
    return kept ? *kept : (cj_value){.name = name, .origin = CJ_FROM_PROGRAM, .name_only = true};
}

static cj_status find(cj_program *program, const cj_stored *stored, const char *name,
                      constant *found) {
    cj_value value = question(program, stored, name);
    CJ_TRY(cj_lookup_entries(program, &value, 1, false, &found->entry));
    found->id = value.id;
    return CJ_OK;
}

static size_t size_of(const constant *c, const cj_value *kept) {
    if (c->entry.unsized)
        return kept ? kept->bytes : 0;
    return c->entry.provisional ? 0 : c->entry.type.capacity;
}

static cj_status find_settled(cj_program *program, const cj_stored *stored, const char *name,
                              constant *found) {
    CJ_TRY(find(program, stored, name, found));
    if (found->entry.provisional && found->entry.type.variable)
        return cj_fail(CJ_ERROR_UNSUPPORTED,
                       "the size or initialiser of __device__ variable \"%s\" depends on the "
                       "shape; fix it, or store that length first with cj_program_set",
                       name);
    if (found->entry.provisional)
        return cj_fail(CJ_ERROR_UNBOUND,
                       "the size or initialiser of constant \"%s\" depends on the length of one "
                       "that is not stored; store that first with cj_program_set",
                       name);
    return CJ_OK;
}

/* Brings a value that is in device memory to the host. */
static cj_status fetch(cj_arena *arena, cj_program *program, cj_value *value) {
    if (!value->on_device)
        return CJ_OK;
    CJ_TRY(cj_engine_need_gpu(program->engine));
    const size_t bytes = cj_payload_of(value).bytes;
    unsigned char *const copy = cj_arena_alloc(arena, bytes, 1);
    if (!copy)
        return cj_fail_memory();
    if (value->rows) {
        cj_binding offsets = *value->rows;
        offsets.data = NULL;
        cj_ragged_pack(&offsets, copy, bytes);
        value->data = value->bytes > 0 ? cj_ragged_row(value->rows, 0) : NULL;
    }
    CJ_TRY(cj_gpu_read_when_idle(&program->engine->gpu, copy, value->data, value->bytes));
    value->data = copy;
    value->rows = NULL;
    value->on_device = false;
    return CJ_OK;
}

/* Checks all the variables among the values, then writes them, and leaves the others. */
static cj_status write_variables(cj_arena *arena, cj_program *program, cj_value *values,
                                 size_t *count) {
    constant *const found = cj_arena_alloc(arena, *count, sizeof *found);
    if (!found)
        return cj_fail_memory();
    for (size_t i = 0; i < *count; i++) {
        void *address = NULL;
        if (!values[i].variable)
            continue;
        CJ_TRY(find_settled(program, program->stored, values[i].name, &found[i]));
        CJ_TRY(cj_check_value(&found[i].entry.type, &values[i]));
        CJ_TRY(cj_variable_address(program, &found[i].entry, true, &address));
    }
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++)
        if (values[i].variable)
            CJ_TRY(cj_variable_write(program, &found[i].entry, 0, values[i].data, values[i].bytes));
        else
            values[kept++] = values[i];
    *count = kept;
    return CJ_OK;
}

/* The caller holds the set lock. */
static cj_status set(cj_arena *arena, cj_program *program, cj_value *values, size_t count) {
    bool has_variables = false;
    for (size_t i = 0; i < count; i++) {
        CJ_TRY(fetch(arena, program, &values[i]));
        has_variables |= values[i].variable;
    }
    if (has_variables)
        CJ_TRY(write_variables(arena, program, values, &count));
    return count > 0 ? cj_program_store(program, values, count) : CJ_OK;
}

cj_status cj_symbols_set(cj_program *program, const cj_binding *bindings, size_t count) {
    if (count == 0)
        return CJ_OK;
    cj_value values[count];
    CJ_TRY(cj_read_bindings(bindings, count, CJ_FROM_PROGRAM, false, values));
    CJ_TRY(cj_lookup_and_check_values(program, values, count));
    CJ_TRY(cj_sort_values(values, &count));
    cj_arena arena = {0};
    pthread_mutex_lock(&program->set_lock);
    const cj_status status = set(&arena, program, values, count);
    pthread_mutex_unlock(&program->set_lock);
    cj_arena_free(&arena);
    return status;
}

/* Gives the first `bytes` of what a launch would see. A ragged value's offsets follow its size. */
static cj_status read_current(const constant *c, const cj_value *kept, unsigned char *out,
                              size_t bytes) {
    const cj_payload payload = kept ? cj_payload_of(kept) : (cj_payload){0};
    if (c->entry.unsized && !kept)
        return cj_fail(
            CJ_ERROR_UNBOUND,
            "constant \"%s\" is unsized and has no stored value; call cj_program_set first",
            c->entry.name);
    if (payload.bytes < bytes && c->entry.type.whole_only)
        return cj_fail(CJ_ERROR_UNSUPPORTED,
                       "constant \"%s\" has addresses in its initialiser, which only a loaded "
                       "kernel knows; set it whole first",
                       c->entry.name);
    cj_payload_write(&payload, c->entry.initial, out, bytes);
    return CJ_OK;
}

static cj_status get(cj_program *program, const cj_stored *stored, const char *name, void *out,
                     size_t bytes) {
    constant c;
    CJ_TRY(find_settled(program, stored, name, &c));
    const cj_value *const kept = cj_stored_find(stored, c.id);
    if (bytes > size_of(&c, kept) && (kept || !c.entry.unsized))
        return cj_fail(CJ_ERROR_MISMATCH, "\"%s\" has %s bytes, but %s were asked for", name,
                       cj_digits(size_of(&c, kept)).text, cj_digits(bytes).text);
    return c.entry.type.variable ? cj_variable_read(program, &c.entry, out, bytes)
                                 : read_current(&c, kept, out, bytes);
}

cj_status cj_symbols_get(cj_program *program, const char *name, void *out, size_t bytes) {
    cj_stored *const stored = cj_program_stored(program);
    const cj_status status = get(program, stored, name, out, bytes);
    cj_stored_release(stored);
    return status;
}

cj_status cj_symbols_address(cj_program *program, const char *name, void **address, size_t *bytes) {
    constant c;
    cj_stored *const stored = cj_program_stored(program);
    const cj_status status = find_settled(program, stored, name, &c);
    cj_stored_release(stored);
    CJ_TRY(status);
    if (!c.entry.type.variable)
        return cj_fail(CJ_ERROR_UNSUPPORTED,
                       "\"%s\" is not a __device__ variable, so it has no one address; for a "
                       "constant's, use cj_prepare",
                       name);
    *bytes = c.entry.type.capacity;
    return cj_variable_address(program, &c.entry, true, address);
}

static cj_status check_patch(const constant *c, const cj_value *patch, size_t size, size_t first,
                             bool repeat) {
    if (patch->ragged || patch->scalar || c->entry.scalar)
        return cj_fail(
            CJ_ERROR_INVALID,
            "\"%s\" can be set in part or filled only as a constant, from a plain array or value",
            patch->name);
    cj_value whole = *patch;
    whole.bytes = (uint32_t)size;
    CJ_TRY(cj_check_value(&c->entry.type, &whole));
    if (repeat && (patch->bytes == 0 || size % patch->bytes != 0))
        return cj_fail(CJ_ERROR_MISMATCH,
                       "a pattern of %s bytes does not fill the %s bytes of constant \"%s\" evenly",
                       cj_digits(patch->bytes).text, cj_digits(size).text, patch->name);
    if (!repeat && (first > size || first * patch->element.size + patch->bytes > size))
        return cj_fail(CJ_ERROR_MISMATCH,
                       "constant \"%s\" has %s bytes, so %s bytes do not fit from element %s on",
                       patch->name, cj_digits(size).text, cj_digits(patch->bytes).text,
                       cj_digits(first).text);
    return CJ_OK;
}

static void repeat_over(unsigned char *data, size_t size, const cj_value *patch) {
    for (size_t at = 0; at < size; at += patch->bytes)
        memcpy(data + at, patch->data, patch->bytes);
}

static cj_status patch_variable(cj_arena *arena, cj_program *program, const constant *c,
                                const cj_value *patch, size_t first, bool repeat) {
    const size_t size = c->entry.type.capacity;
    CJ_TRY(check_patch(c, patch, size, first, repeat));
    if (!repeat)
        return cj_variable_write(program, &c->entry, first * patch->element.size, patch->data,
                                 patch->bytes);
    unsigned char *const data = cj_arena_alloc(arena, size, 1);
    if (!data)
        return cj_fail_memory();
    repeat_over(data, size, patch);
    return cj_variable_write(program, &c->entry, 0, data, size);
}

/* The caller holds the set lock, so that no other change comes between reading and storing. */
static cj_status patch_stored(cj_arena *arena, cj_program *program, cj_value *patch, size_t first,
                              bool repeat) {
    constant c;
    CJ_TRY(find_settled(program, program->stored, patch->name, &c));
    CJ_TRY(fetch(arena, program, patch));
    if (c.entry.type.variable)
        return patch_variable(arena, program, &c, patch, first, repeat);
    const cj_value *const kept = cj_stored_find(program->stored, c.id);
    const size_t size = size_of(&c, kept);
    cj_value value = kept ? *kept
                          : (cj_value){.name = c.entry.name,
                                       .id = c.id,
                                       .element = {1, CJ_KIND_ANY},
                                       .origin = CJ_FROM_PROGRAM};
    value.bytes = (uint32_t)size;
    value.home = patch->home != CJ_HOME_AUTO ? patch->home : value.home;
    unsigned char *const data = cj_arena_alloc(arena, cj_payload_of(&value).bytes, 1);
    if (!data)
        return cj_fail_memory();
    if (!repeat || c.entry.unsized)
        CJ_TRY(read_current(&c, kept, data, cj_payload_of(&value).bytes));
    CJ_TRY(check_patch(&c, patch, size, first, repeat));
    repeat_over(data + first * patch->element.size, repeat ? size : patch->bytes, patch);
    value.data = data;
    return cj_program_store(program, &value, 1);
}

cj_status cj_symbols_patch(cj_program *program, const cj_binding *binding, size_t first,
                           bool repeat) {
    cj_value patch;
    CJ_TRY(cj_read_bindings(binding, 1, CJ_FROM_PROGRAM, false, &patch));
    cj_arena arena = {0};
    pthread_mutex_lock(&program->set_lock);
    const cj_status status = patch_stored(&arena, program, &patch, first, repeat);
    pthread_mutex_unlock(&program->set_lock);
    cj_arena_free(&arena);
    return status;
}

static cj_status describe(cj_program *program, const cj_stored *stored, const char *name,
                          cj_symbol_info *info) {
    constant c;
    CJ_TRY(find(program, stored, name, &c));
    const cj_symbol_role writable = c.entry.type.variable ? CJ_ROLE_VARIABLE : CJ_ROLE_FIXED;
    const cj_symbol_role sized = c.entry.type.read_only ? CJ_ROLE_READ_ONLY : writable;
    const cj_symbol_role role = c.entry.unsized ? CJ_ROLE_UNSIZED : sized;
    const size_t bytes = size_of(&c, cj_stored_find(stored, c.id));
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
    cj_stored *const stored = cj_program_stored(program);
    const cj_status status = describe(program, stored, name, info);
    cj_stored_release(stored);
    return status;
}

static void add(cj_symbol_info info, cj_symbol_info *infos, size_t capacity, size_t *count) {
    if (*count < capacity)
        infos[*count] = info;
    ++*count;
}

static cj_status list_constants(cj_arena *arena, cj_program *program, const cj_stored *stored,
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
    (void)cj_lookup_entries(program, names, known, false, entries);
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
    pthread_mutex_lock(&program->check_lock);
    cj_status status = cj_survey(program);
    for (const cj_kernel *kernel = program->kernels; kernel; kernel = kernel->next)
        add((cj_symbol_info){.name = kernel->name, .type = "", .role = CJ_ROLE_KERNEL}, infos,
            capacity, count);
    pthread_mutex_unlock(&program->check_lock);
    CJ_TRY(status);
    cj_arena arena = {0};
    cj_stored *const stored = cj_program_stored(program);
    status = list_constants(&arena, program, stored, infos, capacity, count);
    cj_stored_release(stored);
    cj_arena_free(&arena);
    return status;
}
