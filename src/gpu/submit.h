/* Sends a launch's values to their homes, and queues its kernel. */
#ifndef CJ_GPU_SUBMIT_H
#define CJ_GPU_SUBMIT_H

#include "gpu/globals.h"
#include "gpu/pool.h"
#include "gpu/state.h"

/* An image, and what it needs on the GPU. */
typedef struct cj_runnable {
    cj_image *image;
    cj_pool pool;
    cj_state *state;
    cj_variable_storage **variables; /* its shared ones, and then null */
} cj_runnable;

/* Fills in the addresses of the image's pointers that lead to variables. */
void cj_variable_addresses(const cj_runnable *runnable, CUdeviceptr *addresses);
/* Loads the module that launches on this stream will use. */
cj_status cj_preload(cj_gpu *gpu, cj_runnable *runnable, unsigned long long stream_id);
/* Frees all that it holds. */
void cj_runnable_retire(cj_gpu *gpu, cj_runnable *runnable);

/* The arguments and values have been checked against the image. */
cj_status cj_submit(cj_gpu *gpu, cj_globals *globals, cj_runnable *runnable,
                    const cj_launch_desc *desc, const cj_payload *values);

#endif
