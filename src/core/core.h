/* The data that all other folders pass around: values, specs and images. No CUDA, no I/O, no locks.
 */
#ifndef CJ_CORE_H
#define CJ_CORE_H

#include "base/base.h"

/* ---- Values, the types that a kernel gives them, and whether the two agree ---- */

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
    uint8_t in_module;  /* such a variable lies in a cubin that constjit does not rewrite */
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

/* Of a ragged one. */
static inline uint32_t cj_payload_rows(const cj_payload *payload) {
    return payload->extra / 4 - 1;
}

cj_status cj_check_value(const cj_constant_type *type, const cj_value *value);

static inline bool cj_kind_is_integer(cj_kind kind) {
    return kind == CJ_KIND_SIGNED || kind == CJ_KIND_UNSIGNED;
}

static inline bool cj_kind_is_row(cj_kind kind) {
    return kind == CJ_KIND_INTEGER_ROW || kind == CJ_KIND_FLOAT_ROW;
}

static inline bool cj_kinds_agree(cj_type wanted, cj_kind given) {
    if ((unsigned)given > CJ_KIND_FLOAT_ROW)
        return false;
    if (wanted.kind == CJ_KIND_ANY || given == CJ_KIND_ANY)
        return true;
    if (wanted.kind == CJ_KIND_WORD)
        return cj_kind_is_integer(given) || given == CJ_KIND_POINTER;
    /* To the kernel, __half and its smaller kin are structs; the host has numbers for them. */
    if (wanted.kind == CJ_KIND_STRUCT)
        return cj_kind_is_row(given) || wanted.size <= 2;
    return (cj_kind_is_integer(wanted.kind) && cj_kind_is_integer(given)) ||
           (cj_kind_is_row(wanted.kind) && given == CJ_KIND_STRUCT) ||
           (wanted.kind == CJ_KIND_POINTER && given == CJ_KIND_UNSIGNED);
}

static inline bool cj_type_accepts(cj_type wanted, cj_type given) {
    return wanted.size == given.size &&
           (wanted.kind == given.kind || cj_kinds_agree(wanted, given.kind));
}

/* As C spells it, but for its sign: "int" or "double". */
const char *cj_type_name(cj_type type);

cj_status cj_check_arg_type(const char *kernel, size_t index, cj_type type, const cj_arg *arg);

/* Zero unless the argument has a valid CJ_POINTEE. */
cj_type cj_pointee_of(const cj_arg *arg);

/* ---- The caller's bindings ---- */

/* Fills in all but what a program knows. Data may be missing only if `sizes_only`. */
cj_status cj_read_bindings(const cj_binding *bindings, size_t count, cj_origin origin,
                           bool sizes_only, cj_value *values);

/* What sets a ragged or scalar binding apart from others with the same fields: its number of
 * elements, or its bits. False if the binding is not valid. */
bool cj_measure_binding(const cj_binding *binding, uint64_t *measure);

/* Sorts by id, and of one name keeps the value that came first. Two from one origin are an error.
 */
cj_status cj_sort_values(cj_value *values, size_t *count);

enum { CJ_MAX_ROWS = 1 << 24 };

const void *cj_ragged_row(const cj_binding *binding, size_t row);
/* For CJ_FORM_OFFSETS: the number of elements before a row, or before the end. */
uint32_t cj_ragged_start(const cj_binding *binding, size_t row);

/* Writes the `packed_bytes` of a binding that has been counted. With no data, elements are zero. */
void cj_ragged_pack(const cj_binding *binding, unsigned char *out, size_t packed_bytes);

/* Writes the first `bytes` that a launch sees for a value: the payload, then the rest of `initial`,
 * or zeros if that is null. Rows that are still to be packed are written whole. */
void cj_payload_write(const cj_payload *payload, const void *initial, unsigned char *out,
                      size_t bytes);

/* ---- Homes ---- */

enum {
    CJ_BANK_BYTES = 65536,
    CJ_SHARED_BYTES = 49152, /* all that a kernel may declare, on any GPU */
    CJ_POINTER_BYTES = 8,
    CJ_VECTOR_BYTES = 16, /* the widest load; every bound table allows it, whatever its type */
    CJ_SMALL_WINDOW_BYTES = 1280,
    CJ_MOST_HOMES = 8,
    CJ_MOST_BAKED_BYTES = 65536, /* in one variant */
    CJ_SHORT_BAKED_BYTES = 512   /* up to here a table is hardly ever slower in the code */
};

