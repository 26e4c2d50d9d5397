/* Entry points for engines and device memory. */
#include "api/checks.h"
#include "base/base.h"
#include "engine/warm.h"
#include "gpu/gpu.h"

cj_status cj_engine_create(cj_engine **engine, const cj_engine_desc *desc) {
    static const cj_engine_desc defaults = {.struct_size = sizeof defaults};
    CJ_NEED(engine);
    *engine = NULL;
    desc = desc ? desc : &defaults;
    CJ_WIDEN(desc, cj_engine_desc);
    if (desc->reserved)
        return cj_fail(CJ_ERROR_INVALID, "the engine's .reserved must be zero");
    return cj_engine_new(desc, engine);
}

void cj_engine_destroy(cj_engine *engine) {
    if (engine)
        cj_engine_release(engine);
}

cj_status cj_engine_get_info(const cj_engine *engine, cj_engine_info *info) {
    CJ_NEED(engine);
    CJ_NEED(info);
    CJ_CHECK_SIZE(info, cj_engine_info);
    const cj_engine_info whole = {.arch = engine->backend.target.name,
                                  .device_name =
                                      engine->backend.has_gpu ? engine->backend.gpu.name : NULL};
    cj_narrow(info, &whole, sizeof whole);
    return CJ_OK;
}

cj_status cj_engine_get_counters(cj_engine *engine, cj_counters *counters) {
    CJ_NEED(engine);
    CJ_NEED(counters);
    CJ_CHECK_SIZE(counters, cj_counters);
    cj_counters whole = {.trials = engine->shapes.trials,
                         .checks = engine->backend.checks,
                         .uploads = engine->backend.gpu.uploads,
                         .upload_bytes = engine->backend.gpu.upload_bytes,
                         .buffer_bytes = engine->backend.gpu.buffer_bytes};
    cj_table_count(&engine->table, &whole);
    cj_narrow(counters, &whole, sizeof whole);
    return CJ_OK;
}

cj_status cj_engine_wait(cj_engine *engine) {
    CJ_NEED(engine);
    return cj_engine_finish(engine);
}

cj_status cj_engine_freeze(cj_engine *engine, int frozen) {
    CJ_NEED(engine);
    engine->backend.gpu.frozen = frozen != 0;
    /* A build that ended later might evict a variant. */
    if (frozen)
        cj_workers_wait(engine);
    return CJ_OK;
}

cj_status cj_alloc(cj_engine *engine, size_t bytes, void **pointer) {
    CJ_NEED(pointer);
    *pointer = NULL;
    CJ_NEED(engine);
    CJ_TRY(cj_need_gpu(&engine->backend));
    return bytes > 0 ? cj_gpu_alloc(&engine->backend.gpu, bytes, pointer) : CJ_OK;
}

cj_status cj_free(cj_engine *engine, void *pointer) {
    if (!pointer)
        return CJ_OK;
    CJ_NEED(engine);
    CJ_TRY(cj_need_gpu(&engine->backend));
    return cj_gpu_free(&engine->backend.gpu, pointer);
}

cj_status cj_upload(cj_engine *engine, void *device, const void *host, size_t bytes,
                    cj_stream stream) {
    if (bytes == 0)
        return cj_sync(engine, stream);
    CJ_NEED(engine);
    CJ_NEED(device);
    CJ_NEED(host);
    CJ_TRY(cj_need_gpu(&engine->backend));
    return cj_gpu_upload(&engine->backend.gpu, device, host, bytes, stream);
}

cj_status cj_download(cj_engine *engine, void *host, const void *device, size_t bytes,
                      cj_stream stream) {
    if (bytes == 0)
        return cj_sync(engine, stream);
    CJ_NEED(engine);
    CJ_NEED(host);
    CJ_NEED(device);
    CJ_TRY(cj_need_gpu(&engine->backend));
    return cj_gpu_download(&engine->backend.gpu, host, device, bytes, stream);
}

cj_status cj_sync(cj_engine *engine, cj_stream stream) {
    CJ_NEED(engine);
    CJ_TRY(cj_need_gpu(&engine->backend));
    return cj_gpu_sync(&engine->backend.gpu, stream);
}
