/* The exact variants that are worth trying for a shape. */
#ifndef CJ_ENGINE_CANDIDATES_H
#define CJ_ENGINE_CANDIDATES_H

#include "engine/resolve.h"

/* Gives the values the candidate's homes. `any` is the image of their any-length variant. */
void cj_apply_candidate(const cj_image *any, cj_candidate candidate, cj_resolved *resolved);

/* Builds them in the background, and then moves the shape on from CJ_STAGE_BUILDING. */
cj_status cj_build_candidates(cj_kernel *kernel, cj_shape *shape, const cj_image *any,
                              const cj_resolved *resolved);

#endif
