/* Sends a launch's values to their homes, and queues its kernel. */
#include "gpu/internal.h"

/* ---- What a loaded kernel can be launched with ---- */

enum { MOST_ATTRIBUTES = 2 };

/* Raised to the most at once, so that threads which race here agree. */
static cj_status allow_shared(const cj_gpu *gpu, cj_module *module, size_t bytes) {
    if (bytes <= module->shared_limit)
        return CJ_OK;
    const int own = cj_module_attribute(gpu, module, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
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

static inline bool has_options(const cj_module *module, const cj_launch_desc *desc) {
    return desc->shared_bytes > atomic_load_explicit(&module->shared_limit, memory_order_acquire) ||
           (desc->cluster.x | (size_t)desc->cooperative) != 0;
}

/* Opts the kernel in to what the launch needs, and adds its attributes to the configuration. */
__attribute__((noinline)) static cj_status apply_options(const cj_gpu *gpu, cj_module *module,
                                                         const cj_launch_desc *desc,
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
    return cj_module_allow_cluster(gpu, module, desc->cluster);
}

static size_t threads_in(cj_dim block) {
    return block.x * block.y * block.z;
}

/* Fails with the driver's refusal of a launch, and the limits that may explain it. */
__attribute__((cold)) static cj_status fail_launch(const cj_gpu *gpu, const cj_module *module,
                                                   const cj_launch_desc *desc, CUresult result) {
    /* A launch that needs no seat has not looked at its stream yet. */
    if (!cj_driver_is_lost(result) && cj_check_stream(gpu, desc->stream) == CJ_ERROR_INVALID)
        return CJ_ERROR_INVALID;
    const cj_status status = cj_driver_fail(gpu->cu, result, "launch the kernel");
    if (result == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE)
        cj_error_append("; cj_kernel_occupancy gives the most blocks that fit");
    else if (result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES)
        cj_error_append("; it allows %d threads a block, and the launch asked for %zu",
                        cj_module_attribute(gpu, module, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
                        threads_in(desc->block));
    return status;
}

static cj_status query_occupancy(const cj_gpu *gpu, cj_module *module, const cj_launch_desc *desc,
                                 cj_occupancy *occupancy) {
    const cj_driver *const cu = gpu->cu;
    int threads = (int)threads_in(desc->block);
    int blocks = 0;
    size_t multiprocessors = 0;
    CJ_TRY(cj_stream_multiprocessors(gpu, desc->stream, &multiprocessors));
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
    occupancy->resident_blocks = (size_t)blocks * multiprocessors;
    return CJ_OK;
}

cj_status cj_query_occupancy(cj_gpu *gpu, cj_runnable *runnable, const cj_launch_desc *desc,
                             cj_occupancy *occupancy) {
    if (!gpu->cu->cuOccupancyMaxPotentialBlockSize ||
        !gpu->cu->cuOccupancyMaxActiveBlocksPerMultiprocessor)
        return cj_driver_lacks(gpu->cu, "the occupancy functions", "suggest a block size");
    unsigned long long id = 0;
    bool pushed = false;
    CJ_TRY(cj_stream_id(gpu, desc->stream, &id));
    CJ_TRY(cj_gpu_enter(gpu, &pushed));
    cj_status status = cj_pool_load(gpu, runnable, id);
    if (status == CJ_OK)
        status = query_occupancy(gpu, cj_pool_any(&runnable->pool), desc, occupancy);
    cj_gpu_leave(gpu, pushed);
    return status;
}

/* ---- Launching ---- */

typedef struct submission {
    cj_gpu *gpu;
    cj_module *module;
    const cj_image *image;
    const cj_launch_desc *desc;
    const cj_payload *values;
    cj_riders riders;
    const cj_graph_node *update; /* the node that gets the launch instead of a stream, or null */
} submission;

typedef union param {
    const void *given;
    void *taken; /* the driver only reads through it */
} param;

/* The node keeps the attributes of its capture. */
__attribute__((noinline)) static cj_status set_node(const submission *s,
                                                    const CUlaunchConfig *config, void **params) {
    const CUDA_KERNEL_NODE_PARAMS node = {.func = s->module->function,
                                          .gridDimX = config->gridDimX,
                                          .gridDimY = config->gridDimY,
                                          .gridDimZ = config->gridDimZ,
                                          .blockDimX = config->blockDimX,
                                          .blockDimY = config->blockDimY,
                                          .blockDimZ = config->blockDimZ,
                                          .sharedMemBytes = config->sharedMemBytes,
                                          .kernelParams = params};
    return cj_node_set_params(s->gpu, s->update, &node);
}

/* One of the last two is null. */
__attribute__((always_inline)) static inline cj_status call_driver(const submission *s,
                                                                   void **params, void **block) {
    const cj_launch_desc *const desc = s->desc;
    CUlaunchAttribute attributes[MOST_ATTRIBUTES];
    CUlaunchConfig config = {.gridDimX = (unsigned)desc->grid.x,
                             .gridDimY = (unsigned)desc->grid.y,
                             .gridDimZ = (unsigned)desc->grid.z,
                             .blockDimX = (unsigned)desc->block.x,
                             .blockDimY = (unsigned)desc->block.y,
                             .blockDimZ = (unsigned)desc->block.z,
                             .sharedMemBytes = (unsigned)desc->shared_bytes,
                             .hStream = desc->stream,
                             .attrs = attributes};
    if (has_options(s->module, desc))
        CJ_TRY(apply_options(s->gpu, s->module, desc, &config));
    if (__builtin_expect(s->update != NULL, false))
        return set_node(s, &config, params);
    const CUresult result =
        s->gpu->cu->cuLaunchKernelEx(&config, s->module->function, params, block);
    return result == CUDA_SUCCESS ? CJ_OK : fail_launch(s->gpu, s->module, desc, result);
}

cj_status cj_launch_module(cj_gpu *gpu, cj_module *module, const cj_launch_desc *desc,
                           void **params) {
    return call_driver(&(submission){.gpu = gpu, .module = module, .desc = desc}, params, NULL);
}

/* The driver copies each parameter from where it lies. `staged` is null, or for each constant in
 * params a place to take it from instead, or null. */
__attribute__((always_inline)) static inline cj_status launch_from(const submission *s,
                                                                   const void *const *staged) {
    const size_t arg_count = s->image->arg_count;
    const size_t param_count = s->image->param_count;
    const cj_image_constant *const constants = cj_image_constants(s->image);
    CJ_LIST(param, params, arg_count + param_count);
    for (size_t i = 0; i < arg_count; i++)
        params[i].given = s->desc->args[i].data;
    for (size_t i = 0; i < param_count; i++)
        params[arg_count + i].given =
            staged && staged[i] ? staged[i] : s->values[constants[i].value].data;
    return call_driver(s, &params[0].taken, NULL);
}

/* The way that NVIDIA documents. */
__attribute__((noinline)) static cj_status launch_whole_window(const submission *s,
                                                               CUdeviceptr *addresses) {
    const cj_image_constant *const constants = cj_image_constants(s->image);
    const size_t bytes = s->image->param_bytes - constants[0].offset;
    CJ_LIST(unsigned char, block, bytes);
    CJ_LIST(const void *, staged, s->image->param_count);
    cj_window_pack(s->image, s->values, addresses, s->riders, block, bytes);
    for (size_t i = 0; i < s->image->param_count; i++)
        staged[i] = block + (constants[i].offset - constants[0].offset);
    return launch_from(s, staged);
}

__attribute__((hot, noinline)) static cj_status launch_window(const submission *s,
                                                              CUdeviceptr *addresses) {
    if (!s->module->arg_offsets || s->desc->cooperative)
        return launch_whole_window(s, addresses);
    const size_t start = s->module->arg_offsets[s->image->arg_count];
    size_t bytes = start +
                   (cj_image_window(s->image)->offset - cj_image_constants(s->image)->offset) +
                   (s->riders.count > 0 ? s->riders.bytes : CJ_VECTOR_BYTES);
    /* Nothing else that is large lies below it, and beyond this the heap's cost hardly shows. */
    CJ_SCRATCH_UP_TO(4 * CJ_MOST_ON_STACK + 256, unsigned char, packed, bytes);
    for (size_t i = 0; i < s->image->arg_count; i++)
        memcpy(packed + s->module->arg_offsets[i], s->desc->args[i].data, s->desc->args[i].size);
    cj_window_pack(s->image, s->values, addresses, s->riders, packed + start, bytes - start);
    CJ_PARAMETER_BLOCK(block, packed, &bytes);
    return call_driver(s, NULL, block);
}

/* Pads short values and packs ragged ones. */
__attribute__((noinline)) static cj_status launch_staged(const submission *s) {
    const cj_image_constant *const constants = cj_image_constants(s->image);
    CJ_LIST(unsigned char, room, s->image->staged_bytes);
    CJ_LIST(const void *, staged, s->image->param_count);
    for (size_t i = 0, used = 0; i < s->image->param_count; i++) {
        const cj_payload *const value = &s->values[constants[i].value];
        staged[i] = value->rows || value->bytes < constants[i].bytes ? room + used : NULL;
        if (staged[i]) {
            cj_payload_write(value, cj_image_initial(s->image, &constants[i]), room + used,
                             constants[i].bytes);
            used += constants[i].bytes;
        }
    }
    return launch_from(s, staged);
}

__attribute__((always_inline)) static inline cj_status launch(const submission *s) {
    return s->image->staged_bytes > 0 ? launch_staged(s) : launch_from(s, NULL);
}

__attribute__((always_inline)) static inline cj_status upload(const submission *s) {
    return cj_module_is_current(s->module, s->image, s->values)
               ? CJ_OK
               : cj_module_upload(s->gpu, s->module, s->image, s->values,
                                  (cj_streams){s->desc->stream, s->desc->stream});
}

__attribute__((always_inline)) static inline cj_status upload_and_launch(const submission *s) {
    CJ_TRY(upload(s));
    return launch(s);
}

/* Where freeing does not wait, every launch takes a lane, for the sake of its event. */
static inline bool needs_lane(const submission *s) {
    return s->image->global_count > s->riders.count || !s->gpu->frees_wait;
}

/* `id` is the stream's, if the launch needs a lane. */
__attribute__((noinline)) static cj_status
launch_with_extras(submission s, const cj_runnable *runnable, bool in_lane, unsigned long long id) {
    const cj_image *const image = s.image;
    CUstream stream = s.desc->stream;
    CJ_LIST(CUdeviceptr, addresses, image->extra_count);
    CJ_LIST(cj_payload, all, (size_t)image->value_count + image->extra_count + 1);
    memset(addresses, 0, image->global_count * sizeof *addresses);
    cj_variable_addresses(runnable, addresses);
    cj_seat *lane = NULL;
    bool watched = false;
    cj_status status = CJ_OK;
    if (in_lane) {
        lane = cj_seat_find(&s.gpu->globals->lanes.seats, id);
        CJ_TRY(lane ? CJ_OK : cj_lane_claim(s.gpu, stream, id, &lane));
        status =
            cj_globals_send(s.gpu, lane, stream, image, s.values, s.riders, addresses, &watched);
    }
    if (status == CJ_OK) {
        cj_add_extras(image, s.values, addresses, all);
        s.values = all;
        status = upload(&s);
    }
    if (status == CJ_OK)
        status = cj_image_window(image) ? launch_window(&s, addresses) : launch(&s);
    if (lane)
        cj_seat_leave(s.gpu, lane, stream, watched);
    return status;
}

/* Unlike handles, ids are never reused, and each thread's default stream has its own. */
static inline cj_status find_stream_id(const submission *s, unsigned long long *id) {
    return cj_driver_check(s->gpu->cu, s->gpu->cu->cuStreamGetId(s->desc->stream, id),
                           "use the stream");
}

static inline cj_status launch_without_bank(submission *s, cj_runnable *runnable) {
    unsigned long long id = 0;
    s->module = runnable->pool.only;
    CJ_TRY(s->module ? CJ_OK : cj_pool_only(s->gpu, runnable, &s->module));
    const bool in_lane = needs_lane(s);
    if (!in_lane && s->riders.count > 0 && s->riders.count == s->image->pointer_count) {
        CJ_LIST(CUdeviceptr, addresses, s->riders.count);
        return launch_window(s, addresses);
    }
    CJ_TRY(in_lane ? find_stream_id(s, &id) : CJ_OK);
    return launch_with_extras(*s, runnable, in_lane, id);
}

__attribute__((noinline)) static cj_status
launch_with_shared_bank(submission s, cj_runnable *runnable, unsigned long long id) {
    cj_shared *const shared = runnable->variables->shared;
    CJ_TRY(cj_pool_only(s.gpu, runnable, &s.module));
    CJ_TRY(cj_shared_enter(s.gpu, shared, s.module, s.image, s.desc->stream, id));
    const cj_status status = launch_with_extras(s, runnable, needs_lane(&s), id);
    cj_shared_leave(s.gpu, shared, s.desc->stream);
    return status;
}

__attribute__((always_inline)) static inline cj_status launch_with_bank(submission *s,
                                                                        cj_runnable *runnable) {
    unsigned long long id = 0;
    CJ_TRY(find_stream_id(s, &id));
    cj_seat *seat = cj_seat_find(&runnable->pool.seats, id);
    if (!seat && s->image->shared_module)
        return launch_with_shared_bank(*s, runnable, id);
    CJ_TRY(seat ? CJ_OK : cj_pool_claim(s->gpu, runnable, s->desc->stream, id, &seat));
    s->module = seat->item;
    const cj_status status = s->image->extra_count == 0 && s->gpu->frees_wait
                                 ? upload_and_launch(s)
                                 : launch_with_extras(*s, runnable, needs_lane(s), id);
    /* Even after a failure, a copy may be queued that the next stream must not overtake. */
    cj_seat_leave(s->gpu, seat, s->desc->stream, false);
    return status;
}

/* The caller holds the captures' lock. */
static cj_status hold_and_launch(submission *s, cj_capture *captured) {
    CJ_TRY((s->update ? cj_node_begin_update : cj_capture_prepare)(s->gpu, captured));
    s->module = captured->module;
    s->values = captured->all;
    const cj_status status =
        cj_image_window(s->image) ? launch_whole_window(s, captured->extras) : launch(s);
    if (s->update)
        cj_node_end_update(s->gpu, captured, status == CJ_OK);
    return status == CJ_OK && captured->node && !s->update ? cj_node_adopt(s->gpu, captured)
                                                           : status;
}

/* For a stream that is being captured, or for an update. */
__attribute__((noinline)) static cj_status capture(submission s, cj_runnable *runnable,
                                                   cj_graph_node *node) {
    const cj_image *const image = s.image;
    CJ_LIST(CUdeviceptr, extras, image->extra_count);
    CJ_LIST(cj_payload, all, (size_t)image->value_count + image->extra_count + 1);
    if (image->shared_module && image->upload_count > 0)
        return cj_shared_refuse_capture(image);
    memset(extras, 0, image->global_count * sizeof *extras);
    cj_variable_addresses(runnable, extras);
    CJ_TRY(image->upload_count == 0 ? cj_pool_only(s.gpu, runnable, &s.module) : CJ_OK);
    cj_capture captured = {runnable, s.desc->stream, s.values, s.riders, extras,
                           all,      s.module,       node,     NULL};
    pthread_mutex_lock(&s.gpu->globals->captures.lock);
    const cj_status status = hold_and_launch(&s, &captured);
    pthread_mutex_unlock(&s.gpu->globals->captures.lock);
    return status;
}

cj_status cj_submit_node(cj_gpu *gpu, cj_runnable *runnable, const cj_launch_desc *desc,
                         const cj_payload *values, cj_graph_node *node) {
    const submission s = {gpu,
                          NULL,
                          runnable->image,
                          desc,
                          values,
                          cj_count_riders(runnable->image, values),
                          node->hold ? node : NULL};
    bool pushed = false;
    CJ_TRY(cj_gpu_enter(gpu, &pushed));
    const cj_status status = capture(s, runnable, node);
    cj_gpu_leave(gpu, pushed);
    return status;
}

__attribute__((always_inline)) static inline cj_status submit(submission *s,
                                                              cj_runnable *runnable) {
    const cj_driver *const cu = s->gpu->cu;
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    CJ_TRY(
        cj_driver_check(cu, cu->cuStreamIsCapturing(s->desc->stream, &status), "use the stream"));
    if (s->image->global_count > 0)
        s->riders = cj_count_riders(s->image, s->values);
    if (status != CU_STREAM_CAPTURE_STATUS_NONE)
        return capture(*s, runnable, NULL);
    if (s->image->upload_count > 0)
        return launch_with_bank(s, runnable);
    s->module = runnable->pool.direct;
    return s->module ? launch(s) : launch_without_bank(s, runnable);
}

__attribute__((hot)) cj_status cj_submit(cj_gpu *gpu, cj_runnable *runnable,
                                         const cj_launch_desc *desc, const cj_payload *values) {
    bool pushed = false;
    CJ_TRY(cj_gpu_enter(gpu, &pushed));
    const cj_status status =
        submit(&(submission){gpu, NULL, runnable->image, desc, values, {0}, NULL}, runnable);
    cj_gpu_leave(gpu, pushed);
    return status;
}
