/* Reads and writes a program's constants and variables by name. */

#include "program/internal.h"

static cj_status find_settled(cj_program *program, const cj_kept *stored, const char *name,
                              cj_named *found) {
    CJ_TRY(cj_find_named(program, stored, name, found));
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
    CJ_TRY(cj_need_gpu(program->backend));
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
    CJ_TRY(cj_gpu_read_when_idle(&program->backend->gpu, copy, value->data, value->bytes));
    value->data = copy;
    value->rows = NULL;
    value->on_device = false;
    return CJ_OK;
}

/* A __device__ variable that a call is to write. */
typedef struct assignment {
    cj_named found;
    cj_value value;
    void *before; /* the bytes that it overwrites, if a later step may fail */
} assignment;

static cj_status prepare(cj_arena *arena, cj_program *program, bool is_alone, assignment *a) {
    void *address = NULL;
    CJ_TRY(find_settled(program, program->stored, a->value.name, &a->found));
    CJ_TRY(cj_check_value(&a->found.entry.type, &a->value));
    CJ_TRY(cj_variable_address(program, &a->found.entry, true, &address));
    if (is_alone)
        return CJ_OK;
    a->before = cj_arena_alloc(arena, a->value.bytes, 1);
    return a->before ? cj_variable_read(program, &a->found.entry, a->before, a->value.bytes)
                     : cj_fail_memory();
}

/* Gives the failure that made it necessary, or a later one that says what is left changed. */
static cj_status undo(cj_program *program, const assignment *list, size_t count, cj_status cause) {
    for (const assignment *a = list; a < list + count && a->before; a++) {
        const cj_status status =
            cj_variable_write(program, &a->found.entry, 0, a->before, a->value.bytes);
        if (status != CJ_OK) {
            cj_error_append("; \"%s\" may have changed", a->value.name);
            cause = status;
        }
    }
    return cause;
}

/* Storing the constants happens whole or not at all, and cannot be undone, so it comes last. */
static cj_status commit(cj_program *program, const assignment *list, size_t count,
                        const cj_value *constants, size_t constant_count) {
    cj_status status = CJ_OK;
    size_t begun = 0;
    for (; status == CJ_OK && begun < count; begun++) {
        const assignment *const a = &list[begun];
        status = cj_variable_write(program, &a->found.entry, 0, a->value.data, a->value.bytes);
    }
    if (status == CJ_OK && constant_count > 0)
        status = cj_program_store(program, constants, constant_count);
    return status == CJ_OK ? CJ_OK : undo(program, list, begun, status);
}

/* The caller holds the set lock. */
static cj_status set(cj_arena *arena, cj_program *program, cj_value *values, size_t count) {
    assignment *list = NULL;
    size_t variables = 0;
    for (size_t i = 0; i < count; i++) {
        CJ_TRY(fetch(arena, program, &values[i]));
        if (!values[i].variable) {
            values[i - variables] = values[i];
            continue;
        }
        list = cj_arena_grow(arena, list, variables, sizeof *list);
        if (!list)
            return cj_fail_memory();
        list[variables] = (assignment){.value = values[i]};
        CJ_TRY(prepare(arena, program, count == 1, &list[variables++]));
    }
    return commit(program, list, variables, values, count - variables);
}

cj_status cj_contents_set(cj_program *program, const cj_binding *bindings, size_t count) {
    if (count == 0)
        return CJ_OK;
    CJ_LIST(cj_value, values, count);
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
static cj_status read_current(const cj_named *c, const cj_value *kept, unsigned char *out,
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

static cj_status get(cj_program *program, const cj_kept *stored, const char *name, void *out,
                     size_t bytes) {
    cj_named c;
    CJ_TRY(find_settled(program, stored, name, &c));
    const cj_value *const kept = cj_kept_find(stored, c.id);
    if (bytes > cj_named_bytes(&c, kept) && (kept || !c.entry.unsized))
        return cj_fail(CJ_ERROR_MISMATCH, "\"%s\" has %s bytes, but %s were asked for", name,
                       cj_digits(cj_named_bytes(&c, kept)).text, cj_digits(bytes).text);
    return c.entry.type.variable ? cj_variable_read(program, &c.entry, out, bytes)
                                 : read_current(&c, kept, out, bytes);
}

cj_status cj_contents_get(cj_program *program, const char *name, void *out, size_t bytes) {
    cj_kept *const stored = cj_program_stored(program);
    const cj_status status = get(program, stored, name, out, bytes);
    cj_kept_release(stored);
    return status;
}

cj_status cj_contents_address(cj_program *program, const char *name, void **address,
                              size_t *bytes) {
    cj_named c;
    cj_kept *const stored = cj_program_stored(program);
    const cj_status status = find_settled(program, stored, name, &c);
    cj_kept_release(stored);
    CJ_TRY(status);
    if (!c.entry.type.variable)
        return cj_fail(CJ_ERROR_UNSUPPORTED,
                       "\"%s\" is not a __device__ variable, so it has no one address; for a "
                       "constant's, use cj_prepare",
                       name);
    *bytes = c.entry.type.capacity;
    return cj_variable_address(program, &c.entry, true, address);
}

static cj_status check_patch(const cj_named *c, const cj_value *patch, size_t size, size_t first,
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

static cj_status patch_variable(cj_arena *arena, cj_program *program, const cj_named *c,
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
    cj_named c;
    CJ_TRY(find_settled(program, program->stored, patch->name, &c));
    CJ_TRY(fetch(arena, program, patch));
    if (c.entry.type.variable)
        return patch_variable(arena, program, &c, patch, first, repeat);
    const cj_value *const kept = cj_kept_find(program->stored, c.id);
    const size_t size = cj_named_bytes(&c, kept);
    if (!repeat && kept && kept->bytes == size &&
        (patch->home == CJ_HOME_AUTO || patch->home == kept->home)) {
        CJ_TRY(check_patch(&c, patch, size, first, false));
        if (cj_patch_in_place(program, kept, first * patch->element.size, patch))
            return CJ_OK;
    }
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

cj_status cj_contents_patch(cj_program *program, const cj_binding *binding, size_t first,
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
