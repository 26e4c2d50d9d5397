/* What the files of this folder share. Past the first part, the context must be current. */
#ifndef CJ_GPU_INTERNAL_H
#define CJ_GPU_INTERNAL_H

#include <sys/queue.h>

#include "gpu/gpu.h"

/* ---- The context, and the queue through which all that lives in it is retired ---- */

/* Embedded in whatever launches in flight may still use. */
typedef struct cj_retiree {
    struct cj_retiree *next;
    bool is_module;
    bool in_use; /* by a graph that outlives the engine */
    /* Runs with the context current. It frees only host memory unless `on_gpu`. */
    void (*destroy)(cj_gpu *gpu, struct cj_retiree *retiree, bool on_gpu);
} cj_retiree;

/* Makes the context current, until cj_gpu_leave() with the same `pushed`. */
static inline cj_status cj_gpu_enter(const cj_gpu *gpu, bool *pushed) {
    CUcontext current = NULL;
    *pushed = false;
    if (gpu->cu->cuCtxGetCurrent(&current) == CUDA_SUCCESS && current == gpu->context)
        return CJ_OK;
    CJ_TRY(cj_driver_check(gpu->cu, gpu->cu->cuCtxPushCurrent(gpu->context),
                           "enter the GPU's context"));
    *pushed = true;
    return CJ_OK;
}

static inline void cj_gpu_leave(const cj_gpu *gpu, bool pushed) {
    CUcontext popped = NULL;
    if (pushed)
        (void)gpu->cu->cuCtxPopCurrent(&popped);
}

/* In its default mode, the driver lets an allocation, a wait or a query end the captures of all
 * threads. Between these two it does not. */
