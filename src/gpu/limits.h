/* What a loaded kernel can be launched with. */
#ifndef CJ_GPU_LIMITS_H
#define CJ_GPU_LIMITS_H

#include "gpu/module.h"

enum { CJ_MOST_ATTRIBUTES = 2 };

static inline bool cj_has_options(const cj_module *module, const cj_launch_desc *desc) {
    return desc->shared_bytes > atomic_load_explicit(&module->shared_limit, memory_order_acquire) ||
           (desc->cluster.x | (size_t)desc->cooperative) != 0;
}

/* Opts the kernel in to what the launch needs, and adds its attributes to the configuration, which
 * has room for them. The context must be current. */
cj_status cj_apply_options(const cj_gpu *gpu, cj_module *module, const cj_launch_desc *desc,
                           CUlaunchConfig *config);

/* Fails with the driver's refusal of a launch, and the limits that may explain it. */
cj_status cj_fail_launch(const cj_gpu *gpu, const cj_module *module, const cj_launch_desc *desc,
                         CUresult result) __attribute__((cold));

cj_status cj_module_occupancy(const cj_gpu *gpu, cj_module *module, const cj_launch_desc *desc,
                              cj_occupancy *occupancy);

#endif
