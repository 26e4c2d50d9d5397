/* The global home: puts a launch's tables in device memory, and gives their addresses. */
#ifndef CJ_GPU_GLOBALS_H
#define CJ_GPU_GLOBALS_H

#include "gpu/capture.h"
#include "gpu/residents.h"

typedef struct cj_globals {
    cj_lanes lanes;
    cj_residents residents;
    cj_captures captures;
} cj_globals;

/* `globals` starts zeroed. */
void cj_globals_init(cj_globals *globals);
/* These retire memory: all of it, or what is idle and worth giving back. */
void cj_globals_destroy(cj_gpu *gpu, cj_globals *globals);
void cj_globals_trim(cj_gpu *gpu, cj_globals *globals);

/* Queues the copies, and gives an address for each of the image's tables in global memory. Sets
 * `*watched` if the lane must be left so. The context must be current. */
cj_status cj_globals_send(cj_gpu *gpu, cj_globals *globals, cj_lane *lane, CUstream stream,
                          const cj_image *image, const cj_payload *values, CUdeviceptr *addresses,
                          bool *watched);

#endif
