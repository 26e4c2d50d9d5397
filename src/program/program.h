/* A program: its source, what compiles have shown of its symbols, and its values. */
#ifndef CJ_PROGRAM_H
#define CJ_PROGRAM_H

#include "cache/cache.h"
#include "gpu/gpu.h"

/* ---- The backend: what all of an engine's programs compile for, and run on ---- */

typedef struct cj_backend {
    cj_logger logger;
    cj_target target;
    cj_isolation isolation;
    cj_cache cache;
    bool has_gpu;
    cj_gpu gpu;
    _Atomic uint64_t checks;
} cj_backend;

/* `backend` starts zeroed. Close it even after a failure. */
cj_status cj_backend_open(cj_backend *backend, const cj_engine_desc *desc);
void cj_backend_close(cj_backend *backend);
/* Fails for one that only compiles. */
cj_status cj_need_gpu(const cj_backend *backend);
/* How such a one fails for a launch or a batch that has passed all checks. */
cj_status cj_refuse_valid(const cj_backend *backend, const char *noun);

/* ---- Kept values: a program's stored ones, and value sets ---- */

/* A list of kept values never changes while a call holds it, so a launch sees all of one
 * cj_program_set() call or none of it. A value's data is a cj_master, which several lists may own.
 * Null is empty. */
typedef struct cj_kept {
    atomic_size_t references;
    uint64_t
        shape_id; /* equal for two lists only if they differ just in data that is not compiled in */
    size_t count;
    cj_value values[]; /* ordered by id */
} cj_kept;

static inline size_t cj_kept_count(const cj_kept *stored) {
    return stored ? stored->count : 0;
}

static inline uint64_t cj_kept_shape(const cj_kept *stored) {
    return stored ? stored->shape_id : 0;
}

void cj_kept_free(cj_kept *stored);

static inline void cj_kept_release(cj_kept *stored) {
    if (stored && atomic_fetch_sub(&stored->references, 1) == 1)
        cj_kept_free(stored);
}

/* A value set belongs to no program, so its ids are just positions. */
struct cj_values {
    atomic_size_t references;
    cj_arena names;
    cj_kept *set;
};

cj_status cj_set_new(const cj_binding *bindings, size_t count, cj_values **values);
void cj_set_release(cj_values *values);

/* ---- The catalogue: scalars, and what compiles have shown of the other symbols ---- */

struct cj_kernel {
    cj_program *program;
    const char *name;
    uint64_t id; /* unique in the process */
    /* By id, the constants that it cannot use at any length. Kept values of those do not multiply
     * its variants. */
    const bool *ignores;
    uint32_t ignores_count;
    atomic_uint builds;
    atomic_bool
        stays_exact; /* an any-length spec has failed to build, and its program has a note */
    atomic_bool ran_unmerged;     /* a batch has run item by item, and the log has said why */
    _Atomic uint64_t warned_args; /* a bit for each that has pointed to another type */
    /* Odd once it has a variant; then a hash of the statics that it writes. */
    _Atomic uint64_t statics;
    cj_kernel *next;
};

typedef struct cj_catalog_entry {
    const char *name;
    bool unsized, scalar;
    /* A manifest may say that the source has no such constant, with scalars of this hash. That
     * counts only where no compiler can be asked. */
    bool absent;
    uint64_t absent_with;

    /* Zero until a compile has been asked for them. */
    cj_constant_type type;
    const char *type_name;
    const char *key;       /* a variable's, in the program's store */
    const void *initial;   /* `type.capacity` bytes, or null for zeros */
    uint64_t stored_shape; /* of the stored values in that compile */
    bool provisional;      /* its size or initialiser came from a stand-in length */
} cj_catalog_entry;

typedef struct cj_alias {
    const char *name;
    uint32_t id;
    uint32_t namesake; /* the alias before it with the same last part, or CJ_NONE */
} cj_alias;

/* Small answers, by hashes of their questions. Zero is an empty memo. It starts afresh once it
 * holds tens of thousands, so it is only for what can be asked again. */
