#include "engine/table.h"

#include <stdlib.h>
#include <string.h>

#include "base/base.h"

enum { MAX_BUCKETS = 1 << 16 };

cj_status cj_table_init(cj_variant_table *table, cj_gpu *gpu, size_t limit) {
    *table = (cj_variant_table){.gpu = gpu, .limit = limit, .bucket_count = 16};
    while (table->bucket_count < limit && table->bucket_count < MAX_BUCKETS)
        table->bucket_count *= 2;
    table->buckets = calloc(2 * table->bucket_count, sizeof *table->buckets);
    if (!table->buckets)
        return cj_fail_memory();
    table->call_buckets = table->buckets + table->bucket_count;
    pthread_mutex_init(&table->lock, NULL);
    pthread_cond_init(&table->built, NULL);
    TAILQ_INIT(&table->by_use);
    return CJ_OK;
}

void cj_table_destroy(cj_variant_table *table) {
    pthread_cond_destroy(&table->built);
    pthread_mutex_destroy(&table->lock);
    free(table->buckets);
}

static struct cj_bucket *bucket_of(const cj_variant_table *table, uint64_t hash) {
    return &table->buckets[hash & (table->bucket_count - 1)];
}

static cj_variant *find(const cj_variant_table *table, uint64_t hash, const uint64_t *words,
                        size_t count) {
    cj_variant *variant = NULL;
    LIST_FOREACH (variant, bucket_of(table, hash), in_bucket) {
        if (variant->hash == hash && variant->word_count == count &&
            memcmp(variant->words, words, count * sizeof *words) == 0)
            break;
    }
    return variant;
}

static cj_variant *insert(cj_variant_table *table, uint64_t hash, const uint64_t *words,
                          size_t count) {
    cj_variant *const variant =
        calloc(1, sizeof *variant + count * sizeof *words + count / 2 * sizeof(cj_call_slot));
    if (!variant)
        return NULL;
    variant->listed = true;
    variant->form =
        (cj_call_form){.slot_count = count / 2, .slots = (cj_call_slot *)(variant->words + count)};
    atomic_init(&variant->references, 1);
    cj_runnable_init(&variant->run);
    variant->hash = hash;
    variant->word_count = count;
    memcpy(variant->words, words, count * sizeof *words);
    LIST_INSERT_HEAD(bucket_of(table, hash), variant, in_bucket);
    return variant;
}

static inline void note_hit(cj_variant_table *table, cj_variant *variant) {
    table->hits++;
    if (TAILQ_NEXT(variant, by_use)) {
        TAILQ_REMOVE(&table->by_use, variant, by_use);
        TAILQ_INSERT_TAIL(&table->by_use, variant, by_use);
    }
}

cj_status cj_table_acquire(cj_variant_table *table, const cj_variant_key *key, bool ready_only,
                           cj_variant **variant) {
    const size_t count = 1 + 2 * key->count;
    uint64_t words[count];
    words[0] = (uintptr_t)key->kernel | key->bank_only | 2U * key->any_length;
    for (size_t i = 0; i < key->count; i++) {
        words[1 + 2 * i] = cj_value_key(&key->values[i], key->any_length);
        words[2 + 2 * i] = cj_key_detail(&key->values[i], key->any_length);
    }
    const uint64_t hash = cj_hash(words, sizeof words);

    pthread_mutex_lock(&table->lock);
    cj_variant *found = NULL;
    while ((found = find(table, hash, words, count)) && !found->run.image && !ready_only)
        pthread_cond_wait(&table->built, &table->lock);
    if (found && found->run.image) {
        note_hit(table, found);
    } else if ((found = ready_only ? NULL : insert(table, hash, words, count))) {
        found->program = key->program;
        found->any_length = key->any_length;
    }
    if (found)
        atomic_fetch_add_explicit(&found->references, 1, memory_order_relaxed);
    pthread_mutex_unlock(&table->lock);
    *variant = found;
    return found || ready_only ? CJ_OK : cj_fail_memory();
}

