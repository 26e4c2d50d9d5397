/* Whether a program's sizing gives a launch the any-length variant. */
#ifndef CJ_ENGINE_SIZING_H
#define CJ_ENGINE_SIZING_H

#include "engine/resolve.h"

/* Whether adaptive sizing has found that the kernel has none. */
bool cj_stays_exact(const cj_kernel *kernel);
bool cj_wants_any_length(const cj_kernel *kernel, const cj_resolved *resolved);

/* Whether to try an exact variant, when the any-length one has failed so. */
bool cj_may_fall_back(const cj_kernel *kernel, cj_status status);
/* That has worked. If the failure will last, later launches do not try again. */
void cj_note_fall_back(cj_kernel *kernel, cj_status status);

#endif
