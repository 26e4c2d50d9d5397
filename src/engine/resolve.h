/* The long way from a call's values to its variant, with every check. */
#ifndef CJ_ENGINE_RESOLVE_H
#define CJ_ENGINE_RESOLVE_H

#include "engine/engine.h"

/* The most values that a call can have. */
static inline size_t cj_call_capacity(const cj_call *call) {
    return call->binding_count + cj_stored_count(call->set) + cj_stored_count(call->stored);
}

typedef struct cj_resolved {
    cj_value *values; /* the caller's, with room for cj_call_capacity() */
    size_t count;
    /* The caller sets these too. */
    bool any_length;
    bool bank_only;  /* for a kernel that takes just its own arguments */
    bool ready_only; /* fail with CJ_ERROR_NOT_READY rather than compile or wait */

    size_t shared_count; /* the set's names that the program was known to have */
} cj_resolved;

/* Reads, identifies and merges the call's values, and gives each its home. If `sizes_only`, its
 * bindings may lack data, and element sizes too. */
cj_status cj_resolve_values(cj_kernel *kernel, const cj_call *call, bool sizes_only,
                            cj_resolved *resolved);

static inline void cj_list_payloads(const cj_resolved *resolved, cj_payload *payloads) {
    for (size_t i = 0; i < resolved->count; i++)
        payloads[i] = cj_payload_of(&resolved->values[i]);
}

/* Copies the values without their data, which a build does not need.  */
void cj_copy_shape(const cj_resolved *resolved, cj_value *values);

/* Gives a reference to the variant, built if need be. On failure it gives null. */
cj_status cj_resolve_variant(cj_kernel *kernel, const cj_resolved *resolved, cj_variant **variant);

/* The same, for values that came from `call`. If a build shows that the program has more of the
 * set's names, it resolves them again. */
cj_status cj_resolve_call(cj_kernel *kernel, const cj_call *call, bool sizes_only,
                          cj_resolved *resolved, cj_variant **variant);

#endif
