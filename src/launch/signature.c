/* The arguments that a kernel takes. Every variant has them, so a shipped cache does too. */
#include "launch/internal.h"

static cj_arg describe(const cj_image *image, size_t index) {
    const cj_type type = ((const cj_type *)cj_image_at(image, image->args))[index];
    const cj_type pointee = cj_image_pointee(image, index);
    return (cj_arg){.size = type.size,
                    .kind = type.kind == CJ_KIND_WORD ? CJ_KIND_ANY : type.kind,
                    .reserved = CJ_POINTEE(pointee.kind, pointee.size)};
}

static cj_status list_args(const cj_call *call, cj_arg *args, size_t capacity, size_t *count) {
    cj_engine *const engine = call->kernel->program->engine;
    CJ_TABLES(tables, call, .sizes_only = true, .ready_only = engine->backend.gpu.frozen);
    cj_variant *variant = NULL;
    CJ_TRY(cj_bind(call, &tables));
    cj_choose(call->kernel, &tables);
    CJ_TRY(cj_get(call, &tables, &variant));
    *count = variant->run.image->arg_count;
    for (size_t i = 0; i < *count && i < capacity; i++)
        args[i] = describe(variant->run.image, i);
    cj_variant_release(&engine->variants, variant);
    return CJ_OK;
}

cj_status cj_kernel_list_args(cj_kernel *kernel, const cj_launch_desc *desc, cj_arg *args,
                              size_t capacity, size_t *count) {
    const cj_call call = cj_call_begin(kernel, desc->consts, desc->const_count, desc->values);
    const cj_status status = list_args(&call, args, capacity, count);
    cj_call_end(&call);
    return status;
}
