/* The steps from a call to its variant. */
#ifndef CJ_LAUNCH_INTERNAL_H
#define CJ_LAUNCH_INTERNAL_H

#include "launch/launch.h"

/* A kernel, and all the values that one call gives it. */
typedef struct cj_call {
    cj_kernel *kernel;
    const cj_binding *bindings;
    size_t binding_count;
    const cj_kept *set; /* the call's .values */
    cj_kept *stored;    /* the program's */
} cj_call;

/* It holds the stored values of this moment, until cj_call_end(). */
static inline cj_call cj_call_begin(cj_kernel *kernel, const cj_binding *bindings, size_t count,
                                    const cj_values *values) {
    return (cj_call){kernel, bindings, count, values ? values->set : NULL,
                     cj_program_stored(kernel->program)};
}

static inline void cj_call_end(const cj_call *call) {
    cj_kept_release(call->stored);
}

/* The most tables that it can have. */
static inline size_t cj_call_capacity(const cj_call *call) {
    return call->binding_count + cj_kept_count(call->set) + cj_kept_count(call->stored);
}

/* ---- Arguments ---- */

/* Gives the first fault, and warns of arguments that point to other types than the kernel's.
 */
cj_status cj_check_args_fully(cj_variant *variant, const cj_arg *args) __attribute__((cold));

/* Whether it suits its type, and has no pointee or the one that has `passed` before. */
static inline bool cj_arg_is_known(const cj_arg *arg, const cj_type *type,
                                   _Atomic uint64_t *passed) {
    _Static_assert(offsetof(cj_arg, kind) == offsetof(cj_arg, size) + offsetof(cj_type, kind),
                   "layout");
    return arg->data &&
           (memcmp((const char *)arg + offsetof(cj_arg, size), type, sizeof *type) == 0 ||
            (arg->size == type->size && cj_kinds_agree(*type, arg->kind))) &&
           (!arg->reserved || arg->reserved == atomic_load_explicit(passed, memory_order_relaxed));
}

__attribute__((always_inline)) static inline cj_status
cj_check_args(cj_variant *variant, const cj_arg *args, size_t count) {
    const cj_image *const image = variant->run.image;
    if (count != image->arg_count)
        return cj_fail(
            CJ_ERROR_MISMATCH, "kernel \"%s\" takes %u argument%s, but the launch passed %zu",
            variant->kernel->name, image->arg_count, image->arg_count == 1 ? "" : "s", count);
    const cj_type *const types = cj_image_at(image, image->args);
    _Atomic uint64_t *const passed = variant->passed_pointees;
    for (size_t i = 0; i < count; i++)
        if (!cj_arg_is_known(&args[i], &types[i], &passed[i]))
            return cj_check_args_fully(variant, args);
    return CJ_OK;
}

/* ---- Bind, choose and get ---- */

/* A call's tables, and their spec. */
typedef struct cj_tables {
    cj_value *values; /* by id */
    cj_spec *spec;
    bool sizes_only;            /* bindings may lack data, and element sizes too */
    bool ready_only;            /* fail with CJ_ERROR_NOT_READY rather than compile or wait */
    bool exact_only, any_only;  /* whatever the sizing */
    bool batched, small_window; /* as in a spec */
    bool doubt_set; /* a name that the program has had may be missing under these scalars */
    bool built;     /* cj_get() did not find all that it needed in memory */
    size_t count;
    size_t from_set; /* the set's names that the program was known to have */
} cj_tables;

