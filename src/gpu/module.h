/* One loaded copy of an image, with a constant bank of its own. The context must be current. */
#ifndef CJ_GPU_MODULE_H
#define CJ_GPU_MODULE_H

#include <pthread.h>

#include "gpu/upload.h"

typedef struct cj_bank_slot {
    CUdeviceptr address;
    uint64_t generation; /* of the stored value that is there, or 0 */
} cj_bank_slot;

typedef struct cj_module {
    cj_retiree retiree;
    CUmodule handle;
    CUfunction function;
    atomic_size_t references;
    atomic_size_t shared_limit; /* the dynamic shared memory that it is known to allow */

    pthread_mutex_t lock; /* for all below; held from an upload to its launch */
    CUevent done;         /* after the latest launch, if streams share this module */
    bool packed;          /* the bank is laid out as the image says, so a copy may span constants */
    unsigned char *staging;
    cj_bank_slot slots[]; /* one for each of the image's constants */
} cj_module;

/* Gives one reference. The last release retires it. Both of those ignore null. */
cj_status cj_module_load(cj_gpu *gpu, const cj_image *image, bool shared, cj_module **module);
cj_module *cj_module_retain(cj_module *module);
void cj_module_release(cj_gpu *gpu, cj_module *module);

static inline bool cj_slot_holds(const cj_bank_slot *slot, const cj_payload *value) {
    return value->generation != 0 && value->generation == slot->generation;
}

/* Whether the bank holds all these values already. The caller holds the lock. */
static inline bool cj_module_is_current(const cj_module *module, const cj_image *image,
                                        const cj_payload *values) {
    const cj_image_constant *const constants = cj_image_at(image, image->constants);
    for (uint32_t i = image->param_count; i < image->param_count + image->upload_count; i++)
        if (!cj_slot_holds(&module->slots[i], &values[constants[i].value]))
            return false;
    return true;
}

/* Queues copies of the values that the bank does not hold yet. The caller holds the lock. */
cj_status cj_module_upload(cj_gpu *gpu, cj_module *module, const cj_image *image,
                           const cj_payload *values, cj_streams streams);

/* Gives all the image's payloads. `extras` has its pointers, and room for its sizes. */
void cj_add_extras(const cj_image *image, const cj_payload *values, CUdeviceptr *extras,
                   cj_payload *all);

#endif
