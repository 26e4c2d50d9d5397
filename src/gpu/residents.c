/* The copies in global memory of stored values. There is one of each, for all kernels and streams.
 * When a value is gone, its buffer is a spare for the next. */
#include <stdlib.h>

#include "gpu/internal.h"

enum {
    /* Up to here, a new buffer is better than a spare that other streams may still be reading. */
    FEW_SPARES = 32,
    FEW_SPARE_BYTES = 32 << 20,
    /* Beyond that many bytes or this many spares, they are worth a wait for the GPU. */
    MANY_SPARES = 1024,
    /* If this many new values do not use such spares up, none will. */
    PATIENCE = 256
};

/* A value that is shorter than its constant may have a different tail in each program. */
typedef struct key {
    uint64_t master, tail;
    uint32_t bytes;
} key;

typedef struct cj_resident {
    cj_retiree retiree;
    cj_index_node node;
    TAILQ_ENTRY(cj_resident) by_age;
    key key;
    uint64_t wanted;          /* the generation that launches have asked for last */
    _Atomic uint32_t readers; /* the lanes that are ordered after `filled` with that */

    pthread_mutex_t lock; /* for all below, while its value lives */
    cj_buffer *buffer;
    uint64_t generation; /* that the buffer holds, or 0 */
    CUevent filled;
    uint32_t earlier; /* until it is filled: the lanes that may still use the buffer's old bytes */
} cj_resident;

bool cj_residents_init(cj_residents *residents) {
    pthread_mutex_init(&residents->lock, NULL);
    TAILQ_INIT(&residents->live);
    TAILQ_INIT(&residents->spares);
    residents->gone = cj_inbox_new();
    return residents->gone && cj_index_init(&residents->by_master);
}

static void destroy(cj_gpu *gpu, cj_retiree *retiree, bool on_gpu) {
    cj_resident *const resident = (cj_resident *)retiree;
    if (resident->filled && on_gpu)
        (void)gpu->cu->cuEventDestroy(resident->filled);
    pthread_mutex_destroy(&resident->lock);
    free(resident);
}

/* ---- Spares. The caller of a static function holds the lock. ---- */

static size_t size_of(const cj_resident *resident) {
    return resident->buffer ? resident->buffer->bytes : 0;
}

static void add_spare(cj_residents *residents, cj_resident *resident) {
    cj_index_remove(&residents->by_master, &resident->node);
    TAILQ_REMOVE(&residents->live, resident, by_age);
    TAILQ_INSERT_TAIL(&residents->spares, resident, by_age);
    residents->spare_count++;
    residents->spare_bytes += size_of(resident);
}

static void remove_spare(cj_residents *residents, cj_resident *resident) {
    TAILQ_REMOVE(&residents->spares, resident, by_age);
    residents->spare_count--;
    residents->spare_bytes -= size_of(resident);
}

static void collect(cj_residents *residents) {
    for (cj_resident *resident = NULL; (resident = cj_inbox_take(residents->gone));)
        add_spare(residents, resident);
}

static void retire_spares(cj_gpu *gpu, cj_residents *residents) {
    for (cj_resident *at = NULL; (at = TAILQ_FIRST(&residents->spares));) {
        remove_spare(residents, at);
        cj_buffer_retire(gpu, at->buffer);
        cj_gpu_retire(gpu, &at->retiree);
    }
}

static bool is_crowded(const cj_residents *residents) {
    return residents->spare_count >= FEW_SPARES || residents->spare_bytes >= FEW_SPARE_BYTES;
}

static bool has_excess(const cj_residents *residents) {
    return residents->spare_count > MANY_SPARES || residents->spare_bytes > FEW_SPARE_BYTES;
}

void cj_residents_destroy(cj_gpu *gpu, cj_residents *residents) {
    while (!TAILQ_EMPTY(&residents->live))
        add_spare(residents, TAILQ_FIRST(&residents->live));
    retire_spares(gpu, residents);
    cj_inbox_close(residents->gone);
    cj_index_destroy(&residents->by_master);
    pthread_mutex_destroy(&residents->lock);
}

void cj_residents_trim(cj_gpu *gpu, cj_residents *residents) {
    pthread_mutex_lock(&residents->lock);
    collect(residents);
    retire_spares(gpu, residents);
    pthread_mutex_unlock(&residents->lock);
}

bool cj_residents_have_excess(cj_residents *residents) {
    pthread_mutex_lock(&residents->lock);
    collect(residents);
    const bool excess = has_excess(residents);
    pthread_mutex_unlock(&residents->lock);
    return excess;
}

/* Looks at the oldest few. It prefers one that only this lane has used, and takes another only if
 * there are too many to add to. */
static cj_resident *find_spare(const cj_residents *residents, size_t bytes, uint32_t lane) {
    const size_t most = 4 * cj_buffer_size_for(bytes);
    cj_resident *oldest = NULL;
    cj_resident *at = TAILQ_FIRST(&residents->spares);
    for (int left = 2 * FEW_SPARES; at && left > 0; at = TAILQ_NEXT(at, by_age), left--) {
        const bool fits = size_of(at) >= bytes && size_of(at) <= most;
        if (fits && ((at->readers | at->earlier) & ~lane) == 0)
            return at;
        oldest = fits && !oldest ? at : oldest;
    }
    return is_crowded(residents) ? oldest : NULL;
}

