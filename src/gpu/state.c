#include "gpu/state.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/upload.h"

typedef struct variable {
    cj_variable_storage storage;
    struct variable *next;
    cj_buffer *buffer;
    size_t bytes;
    uint64_t meaning;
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
    made->storage.address = made->buffer->address;
    made->bytes = declaration->bytes;
    made->meaning = declaration->meaning;
    memcpy(made->key, declaration->key, key_bytes);
    made->next = state->variables;
    *added = state->variables = made;
    return CJ_OK;
}

/* A read-only table may differ for each shape, and must go with that shape's variants. */
static void sweep(cj_state *state) {
    for (variable **link = &state->variables; *link && !state->captured;) {
        variable *const at = *link;
        if (at->writable || at->storage.users > 0) {
            link = &at->next;
            continue;
        }
        *link = at->next;
        cj_buffer_retire(state->gpu, at->buffer);
        free(at);
    }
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

static cj_status find(cj_state *state, const cj_declaration *declaration,
                      cj_variable_storage **storage) {
    variable *found = NULL;
    for (variable *at = state->variables; at; at = at->next) {
        if (strcmp(at->key, declaration->key) != 0)
            continue;
        if (at->bytes == declaration->bytes && at->meaning == declaration->meaning)
            found = at;
        else if (!declaration->constant && (at->writable || declaration->writable))
            return fail_split(declaration, at);
    }
    if (!found) {
        sweep(state);
        CJ_TRY(add(state, declaration, &found));
    }
    found->writable |= declaration->writable && !declaration->constant;
    found->storage.users++;
    *storage = &found->storage;
    return CJ_OK;
}

cj_status cj_state_use(cj_state *state, const cj_declaration *declaration,
                       cj_variable_storage **storage) {
    pthread_mutex_lock(&state->lock);
    const cj_status status = find(state, declaration, storage);
    pthread_mutex_unlock(&state->lock);
    return status;
}
