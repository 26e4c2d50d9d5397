#include "gpu/limits.h"

enum { PORTABLE_CLUSTER = 8, FIRST_CLUSTER_ARCH = 90 };

static int attribute_of(const cj_gpu *gpu, const cj_module *module,
                        CUfunction_attribute attribute) {
    int value = 0;
    (void)gpu->cu->cuFuncGetAttribute(&value, attribute, module->function);
    return value;
}

/* Raised to the most at once, so that threads which race here agree. */
static cj_status allow_shared(const cj_gpu *gpu, cj_module *module, size_t bytes) {
    if (bytes <= module->shared_limit)
        return CJ_OK;
    const int own = attribute_of(gpu, module, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    const int most = gpu->most_shared_bytes > own ? gpu->most_shared_bytes - own : 0;
    if (bytes > (size_t)most)
        return cj_fail(CJ_ERROR_LIMIT,
                       "the launch's .shared_bytes is %s, and this GPU has room for %s beside the "
                       "kernel's own %s",
                       cj_digits(bytes).text, cj_digits((uint64_t)most).text,
                       cj_digits((uint64_t)own).text);
    CJ_TRY(cj_driver_check(
        gpu->cu,
        gpu->cu->cuFuncSetAttribute(module->function,
                                    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, most),
        "allow more shared memory"));
    module->shared_limit = (size_t)most;
    return CJ_OK;
}

static cj_status allow_cluster(const cj_gpu *gpu, const cj_module *module, cj_dim cluster) {
    if (gpu->arch < FIRST_CLUSTER_ARCH)
        return cj_fail(CJ_ERROR_UNSUPPORTED, "clusters need sm_90 or later, and this GPU is sm_%d",
                       gpu->arch);
    if (cluster.x * cluster.y * cluster.z <= PORTABLE_CLUSTER)
        return CJ_OK;
    return cj_driver_check(
        gpu->cu,
        gpu->cu->cuFuncSetAttribute(module->function,
                                    CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1),
        "allow a cluster of more than 8 blocks");
}

cj_status cj_apply_options(const cj_gpu *gpu, cj_module *module, const cj_launch_desc *desc,
                           CUlaunchConfig *config) {
    CJ_TRY(allow_shared(gpu, module, desc->shared_bytes));
    if (desc->cooperative)
        config->attrs[config->numAttrs++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    if (desc->cluster.x == 0)
        return CJ_OK;
    config->attrs[config->numAttrs++] = (CUlaunchAttribute){
        .id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
        .value.clusterDim = {(unsigned)desc->cluster.x, (unsigned)desc->cluster.y,
                             (unsigned)desc->cluster.z}};
    return allow_cluster(gpu, module, desc->cluster);
}

static size_t threads_in(cj_dim block) {
    return block.x * block.y * block.z;
}

cj_status cj_fail_launch(const cj_gpu *gpu, const cj_module *module, const cj_launch_desc *desc,
                         CUresult result) {
    const cj_status status = cj_driver_fail(gpu->cu, result, "launch the kernel");
    if (result == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE)
        cj_error_append("; cj_kernel_occupancy gives the most blocks that fit");
    else if (result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES)
        cj_error_append("; it allows %d threads a block, and the launch asked for %zu",
                        attribute_of(gpu, module, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
                        threads_in(desc->block));
    return status;
}

static cj_status measure(const cj_gpu *gpu, cj_module *module, const cj_launch_desc *desc,
                         cj_occupancy *occupancy) {
    const cj_driver *const cu = gpu->cu;
    int threads = (int)threads_in(desc->block);
    int blocks = 0;
    CJ_TRY(allow_shared(gpu, module, desc->shared_bytes));
    CUresult result =
        threads > 0 ? CUDA_SUCCESS
                    : cu->cuOccupancyMaxPotentialBlockSize(&blocks, &threads, module->function,
                                                           NULL, desc->shared_bytes, 0);
    if (result == CUDA_SUCCESS)
        result = cu->cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, module->function, threads,
                                                                 desc->shared_bytes);
    CJ_TRY(cj_driver_check(cu, result, "work out the kernel's occupancy"));
    occupancy->block = (size_t)threads;
    occupancy->resident_blocks = (size_t)blocks * (size_t)gpu->multiprocessors;
    return CJ_OK;
}

cj_status cj_module_occupancy(const cj_gpu *gpu, cj_module *module, const cj_launch_desc *desc,
                              cj_occupancy *occupancy) {
    if (!gpu->cu->cuOccupancyMaxPotentialBlockSize ||
        !gpu->cu->cuOccupancyMaxActiveBlocksPerMultiprocessor)
        return cj_driver_lacks(gpu->cu, "the occupancy functions", "suggest a block size");
    bool pushed = false;
    CJ_TRY(cj_gpu_enter(gpu, &pushed));
    const cj_status status = measure(gpu, module, desc, occupancy);
    cj_gpu_leave(gpu, pushed);
    return status;
}
