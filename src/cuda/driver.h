/* The CUDA Driver API, opened on first need. */
#ifndef CJ_CUDA_DRIVER_H
#define CJ_CUDA_DRIVER_H

#include <cuda.h>

#include "cuda/library.h"

/* Recent headers rename this to a version that drivers before CUDA 12.8 lack. */
#ifdef cuEventElapsedTime
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd);
#endif

/* clang-format off */
#define CJ_DRIVER_FUNCTIONS(X) \
    X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) X(cuGetErrorString) X(cuDeviceGet) \
    X(cuDeviceGetCount) X(cuDeviceGetName) X(cuDeviceGetAttribute) X(cuDevicePrimaryCtxRetain) \
    X(cuDevicePrimaryCtxRelease) X(cuCtxGetCurrent) X(cuCtxPushCurrent) X(cuCtxPopCurrent) \
    X(cuCtxSynchronize) X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) \
    X(cuModuleGetGlobal) X(cuFuncGetAttribute) X(cuLaunchKernelEx) X(cuMemAlloc) X(cuMemFree) \
    X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuStreamGetId) X(cuStreamIsCapturing) \
    X(cuStreamSynchronize) X(cuStreamWaitEvent) X(cuEventCreate) X(cuEventDestroy) \
    X(cuEventRecord) X(cuMemcpyDtoDAsync) X(cuMemsetD8Async) X(cuStreamCreate) \
    X(cuStreamDestroy) X(cuThreadExchangeStreamCaptureMode) X(cuEventElapsedTime)
/* clang-format on */

typedef struct cj_driver {
    CJ_DRIVER_FUNCTIONS(CJ_FUNCTION_POINTER)
    cj_shared_library library;
} cj_driver;

/* Opens the library without initialising CUDA. */
cj_status cj_driver_open(const cj_driver **driver);
/* Opens and initialises it, and counts the GPUs; there is at least one. */
cj_status cj_driver_start(const cj_driver **driver, int *device_count);

cj_status cj_driver_fail(const cj_driver *driver, CUresult result, const char *action)
    __attribute__((cold));

/* Turns a result into a status. `action` completes "could not ...". */
static inline cj_status cj_driver_check(const cj_driver *driver, CUresult result,
                                        const char *action) {
    return result == CUDA_SUCCESS ? CJ_OK : cj_driver_fail(driver, result, action);
}

#endif
