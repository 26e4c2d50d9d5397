/* Entry points for engines, their device memory and their disk cache. */
#include <stdlib.h>

#include "api/internal.h"

enum { DEFAULT_MAX_VARIANTS = 256 };

cj_status cj_engine_create(cj_engine **engine, const cj_engine_desc *desc) {
    static const cj_engine_desc defaults = {.struct_size = sizeof defaults};
    CJ_NEED(engine);
    *engine = NULL;
    desc = desc ? desc : &defaults;
    CJ_WIDEN(desc, cj_engine_desc);
    if (desc->reserved)
        return cj_fail(CJ_ERROR_INVALID, "the engine's .reserved must be zero");
    cj_engine *const made = calloc(1, sizeof *made);
    if (!made)
        return cj_fail_memory();
    cj_status status = cj_variants_init(
        &made->variants, &made->backend.gpu,
        desc->max_variants ? desc->max_variants : DEFAULT_MAX_VARIANTS, cj_remembered_bytes);
    if (status != CJ_OK) {
        free(made);
        return status;
    }
    atomic_init(&made->references, 1);
    cj_tuner_init(&made->tuner, &made->variants);
    status = cj_backend_open(&made->backend, desc);
    if (status == CJ_OK)
        *engine = made;
    else
        cj_engine_destroy(made);
    return status;
}

void cj_engine_destroy(cj_engine *engine) {
    if (!engine || atomic_fetch_sub(&engine->references, 1) != 1)
        return;
    cj_backend_close(&engine->backend);
    cj_variants_destroy(&engine->variants);
    cj_tuner_destroy(&engine->tuner);
    free(engine->failure);
    free(engine);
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
    cj_counters whole = {.trials = engine->tuner.trials,
                         .checks = engine->backend.checks,
                         .uploads = engine->backend.gpu.uploads,
                         .upload_bytes = engine->backend.gpu.upload_bytes,
                         .buffer_bytes = engine->backend.gpu.buffer_bytes};
    cj_variants_count(&engine->variants, &whole);
    cj_narrow(counters, &whole, sizeof whole);
    return CJ_OK;
}

cj_status cj_engine_wait(cj_engine *engine) {
    CJ_NEED(engine);
    const cj_status status = cj_engine_finish(engine);
    /* A variant that was evicted while a worker still held it came too late for the last load. */
    if (engine->backend.gpu.retired_modules)
        cj_gpu_drain(&engine->backend.gpu);
    return status;
}

cj_status cj_engine_freeze(cj_engine *engine, int frozen) {
    CJ_NEED(engine);
    engine->backend.gpu.frozen = frozen != 0;
    /* A build that ended later might evict a variant. */
    return frozen ? cj_workers_wait(engine, &engine->backend.isolation.interrupt) : CJ_OK;
}

/* ---- Device memory ---- */

/* These calls may wait for the GPU anyway, so they are the time to give spare buffers back. */
static cj_status then_tidy(cj_engine *engine, cj_status status) {
    if (status == CJ_OK)
        cj_gpu_tidy(&engine->backend.gpu);
    return status;
}

static cj_status then_report(cj_engine *engine, cj_stream stream, cj_status status) {
    CJ_TRY(then_tidy(engine, status));
    return cj_gpu_report_faults(&engine->backend.gpu, stream);
}

cj_status cj_alloc(cj_engine *engine, size_t bytes, void **pointer) {
    CJ_NEED(pointer);
    *pointer = NULL;
    CJ_NEED(engine);
    CJ_TRY(cj_need_gpu(&engine->backend));
    return bytes > 0 ? then_tidy(engine, cj_gpu_alloc(&engine->backend.gpu, bytes, pointer))
                     : CJ_OK;
}

cj_status cj_free(cj_engine *engine, void *pointer) {
    if (!pointer)
        return CJ_OK;
    CJ_NEED(engine);
    CJ_TRY(cj_need_gpu(&engine->backend));
    return then_tidy(engine, cj_gpu_free(&engine->backend.gpu, pointer));
}

cj_status cj_upload(cj_engine *engine, void *device, const void *host, size_t bytes,
                    cj_stream stream) {
    CJ_NEED(engine);
    if (bytes > 0) {
        CJ_NEED(device);
        CJ_NEED(host);
    }
    CJ_TRY(cj_need_gpu(&engine->backend));
    if (bytes == 0)
        return then_tidy(engine, cj_gpu_sync(&engine->backend.gpu, stream));
    return then_tidy(engine, cj_gpu_upload(&engine->backend.gpu, device, host, bytes, stream));
}

cj_status cj_download(cj_engine *engine, void *host, const void *device, size_t bytes,
                      cj_stream stream) {
    if (bytes == 0)
        return cj_sync(engine, stream);
    CJ_NEED(engine);
    CJ_NEED(host);
    CJ_NEED(device);
    CJ_TRY(cj_need_gpu(&engine->backend));
    return then_report(engine, stream,
                       cj_gpu_download(&engine->backend.gpu, host, device, bytes, stream));
}

cj_status cj_sync(cj_engine *engine, cj_stream stream) {
    CJ_NEED(engine);
    CJ_TRY(cj_need_gpu(&engine->backend));
    return then_report(engine, stream, cj_gpu_sync(&engine->backend.gpu, stream));
}

/* ---- The disk cache ---- */

static cj_status check_folder(const cj_cache *cache) {
    return cj_cache_is_refused(cache)
               ? cj_fail(CJ_ERROR_UNAVAILABLE, CJ_CACHE_REFUSAL, cache->folder)
               : CJ_OK;
}

cj_status cj_cache_get_info(const cj_engine *engine, cj_cache_info *info) {
    CJ_NEED(engine);
    CJ_NEED(info);
    CJ_CHECK_SIZE(info, cj_cache_info);
    const cj_cache *const cache = &engine->backend.cache;
    CJ_TRY(check_folder(cache));
    const cj_cache_usage usage =
        cache->folder ? cj_cache_trim(cache->folder, UINT64_MAX) : (cj_cache_usage){0};
    const cj_cache_info whole = {.dir = cache->folder,
                                 .entries = usage.entries,
                                 .bytes = usage.bytes,
                                 .max_bytes = cache->max_bytes,
                                 .failed_writes = cache->failures + cache->refusals};
    cj_narrow(info, &whole, sizeof whole);
    return CJ_OK;
}

cj_status cj_cache_clear(cj_engine *engine) {
    CJ_NEED(engine);
    CJ_TRY(check_folder(&engine->backend.cache));
    const char *const folder = engine->backend.cache.folder;
    const uint64_t left = folder ? cj_cache_trim(folder, 0).entries : 0;
    if (left > 0)
        return cj_fail(CJ_ERROR_UNAVAILABLE,
                       "%s entries in %s could not be removed; see that it can be written",
                       cj_digits(left).text, folder);
    return CJ_OK;
}
