/* The form of a launch that passed every check: its bindings but for their data, and the shapes of
 * the kept values beside them. A launch of the same form needs the same variant and no check, so it
 * skips resolving, sorting and merging its names, which would double its cost on the host. */
#ifndef CJ_ENGINE_CALL_H
#define CJ_ENGINE_CALL_H

#include <string.h>

#include "core/core.h"
#include "program/program.h"

typedef struct cj_call {
    const cj_kernel *kernel;
    const cj_binding *bindings;
    size_t binding_count;
    const cj_stored *set, *stored; /* the launch's .values, and the program's */
    uint64_t *measures;            /* for each binding that is not a plain array */
    uint64_t hash;
} cj_call;

/* Where one of the variant's values comes from. */
typedef struct cj_call_slot {
    cj_binding binding; /* these two only for the launch's own */
    uint64_t measure;
    uint32_t bytes, extra;
    cj_origin origin;
    uint32_t position;
    uint32_t any_of; /* if it may have any length, the size of the kernel's elements; else 0 */
} cj_call_slot;

typedef struct cj_call_form {
    const cj_kernel *kernel;
    size_t binding_count; /* inverted in the form of an any-length variant */
    uint64_t set_shape, stored_shape;
    size_t slot_count;
    cj_call_slot *slots; /* the owner's */
} cj_call_form;

/* Fills in the measures and the hash. False if a binding is not valid. */
static inline bool cj_call_measure(cj_call *call) {
    static const uint64_t spread = 0x9E3779B97F4A7C15; /* 2^64 over the golden ratio */
    uint64_t hash =
        (uintptr_t)call->kernel + cj_stored_shape(call->set) + cj_stored_shape(call->stored);
    for (size_t i = 0; i < call->binding_count; i++) {
        hash = hash * spread + call->bindings[i].count;
        if (call->bindings[i].form == CJ_FORM_ARRAY)
            continue;
        if (!cj_measure_binding(&call->bindings[i], &call->measures[i]))
            return false;
        hash = hash * spread + call->measures[i];
    }
    call->hash = (hash ^ hash >> 32) * spread >> 32;
    return true;
}

/* `values` are the call's, merged, one for each slot. `any` is null, or an any-length image. */
void cj_call_record(cj_call_form *form, const cj_call *call, const cj_value *values,
                    const cj_image *any);

/* Compares all that follows the count, in a few vector instructions where memcmp is a call. */
static inline bool cj_same_fields(const cj_binding *a, const cj_binding *b) {
    typedef uint64_t pair __attribute__((vector_size(16)));
    _Static_assert(sizeof *a == offsetof(cj_binding, element_size) + 2 * sizeof(pair), "layout");
    pair x[2];
    pair y[2];
    memcpy(x, (const char *)a + offsetof(cj_binding, element_size), sizeof x);
    memcpy(y, (const char *)b + offsetof(cj_binding, element_size), sizeof y);
    const pair differences = (x[0] ^ y[0]) | (x[1] ^ y[1]);
    return (differences[0] | differences[1]) == 0;
}

static inline bool cj_same_call(const cj_call_form *form, const cj_call *call,
                                size_t binding_count) {
    return form->kernel == call->kernel && form->binding_count == binding_count &&
           form->set_shape == cj_stored_shape(call->set) &&
           form->stored_shape == cj_stored_shape(call->stored);
}

/* Gives the slot's payload, if the call has it just as the form does. */
__attribute__((always_inline)) static inline bool
cj_slot_match(const cj_call_slot *slot, const cj_call *call, cj_payload *restrict payload) {
    if (slot->origin != CJ_FROM_LAUNCH) {
        const cj_value *const kept =
            &(slot->origin == CJ_FROM_SET ? call->set : call->stored)->values[slot->position];
        *payload = (cj_payload){kept->data, NULL, kept->generation, slot->bytes, slot->extra};
        return true;
    }
    const cj_binding *const given = &call->bindings[slot->position];
    const bool plain = given->form == CJ_FORM_ARRAY;
    if (slot->binding.count != given->count || !cj_same_fields(&slot->binding, given) ||
        !given->name || strcmp(slot->binding.name, given->name) != 0 ||
        (plain ? !given->data && given->count > 0
               : slot->measure != call->measures[slot->position]))
        return false;
    /* A scalar's payload is never read. */
    *payload = (cj_payload){given->data, plain ? NULL : given, 0, slot->bytes, slot->extra};
    return true;
}

/* If the call has this form, gives a payload for each slot. */
static inline bool cj_call_match(const cj_call_form *form, const cj_call *call,
                                 cj_payload *restrict payload) {
    if (!cj_same_call(form, call, call->binding_count))
        return false;
    const cj_call_slot *const end = form->slots + form->slot_count;
    for (const cj_call_slot *slot = form->slots; slot < end; slot++, payload++)
        if (!cj_slot_match(slot, call, payload))
            return false;
    return true;
}

/* The same two for an any-length variant, where the lengths of the launch's own tables do not
 * count. */
uint64_t cj_call_hash_any(const cj_call *call);
bool cj_call_match_any(const cj_call_form *form, const cj_call *call, cj_payload *payloads);

#endif