/* Gives null if none fits. Sets `*drain` if the others were retired. */
static cj_resident *take_spare(cj_residents *residents, const cj_visitor *v, size_t bytes,
                               bool *drain) {
    collect(residents);
    cj_resident *const spare = find_spare(residents, bytes, v->lane);
    if (spare)
        remove_spare(residents, spare);
    residents->crowded_for = has_excess(residents) ? residents->crowded_for + 1 : 0;
    *drain = spare ? residents->crowded_for > PATIENCE : is_crowded(residents);
    if (*drain)
        retire_spares(v->gpu, residents);
    return spare;
}

/* ---- Finding and filling ---- */

static cj_resident *new_resident(void) {
    cj_resident *const resident = calloc(1, sizeof *resident);
    if (resident) {
        resident->retiree.destroy = destroy;
        pthread_mutex_init(&resident->lock, NULL);
    }
    return resident;
}

__attribute__((noinline)) static cj_resident *admit(cj_residents *residents, const cj_visitor *v,
                                                    cj_master *master, key wanted, bool *drain) {
    cj_resident *const spare = take_spare(residents, v, wanted.bytes, drain);
    cj_resident *const resident = spare ? spare : new_resident();
    if (!resident)
        return NULL;
    resident->key = wanted;
    resident->wanted = resident->generation = 0;
    cj_index_add(&residents->by_master, &resident->node, wanted.master);
    TAILQ_INSERT_TAIL(&residents->live, resident, by_age);
    cj_notice *const notice = cj_notice_new(residents->gone, resident);
    if (notice)
        cj_master_watch(master, notice);
    else
        add_spare(residents, resident);
    return notice ? resident : NULL;
}

static cj_resident *find(const cj_residents *residents, key wanted) {
    cj_index_node *node = NULL;
    LIST_FOREACH (node, cj_index_chain_of(&residents->by_master, wanted.master), link) {
        cj_resident *const at = (cj_resident *)((char *)node - offsetof(cj_resident, node));
        if (node->key == wanted.master && at->key.bytes == wanted.bytes &&
            at->key.tail == wanted.tail)
            return at;
    }
    return NULL;
}

/* A master changes only between calls, so no launch of the generation before is still under way on
 * the host. */
static cj_resident *find_or_admit(cj_residents *residents, const cj_visitor *v, cj_master *master,
                                  key wanted) {
    bool drain = false;
    pthread_mutex_lock(&residents->lock);
    cj_resident *resident = find(residents, wanted);
    if (!resident)
        resident = admit(residents, v, master, wanted, &drain);
    if (resident && resident->wanted != master->generation) {
        resident->wanted = master->generation;
        resident->earlier |= atomic_exchange(&resident->readers, 0);
    }
    pthread_mutex_unlock(&residents->lock);
    if (drain)
        cj_gpu_drain(v->gpu);
    return resident;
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

/* After a failure, the parts that have changed can be sent again. */
static cj_status send(const cj_visitor *v, cj_resident *resident, const cj_payload *value,
                      const void *initial) {
    const CUdeviceptr to = resident->buffer->address;
    bool patched = false;
    CJ_TRY(cj_upload_changes(v->gpu, to, resident->generation, value, v->stream, &patched));
    if (!patched) {
        CJ_TRY(cj_upload_bytes(v->gpu, to, value->data, value->bytes, v->stream));
        CJ_TRY(cj_upload_tail(v->gpu, to, initial, value->bytes, resident->key.bytes, v->stream));
    }
    resident->generation = value->generation;
    return CJ_OK;
}

static cj_status fill(const cj_visitor *v, cj_resident *resident, const cj_payload *value,
                      const void *initial) {
    CJ_TRY(equip(v->gpu, resident));
    CJ_TRY(cj_lanes_wait(v->gpu, &v->gpu->globals->lanes, resident->earlier & ~v->lane, v->stream));
    /* If this fails half-way, the next try must come after it, and so after all that it waited for.
     */
    resident->earlier |= v->lane;
    const cj_status status = send(v, resident, value, initial);
    cj_gpu_mark(v->gpu, status == CJ_OK ? resident->filled : v->seat->done, v->stream);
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
        resident->readers |= v->lane;
    pthread_mutex_unlock(&resident->lock);
    return status;
}

cj_status cj_resident_address(cj_residents *residents, const cj_visitor *visitor,
                              const cj_image *image, const cj_image_constant *constant,
                              const cj_payload *value, CUdeviceptr *address) {
    cj_master *const master = cj_master_of(value->data);
    const key wanted = {master->id, cj_tail_hash(constant, value),
                        cj_global_bytes(constant, value)};
    cj_resident *const resident = find_or_admit(residents, visitor, master, wanted);
    if (!resident)
        return cj_fail_memory();
    if (!(resident->readers & visitor->lane))
        CJ_TRY(join(visitor, resident, value, cj_image_initial(image, constant)));
    *address = resident->buffer->address;
    return CJ_OK;
}
