/* What the files of this folder share. A function that calls the driver needs the context
 * to be current, unless it enters it. */
#ifndef CJ_GPU_INTERNAL_H
#define CJ_GPU_INTERNAL_H

#include <sys/queue.h>

#include "gpu/gpu.h"

/* ---- Indexes: hash tables that grow, of nodes that their users embed ---- */

typedef struct cj_index_node {
    LIST_ENTRY(cj_index_node) link;
    uint64_t key;
} cj_index_node;

LIST_HEAD(cj_index_chain, cj_index_node);

typedef struct cj_index {
    struct cj_index_chain *chains;
    size_t count;
    unsigned shift; /* there are 2 to the power of 64 less this chains */
} cj_index;

/* False if memory runs out. */
bool cj_index_init(cj_index *index);
void cj_index_destroy(cj_index *index);

static inline struct cj_index_chain *cj_index_chain_of(const cj_index *index, uint64_t key) {
    static const uint64_t spread = 0x9E3779B97F4A7C15; /* 2^64 over the golden ratio */
    return &index->chains[key * spread >> index->shift];
}

/* Several nodes may have one key. If memory runs out, the chains just get longer. */
void cj_index_add(cj_index *index, cj_index_node *node, uint64_t key);
void cj_index_remove(cj_index *index, cj_index_node *node);

/* ---- Notices: how an engine learns that a value or a graph is gone ---- */

/* It lasts until its engine has closed it and all its notices are posted. */
typedef struct cj_inbox cj_inbox;

typedef struct cj_notice {
    struct cj_notice *next;
    cj_inbox *inbox;
    void *subject;
} cj_notice;

/* These two give null if memory runs out. */
cj_inbox *cj_inbox_new(void);
cj_notice *cj_notice_new(cj_inbox *inbox, void *subject);
/* Ignores null. */
void cj_inbox_close(cj_inbox *inbox);

/* Each notice must be posted once. This takes no lock, and calls nothing in the driver. */
void cj_notice_post(cj_notice *notice);
/* Gives the subject of a posted notice, or null. One thread at a time may call it. */
void *cj_inbox_take(cj_inbox *inbox);

/* ---- Masters ---- */

/* Has the notice posted when the master is freed. Only an owner may call it. */
void cj_master_watch(cj_master *master, cj_notice *notice);

/* Brings a copy of an earlier generation up to date, by the parts that have changed since. If it is
 * of another master, or too old, this queues nothing and sets `*patched` to false. */
cj_status cj_upload_changes(cj_gpu *gpu, CUdeviceptr to, uint64_t generation,
                            const cj_payload *value, CUstream stream, bool *patched);

/* ---- The context ---- */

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

/* Whether all that the event stands for is known to have finished. It ends no capture. */
bool cj_gpu_has_passed(const cj_gpu *gpu, CUevent event);

/* Refuses a stream that cannot run the context's modules. */
cj_status cj_check_stream(const cj_gpu *gpu, CUstream stream);
/* Those that the stream's kernels run on: the GPU's, or a green context's share. */
cj_status cj_stream_multiprocessors(const cj_gpu *gpu, CUstream stream, size_t *count);

/* ---- The queue through which all that lives in the context is retired: see retire.c ---- */

/* Embedded in whatever launches in flight may still use. */
typedef struct cj_retiree {
    struct cj_retiree *next;
    bool is_module;
    bool in_use; /* by work that the engine cannot wait for, so it lasts until the context ends */
    /* Runs with the context current. It frees only host memory unless `on_gpu`. */
    void (*destroy)(cj_gpu *gpu, struct cj_retiree *retiree, bool on_gpu);
} cj_retiree;

/* Never waits, and calls nothing in the driver. */
void cj_gpu_retire(cj_gpu *gpu, cj_retiree *retiree);

/* Drains the queue. Modules that it cannot wait for last until the context ends. */
void cj_gpu_drain_for_good(cj_gpu *gpu);

/* False after a device reset. The old handles and addresses may then be someone else's. */
bool cj_gpu_is_alive(const cj_gpu *gpu);

/* Sets `frees_wait`, unless that is known. It may wait for the GPU. */
void cj_gpu_check_frees(cj_gpu *gpu);
/* The same for `short_windows_work`, with the check kernel of a module that has a window. */
cj_status cj_gpu_check_windows(cj_gpu *gpu, CUmodule module, size_t window_bytes);

/* These two note that all earlier work has finished, where they show that. The second ends every
 * capture. */
