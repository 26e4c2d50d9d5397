/* Entry points that need no handle. */
#include "api/internal.h"

const char *cj_last_error(void) {
    return cj_error_message();
}

const char *cj_last_compile_log(void) {
    return cj_error_compile_log();
}

int cj_last_cuda_error(void) {
    return cj_error_cuda();
}

const char *cj_status_name(cj_status status) {
#define NAME(status) [status] = #status
    static const char *const names[] = {NAME(CJ_OK),
                                        NAME(CJ_ERROR_INVALID),
                                        NAME(CJ_ERROR_NOT_FOUND),
                                        NAME(CJ_ERROR_UNBOUND),
                                        NAME(CJ_ERROR_MISMATCH),
                                        NAME(CJ_ERROR_COMPILE),
                                        NAME(CJ_ERROR_LIMIT),
                                        NAME(CJ_ERROR_UNSUPPORTED),
                                        NAME(CJ_ERROR_UNAVAILABLE),
                                        NAME(CJ_ERROR_CUDA),
                                        NAME(CJ_ERROR_MEMORY),
                                        NAME(CJ_ERROR_INTERNAL),
                                        NAME(CJ_ERROR_NOT_READY),
                                        NAME(CJ_ERROR_GPU_LOST),
                                        NAME(CJ_ERROR_STOPPED),
                                        NAME(CJ_ERROR_RANGE)};
#undef NAME
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "unknown";
}

const char *cj_home_name(cj_home home) {
    return cj_facts_of(home) ? cj_facts_of(home)->name : "unknown";
}

const char *cj_reads_name(cj_reads reads) {
    static const char *const names[] = {[CJ_READS_UNUSED] = "unused",
                                        [CJ_READS_UNKNOWN] = "unknown",
                                        [CJ_READS_UNIFORM] = "uniform",
                                        [CJ_READS_DIVERGENT] = "divergent"};
    return (size_t)reads < sizeof names / sizeof *names ? names[reads] : "unknown";
}

const char *cj_version(void) {
    return PACKAGE_VERSION;
}

static cj_status open_library(cj_library which, const cj_opened_library **library) {
    const cj_driver *driver = NULL;
    const cj_nvrtc *nvrtc = NULL;
    const cj_jitlink *jitlink = NULL;
    switch (which) {
    case CJ_LIBRARY_DRIVER:
        CJ_TRY(cj_driver_open(&driver));
        *library = &driver->library;
        return CJ_OK;
    case CJ_LIBRARY_NVRTC:
        CJ_TRY(cj_nvrtc_open(&nvrtc));
        *library = &nvrtc->library;
        return CJ_OK;
    case CJ_LIBRARY_NVJITLINK:
        CJ_TRY(cj_jitlink_open(&jitlink));
        *library = &jitlink->library;
        return CJ_OK;
    default:
        return cj_fail(CJ_ERROR_INVALID, "%d is not a cj_library", (int)which);
    }
}

cj_status cj_library_get_info(cj_library library, cj_library_info *info) {
    CJ_NEED(info);
    CJ_CHECK_SIZE(info, cj_library_info);
    const cj_opened_library *opened = NULL;
    CJ_TRY(open_library(library, &opened));
    const cj_library_info whole = {
        .path = opened->path, .major = opened->major, .minor = opened->minor};
    cj_narrow(info, &whole, sizeof whole);
    return CJ_OK;
}

cj_status cj_device_count(int *count) {
    CJ_NEED(count);
    *count = 0;
    const cj_driver *driver = NULL;
    return cj_driver_start(&driver, count);
}
