/* The modules loaded from one image, and which of them serves which stream.
 *
 * A module's bank is shared by all its launches. So each of the first streams gets a module to
 * itself, where stream order alone keeps uploads and launches apart. Later streams share further
 * modules, and order their launches with an event. An image with no bound constant in the bank
 * needs only one module. */
#ifndef CJ_GPU_POOL_H
#define CJ_GPU_POOL_H

#include "gpu/module.h"

enum { CJ_OWN_MODULES = 8, CJ_SHARED_MODULES = 8 };

typedef struct cj_pool {
    /* A slot is written once, after its owner. */
    _Atomic(cj_module *) modules[CJ_OWN_MODULES + CJ_SHARED_MODULES];
    unsigned long long owners[CJ_OWN_MODULES]; /* stream ids */
    pthread_mutex_t load_lock;
} cj_pool;

/* `pool` starts zeroed. */
void cj_pool_init(cj_pool *pool);
void cj_pool_retire(cj_gpu *gpu, cj_pool *pool);

/* Returns the stream's module, or null, and the slot where it is or belongs. */
static inline cj_module *cj_pool_find(cj_pool *pool, unsigned long long stream, size_t *slot) {
    for (*slot = 0; *slot < CJ_OWN_MODULES; ++*slot) {
        cj_module *const module = atomic_load_explicit(&pool->modules[*slot], memory_order_acquire);
        if (!module || pool->owners[*slot] == stream)
            return module;
    }
    *slot += stream % CJ_SHARED_MODULES;
    return atomic_load_explicit(&pool->modules[*slot], memory_order_acquire);
}

/* Loads the stream's module, unless another thread just has. The context must be current. */
cj_status cj_pool_load(cj_gpu *gpu, cj_pool *pool, const cj_image *image, unsigned long long stream,
                       cj_module **module);

#endif