CUresult cj_gpu_free_memory(cj_gpu *gpu, CUdeviceptr address);
CUresult cj_gpu_wait_for_all(cj_gpu *gpu);

/* Waits for the launches that left no event. It ends no capture. */
cj_status cj_gpu_finish_unrecorded(cj_gpu *gpu);

/* Whether all the work has finished that was queued when `waits_begun` had this value. */
static inline bool cj_gpu_has_finished(const cj_gpu *gpu, uint64_t waits_begun) {
    return gpu->waits_done > waits_begun;
}

/* ---- Seats: see seats.c ---- */

typedef struct cj_seat {
    cj_retiree retiree;
    void *item;                       /* a module or a lane */
    _Atomic unsigned long long owner; /* a stream's id; it changes only under the lock */
    CUevent done;                     /* null if the owner keeps the seat for good */
    bool is_own;

    pthread_mutex_t
        lock;           /* for the rest and the item; held from a launch's first copy to its end */
    uint32_t to_record; /* launches that must still record `done` */
    /* 0 if `done` follows the latest launch, and else the GPU's `waits_begun` after that. */
    uint64_t unrecorded;
} cj_seat;

/* A stream that needs a seat. */
typedef struct cj_seeker {
    cj_gpu *gpu;
    CUstream stream;
    unsigned long long id;
    /* Makes the item of a new seat. If this is null, no seat may be added. */
    cj_status (*make_item)(const struct cj_seeker *seeker, uint32_t index, void **item);
    const void *user;
    bool is_lasting; /* it ends only with the context, and is never to be watched */
} cj_seeker;

/* `seats` starts zeroed. */
void cj_seats_init(cj_seats *seats, uint32_t own, uint32_t most);
/* The items are the caller's to free. */
void cj_seats_retire(cj_gpu *gpu, cj_seats *seats);

/* Locks the seat that the stream has, or gives null. */
static inline cj_seat *cj_seat_find(cj_seats *seats, unsigned long long id) {
    _Atomic(cj_seat *) *at = seats->list;
    cj_seat *seat = NULL;
    while ((seat = *at++) && seat->owner != id)
        continue;
    if (!seat)
        return NULL;
    pthread_mutex_lock(&seat->lock);
    if (seat->owner == id)
        return seat;
    pthread_mutex_unlock(&seat->lock);
    return NULL;
}

/* Gives the stream a seat, locked, and orders the stream after the seat's earlier launches. It
 * gives null only where one would have to be added, and none may. */
cj_status cj_seat_claim(cj_seats *seats, const cj_seeker *seeker, cj_seat **seat);
/* Adds a seat for the stream's later launches, if it has none and there is room. */
cj_status cj_seat_reserve(cj_seats *seats, const cj_seeker *seeker);

void cj_seat_record(const cj_gpu *gpu, cj_seat *seat, CUstream stream);

/* With `watched`, the seat's event follows all that the stream has been given. */
static inline void cj_seat_leave(const cj_gpu *gpu, cj_seat *seat, CUstream stream, bool watched) {
    if (watched || seat->to_record > 0)
        cj_seat_record(gpu, seat, stream);
    else
        seat->unrecorded = gpu->waits_begun;
    pthread_mutex_unlock(&seat->lock);
}

/* ---- Device memory that the library owns, and copies to it in stream order ---- */

typedef struct cj_buffer {
    cj_retiree retiree;
    CUdeviceptr address;
    size_t bytes;
} cj_buffer;

/* What to allocate for this many bytes, so that similar sizes can reuse it. */
size_t cj_buffer_size_for(size_t bytes);

/* If the GPU is full, it gives back what is idle and tries again. */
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

/* A call to the driver takes about as long as sending this many more bytes. */
enum { CJ_BYTES_A_CALL = 16 << 10 };

/* Joins the copies of pieces that lie alike on the host and on the GPU, where the gaps are small.
 * The host's bytes in each gap must be right for the GPU too. */
typedef struct cj_batch {
    cj_gpu *gpu;
    CUstream stream;
    CUdeviceptr to;
    const unsigned char *from;
    size_t bytes; /* that are still to be sent */
} cj_batch;

static inline cj_status cj_batch_send(cj_batch *batch) {
    const size_t bytes = batch->bytes;
    batch->bytes = 0;
    return bytes > 0 ? cj_upload_bytes(batch->gpu, batch->to, batch->from, bytes, batch->stream)
                     : CJ_OK;
}

