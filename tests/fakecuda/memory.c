/* Device memory. */
#include <search.h>

#include "internal.h"

typedef struct allocation {
    CUdeviceptr address;
    size_t bytes;
    bool freed; /* with no wait, so it is kept to catch its users */
    int device;
} allocation;

static void *tree;

/* Ranges that overlap are equal. */
static int compare(const void *left, const void *right) {
    const allocation *const a = left;
    const allocation *const b = right;
    if (a->address < b->address)
        return b->address - a->address < a->bytes ? 0 : -1;
    return a->address - b->address < b->bytes ? 0 : 1;
}

static allocation *holding(CUdeviceptr address) {
    allocation *const *const node = tfind(&(allocation){address, 1, false, 0}, &tree, compare);
    return node ? *node : NULL;
}

size_t bytes_from(CUdeviceptr address) {
    const allocation *const found = holding(address);
    return found ? found->address + found->bytes - address : 0;
}

void note_use(CUdeviceptr address) {
    const allocation *const found = state.frees_do_not_wait ? holding(address) : NULL;
    state.stale_uses += found && found->freed;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
    ENTER(true);
    if (bytesize == 0)
        return CUDA_ERROR_INVALID_VALUE;
    if (state.memory_limit && state.memory + bytesize > state.memory_limit)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *dptr = (CUdeviceptr)memset(resize(NULL, bytesize, 1), 0xA5, bytesize);
    if (!tsearch(
            duplicate(&(allocation){*dptr, bytesize, false, current_device()}, sizeof(allocation)),
            &tree, compare))
        abort();
    state.buffers++;
    state.memory += bytesize;
    state.allocations += !is_exempt();
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr dptr) {
    ENTER_RELEASE(true);
    allocation *const found = holding(dptr);
    if (!found || found->address != dptr || found->freed)
        return CUDA_ERROR_INVALID_VALUE;
    state.memory -= found->bytes;
    state.buffers--;
    found->freed = state.frees_do_not_wait;
    if (found->freed)
        return entered;
    state.waits += !is_exempt();
    run_all_streams();
    tdelete(found, &tree, compare);
    free(found);
    free(on_host(dptr));
    return entered;
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr ptr) {
    ENTER(false);
    const allocation *const found = holding(ptr);
    if (!found)
        return CUDA_ERROR_INVALID_VALUE;
    *(int *)data = attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL ? found->device
                   : attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE  ? CU_MEMORYTYPE_DEVICE
                                                                    : 0;
    return CUDA_SUCCESS;
}
