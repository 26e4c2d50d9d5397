/* What a launch would read, at the moment when it runs. */
#include <stdlib.h>

#include "internal.h"

enum { MOST_FOLLOWED = 1024 };

static fake_bytes observe(const fake_bytes *live) {
    CUdeviceptr address = 0;
    if (live->size == sizeof address)
        memcpy(&address, live->data, sizeof address);
    note_use(address);
    const size_t size = bytes_from(address) < MOST_FOLLOWED ? bytes_from(address) : MOST_FOLLOWED;
    return (fake_bytes){live->name ? strdup(live->name) : NULL, duplicate(live->data, live->size),
                        live->size, size > 0 ? duplicate(on_host(address), size) : NULL, size};
}

static fake_bytes *observe_all(const fake_bytes *live, size_t count) {
    fake_bytes *const seen = resize(NULL, count, sizeof *seen);
    for (size_t i = 0; i < count; i++)
        seen[i] = observe(&live[i]);
    return seen;
}

void free_bytes(fake_bytes *list, size_t count) {
    for (size_t i = 0; i < count; i++) {
        free(list[i].name);
        free(list[i].data);
        free(list[i].pointee);
    }
    free(list);
}

void run_launch(const operation *work) {
    const struct CUmod_st *const module = work->function->module;
    state.stale_uses += module->unloaded;
    const fake_launch launch = {observe_all(work->params, work->param_count),
                                observe_all(module->constants, module->constant_count),
                                work->param_count, module->constant_count, module->device};
    if (state.run) {
        state.run(&launch);
        free_bytes(launch.params, launch.param_count);
        free_bytes(launch.constants, launch.constant_count);
        return;
    }
    state.launches = resize(state.launches, state.launch_count + 1, sizeof launch);
    state.launches[state.launch_count++] = launch;
}
