/* What a launch would read, at the moment when it runs. */
#include <stdlib.h>

#include "internal.h"

enum { MOST_FOLLOWED = 1024, GARBLED_FROM = 512 };

/* A block may end inside a window, which then keeps only the bytes that were sent. */
static CUresult take_block(CUfunction function, void **extra, fake_bytes **params) {
    if (extra[0] != CU_LAUNCH_PARAM_BUFFER_POINTER || extra[2] != CU_LAUNCH_PARAM_BUFFER_SIZE ||
        extra[4] != CU_LAUNCH_PARAM_END || function->param_count == 0)
        return CUDA_ERROR_INVALID_VALUE;
    const fake_param *const last = &function->params[function->param_count - 1];
    const size_t sent = state.short_blocks == FAKE_SHORT_OVERRUN ? last->offset + last->size
                                                                 : *(const size_t *)extra[3];
    const bool is_short = sent < last->offset + last->size;
    if (sent <= last->offset || sent > last->offset + last->size ||
        (is_short && (!function->has_window || state.short_blocks == FAKE_SHORT_REFUSED)))
        return CUDA_ERROR_INVALID_VALUE;
    unsigned char *const block = duplicate(extra[1], sent);
    if (is_short && state.short_blocks == FAKE_SHORT_GARBLED && sent > GARBLED_FROM)
        memset(block + GARBLED_FROM, 0xA5, sent - GARBLED_FROM);
    *params = resize(NULL, function->param_count, sizeof **params);
    for (size_t i = 0; i < function->param_count; i++) {
        const fake_param *const param = &function->params[i];
        const size_t size = param == last ? sent - last->offset : param->size;
        (*params)[i] = (fake_bytes){.data = duplicate(block + param->offset, size), .size = size};
    }
    free(block);
    return CUDA_SUCCESS;
}

CUresult take_params(CUfunction function, void **pointers, void **extra, fake_bytes **params) {
    if (extra)
        return pointers ? CUDA_ERROR_INVALID_VALUE : take_block(function, extra, params);
    *params = resize(NULL, function->param_count, sizeof **params);
    for (size_t i = 0; i < function->param_count; i++)
        (*params)[i] = (fake_bytes){.data = duplicate(pointers[i], function->params[i].size),
                                    .size = function->params[i].size};
    return CUDA_SUCCESS;
}

static fake_bytes observe(const fake_bytes *live, const fake_bytes *window) {
    CUdeviceptr address = 0;
    if (live->size == sizeof address)
        memcpy(&address, live->data, sizeof address);
    note_use(address);
    fake_bytes seen = {.name = live->name ? strdup(live->name) : NULL,
                       .data = duplicate(live->data, live->size),
                       .size = live->size,
                       .rides =
                           window && address % CJ_VECTOR_BYTES == 1 && address <= window->size};
    const size_t size = seen.rides ? window->size - (address - 1) : bytes_from(address);
    if (size == 0)
        return seen;
    seen.live = seen.rides ? window->data + (address - 1) : on_host(address);
    seen.pointee_size = size < MOST_FOLLOWED ? size : MOST_FOLLOWED;
    seen.pointee = duplicate(seen.live, seen.pointee_size);
    return seen;
}

static fake_bytes *observe_all(const fake_bytes *live, size_t count, const fake_bytes *window) {
    fake_bytes *const seen = resize(NULL, count, sizeof *seen);
    for (size_t i = 0; i < count; i++)
        seen[i] = observe(&live[i], window);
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

static void play_window_check(const operation *work) {
    const struct CUmod_st *const module = work->function->module;
    const fake_bytes *const window = &work->params[1];
    uint64_t at = 0;
    uint32_t word = 0;
    memcpy(&at, work->params[0].data, sizeof at);
    if (at + sizeof word <= window->size)
        memcpy(&word, window->data + at, sizeof word);
    for (size_t i = 0; i < module->variable_count; i++)
        if (strcmp(module->variables[i].name, CJ_CHECK_SUM) == 0)
            *(uint32_t *)module->variables[i].data += word;
}

void run_launch(const operation *work) {
    const struct CUmod_st *const module = work->function->module;
    state.stale_uses += module->unloaded;
    if (strcmp(work->function->name, CJ_CHECK_KERNEL) == 0) {
        play_window_check(work);
        return;
    }
    const size_t count = work->param_count - work->function->has_window;
    const fake_bytes *const window = work->function->has_window ? &work->params[count] : NULL;
    const fake_launch launch = {observe_all(work->params, count, window),
                                observe_all(module->constants, module->constant_count, NULL),
                                count,
                                module->constant_count,
                                module->device,
                                window ? work->function->params[count].size : 0,
                                window ? window->size : 0,
                                work->blocks};
    if (state.run) {
        state.run(&launch);
        free_bytes(launch.params, launch.param_count);
        free_bytes(launch.constants, launch.constant_count);
        return;
    }
    state.launches = resize(state.launches, state.launch_count + 1, sizeof launch);
    state.launches[state.launch_count++] = launch;
}
