/* The device, its context, and the rules that every entry point shares. */
#include <pthread.h>
#include <stdio.h>

#include "internal.h"

enum { MAX_DEPTH = 8 };

fake_state state;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct CUctx_st { char unused; } primaries[2], greens[2];
static _Thread_local CUcontext stack[MAX_DEPTH];
static _Thread_local int depth;

fake_state *fake_driver_state(void) {
    return &state;
}

bool is_exempt(void) {
    return state.is_exempt && state.is_exempt();
}

CUresult fake_enter(const char *function, bool needs_context) {
    pthread_mutex_lock(&lock);
    state.calls++;
    if (state.failing_call && !is_exempt() &&
        strncmp(function, state.failing_call, strlen(state.failing_call)) == 0) {
        state.failing_call = NULL;
        return state.failure;
    }
    if (state.fails && state.fails(function))
        return state.failure;
    if (!needs_context)
        return CUDA_SUCCESS;
    return stack[depth] ? state.sticky : CUDA_ERROR_INVALID_CONTEXT;
}

void fake_leave(const CUresult *unused) {
    (void)unused;
    pthread_mutex_unlock(&lock);
}

void *resize(void *block, size_t count, size_t size) {
    void *const resized = realloc(block, count * size + 1);
    if (!resized)
        abort();
    return resized;
}

void *duplicate(const void *bytes, size_t size) {
    return memcpy(resize(NULL, size, 1), bytes, size);
}

CUresult cuInit(unsigned Flags) {
    ENTER(false);
    return Flags == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDriverGetVersion(int *driverVersion) {
    ENTER(false);
    *driverVersion = state.driver_version ? state.driver_version : 13090;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **pStr) {
    *pStr = error == CUDA_SUCCESS ? "CUDA_SUCCESS" : "CUDA_ERROR";
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **pStr) {
    *pStr = error == CUDA_SUCCESS ? "no error" : "the test driver refused";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    ENTER(false);
    *count = state.devices ? state.devices : 1;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    ENTER(false);
    *device = ordinal;
    return ordinal == 0 || ordinal < state.devices ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev) {
    ENTER(false);
    snprintf(name, (size_t)len, "test driver %d", dev);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev) {
    ENTER(false);
    *pi = 0;
    if (attrib == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
        *pi = state.arch ? state.arch / 10 : 9;
    if (attrib == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
        *pi = state.arch % 10;
    if (attrib == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
        *pi = 10;
    if (attrib == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)
        *pi = 100000;
    if (attrib == CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES)
        *pi = state.shares_page_tables;
    return dev == 0 || dev < state.devices ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
    ENTER(false);
    state.context_references++;
    *pctx = &primaries[dev];
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev) {
    ENTER_RELEASE(false);
    (void)dev;
    state.context_references--;
    return entered;
}

CUresult cuCtxGetCurrent(CUcontext *pctx) {
    *pctx = stack[depth];
    return CUDA_SUCCESS;
}

int current_device(void) {
    return (int)(stack[depth] - primaries);
}

CUcontext context_of(int device, bool green) {
    return green ? &greens[device] : &primaries[device];
}

CUresult cuCtxGetDevice(CUdevice *device) {
    ENTER(true);
    *device = current_device();
    return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext ctx, unsigned long long *ctxId) {
    ENTER(false);
    *ctxId = 2 * (unsigned long long)state.resets + (unsigned long long)(ctx - primaries);
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx) {
    stack[depth] = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
    ENTER(false);
    if (depth + 1 == MAX_DEPTH)
        return CUDA_ERROR_INVALID_VALUE;
    stack[++depth] = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx) {
    if (depth == 0)
        return CUDA_ERROR_INVALID_CONTEXT;
    *pctx = stack[depth--];
    return CUDA_SUCCESS;
}

_Thread_local CUstreamCaptureMode capture_mode;

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    const CUstreamCaptureMode before = capture_mode;
    capture_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}