typedef struct cj_memo {
    struct cj_memo_slot *slots;
    size_t count, capacity;
} cj_memo;

/* Gives 0 for a question that has no answer. */
uint32_t cj_memo_find(const cj_memo *memo, uint64_t question);
cj_status cj_memo_add(cj_memo *memo, cj_arena *arena, uint64_t question, uint32_t answer);
/* As one field, which is the same for the same answers. */
void cj_memo_write(cj_text *out, const cj_memo *memo);
cj_status cj_memo_read(cj_fields *in, cj_memo *memo, cj_arena *arena);

/* Manifests hold these numbers. */
typedef enum cj_topic {
    CJ_ASK_NAME = 1,
    CJ_ASK_SIZE = 2,
    CJ_ASK_SIZE_IN_SHAPE = 3,
    CJ_ASK_KERNELS_LENGTHS = 4
} cj_topic;

/* `context` is a hash of all else that the answer depends on. */
static inline uint64_t cj_question(cj_topic topic, const char *name, uint64_t context) {
    const uint64_t words[] = {topic, cj_hash(name, strlen(name)), context};
    return cj_hash(words, sizeof words);
}

/* Zero is an empty catalogue. An entry's index is its values' `id`. It may have several names. */
typedef struct cj_catalog {
    cj_arena arena;
    cj_map names;
    cj_catalog_entry *entries; /* the scalars come first */
    uint32_t count, scalar_count;
    cj_alias *aliases; /* every name in the map */
    uint32_t alias_count;
    cj_map last_parts; /* for `w`, the latest alias such as `geo::w` */
    cj_memo answers; /* the compiler's, where they depend on scalars or lengths, or name nothing */
    cj_memo notes;   /* what holds only in this process */

    /* These are under the program's check lock. */
    cj_kernel *kernels;
    cj_kernel *listed_kernels; /* the tail of those, from the survey, without later instances */
    size_t kernel_count;       /* the kernels in the source, once `surveyed` */
    bool surveyed;
    bool surveyed_late; /* after a scalar was stored anew */

    atomic_bool needs_lengths; /* the source does not compile without them */
    atomic_bool types_vary;    /* with scalars, or with lengths that are constant expressions */
} cj_catalog;

/* ---- Programs ---- */

struct cj_program {
    cj_engine *engine; /* only for the folders above */
    cj_backend *backend;
    cj_source source;
    cj_target target; /* the backend's, with the suffix that the source asks for */
    cj_history history;
    cj_home home;
    cj_sizing sizing;
    cj_variable_store *variables;
    atomic_bool scalars_changed, warned_of_modules;
    atomic_int module_variables; /* what is done with those in the shared module: see variables.c */

    /* Held across compiles that look up names. No warm launch takes it. */
    pthread_mutex_t check_lock;
    cj_arena arena;
    bool warned;
    cj_digest manifest_key;
    uint64_t manifest_hash;   /* of what the disk cache has */
    uint64_t saved_toolchain; /* the history's, when the cache last had its files */

    /* Held while stored values change, perhaps around the check lock. No launch takes it. */
    pthread_mutex_t set_lock;

    /* Held briefly, perhaps inside one of the others. */
    pthread_mutex_t lock;
    cj_catalog catalog;
    bool has_shared_module;
    const cj_kernel *shared_kernels; /* the tail of the catalogue's, from when that was loaded */
    _Atomic(cj_kept *) stored;       /* never null again once it is set */
};

/* `program` starts zeroed. Close it even after a failure. */
cj_status cj_program_open(cj_program *program, cj_backend *backend, const cj_program_desc *desc);
void cj_program_close(cj_program *program);

/* A reference to the stored values of this moment. */
static inline cj_kept *cj_program_stored(cj_program *owner) {
    if (!owner->stored)
        return NULL;
    pthread_mutex_lock(&owner->lock);
    cj_kept *const stored = owner->stored;
    atomic_fetch_add_explicit(&stored->references, 1, memory_order_relaxed);
    pthread_mutex_unlock(&owner->lock);
    return stored;
}

