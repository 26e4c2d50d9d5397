/* The storage of one program's __device__ variables. All its modules are given these addresses. */
#include <stdlib.h>

#include "gpu/internal.h"

typedef struct variable {
    cj_variable_storage storage;
    struct variable *next;
    cj_buffer *buffer;
    size_t bytes;
    uint64_t meaning;
    bool writable;
    char key[];
} variable;

struct cj_variable_store {
    atomic_size_t references;
    atomic_bool abandoned;
    cj_gpu *gpu;
    pthread_mutex_t lock; /* no warm launch takes it */
    variable *variables;
    cj_shared *shared; /* a list */
};

cj_variable_store *cj_variable_store_new(cj_gpu *gpu) {
    cj_variable_store *const store = calloc(1, sizeof *store);
    if (!store)
        return NULL;
    atomic_init(&store->references, 1);
    store->gpu = gpu;
    pthread_mutex_init(&store->lock, NULL);
    return store;
}

void cj_variable_store_release(cj_variable_store *store) {
    if (!store || atomic_fetch_sub(&store->references, 1) != 1)
        return;
    for (variable *at = store->variables, *next = NULL; at; at = next) {
        next = at->next;
        at->buffer->retiree.in_use = store->abandoned;
        cj_buffer_retire(store->gpu, at->buffer);
        free(at);
    }
    cj_shared_retire(store->gpu, store->shared, store->abandoned);
    pthread_mutex_destroy(&store->lock);
    free(store);
}

cj_status cj_variable_store_share(cj_variable_store *store, const cj_image *image,
                                  cj_shared **shared) {
    pthread_mutex_lock(&store->lock);
    const cj_status status = cj_shared_get(store->gpu, &store->shared, image, shared);
    pthread_mutex_unlock(&store->lock);
    return status;
}

cj_shared *cj_variable_store_shared(cj_variable_store *store) {
    pthread_mutex_lock(&store->lock);
    cj_shared *const first = store->shared;
    pthread_mutex_unlock(&store->lock);
    return first;
}

cj_variable_set *cj_variable_set_new(cj_variable_store *store, size_t count) {
    cj_variable_set *const set = calloc(1, sizeof *set + count * sizeof(cj_variable_storage *));
    if (!set)
        return NULL;
    atomic_init(&set->references, 1);
    atomic_fetch_add(&store->references, 1);
    set->store = store;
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
    cj_variable_store_release(set->store);
    free(set);
}

void cj_variable_set_abandon(const cj_variable_set *set) {
    if (set)
        set->store->abandoned = true;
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

static cj_status add(cj_variable_store *store, const cj_declaration *declaration,
                     variable **added) {
    const size_t key_bytes = strlen(declaration->key) + 1;
    bool pushed = false;
    CJ_TRY(cj_gpu_enter(store->gpu, &pushed));
    variable *const made = calloc(1, sizeof *made + key_bytes);
    cj_status status =
        made ? cj_buffer_new(store->gpu, declaration->bytes, &made->buffer) : cj_fail_memory();
    if (status == CJ_OK)
        status = cj_gpu_aside(store->gpu, initialise,
                              &(start){store->gpu, declaration, made->buffer->address});
    cj_gpu_leave(store->gpu, pushed);
    if (status != CJ_OK) {
        cj_buffer_retire(store->gpu, made ? made->buffer : NULL);
        free(made);
        return status;
    }
    made->storage.address = made->buffer->address;
    made->bytes = declaration->bytes;
    made->meaning = declaration->meaning;
    memcpy(made->key, declaration->key, key_bytes);
    made->next = store->variables;
    *added = store->variables = made;
    return CJ_OK;
}

/* A read-only table may differ for each shape, and must go with that shape's variants. */
static void sweep(cj_variable_store *store) {
    for (variable **link = &store->variables; *link;) {
        variable *const at = *link;
        if (at->writable || at->storage.users > 0) {
            link = &at->next;
            continue;
        }
        *link = at->next;
        at->buffer->retiree.in_use = store->abandoned;
        cj_buffer_retire(store->gpu, at->buffer);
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

static cj_status find(cj_variable_store *store, const cj_declaration *declaration,
                      cj_variable_storage **storage) {
    variable *found = NULL;
    for (variable *at = store->variables; at; at = at->next) {
        if (strcmp(at->key, declaration->key) != 0)
            continue;
        if (at->bytes == declaration->bytes && at->meaning == declaration->meaning)
            found = at;
        else if (!declaration->constant && (at->writable || declaration->writable))
            return fail_split(declaration, at);
    }
    if (!found) {
        sweep(store);
        CJ_TRY(add(store, declaration, &found));
    }
    found->writable |= declaration->writable && !declaration->constant;
    found->storage.users++;
    *storage = &found->storage;
    return CJ_OK;
}

cj_status cj_variable_store_use(cj_variable_store *store, const cj_declaration *declaration,
                                cj_variable_storage **storage) {
    pthread_mutex_lock(&store->lock);
    const cj_status status = find(store, declaration, storage);
    pthread_mutex_unlock(&store->lock);
    return status;
}
