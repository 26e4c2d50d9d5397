/* The steps of a launch that all sizings share. */
#ifndef CJ_ENGINE_RUN_H
#define CJ_ENGINE_RUN_H

#include "engine/resolve.h"

/* One launch. `payloads` has room for cj_call_capacity(). */
typedef struct cj_run {
    cj_kernel *kernel;
    const cj_launch_desc *desc;
    const cj_call *call;
    cj_payload *payloads;
} cj_run;

/* The payloads are the variant's. */
static inline cj_status cj_run_variant(const cj_run *run, cj_variant *variant) {
    cj_engine *const engine = run->kernel->program->engine;
    const cj_image *const image = variant->run.image;
    CJ_TRY(cj_check_args(run->kernel->name, cj_image_at(image, image->args), image->arg_count,
                         run->desc->args, run->desc->arg_count));
    return cj_submit(&engine->backend.gpu, &variant->run, run->desc, run->payloads);
}

/* The long way to the call's exact or any-length variant, which then remembers its form. Gives a
 * reference and the payloads; or null, and a failure unless the launch has no grid. */
cj_status cj_run_resolve(const cj_run *run, bool any_length, cj_variant **variant);

/* All of a launch, the long way, on its exact variant. */
cj_status cj_run_exact(const cj_run *run);

#endif
