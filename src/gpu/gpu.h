/* All that lives on the GPU, and all calls to the driver. */
#ifndef CJ_GPU_H
#define CJ_GPU_H

#include "core/core.h"
#include "cuda/cuda.h"

/* ---- Masters: the host's bytes of kept values, of which banks and residents hold copies ---- */

/* The bytes follow it. A master belongs to no GPU, and is named by its bytes' address. */
typedef struct cj_master {
    _Alignas(max_align_t) atomic_size_t owners;
    uint64_t id;         /* unique in the process */
    uint64_t generation; /* likewise, and changes with the bytes */
    size_t bytes;
    _Atomic(struct cj_notice *) notices; /* to post when it is freed */
    struct cj_changes *history;          /* its latest changes, or null */
} cj_master;

/* Returns the bytes of a new master with one owner, or null. */
void *cj_master_new(size_t bytes);

static inline cj_master *cj_master_of(const void *bytes) {
    const union {
        const void *given;
        cj_master *after;
    } at = {bytes};
    return at.after - 1;
}

void cj_master_retain(cj_master *master);
/* Never waits, and calls nothing in the driver. */
void cj_master_release(cj_master *master);

/* Changes some bytes, and notes which, so that copies need only those. No call that uses the master
 * may be under way. */
void cj_master_patch(cj_master *master, size_t offset, const void *bytes, size_t length);

/* ---- The context ---- */

typedef struct cj_gpu cj_gpu;

struct cj_gpu {
    const cj_driver *cu;
    CUdevice device;
    CUcontext context;
    unsigned long long context_id;
    bool borrowed; /* the context is the caller's */
    char name[256];
    int arch; /* 90 for sm_90 */
    int multiprocessors, most_shared_bytes;
    /* Such a GPU needs no staging, so a copy may read its source after the call has returned. */
    bool shares_page_tables;
    atomic_bool frozen; /* launches load no module, and nothing unloads one */
    /* Freeing memory has been seen to wait for all queued work, so a launch needs no event. */
    atomic_bool frees_wait;
    atomic_bool frees_checked;
    /* Launches have been seen to work that send only the start of their window. */
    atomic_bool short_windows_work;
    atomic_bool short_windows_checked;
    /* Waits for all queued work are numbered as they begin. `waits_done` is the latest to end. */
    _Atomic uint64_t waits_begun, waits_done;
    _Atomic(struct cj_retiree *) retired, retired_modules;
    struct cj_globals *globals;
    _Atomic uint64_t uploads, upload_bytes, buffer_bytes;
};

/* In `context`, or if that is null in the primary context of this GPU. */
cj_status cj_gpu_open(cj_gpu *gpu, int ordinal, CUcontext context);
/* Drains the queue first. */
void cj_gpu_close(cj_gpu *gpu);

/* Destroys what is retired, for which it waits for the GPU. */
void cj_gpu_drain(cj_gpu *gpu);
/* First retires what is idle and worth giving back. */
void cj_gpu_trim(cj_gpu *gpu);
/* If there are too many spare buffers and no launch is known to be running, frees them. */
void cj_gpu_tidy(cj_gpu *gpu);

/* Refuses a stream of another context. */
cj_status cj_stream_id(const cj_gpu *gpu, CUstream stream, unsigned long long *id);

/* ---- The application's own device memory ---- */

cj_status cj_gpu_alloc(cj_gpu *gpu, size_t bytes, void **pointer);
cj_status cj_gpu_free(cj_gpu *gpu, void *pointer);
/* These wait for the stream. */
cj_status cj_gpu_upload(const cj_gpu *gpu, void *device, const void *host, size_t bytes,
                        CUstream stream);
cj_status cj_gpu_download(const cj_gpu *gpu, void *host, const void *device, size_t bytes,
                          CUstream stream);
cj_status cj_gpu_sync(const cj_gpu *gpu, CUstream stream);

