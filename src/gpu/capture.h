/* What a captured launch reads: storage of its own, written once, and held for as long as any graph
 * has the launch. The context must be current. */
#ifndef CJ_GPU_CAPTURE_H
#define CJ_GPU_CAPTURE_H

#include <sys/queue.h>

#include "gpu/runnable.h"

typedef struct cj_captures {
    pthread_mutex_t lock; /* for the rest, and held while a capture is prepared */
    LIST_HEAD(, cj_hold) holds;
    LIST_HEAD(, cj_kept) kept; /* stored values, which captures share */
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

#endif
