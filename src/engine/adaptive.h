/* Adaptive sizing: counts shapes, specialises the hot ones, and keeps the fastest variant of each.
 */
#ifndef CJ_ENGINE_ADAPTIVE_H
#define CJ_ENGINE_ADAPTIVE_H

#include "engine/run.h"
#include "engine/sizing.h"

/* Runs a launch whose payloads are those of its any-length variant, on that or on a better one. */
cj_status cj_adaptive_run(const cj_run *run, cj_variant *any);

/* Makes launches of this shape use its exact variant on auto, with no trial. */
void cj_adaptive_prefer_exact(const cj_kernel *kernel, const cj_variant *any,
                              const cj_resolved *resolved);

#endif
