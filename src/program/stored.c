#include "program/stored.h"

#include <stdlib.h>
#include <string.h>

#include "plan/payload.h"

/* Unique in the process, as one bank slot may be filled from a program or from any cj_values. */
static _Atomic uint64_t last_stamp;

/* Precedes a stored value's data. */
typedef struct blob {
    struct blob *self; /* a pointer through which the count may change */
    atomic_size_t references;
} blob;

static blob *blob_of(const cj_value *value) {
    return ((const blob *)value->data - 1)->self;
}

static void release_data(const cj_value *value) {
    blob *const data = blob_of(value);
    if (atomic_fetch_sub(&data->references, 1) == 1)
        free(data);
}

static cj_status copy_data(cj_value *value) {
    const cj_payload payload = cj_payload_of(value);
    blob *const copy = malloc(sizeof *copy + payload.bytes);
    if (!copy)
        return cj_fail_memory();
    copy->self = copy;
    atomic_init(&copy->references, 1);
    cj_payload_write(&payload, NULL, (unsigned char *)(copy + 1), payload.bytes);
    value->data = copy + 1;
    value->rows = NULL;
    value->generation = atomic_fetch_add(&last_stamp, 1) + 1;
    return CJ_OK;
}

static cj_status replace(const cj_value *old, const cj_value *given, cj_value *value) {
    *value = *given;
    CJ_TRY(copy_data(value));
    const uint32_t bytes = cj_payload_of(value).bytes;
    if (old && cj_payload_of(old).bytes == bytes && memcmp(old->data, value->data, bytes) == 0)
        value->generation = old->generation;
    return CJ_OK;
}

static cj_status merge(const cj_stored *old, const cj_value *values, size_t count, cj_stored *set) {
    for (size_t i = 0, j = 0; i < count || j < cj_stored_count(old); set->count++) {
        if (set->count == CJ_MAX_CONSTANTS)
            return cj_fail(CJ_ERROR_LIMIT, "a program stores at most %s constants",
                           cj_digits(CJ_MAX_CONSTANTS).text);
        const cj_value *const next_old = j < cj_stored_count(old) ? &old->values[j] : NULL;
        if (next_old && (i == count || next_old->id < values[i].id)) {
            set->values[set->count] = old->values[j++];
            atomic_fetch_add(&blob_of(next_old)->references, 1);
        } else {
            const bool was_stored = next_old && next_old->id == values[i].id;
            j += was_stored;
            CJ_TRY(replace(was_stored ? next_old : NULL, &values[i++], &set->values[set->count]));
        }
        set->values[set->count].position = (uint32_t)set->count;
    }
    return CJ_OK;
}

static bool same_shape(const cj_stored *a, const cj_stored *b) {
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++) {
        const cj_value *const x = &a->values[i];
        const cj_value *const y = &b->values[i];
        same = x->id == y->id && x->bytes == y->bytes && x->home == y->home &&
               x->ragged == y->ragged && x->detail == y->detail &&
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
    const cj_status status = merge(old, values, count, set);
    if (status != CJ_OK) {
        cj_stored_release(set);
        return status;
    }
    set->shape = old && same_shape(old, set) ? old->shape : atomic_fetch_add(&last_stamp, 1) + 1;
    *updated = set;
    return CJ_OK;
}

const cj_value *cj_stored_find(const cj_stored *stored, uint32_t id) {
    for (size_t i = 0; i < cj_stored_count(stored); i++)
        if (stored->values[i].id == id)
            return &stored->values[i];
    return NULL;
}

void cj_stored_free(cj_stored *stored) {
    for (size_t i = 0; i < stored->count; i++)
        release_data(&stored->values[i]);
    free(stored);
}
