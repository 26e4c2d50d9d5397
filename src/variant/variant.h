/* An engine's variants: each is one spec, compiled. Their number is bounded. */
#ifndef CJ_VARIANT_H
#define CJ_VARIANT_H

#include <sys/queue.h>

#include "program/program.h"

typedef struct cj_variant {
    atomic_size_t references; /* the list holds one for as long as it has the variant */
    cj_runnable run;          /* its image is null while it is being built, and if that failed */
    cj_kernel *kernel;        /* until its program is destroyed */
    const cj_spec *spec;
    uint64_t hash; /* of the spec */
    bool any_length;

    /* These come with its image. */
    bool may_be_tuned;                 /* the tuner may run an exact one in its place */
    _Atomic uint64_t *passed_pointees; /* for each argument, the last CJ_POINTEE that was checked */

    /* These are the tuner's. The second is under its lock. */
    atomic_uint unwatched; /* launches that may still pass it by; a lost update does no harm */
    bool has_warmed_shapes;

    /* The rest is under the list's lock. */
    bool listed, has_call;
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

/* Notes that launches of this shape are to run the variant, for as long as it is in memory. */
void cj_variant_set_warmed(cj_variants *variants, cj_variant *variant, uint64_t shape);
bool cj_shape_is_warmed(cj_variants *variants, uint64_t shape);

/* Gives a reference to the spec's variant: from memory, from disk, or compiled. On failure it gives
 * null. `values` has one for each table, to be checked against its type, or is null. With
 * `ready_only` it looks only in memory, and never waits. Unless `built` is null, it is set if
 * the variant was not in memory. */
cj_status cj_variant_get(cj_variants *variants, cj_kernel *kernel, const cj_spec *spec,
                         const cj_value *values, bool ready_only, cj_variant **variant,
                         bool *built);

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
