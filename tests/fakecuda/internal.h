#ifndef TESTS_FAKECUDA_INTERNAL_H
#define TESTS_FAKECUDA_INTERNAL_H

#include <stdlib.h>
#include <string.h>

#include "cuda/driver.h"
#include "fakecuda.h"

struct CUfunc_st {
    CUmodule module;
    char *name;
    size_t *param_sizes;
    size_t param_count;
    int shared_limit;
};

struct CUmod_st {
    int device;
    unsigned char *bank;
    fake_bytes *constants;
    struct CUfunc_st *functions;
    size_t constant_count, function_count;
};

extern fake_state state;
extern _Thread_local CUstreamCaptureMode capture_mode;

/* Starts an entry point: takes the driver's one lock until it returns, and fails it if a test asks
 * or if it needs a context and has none. */
#define ENTER(needs_context)                                      \
    __attribute__((cleanup(fake_leave))) const CUresult entered = \
        fake_enter(__func__, needs_context);                      \
    if (entered != CUDA_SUCCESS)                                  \
    return entered

CUresult fake_enter(const char *function, bool needs_context);
void fake_leave(const CUresult *unused);

/* These end the process if memory runs out. */
void *resize(void *block, size_t count, size_t size);
void *duplicate(const void *bytes, size_t size);

/* Device memory is host memory. */
static inline void *on_host(CUdeviceptr address) {
    void *pointer = NULL;
    memcpy(&pointer, &address, sizeof pointer);
    return pointer;
}

/* The bytes from `address` to the end of its allocation, or 0 if it is in none. */
size_t bytes_from(CUdeviceptr address);

void run_all_streams(void);
int current_device(void);

#endif
