/* Gets variants ready ahead of their launches. */
#ifndef CJ_ENGINE_WARM_H
#define CJ_ENGINE_WARM_H

#include "engine/engine.h"

cj_status cj_kernel_warm(cj_kernel *kernel, const cj_warm_desc *desc);

/* Waits for the engine's background work, and reports the first warm-up that failed there. */
cj_status cj_engine_finish(cj_engine *engine);

#endif
