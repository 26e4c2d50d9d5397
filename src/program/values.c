/* Kept values: a program's stored ones, and value sets. */
#include <stdlib.h>

#include "program/internal.h"

static void share(const cj_value *old, cj_value *value) {
    value->data = old->data;
    value->generation = old->generation;
    cj_master_retain(cj_master_of(old->data));
}

static cj_status replace(const cj_value *old, const cj_value *given, cj_value *value) {
    const cj_payload payload = cj_payload_of(given);
    const bool may_be_same = old && cj_payload_of(old).bytes == payload.bytes;
    *value = *given;
    value->rows = NULL;
    if (may_be_same && payload.data && memcmp(old->data, payload.data, payload.bytes) == 0) {
        share(old, value);
        return CJ_OK;
    }
    void *const copy = cj_master_new(payload.bytes);
    if (!copy)
        return cj_fail_memory();
    cj_payload_write(&payload, NULL, copy, payload.bytes);
    value->data = copy;
    value->generation = cj_master_of(copy)->generation;
    /* Rows can be compared only once they are packed. */
    if (may_be_same && !payload.data && memcmp(old->data, copy, payload.bytes) == 0) {
        cj_master_release(cj_master_of(copy));
        share(old, value);
    }
    return CJ_OK;
}

static cj_status merge(const cj_kept *old, const cj_value *values, size_t count, cj_kept *set) {
    for (size_t i = 0, j = 0; i < count || j < cj_kept_count(old); set->count++) {
        if (set->count == CJ_MAX_CONSTANTS)
            return cj_fail(CJ_ERROR_LIMIT, "a program stores at most %s constants",
                           cj_digits(CJ_MAX_CONSTANTS).text);
        const cj_value *const next_old = j < cj_kept_count(old) ? &old->values[j] : NULL;
        if (next_old && (i == count || next_old->id < values[i].id)) {
            set->values[set->count] = old->values[j++];
            cj_master_retain(cj_master_of(next_old->data));
        } else {
            const bool was_stored = next_old && next_old->id == values[i].id;
            j += was_stored;
            CJ_TRY(replace(was_stored ? next_old : NULL, &values[i++], &set->values[set->count]));
        }
        set->values[set->count].position = (uint32_t)set->count;
    }
    return CJ_OK;
}

cj_status cj_kept_update(const cj_kept *old, const cj_value *values, size_t count,
                         cj_kept **updated) {
    const size_t old_count = cj_kept_count(old);
    cj_kept *const set = malloc(sizeof *set + (old_count + count) * sizeof *set->values);
    if (!set)
        return cj_fail_memory();
    atomic_init(&set->references, 1);
    set->count = 0;
    const cj_status status = merge(old, values, count, set);
    if (status != CJ_OK) {
        cj_kept_release(set);
        return status;
    }
    set->shape_id = cj_shape_after(old, set);
    *updated = set;
    return CJ_OK;
}

static int compare_id(const void *wanted, const void *value) {
    const uint32_t a = *(const uint32_t *)wanted;
    const uint32_t b = ((const cj_value *)value)->id;
    return (a > b) - (a < b);
}

const cj_value *cj_kept_find(const cj_kept *stored, uint32_t id) {
    return stored ? bsearch(&id, stored->values, stored->count, sizeof *stored->values, compare_id)
                  : NULL;
}

void cj_kept_free(cj_kept *stored) {
    for (size_t i = 0; i < stored->count; i++)
        cj_master_release(cj_master_of(stored->values[i].data));
    free(stored);
}

/* ---- Changing stored bytes in place ---- */

/* A call takes its reference under the program's lock, which the caller holds. A list that has been
 * replaced may own the master too. */
static bool is_unused(const cj_kept *stored, const cj_master *master) {
    return stored->references == 1 && master->owners == 1;
}

/* While this holds the lock no call can start, and the warm ones under way soon end. Any other may
 * need the lock first, so `patience` is short. */
static bool try_patch(cj_program *program, cj_value *kept, size_t offset, const cj_value *part,
                      double patience) {
    cj_master *const master = cj_master_of(kept->data);
    pthread_mutex_lock(&program->lock);
    const double deadline = cj_seconds() + patience;
    while (!is_unused(program->stored, master) && cj_seconds() < deadline)
        continue;
    const bool unused = is_unused(program->stored, master);
    if (unused) {
        cj_master_patch(master, offset, part->data, part->bytes);
        kept->generation = master->generation;
    }
    pthread_mutex_unlock(&program->lock);
    return unused;
}

bool cj_patch_in_place(cj_program *program, const cj_value *kept, size_t offset,
                       const cj_value *part) {
    static const double copying_a_byte = 2e-9; /* seconds, as is the next */
    static const double longest_hold = 100e-6;
    static const struct timespec pause = {.tv_nsec = 50000};
    const double copying = copying_a_byte * kept->bytes;
    const double deadline = cj_seconds() + copying;
    cj_value *const target = &program->stored->values[kept - program->stored->values];
    while (!try_patch(program, target, offset, part,
                      copying < longest_hold ? copying : longest_hold)) {
        if (cj_seconds() > deadline)
            return false;
        (void)nanosleep(&pause, NULL);
    }
    return true;
}

/* ---- Value sets ---- */

static int compare_names(const void *a, const void *b) {
    return strcmp(((const cj_value *)a)->name, ((const cj_value *)b)->name);
}

/* They are kept in the order of their names, so that the order of binding is no part of the shape.
 */
static cj_status fill(cj_arena *scratch, const cj_binding *bindings, size_t count,
                      cj_values *made) {
    cj_value *const values = cj_arena_alloc(scratch, count, sizeof *values);
    if (!values)
        return cj_fail_memory();
    CJ_TRY(cj_read_bindings(bindings, count, CJ_FROM_SET, false, values));
    cj_map seen = {0};
    for (uint32_t i = 0; i < count; i++) {
        CJ_TRY(cj_check_name("constant", values[i].name));
        if (values[i].on_device)
            return cj_fail(CJ_ERROR_UNSUPPORTED,
                           "\"%s\" is in device memory, and a cj_values belongs to no GPU; bind it "
                           "in the launch, or store it with cj_program_set",
                           values[i].name);
        const size_t length = strlen(values[i].name);
        if (cj_map_find(&seen, values[i].name, length) != CJ_NONE)
            return cj_fail(CJ_ERROR_INVALID, "constant \"%s\" is bound twice in one call; keep one",
                           values[i].name);
        CJ_TRY(cj_map_add(&seen, scratch, values[i].name, length, i));
        values[i].name = cj_arena_string(&made->names, values[i].name, length);
        if (!values[i].name)
            return cj_fail_memory();
    }
    qsort(values, count, sizeof *values, compare_names);
    for (uint32_t i = 0; i < count; i++)
        values[i].id = i;
    CJ_TRY(cj_kept_update(NULL, values, count, &made->set));
    return cj_share_shape(scratch, made->set);
}

cj_status cj_set_new(const cj_binding *bindings, size_t count, cj_values **values) {
    cj_values *const made = calloc(1, sizeof *made);
    if (!made)
        return cj_fail_memory();
    atomic_init(&made->references, 1);
    cj_arena scratch = {0};
    const cj_status status = fill(&scratch, bindings, count, made);
    cj_arena_free(&scratch);
    if (status == CJ_OK)
        *values = made;
    else
        cj_set_release(made);
    return status;
}

void cj_set_release(cj_values *values) {
    if (atomic_fetch_sub(&values->references, 1) != 1)
        return;
    cj_kept_release(values->set);
    cj_arena_free(&values->names);
    free(values);
}