/* The piece lies after those that are still to be sent. */
static inline cj_status cj_batch_add(cj_batch *batch, CUdeviceptr to, const unsigned char *from,
                                     size_t bytes) {
    if (batch->bytes == 0 || to - (batch->to + batch->bytes) > CJ_BYTES_A_CALL) {
        CJ_TRY(cj_batch_send(batch));
        batch->to = to;
        batch->from = from;
    }
    batch->bytes = to + bytes - batch->to;
    return CJ_OK;
}

/* A short value is followed by its constant's tail: the rest of the initial value, or zeros. The
 * last `*tail_bytes` of the constant's `bytes` hold that already. This gives how many to write from
 * the start, and notes what will then be left. Nothing reads past a ragged value, so what follows
 * that may be anything. */
static inline uint32_t cj_bytes_to_write(uint32_t *tail_bytes, uint32_t bytes,
                                         const cj_payload *value) {
    const uint32_t before = *tail_bytes;
    *tail_bytes = value->bytes < bytes ? bytes - value->bytes : 0;
    return bytes - (before < *tail_bytes ? before : *tail_bytes);
}

/* Writes what follows the first `from` bytes of an initial value. Null stands for zeros. */
cj_status cj_upload_tail(cj_gpu *gpu, CUdeviceptr to, const void *initial, size_t from,
                         size_t bytes, CUstream stream);

/* Writes a value in device memory, and then its tail, up to `bytes` in all. */
cj_status cj_upload_from_device(cj_gpu *gpu, CUdeviceptr to, const cj_image *image,
                                const cj_image_constant *constant, const cj_payload *value,
                                size_t bytes, cj_streams streams);

/* ---- Modules: each is one loaded copy of an image, with a constant bank of its own ---- */

typedef struct cj_bank_slot {
    CUdeviceptr address;
    uint64_t generation; /* of the stored value that is there, or 0 */
    uint32_t tail_bytes; /* for cj_bytes_to_write(), both in the bank and in the staging */
} cj_bank_slot;

struct cj_module {
    cj_retiree retiree;
    CUmodule handle;
    bool borrowed; /* the handle is a shared module's */
    CUfunction function;
    atomic_size_t references;
    atomic_size_t shared_limit; /* the dynamic shared memory that it is known to allow */
    /* Of each argument in the parameters, and then of the first slot. Null unless launches may send
     * a short window. */
    uint32_t *arg_offsets;

    /* The rest is under its seat's lock. */
    bool packed; /* the bank is laid out as the image says, so a copy may span constants */
    unsigned char *staging;
    uint64_t turn; /* if it is borrowed: the shared module's `turns` after its latest launch */
    cj_bank_slot slots[]; /* one for each of the image's constants */
};

/* Gives one reference. The last release retires it. Retaining ignores null. A load waits for the
 * GPU anyway, so it first destroys what is retired. With `shared`, it borrows that instead. */
cj_status cj_module_load(cj_gpu *gpu, const cj_image *image, const cj_shared *shared,
                         cj_module **module);
cj_module *cj_module_retain(cj_module *module);

/* Of its kernel. Gives 0 if the driver does not say. */
int cj_module_attribute(const cj_gpu *gpu, const cj_module *module, CUfunction_attribute attribute);
/* Opts its kernel in to clusters of this size, if they need that. */
cj_status cj_module_allow_cluster(const cj_gpu *gpu, const cj_module *module, cj_dim cluster);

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

/* Makes the next upload write the whole of each slot. The caller holds the lock. */
void cj_module_forget(cj_module *module, const cj_image *image);

static inline uint32_t cj_size_from(const cj_image_size *size, const cj_payload *value) {
    const uint32_t bytes = value->bytes - value->extra;
    if (size->kind == CJ_SIZE_LENGTH)
        return bytes / size->element_bytes;
    if (size->kind >= CJ_SIZE_BYTES)
        return size->kind == CJ_SIZE_BYTES ? value->bytes : bytes;
    return size->kind == CJ_SIZE_ROWS ? cj_payload_rows(value) : bytes + value->extra % 4;
}

/* Writes the pointer or the size that an internal slot holds. `addresses` has the image's pointers.
 */
static inline void cj_write_slot(const cj_image *image, const cj_image_constant *slot,
                                 const cj_payload *values, const CUdeviceptr *addresses,
                                 unsigned char *out) {
    const cj_image_size *const sizes = cj_image_at(image, image->sizes);
    const uint32_t extra = slot->value - image->value_count;
    if (extra < image->pointer_count) {
        memcpy(out, &addresses[extra], sizeof *addresses);
        return;
    }
    const cj_image_size *const size = &sizes[extra - image->pointer_count];
    const uint32_t number = cj_size_from(size, &values[size->value]);
    memcpy(out, &number, sizeof number);
}

