/* A program's state and lifetime. */
#ifndef CJ_ENGINE_PROGRAM_H
#define CJ_ENGINE_PROGRAM_H

#include "engine/engine.h"
#include "program/catalog.h"
#include "program/stored.h"

struct cj_kernel {
    cj_program *program;
    const char *name;
    /* By id, the constants that it cannot use at any length. Kept values of those do not multiply
     * its variants. */
    const bool *ignores;
    uint32_t ignores_count;
    atomic_uint builds;
    atomic_bool stays_exact; /* its any-length variant has failed to build */
    _Atomic uint64_t
        statics; /* odd once it has a variant; then a hash of the statics that it writes */
    cj_kernel *next;
};

/* See engine/first.h. */
typedef struct cj_first_unit {
    cj_arena arena;
    const char *kernel; /* null unless the unit is there to take */
    cj_value *names;
    size_t count;
    cj_unit unit;
} cj_first_unit;

struct cj_program {
    cj_engine *engine;
    cj_source source;
    cj_home home;
    cj_sizing sizing;
    uint32_t scalar_count;
    cj_variable_store *state;

    /* Held across compiles that look up names. No warm launch takes it. */
    pthread_mutex_t check_lock;
    cj_arena arena;
    cj_kernel *kernels;
    cj_kernel *listed_kernels; /* the tail of those, from the survey, without later instances */
    size_t entry_count;        /* the kernels in the source, once `surveyed` */
    bool surveyed, warned;
    bool surveyed_late; /* after a scalar was stored anew */
    atomic_bool scalars_changed;
    cj_first_unit first;
    cj_digest manifest_key;
    uint64_t manifest_hash;    /* of what the disk cache has */
    atomic_bool needs_lengths; /* the source does not compile without them */
    atomic_bool types_vary;    /* with scalars, or with lengths that are constant expressions */

    /* Held while stored values change, perhaps around the check lock. No launch takes it. */
    pthread_mutex_t set_lock;

    /* Held briefly, perhaps inside one of the others. */
    pthread_mutex_t lock;
    cj_catalog catalog;
    _Atomic(cj_stored *) stored; /* never null again once it is set */
};

cj_status cj_program_new(cj_engine *engine, const cj_program_desc *desc, cj_program **program);
void cj_program_free(cj_program *program);

cj_request cj_program_request(const cj_program *program, const char *kernel, const cj_value *values,
                              size_t count);

/* A reference to the stored values of this moment. */
static inline cj_stored *cj_program_stored(cj_program *program) {
    if (!program->stored)
        return NULL;
    pthread_mutex_lock(&program->lock);
    cj_stored *const stored = program->stored;
    atomic_fetch_add_explicit(&stored->references, 1, memory_order_relaxed);
    pthread_mutex_unlock(&program->lock);
    return stored;
}

/* Stores values that are identified, sorted and checked. The caller holds the set lock. */
cj_status cj_program_store(cj_program *program, const cj_value *values, size_t count);

#endif
