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

cj_status cj_kernel_warm(cj_kernel *kernel, const cj_warm_desc *desc);
/* Waits for the engine's background work, and reports the first warm-up that failed there. */
cj_status cj_engine_finish(cj_engine *engine);

cj_status cj_kernel_find_occupancy(cj_kernel *kernel, const cj_launch_desc *desc,
                                   cj_occupancy *occupancy);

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