/* Queues the module's kernel with these parameters, and the options of `desc`. */
cj_status cj_launch_module(cj_gpu *gpu, cj_module *module, const cj_launch_desc *desc,
                           void **params);

/* Gives all the image's payloads, and writes one past them. `extras` has its pointers, and room for
 * its sizes. */
void cj_add_extras(const cj_image *image, const cj_payload *values, CUdeviceptr *extras,
                   cj_payload *all);

/* Fills in the addresses of the image's pointers that lead to variables. */
void cj_variable_addresses(const cj_runnable *runnable, CUdeviceptr *addresses);

/* For a launch. These load a module where the pool needs one, unless the engine is frozen. The
 * first is for an image with no bank to fill, and the second locks a seat whose item is a module.
 */
cj_status cj_pool_only(cj_gpu *gpu, cj_runnable *runnable, cj_module **module);
cj_status cj_pool_claim(cj_gpu *gpu, cj_runnable *runnable, CUstream stream, unsigned long long id,
                        cj_seat **seat) __attribute__((cold));
/* For a launch that needs cj_preload() first. */
cj_status cj_fail_frozen(void);
/* Loads the module that launches on this stream will use, even in a frozen engine. */
cj_status cj_pool_load(cj_gpu *gpu, cj_runnable *runnable, unsigned long long stream_id);
/* One of the modules of a pool that has been loaded. */
cj_module *cj_pool_any(const cj_pool *pool);

/* These three ignore null. */
cj_variable_set *cj_variable_set_retain(cj_variable_set *set);
void cj_variable_set_release(cj_variable_set *set);
/* Work that the engine cannot wait for may go on using the storage, so it is never freed. */
void cj_variable_set_abandon(const cj_variable_set *set);

/* ---- The window, in which tables ride inside a launch: see window.c ---- */

/* For a module that is being loaded: finds whether its launches may send a short window. */
cj_status cj_window_prepare(cj_gpu *gpu, const cj_image *image, cj_module *module);

/* Writes `bytes` of a launch's parameters, from the first slot on. `addresses` has the
 * image's pointers, and gets those of the riders. */
void cj_window_pack(const cj_image *image, const cj_payload *values, CUdeviceptr *addresses,
                    cj_riders riders, unsigned char *out, size_t bytes);

/* The launch option that sends the parameters as one block. It declares `name`. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it is a declaration */
#define CJ_PARAMETER_BLOCK(name, block, size)                                                 \
    void *name[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, block, CU_LAUNCH_PARAM_BUFFER_SIZE, size, \
                    CU_LAUNCH_PARAM_END}
/* NOLINTEND(bugprone-macro-parentheses) */

/* ---- Shared modules: see shared.c ---- */

struct cj_shared {
    cj_shared *next;
    uint64_t hash; /* of the cubin */
    cj_image *image;
    cj_module *module;
    pthread_mutex_t lock;         /* for the rest; held from an upload to its launch */
    uint64_t turns;               /* the launches that have filled the bank, or tried to */
    unsigned long long stream_id; /* of the latest; before that, the first that was admitted */
    bool has_stream;
    bool records; /* `done` follows the latest launch that may still be running */
    CUevent done;
};

/* Finds the image's in a list, or loads it and adds it. The first in the list stays first. */
cj_status cj_shared_get(cj_gpu *gpu, cj_shared **first, const cj_image *image, cj_shared **shared);
void cj_shared_retire(cj_gpu *gpu, cj_shared *list, bool in_use);

/* Sees that the stream's launches will not have to wait on the host. */
cj_status cj_shared_admit(cj_gpu *gpu, cj_shared *shared, unsigned long long stream_id);

/* These surround a launch that fills the bank. The second follows only a success. */
cj_status cj_shared_enter(cj_gpu *gpu, cj_shared *shared, cj_module *borrower,
                          const cj_image *image, CUstream stream, unsigned long long stream_id);
void cj_shared_leave(const cj_gpu *gpu, cj_shared *shared, CUstream stream);
cj_status cj_shared_refuse_capture(const cj_image *image);

/* ---- Lanes: see lanes.c ---- */

enum { CJ_OWN_LANES = 16, CJ_LANES = CJ_MOST_SEATS, CJ_LANE_SLOTS = 8 };

