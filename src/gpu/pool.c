/* The modules loaded from one image. A module's bank is shared by all its launches, so each module
 * is the item of a seat. An image with no bound constant in the bank needs only one module. */
#include <stdlib.h>

#include "gpu/internal.h"

enum { OWN_MODULES = 8, MOST_MODULES = 16 };

void cj_runnable_init(cj_runnable *runnable) {
    static _Atomic uint64_t last_id;
    runnable->id = ++last_id;
    cj_seats_init(&runnable->pool.seats, OWN_MODULES, MOST_MODULES);
}

void cj_runnable_retire(cj_gpu *gpu, cj_runnable *runnable) {
    cj_pool *const pool = &runnable->pool;
    cj_module_release(gpu, pool->only);
    for (size_t i = 0; pool->seats.list[i]; i++)
        cj_module_release(gpu, pool->seats.list[i]->item);
    cj_seats_retire(gpu, &pool->seats);
    cj_variable_set_release(runnable->variables);
    free(runnable->image);
}

cj_status cj_fail_frozen(void) {
    return cj_fail(CJ_ERROR_NOT_READY, "the engine is frozen, and this variant is not ready for "
                                       "this stream; call cj_warm with that .stream first");
}

static cj_status load_only(cj_gpu *gpu, cj_runnable *runnable) {
    cj_pool *const pool = &runnable->pool;
    pthread_mutex_lock(&pool->seats.lock);
    cj_module *module = pool->only;
    const cj_status status =
        module ? CJ_OK
               : cj_module_load(gpu, runnable->image,
                                runnable->variables ? runnable->variables->shared : NULL, &module);
    pool->only = module;
    if (runnable->image->extra_count == 0 && gpu->frees_wait)
        pool->direct = module;
    pthread_mutex_unlock(&pool->seats.lock);
    return status;
}

cj_status cj_pool_only(cj_gpu *gpu, cj_runnable *runnable, cj_module **module) {
    if (!runnable->pool.only)
        CJ_TRY(gpu->frozen ? cj_fail_frozen() : load_only(gpu, runnable));
    *module = runnable->pool.only;
    return CJ_OK;
}

static cj_status load_item(const cj_seeker *seeker, uint32_t index, void **item) {
    (void)index;
    cj_module *module = NULL;
    CJ_TRY(cj_module_load(seeker->gpu, seeker->user, NULL, &module));
    *item = module;
    return CJ_OK;
}

cj_status cj_pool_claim(cj_gpu *gpu, cj_runnable *runnable, CUstream stream, unsigned long long id,
                        cj_seat **seat) {
    const cj_seeker seeker = {gpu,
                              stream,
                              id,
                              gpu->frozen ? NULL : load_item,
                              runnable->image,
                              .is_lasting = !stream || stream == CU_STREAM_LEGACY};
    CJ_TRY(cj_seat_claim(&runnable->pool.seats, &seeker, seat));
    return *seat ? CJ_OK : cj_fail_frozen();
}

cj_status cj_pool_load(cj_gpu *gpu, cj_runnable *runnable, unsigned long long stream_id) {
    const cj_seeker seeker = {gpu, NULL, stream_id, load_item, runnable->image, false};
    return runnable->image->upload_count > 0 && !runnable->image->shared_module
               ? cj_seat_reserve(&runnable->pool.seats, &seeker)
               : load_only(gpu, runnable);
}

cj_status cj_preload(cj_gpu *gpu, cj_runnable *runnable, unsigned long long stream_id) {
    bool pushed = false;
    CJ_TRY(cj_gpu_enter(gpu, &pushed));
    cj_status status = cj_pool_load(gpu, runnable, stream_id);
    if (status == CJ_OK && runnable->image->upload_count > 0 && runnable->image->shared_module)
        status = cj_shared_admit(gpu, runnable->variables->shared, stream_id);
    cj_gpu_leave(gpu, pushed);
    return status;
}

cj_module *cj_pool_any(const cj_pool *pool) {
    return pool->only ? pool->only : pool->seats.list[0]->item;
}
