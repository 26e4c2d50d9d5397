/* An image, and what it needs on the GPU. */
#ifndef CJ_GPU_RUNNABLE_H
#define CJ_GPU_RUNNABLE_H

#include "gpu/pool.h"
#include "gpu/state.h"

typedef struct cj_runnable {
    cj_image *image;
    cj_pool pool;
    cj_variable_set *variables; /* its shared ones, or null */
} cj_runnable;

/* Fills in the addresses of the image's pointers that lead to variables. */
void cj_variable_addresses(const cj_runnable *runnable, CUdeviceptr *addresses);

/* Gives the module that launches on this stream will use, loaded if need be. */
cj_status cj_preload(cj_gpu *gpu, cj_runnable *runnable, unsigned long long stream_id,
                     cj_module **module);

/* Frees all that it holds. */
void cj_runnable_retire(cj_gpu *gpu, cj_runnable *runnable);

#endif
