/* The copies in global memory of stored values. There is one of each, for all kernels and streams.
 * When a value is gone, its buffer is a spare for the next. */
#include <stdlib.h>

#include "gpu/internal.h"

/* Up to here, a new buffer is better than a spare that other streams may still be reading. */
enum { FEW_SPARES = 32, FEW_SPARE_BYTES = 32 << 20 };

/* A value that is shorter than its constant may have a different tail in each program. */
typedef struct key {
    cj_blob *blob;
    uint64_t tail;
    uint32_t bytes;
} key;

typedef struct cj_resident {
    cj_retiree retiree;
    LIST_ENTRY(cj_resident) in_bucket;
    TAILQ_ENTRY(cj_resident) by_age;
    key key;
    _Atomic uint32_t readers; /* the lanes that are ordered after `filled` */

    pthread_mutex_t lock; /* for all below, while its value lives */
    cj_buffer *buffer;
    CUevent filled;
    uint32_t earlier; /* until it is filled: the lanes that may still use the buffer's old bytes */
} cj_resident;

void cj_residents_init(cj_residents *residents) {
    pthread_mutex_init(&residents->lock, NULL);
    TAILQ_INIT(&residents->by_age);
}

static void destroy(cj_gpu *gpu, cj_retiree *retiree, bool on_gpu) {
    cj_resident *const resident = (cj_resident *)retiree;
    if (resident->filled && on_gpu)
        (void)gpu->cu->cuEventDestroy(resident->filled);
    pthread_mutex_destroy(&resident->lock);
    free(resident);
}

static void unlist(cj_residents *residents, cj_resident *resident) {
    LIST_REMOVE(resident, in_bucket);
    TAILQ_REMOVE(&residents->by_age, resident, by_age);
    cj_blob_unwatch(resident->key.blob);
}

static bool retire(cj_gpu *gpu, cj_residents *residents, bool all) {
    bool any = false;
    for (cj_resident *at = TAILQ_FIRST(&residents->by_age), *next = NULL; at; at = next) {
        next = TAILQ_NEXT(at, by_age);
        if (!all && !cj_blob_is_gone(at->key.blob))
            continue;
        unlist(residents, at);
        cj_buffer_retire(gpu, at->buffer);
        cj_gpu_retire(gpu, &at->retiree);
        any = true;
    }
    return any;
}

void cj_residents_destroy(cj_gpu *gpu, cj_residents *residents) {
    (void)retire(gpu, residents, true);
    pthread_mutex_destroy(&residents->lock);
}

void cj_residents_trim(cj_gpu *gpu, cj_residents *residents) {
    pthread_mutex_lock(&residents->lock);
    (void)retire(gpu, residents, false);
    pthread_mutex_unlock(&residents->lock);
}

/* Prefers one that only this lane has used. Sets `*crowded` if there are too many to add another.
 */
static cj_resident *find_spare(const cj_residents *residents, size_t bytes, uint32_t lane,
                               bool *crowded) {
    const size_t most = 4 * cj_buffer_size_for(bytes);
    cj_resident *oldest = NULL;
    cj_resident *at = NULL;
    size_t count = 0;
    size_t total = 0;
    TAILQ_FOREACH (at, &residents->by_age, by_age) {
        if (!cj_blob_is_gone(at->key.blob))
            continue;
        const size_t size = at->buffer ? at->buffer->bytes : 0;
        const bool fits = size >= bytes && size <= most;
        if (fits && ((at->readers | at->earlier) & ~lane) == 0)
            return at;
        oldest = fits && !oldest ? at : oldest;
        count++;
        total += size;
    }
    *crowded = count >= FEW_SPARES || total >= FEW_SPARE_BYTES;
    return *crowded ? oldest : NULL;
}

/* Sets `*drain` if spares were retired to make room. */
static cj_resident *admit(cj_residents *residents, const cj_visitor *v, size_t bytes, bool *drain) {
    bool crowded = false;
    cj_resident *resident = find_spare(residents, bytes, v->lane->bit, &crowded);
    if (resident) {
        unlist(residents, resident);
        resident->earlier |= atomic_exchange(&resident->readers, 0);
        return resident;
    }
    *drain = crowded && retire(v->gpu, residents, false);
    resident = calloc(1, sizeof *resident);
    if (resident) {
        resident->retiree.destroy = destroy;
        pthread_mutex_init(&resident->lock, NULL);
    }
    return resident;
}