/* The window is a kernel's last parameter. Tables whose lengths vary ride in it, end to end, if
 * they all fit. Its module also has a kernel that takes a 64-bit offset and a window, and adds the
 * 32-bit word at that offset to a variable, which starts at 1. */
#define CJ_WINDOW_NAME "cj$window"
#define CJ_CHECK_KERNEL "cj$check_window"
#define CJ_CHECK_SUM "cj$check_sum"

/* The most bytes of parameters that a launch can have. */
size_t cj_param_limit(int arch, int ptx_version, int driver_version);

typedef struct cj_home_facts {
    const char *name;
    bool needs_length;  /* a table that is forced there cannot have any length */
    size_t trial_bytes; /* the tuner tries it for exact tables of up to this size in all */
    size_t bound_bytes; /* and for each table that has a bound of up to this size */
} cj_home_facts;

/* Null for a number that is no home. Homes are numbered from 0, with no gaps. */
const cj_home_facts *cj_facts_of(cj_home home);

/* ---- Specs ---- */

/* What the compiler is told of one table's length. */
typedef enum cj_length {
    CJ_LENGTH_DECLARED, /* nothing: the source gives its size */
    CJ_LENGTH_EXACT,    /* it is `bytes` */
    CJ_LENGTH_ANY,      /* nothing: each launch gives its own */
    CJ_LENGTH_BOUNDED   /* the same, but that packed it takes at most `bytes` */
} cj_length;

/* A table or a scalar. Tables are measured in bytes, so that CJ_ARRAY and CJ_BYTES get one variant,
 * and so that a spec needs no type that only a compile can show. */
typedef struct cj_spec_table {
    uint64_t detail; /* a ragged table's row count, or a scalar's bits */
    uint32_t id;
    uint32_t bytes;
    uint32_t baked;    /* the packed size of the value that is compiled in, wholly or in part */
    uint16_t baked_at; /* the sum of that, over the tables that were baked before it */
    bool tuned;        /* its home is the tuner's choice, and not the user's */
    uint8_t unused;
    uint8_t length;   /* a cj_length */
    uint8_t home;     /* a cj_home */
    uint8_t kind;     /* a scalar's cj_kind */
    bool in_elements; /* `bytes` counts elements; only in a compile that asks for their type */
    bool kept;        /* its value is stored, or from a value set */
    bool ragged, scalar, on_device;
} cj_spec_table;

/* All that sets one variant apart from another, as a block with no pointers and no padding. It is
 * the key in memory, the source of the key on disk, the compiler's input and the tuner's candidate.
 *
 * After the tables come the baked values. Each is followed by a mask of its size, with all ones in
 * the bytes that are compiled in. In CJ_HOME_CODE those are all, and no launch sends the table. */
typedef struct cj_spec {
    uint64_t kernel; /* its id */
    uint32_t count;
    uint32_t baked;    /* the sum of its tables' */
    uint8_t home;      /* for constants that have no value */
    bool bank_only;    /* the kernel must take just its own arguments */
    bool secret;       /* the user did not ask for its values to be baked, so they stay in memory */
    bool batched;      /* one launch runs many items, each with its own arguments and tables */
    bool small_window; /* for a graph's node, whose every update and replay sends all of it */
    uint8_t unused[3];
    cj_spec_table tables[];
} cj_spec;

/* Of a spec that has no values. */
static inline size_t cj_spec_bytes(size_t count) {
    return sizeof(cj_spec) + count * sizeof(cj_spec_table);
}

static inline size_t cj_spec_size(const cj_spec *spec) {
    return cj_spec_bytes(spec->count) + 2 * (size_t)spec->baked;
}

static inline cj_spec *cj_spec_copy(void *room, const cj_spec *spec) {
    return memcpy(room, spec, cj_spec_size(spec));
}

static inline bool cj_specs_equal(const cj_spec *a, const cj_spec *b) {
    return cj_spec_size(a) == cj_spec_size(b) && memcmp(a, b, cj_spec_size(a)) == 0;
}

static inline bool cj_is_baked(const cj_spec_table *table) {
    return table->baked > 0 || (table->home == CJ_HOME_CODE && !table->scalar);
}

