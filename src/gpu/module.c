/* Loads images as modules, and fills their banks. */
#include <stdlib.h>

#include "gpu/internal.h"

enum { CACHE_LINE = 64, PORTABLE_CLUSTER = 8, FIRST_CLUSTER_ARCH = 90 };

static void destroy(cj_gpu *gpu, cj_retiree *retiree, bool on_gpu) {
    cj_module *const module = (cj_module *)retiree;
    if (module->handle && !module->borrowed && on_gpu)
        (void)gpu->cu->cuModuleUnload(module->handle);
    free(module->staging);
    free(module->arg_offsets);
    free(module);
}

static cj_status find_constants(const cj_driver *cu, const cj_image *image, cj_module *module) {
    const cj_image_constant *const constants = cj_image_constants(image);
    CUdeviceptr base = 0;
    module->packed = true;
    for (uint32_t i = 0; i < image->constant_count; i++) {
        const bool in_code = constants[i].home == CJ_HOME_CODE && constants[i].bytes > 0;
        if (constants[i].home != CJ_HOME_BANK && !in_code)
            continue;
        CUdeviceptr *const address = &module->slots[i].address;
        size_t bytes = 0;
        const CUresult result = cu->cuModuleGetGlobal(address, &bytes, module->handle,
                                                      cj_image_at(image, constants[i].symbol));
        if (constants[i].value == CJ_NONE || in_code) {
            /* It must not lie in the padding that a packed copy overwrites. */
            module->packed &= result == CUDA_SUCCESS &&
                              (*address < base || *address >= base + image->upload_bytes);
            continue;
        }
        CJ_TRY(cj_driver_check(cu, result, "find a constant in the loaded kernel"));
        if (bytes != constants[i].bytes)
            return cj_fail(CJ_ERROR_INTERNAL, "constant \"%s\" was loaded with %zu bytes, not %u",
                           (const char *)cj_image_at(image, constants[i].name), bytes,
                           constants[i].bytes);
        base = base ? base : *address - constants[i].offset;
        module->packed &= *address == base + constants[i].offset;
    }
    return CJ_OK;
}

int cj_module_attribute(const cj_gpu *gpu, const cj_module *module,
                        CUfunction_attribute attribute) {
    int value = 0;
    (void)gpu->cu->cuFuncGetAttribute(&value, attribute, module->function);
    return value;
}

