#include "raw_driver.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

raw_pointer raw_function(cj_library library, const char *name) {
    cj_library_info info = {.struct_size = sizeof info};
    void *const handle =
        cj_library_get_info(library, &info) == CJ_OK ? dlopen(info.path, RTLD_NOW) : NULL;
    void *const address = handle ? dlsym(handle, name) : NULL;
    if (!address) {
        fprintf(stderr, "cannot find %s\n", name);
        exit(EXIT_FAILURE);
    }
    raw_pointer function = NULL;
    memcpy(&function, &address, sizeof function);
    return function;
}

void raw_check(long long result, const char *function) {
    if (result != 0) {
        fprintf(stderr, "%s failed with %lld\n", function, result);
        exit(EXIT_FAILURE);
    }
}

void enter_primary_context(void) {
    CUcontext context = NULL;
    CU(cuDevicePrimaryCtxRetain, &context, 0);
    CU(cuCtxSetCurrent, context);
}

CUstream new_stream(void) {
    CUstream stream = NULL;
    CU(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    return stream;
}

CUgraphExec end_capture_keeping(CUstream stream, CUgraph *graph) {
    CUgraphExec runnable = NULL;
    CU(cuStreamEndCapture, stream, graph);
    CU(cuGraphInstantiateWithFlags, &runnable, *graph, 0);
    return runnable;
}

CUgraphExec end_capture(CUstream stream) {
    CUgraph graph = NULL;
    CUgraphExec runnable = end_capture_keeping(stream, &graph);
    CU(cuGraphDestroy, graph);
    return runnable;
}