static inline struct cj_bucket *call_bucket_of(const cj_variant_table *table, uint64_t hash) {
    return &table->call_buckets[hash & (table->bucket_count - 1)];
}

void cj_table_remember(cj_variant_table *table, cj_variant *variant, const cj_call *call,
                       const cj_value *values) {
    struct cj_bucket *const bucket =
        call_bucket_of(table, variant->any_length ? cj_call_hash_any(call) : call->hash);
    pthread_mutex_lock(&table->lock);
    if (variant->listed) {
        if (variant->form.kernel)
            LIST_REMOVE(variant, in_call_bucket);
        cj_call_record(&variant->form, call, values,
                       variant->any_length ? variant->run.image : NULL);
        LIST_INSERT_HEAD(bucket, variant, in_call_bucket);
    }
    pthread_mutex_unlock(&table->lock);
}

__attribute__((always_inline)) static inline cj_variant *
recall(cj_variant_table *table, const cj_call *call, bool any_length, cj_payload *payloads) {
    const struct cj_bucket *const bucket =
        call_bucket_of(table, any_length ? cj_call_hash_any(call) : call->hash);
    pthread_mutex_lock(&table->lock);
    cj_variant *variant = LIST_FIRST(bucket);
    while (variant && !(any_length ? cj_call_match_any(&variant->form, call, payloads)
                                   : cj_call_match(&variant->form, call, payloads)))
        variant = LIST_NEXT(variant, in_call_bucket);
    if (variant) {
        note_hit(table, variant);
        atomic_fetch_add_explicit(&variant->references, 1, memory_order_relaxed);
    }
    pthread_mutex_unlock(&table->lock);
    return variant;
}

__attribute__((hot)) cj_variant *cj_table_recall(cj_variant_table *table, const cj_call *call,
                                                 cj_payload *payloads) {
    return recall(table, call, false, payloads);
}

cj_variant *cj_table_recall_any(cj_variant_table *table, const cj_call *call,
                                cj_payload *payloads) {
    return recall(table, call, true, payloads);
}

void cj_table_free_variant(cj_variant_table *table, cj_variant *variant) {
    cj_runnable_retire(table->gpu, &variant->run);
    free(variant);
}

static void unlist(cj_variant_table *table, cj_variant *variant) {
    variant->listed = false;
    LIST_REMOVE(variant, in_bucket);
    if (variant->form.kernel)
        LIST_REMOVE(variant, in_call_bucket);
    if (variant->run.image) {
        TAILQ_REMOVE(&table->by_use, variant, by_use);
        table->count--;
    }
    cj_table_release(table, variant);
}

void cj_table_publish(cj_variant_table *table, cj_variant *variant, cj_image *image,
                      bool from_disk) {
    pthread_mutex_lock(&table->lock);
    if (!image) {
        unlist(table, variant);
    } else {
        if (table->count == table->limit) {
            unlist(table, TAILQ_FIRST(&table->by_use));
            table->evictions++;
        }
        variant->run.image = image;
        TAILQ_INSERT_TAIL(&table->by_use, variant, by_use);
        table->count++;
        ++*(from_disk ? &table->cached : &table->compiles);
    }
    pthread_cond_broadcast(&table->built);
    pthread_mutex_unlock(&table->lock);
}

void cj_table_remove_program(cj_variant_table *table, const cj_program *program) {
    pthread_mutex_lock(&table->lock);
    for (cj_variant *variant = TAILQ_FIRST(&table->by_use), *next = NULL; variant; variant = next) {
        next = TAILQ_NEXT(variant, by_use);
        if (variant->program == program)
            unlist(table, variant);
    }
    pthread_mutex_unlock(&table->lock);
}

void cj_table_count(cj_variant_table *table, cj_counters *counters) {
    pthread_mutex_lock(&table->lock);
    counters->compiles = table->compiles;
    counters->cached = table->cached;
    counters->hits = table->hits;
    counters->evictions = table->evictions;
    counters->variants = table->count;
    pthread_mutex_unlock(&table->lock);
}