static inline const unsigned char *cj_baked_values(const cj_spec *spec,
                                                   const cj_spec_table *table) {
    return (const unsigned char *)&spec->tables[spec->count] + 2 * (size_t)table->baked_at;
}

/* Adds a table's value to a spec that has room for it. Gives its mask, which starts as all ones. */
unsigned char *cj_spec_bake(cj_spec *spec, uint32_t index, const cj_payload *value);
/* Whether a baked table's code is right for this value. Rows that are not packed yet never match.
 */
bool cj_baked_matches(const cj_spec *spec, const cj_spec_table *table, const cj_payload *value);
cj_status cj_fail_too_much_code(const char *name, size_t bytes);

/* Gives the spec a table for each value. The unsized ones get this `length`. */
void cj_spec_describe(cj_spec *spec, const cj_value *values, size_t count, cj_length length);

static inline bool cj_length_varies(const cj_spec_table *table) {
    return table->length == CJ_LENGTH_ANY || table->length == CJ_LENGTH_BOUNDED;
}

/* Whether some table's length varies. */
bool cj_spec_is_any_length(const cj_spec *spec);

/* What a table of exact length takes in its home. PTX has no empty arrays. */
static inline uint32_t cj_exact_bytes(const cj_spec_table *table) {
    const uint32_t bytes = cj_packed_bytes(table->bytes, table->ragged, table->detail);
    return bytes > 0 ? bytes : 1;
}

/* ---- Batches ---- */

/* A batched kernel takes the address and the number of its entries, in the order of their blocks.
 */
typedef struct cj_item_entry {
    uint64_t item; /* its address */
    uint32_t first_block, grid_x;
} cj_item_entry;

/* An item starts with this. Its arguments follow, and then the slots that its image has in params.
 */
typedef struct cj_item_head {
    uint32_t grid[3];
    uint32_t number; /* its index in the batch, plus 1 */
} cj_item_head;

/* A type's alignment divides its size. */
static inline size_t cj_item_arg_offset(size_t used, size_t bytes) {
    const size_t alignment = bytes | CJ_VECTOR_BYTES;
    return cj_align_up(used, alignment & -alignment);
}

/* ---- Checked programs ---- */

typedef struct cj_fault_name {
    uint32_t element_bytes; /* of a table; 0 if that is not known */
    char text[124];
} cj_fault_name;

enum { CJ_NO_FAULT, CJ_FAULT_BEING_WRITTEN, CJ_FAULT_WRITTEN };
/* In the place of a row: it is the row itself that does not exist. */
enum { CJ_FAULT_IN_ROWS = (1 << 25) - 1 };

/* Where all of an engine's checked kernels note their reads outside a table. To a kernel it is a
 * variable of this name. Cached kernels know the layout. */
#define CJ_FAULTS_NAME "cj$faults"
typedef struct cj_faults {
    uint64_t zeros[4]; /* what such a read gives */
    uint64_t count;    /* of all so far */
    uint32_t state;

    /* Of the first since the host last cleared the state. */
    uint32_t line, item; /* the second as in cj_item_head, or 0 */
    uint32_t row;        /* plus 1, or 0 for the whole table */
    int64_t offset, bytes;
    uint32_t block[3], thread[3];
    cj_fault_name kernel, table, file;
} cj_faults;

static inline int64_t cj_floor_divide(int64_t offset, int64_t each) {
    return offset / each - (offset % each < 0);
}

/* ---- Images ---- */

/* An image is a variant's cubin and all that a launch needs to know about it, as one block of plain
 * bytes. Every reference is an offset from its start. The disk cache stores it as it is, so a
 * change here is a new format.
 *
 * A launch has a payload for each of its values, then for the address of each of its tables in
 * global memory, then for that of each variable that the program keeps, and then for each size. In
 * a shared module, one more fills each slot for which the launch has no value. */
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
    uint8_t rides;          /* it may ride in the window; if it is internal, it is the window */
    cj_constant_type type;  /* zero if unbound */
} cj_image_constant;

/* A __device__ variable, or a function's static one. One that has no obstacle and is not among the
 * program's lies in the shared module, and its key is its symbol there. */
typedef struct cj_image_variable {
    uint32_t name;     /* as the source spells it, if that is known */
    uint32_t key;      /* the same in all of a program's variants */
    uint32_t obstacle; /* why the program cannot keep it, or 0 */
    uint32_t bytes;
    uint32_t initial;  /* or 0 for zeros */
    uint32_t writable; /* the kernel may write it */
    uint64_t meaning;  /* a hash of what must agree between the variants that share it */
} cj_image_variable;

