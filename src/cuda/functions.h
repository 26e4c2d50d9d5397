/* The driver's functions that constjit calls. */
#ifndef CJ_CUDA_FUNCTIONS_H
#define CJ_CUDA_FUNCTIONS_H

#include <cuda.h>
#include <stdbool.h>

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

/* These came with CUDA 12.4. Of a resource, only the count of multiprocessors is read. */
#if CUDA_VERSION < 12040
typedef struct CUgreenCtx_st *CUgreenCtx;
typedef enum { CU_DEV_RESOURCE_TYPE_SM = 1 } CUdevResourceType;
typedef struct CUdevResource_st {
    CUdevResourceType type;
    unsigned char padding[92];
    struct {
        unsigned smCount, rest[11];
    } sm;
} CUdevResource;
CUresult cuFuncGetParamInfo(CUfunction func, size_t paramIndex, size_t *paramOffset,
                            size_t *paramSize);
CUresult cuStreamGetGreenCtx(CUstream hStream, CUgreenCtx *phCtx);
CUresult cuGreenCtxGetDevResource(CUgreenCtx hCtx, CUdevResource *resource, CUdevResourceType type);
#endif

#if CUDA_VERSION < 12050
CUresult cuStreamGetCtx_v2(CUstream hStream, CUcontext *pCtx, CUgreenCtx *pGreenCtx);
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
    X(cuCtxGetDevice) X(cuCtxGetId) X(cuFuncSetAttribute) X(cuEventQuery) \
    X(cuEventSynchronize) X(cuLaunchHostFunc) X(cuStreamGetCtx)

/* Each of these serves one feature, and is null if the driver lacks it. */
#define CJ_OPTIONAL_DRIVER_FUNCTIONS(X) \
    X(cuStreamGetCaptureInfo_v2) X(cuUserObjectCreate) X(cuUserObjectRelease) \
    X(cuGraphRetainUserObject) X(cuOccupancyMaxPotentialBlockSize) \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor) X(cuStreamGetCtx_v2) X(cuStreamGetGreenCtx) \
    X(cuGreenCtxGetDevResource) X(cuFuncGetParamInfo) \
    X(cuGraphExecKernelNodeSetParams) X(cuGraphNodeSetEnabled)
/* clang-format on */

/* Whether every later call in the context fails, after this result. */
bool cj_driver_is_lost(CUresult result);

#endif
