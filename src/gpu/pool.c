#include "gpu/pool.h"

void cj_pool_init(cj_pool *pool) {
    pthread_mutex_init(&pool->load_lock, NULL);
}

void cj_pool_retire(cj_gpu *gpu, cj_pool *pool) {
    for (size_t i = 0; i < CJ_OWN_MODULES + CJ_SHARED_MODULES; i++)
        cj_module_release(gpu, atomic_load(&pool->modules[i]));
    pthread_mutex_destroy(&pool->load_lock);
}

static cj_status load(cj_gpu *gpu, cj_pool *pool, const cj_image *image, unsigned long long stream,
                      cj_module **module) {
    size_t slot = 0;
    *module = cj_pool_find(pool, stream, &slot);
    if (*module)
        return CJ_OK;
    CJ_TRY(cj_module_load(gpu, image, slot >= CJ_OWN_MODULES, module));
    if (slot < CJ_OWN_MODULES)
        pool->owners[slot] = stream;
    atomic_store_explicit(&pool->modules[slot], *module, memory_order_release);
    return CJ_OK;
}

cj_status cj_pool_load(cj_gpu *gpu, cj_pool *pool, const cj_image *image, unsigned long long stream,
                       cj_module **module) {
    pthread_mutex_lock(&pool->load_lock);
    const cj_status status = load(gpu, pool, image, stream, module);
    pthread_mutex_unlock(&pool->load_lock);
    return status;
}
