/* Device memory. */
#include "internal.h"

typedef struct allocation {
    CUdeviceptr address;
    size_t bytes;
} allocation;

static allocation *live;

size_t bytes_from(CUdeviceptr address) {
    for (int i = 0; i < state.buffers; i++)
        if (address - live[i].address < live[i].bytes)
            return live[i].address + live[i].bytes - address;
    return 0;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
    ENTER(true);
    if (state.memory_limit && state.memory + bytesize > state.memory_limit)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *dptr = (CUdeviceptr)memset(resize(NULL, bytesize, 1), 0xA5, bytesize);
    live = resize(live, (size_t)state.buffers + 1, sizeof *live);
    live[state.buffers++] = (allocation){*dptr, bytesize};
    state.memory += bytesize;
    state.allocations++;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr dptr) {
    ENTER_RELEASE(true);
    state.waits++;
    run_all_streams();
    for (int i = 0; i < state.buffers; i++)
        if (live[i].address == dptr) {
            state.memory -= live[i].bytes;
            live[i] = live[--state.buffers];
            free(on_host(dptr));
            return entered;
        }
    return CUDA_ERROR_INVALID_VALUE;
}