/* Where a launch put one of its own tables, and what followed the value. */
typedef struct cj_lane_slot {
    size_t offset;
    uint64_t initial_hash;
    uint32_t bytes;
    uint32_t tail_bytes; /* for cj_bytes_to_write() */
    bool on_device;      /* the staging then has none of it */
} cj_lane_slot;

/* The item of a seat, whose lock it is under. */
typedef struct cj_lane {
    uint32_t bit;           /* the lane, in a set of them */
    cj_buffer *scratch;     /* for a launch's own tables */
    unsigned char *staging; /* where the host packs them; for each slot, a copy of the scratch */
    size_t staging_bytes;
    cj_lane_slot slots[CJ_LANE_SLOTS]; /* the first that the latest launch wrote */
    uint32_t slot_count;               /* of all that it wrote, or 0 if they are not known */
} cj_lane;

typedef struct cj_lanes {
    cj_seats seats;
    cj_lane lanes[CJ_LANES];
} cj_lanes;

/* `lanes` starts zeroed. */
void cj_lanes_init(cj_lanes *lanes);
/* Retires the buffers. The seats stay, as freeing those waits for their events. */
void cj_lanes_empty(cj_gpu *gpu, cj_lanes *lanes);
/* Retires the large buffers of the lanes that are not in use. */
void cj_lanes_trim(cj_gpu *gpu, cj_lanes *lanes);

/* For a stream that has no lane: locks a seat whose item is one. */
cj_status cj_lane_claim(cj_gpu *gpu, CUstream stream, unsigned long long id, cj_seat **seat)
    __attribute__((cold));

/* Makes the stream wait for the latest watched launch of each lane in the set. */
cj_status cj_lanes_wait(const cj_gpu *gpu, const cj_lanes *lanes, uint32_t set, CUstream stream);
/* The host waits for, or asks about, each lane's latest launch that recorded an event. */
void cj_lanes_finish(const cj_gpu *gpu, const cj_lanes *lanes);
bool cj_lanes_have_finished(const cj_gpu *gpu, const cj_lanes *lanes);

/* Gives the scratch buffer and the staging at least these sizes. */
cj_status cj_lane_reserve(cj_gpu *gpu, cj_lane *lane, size_t bytes, size_t staging_bytes);

/* ---- Residents: the copies of stored values in global memory ---- */

typedef struct cj_residents {
    pthread_mutex_t lock;                   /* never held across a call to the driver */
    cj_inbox *gone;                         /* those whose values have been freed */
    cj_index by_master;                     /* all but the spares */
    TAILQ_HEAD(, cj_resident) live, spares; /* the oldest is first */
    size_t spare_count, spare_bytes;
    size_t crowded_for; /* new values in a row that have left too many spares */
} cj_residents;

/* `residents` starts zeroed. False if memory runs out. Destroy it even then. */
bool cj_residents_init(cj_residents *residents);
void cj_residents_destroy(cj_gpu *gpu, cj_residents *residents);
/* Retires the spares. */
void cj_residents_trim(cj_gpu *gpu, cj_residents *residents);
/* Whether the spares are worth a wait for the GPU. */
bool cj_residents_have_excess(cj_residents *residents);

/* A launch that holds a lane's seat. It must leave that watched. */
typedef struct cj_visitor {
    cj_gpu *gpu;
    cj_seat *seat;
    uint32_t lane; /* its bit */
    CUstream stream;
} cj_visitor;

/* Gives the address of a stored value, which the caller keeps alive until it has left its lane.
 * The stream's later work may read it. */
cj_status cj_resident_address(cj_residents *residents, const cj_visitor *visitor,
                              const cj_image *image, const cj_image_constant *constant,
                              const cj_payload *value, CUdeviceptr *address);

/* ---- What captured launches read ---- */

typedef struct cj_held {
    cj_index_node
        node; /* its key is the generation, or 0 for a launch's own, which is not listed */
    size_t users;
    uint64_t tail;
    cj_buffer *buffer;
} cj_held;

LIST_HEAD(cj_holds, cj_hold);

/* All that one captured launch, or one update of it, reads. */
typedef struct cj_hold {
    LIST_ENTRY(cj_hold) link;
    cj_module *module;
    uint64_t bank_of; /* if the module is its own, the id of the runnable that it was loaded for */
    cj_variable_set *variables;

    /* These are a capture's: see nodes.c. */
    CUgraphNode node;
    struct cj_holds updates, spares;
    bool has_handle, was_disabled;
    bool is_gone; /* no graph has it, and it has nothing but the handle */

    /* These are an update's. */
    CUgraphExec exec;
    uint64_t replaced_at; /* the GPU's `waits_begun` then */

    size_t kept_count;
    cj_held *kept[];
} cj_hold;

