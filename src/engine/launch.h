/* The launch path: bindings, shape, variant, submission. */
#ifndef CJ_ENGINE_LAUNCH_H
#define CJ_ENGINE_LAUNCH_H

#include "engine/engine.h"

/* The description's own fields have been checked, but not its arguments or bindings. */
cj_status cj_kernel_launch(cj_kernel *kernel, const cj_launch_desc *desc);

#endif
