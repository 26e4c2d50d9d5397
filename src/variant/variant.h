/* An engine's variants: each is one spec, compiled. Their number is bounded. */
#ifndef CJ_VARIANT_H
#define CJ_VARIANT_H

#include <sys/queue.h>

#include "program/program.h"

/* ---- What the tuner notes in a variant ---- */

/* What a trial is for: one shape, all the shapes of an any-length variant, or steady values. */
typedef enum cj_subject { CJ_OF_SHAPE, CJ_OF_KERNEL, CJ_OF_VALUES, CJ_SUBJECTS } cj_subject;

/* A candidate has the number of the home that it tries. The base is the variant that all of a
 * trial's are made from. The disk cache holds these numbers, and those of subjects. */
typedef unsigned cj_candidate;
enum { CJ_CANDIDATE_AUTO = CJ_HOME_AUTO, CJ_CANDIDATE_BASE = CJ_MOST_HOMES, CJ_CANDIDATES };

typedef enum cj_grounds {
    CJ_NO_VERDICT,
    CJ_BY_TRIAL,
    CJ_BY_MEMORY,
    CJ_BY_DEFAULT,
    CJ_BY_FAILURE,
    CJ_BY_WARMING
} cj_grounds;

typedef struct cj_verdict {
    cj_grounds grounds;
    cj_candidate winner;
    float times[CJ_CANDIDATES]; /* in microseconds; 0 for one that was not timed */
} cj_verdict;

enum { CJ_TUNES_SHAPES = 1, CJ_TUNES_VALUES = 2 };

/* ---- Variants ---- */

typedef struct cj_variant {
    atomic_size_t references; /* the list holds one for as long as it has the variant */
    cj_runnable run;          /* its image is null while it is being built, and if that failed */
    cj_kernel *kernel;        /* until its program is destroyed */
    const cj_spec *spec;
    uint64_t hash; /* of the spec */
    bool any_length;
    bool has_baked; /* a launch's values must be compared with its spec's */

    /* These come with its image. */
    atomic_uchar tunes; /* what the tuner may still try in its place */
    bool is_on_disk;    /* or could be, under the `key` */
    cj_digest key;
    uint32_t *by_name; /* its tables, in the order that they have there; in the same block */
    _Atomic uint64_t *passed_pointees; /* for each argument, the last CJ_POINTEE that was checked */

    /* These are the tuner's. The last two are under its lock. */
    atomic_bool has_recalled; /* the winners that the disk cache has for it */
    atomic_uint unwatched;    /* launches that may still pass it by; a lost update does no harm */
    bool has_warmed_shapes;
    cj_verdict verdicts[CJ_SUBJECTS]; /* those by which it took over */

    /* The rest is under the list's lock. */
    bool listed, has_call;
    /* A baked one keeps the variant that other values need from being evicted, with a reference. */
    struct cj_variant *fallback;
    size_t dependants;
    LIST_ENTRY(cj_variant) by_spec;
    TAILQ_ENTRY(cj_variant) by_use;  /* once it has an image */
    LIST_ENTRY(cj_variant) by_call;  /* once it has a remembered call */
    LIST_ENTRY(cj_variant) by_shape; /* once it has a warmed shape */
    uint64_t warmed_shape;           /* the tuner's hash of the shape that it is to run, or 0 */
    struct cj_remembered *call;      /* in the same block, for launch/ to fill */
} cj_variant;

LIST_HEAD(cj_bucket, cj_variant);

typedef struct cj_variants {
    cj_gpu *gpu;
    size_t limit;
    size_t (*call_bytes)(size_t tables); /* the room that a remembered call needs */
    pthread_mutex_t lock;                /* never held across a build or a call to the driver */
    pthread_cond_t built;
    struct cj_bucket *by_spec, *by_call, *by_shape; /* each by a hash, under `bucket_mask` */
    size_t bucket_mask;
    TAILQ_HEAD(, cj_variant) by_use; /* the least recently used is first */
    uint64_t count, compiles, cached, hits, evictions;
} cj_variants;

cj_status cj_variants_init(cj_variants *variants, cj_gpu *gpu, size_t limit,
                           size_t (*call_bytes)(size_t tables));
/* All programs' variants must have been removed. */
void cj_variants_destroy(cj_variants *variants);
void cj_variants_remove(cj_variants *variants, const cj_program *program);
void cj_variants_count(cj_variants *variants, cj_counters *counters);
void cj_variants_add_hits(cj_variants *variants, int hits);

/* Keeps `fallback` in memory for as long as the variant is. */
void cj_variant_set_fallback(cj_variants *variants, cj_variant *variant, cj_variant *fallback);

/* Notes that launches of this shape are to run the variant, for as long as it is in memory. */
void cj_variant_set_warmed(cj_variants *variants, cj_variant *variant, uint64_t shape);
bool cj_shape_is_warmed(cj_variants *variants, uint64_t shape);

/* How far to look for a variant, before failing with CJ_ERROR_NOT_READY. The first never waits. */
typedef enum cj_reach { CJ_FROM_MEMORY, CJ_FROM_DISK, CJ_FROM_ANYWHERE } cj_reach;

/* Gives a reference to the spec's variant: from memory, from disk, or compiled. On failure it gives
 * null. `values` has one for each table, to be checked against its type, or is null. Unless `built`
 * is null, it is set if the variant was not in memory. */
cj_status cj_variant_get(cj_variants *variants, cj_kernel *kernel, const cj_spec *spec,
                         const cj_value *values, cj_reach reach, cj_variant **variant, bool *built);

/* Whether the user has left this constant's home open. Only a bound one that is used has a home. */
static inline bool cj_is_on_auto(const cj_variant *variant, const cj_image_constant *constant) {
    return constant->value < variant->spec->count && constant->home != CJ_HOME_AUTO &&
           variant->spec->tables[constant->value].home == CJ_HOME_AUTO;
}

/* Whether adaptive sizing may bake it, and has not yet. */
bool cj_may_bake(const cj_variant *variant, const cj_image_constant *constant);

/* Checks each against its constant's type. `values` may be null. */
cj_status cj_check_values(const cj_image *image, const cj_value *values);

/* Marks it as just used, and adds a reference. The caller holds the lock. */
static inline void cj_variant_use(cj_variants *variants, cj_variant *variant) {
    if (TAILQ_NEXT(variant, by_use)) {
        TAILQ_REMOVE(&variants->by_use, variant, by_use);
        TAILQ_INSERT_TAIL(&variants->by_use, variant, by_use);
    }
    atomic_fetch_add_explicit(&variant->references, 1, memory_order_relaxed);
}

void cj_variant_free(cj_variants *variants, cj_variant *variant);

/* Ignores null. */
static inline void cj_variant_release(cj_variants *variants, cj_variant *variant) {
    if (variant && atomic_fetch_sub(&variant->references, 1) == 1)
        cj_variant_free(variants, variant);
}

#endif
