/* A lane is a line of launches that run in order, so each may reuse the memory of the one before.
 *
 * Each of the first streams has a lane to itself, where stream order is enough. Later streams share
 * further lanes, and order their launches with the lane's event. The context must be current. */
#ifndef CJ_GPU_LANES_H
#define CJ_GPU_LANES_H

#include <pthread.h>

#include "gpu/buffer.h"

enum { CJ_OWN_LANES = 16, CJ_LANES = 24 };

typedef struct cj_lane {
    pthread_mutex_t lock; /* for all below; held from a launch's first copy until it is queued */
    uint32_t bit;         /* the lane, in a set of them */
    bool shared;
    /* After the latest launch that another stream may have to wait for. Set before the first. */
    CUevent done;
    cj_buffer *scratch;     /* for a launch's own tables */
    unsigned char *staging; /* where the host packs them */
    size_t staging_bytes;
} cj_lane;

typedef struct cj_lanes {
    _Atomic unsigned long long owners[CJ_OWN_LANES]; /* stream ids plus one, each written once */
    cj_lane lanes[CJ_LANES];
} cj_lanes;

/* `lanes` starts zeroed. */
void cj_lanes_init(cj_lanes *lanes);
void cj_lanes_destroy(cj_gpu *gpu, cj_lanes *lanes);
/* Retires the large buffers of the lanes that are not in use. */
void cj_lanes_trim(cj_gpu *gpu, cj_lanes *lanes);

/* Locks the stream's lane, and orders the stream after the lane's earlier launches. */
cj_status cj_lane_enter(const cj_gpu *gpu, cj_lanes *lanes, CUstream stream,
                        unsigned long long stream_id, cj_lane **lane);
/* With `watched`, other lanes can wait for all that the stream has been given. */
void cj_lane_leave(const cj_gpu *gpu, cj_lane *lane, CUstream stream, bool watched);

/* Makes the stream wait for the latest watched launch of each lane in the set. */
cj_status cj_lanes_wait(const cj_gpu *gpu, const cj_lanes *lanes, uint32_t set, CUstream stream);

/* Gives the scratch buffer and the staging at least these sizes. */
cj_status cj_lane_reserve(cj_gpu *gpu, cj_lane *lane, size_t bytes, size_t staging_bytes);

#endif
