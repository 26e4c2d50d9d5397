/* A variant's cubin and all that a launch needs to know about it, as one block of plain bytes.
 * It holds no pointer: every reference is an offset from its start. The disk cache stores it as it
 * is, so a change here is a new format. */
#ifndef CJ_BUILD_IMAGE_H
#define CJ_BUILD_IMAGE_H

#include "base/map.h"
#include "build/request.h"

/* A launch has a payload for each of its values, then for the address of each of its tables in
 * global memory, then for that of each shared variable, and last for each size. */
typedef struct cj_image_constant {
    uint32_t name, symbol, declaration, reason; /* strings */
    uint32_t value;  /* its index among the launch's payloads, or CJ_NONE if unbound */
    cj_home home;    /* CJ_HOME_AUTO if the kernel does not use it */
    uint32_t offset; /* within the bank or params */
    uint32_t bytes;  /* in its home; 0 if it has none, or is of any length */
    uint32_t alignment;
    uint32_t initial; /* `bytes` bytes that supply the tail of a shorter value, or 0 for zeros */
    uint64_t initial_hash;
    cj_reads reads;
    uint8_t internal;       /* it is only an address or a size */
    uint8_t on_device;      /* its value is copied from device memory */
    uint8_t constant_loads; /* all its reads go through the constant cache */
    uint8_t unused;
    cj_constant_type type; /* zero if unbound */
} cj_image_constant;

/* A __device__ variable, or a function's static one. */
typedef struct cj_image_variable {
    uint32_t name;     /* as the source spells it, if that is known */
    uint32_t key;      /* the same in all of a program's variants */
    uint32_t obstacle; /* why it cannot be shared, or 0 */
    uint32_t bytes;
    uint32_t initial;  /* or 0 for zeros */
    uint32_t writable; /* the kernel may write it */
    uint64_t meaning;  /* a hash of what must agree between the variants that share it */
} cj_image_variable;

typedef enum cj_size_kind { CJ_SIZE_LENGTH, CJ_SIZE_ROWS, CJ_SIZE_OFFSETS } cj_size_kind;

/* A number that an any-length variant needs of a value. */
typedef struct cj_image_size {
    uint32_t value;
    cj_size_kind kind;
    uint32_t element_bytes;
} cj_image_size;

typedef struct cj_image {
    uint32_t bytes;
    uint32_t entry, assembler; /* strings */
    uint32_t cubin;
    uint32_t args, arg_count; /* cj_type */
    /* cj_image_constant. First come those in params, then those that are uploaded to the bank, each
     * in layout order; then the bound ones in global memory, the unbound, and last the unused. */
    uint32_t constants, constant_count, param_count, upload_count, global_count;
    uint32_t pointer_count; /* those in global memory, and the shared variables */
    uint32_t staged_bytes;  /* the parameters whose values may need padding or packing, together */
    uint32_t upload_bytes;  /* the start of the bank, which bound constants take */
    uint32_t bank_bytes, param_bytes;
    uint32_t value_count;
    uint32_t sizes, size_count;         /* cj_image_size */
    uint32_t extra_count;               /* pointers and sizes */
    uint32_t variables, variable_count; /* cj_image_variable; the shared ones come first */

} cj_image;

/* Whether a launch of this request can follow every offset, count and index in these bytes. */
bool cj_image_is_sound(const cj_image *image, size_t size, const cj_request *request);

static inline const void *cj_image_at(const cj_image *image, uint32_t offset) {
    return (const char *)image + offset;
}

/* A value falls short of a fixed constant, or of the byte that stands for an empty array. */
static inline bool cj_is_staged(const cj_image_constant *constant, const cj_value *value) {
    return constant->home == CJ_HOME_PARAMS &&
           (constant->type.capacity > 0 || constant->bytes == 1 || value->ragged);
}

/* What a value takes in global memory. */
static inline uint32_t cj_global_bytes(const cj_image_constant *constant, const cj_payload *value) {
    return constant->bytes > 0 ? constant->bytes : value->bytes + (value->bytes == 0);
}

/* Tells apart the tails that programs give to one short value. */
static inline uint64_t cj_tail_hash(const cj_image_constant *constant, const cj_payload *value) {
    return value->bytes < constant->bytes ? constant->initial_hash : 0;
}

static inline const cj_image_constant *cj_image_globals(const cj_image *image) {
    const cj_image_constant *const constants = cj_image_at(image, image->constants);
    return constants + image->param_count + image->upload_count;
}

/* What a value shorter than the constant is followed by, or null for zeros. */
static inline const void *cj_image_initial(const cj_image *image,
                                           const cj_image_constant *constant) {
    return constant->initial ? cj_image_at(image, constant->initial) : NULL;
}

#endif
