/* A lane is a line of launches that run in order, so each may reuse the memory of the one before.
 *
 * Each of the first streams has a lane to itself, where stream order is enough. Later streams share
 * further lanes, and order their launches with the lane's event. */
#include <stdlib.h>

#include "gpu/internal.h"

/* A buffer up to this size is not worth a wait for the GPU. */
enum { SMALL_BYTES = 1 << 20, CACHE_LINE = 64 };

void cj_lanes_init(cj_lanes *lanes) {
    for (uint32_t i = 0; i < CJ_LANES; i++) {
        pthread_mutex_init(&lanes->lanes[i].lock, NULL);
        lanes->lanes[i].bit = UINT32_C(1) << i;
        lanes->lanes[i].common = i >= CJ_OWN_LANES;
    }
}

static void empty(cj_gpu *gpu, cj_lane *lane) {
    cj_buffer_retire(gpu, lane->scratch);
    free(lane->staging);
    lane->scratch = NULL;
    lane->staging = NULL;
    lane->staging_bytes = 0;
}

void cj_lanes_destroy(cj_gpu *gpu, cj_lanes *lanes) {

    for (cj_lane *lane = lanes->lanes; lane < lanes->lanes + CJ_LANES; lane++) {
        empty(gpu, lane);
        cj_gpu_destroy_event(gpu, lane->done);
        pthread_mutex_destroy(&lane->lock);
    }
}

void cj_lanes_trim(cj_gpu *gpu, cj_lanes *lanes) {
    for (cj_lane *lane = lanes->lanes; lane < lanes->lanes + CJ_LANES; lane++) {
        if (pthread_mutex_trylock(&lane->lock) != 0)
            continue;
        if (lane->scratch && lane->scratch->bytes > SMALL_BYTES)
            empty(gpu, lane);
        pthread_mutex_unlock(&lane->lock);
    }
}

static cj_lane *lane_of(cj_lanes *lanes, unsigned long long stream_id) {
    for (size_t i = 0; i < CJ_OWN_LANES; i++) {
        unsigned long long owner = atomic_load_explicit(&lanes->owners[i], memory_order_relaxed);
        if ((owner == 0 &&
             atomic_compare_exchange_strong(&lanes->owners[i], &owner, stream_id + 1)) ||
            owner == stream_id + 1)
            return &lanes->lanes[i];
    }
    return &lanes->lanes[CJ_OWN_LANES + stream_id % (CJ_LANES - CJ_OWN_LANES)];
}

cj_status cj_lane_enter(const cj_gpu *gpu, cj_lanes *lanes, CUstream stream,
                        unsigned long long stream_id, cj_lane **lane) {
    cj_lane *const found = *lane = lane_of(lanes, stream_id);
    pthread_mutex_lock(&found->lock);
    CUresult result = CUDA_SUCCESS;
    if (!found->done) {
        CUevent done = NULL;
        result = gpu->cu->cuEventCreate(&done, CU_EVENT_DISABLE_TIMING);
        found->done = result == CUDA_SUCCESS ? done : NULL;
    } else if (found->common) {
        result = gpu->cu->cuStreamWaitEvent(stream, found->done, 0);
    }
    if (result != CUDA_SUCCESS)
        pthread_mutex_unlock(&found->lock);
    return cj_driver_check(gpu->cu, result, "order the launch");
}

void cj_lane_leave(const cj_gpu *gpu, cj_lane *lane, CUstream stream, bool watched) {
    if (watched || lane->common)
        cj_gpu_mark(gpu, lane->done, stream);
    pthread_mutex_unlock(&lane->lock);
}

cj_status cj_lanes_wait(const cj_gpu *gpu, const cj_lanes *lanes, uint32_t set, CUstream stream) {
    for (const cj_lane *lane = lanes->lanes; lane < lanes->lanes + CJ_LANES; lane++)
        if (set & lane->bit)
            CJ_TRY(cj_driver_check(gpu->cu, gpu->cu->cuStreamWaitEvent(stream, lane->done, 0),
                                   "order the launch"));
    return CJ_OK;
}

cj_status cj_lane_reserve(cj_gpu *gpu, cj_lane *lane, size_t bytes, size_t staging_bytes) {
    if (!lane->scratch || lane->scratch->bytes < bytes) {
        /* Sizes double while they are small, so what waits to be freed stays small too. */
        const bool large = lane->scratch && lane->scratch->bytes > SMALL_BYTES;
        empty(gpu, lane);
        if (large)
            cj_gpu_drain(gpu);
        CJ_TRY(cj_buffer_new(gpu, cj_buffer_size_for(bytes), &lane->scratch));
    }
    if (lane->staging_bytes >= staging_bytes)
        return CJ_OK;
    free(lane->staging);
    lane->staging = aligned_alloc(CACHE_LINE, cj_buffer_size_for(staging_bytes));
    lane->staging_bytes = lane->staging ? cj_buffer_size_for(staging_bytes) : 0;
    return lane->staging ? CJ_OK : cj_fail_memory();
}
