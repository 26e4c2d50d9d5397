/* The values of constant expressions, which the disk cache keeps. */
#include "program/internal.h"

static cj_status look_up(cj_arena *arena, cj_program *program, const cj_kept *stored,
                         const cj_expression *expression, void *out) {
    cj_cache *const cache = &program->backend->cache;
    cj_request request;
    /* The scalars come first. */
    CJ_TRY(cj_request_for_values(arena, program, NULL, stored ? stored->values : NULL,
                                 program->catalog.scalar_count, &request));
    const cj_digest key = cj_expression_key(&request, expression);
    const cj_entry_id id = cj_entry_for(&request, key);
    size_t size = 0;
    const void *saved = program->source.cacheable ? cj_cache_read(cache, arena, id, &size) : NULL;
    if (program->source.cacheable && !saved)
        saved = cj_cache_read_fallback(cache, request.target, arena, id, &size);
    if (saved && size == expression->bytes) {
        memcpy(out, saved, size);
        return CJ_OK;
    }
    if (program->backend->gpu.frozen)
        return cj_fail(CJ_ERROR_NOT_READY, "the engine is frozen, and the expression needs a "
                                           "compile; evaluate it before freezing");
    atomic_fetch_add(&program->backend->checks, 1);
    CJ_TRY(cj_evaluate(arena, &request, expression, out));
    /* A compile with nvcc may have changed the entry's id. */
    if (cache->folder && cj_cache_takes(cache, &program->source))
        cj_cache_write(cache, cj_entry_for(&request, key), out, expression->bytes);
    return CJ_OK;
}

cj_status cj_lookup_expression(cj_program *program, const cj_expression *expression, void *out) {
    if (program->source.is_ptx)
        return cj_fail(CJ_ERROR_UNSUPPORTED,
                       "PTX and binaries are compiled already, so they take no expressions");
    cj_arena arena = {0};
    cj_kept *const stored = cj_program_stored(program);
    const cj_status status = look_up(&arena, program, stored, expression, out);
    cj_kept_release(stored);
    cj_arena_free(&arena);
    return status;
}
