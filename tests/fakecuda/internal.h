#ifndef TESTS_FAKECUDA_INTERNAL_H
#define TESTS_FAKECUDA_INTERNAL_H

#include <stdlib.h>
#include <string.h>

#include <sys/queue.h>

#include "core/core.h"
#include "cuda/cuda.h"
#include "fakecuda.h"

typedef struct fake_param {
    size_t offset, size;
} fake_param;

struct CUfunc_st {
    CUmodule module;
    char *name;
    fake_param *params;
    size_t param_count;
    bool has_window; /* its last parameter */
    int shared_limit;
    int cluster[3]; /* as declared, or zeros */
    bool allows_large_clusters;
};

struct CUmod_st {
    LIST_ENTRY(CUmod_st) link;
    int device;
    bool unloaded;
    unsigned char *bank;
    fake_bytes *constants, *variables;
    struct CUfunc_st *functions;
    size_t constant_count, variable_count, function_count;
};

typedef struct operation {
    STAILQ_ENTRY(operation) next;
    /* A copy. */
    void *to;
    const void *from;
    void *staged;
    size_t bytes;
    /* A launch. */
    CUfunction function;
    fake_bytes *params;
    size_t param_count;
    unsigned blocks;
    /* In a graph. An executable's copy has the one that it was made from. */
    const struct operation *node;
    bool disabled;
    /* A wait, until `after` has finished `after_count` operations. */
    CUstream after;
    size_t after_count;
    CUhostFn call;
    void *argument;
    /* The end of a replay, which holds its graph. */
    CUgraph graph;
} operation;

struct CUstream_st {
    STAILQ_HEAD(, operation) queue;
    size_t queued, finished;
    unsigned long long id;
    float clock; /* after all that is queued, in milliseconds */
    bool destroyed;
    int device;
    unsigned green_share;
    CUgraph capture;
};

extern fake_state state;
extern _Thread_local CUstreamCaptureMode capture_mode;

/* Starts an entry point: takes the driver's one lock until it returns, and fails it if a test asks
 * or if it needs a context and has none. */
#define ENTER(needs_context)                                      \
    __attribute__((cleanup(fake_leave))) const CUresult entered = \
        fake_enter(__func__, needs_context);                      \
    if (entered != CUDA_SUCCESS)                                  \
    return entered

/* The same for one that releases something. It does so even if it then reports `entered`. */
#define ENTER_RELEASE(needs_context)                              \
    __attribute__((cleanup(fake_leave))) const CUresult entered = \
        fake_enter(__func__, needs_context);                      \
    if (entered == CUDA_ERROR_INVALID_CONTEXT)                    \
    return entered
CUresult fake_enter(const char *function, bool needs_context);
void fake_leave(const CUresult *unused);

/* These end the process if memory runs out. */
void *resize(void *block, size_t count, size_t size);
void *duplicate(const void *bytes, size_t size);

/* Device memory is host memory. */
static inline void *on_host(CUdeviceptr address) {
    void *pointer = NULL;
    memcpy(&pointer, &address, sizeof pointer);
    return pointer;
}

/* The bytes from `address` to the end of its allocation, or 0 if it is in none. */
size_t bytes_from(CUdeviceptr address);
/* Counts a stale use if the address is in freed memory. */
void note_use(CUdeviceptr address);

bool is_exempt(void);

CUstream resolve(CUstream stream);
/* Takes over what the operation points to. Under capture, it goes to the graph. */
CUresult enqueue(CUstream stream, operation work);
void free_operation(operation *work);
void run_all_streams(void);

CUresult add_to_graph(CUgraph graph, operation *work);
void release_graph(CUgraph graph);

/* Checks a launch, and makes its operation. */
CUresult make_launch(const CUlaunchConfig *config, CUfunction f, void **pointers, void **extra,
                     operation *work);

/* Copies a launch's parameters from either of its two lists. */
CUresult take_params(CUfunction function, void **pointers, void **extra, fake_bytes **params);
/* Hands a launch, as it runs, to the test. */
void run_launch(const operation *work);
void free_bytes(fake_bytes *list, size_t count);
int current_device(void);
CUcontext context_of(int device, bool green);

#endif
