/* The window is as large as parameters may be, and a launch pays for each byte that it sends. So a
 * launch sends only as far as it has filled, where check.c has shown that this works. */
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
    const size_t start = cj_image_constants(image)->offset;
    size_t end = window->offset - start;
    for (uint32_t i = 0; riders.count > 0 && i < image->global_count; i++) {
        const cj_image_constant *const table = &tables[i];
        const cj_payload *const value = &values[table->value];
        if (!table->rides)
            continue;
        addresses[i] = start + end - window->offset + 1;
        write_table(image, table, value, out + end, cj_global_bytes(table, value));
        end += cj_riding_bytes(table, value);
    }
    if (end < bytes)
        memset(out + end, 0, bytes - end);
    for (const cj_image_constant *slot = cj_image_constants(image); slot < window; slot++) {
        unsigned char *const at = out + (slot->offset - start);
        if (slot->internal)
            cj_write_slot(image, slot, values, addresses, at);
        else
            write_table(image, slot, &values[slot->value], at, slot->bytes);
    }
}

/* Says whether the driver lays the slots out as the image does, after the arguments. */
static bool find_offsets(const cj_driver *cu, const cj_image *image, CUfunction kernel,
                         uint32_t *offsets) {
    const cj_type *const args = cj_image_at(image, image->args);
    const cj_image_constant *const slots = cj_image_constants(image);
    size_t args_end = 0;
    for (size_t i = 0; i < (size_t)image->arg_count + image->param_count; i++) {
        size_t offset = 0;
        size_t bytes = 0;
        if (cu->cuFuncGetParamInfo(kernel, i, &offset, &bytes) != CUDA_SUCCESS || offset < args_end)
            return false;
        if (i <= image->arg_count)
            offsets[i] = (uint32_t)offset;
        if (i < image->arg_count)
            args_end = offset + args[i].size;
        else if (offset - offsets[image->arg_count] !=
                 slots[i - image->arg_count].offset - slots[0].offset)
            return false;
    }
    return true;
}

cj_status cj_window_prepare(cj_gpu *gpu, const cj_image *image, cj_module *module) {
    if (!gpu->cu->cuFuncGetParamInfo)
        return CJ_OK;
    CJ_TRY(cj_gpu_check_windows(gpu, module->handle, cj_image_window(image)->bytes));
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
