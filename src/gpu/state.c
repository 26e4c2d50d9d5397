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
    bool abandoned;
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

void cj_state_release(cj_state *state) {
    if (!state || atomic_fetch_sub(&state->references, 1) != 1)
        return;
    for (variable *at = state->variables, *next = NULL; at; at = next) {
        next = at->next;
        at->buffer->retiree.in_use = state->abandoned;
        cj_buffer_retire(state->gpu, at->buffer);
        free(at);
    }
    pthread_mutex_destroy(&state->lock);
    free(state);
}

cj_variable_set *cj_variable_set_new(cj_state *state, size_t count) {
    cj_variable_set *const set = calloc(1, sizeof *set + count * sizeof(cj_variable_storage *));
    if (!set)
        return NULL;
    atomic_init(&set->references, 1);
    atomic_fetch_add(&state->references, 1);
    set->state = state;
    set->count = count;
    return set;
}

cj_variable_set *cj_variable_set_retain(cj_variable_set *set) {
    if (set)
        atomic_fetch_add(&set->references, 1);
    return set;
}

void cj_variable_set_release(cj_variable_set *set) {
    if (!set || atomic_fetch_sub(&set->references, 1) != 1)
        return;
    for (size_t i = 0; i < set->count && set->storage[i]; i++)
        set->storage[i]->users--;
    cj_state_release(set->state);
    free(set);
}

void cj_variable_set_abandon(const cj_variable_set *set) {
    if (set)
        set->state->abandoned = true;
}

typedef struct start {
    cj_gpu *gpu;
    const cj_declaration *declaration;
    CUdeviceptr address;
} start;

static cj_status initialise(void *user, CUstream stream) {
    const start *const s = user;
    return cj_upload_tail(s->gpu, s->address, s->declaration->initial, 0, s->declaration->bytes,
                          stream);
}

static cj_status add(cj_state *state, const cj_declaration *declaration, variable **added) {
    const size_t key_bytes = strlen(declaration->key) + 1;
    bool pushed = false;
    CJ_TRY(cj_gpu_enter(state->gpu, &pushed));
    variable *const made = calloc(1, sizeof *made + key_bytes);
    cj_status status =
        made ? cj_buffer_new(state->gpu, declaration->bytes, &made->buffer) : cj_fail_memory();
    if (status == CJ_OK)
        status = cj_gpu_aside(state->gpu, initialise,
                              &(start){state->gpu, declaration, made->buffer->address});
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
    for (variable **link = &state->variables; *link;) {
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
