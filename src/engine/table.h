/* The bounded table of variants. Its lock is never held across a build or a call to the driver. */
#ifndef CJ_ENGINE_TABLE_H
#define CJ_ENGINE_TABLE_H

#include <sys/queue.h>

#include "engine/call.h"
#include "gpu/gpu.h"

typedef struct cj_variant_key {
    const cj_program *program;
    const cj_kernel *kernel;
    const cj_value *values; /* ordered by id */
    size_t count;
    bool any_length, bank_only;
} cj_variant_key;

typedef struct cj_variant {
    atomic_size_t references; /* the table holds one for as long as it lists the variant */
    cj_runnable run;          /* its image is null while it is being built, and if that failed */

    /* The rest is the table's. */
    LIST_ENTRY(cj_variant) in_bucket;
    bool listed, any_length;
    TAILQ_ENTRY(cj_variant) by_use;        /* once it has an image */
    LIST_ENTRY(cj_variant) in_call_bucket; /* once its form has a kernel */
    cj_call_form form;                     /* the latest to be remembered */
    uint64_t hash;
    const cj_program *program;
    size_t word_count;
    uint64_t
        words[]; /* the kernel's address and the key's flags, then each value's key and detail */
} cj_variant;

LIST_HEAD(cj_bucket, cj_variant);

typedef struct cj_variant_table {
    cj_gpu *gpu;
    size_t limit;
    pthread_mutex_t lock;
    pthread_cond_t built;
    struct cj_bucket *buckets;      /* by key */
    struct cj_bucket *call_buckets; /* by form */
    size_t bucket_count;
    TAILQ_HEAD(, cj_variant) by_use; /* the least recently used is first */
    uint64_t count, compiles, cached, hits, evictions;
} cj_variant_table;

cj_status cj_table_init(cj_variant_table *table, cj_gpu *gpu, size_t limit);
/* The table must be empty. */
void cj_table_destroy(cj_variant_table *table);

/* Gives a reference to the key's variant, waiting if another thread is building it. If it comes
 * with no image, the caller must build one and call cj_table_publish(). With `ready_only` it
 * gives null instead of either. */
cj_status cj_table_acquire(cj_variant_table *table, const cj_variant_key *key, bool ready_only,
                           cj_variant **variant);
/* Takes over `image`, and the variables that the caller has set. Null says that the build
 * failed; a thread that waited then tries itself. */
void cj_table_publish(cj_variant_table *table, cj_variant *variant, cj_image *image,
                      bool from_disk);
void cj_table_free_variant(cj_variant_table *table, cj_variant *variant);

static inline void cj_table_release(cj_variant_table *table, cj_variant *variant) {
    if (atomic_fetch_sub(&variant->references, 1) == 1)
        cj_table_free_variant(table, variant);
}

/* Notes that a call with these merged values passed the checks of a variant that the caller holds.
 */
void cj_table_remember(cj_variant_table *table, cj_variant *variant, const cj_call *call,
                       const cj_value *values);
/* Gives a reference to the variant that remembers this call's form, and its payloads, or null. */
cj_variant *cj_table_recall(cj_variant_table *table, const cj_call *call, cj_payload *payloads);
/* The same for an any-length variant. */
cj_variant *cj_table_recall_any(cj_variant_table *table, const cj_call *call, cj_payload *payloads);

void cj_table_remove_program(cj_variant_table *table, const cj_program *program);
void cj_table_count(cj_variant_table *table, cj_counters *counters);

#endif
