#include "engine/call.h"

void cj_call_record(cj_call_form *form, const cj_call *call, const cj_value *values) {
    form->kernel = call->kernel;
    form->binding_count = call->binding_count;
    form->set_shape = cj_stored_shape(call->set);
    form->stored_shape = cj_stored_shape(call->stored);
    for (size_t i = 0; i < form->slot_count; i++) {
        cj_call_slot *const slot = &form->slots[i];
        *slot = (cj_call_slot){.bytes = cj_payload_of(&values[i]).bytes,
                               .origin = values[i].origin,
                               .position = values[i].position};
        if (slot->origin != CJ_FROM_LAUNCH)
            continue;
        slot->binding = call->bindings[slot->position];
        slot->binding.name = values[i].name;
        slot->measure = slot->binding.form == CJ_FORM_ARRAY ? 0 : call->measures[slot->position];
    }
}
