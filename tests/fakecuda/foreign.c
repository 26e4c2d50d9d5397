/* The driver's state, for tests in other languages. */
#include "internal.h"

void fake_set_devices(int count) {
    state.devices = count;
}

static void ignore(const fake_launch *launch) {
    (void)launch;
}

void fake_forget_launches(bool keep) {
    for (size_t i = 0; i < state.launch_count; i++) {
        free_bytes(state.launches[i].params, state.launches[i].param_count);
        free_bytes(state.launches[i].constants, state.launches[i].constant_count);
    }
    state.launch_count = 0;
    state.run = keep ? NULL : ignore;
}

size_t fake_launch_count(void) {
    return state.launch_count;
}

const void *fake_param_bytes(size_t launch, size_t index, size_t *size) {
    if (index >= state.launches[launch].param_count)
        return NULL;
    *size = state.launches[launch].params[index].size;
    return state.launches[launch].params[index].data;
}

const void *fake_constant_bytes(size_t launch, const char *name, size_t *size) {
    const fake_bytes *const constants = state.launches[launch].constants;
    for (size_t i = 0; i < state.launches[launch].constant_count; i++)
        if (strcmp(constants[i].name, name) == 0) {
            *size = constants[i].size;
            return constants[i].data;
        }
    return NULL;
}

int fake_live_resources(void) {
    return state.modules + state.buffers + state.context_references;
}
