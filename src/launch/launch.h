/* What can be done with a kernel: launch, warm, prepare and explain it, and find its occupancy. The
 * descriptions' own fields have been checked, but not their arguments or bindings. */
#ifndef CJ_LAUNCH_H
#define CJ_LAUNCH_H

#include "tune/tune.h"

struct cj_engine {
    atomic_size_t references; /* the application's, and one for each program and prepared kernel */
    cj_backend backend;
    cj_variants variants;
    cj_tuner tuner;
    /* Of a background warm-up, until it is reported. One block from malloc(). */
    _Atomic(struct cj_failure *) failure;
};

size_t cj_remembered_bytes(size_t tables);

cj_status cj_kernel_launch(cj_kernel *kernel, const cj_launch_desc *desc);

/* They have the same stream, block and shared bytes. */
cj_status cj_kernel_launch_batch(cj_kernel *kernel, const cj_launch_desc *launches, size_t count);

/* Starts a failure's message with the item's index, and passes `status` on. */
cj_status cj_blame_item(size_t index, cj_status status) __attribute__((cold));

/* See finder.c. It starts with only its `variants` set. */
typedef struct cj_finder {
    cj_variants *variants;
    cj_variant *variant; /* of the latest call, with a reference; or null */
    struct cj_remembered *call;
    size_t room; /* for so many tables */
} cj_finder;

struct cj_node {
    cj_engine *engine; /* with a reference */
    cj_kernel *kernel;
    cj_dim cluster;
    bool cooperative;
    pthread_mutex_t lock; /* for the rest */
    cj_finder finder;
    cj_graph_node place;
};

/* `node` starts with only its engine set. Close it even after a failure. */
cj_status cj_node_capture(cj_node *node, cj_kernel *kernel, const cj_launch_desc *desc);
cj_status cj_node_change(cj_node *node, CUgraphExec exec, const cj_launch_desc *desc);
void cj_node_close(cj_node *node);

cj_status cj_kernel_warm(cj_kernel *kernel, const cj_warm_desc *desc);
/* Waits for the engine's background work, and reports the first warm-up that failed there. */
cj_status cj_engine_finish(cj_engine *engine);

cj_status cj_kernel_find_occupancy(cj_kernel *kernel, const cj_launch_desc *desc,
                                   cj_occupancy *occupancy);

cj_status cj_kernel_list_args(cj_kernel *kernel, const cj_launch_desc *desc, cj_arg *args,
                              size_t capacity, size_t *count);

/* Gives a variant, and a module of it that is the caller's own. The caller releases both, even
 * after a failure. */
cj_status cj_kernel_prepare(cj_kernel *kernel, const cj_binding *bindings, size_t count,
                            cj_variant **variant, cj_module **module);

cj_status cj_report_new(cj_kernel *kernel, const cj_binding *bindings, size_t count,
                        cj_report **report);
void cj_report_free(cj_report *report);

cj_status cj_choice_new(cj_kernel *kernel, const cj_launch_desc *desc, cj_choice **choice);
void cj_choice_free(cj_choice *choice);

#endif
