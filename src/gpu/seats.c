/* A bank or a lane's buffer is overwritten by each launch, so it serves one stream at a time. A
 * seat says which, and lets another stream take over.
 *
 * The driver does not say when a stream is destroyed, and its handle must not be used after that.
 * So a launch leaves an event behind, which tells when the seat is free. That takes time, so a
 * stream that has kept one of the first `own` seats for long leaves none. Such a seat is free after
 * the next wait for all the GPU's work. The other seats always have an event to wait for. */
#include <stdlib.h>

#include "gpu/internal.h"

enum { LONG_LIVED = 64 }; /* launches */

static void destroy(cj_gpu *gpu, cj_retiree *retiree, bool on_gpu) {
    cj_seat *const seat = (cj_seat *)retiree;
    if (seat->done && on_gpu)
        (void)gpu->cu->cuEventDestroy(seat->done);
    pthread_mutex_destroy(&seat->lock);
    free(seat);
}

void cj_seats_init(cj_seats *seats, uint32_t own, uint32_t most) {
    pthread_mutex_init(&seats->lock, NULL);
    seats->own = own;
    seats->most = most;
}

void cj_seats_retire(cj_gpu *gpu, cj_seats *seats) {
    for (size_t i = 0; seats->list[i]; i++)
        cj_gpu_retire(gpu, &seats->list[i]->retiree);
    pthread_mutex_destroy(&seats->lock);
}

void cj_seat_record(const cj_gpu *gpu, cj_seat *seat, CUstream stream) {
    cj_gpu_mark(gpu, seat->done, stream);
    seat->unrecorded = 0;
    if (seat->to_record > 0 && seat->is_own && gpu->frees_wait)
        seat->to_record--;
}

static uint32_t count_seats(const cj_seats *seats) {
    uint32_t count = 0;
    while (seats->list[count])
        count++;
    return count;
}

static void give(cj_seat *seat, unsigned long long id) {
    seat->owner = id;
    seat->to_record = seat->done ? LONG_LIVED : 0;
    seat->unrecorded = 0;
}

static cj_status equip(cj_seat *seat, const cj_seeker *seeker, uint32_t index, uint32_t own) {
    const cj_driver *const cu = seeker->gpu->cu;
    seat->is_own = index < own;
    if (!seeker->is_lasting || !seat->is_own)
        CJ_TRY(cj_driver_check(cu, cu->cuEventCreate(&seat->done, CU_EVENT_DISABLE_TIMING),
                               "create an event"));
    const cj_status status = seeker->make_item(seeker, index, &seat->item);
    if (status != CJ_OK && seat->done)
        (void)cu->cuEventDestroy(seat->done);
    return status;
}

static cj_status add(cj_seats *seats, const cj_seeker *seeker, uint32_t index) {
    cj_seat *const seat = calloc(1, sizeof *seat);
    const cj_status status = seat ? equip(seat, seeker, index, seats->own) : cj_fail_memory();
    if (status != CJ_OK) {
        free(seat);
        return status;
    }
    seat->retiree.destroy = destroy;
    pthread_mutex_init(&seat->lock, NULL);
    give(seat, seeker->id);
    seats->list[index] = seat;
    return CJ_OK;
}

static bool take_if_free(cj_seat *seat, const cj_seeker *seeker) {
    if (!seat->done || pthread_mutex_trylock(&seat->lock) != 0)
        return false;
    const bool is_free = seat->unrecorded ? cj_gpu_has_finished(seeker->gpu, seat->unrecorded)
                                          : cj_gpu_has_passed(seeker->gpu, seat->done);
    if (is_free)
        give(seat, seeker->id);
    pthread_mutex_unlock(&seat->lock);
    return is_free;
}

static cj_status queue_for(cj_seat *seat, const cj_seeker *seeker) {
    const cj_driver *const cu = seeker->gpu->cu;
    pthread_mutex_lock(&seat->lock);
    const CUresult result = cu->cuStreamWaitEvent(seeker->stream, seat->done, 0);
    if (result == CUDA_SUCCESS)
        give(seat, seeker->id);
    pthread_mutex_unlock(&seat->lock);
    return cj_driver_check(cu, result, "order the launch");
}

/* No stream loses its seat until there is one that it can always queue for. The last seats are
 * taken first, so that streams which take turns leave the first ones alone. */
static cj_status find_place(cj_seats *seats, const cj_seeker *seeker) {
    const uint32_t count = count_seats(seats);
    const bool can_queue = count > seats->own;
    for (uint32_t i = count; can_queue && i > 0; i--)
        if (take_if_free(seats->list[i - 1], seeker))
            return CJ_OK;
    if (count < seats->most && seeker->make_item)
        return add(seats, seeker, count);
    return can_queue
               ? queue_for(seats->list[seats->own + seeker->id % (count - seats->own)], seeker)
               : CJ_OK;
}

static bool has_seat(const cj_seats *seats, unsigned long long id) {
    size_t i = 0;
    while (seats->list[i] && seats->list[i]->owner != id)
        i++;
    return seats->list[i] != NULL;
}

/* Owners change only under the list's lock, so the seat is still the stream's when it is locked. */
cj_status cj_seat_claim(cj_seats *seats, const cj_seeker *seeker, cj_seat **seat) {
    CJ_TRY(cj_check_stream(seeker->gpu, seeker->stream));
    pthread_mutex_lock(&seats->lock);
    const cj_status status = has_seat(seats, seeker->id) ? CJ_OK : find_place(seats, seeker);
    *seat = status == CJ_OK ? cj_seat_find(seats, seeker->id) : NULL;
    pthread_mutex_unlock(&seats->lock);
    return status;
}

cj_status cj_seat_reserve(cj_seats *seats, const cj_seeker *seeker) {
    pthread_mutex_lock(&seats->lock);
    const uint32_t count = count_seats(seats);
    const cj_status status =
        count == seats->most || has_seat(seats, seeker->id) ? CJ_OK : add(seats, seeker, count);
    pthread_mutex_unlock(&seats->lock);
    return status;
}
