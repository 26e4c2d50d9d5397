/* Entry points for callers that use the driver themselves. */
#include <stdlib.h>

#include "api/internal.h"

struct cj_prepared {
    cj_engine *engine;
    cj_variant *variant; /* for its image */
    cj_module *module;
};

cj_status cj_prepare(cj_kernel *kernel, const cj_binding *bindings, size_t count,
                     cj_prepared **prepared) {
    CJ_NEED(prepared);
    *prepared = NULL;
    CJ_NEED(kernel);
    CJ_TRY(cj_blame(kernel->program, cj_check_binding_list(bindings, count)));
    cj_prepared *const made = calloc(1, sizeof *made);
    if (!made)
        return cj_blame(kernel->program, cj_fail_memory());
    made->engine = cj_engine_retain(kernel->program->engine);
    const cj_status status =
        cj_kernel_prepare(kernel, bindings, count, &made->variant, &made->module);
    if (status == CJ_OK)
        *prepared = made;
    else
        cj_prepared_destroy(made);
    return cj_blame(kernel->program, status);
}

struct CUfunc_st *cj_prepared_function(const cj_prepared *prepared) {
    return prepared ? cj_module_function(prepared->module) : NULL;
}

static bool is_listed(const cj_prepared *prepared, const cj_image_constant *constants, uint32_t i) {
    return cj_module_address(prepared->module, i) && !constants[i].internal;
}

cj_status cj_prepared_symbol(const cj_prepared *prepared, const char *name, void **address,
                             size_t *bytes) {
    CJ_NEED(prepared);
    CJ_NEED(name);
    CJ_NEED(address);
    CJ_NEED(bytes);
    const cj_image *const image = prepared->variant->run.image;
    const cj_image_constant *const constants = cj_image_constants(image);
    for (uint32_t i = 0; i < image->constant_count; i++) {
        if (!is_listed(prepared, constants, i) ||
            strcmp(cj_image_at(image, constants[i].name), name) != 0)
            continue;
        memcpy(address, &(CUdeviceptr){cj_module_address(prepared->module, i)}, sizeof *address);
        *bytes = constants[i].bytes;
        return CJ_OK;
    }
    cj_error_start("the prepared kernel uses no constant \"%.200s\"; it uses", name);
    for (uint32_t i = 0; i < image->constant_count; i++)
        if (is_listed(prepared, constants, i))
            cj_error_append(" \"%s\"", (const char *)cj_image_at(image, constants[i].name));
    cj_error_append("%s", image->bank_bytes == 0 ? " none" : "");
    return CJ_ERROR_NOT_FOUND;
}

static void destroy_again(void *prepared) {
    cj_prepared_destroy(prepared);
}

void cj_prepared_destroy(cj_prepared *prepared) {
    if (!prepared)
        return;
    CJ_DESTROY_WITH_STACK(destroy_again, prepared);
    cj_engine *const engine = prepared->engine;
    cj_module_release(&engine->backend.gpu, prepared->module);
    cj_variant_release(&engine->variants, prepared->variant);
    cj_gpu_drain(&engine->backend.gpu);
    free(prepared);
    cj_engine_destroy(engine);
}
