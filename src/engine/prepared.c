#include "engine/prepared.h"

#include <stdlib.h>

#include "engine/resolve.h"

static cj_status load(cj_prepared *prepared, const cj_resolved *resolved) {
    cj_payload payloads[resolved->count + 1];
    cj_list_payloads(resolved, payloads);
    return cj_module_prepare(&prepared->engine->backend.gpu, &prepared->variant->run, payloads,
                             &prepared->module);
}

static cj_status prepare(cj_kernel *kernel, const cj_call *call, cj_prepared *prepared) {
    cj_value values[cj_call_capacity(call) + 1];
    cj_resolved resolved = {.values = values, .bank_only = true};
    CJ_TRY(cj_resolve_values(kernel, call, true, &resolved));
    for (cj_value *value = values; value < values + resolved.count; value++) {
        if (value->home != CJ_HOME_AUTO && value->home != CJ_HOME_BANK && !value->scalar)
            return cj_fail(CJ_ERROR_UNSUPPORTED,
                           "\"%s\" is forced to %s, and a prepared kernel has all in the bank; "
                           "leave its home on auto",
                           value->name, cj_home_name(value->home));
        if (value->rows && value->bytes > 0 && value->element.size == 0)
            return cj_fail(CJ_ERROR_INVALID, "ragged \"%s\" needs its element size to be prepared",
                           value->name);
        value->home = CJ_HOME_BANK;
    }
    CJ_TRY(cj_resolve_variant(kernel, &resolved, &prepared->variant));
    return load(prepared, &resolved);
}

cj_status cj_prepared_new(cj_kernel *kernel, const cj_binding *bindings, size_t count,
                          cj_prepared **prepared) {
    CJ_TRY(cj_need_gpu(kernel->program->backend));
    cj_prepared *const made = calloc(1, sizeof *made);
    if (!made)
        return cj_fail_memory();
    made->engine = cj_engine_retain(kernel->program->engine);
    cj_stored *const stored = cj_program_stored(kernel->program);
    const cj_status status = prepare(
        kernel, &(cj_call){.bindings = bindings, .binding_count = count, .stored = stored}, made);
    cj_stored_release(stored);
    if (status == CJ_OK)
        *prepared = made;
    else
        cj_prepared_free(made);
    return status;
}

void cj_prepared_free(cj_prepared *prepared) {
    cj_engine *const engine = prepared->engine;
    cj_module_release(&engine->backend.gpu, prepared->module);
    if (prepared->variant)
        cj_table_release(&engine->table, prepared->variant);
    cj_gpu_drain(&engine->backend.gpu);
    free(prepared);
    cj_engine_release(engine);
}

static bool is_listed(const cj_prepared *prepared, const cj_image_constant *constants, uint32_t i) {
    return cj_module_address(prepared->module, i) && !constants[i].internal;
}

cj_status cj_prepared_find(const cj_prepared *prepared, const char *name, void **address,
                           size_t *bytes) {
    const cj_image *const image = prepared->variant->run.image;
    const cj_image_constant *const constants = cj_image_at(image, image->constants);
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