typedef enum cj_size_kind {
    CJ_SIZE_LENGTH,
    CJ_SIZE_ROWS,
    CJ_SIZE_OFFSETS,
    CJ_SIZE_BYTES,   /* all that it takes, packed */
    CJ_SIZE_ELEMENTS /* the bytes of its elements alone */
} cj_size_kind;

/* A number that an any-length variant needs of a value. */
typedef struct cj_image_size {
    uint32_t value;
    cj_size_kind kind;
    uint32_t element_bytes;
} cj_image_size;

/* The assembler of a program that is a cubin. */
#define CJ_OWN_BUILD "its own build"

typedef struct cj_image {
    uint32_t bytes;
    uint32_t entry, assembler; /* strings */
    uint32_t cubin;
    uint32_t args; /* cj_type; as many again may follow, for what they point to */
    uint16_t arg_count;
    /* Not 0 if the cubin is that of the program's shared module: cj_instances_mark(). */
    uint16_t shared_module;
    /* cj_image_constant. First come those in params, then those that are uploaded to the bank, each
     * in layout order; then the bound ones in global memory or on their way from there to shared
     * memory, those in the code or unbound, and last the unused. */
    uint32_t constants, constant_count, param_count, upload_count, global_count;
    uint32_t pointer_count; /* those in global memory, and the program's variables */
    uint32_t staged_bytes;  /* the parameters whose values may need padding or packing, together */
    uint32_t upload_bytes;  /* the start of the bank, which bound constants take */
    uint32_t bank_bytes, param_bytes;
    uint32_t value_count;
    uint32_t sizes, size_count;         /* cj_image_size */
    uint32_t extra_count;               /* payloads after the values */
    uint32_t variables, variable_count; /* cj_image_variable; the program's come first */
} cj_image;

static inline const void *cj_image_at(const cj_image *image, uint32_t offset) {
    return (const char *)image + offset;
}

static inline const cj_image_constant *cj_image_constants(const cj_image *image) {
    return cj_image_at(image, image->constants);
}

/* The number that an argument points to, or zero. An image with none has only padding there. */
static inline cj_type cj_image_pointee(const cj_image *image, size_t index) {
    const cj_type *const types = cj_image_at(image, image->args);
    const size_t at = image->arg_count + index;
    return at < (image->constants - image->args) / sizeof *types ? types[at] : (cj_type){0};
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
    const cj_image_constant *const constants = cj_image_constants(image);
    return constants + image->param_count + image->upload_count;
}

/* Null if it has none. */
static inline const cj_image_constant *cj_image_window(const cj_image *image) {
    const cj_image_constant *const end = cj_image_constants(image) + image->param_count;
    return image->param_count > 0 && end[-1].rides ? end - 1 : NULL;
}

/* What a value takes in the window. */
static inline size_t cj_riding_bytes(const cj_image_constant *constant, const cj_payload *value) {
    return cj_align_up(cj_global_bytes(constant, value), CJ_VECTOR_BYTES);
}

/* The tables that ride in one launch: all that may, or none. */
typedef struct cj_riders {
    uint32_t count, bytes;
} cj_riders;

static inline cj_riders cj_count_riders(const cj_image *image, const cj_payload *values) {
    const cj_image_constant *const window = cj_image_window(image);
    const cj_image_constant *const tables = cj_image_globals(image);
    uint32_t count = 0;
    size_t bytes = 0;
    for (uint32_t i = 0; window && i < image->global_count; i++)
        if (tables[i].rides) {
            count++;
            bytes += cj_riding_bytes(&tables[i], &values[tables[i].value]);
        }
    return window && bytes <= window->bytes ? (cj_riders){count, (uint32_t)bytes} : (cj_riders){0};
}

static inline bool cj_is_in_shared_module(const cj_image *image, uint32_t variable) {
    const cj_image_variable *const variables = cj_image_at(image, image->variables);
    return variable >= image->pointer_count - image->global_count && !variables[variable].obstacle;
}

/* What a value shorter than the constant is followed by, or null for zeros. */
static inline const void *cj_image_initial(const cj_image *image,
                                           const cj_image_constant *constant) {
    return constant->initial ? cj_image_at(image, constant->initial) : NULL;
}

#endif
