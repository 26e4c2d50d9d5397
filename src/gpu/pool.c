#include "gpu/pool.h"

void cj_pool_init(cj_pool *pool) {
    pthread_mutex_init(&pool->load_lock, NULL);
}

void cj_pool_retire(cj_gpu *gpu, cj_pool *pool) {
    for (size_t i = 0; i < CJ_OWN_MODULES + CJ_SHARED_MODULES; i++) {
        cj_module *const module = atomic_load(&pool->modules[i]);
        if (module)
            cj_gpu_retire(gpu, &module->retiree);
    }
    pthread_mutex_destroy(&pool->load_lock);
}

/* Returns the stream's module, or null, and the slot where it is or belongs. */
static cj_module *find(cj_pool *pool, unsigned long long stream, size_t *slot) {
    for (*slot = 0; *slot < CJ_OWN_MODULES; ++*slot) {
        cj_module *const module = atomic_load_explicit(&pool->modules[*slot], memory_order_acquire);
        if (!module || pool->owners[*slot] == stream)
            return module;
    }
    *slot += stream % CJ_SHARED_MODULES;
    return atomic_load_explicit(&pool->modules[*slot], memory_order_acquire);
}

static cj_status load(cj_gpu *gpu, cj_pool *pool, const cj_image *image, unsigned long long stream,
                      cj_module **module) {
    size_t slot = 0;
    *module = find(pool, stream, &slot);
    if (*module)
        return CJ_OK;
    CJ_TRY(cj_module_load(gpu, image, slot >= CJ_OWN_MODULES, module));
    if (slot < CJ_OWN_MODULES)
        pool->owners[slot] = stream;
    atomic_store_explicit(&pool->modules[slot], *module, memory_order_release);
    return CJ_OK;
}

cj_status cj_pool_get(cj_gpu *gpu, cj_pool *pool, const cj_image *image, CUstream stream,
                      bool capturing, cj_module **module) {
    /* Unlike handles, ids are never reused, and each thread's default stream has its own. */
    unsigned long long id = 0;
    if (image->upload_bytes > 0)
        CJ_TRY(cj_driver_check(gpu->cu, gpu->cu->cuStreamGetId(stream, &id), "use the stream"));
    size_t slot = 0;
    *module = find(pool, id, &slot);
    if (*module)
        return CJ_OK;
    /* A load waits for the GPU anyway, so this is the time to unload. A wait would end a capture.
     */
    if (!capturing)
        cj_gpu_drain(gpu);
    pthread_mutex_lock(&pool->load_lock);
    const cj_status status = load(gpu, pool, image, id, module);
    pthread_mutex_unlock(&pool->load_lock);
    return status;
}
