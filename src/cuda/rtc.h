/* NVRTC, opened on first need. */
#ifndef CJ_CUDA_RTC_H
#define CJ_CUDA_RTC_H

#include <nvrtc.h>

#include "cuda/library.h"

/* clang-format off */
#define CJ_NVRTC_FUNCTIONS(X) \
    X(nvrtcVersion) X(nvrtcGetErrorString) X(nvrtcGetNumSupportedArchs) \
    X(nvrtcGetSupportedArchs) X(nvrtcCreateProgram) X(nvrtcDestroyProgram) \
    X(nvrtcCompileProgram) X(nvrtcAddNameExpression) X(nvrtcGetLoweredName) \
    X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) X(nvrtcGetPTXSize) X(nvrtcGetPTX) \
    X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN)
/* clang-format on */

typedef struct cj_nvrtc {
    CJ_NVRTC_FUNCTIONS(CJ_FUNCTION_POINTER)
    cj_shared_library library;
    char toolkit_include[PATH_MAX]; /* empty if no headers were found */
} cj_nvrtc;

cj_status cj_nvrtc_open(const cj_nvrtc **nvrtc);

/* Null if nothing has needed it yet. */
const cj_nvrtc *cj_nvrtc_if_open(void);

cj_status cj_nvrtc_check(const cj_nvrtc *nvrtc, nvrtcResult result);

/* The file to look for first or second, given the driver's major version or 0. */
const char *cj_nvrtc_file(int driver_major, int attempt);

#endif
