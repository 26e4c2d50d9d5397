#include "gpu/runnable.h"

#include <stdlib.h>

void cj_variable_addresses(const cj_runnable *runnable, CUdeviceptr *addresses) {
    const cj_image *const image = runnable->image;
    for (uint32_t i = image->global_count; i < image->pointer_count; i++)
        addresses[i] = runnable->variables->storage[i - image->global_count]->address;
}

cj_status cj_preload(cj_gpu *gpu, cj_runnable *runnable, unsigned long long stream_id,
                     cj_module **module) {
    const cj_image *const image = runnable->image;
    bool pushed = false;
    CJ_TRY(cj_gpu_enter(gpu, &pushed));
    const cj_status status =
        cj_pool_load(gpu, &runnable->pool, image, image->upload_count > 0 ? stream_id : 0, module);
    cj_gpu_leave(gpu, pushed);
    return status;
}

void cj_runnable_retire(cj_gpu *gpu, cj_runnable *runnable) {
    cj_pool_retire(gpu, &runnable->pool);
    cj_variable_set_release(runnable->variables);
    free(runnable->image);
}
