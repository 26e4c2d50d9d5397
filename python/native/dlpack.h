/* The parts of DLPack's ABI, version 1, that a consumer reads. */
#ifndef CJ_PYTHON_DLPACK_H
#define CJ_PYTHON_DLPACK_H

#include <stdint.h>

enum { DL_MAJOR_VERSION = 1 };
enum { DL_CPU = 1, DL_CUDA = 2, DL_CUDA_MANAGED = 13 }; /* kinds of device */
enum { DL_INT = 0, DL_FLOAT = 2, DL_COMPLEX = 5 };      /* kinds of number */

typedef struct dl_tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t ndim;
    uint8_t code, bits;
    uint16_t lanes;
    const int64_t *shape, *strides; /* in elements; null strides are those of C's order */
    uint64_t byte_offset;
} dl_tensor;

/* In a capsule "dltensor_versioned". A capsule "dltensor" starts with the tensor itself. */
typedef struct dl_versioned {
    uint32_t major, minor;
    void *manager, *deleter;
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

/* In a capsule "dlpack_exchange_api", which is a type's __dlpack_c_exchange_api__. */
typedef struct dl_exchange {
    uint32_t major, minor;
    void *earlier, *allocate, *export_owned, *import_owned;
    int (*view)(void *object, dl_tensor *tensor); /* may be null */
    int (*current_stream)(int32_t device_type, int32_t device_id, void **stream);
} dl_exchange;

#endif