/* Declares an empty one, with room for the call until the block ends. Its flags follow. */
#define CJ_TABLES(name, call, ...)                                           \
    CJ_LIST(cj_value, name##_values, cj_call_capacity(call));                \
    CJ_SCRATCH(cj_spec, name##_spec, cj_spec_bytes(cj_call_capacity(call))); \
    cj_tables name = {.values = name##_values, .spec = name##_spec, __VA_ARGS__}

/* Reads, identifies and merges the call's values, and gives each its home. */
cj_status cj_bind(const cj_call *call, cj_tables *tables);

static inline void cj_list_payloads(const cj_tables *tables, cj_payload *payloads) {
    for (size_t i = 0; i < tables->count; i++)
        payloads[i] = cj_payload_of(&tables->values[i]);
}

/* Writes the spec that the program's sizing asks for first. */
void cj_choose(const cj_kernel *kernel, cj_tables *tables);

static inline bool cj_goes_to_code(const cj_value *value) {
    return value->home == CJ_HOME_CODE && !value->scalar;
}

/* That spec lacks the values that are forced into the code. The first gives their size, and checks
 * that they can go there. The second writes a spec with them, which takes twice that much more. */
cj_status cj_measure_code(const cj_tables *tables, size_t *bytes);
const cj_spec *cj_spec_with_code(const cj_tables *tables, void *room);

/* Gives a reference to the spec's variant, or null on failure. It binds and chooses again if the
 * build shows other names of the set, or that adaptive sizing must do with an exact variant. */
cj_status cj_get(const cj_call *call, cj_tables *tables, cj_variant **variant);

/* ---- Remembered calls ---- */

/* What is compared with a remembered call. */
typedef struct cj_call_key {
    cj_call call;
    const uint64_t *measures; /* for each binding that is not a plain array */
    uint64_t hash;
} cj_call_key;

/* Fills in the rest of the key. `measures` has room for each binding. False if a binding is not
 * valid. */
static inline bool cj_hash_call(cj_call_key *key, uint64_t *measures) {
    static const uint64_t spread = 0x9E3779B97F4A7C15; /* 2^64 over the golden ratio */
    const cj_call *const call = &key->call;
    uint64_t hash = call->kernel->id + cj_kept_shape(call->set) + cj_kept_shape(call->stored);
    for (size_t i = 0; i < call->binding_count; i++) {
        hash = hash * spread + call->bindings[i].count;
        if (call->bindings[i].form == CJ_FORM_ARRAY)
            continue;
        if (!cj_measure_binding(&call->bindings[i], &measures[i]))
            return false;
        hash = hash * spread + measures[i];
    }
    key->measures = measures;
    key->hash = (hash ^ hash >> 32) * spread >> 32;
    return true;
}

/* Notes that the call, bound so, passed the checks of a variant that the caller holds. */
void cj_remember(cj_variants *variants, cj_variant *variant, const cj_call_key *key,
                 const cj_tables *tables);

typedef enum cj_recalled { CJ_RECALL_EXACT = 1, CJ_RECALL_ANY, CJ_RECALL_EITHER } cj_recalled;

/* Gives a reference to the variant that remembers such a call, and its payloads; or null. An exact
 * one comes first. It counts a hit. */
cj_variant *cj_recall(cj_variants *variants, const cj_call_key *key, cj_recalled kinds,
                      cj_payload *payloads);

/* The same two, for a remembered call that is the caller's own. */
void cj_record_call(struct cj_remembered *known, const cj_variant *variant, const cj_call_key *key,
                    const cj_tables *tables);
bool cj_call_matches(struct cj_remembered *known, const cj_variant *variant, const cj_call_key *key,
                     cj_payload *payloads);

/* ---- Finders ---- */

void cj_finder_close(cj_finder *finder);
/* Fills in the rest of the key, as cj_hash_call() does. If the call is like the latest, it gives
 * its payloads for the finder's variant. */
static inline bool cj_finder_recalls(const cj_finder *finder, cj_call_key *key, uint64_t *measures,
                                     cj_payload *payloads) {
    return cj_hash_call(key, measures) && finder->variant &&
           cj_call_matches(finder->call, finder->variant, key, payloads);
}

/* Otherwise this takes over a reference to the variant for that call, and gives the payloads. */
cj_status cj_finder_keep(cj_finder *finder, cj_variant *variant, const cj_call_key *key,
                         const cj_tables *tables, cj_payload *payloads);

#endif
