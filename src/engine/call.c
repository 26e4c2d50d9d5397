#include "engine/call.h"

void cj_call_record(cj_call_form *form, const cj_call *call, const cj_value *values) {
    form->kernel = call->kernel;
    form->binding_count = call->binding_count;
    form->stored_shape = cj_stored_shape(call->stored);
    for (uint32_t i = 0, stored = 0; i < form->slot_count; i++) {
        if (values[i].generation == 0) {
            form->slots[i] = (cj_call_slot){call->bindings[values[i].position], values[i].position};
            form->slots[i].binding.name = values[i].name;
            continue;
        }
        while (call->stored->values[stored].id != values[i].id)
            stored++;
        form->slots[i] = (cj_call_slot){.index = stored};
    }
}
