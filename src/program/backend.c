/* What all of an engine's programs compile for, and run on. */
#include <stdio.h>
#include <stdlib.h>

#include "program/program.h"

enum { DEFAULT_COMPILE_SECONDS = 60 };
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

static cj_status open_gpu(cj_backend *backend, const cj_engine_desc *desc) {
    CJ_TRY(cj_gpu_open(&backend->gpu, desc->device, desc->context));
    backend->has_gpu = true;
    const cj_opened_library *const driver = &backend->gpu.cu->library;
    backend->target.arch = backend->gpu.arch;
    backend->target.driver_version = 1000 * driver->major + 10 * driver->minor;
    (void)snprintf(backend->target.name, sizeof backend->target.name, "sm_%d", backend->gpu.arch);
    return CJ_OK;
}

static cj_status isolate(cj_backend *backend, const cj_engine_desc *desc) {
    const char *const forced = cj_environment("CONSTJIT_ISOLATE");
    if (!desc->isolate_compiler && (desc->max_compile_seconds || desc->max_compile_bytes))
        return cj_fail(
            CJ_ERROR_INVALID,
            "only an isolated compiler can be limited; set the engine's .isolate_compiler too");
    backend->isolation.seconds =
        desc->max_compile_seconds ? desc->max_compile_seconds : DEFAULT_COMPILE_SECONDS;
    backend->isolation.bytes =
        desc->max_compile_bytes ? desc->max_compile_bytes : default_compile_bytes;
    backend->isolation.interrupt = (cj_interrupt){desc->interrupt, desc->interrupt_user};
    backend->target.isolation = &backend->isolation;
    return desc->isolate_compiler || (forced && strcmp(forced, "0") != 0)
               ? cj_find_isolated_compiler(&backend->isolation)
               : CJ_OK;
}

cj_status cj_backend_open(cj_backend *backend, const cj_engine_desc *desc) {
    if ((desc->arch != NULL) + (desc->device != 0) + (desc->context != NULL) > 1)
        return cj_fail(CJ_ERROR_INVALID, "an engine takes only one of .arch, to compile only, and "
                                         ".device or .context, to launch");
    backend->logger = cj_logger_make(desc->log, desc->log_user);
    CJ_TRY(isolate(backend, desc));
    CJ_TRY(desc->arch ? parse_arch(desc->arch, &backend->target) : open_gpu(backend, desc));
    return cj_cache_open(&backend->cache, desc, backend->target.driver_version, &backend->logger);
}

void cj_backend_close(cj_backend *backend) {
    if (backend->has_gpu)
        cj_gpu_close(&backend->gpu);
    cj_cache_close(&backend->cache);
}

cj_status cj_need_gpu(const cj_backend *backend) {
    if (!backend->has_gpu)
        return cj_fail(CJ_ERROR_UNAVAILABLE,
                       "this engine only compiles, for %s; create one without .arch to use a GPU",
                       backend->target.name);
    return CJ_OK;
}

cj_status cj_refuse_valid(const cj_backend *backend, const char *noun) {
    return cj_fail(CJ_ERROR_UNAVAILABLE,
                   "the %s is valid, but this engine only compiles, for %s; create one without "
                   ".arch to use a GPU",
                   noun, backend->target.name);
}