static inline CUstreamCaptureMode cj_gpu_relax(const cj_gpu *gpu) {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    (void)gpu->cu->cuThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

static inline void cj_gpu_unrelax(const cj_gpu *gpu, CUstreamCaptureMode mode) {
    (void)gpu->cu->cuThreadExchangeStreamCaptureMode(&mode);
}

/* Waits for a stream, and ends no capture. */
static inline CUresult cj_gpu_wait(const cj_gpu *gpu, CUstream stream) {
    const CUstreamCaptureMode mode = cj_gpu_relax(gpu);
    const CUresult result = gpu->cu->cuStreamSynchronize(stream);
    cj_gpu_unrelax(gpu, mode);
    return result;
}

/* Runs `work` with a stream of its own, and waits for that. So it neither waits for the caller's
 * work nor joins a capture. The context must be current. */
cj_status cj_gpu_aside(const cj_gpu *gpu, cj_status (*work)(void *user, CUstream stream),
                       void *user);

/* Ignores null. */
void cj_gpu_destroy_event(const cj_gpu *gpu, CUevent event);

/* Records the event. Failing that it waits for the stream, so that whoever waits for the event is
 * still behind. */
static inline void cj_gpu_mark(const cj_gpu *gpu, CUevent event, CUstream stream) {
    if (gpu->cu->cuEventRecord(event, stream) != CUDA_SUCCESS)
        (void)cj_gpu_wait(gpu, stream);
}

/* Never waits, and calls nothing in the driver. */
void cj_gpu_retire(cj_gpu *gpu, cj_retiree *retiree);

/* ---- Device memory that the library owns, and copies to it in stream order ---- */

typedef struct cj_buffer {
    cj_retiree retiree;
    CUdeviceptr address;
    size_t bytes;
} cj_buffer;

/* What to allocate for this many bytes, so that similar sizes can reuse it. */
size_t cj_buffer_size_for(size_t bytes);

/* If the GPU is full, it drains the retirement queue and tries again. */
cj_status cj_buffer_new(cj_gpu *gpu, size_t bytes, cj_buffer **buffer);
/* Ignores null. */
void cj_buffer_retire(cj_gpu *gpu, cj_buffer *buffer);

/* They differ under capture, where the host's bytes are written once and aside. */
typedef struct cj_streams {
    CUstream from_host, from_device;
} cj_streams;

/* `from` must be pageable memory, which the driver has read by the time it returns. The caller's
 * own might be pinned, and read later. */
cj_status cj_upload_bytes(cj_gpu *gpu, CUdeviceptr to, const void *from, size_t bytes,
                          CUstream stream);

/* Writes what follows the first `from` bytes of an initial value. Null stands for zeros. */
cj_status cj_upload_tail(cj_gpu *gpu, CUdeviceptr to, const void *initial, size_t from,
                         size_t bytes, CUstream stream);

/* Writes the whole constant from a value in device memory. */
cj_status cj_upload_from_device(cj_gpu *gpu, CUdeviceptr to, const cj_image *image,
                                const cj_image_constant *constant, const cj_payload *value,
                                cj_streams streams);

/* ---- Modules: each is one loaded copy of an image, with a constant bank of its own ---- */

typedef struct cj_bank_slot {
    CUdeviceptr address;
    uint64_t generation; /* of the stored value that is there, or 0 */
} cj_bank_slot;

struct cj_module {
    cj_retiree retiree;
    CUmodule handle;
    CUfunction function;
    atomic_size_t references;
    atomic_size_t shared_limit; /* the dynamic shared memory that it is known to allow */

    pthread_mutex_t lock; /* for all below; held from an upload to its launch */
    CUevent done;         /* after the latest launch, if streams share this module */
    bool packed;          /* the bank is laid out as the image says, so a copy may span constants */
    unsigned char *staging;
    cj_bank_slot slots[]; /* one for each of the image's constants */
};

/* Gives one reference. The last release retires it. Retaining ignores null. */
cj_status cj_module_load(cj_gpu *gpu, const cj_image *image, bool common, cj_module **module);
cj_module *cj_module_retain(cj_module *module);

static inline bool cj_slot_holds(const cj_bank_slot *slot, const cj_payload *value) {
    return value->generation != 0 && value->generation == slot->generation;
}

/* Whether the bank holds all these values already. The caller holds the lock. */
static inline bool cj_module_is_current(const cj_module *module, const cj_image *image,
                                        const cj_payload *values) {
    const cj_image_constant *const constants = cj_image_constants(image);
    for (uint32_t i = image->param_count; i < image->param_count + image->upload_count; i++)
        if (!cj_slot_holds(&module->slots[i], &values[constants[i].value]))
            return false;
    return true;
}

/* Queues copies of the values that the bank does not hold yet. The caller holds the lock. */
cj_status cj_module_upload(cj_gpu *gpu, cj_module *module, const cj_image *image,
                           const cj_payload *values, cj_streams streams);

/* Gives all the image's payloads. `extras` has its pointers, and room for its sizes. */
void cj_add_extras(const cj_image *image, const cj_payload *values, CUdeviceptr *extras,
                   cj_payload *all);

/* Fills in the addresses of the image's pointers that lead to variables. */
void cj_variable_addresses(const cj_runnable *runnable, CUdeviceptr *addresses);

/* An image with nothing to upload has one module for all streams. */
static inline unsigned long long cj_pool_key(const cj_image *image, unsigned long long stream_id) {
    return image->upload_count > 0 ? stream_id : 0;
}

/* Returns the stream's module, or null, and the slot where it is or belongs. */
static inline cj_module *cj_pool_find(cj_pool *pool, unsigned long long stream, size_t *slot) {
    for (*slot = 0; *slot < CJ_OWN_MODULES; ++*slot) {
        cj_module *const module = atomic_load_explicit(&pool->modules[*slot], memory_order_acquire);
        if (!module || pool->owners[*slot] == stream)
            return module;
    }
    *slot += stream % CJ_COMMON_MODULES;
    return atomic_load_explicit(&pool->modules[*slot], memory_order_acquire);
}

/* Loads the stream's module, unless another thread just has. The context must be current. */
cj_status cj_pool_load(cj_gpu *gpu, cj_pool *pool, const cj_image *image, unsigned long long stream,
                       cj_module **module);

/* These three ignore null. */
cj_variable_set *cj_variable_set_retain(cj_variable_set *set);
void cj_variable_set_release(cj_variable_set *set);
/* A graph may go on using the storage, so it is never freed. */
void cj_variable_set_abandon(const cj_variable_set *set);

/* ---- Lanes: see lanes.c ---- */

enum { CJ_OWN_LANES = 16, CJ_LANES = 24 };

typedef struct cj_lane {
    pthread_mutex_t lock; /* for all below; held from a launch's first copy until it is queued */
    uint32_t bit;         /* the lane, in a set of them */
    bool common;          /* to several streams */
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

/* ---- Residents: the copies of stored values in global memory ---- */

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

/* ---- What captured launches read ---- */

typedef struct cj_captures {
    pthread_mutex_t lock; /* for the rest, and held while a capture is prepared */
    LIST_HEAD(, cj_hold) holds;
    LIST_HEAD(, cj_held) kept; /* stored values, which captures share */
    uint64_t releases_seen;
} cj_captures;

/* `captures` starts zeroed. */
void cj_captures_init(cj_captures *captures);
/* Retires what no graph holds any longer. */
void cj_captures_collect(cj_gpu *gpu, cj_captures *captures);
/* What a graph still holds then lasts until the context ends. */
void cj_captures_destroy(cj_gpu *gpu, cj_captures *captures);

typedef struct cj_capture {
    const cj_runnable *runnable;
    CUstream stream; /* which is being captured */
    const cj_payload *values;
    CUdeviceptr *extras; /* with room for the image's, and its variables filled in */
    cj_payload *all;     /* gets all the image's payloads */
    /* Comes as the variant's one module, or null if the image has a bank to fill. It then becomes
     * one that holds the values. */
    cj_module *module;
} cj_capture;

cj_status cj_capture_prepare(cj_gpu *gpu, cj_captures *captures, cj_capture *capture);

/* ---- The global home ---- */

typedef struct cj_globals {
    cj_lanes lanes;
    cj_residents residents;
    cj_captures captures;
} cj_globals;

/* Null if memory runs out. */
cj_globals *cj_globals_new(void);
/* These retire memory: all of it, or what is idle and worth giving back. */
void cj_globals_free(cj_gpu *gpu);
void cj_globals_trim(cj_gpu *gpu);

/* Queues the copies, and gives an address for each of the image's tables in global memory. Sets
 * `*watched` if the lane must be left so. The context must be current. */
cj_status cj_globals_send(cj_gpu *gpu, cj_lane *lane, CUstream stream, const cj_image *image,
                          const cj_payload *values, CUdeviceptr *addresses, bool *watched);

#endif