cj_status cj_module_allow_cluster(const cj_gpu *gpu, const cj_module *module, cj_dim cluster) {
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

/* A launch need not repeat the kernel's __cluster_dims__, so it cannot opt in to those. */
static cj_status allow_declared_cluster(const cj_gpu *gpu, const cj_module *module) {
    if (gpu->arch < FIRST_CLUSTER_ARCH)
        return CJ_OK;
    const int x = cj_module_attribute(gpu, module, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH);
    const int y = cj_module_attribute(gpu, module, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT);
    const int z = cj_module_attribute(gpu, module, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH);
    return cj_module_allow_cluster(gpu, module, (cj_dim){(size_t)x, (size_t)y, (size_t)z});
}

/* A cubin's sizes of arguments come from records that NVIDIA does not document. A batched kernel,
 * which is never one of those, has other parameters than its arguments. */
static cj_status check_arg_sizes(const cj_driver *cu, const cj_image *image, CUfunction function) {
    const cj_type *const types = cj_image_at(image, image->args);
    for (size_t i = 0; cu->cuFuncGetParamInfo && i < image->arg_count; i++) {
        size_t offset = 0;
        size_t bytes = 0;
        if (types[i].kind == CJ_KIND_ANY &&
            cu->cuFuncGetParamInfo(function, i, &offset, &bytes) == CUDA_SUCCESS &&
            bytes != types[i].size)
            return cj_fail(CJ_ERROR_INTERNAL,
                           "argument %zu was read as %u bytes, and the driver says %zu; give the "
                           "kernel's source instead",
                           i + 1, types[i].size, bytes);
    }
    return CJ_OK;
}

static cj_status load(cj_gpu *gpu, const cj_image *image, cj_module *module) {
    const cj_driver *const cu = gpu->cu;
    CUmodule handle = module->handle;
    if (!handle)
        CJ_TRY(cj_driver_check(cu, cu->cuModuleLoadData(&handle, cj_image_at(image, image->cubin)),
                               "load the kernel"));
    module->handle = handle;
    /* The images that borrow it find their own kernels. */
    if (image->shared_module && !module->borrowed)
        return CJ_OK;
    CJ_TRY(cj_driver_check(
        cu, cu->cuModuleGetFunction(&module->function, handle, cj_image_at(image, image->entry)),
        "load the kernel"));
    module->shared_limit =
        (size_t)cj_module_attribute(gpu, module, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    CJ_TRY(allow_declared_cluster(gpu, module));
    const bool is_binary = strcmp(cj_image_at(image, image->assembler), CJ_OWN_BUILD) == 0;
    CJ_TRY(is_binary ? check_arg_sizes(cu, image, module->function) : CJ_OK);
    CJ_TRY(find_constants(cu, image, module));
    CJ_TRY(cj_image_window(image) ? cj_window_prepare(gpu, image, module) : CJ_OK);
    if (image->upload_count == 0)
        return CJ_OK;
    const size_t staging_bytes = cj_align_up(image->upload_bytes, CACHE_LINE);
    module->staging = aligned_alloc(CACHE_LINE, staging_bytes);
    if (!module->staging)
        return cj_fail_memory();
    memset(module->staging, 0, staging_bytes);
    return CJ_OK;
}

cj_status cj_module_load(cj_gpu *gpu, const cj_image *image, const cj_shared *shared,
                         cj_module **module) {
    if (cj_residents_have_excess(&gpu->globals->residents))
        cj_residents_trim(gpu, &gpu->globals->residents);
    cj_gpu_drain(gpu);
    cj_gpu_check_frees(gpu);
    cj_module *const made = calloc(1, sizeof *made + image->constant_count * sizeof *made->slots);
    if (!made)
        return cj_fail_memory();
    made->retiree = (cj_retiree){.is_module = true, .destroy = destroy};
    atomic_init(&made->references, 1);
    made->borrowed = shared != NULL;
    made->handle = shared ? shared->module->handle : NULL;
    const cj_status status = load(gpu, image, made);
    if (status == CJ_OK)
        *module = made;
    else
        cj_gpu_retire(gpu, &made->retiree);
    return status;
}

cj_module *cj_module_retain(cj_module *module) {
    if (module)
        atomic_fetch_add(&module->references, 1);
    return module;
}

void cj_module_release(cj_gpu *gpu, cj_module *module) {
    if (module && atomic_fetch_sub(&module->references, 1) == 1)
        cj_gpu_retire(gpu, &module->retiree);
}

__attribute__((cold)) static cj_status fail_room(const cj_image *image,
                                                 const cj_image_constant *table, uint32_t bytes) {
    return cj_fail(CJ_ERROR_LIMIT,
                   "\"%s\" has %s bytes, and its module has %s for it in the bank; it cannot move "
                   "to global memory: %s",
                   (const char *)cj_image_at(image, table->name), cj_digits(bytes).text,
                   cj_digits(table->bytes).text, (const char *)cj_image_at(image, table->reason));
}

cj_status cj_check_room(const cj_image *image, const cj_payload *values) {
    const cj_image_constant *const first = cj_image_constants(image) + image->param_count;
    for (const cj_image_constant *table = first; table < first + image->upload_count; table++)
        if (!table->internal && values[table->value].bytes > table->bytes)
            return fail_room(image, table, values[table->value].bytes);
    return CJ_OK;
}

/* If the slot holds an earlier generation of a kept value, sends the parts that have changed. */
static cj_status patch(cj_gpu *gpu, cj_bank_slot *slot, const cj_payload *value, CUstream stream) {
    bool patched = false;
    CJ_TRY(cj_upload_changes(gpu, slot->address, slot->generation, value, stream, &patched));
    if (patched)
        slot->generation = value->generation;
    return CJ_OK;
}

static cj_status send_stale(cj_gpu *gpu, cj_module *module, const cj_image *image,
                            const cj_payload *values, cj_streams streams) {
    const cj_image_constant *const constants = cj_image_constants(image);
    cj_batch batch = {.gpu = gpu, .stream = streams.from_host};
    for (uint32_t i = image->param_count; i < image->param_count + image->upload_count; i++) {
        const cj_image_constant *const constant = &constants[i];
        const cj_payload *const value = &values[constant->value];
        cj_bank_slot *const slot = &module->slots[i];
        if (value->generation > slot->generation && constant->value < image->value_count)
            CJ_TRY(patch(gpu, slot, value, streams.from_host));
        const bool is_held = cj_slot_holds(slot, value);
        /* The staging has neither patches nor values from the device, so no copy may span those. */
        if (is_held || constant->on_device || !module->packed)
            CJ_TRY(cj_batch_send(&batch));
        if (is_held)
            continue;
        const uint32_t bytes = cj_bytes_to_write(&slot->tail_bytes, constant->bytes, value);
        slot->generation = value->generation;
        if (constant->on_device) {
            CJ_TRY(
                cj_upload_from_device(gpu, slot->address, image, constant, value, bytes, streams));
        } else if (bytes > 0) {
            unsigned char *const staged = module->staging + constant->offset;
            cj_payload_write(value, cj_image_initial(image, constant), staged, bytes);
            CJ_TRY(cj_batch_add(&batch, slot->address, staged, bytes));
        }
    }
    return cj_batch_send(&batch);
}

void cj_module_forget(cj_module *module, const cj_image *image) {
    for (uint32_t i = 0; i < image->constant_count; i++)
        module->slots[i] = (cj_bank_slot){.address = module->slots[i].address};
}

cj_status cj_module_upload(cj_gpu *gpu, cj_module *module, const cj_image *image,
                           const cj_payload *values, cj_streams streams) {
    CJ_TRY(cj_check_room(image, values));
    const cj_status status = send_stale(gpu, module, image, values, streams);
    if (status != CJ_OK)
        cj_module_forget(module, image);
    return status;
}

void cj_add_extras(const cj_image *image, const cj_payload *values, CUdeviceptr *extras,
                   cj_payload *all) {
    const cj_image_size *const sizes = cj_image_at(image, image->sizes);
    memcpy(all, values, image->value_count * sizeof *all);
    for (uint32_t i = 0; i < image->size_count; i++)
        extras[image->pointer_count + i] = cj_size_from(&sizes[i], &values[sizes[i].value]);
    const uint32_t known = image->pointer_count + image->size_count;
    /* Its value serves as its generation, so each is sent to a bank only when it changes. A size is
     * the low half of its word. */
    for (uint32_t i = 0; i < known; i++)
        all[image->value_count + i] =
            (cj_payload){&extras[i], NULL, extras[i] + 1, sizeof *extras, 0};
    /* A parameter takes the word, and a table in the bank takes its initial value, once. */
    static const uint64_t absent = UINT64_MAX;
    all[image->value_count + known] = (cj_payload){.data = &absent, .generation = absent};
}

void cj_variable_addresses(const cj_runnable *runnable, CUdeviceptr *addresses) {
    const cj_image *const image = runnable->image;
    for (uint32_t i = image->global_count; i < image->pointer_count; i++)
        addresses[i] = runnable->variables->storage[i - image->global_count]->address;
}

cj_status cj_module_prepare(cj_gpu *gpu, const cj_runnable *runnable, const cj_payload *values,
                            cj_module **module) {
    const cj_image *const image = runnable->image;
    CJ_LIST(cj_payload, all, (size_t)image->value_count + image->extra_count + 1);
    CJ_LIST(CUdeviceptr, extras, image->extra_count);
    memset(extras, 0, image->extra_count * sizeof *extras);
    cj_variable_addresses(runnable, extras);
    cj_add_extras(image, values, extras, all);
    bool pushed = false;
    CJ_TRY(cj_gpu_enter(gpu, &pushed));
    cj_status status = cj_module_load(gpu, image, NULL, module);
    /* The caller's own launches leave no event to wait for. */
    if (status == CJ_OK && !gpu->frees_wait) {
        (*module)->retiree.in_use = true;
        cj_variable_set_abandon(runnable->variables);
    }
    if (status == CJ_OK)
        status = cj_module_upload(gpu, *module, image, all,
                                  (cj_streams){CU_STREAM_PER_THREAD, CU_STREAM_PER_THREAD});
    if (status == CJ_OK)
        status = cj_driver_check(gpu->cu, cj_gpu_wait(gpu, CU_STREAM_PER_THREAD),
                                 "copy constants to the GPU");
    cj_gpu_leave(gpu, pushed);
    return status;
}

CUfunction cj_module_function(const cj_module *module) {
    return module->function;
}

CUdeviceptr cj_module_address(const cj_module *module, uint32_t constant) {
    return module->slots[constant].address;
}
