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
    pthread_mutex_t load_lock;
    /* A slot is written once, after its owner. */
    _Atomic(cj_module *) modules[CJ_OWN_MODULES + CJ_SHARED_MODULES];
    unsigned long long owners[CJ_OWN_MODULES];
} cj_pool;

/* `pool` starts zeroed. */
void cj_pool_init(cj_pool *pool);
void cj_pool_retire(cj_gpu *gpu, cj_pool *pool);

/* Loads the module if need be. The context must be current. */
cj_status cj_pool_get(cj_gpu *gpu, cj_pool *pool, const cj_image *image, CUstream stream,
                      bool capturing, cj_module **module);

#endif