typedef struct cj_captures {
    pthread_mutex_t lock; /* for the rest, and held while a capture is prepared */
    struct cj_holds holds;
    cj_inbox *released; /* the holds that no graph has any longer */
    cj_index kept;      /* by generation, the stored values, which captures share */
} cj_captures;

/* `captures` starts zeroed. False if memory runs out. Destroy it even then. */
bool cj_captures_init(cj_captures *captures);
/* Retires what no graph holds any longer, unless a capture is being prepared, which has done so. */
void cj_captures_collect(cj_gpu *gpu, cj_captures *captures);
/* Says whether some graph is left. What that holds then lasts until the context ends. */
bool cj_captures_destroy(cj_gpu *gpu, cj_captures *captures);

typedef struct cj_capture {
    const cj_runnable *runnable;
    CUstream stream; /* which is being captured */
    const cj_payload *values;
    cj_riders riders;    /* they need no storage */
    CUdeviceptr *extras; /* with room for the image's, and its variables filled in */
    cj_payload *all;     /* gets all the image's payloads */
    /* Comes as the variant's one module, or null if the image has a bank to fill. It then becomes
     * one that holds the values. */
    cj_module *module;
    cj_graph_node *node; /* or null */
    cj_hold *hold;       /* gets the one that has all this */
} cj_capture;

static inline bool cj_needs_storage(const cj_capture *capture) {
    return capture->runnable->image->global_count > capture->riders.count || !capture->module;
}

/* Gives a captured batch a buffer, which its graph holds together with the module. */
cj_status cj_capture_buffer(cj_gpu *gpu, const cj_runnable *runnable, cj_module *module,
                            CUstream stream, size_t bytes, CUdeviceptr *address);

/* The rest need the captures' lock. */

cj_status cj_capture_prepare(cj_gpu *gpu, cj_capture *capture);
/* Whether the driver, and a frozen engine, allow that. */
cj_status cj_check_capture(const cj_gpu *gpu, const cj_capture *capture);
void cj_captures_release_gone(cj_gpu *gpu, cj_captures *captures);

/* Null if memory runs out. The caller lists it. */
cj_hold *cj_hold_new(size_t tables);
/* Gives it what the launch reads. It takes what it can from `spare`, which nothing reads, or is
 * null. */
cj_status cj_hold_fill(cj_gpu *gpu, cj_hold *hold, cj_capture *capture, cj_hold *spare);
/* Unlists it, and retires all that it and its updates have. */
void cj_hold_drop(cj_gpu *gpu, cj_captures *captures, cj_hold *hold, bool in_use);

/* After the launch has been captured. */
cj_status cj_node_adopt(const cj_gpu *gpu, const cj_capture *capture);
/* In the place of cj_capture_prepare(), of the launch, and after both. */
cj_status cj_node_begin_update(cj_gpu *gpu, cj_capture *capture);
cj_status cj_node_set_params(const cj_gpu *gpu, const cj_graph_node *node,
                             const CUDA_KERNEL_NODE_PARAMS *params);
void cj_node_end_update(cj_gpu *gpu, const cj_capture *capture, bool succeeded);

/* ---- Reads out of bounds ---- */

typedef struct cj_fault_record {
    pthread_mutex_t lock; /* for the rest */
    atomic_bool is_ready;
    cj_buffer *buffer;
    cj_variable_storage storage;
    uint64_t reported; /* its count, at the last report */
} cj_fault_record;

/* ---- The global home ---- */

typedef struct cj_globals {
    cj_lanes lanes;
    cj_residents residents;
    cj_captures captures;
    cj_fault_record faults;
} cj_globals;

/* Sets the GPU's. If that fails, close the GPU. */
cj_status cj_globals_new(cj_gpu *gpu);
/* Drains the queue too. */
void cj_globals_free(cj_gpu *gpu);

/* Queues the copies, and gives an address for each of the image's tables in global memory, but
 * for those that ride. Sets `*watched` if the lane's seat must be left so. */
cj_status cj_globals_send(cj_gpu *gpu, cj_seat *seat, CUstream stream, const cj_image *image,
                          const cj_payload *values, cj_riders riders, CUdeviceptr *addresses,
                          bool *watched);

#endif
