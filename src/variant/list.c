/* Finds variants by their specs, and drops the least recently used. */
#include <stdlib.h>

#include "variant/internal.h"

enum { MAX_BUCKETS = 1 << 16 };

cj_status cj_variants_init(cj_variants *variants, cj_gpu *gpu, size_t limit,
                           size_t (*call_bytes)(size_t tables)) {
    size_t count = 16;
    while (count < limit && count < MAX_BUCKETS)
        count *= 2;
    struct cj_bucket *const buckets = calloc(3 * count, sizeof *buckets);
    if (!buckets)
        return cj_fail_memory();
    *variants = (cj_variants){.gpu = gpu,
                              .limit = limit,
                              .call_bytes = call_bytes,
                              .by_spec = buckets,
                              .by_call = buckets + count,
                              .by_shape = buckets + 2 * count,
                              .bucket_mask = count - 1};
    pthread_mutex_init(&variants->lock, NULL);
    pthread_cond_init(&variants->built, NULL);
    TAILQ_INIT(&variants->by_use);
    return CJ_OK;
}

void cj_variants_destroy(cj_variants *variants) {
    pthread_cond_destroy(&variants->built);
    pthread_mutex_destroy(&variants->lock);
    free(variants->by_spec);
}

static cj_variant *find(const cj_variants *variants, const cj_spec *spec, uint64_t hash) {
    cj_variant *variant = NULL;
    LIST_FOREACH (variant, &variants->by_spec[hash & variants->bucket_mask], by_spec) {
        if (variant->hash == hash && cj_specs_equal(variant->spec, spec))
            break;
    }
    return variant;
}

/* Lists it with no image, and with a reference for the caller. */
static cj_variant *insert(cj_variants *variants, cj_kernel *kernel, const cj_spec *spec,
                          uint64_t hash) {
    const size_t call_bytes = variants->call_bytes(spec->count);
    const size_t spec_bytes = cj_align_up(cj_spec_size(spec), sizeof(uint32_t));
    cj_variant *const variant =
        calloc(1, sizeof *variant + call_bytes + spec_bytes + spec->count * sizeof(uint32_t));
    if (!variant)
        return NULL;
    atomic_init(&variant->references, 2);
    cj_runnable_init(&variant->run);
    variant->kernel = kernel;
    variant->call = (struct cj_remembered *)(variant + 1);
    variant->spec = cj_spec_copy((char *)variant->call + call_bytes, spec);
    variant->by_name = (void *)((char *)variant->call + call_bytes + spec_bytes);
    for (uint32_t i = 0; i < spec->count; i++)
        variant->has_baked |= cj_is_baked(&spec->tables[i]);
    variant->hash = hash;
    variant->any_length = cj_spec_is_any_length(spec);
    variant->listed = true;
    LIST_INSERT_HEAD(&variants->by_spec[hash & variants->bucket_mask], variant, by_spec);
    return variant;
}

void cj_variant_free(cj_variants *variants, cj_variant *variant) {
    cj_runnable_retire(variants->gpu, &variant->run);
    free(variant->passed_pointees);
    free(variant);
}

static void unlist(cj_variants *variants, cj_variant *variant) {
    variant->listed = false;
    LIST_REMOVE(variant, by_spec);
    if (variant->has_call)
        LIST_REMOVE(variant, by_call);
    if (variant->warmed_shape)
        LIST_REMOVE(variant, by_shape);
    if (variant->run.image) {
        TAILQ_REMOVE(&variants->by_use, variant, by_use);
        variants->count--;
    }
    if (variant->fallback) {
        variant->fallback->dependants--;
        cj_variant_release(variants, variant->fallback);
    }
    cj_variant_release(variants, variant);
}

/* Waits if another thread is building it. One that comes with no image is the caller's to build. */
static cj_status find_or_insert(cj_variants *variants, cj_kernel *kernel, const cj_spec *spec,
                                bool ready_only, cj_variant **found) {
    cj_status status = CJ_OK;
    const uint64_t hash = cj_hash(spec, cj_spec_size(spec));
    pthread_mutex_lock(&variants->lock);
    cj_variant *variant = NULL;
    while (status == CJ_OK && (variant = find(variants, spec, hash)) && !variant->run.image &&
           !ready_only)
        status = cj_wait_or_stop(&variants->built, &variants->lock,
                                 &kernel->program->backend->isolation.interrupt);
    if (status != CJ_OK)
        variant = NULL;
    else if (variant && variant->run.image)
        cj_variant_use(variants, variant);
    else
        variant = ready_only ? NULL : insert(variants, kernel, spec, hash);
    pthread_mutex_unlock(&variants->lock);
    *found = variant;
    return status;
}

/* A null image says that the build failed. A thread that waited then tries itself. */
static void publish(cj_variants *variants, cj_variant *variant, cj_image *image, bool from_disk) {
    pthread_mutex_lock(&variants->lock);
    if (!image) {
        unlist(variants, variant);
    } else {
        if (variants->count == variants->limit) {
            cj_variant *oldest = TAILQ_FIRST(&variants->by_use);
            while (oldest->dependants > 0)
                oldest = TAILQ_NEXT(oldest, by_use);
            unlist(variants, oldest);
            variants->evictions++;
        }
        variant->run.image = image;
        TAILQ_INSERT_TAIL(&variants->by_use, variant, by_use);
        variants->count++;
        ++*(from_disk ? &variants->cached : &variants->compiles);
    }
    pthread_cond_broadcast(&variants->built);
    pthread_mutex_unlock(&variants->lock);
}

/* In a linked cubin, an exact variant would be the same code. Only that, or a shared module, holds
 * an unsized table of an any-length variant in the bank. */
