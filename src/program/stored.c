#include "program/stored.h"

#include <stdlib.h>
#include <string.h>

#include "program/bindings.h"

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

cj_status cj_stored_update(const cj_stored *old, const cj_value *values, size_t count,
                           cj_stored **updated) {
    const size_t old_count = old ? old->count : 0;
    cj_stored *const set = malloc(sizeof *set + (old_count + count) * sizeof *set->values);
    if (!set)
        return cj_fail_memory();
    atomic_init(&set->references, 1);
    set->count = 0;
    const size_t total =
        cj_values_merge(values, count, old ? old->values : NULL, old_count, set->values);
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
    if (status == CJ_OK)
        *updated = set;
    else
        cj_stored_release(set);
    return status;
}

cj_stored *cj_stored_retain(cj_stored *stored) {
    if (stored)
        atomic_fetch_add_explicit(&stored->references, 1, memory_order_relaxed);
    return stored;
}

void cj_stored_release(cj_stored *stored) {
    if (!stored || atomic_fetch_sub(&stored->references, 1) != 1)
        return;
    for (size_t i = 0; i < stored->count; i++) {
        blob *const data = blob_of(&stored->values[i]);
        if (atomic_fetch_sub(&data->references, 1) == 1)
            free(data);
    }
    free(stored);
}
