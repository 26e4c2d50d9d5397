/* The copies in global memory of stored values. There is one of each, for all kernels and streams.
 * When a value is gone, its buffer is a spare for the next. The context must be current. */
#ifndef CJ_GPU_RESIDENTS_H
#define CJ_GPU_RESIDENTS_H

#include <sys/queue.h>

#include "build/image.h"
#include "gpu/lanes.h"

enum { CJ_RESIDENT_BUCKETS = 256 };

typedef struct cj_residents {
    pthread_mutex_t lock; /* never held across a call to the driver */
    LIST_HEAD(, cj_resident) buckets[CJ_RESIDENT_BUCKETS]; /* by generation */
    TAILQ_HEAD(, cj_resident) by_age;
} cj_residents;

/* `residents` starts zeroed. */
void cj_residents_init(cj_residents *residents);
void cj_residents_destroy(cj_gpu *gpu, cj_residents *residents);
/* Retires the spares. */
void cj_residents_trim(cj_gpu *gpu, cj_residents *residents);

/* A launch that holds a lane. It must leave that watched. */
typedef struct cj_visitor {
    cj_gpu *gpu;
    const cj_lanes *lanes;
    const cj_lane *lane;
    CUstream stream;
} cj_visitor;

/* Gives the address of a stored value, which the caller keeps alive until it has left its lane.
 * The stream's later work may read it. */
cj_status cj_resident_address(cj_residents *residents, const cj_visitor *visitor,
                              const cj_image *image, const cj_image_constant *constant,
                              const cj_payload *value, CUdeviceptr *address);

#endif