static bool serves_all_shapes(const cj_image *image) {
    const cj_image_constant *const tables = cj_image_constants(image) + image->param_count;
    for (const cj_image_constant *table = tables; table < tables + image->upload_count; table++)
        if (!table->internal && table->type.capacity == 0)
            return true;
    return false;
}

bool cj_may_bake(const cj_variant *variant, const cj_image_constant *constant) {
    if (constant->internal || constant->home == CJ_HOME_AUTO)
        return false;
    if (constant->value == CJ_NONE)
        return variant->spec->home == CJ_HOME_AUTO && constant->bytes <= CJ_SHORT_BAKED_BYTES;
    const cj_spec_table *const table = &variant->spec->tables[constant->value];
    return (table->home == CJ_HOME_AUTO || table->tuned) && !cj_is_baked(table) &&
           !table->on_device;
}

static unsigned char tunes_of(const cj_variant *variant, const cj_image *image) {
    const cj_program *const program = variant->kernel->program;
    const cj_image_constant *const constants = cj_image_constants(image);
    if (program->sizing != CJ_SIZING_ADAPTIVE || program->source.cubin.data ||
        program->source.checked || image->shared_module ||
        (variant->any_length && serves_all_shapes(image)))
        return 0;
    unsigned char tunes = variant->any_length ? CJ_TUNES_SHAPES : 0;
    for (uint32_t i = 0; i < image->constant_count; i++) {
        tunes |= cj_is_on_auto(variant, &constants[i]) ? CJ_TUNES_SHAPES : 0;
        tunes |= cj_may_bake(variant, &constants[i]) ? CJ_TUNES_VALUES : 0;
    }
    return tunes;
}

static cj_status build(cj_variants *variants, cj_variant *variant, const cj_value *values,
                       cj_reach reach) {
    cj_image *image = NULL;
    bool from_disk = false;
    cj_arena arena = {0};
    cj_status status = cj_variant_build(&arena, variant, values, reach, &image, &from_disk);
    cj_arena_free(&arena);
    if (image) {
        variant->tunes = tunes_of(variant, image);
        variant->passed_pointees =
            calloc((size_t)image->arg_count + 1, sizeof *variant->passed_pointees);
    }
    if (image && !variant->passed_pointees) {
        free(image);
        image = NULL;
        status = cj_fail_memory();
    }
    publish(variants, variant, image, from_disk);
    return status;
}

cj_status cj_variant_get(cj_variants *variants, cj_kernel *kernel, const cj_spec *spec,
                         const cj_value *values, cj_reach reach, cj_variant **variant,
                         bool *built) {
    const bool ready_only = reach == CJ_FROM_MEMORY;
    cj_variant *found = NULL;
    *variant = NULL;
    CJ_TRY(find_or_insert(variants, kernel, spec, ready_only, &found));
    if (!found && !ready_only)
        return cj_fail_memory();
    if (!found)
        return cj_fail(CJ_ERROR_NOT_READY,
                       "the engine is frozen, and \"%s\" has no variant for this launch; call "
                       "cj_warm with its constants first, and see that .max_variants has room",
                       kernel->name);
    if (built && !found->run.image)
        *built = true;
    const cj_status status = found->run.image ? cj_check_values(found->run.image, values)
                                              : build(variants, found, values, reach);
    /* A failed build has dropped only the list's reference. */
    if (status == CJ_OK)
        *variant = found;
    else
        cj_variant_release(variants, found); /* NOLINT(clang-analyzer-unix.Malloc) */
    return status;
}

void cj_variants_remove(cj_variants *variants, const cj_program *program) {
    pthread_mutex_lock(&variants->lock);
    for (cj_variant *at = TAILQ_FIRST(&variants->by_use), *next = NULL; at; at = next) {
        next = TAILQ_NEXT(at, by_use);
        if (at->kernel->program == program)
            unlist(variants, at);
    }
    pthread_mutex_unlock(&variants->lock);
}

void cj_variants_count(cj_variants *variants, cj_counters *counters) {
    pthread_mutex_lock(&variants->lock);
    counters->compiles = variants->compiles;
    counters->cached = variants->cached;
    counters->hits = variants->hits;
    counters->evictions = variants->evictions;
    counters->variants = variants->count;
    pthread_mutex_unlock(&variants->lock);
}

void cj_variants_add_hits(cj_variants *variants, int hits) {
    pthread_mutex_lock(&variants->lock);
    variants->hits += (uint64_t)hits;
    pthread_mutex_unlock(&variants->lock);
}

void cj_variant_set_fallback(cj_variants *variants, cj_variant *variant, cj_variant *fallback) {
    pthread_mutex_lock(&variants->lock);
    if (variant->listed && !variant->fallback && fallback != variant) {
        variant->fallback = fallback;
        fallback->dependants++;
        atomic_fetch_add(&fallback->references, 1);
    }
    pthread_mutex_unlock(&variants->lock);
}

void cj_variant_set_warmed(cj_variants *variants, cj_variant *variant, uint64_t shape) {
    pthread_mutex_lock(&variants->lock);
    if (variant->listed && !variant->warmed_shape) {
        variant->warmed_shape = shape;
        LIST_INSERT_HEAD(&variants->by_shape[shape & variants->bucket_mask], variant, by_shape);
    }
    pthread_mutex_unlock(&variants->lock);
}

bool cj_shape_is_warmed(cj_variants *variants, uint64_t shape) {
    pthread_mutex_lock(&variants->lock);
    const cj_variant *variant = LIST_FIRST(&variants->by_shape[shape & variants->bucket_mask]);
    while (variant && variant->warmed_shape != shape)
        variant = LIST_NEXT(variant, by_shape);
    pthread_mutex_unlock(&variants->lock);
    return variant != NULL;
}