/* What a compile of this spec starts from. `values` has one for each table, or is null. */
cj_status cj_program_request(cj_arena *arena, cj_program *program, const char *kernel,
                             const cj_spec *spec, const cj_value *values, cj_request *request);

/* Remembers a hash for the caller, as far as memory allows. */
void cj_program_add_note(cj_program *program, uint64_t hash);
bool cj_program_has_note(cj_program *program, uint64_t hash);

/* Writes the catalogue to the disk cache, if it has changed or is gone from there. */
void cj_lock_and_save_manifest(cj_program *program);

/* These add to the catalogue what a variant shows. Some constants show only at some lengths or
 * scalars, and a value set may have them. */
cj_status cj_learn_from_ptx(cj_program *program, const cj_ptx *ptx);
cj_status cj_learn_from_image(cj_program *program, const cj_image *image);

/* ---- Looking names up, with a compile where a name or a type is new ---- */

/* A null name asks for the only kernel. */
cj_status cj_lookup_kernel(cj_program *program, const char *name, cj_kernel **kernel);

/* Whether the kernel needs a length as a constant expression. Where the source does, that is
 * assumed until cj_settle_lengths() has asked the compiler. */
bool cj_kernel_needs_lengths(const cj_kernel *kernel);
cj_status cj_settle_lengths(cj_kernel *kernel);

/* Identifies the values. A name that the program lacks is an error. With `ready_only`, so is one
 * that would take a compile. */
cj_status cj_lookup_values(cj_program *program, cj_value *values, size_t count, bool ready_only);

typedef struct cj_set_query {
    const cj_kept *set, *stored;
    bool ready_only;
    bool doubt; /* ask even about names that the catalogue has */
} cj_set_query;

/* `values` are a call's own, identified. Adds after them those of the set that the program is known
 * to have, and counts those. */
cj_status cj_lookup_set(cj_program *program, const cj_set_query *query, cj_value *values,
                        size_t own_count, size_t *added);
/* Turns bare counts into bytes. `values` are all of a call's, identified. */
cj_status cj_size_counts(cj_program *program, cj_value *values, size_t count);
/* Gives a copy of the name's entry, with its type. */
cj_status cj_lookup_name(cj_program *program, const char *name, cj_catalog_entry *entry);

cj_status cj_symbols_describe(cj_program *program, const char *name, cj_symbol_info *info);
cj_status cj_symbols_list(cj_program *program, cj_symbol_info *infos, size_t capacity,
                          size_t *count);

/* Gives a constant expression's value, from the disk cache or else from a compile. */
cj_status cj_lookup_expression(cj_program *program, const cj_expression *expression, void *out);

/* ---- Reading and writing constants and variables by name ---- */

cj_status cj_contents_set(cj_program *program, const cj_binding *bindings, size_t count);
/* Writes the binding from element `first` on, or if `repeat` over the whole constant. */
cj_status cj_contents_patch(cj_program *program, const cj_binding *binding, size_t first,
                            bool repeat);
cj_status cj_contents_get(cj_program *program, const char *name, void *out, size_t bytes);

cj_status cj_contents_address(cj_program *program, const char *name, void **address, size_t *bytes);

/* ---- __device__ variables: one value each, for all variants and for the host ---- */

/* Gives the request the template kernels that the program's shared module holds. Once that is
 * loaded, they stay the same. */
cj_status cj_list_instances(cj_arena *arena, cj_program *program, cj_request *request);

/* Refuses an image that would have its own copy of something that can be written. */
cj_status cj_variables_check(cj_kernel *kernel, const cj_image *image);
/* Checks the image, and gives its variables' storage and its shared module. The set is the
 * caller's, even after a failure. It stays null if there are none. */
cj_status cj_variables_attach(cj_kernel *kernel, const cj_image *image, cj_variable_set **set);

#endif
