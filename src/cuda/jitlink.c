/* Opens nvJitLink. */
#include <dlfcn.h>
#include <stdio.h>

#include "cuda/internal.h"

static cj_once once = {PTHREAD_MUTEX_INITIALIZER, false};
static cj_jitlink opened;

static cj_status find(const cj_nvrtc *nvrtc) {
    char file[32];
    (void)snprintf(file, sizeof file, "libnvJitLink.so.%d", nvrtc->library.major);
    const char *const chosen = cj_environment("CONSTJIT_LIBNVJITLINK");
    cj_error_start("no nvJitLink%s. Looked for:", chosen ? " at CONSTJIT_LIBNVJITLINK" : "");
    if (chosen ? cj_library_try(&opened.library, NULL, chosen)
               : cj_library_search(&opened.library, &nvrtc->library, file))
        return CJ_OK;
    cj_error_append(
        "\nconstjit works without it, but new shapes take longer to compile. Put it beside NVRTC, "
        "or set CONSTJIT_LIBNVJITLINK.");
    return CJ_ERROR_UNAVAILABLE;
}

/* Early releases export only versioned names, and every release has those of its major's first. */
static bool bind(const char *name, void *pointer) {
    char versioned[64];
    (void)snprintf(versioned, sizeof versioned, "__%s_%d_0", name, opened.library.major);
    return cj_library_bind(&opened.library, name, pointer) ||
           cj_library_bind(&opened.library, versioned, pointer);
}

static void read_version(void) {
    int (*version)(unsigned *, unsigned *) = NULL;
    unsigned major = 0;
    unsigned minor = 0;
    if (bind("nvJitLinkVersion", &version) && version(&major, &minor) == 0) {
        opened.library.major = (int)major;
        opened.library.minor = (int)minor;
    }
}

static cj_status bind_all(const cj_nvrtc *nvrtc) {
    opened.library.major = nvrtc->library.major;
    opened.library.minor = 0;
#define BIND(name) bind("nvJitLink" #name, &opened.name)
    if (!(BIND(Create) && BIND(Destroy) && BIND(AddData) && BIND(Complete) &&
          BIND(GetLinkedCubinSize) && BIND(GetLinkedCubin) && BIND(GetErrorLogSize) &&
          BIND(GetErrorLog) && BIND(GetInfoLogSize) && BIND(GetInfoLog)))
        return cj_fail(CJ_ERROR_UNAVAILABLE, "%s is not nvJitLink %d", opened.library.path,
                       nvrtc->library.major);
#undef BIND
    read_version();
    /* NVRTC's version decides which drivers get a cubin, here and through the disk cache. */
    if (opened.library.major > nvrtc->library.major)
        return cj_fail(CJ_ERROR_UNAVAILABLE,
                       "%s is nvJitLink %d.%d, whose code needs a later driver than that of NVRTC "
                       "%d.%d; set CONSTJIT_LIBNVJITLINK to a libnvJitLink.so.%d",
                       opened.library.path, opened.library.major, opened.library.minor,
                       nvrtc->library.major, nvrtc->library.minor, nvrtc->library.major);
    return CJ_OK;
}

static cj_status open_library(void) {
    const cj_nvrtc *nvrtc = NULL;
    CJ_TRY(cj_nvrtc_open(&nvrtc));
    CJ_TRY(find(nvrtc));
    const cj_status status = bind_all(nvrtc);
    if (status != CJ_OK)
        dlclose(opened.library.handle);
    return status;
}

cj_status cj_jitlink_open(const cj_jitlink **jitlink) {
    *jitlink = &opened;
    return cj_open_once(&once, open_library);
}
