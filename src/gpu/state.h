/* The storage of one program's __device__ variables. All its modules are given these addresses. */
#ifndef CJ_GPU_STATE_H
#define CJ_GPU_STATE_H

#include "gpu/buffer.h"

typedef struct cj_state cj_state;

/* A variable as one compile declared it. */
typedef struct cj_declaration {
    const char *name, *key;
    size_t bytes;
    const void *initial; /* or null for zeros */
    uint64_t initial_hash;
    bool writable; /* through this declaration */
    bool constant; /* it is known to be const, whatever the others say */
} cj_declaration;

/* Null if memory runs out. Reference-counted; the last release retires the storage. */
cj_state *cj_state_new(cj_gpu *gpu);
cj_state *cj_state_retain(cj_state *state);
void cj_state_release(cj_state *state);

/* A graph may use the storage, so it lasts until the context ends. */
void cj_state_note_capture(cj_state *state);

/* Gives the variable's address, with its initial value there the first time. Declarations of one
 * key may differ only while none is writable; otherwise it fails with CJ_ERROR_UNSUPPORTED. */
cj_status cj_state_address(cj_state *state, const cj_declaration *declaration,
                           CUdeviceptr *address);

#endif
