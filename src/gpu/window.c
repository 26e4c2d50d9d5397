/* The window is as large as parameters may be, and a launch pays for each byte that it sends. So a
 * launch sends only as far as it has filled. NVIDIA does not promise that this works, so it is
 * tried once for each engine, and where it fails launches send the whole window. */
#include <stdlib.h>

#include "gpu/internal.h"

static inline void write_table(const cj_image *image, const cj_image_constant *table,
                               const cj_payload *value, unsigned char *out, size_t bytes) {
    if (value->bytes == bytes && !value->rows)
        memcpy(out, value->data, bytes);
    else
        cj_payload_write(value, cj_image_initial(image, table), out, bytes);
}

__attribute__((hot)) void cj_window_pack(const cj_image *image, const cj_payload *values,
                                         CUdeviceptr *addresses, cj_riders riders,
                                         unsigned char *out, size_t bytes) {
    const cj_image_constant *const window = cj_image_window(image);
    const cj_image_constant *const tables = cj_image_globals(image);
    const cj_image_size *const sizes = cj_image_at(image, image->sizes);
    size_t end = window->offset;
    for (uint32_t i = 0; riders.count > 0 && i < image->global_count; i++) {
        const cj_image_constant *const table = &tables[i];
        const cj_payload *const value = &values[table->value];
        if (!table->rides)
            continue;
        addresses[i] = end - window->offset + 1;
        write_table(image, table, value, out + end, cj_global_bytes(table, value));
        end += cj_riding_bytes(table, value);
    }
    if (end < bytes)
        memset(out + end, 0, bytes - end);
    for (const cj_image_constant *slot = cj_image_constants(image); slot < window; slot++) {
        const uint32_t extra = slot->value - image->value_count;
        if (!slot->internal) {
            write_table(image, slot, &values[slot->value], out + slot->offset, slot->bytes);
        } else if (extra < image->pointer_count) {
            memcpy(out + slot->offset, &addresses[extra], sizeof *addresses);
        } else {
            const cj_image_size *const size = &sizes[extra - image->pointer_count];
            const uint32_t number = cj_size_from(size, &values[size->value]);
            memcpy(out + slot->offset, &number, sizeof number);
        }
    }
}

typedef struct check {
    const cj_driver *cu;
    CUmodule module;
    size_t window_bytes;
    unsigned char *block; /* room for the check's parameters */
    uint32_t expected, sum;
    CUresult result;
} check;

/* The window's last word tells this launch from the others. */
static CUresult send_short(check *c, CUfunction kernel, CUstream stream, size_t filled) {
    const uint64_t at = filled - sizeof(uint32_t);
    const uint32_t word = 0x9E3779B9U * (uint32_t)filled;
    size_t bytes = CJ_VECTOR_BYTES + filled;
    memcpy(c->block, &at, sizeof at);
    memcpy(c->block + CJ_VECTOR_BYTES + at, &word, sizeof word);
    c->expected += word;
    CJ_PARAMETER_BLOCK(block, c->block, &bytes);
    const CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, stream, NULL, 0};
    return c->cu->cuLaunchKernelEx(&config, kernel, NULL, block);
}

static cj_status run_check(void *user, CUstream stream) {
    check *const c = user;
    CUfunction kernel = NULL;
    CUdeviceptr sum = 0;
    size_t bytes = 0;
    c->result = c->cu->cuModuleGetFunction(&kernel, c->module, CJ_CHECK_KERNEL);
    if (c->result == CUDA_SUCCESS)
        c->result = c->cu->cuModuleGetGlobal(&sum, &bytes, c->module, CJ_CHECK_SUM);
    for (size_t filled = CJ_VECTOR_BYTES; c->result == CUDA_SUCCESS && filled < c->window_bytes;
         filled *= 4)
        c->result = send_short(c, kernel, stream, filled);
    if (c->result == CUDA_SUCCESS)
        c->result = c->cu->cuMemcpyDtoHAsync(&c->sum, sum, sizeof c->sum, stream);
    return CJ_OK;
}

/* Threads that race here each use their own module, and find the same. */
static cj_status check_short_windows(cj_gpu *gpu, CUmodule module, size_t window_bytes) {
    check c = {.cu = gpu->cu,
               .module = module,
               .window_bytes = window_bytes,
               .block = calloc(1, CJ_VECTOR_BYTES + window_bytes),
               .expected = 1};
    const cj_status status = c.block ? cj_gpu_aside(gpu, run_check, &c) : cj_fail_memory();
    free(c.block);
    CJ_TRY(status);
    gpu->short_windows_work = c.result == CUDA_SUCCESS && c.sum == c.expected;
    gpu->short_windows_checked = true;
    return CJ_OK;
}

/* Says whether the driver puts each parameter where the image does. */
static bool find_offsets(const cj_driver *cu, const cj_image *image, CUfunction kernel,
                         uint32_t *arg_offsets) {
    const cj_type *const args = cj_image_at(image, image->args);
    const cj_image_constant *const slots = cj_image_constants(image);
    for (size_t i = 0; i < (size_t)image->arg_count + image->param_count; i++) {
        size_t offset = 0;
        size_t bytes = 0;
        if (cu->cuFuncGetParamInfo(kernel, i, &offset, &bytes) != CUDA_SUCCESS ||
            (i < image->arg_count ? offset + args[i].size > slots[0].offset
                                  : offset != slots[i - image->arg_count].offset))
            return false;
        if (i < image->arg_count)
            arg_offsets[i] = (uint32_t)offset;
    }
    return true;
}

cj_status cj_window_prepare(cj_gpu *gpu, const cj_image *image, cj_module *module) {
    if (!gpu->cu->cuFuncGetParamInfo)
        return CJ_OK;
    if (!gpu->short_windows_checked)
        CJ_TRY(check_short_windows(gpu, module->handle, cj_image_window(image)->bytes));
    if (!gpu->short_windows_work)
        return CJ_OK;
    uint32_t *const offsets = calloc((size_t)image->arg_count + 1, sizeof *offsets);
    if (!offsets)
        return cj_fail_memory();
    if (find_offsets(gpu->cu, image, module->function, offsets))
        module->arg_offsets = offsets;
    else
        free(offsets);
    return CJ_OK;
}