/* These copy after all the work that is queued on any stream. */
cj_status cj_gpu_read_when_idle(cj_gpu *gpu, void *host, const void *device, size_t bytes);
cj_status cj_gpu_write_when_idle(cj_gpu *gpu, void *device, const void *host, size_t bytes);

/* ---- Timers. Nothing here waits, and a failure only loses a timing. ---- */

/* Zero is a new timer. */
typedef struct cj_timer {
    CUevent start, end;
} cj_timer;

/* False under capture, too. */
bool cj_timer_start(const cj_gpu *gpu, cj_timer *timer, CUstream stream);
bool cj_timer_stop(const cj_gpu *gpu, const cj_timer *timer, CUstream stream);
/* False until the work is done. */
bool cj_timer_read(const cj_gpu *gpu, const cj_timer *timer, float *microseconds);
/* Leaves a new timer. */
void cj_timer_destroy(const cj_gpu *gpu, cj_timer *timer);

/* ---- The storage of one program's __device__ variables ---- */

typedef struct cj_variable_store cj_variable_store;

/* The storage of one. If it was never writable, it goes once it has no user. */
typedef struct cj_variable_storage {
    CUdeviceptr address;
    atomic_size_t users;
} cj_variable_storage;

/* A variable as one compile declared it. */
typedef struct cj_declaration {
    const char *name, *key;
    size_t bytes;
    const void *initial; /* or null for zeros */
    uint64_t meaning;    /* for most, the hash of `initial`, or 0 with none */
    bool writable;       /* through this declaration */
    bool constant;       /* it is known to be const, whatever the others say */
} cj_declaration;

/* Null if memory runs out. Reference-counted; the last release retires the storage. */
cj_variable_store *cj_variable_store_new(cj_gpu *gpu);
void cj_variable_store_release(cj_variable_store *store);

/* A module that several of a program's images share. Their store keeps it. */
typedef struct cj_shared cj_shared;

/* Finds the one that has this image's cubin, or loads it. */
cj_status cj_variable_store_share(cj_variable_store *store, const cj_image *image,
                                  cj_shared **shared);
/* The first that was loaded, or null. */
cj_shared *cj_variable_store_shared(cj_variable_store *store);
/* The image that it was loaded from, without its cubin. */
const cj_image *cj_shared_image(const cj_shared *shared);
cj_status cj_shared_address(const cj_gpu *gpu, const cj_shared *shared, const char *symbol,
                            CUdeviceptr *address, size_t *bytes);

/* The variables that one image shares. It is a user of each, and keeps their store alive. */
typedef struct cj_variable_set {
    atomic_size_t references;
    cj_variable_store *store;
    cj_shared *shared; /* the module that the image runs in, or null if it has its own */
    size_t count;
    cj_variable_storage *storage[]; /* the caller fills these in */
} cj_variable_set;

/* Null if memory runs out. It goes to a cj_runnable, which releases it. */
cj_variable_set *cj_variable_set_new(cj_variable_store *store, size_t count);

/* Gives the variable's storage, with its initial value there the first time, and counts a user.
 * Declarations of one key may differ only while none is writable; otherwise it fails with
 * CJ_ERROR_UNSUPPORTED. */
cj_status cj_variable_store_use(cj_variable_store *store, const cj_declaration *declaration,
                                cj_variable_storage **storage);

/* The storage of the variable that checked kernels know as CJ_FAULTS_NAME. All programs share it.
 */
cj_status cj_gpu_use_faults(cj_gpu *gpu, cj_variable_storage **storage);
/* For a stream that is idle. Fails with CJ_ERROR_RANGE if a read has been noted there since the
 * last time. */
cj_status cj_gpu_report_faults(cj_gpu *gpu, CUstream stream);

/* ---- Images on the GPU ---- */

/* One loaded copy of an image, with a constant bank of its own. */
typedef struct cj_module cj_module;

enum { CJ_MOST_SEATS = 24 };

