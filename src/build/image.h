/* A variant's cubin and all that a launch needs to know about it, as one block of plain bytes.
 * It holds no pointer: every reference is an offset from its start. */
#ifndef CJ_BUILD_IMAGE_H
#define CJ_BUILD_IMAGE_H

#include "base/map.h"
#include "plan/value.h"

typedef struct cj_image_constant {
    uint32_t name, symbol, declaration, reason; /* strings */
    uint32_t value;   /* its index among the launch's values, or CJ_NONE if unbound */
    cj_home home;     /* CJ_HOME_AUTO if the kernel does not use it */
    uint32_t offset;  /* within its home */
    uint32_t bytes;   /* there; at least 1 if it has a home */
    uint32_t initial; /* `bytes` bytes that supply the tail of a shorter value, or 0 for zeros */
    cj_constant_type type; /* zero if unbound */
} cj_image_constant;

typedef struct cj_image {
    uint32_t bytes;
    uint32_t entry, assembler; /* strings */
    uint32_t cubin;
    uint32_t args, arg_count; /* cj_type */
    /* cj_image_constant. First come those in params, then those that are uploaded to the bank, each
     * in layout order; then the bank's unbound ones, and last the unused. */
    uint32_t constants, constant_count, param_count, upload_count;
    uint32_t staged_bytes; /* the parameters whose values may need padding or packing, together */
    uint32_t upload_bytes; /* the start of the bank, which bound constants take */
    uint32_t bank_bytes, param_bytes;
} cj_image;

static inline const void *cj_image_at(const cj_image *image, uint32_t offset) {
    return (const char *)image + offset;
}

#endif
