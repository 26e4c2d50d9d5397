#include "program/stored.h"

#include <stdlib.h>
#include <string.h>

/* Precedes a stored value's data. */
typedef struct blob {
    struct blob *self; /* a pointer through which the count may change */
    atomic_size_t references;
} blob;

static blob *blob_of(const cj_value *value) {
    return ((const blob *)value->data - 1)->self;
}

static bool same_bytes(const cj_value *a, const cj_value *b) {
    return a->bytes == b->bytes &&
           (a->data == b->data || a->bytes == 0 || memcmp(a->data, b->data, a->bytes) == 0);
}

/* Gives the value data of its own: that of `old` if it is the same, else a copy. */
static cj_status own(cj_value *value, const cj_value *old) {
    if (old && same_bytes(value, old)) {
        value->data = old->data;
        value->generation = old->generation;
        atomic_fetch_add(&blob_of(old)->references, 1);
        return CJ_OK;
    }
    blob *const copy = malloc(sizeof *copy + value->bytes);
    if (!copy)
        return cj_fail_memory();
    copy->self = copy;
    atomic_init(&copy->references, 1);
    if (value->bytes > 0)
        memcpy(copy + 1, value->data, value->bytes);
    value->data = copy + 1;
    return CJ_OK;
}

size_t cj_stored_merge(const cj_stored *stored, const cj_value *values, size_t count,
                       cj_value *merged) {
    const size_t stored_count = cj_stored_count(stored);
    size_t length = 0;
    for (size_t i = 0, j = 0; i < count || j < stored_count;) {
        if (i < count && (j == stored_count || values[i].id <= stored->values[j].id)) {
            j += j < stored_count && values[i].id == stored->values[j].id;
            merged[length++] = values[i++];
        } else {
            merged[length++] = stored->values[j++];
        }
    }
    return length;
}

static bool same_shape(const cj_stored *a, const cj_stored *b) {
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++) {
        const cj_value *const x = &a->values[i];
        const cj_value *const y = &b->values[i];
        same = x->id == y->id && x->bytes == y->bytes && x->home == y->home &&
               x->element.size == y->element.size && x->element.kind == y->element.kind;
    }
    return same;
}

cj_status cj_stored_update(const cj_stored *old, const cj_value *values, size_t count,
                           cj_stored **updated) {
    const size_t old_count = cj_stored_count(old);
    cj_stored *const set = malloc(sizeof *set + (old_count + count) * sizeof *set->values);
    if (!set)
        return cj_fail_memory();
    atomic_init(&set->references, 1);
    set->count = 0;
    const size_t total = cj_stored_merge(old, values, count, set->values);
    cj_status status = CJ_OK;
    if (total > CJ_MAX_CONSTANTS)
        status = cj_fail(CJ_ERROR_LIMIT, "a program stores at most %s constants",
                         cj_digits(CJ_MAX_CONSTANTS).text);
    for (size_t next_old = 0; status == CJ_OK && set->count < total;) {
        cj_value *const value = &set->values[set->count];
        const bool was_stored = next_old < old_count && old->values[next_old].id == value->id;
        status = own(value, was_stored ? &old->values[next_old++] : NULL);
        set->count += status == CJ_OK;
    }
    if (status != CJ_OK) {
        cj_stored_release(set);
        return status;
    }
    set->shape = old ? old->shape + !same_shape(old, set) : 1;
    *updated = set;
    return CJ_OK;
}

void cj_stored_free(cj_stored *stored) {
    for (size_t i = 0; i < stored->count; i++) {
        blob *const data = blob_of(&stored->values[i]);
        if (atomic_fetch_sub(&data->references, 1) == 1)
            free(data);
    }
    free(stored);
}