/* The modules of one image, or an engine's lanes, and the streams that have them: see seats.c. */
typedef struct cj_seats {
    _Atomic(struct cj_seat *) list[CJ_MOST_SEATS + 1]; /* up to a null; each is written once */
    pthread_mutex_t lock;                              /* held while a stream looks for a seat */
    uint32_t own, most;
} cj_seats;

/* The modules of one image. One with a bank to fill has a module in each seat, and any other has
 * one module for all streams. */
typedef struct cj_pool {
    /* The same as `only`, if a launch needs nothing but that module. */
    _Atomic(cj_module *) direct;
    _Atomic(cj_module *) only;
    cj_seats seats;
} cj_pool;

/* An image, and what it needs on the GPU. It owns all of it. */
typedef struct cj_runnable {
    cj_image *image;
    uint64_t id; /* unique in the process */
    cj_pool pool;
    cj_variable_set *variables; /* those that the program keeps for it, or null */
} cj_runnable;

/* `runnable` starts zeroed. */
void cj_runnable_init(cj_runnable *runnable);
void cj_runnable_retire(cj_gpu *gpu, cj_runnable *runnable);

/* Does all the loading and waiting that a first launch on this stream would. */
cj_status cj_preload(cj_gpu *gpu, cj_runnable *runnable, unsigned long long stream_id);
cj_status cj_query_occupancy(cj_gpu *gpu, cj_runnable *runnable, const cj_launch_desc *desc,
                             cj_occupancy *occupancy);

/* Refuses a value that is larger than its slot in the bank. It needs no GPU, and every upload to a
 * bank starts with it. */
cj_status cj_check_room(const cj_image *image, const cj_payload *values);

/* Sends the values to their homes, and queues the kernel. They and the arguments have been checked
 * against the image. */
cj_status cj_submit(cj_gpu *gpu, cj_runnable *runnable, const cj_launch_desc *desc,
                    const cj_payload *values);

/* ---- Batches ---- */

static inline size_t cj_blocks_in(cj_dim grid) {
    return grid.x * grid.y * grid.z;
}

typedef struct cj_batch_item {
    const cj_launch_desc *desc; /* its grid is not empty */
    const cj_payload *values;
    uint32_t index; /* in the caller's batch */
    uint32_t group; /* the caller's */
    bool is_merged;
} cj_batch_item;

/* As cj_submit(), for a batched image. It adds to `launched`, also if it fails half-way. */
cj_status cj_submit_batch(cj_gpu *gpu, cj_runnable *runnable, const cj_batch_item *items,
                          size_t count, size_t *launched);

/* ---- Captured launches that can be updated ---- */

typedef struct cj_graph_node {
    struct cj_hold *hold; /* null until it is captured */
    CUgraphExec exec;     /* the one to update */
} cj_graph_node;

/* Fails unless the stream is being captured, by a driver that can update graphs. */
cj_status cj_need_capture(const cj_gpu *gpu, CUstream stream);
/* As cj_submit(). It captures the launch and sets the node's hold, or if that is set updates it. */
cj_status cj_submit_node(cj_gpu *gpu, cj_runnable *runnable, const cj_launch_desc *desc,
                         const cj_payload *values, cj_graph_node *node);
/* Until its next update, the executable skips the node. */
cj_status cj_node_disable(cj_gpu *gpu, const cj_graph_node *node);
void cj_node_release(cj_gpu *gpu, struct cj_hold *node);

/* ---- Prepared kernels ---- */

/* Loads a module that no launch of constjit's uses, and fills its bank. The caller releases it,
 * even after a failure. */
cj_status cj_module_prepare(cj_gpu *gpu, const cj_runnable *runnable, const cj_payload *values,
                            cj_module **module);
/* Ignores null. */
void cj_module_release(cj_gpu *gpu, cj_module *module);
CUfunction cj_module_function(const cj_module *module);
/* Of the image's constant with this index, or 0 if that is not in the bank. */
CUdeviceptr cj_module_address(const cj_module *module, uint32_t constant);

#endif
