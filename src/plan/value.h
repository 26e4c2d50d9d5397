/* Host values, the types that a kernel gives them, and whether the two agree. */
#ifndef CJ_PLAN_VALUE_H
#define CJ_PLAN_VALUE_H

#include <stdbool.h>

#include "base/error.h"

enum {
    CJ_MAX_CONSTANTS = 4096,     /* bound to one launch: as many as the bank has room for */
    CJ_MAX_VALUE_BYTES = 1 << 30 /* of one constant */
};

/* An integer or a pointer: PTX does not say which. No caller may give this kind. */
#define CJ_KIND_WORD ((cj_kind)(CJ_KIND_FLOAT_ROW + 1))

typedef struct cj_type {
    uint32_t size;
    cj_kind kind;
} cj_type;

typedef struct cj_constant_type {
    cj_type element;    /* {1, CJ_KIND_ANY} if PTX input does not say */
    cj_type scalar;     /* the same, or for `float m[][4]` the float */
    uint32_t capacity;  /* in bytes; 0 if unsized */
    uint8_t read_only;  /* fixed and const, so the compiler may have folded its initialiser */
    uint8_t whole_only; /* its initialiser holds addresses, so it cannot supply a tail */
    uint8_t variable;   /* it is __device__, and no constant */
    uint8_t unused;
} cj_constant_type;

/* In the order in which a launch looks. */
typedef enum cj_origin { CJ_FROM_LAUNCH, CJ_FROM_SET, CJ_FROM_PROGRAM } cj_origin;

/* A binding that has been checked, and matched with one of a program's constants or scalars. */
typedef struct cj_value {
    const char *name;
    const void *data;
    const cj_binding *rows; /* instead of `data`, a ragged binding that is still to be packed */
    uint64_t generation;    /* changes with a kept value's bytes; 0 for a launch's own */
    uint64_t detail;        /* a ragged value's row count, or a scalar's bits */
    uint32_t id;            /* the same for every value of this name in this program */
    uint32_t position;      /* among those of its origin */
    uint32_t bytes;         /* of its elements */
    uint32_t bare_count;    /* instead of `bytes`, elements of a size that is not known yet */
    cj_type element;
    cj_home home;
    cj_origin origin;
    bool unsized, ragged, scalar, on_device;
    bool variable;       /* it names a __device__ variable, as far as its type is known */
    bool may_be_unsized; /* it was fixed in some compile, but a scalar may change that */
    bool guessed;        /* the source may well have no such name */
    bool name_only;      /* it asks about a constant, and gives it no length */
} cj_value;

/* What a value takes in its home. A ragged one's elements are followed by 32-bit row offsets. */
static inline uint32_t cj_packed_bytes(uint32_t bytes, bool ragged, uint64_t rows) {
    return ragged ? (bytes + 3) / 4 * 4 + 4 * ((uint32_t)rows + 1) : bytes;
}

/* All of a value that the GPU needs. */
typedef struct cj_payload {
    const void *data;
    const cj_binding *rows;
    uint64_t generation;
    uint32_t bytes; /* packed */
    uint32_t extra; /* of those, the ones after the elements */
} cj_payload;

static inline cj_payload cj_payload_of(const cj_value *value) {
    const uint32_t packed = cj_packed_bytes(value->bytes, value->ragged, value->detail);
    return (cj_payload){value->data, value->rows, value->generation, packed, packed - value->bytes};
}

cj_status cj_check_value(const cj_constant_type *type, const cj_value *value);

static inline bool cj_kind_is_integer(cj_kind kind) {
    return kind == CJ_KIND_SIGNED || kind == CJ_KIND_UNSIGNED;
}

bool cj_kinds_agree(cj_type wanted, cj_kind given);

static inline bool cj_type_accepts(cj_type wanted, cj_type given) {
    return wanted.size == given.size &&
           (wanted.kind == given.kind || cj_kinds_agree(wanted, given.kind));
}

cj_status cj_fail_arg(const char *kernel, size_t index, cj_type type, const cj_arg *arg)
    __attribute__((cold));

static inline cj_status cj_check_args(const char *kernel, const cj_type *types, size_t type_count,
                                      const cj_arg *args, size_t count) {
    if (count != type_count)
        return cj_fail(CJ_ERROR_MISMATCH,
                       "kernel \"%s\" takes %zu argument%s, but the launch passed %zu", kernel,
                       type_count, type_count == 1 ? "" : "s", count);
    for (size_t i = 0; i < count; i++)
        if (!args[i].data || args[i].reserved ||
            !cj_type_accepts(types[i], (cj_type){args[i].size, args[i].kind}))
            return cj_fail_arg(kernel, i, types[i], &args[i]);
    return CJ_OK;
}

/* In a key, in place of a number of bytes. */
enum { CJ_ANY_BYTES = INT32_MAX };

static inline uint32_t cj_key_bytes(const cj_value *value, bool any_length) {
    if (value->unsized && any_length)
        return CJ_ANY_BYTES;
    return value->unsized || value->may_be_unsized ? value->bytes : 0;
}

/* These two are all that a value contributes to the choice of a variant. */
static inline uint64_t cj_value_key(const cj_value *value, bool any_length) {
    return (uint64_t)value->id << 36 | (uint64_t)value->ragged << 35 | (uint64_t)value->home << 33 |
           (uint64_t)(value->origin != CJ_FROM_LAUNCH) << 32 | (uint64_t)value->on_device << 31 |
           cj_key_bytes(value, any_length);
}

static inline uint64_t cj_key_detail(const cj_value *value, bool any_length) {
    return value->unsized && any_length ? 0 : value->detail;
}

static inline bool cj_key_is_any_length(uint64_t key) {
    return (key & CJ_ANY_BYTES) == CJ_ANY_BYTES;
}

#endif
