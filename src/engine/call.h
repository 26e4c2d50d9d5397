/* The form of a launch that passed every check: its bindings but for their data, and the shape of
 * the stored values beside them. A launch of the same form needs the same variant and no check, so
 * it skips resolving, sorting and merging its names, which would double its cost on the host. */
#ifndef CJ_ENGINE_CALL_H
#define CJ_ENGINE_CALL_H

#include <string.h>

#include "program/stored.h"

typedef struct cj_call {
    const cj_kernel *kernel;
    const cj_binding *bindings;
    size_t binding_count;
    const cj_stored *stored;
} cj_call;

/* Where one of the variant's values comes from. */
typedef struct cj_call_slot {
    cj_binding binding; /* with no name if the value is stored */
    uint32_t index;     /* among the bindings, or the stored values */
} cj_call_slot;

typedef struct cj_call_form {
    const cj_kernel *kernel;
    size_t binding_count;
    uint64_t stored_shape;
    size_t slot_count;
    cj_call_slot *slots; /* the owner's */
} cj_call_form;

/* `values` are the call's, merged, one for each slot. */
void cj_call_record(cj_call_form *form, const cj_call *call, const cj_value *values);

static inline uint64_t cj_call_hash(const cj_call *call) {
    static const uint64_t spread = 0x9E3779B97F4A7C15; /* 2^64 over the golden ratio */
    uint64_t hash = ((uintptr_t)call->kernel + cj_stored_shape(call->stored)) * spread;
    for (size_t i = 0; i < call->binding_count; i++)
        hash = (hash + call->bindings[i].count) * spread;
    return hash >> 32;
}

/* Word by word, which compiles to a few instructions where memcmp is a call. */
static inline bool cj_same_but_for_data(const cj_binding *known, const cj_binding *given) {
    uint64_t differences = 0;
#pragma GCC unroll 8
    for (size_t at = offsetof(cj_binding, count); at < sizeof *known; at += sizeof differences) {
        uint64_t words[2];
        memcpy(&words[0], (const char *)known + at, sizeof *words);
        memcpy(&words[1], (const char *)given + at, sizeof *words);
        differences |= words[0] ^ words[1];
    }
    return differences == 0 && (given->data || given->count == 0) && given->name &&
           strcmp(known->name, given->name) == 0;
}

/* If the call has this form, gives a payload for each slot. */
static inline bool cj_call_match(const cj_call_form *form, const cj_call *call,
                                 cj_payload *payloads) {
    if (form->kernel != call->kernel || form->binding_count != call->binding_count ||
        form->stored_shape != cj_stored_shape(call->stored))
        return false;
    for (size_t i = 0; i < form->slot_count; i++) {
        const cj_call_slot *const slot = &form->slots[i];
        if (!slot->binding.name) {
            payloads[i] = cj_payload_of(&call->stored->values[slot->index]);
            continue;
        }
        const cj_binding *const given = &call->bindings[slot->index];
        if (!cj_same_but_for_data(&slot->binding, given))
            return false;
        payloads[i] = (cj_payload){given->data, 0, (uint32_t)given->count * given->element_size};
    }
    return true;
}

#endif
