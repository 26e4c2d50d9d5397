/* All that lives on the GPU, and all calls to the driver. */
#ifndef CJ_GPU_H
#define CJ_GPU_H

#include "core/core.h"
#include "cuda/cuda.h"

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
    _Atomic(struct cj_retiree *) retired;
    struct cj_globals *globals;
    _Atomic uint64_t uploads, upload_bytes, buffer_bytes;
};

/* In `context`, or if that is null in the primary context of this GPU. */
cj_status cj_gpu_open(cj_gpu *gpu, int ordinal, CUcontext context);
/* Drains the queue first. */
void cj_gpu_close(cj_gpu *gpu);

/* Destroys what is retired, for which the driver waits for the GPU. */
void cj_gpu_drain(cj_gpu *gpu);
/* First retires what is idle and worth giving back. */
void cj_gpu_trim(cj_gpu *gpu);

cj_status cj_stream_id(const cj_gpu *gpu, CUstream stream, unsigned long long *id);

/* ---- The application's own device memory ---- */

cj_status cj_gpu_alloc(const cj_gpu *gpu, size_t bytes, void **pointer);
cj_status cj_gpu_free(const cj_gpu *gpu, void *pointer);
/* These wait for the stream. */
cj_status cj_gpu_upload(const cj_gpu *gpu, void *device, const void *host, size_t bytes,
                        CUstream stream);
cj_status cj_gpu_download(const cj_gpu *gpu, void *host, const void *device, size_t bytes,
                          CUstream stream);
cj_status cj_gpu_sync(const cj_gpu *gpu, CUstream stream);

/* These copy after all the work that is queued on any stream. */
cj_status cj_gpu_read_when_idle(const cj_gpu *gpu, void *host, const void *device, size_t bytes);
cj_status cj_gpu_write_when_idle(const cj_gpu *gpu, void *device, const void *host, size_t bytes);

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

/* The variables that one image shares. It is a user of each, and keeps their store alive. */
typedef struct cj_variable_set {
    atomic_size_t references;
    cj_variable_store *store;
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

/* ---- Images on the GPU ---- */

/* One loaded copy of an image, with a constant bank of its own. */
typedef struct cj_module cj_module;

enum { CJ_OWN_MODULES = 8, CJ_COMMON_MODULES = 8 };

/* The modules of one image, and the streams that they serve. */
typedef struct cj_pool {
    /* A slot is written once, after its owner. */
    _Atomic(cj_module *) modules[CJ_OWN_MODULES + CJ_COMMON_MODULES];
    unsigned long long owners[CJ_OWN_MODULES]; /* stream ids */
    pthread_mutex_t load_lock;
} cj_pool;

/* An image, and what it needs on the GPU. It owns all of it. */
typedef struct cj_runnable {
    cj_image *image;
    cj_pool pool;
    cj_variable_set *variables; /* those that the program keeps for it, or null */
} cj_runnable;

/* `runnable` starts zeroed. */
void cj_runnable_init(cj_runnable *runnable);
void cj_runnable_retire(cj_gpu *gpu, cj_runnable *runnable);

/* Loads the module that launches on this stream will use. */
cj_status cj_preload(cj_gpu *gpu, cj_runnable *runnable, unsigned long long stream_id);
cj_status cj_query_occupancy(cj_gpu *gpu, cj_runnable *runnable, const cj_launch_desc *desc,
                             cj_occupancy *occupancy);

/* Sends the values to their homes, and queues the kernel. They and the arguments have been checked
 * against the image. */
cj_status cj_submit(cj_gpu *gpu, cj_runnable *runnable, const cj_launch_desc *desc,
                    const cj_payload *values);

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
