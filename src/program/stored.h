/* Stored values. A set of them never changes, so a launch that holds one sees all of one
 * cj_program_set() call or none of it. Sets share the bytes that they have in common. */
#ifndef CJ_PROGRAM_STORED_H
#define CJ_PROGRAM_STORED_H

#include <stdatomic.h>

#include "plan/value.h"

/* Null is the empty set. */
typedef struct cj_stored {
    atomic_size_t references;
    size_t count;
    cj_value values[]; /* ordered by id */
} cj_stored;

/* Makes the set that follows `old` once the sorted `values` are stored. A value whose bytes are
 * unchanged keeps its generation, and the others keep the one that they come with. */
cj_status cj_stored_update(const cj_stored *old, const cj_value *values, size_t count,
                           cj_stored **updated);

cj_stored *cj_stored_retain(cj_stored *stored);
void cj_stored_release(cj_stored *stored);

#endif
