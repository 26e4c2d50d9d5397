/* The storage of one program's __device__ variables. All its modules are given these addresses. */
#ifndef CJ_GPU_STATE_H
#define CJ_GPU_STATE_H

#include "gpu/buffer.h"

typedef struct cj_state cj_state;

/* The storage of one. If it was never writable, it goes once it has no user. */
typedef struct cj_variable_storage {
    CUdeviceptr address;
    atomic_size_t users;
} cj_variable_storage;

/* A variable as one compile declared it. */
typedef struct cj_declaration {
    const char *name, *key;
    size_t bytes;
    const void *initial; /* or null for zeros */
    uint64_t meaning;    /* for most, the hash of `initial`, or 0 with none */
    bool writable;       /* through this declaration */
    bool constant;       /* it is known to be const, whatever the others say */
} cj_declaration;

/* Null if memory runs out. Reference-counted; the last release retires the storage. */
cj_state *cj_state_new(cj_gpu *gpu);
void cj_state_release(cj_state *state);

/* The variables that one image shares. It is a user of each, and keeps their state alive. */
typedef struct cj_variable_set {
    atomic_size_t references;
    cj_state *state;
    size_t count;
    cj_variable_storage *storage[]; /* the caller fills these in */
} cj_variable_set;

/* Null if memory runs out. The other three ignore null. */
cj_variable_set *cj_variable_set_new(cj_state *state, size_t count);
cj_variable_set *cj_variable_set_retain(cj_variable_set *set);
void cj_variable_set_release(cj_variable_set *set);
/* A graph may go on using the storage, so it is never freed. */
void cj_variable_set_abandon(const cj_variable_set *set);

/* Gives the variable's storage, with its initial value there the first time, and counts a user.
 * Declarations of one key may differ only while none is writable; otherwise it fails with
 * CJ_ERROR_UNSUPPORTED. */
cj_status cj_state_use(cj_state *state, const cj_declaration *declaration,
                       cj_variable_storage **storage);

#endif
