/* Opens the driver, and turns its results into errors. */
#include <dlfcn.h>

#include "cuda/internal.h"

static cj_once once = {PTHREAD_MUTEX_INITIALIZER, false};
static cj_driver opened;

static cj_status fail_stub(void) {
    cj_error_start("%s is the CUDA toolkit's link stub, not a driver; take its folder off "
                   "LD_LIBRARY_PATH or CONSTJIT_LIBCUDA, and install NVIDIA's driver",
                   opened.library.path);
    cj_error_set_cuda(CUDA_ERROR_STUB_LIBRARY);
    return CJ_ERROR_UNAVAILABLE;
}

static cj_status find(void) {
    const char *const chosen = cj_environment("CONSTJIT_LIBCUDA");
    cj_error_start("no NVIDIA driver%s. Looked for:", chosen ? " at CONSTJIT_LIBCUDA" : "");
    if (cj_library_try(&opened.library, NULL, chosen ? chosen : "libcuda.so.1"))
        return CJ_OK;
    cj_error_append(
        "\nInstall NVIDIA's driver, 525 or later, or set CONSTJIT_LIBCUDA to its libcuda.so.1. "
        "An engine with an .arch compiles without one.");
    return CJ_ERROR_UNAVAILABLE;
}

static cj_status bind(void) {
    const char *missing = NULL;
#define BIND(name) \
    missing =      \
        cj_library_bind(&opened.library, CJ_SYMBOL_NAME(name), &opened.name) ? missing : #name;
    CJ_DRIVER_FUNCTIONS(BIND)
#undef BIND
#define BIND(name) (void)cj_library_bind(&opened.library, CJ_SYMBOL_NAME(name), &opened.name);
    CJ_OPTIONAL_DRIVER_FUNCTIONS(BIND)
#undef BIND
    if (missing)
        return cj_fail(CJ_ERROR_UNAVAILABLE, "%s has no %s; install NVIDIA's driver, 525 or later",
                       opened.library.path, missing);
    int version = 0;
    if (opened.cuDriverGetVersion(&version) == CUDA_ERROR_STUB_LIBRARY)
        return fail_stub();
    opened.library.major = version / 1000;
    opened.library.minor = version % 1000 / 10;
    return CJ_OK;
}

static cj_status open_library(void) {
    CJ_TRY(find());
    const cj_status status = bind();
    if (status != CJ_OK)
        dlclose(opened.library.handle);
    return status;
}

cj_status cj_driver_open(const cj_driver **driver) {
    *driver = &opened;
    return cj_open_once(&once, open_library);
}

cj_status cj_driver_start(const cj_driver **driver, int *device_count) {
    CJ_TRY(cj_driver_open(driver));
    CUresult result = opened.cuInit(0);
    if (result == CUDA_ERROR_STUB_LIBRARY)
        return fail_stub();
    if (result == CUDA_SUCCESS)
        result = opened.cuDeviceGetCount(device_count);
    if (result == CUDA_SUCCESS && *device_count > 0)
        return CJ_OK;
    if (cj_driver_fail(&opened, result ? result : CUDA_ERROR_NO_DEVICE, "find a GPU") ==
        CJ_ERROR_GPU_LOST)
        return CJ_ERROR_GPU_LOST;
    cj_error_append(
        "; the driver is %s. See that nvidia-smi lists a GPU, that CUDA_VISIBLE_DEVICES does "
        "not hide it, and that this process was not forked after using CUDA",
        opened.library.path);
    return CJ_ERROR_UNAVAILABLE;
}

/* They are numbers, as older headers lack some. */
bool cj_driver_is_lost(CUresult result) {
    static const unsigned sticky[] = {214, 226, 700, 702, 710, 714, 715,
                                      716, 717, 718, 719, 721, 810, 911};
    for (size_t i = 0; i < sizeof sticky / sizeof *sticky; i++)
        if (result == sticky[i])
            return true;
    return false;
}

cj_status cj_driver_fail(const cj_driver *driver, CUresult result, const char *action) {
    const char *name = NULL;
    const char *meaning = NULL;
    (void)driver->cuGetErrorName(result, &name);
    (void)driver->cuGetErrorString(result, &meaning);
    cj_error_start("could not %s: %s (%s, %d)", action, meaning ? meaning : "no description",
                   name ? name : "CUresult", (int)result);
    cj_error_set_cuda((int)result);
    if (!cj_driver_is_lost(result))
        return result == CUDA_ERROR_OUT_OF_MEMORY ? CJ_ERROR_MEMORY : CJ_ERROR_CUDA;
    cj_error_append(
        "; an earlier kernel has faulted, or the GPU has, and this process cannot use it again. "
        "Destroy the handles and restart; compute-sanitizer finds such a kernel");
    return CJ_ERROR_GPU_LOST;
}

cj_status cj_driver_lacks(const cj_driver *driver, const char *what, const char *action) {
    return cj_fail(CJ_ERROR_UNSUPPORTED,
                   "%s, for CUDA %d.%d, lacks %s, so constjit cannot %s; update the driver",
                   driver->library.path, driver->library.major, driver->library.minor, what,
                   action);
}
