#include "cuda/rtc.h"

#include <dlfcn.h>
#include <stdio.h>

#include "cuda/driver.h"
#include "cuda/toolkit.h"

static cj_once once = {PTHREAD_MUTEX_INITIALIZER, false};
static cj_nvrtc table;
static cj_shared_library builtins;

/* A driver cannot load the code of a later major version. */
const char *cj_nvrtc_file(int driver_major, int attempt) {
    return (driver_major == 12) == (attempt == 0) ? "libnvrtc.so.12" : "libnvrtc.so.13";
}

static bool search(int driver_major) {
    return cj_library_search(&table.library, cj_nvrtc_file(driver_major, 0)) ||
           cj_library_search(&table.library, cj_nvrtc_file(driver_major, 1));
}

static cj_status find(void) {
    const char *const chosen = cj_environment("CONSTJIT_LIBNVRTC");
    const cj_driver *driver = NULL;
    const int driver_major =
        !chosen && cj_driver_open(&driver) == CJ_OK ? driver->library.major : 0;

    cj_error_start("no NVRTC%s. Looked for:", chosen ? " at CONSTJIT_LIBNVRTC" : "");
    if (chosen ? cj_library_try(&table.library, NULL, chosen) : search(driver_major))
        return CJ_OK;
    cj_error_append(
        "\nInstall the CUDA toolkit, 12 or 13, or set CONSTJIT_LIBNVRTC to its libnvrtc.so.");
    return CJ_ERROR_UNAVAILABLE;
}

/* NVRTC opens its builtins by bare name, which fails off the loader's path unless they are open. */
static cj_status preload_builtins(void) {
    char file[64];
    (void)snprintf(file, sizeof file, "libnvrtc-builtins.so.%d.%d", table.library.major,
                   table.library.minor);
    cj_error_start("%s needs %s. Looked for:", table.library.path, file);
    if (cj_library_try_beside(&builtins, &table.library, file) ||
        cj_library_search(&builtins, file))
        return CJ_OK;
    cj_error_append("\nIt comes with NVRTC; put the two in one folder.");
    return CJ_ERROR_UNAVAILABLE;
}

static cj_status bind(void) {
    const char *missing = NULL;
#define BIND(name) \
    missing = cj_library_bind(&table.library, CJ_SYMBOL_NAME(name), &table.name) ? missing : #name;
    CJ_NVRTC_FUNCTIONS(BIND)
#undef BIND
    if (missing ||
        table.nvrtcVersion(&table.library.major, &table.library.minor) != NVRTC_SUCCESS ||
        table.library.major < 12)
        return cj_fail(CJ_ERROR_UNAVAILABLE,
                       "%s is not NVRTC 12 or later; set CONSTJIT_LIBNVRTC to one that is",
                       table.library.path);
    cj_find_toolkit_include(&table.library, table.toolkit_include);
    return preload_builtins();
}

static cj_status open_table(void) {
    CJ_TRY(find());
    const cj_status status = bind();
    if (status != CJ_OK)
        dlclose(table.library.handle);
    return status;
}

cj_status cj_nvrtc_open(const cj_nvrtc **nvrtc) {
    *nvrtc = &table;
    return cj_open_once(&once, open_table);
}

const cj_nvrtc *cj_nvrtc_if_open(void) {
    return once.done ? &table : NULL;
}

cj_status cj_nvrtc_check(const cj_nvrtc *nvrtc, nvrtcResult result) {
    if (result == NVRTC_SUCCESS)
        return CJ_OK;
    return cj_fail(result == NVRTC_ERROR_OUT_OF_MEMORY ? CJ_ERROR_MEMORY : CJ_ERROR_COMPILE,
                   "NVRTC (%s) failed: %s", nvrtc->library.path,
                   nvrtc->nvrtcGetErrorString(result));
}
