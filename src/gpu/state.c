#include "gpu/state.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/upload.h"

typedef struct variable {
    struct variable *next;
    cj_buffer *buffer;
    size_t bytes;
    uint64_t initial_hash;
    bool writable;
    char key[];
} variable;

struct cj_state {
    atomic_size_t references;
    atomic_bool captured;
    cj_gpu *gpu;
    pthread_mutex_t lock; /* no warm launch takes it */
    variable *variables;
};

cj_state *cj_state_new(cj_gpu *gpu) {
    cj_state *const state = calloc(1, sizeof *state);
    if (!state)
        return NULL;
    atomic_init(&state->references, 1);
    state->gpu = gpu;
    pthread_mutex_init(&state->lock, NULL);
    return state;
}

cj_state *cj_state_retain(cj_state *state) {
    atomic_fetch_add(&state->references, 1);
    return state;
}

void cj_state_release(cj_state *state) {
    if (!state || atomic_fetch_sub(&state->references, 1) != 1)
        return;
    for (variable *at = state->variables, *next = NULL; at; at = next) {
        next = at->next;
        if (state->captured)
            free(at->buffer);
        else
            cj_buffer_retire(state->gpu, at->buffer);
        free(at);
    }
    pthread_mutex_destroy(&state->lock);
    free(state);
}

void cj_state_note_capture(cj_state *state) {
    state->captured = true;
}

/* On a stream of its own, so that it neither waits for the caller's work nor joins a capture. */
static cj_status initialise(cj_gpu *gpu, const cj_declaration *declaration, CUdeviceptr address) {
    const cj_driver *const cu = gpu->cu;
    CUstream stream = NULL;
    CJ_TRY(cj_driver_check(cu, cu->cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING),
                           "create a stream"));
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    (void)cu->cuThreadExchangeStreamCaptureMode(&mode);
    cj_status status =
        cj_upload_tail(gpu, address, declaration->initial, 0, declaration->bytes, stream);
    if (status == CJ_OK)
        status = cj_driver_check(cu, cu->cuStreamSynchronize(stream), "initialise a variable");
    (void)cu->cuThreadExchangeStreamCaptureMode(&mode);
    (void)cu->cuStreamDestroy(stream);
    return status;
}

static cj_status add(cj_state *state, const cj_declaration *declaration, variable **added) {
    const size_t key_bytes = strlen(declaration->key) + 1;
    bool pushed = false;
    CJ_TRY(cj_gpu_enter(state->gpu, &pushed));
    variable *const made = calloc(1, sizeof *made + key_bytes);
    cj_status status =
        made ? cj_buffer_new(state->gpu, declaration->bytes, &made->buffer) : cj_fail_memory();
    if (status == CJ_OK)
        status = initialise(state->gpu, declaration, made->buffer->address);
    cj_gpu_leave(state->gpu, pushed);
    if (status != CJ_OK) {
        cj_buffer_retire(state->gpu, made ? made->buffer : NULL);
        free(made);
        return status;
    }
    made->bytes = declaration->bytes;
    made->initial_hash = declaration->initial_hash;
    memcpy(made->key, declaration->key, key_bytes);
    made->next = state->variables;
    *added = state->variables = made;
    return CJ_OK;
}

static cj_status fail_split(const cj_declaration *declaration, const variable *other) {
    cj_error_start("__device__ variable \"%s\" can be written, so a program has only one, but its ",
                   declaration->name);
    if (declaration->bytes == other->bytes)
        cj_error_append("initialiser depends on the shape; give it a fixed one, or make it const");
    else
        cj_error_append("size depends on the shape: %s bytes here and %s before; give it a fixed "
                        "size, or pass a pointer",
                        cj_digits(declaration->bytes).text, cj_digits(other->bytes).text);
    return CJ_ERROR_UNSUPPORTED;
}

static cj_status find(cj_state *state, const cj_declaration *declaration, CUdeviceptr *address) {
    variable *found = NULL;
    for (variable *at = state->variables; at; at = at->next) {
        if (strcmp(at->key, declaration->key) != 0)
            continue;
        if (at->bytes == declaration->bytes && at->initial_hash == declaration->initial_hash)
            found = at;
        else if (!declaration->constant && (at->writable || declaration->writable))
            return fail_split(declaration, at);
    }
    if (!found)
        CJ_TRY(add(state, declaration, &found));
    found->writable |= declaration->writable;
    *address = found->buffer->address;
    return CJ_OK;
}

cj_status cj_state_address(cj_state *state, const cj_declaration *declaration,
                           CUdeviceptr *address) {
    pthread_mutex_lock(&state->lock);
    const cj_status status = find(state, declaration, address);
    pthread_mutex_unlock(&state->lock);
    return status;
}
