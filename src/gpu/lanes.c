/* A lane is a line of launches that run in order, so each may reuse the memory of the one before.
 * Each is the item of a seat, which says whose line it is. */
#include <stdlib.h>

#include "gpu/internal.h"

/* A buffer up to this size is not worth a wait for the GPU. */
enum { SMALL_BYTES = 1 << 20, CACHE_LINE = 64 };

void cj_lanes_init(cj_lanes *lanes) {
    cj_seats_init(&lanes->seats, CJ_OWN_LANES, CJ_LANES);
    for (uint32_t i = 0; i < CJ_LANES; i++)
        lanes->lanes[i].bit = UINT32_C(1) << i;
}

static void empty(cj_gpu *gpu, cj_lane *lane) {
    cj_buffer_retire(gpu, lane->scratch);
    free(lane->staging);
    lane->scratch = NULL;
    lane->staging = NULL;
    lane->staging_bytes = 0;
    lane->slot_count = 0;
}

void cj_lanes_empty(cj_gpu *gpu, cj_lanes *lanes) {
    for (cj_lane *lane = lanes->lanes; lane < lanes->lanes + CJ_LANES; lane++)
        empty(gpu, lane);
}

void cj_lanes_trim(cj_gpu *gpu, cj_lanes *lanes) {
    for (size_t i = 0; lanes->seats.list[i]; i++) {
        cj_seat *const seat = lanes->seats.list[i];
        cj_lane *const lane = seat->item;
        if (pthread_mutex_trylock(&seat->lock) != 0)
            continue;
        if (lane->scratch && lane->scratch->bytes > SMALL_BYTES)
            empty(gpu, lane);
        pthread_mutex_unlock(&seat->lock);
    }
}

static cj_status lane_at(const cj_seeker *seeker, uint32_t index, void **item) {
    *item = &seeker->gpu->globals->lanes.lanes[index];
    return CJ_OK;
}

cj_status cj_lane_claim(cj_gpu *gpu, CUstream stream, unsigned long long id, cj_seat **seat) {
    return cj_seat_claim(&gpu->globals->lanes.seats,
                         &(cj_seeker){gpu, stream, id, lane_at, NULL, false}, seat);
}

cj_status cj_lanes_wait(const cj_gpu *gpu, const cj_lanes *lanes, uint32_t set, CUstream stream) {
    for (size_t i = 0; lanes->seats.list[i]; i++)
        if (set & lanes->lanes[i].bit)
            CJ_TRY(cj_driver_check(
                gpu->cu, gpu->cu->cuStreamWaitEvent(stream, lanes->seats.list[i]->done, 0),
                "order the launch"));
    return CJ_OK;
}

void cj_lanes_finish(const cj_gpu *gpu, const cj_lanes *lanes) {
    for (size_t i = 0; lanes->seats.list[i]; i++)
        (void)gpu->cu->cuEventSynchronize(lanes->seats.list[i]->done);
}

bool cj_lanes_have_finished(const cj_gpu *gpu, const cj_lanes *lanes) {
    size_t i = 0;
    while (lanes->seats.list[i] && cj_gpu_has_passed(gpu, lanes->seats.list[i]->done))
        i++;
    return !lanes->seats.list[i];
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
    lane->slot_count = 0;
    free(lane->staging);
    lane->staging = aligned_alloc(CACHE_LINE, cj_buffer_size_for(staging_bytes));
    lane->staging_bytes = lane->staging ? cj_buffer_size_for(staging_bytes) : 0;
    return lane->staging ? CJ_OK : cj_fail_memory();
}
