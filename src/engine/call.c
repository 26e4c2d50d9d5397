#include "engine/call.h"

void cj_call_record(cj_call_form *form, const cj_call *call, const cj_value *values,
                    const cj_image *any) {
    form->kernel = call->kernel;
    form->binding_count = any ? ~call->binding_count : call->binding_count;
    form->set_shape = cj_stored_shape(call->set);
    form->stored_shape = cj_stored_shape(call->stored);
    for (size_t i = 0; i < form->slot_count; i++) {
        cj_call_slot *const slot = &form->slots[i];
        *slot = (cj_call_slot){.bytes = cj_payload_of(&values[i]).bytes,
                               .extra = cj_payload_of(&values[i]).extra,
                               .origin = values[i].origin,
                               .position = values[i].position};
        if (slot->origin != CJ_FROM_LAUNCH)
            continue;
        slot->binding = call->bindings[slot->position];
        slot->binding.name = values[i].name;
        slot->measure = slot->binding.form == CJ_FORM_ARRAY ? 0 : call->measures[slot->position];
    }
    const cj_image_constant *const constants = any ? cj_image_at(any, any->constants) : NULL;
    for (uint32_t i = 0; any && i < any->constant_count; i++) {
        const uint32_t at = constants[i].value;
        if (at < form->slot_count && values[at].unsized && constants[i].type.capacity == 0 &&
            values[at].origin == CJ_FROM_LAUNCH)
            form->slots[at].any_of = constants[i].type.element.size;
    }
}

uint64_t cj_call_hash_any(const cj_call *call) {
    uint64_t hash = (uintptr_t)call->kernel / sizeof(void *) + cj_stored_shape(call->set) +
                    cj_stored_shape(call->stored);
    for (size_t i = 0; i < call->binding_count; i++)
        hash = 31 * hash + (call->bindings[i].form == CJ_FORM_SCALAR ? call->measures[i] : 1);
    return hash ^ hash >> 32;
}

/* Whatever a full check might refuse does not match. */
static bool match_any_length(const cj_call_slot *slot, const cj_call *call, cj_payload *payload) {
    const cj_binding *const given = &call->bindings[slot->position];
    const bool ragged = given->form != CJ_FORM_ARRAY;
    if (!cj_same_fields(&slot->binding, given) || !given->name ||
        strcmp(slot->binding.name, given->name) != 0)
        return false;
    const uint64_t count = ragged ? call->measures[slot->position] : given->count;
    const uint64_t bytes = count * given->element_size;
    if (count > CJ_MAX_VALUE_BYTES || bytes > CJ_MAX_VALUE_BYTES ||
        (count > 0 && (!given->data || bytes == 0)) ||
        (given->element_size != slot->any_of && bytes % slot->any_of != 0))
        return false;
    const uint32_t packed = cj_packed_bytes((uint32_t)bytes, ragged, given->count);
    *payload =
        (cj_payload){given->data, ragged ? given : NULL, 0, packed, packed - (uint32_t)bytes};
    return true;
}

bool cj_call_match_any(const cj_call_form *form, const cj_call *call, cj_payload *payloads) {
    if (!cj_same_call(form, call, ~call->binding_count))
        return false;
    for (size_t i = 0; i < form->slot_count; i++) {
        const cj_call_slot *const slot = &form->slots[i];
        if (!(slot->any_of ? match_any_length(slot, call, &payloads[i])
                           : cj_slot_match(slot, call, &payloads[i])))
            return false;
    }
    return true;
}
