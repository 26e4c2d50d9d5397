/* Stored values. A set of them never changes, so a launch that holds one sees all of one
 * cj_program_set() call or none of it. A value's data is a cj_blob, which sets share. */
#ifndef CJ_PROGRAM_STORED_H
#define CJ_PROGRAM_STORED_H

#include <stdatomic.h>

#include "core/core.h"

/* Null is the empty set. */
typedef struct cj_stored {
    atomic_size_t references;
    uint64_t shape; /* differs between two sets unless they differ only in data that is not compiled
                       in */
    size_t count;
    cj_value values[]; /* ordered by id */
} cj_stored;

static inline size_t cj_stored_count(const cj_stored *stored) {
    return stored ? stored->count : 0;
}

static inline uint64_t cj_stored_shape(const cj_stored *stored) {
    return stored ? stored->shape : 0;
}

/* Null if it has no value of this id. */
const cj_value *cj_stored_find(const cj_stored *stored, uint32_t id);

/* Makes the set that follows `old` once the sorted `values` are stored, and packed. A value whose
 * bytes are unchanged keeps its generation. */
cj_status cj_stored_update(const cj_stored *old, const cj_value *values, size_t count,
                           cj_stored **updated);

void cj_stored_free(cj_stored *stored);

static inline void cj_stored_release(cj_stored *stored) {
    if (stored && atomic_fetch_sub(&stored->references, 1) == 1)
        cj_stored_free(stored);
}

#endif
