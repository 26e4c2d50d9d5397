/* The driver's functions that constjit calls. */
#ifndef CJ_CUDA_FUNCTIONS_H
#define CJ_CUDA_FUNCTIONS_H

#include <cuda.h>

/* Recent headers rename this to a version that drivers before CUDA 12.8 lack. */
#ifdef cuEventElapsedTime
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd);
#endif

/* CUDA 13's header has only a later version, which drivers before 12.3 lack. */
#if CUDA_VERSION >= 13000
CUresult cuStreamGetCaptureInfo_v2(CUstream hStream, CUstreamCaptureStatus *captureStatus_out,
                                   cuuint64_t *id_out, CUgraph *graph_out,
                                   const CUgraphNode **dependencies_out,
                                   size_t *numDependencies_out);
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
    X(cuStreamDestroy) X(cuThreadExchangeStreamCaptureMode) X(cuEventElapsedTime) \
    X(cuCtxGetDevice) X(cuCtxGetId) X(cuFuncSetAttribute)

/* Each of these serves one feature, and is null if the driver lacks it. */
#define CJ_OPTIONAL_DRIVER_FUNCTIONS(X) \
    X(cuStreamGetCaptureInfo_v2) X(cuUserObjectCreate) X(cuUserObjectRelease) \
    X(cuGraphRetainUserObject) X(cuOccupancyMaxPotentialBlockSize) \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor)
/* clang-format on */

#endif