static cj_resident *find_or_admit(cj_residents *residents, const cj_visitor *v, key wanted,
                                  uint64_t generation) {
    bool drain = false;
    pthread_mutex_lock(&residents->lock);
    cj_resident *at = LIST_FIRST(&residents->buckets[generation % CJ_RESIDENT_BUCKETS]);
    while (at && (at->key.blob != wanted.blob || at->key.bytes != wanted.bytes ||
                  at->key.tail != wanted.tail))
        at = LIST_NEXT(at, in_bucket);
    if (!at && (at = admit(residents, v, wanted.bytes, &drain))) {
        at->key = wanted;
        cj_blob_watch(wanted.blob);
        LIST_INSERT_HEAD(&residents->buckets[generation % CJ_RESIDENT_BUCKETS], at, in_bucket);
        TAILQ_INSERT_TAIL(&residents->by_age, at, by_age);
    }
    pthread_mutex_unlock(&residents->lock);
    if (drain)
        cj_gpu_drain(v->gpu);
    return at;
}

static cj_status equip(cj_gpu *gpu, cj_resident *resident) {
    if (!resident->filled) {
        CUevent filled = NULL;
        CJ_TRY(cj_driver_check(gpu->cu, gpu->cu->cuEventCreate(&filled, CU_EVENT_DISABLE_TIMING),
                               "create an event"));
        resident->filled = filled;
    }
    return resident->buffer
               ? CJ_OK
               : cj_buffer_new(gpu, cj_buffer_size_for(resident->key.bytes), &resident->buffer);
}

static cj_status fill(const cj_visitor *v, cj_resident *resident, const cj_payload *value,
                      const void *initial) {
    CJ_TRY(equip(v->gpu, resident));
    CJ_TRY(cj_lanes_wait(v->gpu, v->lanes, resident->earlier & ~v->lane->bit, v->stream));
    /* If this fails half-way, the next try must come after it, and so after all that it waited for.
     */
    resident->earlier |= v->lane->bit;
    const CUdeviceptr to = resident->buffer->address;
    cj_status status = cj_upload_bytes(v->gpu, to, value->data, value->bytes, v->stream);
    if (status == CJ_OK)
        status = cj_upload_tail(v->gpu, to, initial, value->bytes, resident->key.bytes, v->stream);
    cj_gpu_mark(v->gpu, status == CJ_OK ? resident->filled : v->lane->done, v->stream);
    resident->earlier = status == CJ_OK ? 0 : resident->earlier;
    return status;
}

static cj_status join(const cj_visitor *v, cj_resident *resident, const cj_payload *value,
                      const void *initial) {
    const cj_driver *const cu = v->gpu->cu;
    pthread_mutex_lock(&resident->lock);
    const cj_status status =
        resident->readers == 0
            ? fill(v, resident, value, initial)
            : cj_driver_check(cu, cu->cuStreamWaitEvent(v->stream, resident->filled, 0),
                              "order the launch");
    if (status == CJ_OK)
        resident->readers |= v->lane->bit;
    pthread_mutex_unlock(&resident->lock);
    return status;
}

cj_status cj_resident_address(cj_residents *residents, const cj_visitor *visitor,
                              const cj_image *image, const cj_image_constant *constant,
                              const cj_payload *value, CUdeviceptr *address) {
    const key wanted = {cj_blob_of(value->data), cj_tail_hash(constant, value),
                        cj_global_bytes(constant, value)};
    cj_resident *const resident = find_or_admit(residents, visitor, wanted, value->generation);
    if (!resident)
        return cj_fail_memory();
    if (!(resident->readers & visitor->lane->bit))
        CJ_TRY(join(visitor, resident, value, cj_image_initial(image, constant)));
    *address = resident->buffer->address;
    return CJ_OK;
}
