#include "engine/engine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_MAX_VARIANTS = 256, DEFAULT_COMPILE_SECONDS = 60 };
static const uint64_t default_compile_bytes = UINT64_C(4) << 30;

static cj_status parse_arch(const char *arch, cj_target *target) {
    const size_t digits = strncmp(arch, "sm_", 3) == 0 ? strspn(arch + 3, "0123456789") : 0;
    const char *const suffix = digits > 0 ? arch + 3 + digits : "";
    if (digits < 2 || digits > 3 ||
        (*suffix && strcmp(suffix, "a") != 0 && strcmp(suffix, "f") != 0))
        return cj_fail(CJ_ERROR_INVALID, "\"%.40s\" is not an architecture; write it as \"sm_90\"",
                       arch);
    target->arch = (int)strtol(arch + 3, NULL, 10);
    (void)snprintf(target->name, sizeof target->name, "%s", arch);
    return CJ_OK;
}

static cj_status open_gpu(cj_engine *engine, const cj_engine_desc *desc) {
    CJ_TRY(cj_gpu_open(&engine->gpu, desc->device, desc->context));
    engine->has_gpu = true;
    const cj_opened_library *const driver = &engine->gpu.cu->library;
    engine->target.arch = engine->gpu.arch;
    engine->target.driver_version = 1000 * driver->major + 10 * driver->minor;
    (void)snprintf(engine->target.name, sizeof engine->target.name, "sm_%d", engine->gpu.arch);
    return CJ_OK;
}

static cj_status isolate(cj_engine *engine, const cj_engine_desc *desc) {
    const char *const forced = cj_environment("CONSTJIT_ISOLATE");
    if (!desc->isolate_compiler && (desc->max_compile_seconds || desc->max_compile_bytes))
        return cj_fail(
            CJ_ERROR_INVALID,
            "only an isolated compiler can be limited; set the engine's .isolate_compiler too");
    if (!desc->isolate_compiler && (!forced || strcmp(forced, "0") == 0))
        return CJ_OK;
    engine->isolation.seconds =
        desc->max_compile_seconds ? desc->max_compile_seconds : DEFAULT_COMPILE_SECONDS;
    engine->isolation.bytes =
        desc->max_compile_bytes ? desc->max_compile_bytes : default_compile_bytes;
    engine->target.isolation = &engine->isolation;
    return cj_find_isolated_compiler(&engine->isolation);
}

cj_status cj_engine_new(const cj_engine_desc *desc, cj_engine **engine) {
    if ((desc->arch != NULL) + (desc->device != 0) + (desc->context != NULL) > 1)
        return cj_fail(CJ_ERROR_INVALID, "an engine takes only one of .arch, to compile only, and "
                                         ".device or .context, to launch");
    cj_engine *const made = calloc(1, sizeof *made);
    if (!made)
        return cj_fail_memory();
    cj_status status = cj_table_init(
        &made->table, &made->gpu, desc->max_variants ? desc->max_variants : DEFAULT_MAX_VARIANTS);
    if (status != CJ_OK) {
        free(made);
        return status;
    }
    atomic_init(&made->references, 1);
    cj_shapes_init(&made->shapes);
    made->logger = cj_logger_make(desc->log, desc->log_user);
    status = isolate(made, desc);
    if (status == CJ_OK)
        status = desc->arch ? parse_arch(desc->arch, &made->target) : open_gpu(made, desc);
    if (status == CJ_OK)
        status = cj_cache_open(&made->cache, desc, made->target.driver_version, &made->logger);
    if (status == CJ_OK)
        *engine = made;
    else
        cj_engine_release(made);
    return status;
}

cj_engine *cj_engine_retain(cj_engine *engine) {
    atomic_fetch_add(&engine->references, 1);
    return engine;
}

void cj_engine_release(cj_engine *engine) {
    if (atomic_fetch_sub(&engine->references, 1) != 1)
        return;
    if (engine->has_gpu)
        cj_gpu_close(&engine->gpu);
    cj_table_destroy(&engine->table);
    cj_shapes_destroy(&engine->shapes);
    cj_cache_close(&engine->cache);
    free(engine->failure);
    free(engine);
}

cj_status cj_engine_need_gpu(const cj_engine *engine) {
    if (!engine->has_gpu)
        return cj_fail(CJ_ERROR_UNAVAILABLE,
                       "this engine only compiles, for %s; create one without .arch to use a GPU",
                       engine->target.name);
    return CJ_OK;
}
