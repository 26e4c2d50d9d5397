/* Entry points for the disk cache. */
#include "cache/cache.h"
#include "api/checks.h"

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
