/* A batch: all its items are checked and given their variants, and only then is any launched. */
#include <stdio.h>
#include <stdlib.h>

#include "launch/internal.h"

/* Each warp of a merged launch must find its item. With this many threads that costs more than a
 * launch of the item's own. */
enum { LARGE_ITEM_THREADS = 1 << 21 };

/* A large item is merged only if there is nothing else for it, and a single one never. */
typedef enum way { MERGED, LARGE, SINGLE } way;

typedef struct batch {
    cj_kernel *kernel;
    cj_engine *engine;
    cj_kept *stored; /* all items see the same */
    const cj_launch_desc *launches;
    bool may_merge;

    cj_arena arena;
    cj_finder finder;
    way found_for;        /* the finder's variant */
    cj_batch_item *items; /* those whose grids are not empty */
    size_t count;
    cj_payload *payloads; /* the room that is left for the items' */
    uint64_t *measures;
    cj_variant **variants; /* each once, with a reference */
    size_t variant_count;
} batch;

cj_status cj_blame_item(size_t index, cj_status status) {
    char subject[32];
    (void)snprintf(subject, sizeof subject, "item %zu", index);
    cj_error_prefix(subject);
    return status;
}

/* ---- Each item's variant ---- */

static void say_unmerged(cj_kernel *kernel, const char *why) {
    if (!atomic_exchange(&kernel->ran_unmerged, true))
        cj_log(&kernel->program->backend->logger, CJ_LOG_WARNING,
               "%s: a batch of \"%s\" runs item by item: %s", kernel->program->source.name,
               kernel->name, why);
}

/* Leaves `variant` null if there is no such any-length variant to be had. A lasting cause is noted,
 * as it takes a compile to find it out. */
static cj_status try_variant(const cj_call *call, cj_tables *tables, bool merged,
                             cj_variant **variant) {
    cj_kernel *const kernel = call->kernel;
    if (cj_kernel_needs_lengths(kernel)) {
        say_unmerged(kernel, CJ_NEEDS_LENGTHS);
        return CJ_OK;
    }
    tables->any_only = true;
    tables->batched = merged;
    cj_choose(kernel, tables);
    const uint64_t note = cj_hash(tables->spec, cj_spec_size(tables->spec));
    if (cj_program_has_note(kernel->program, note))
        return CJ_OK;
    const cj_status status = cj_get(call, tables, variant);
    if (status == CJ_OK || status == CJ_ERROR_UNBOUND)
        return CJ_OK;
    if (status == CJ_ERROR_UNSUPPORTED || status == CJ_ERROR_COMPILE || status == CJ_ERROR_LIMIT)
        cj_program_add_note(kernel->program, note);
    else if (status != CJ_ERROR_NOT_READY && status != CJ_ERROR_UNAVAILABLE)
        return status;
    if (merged)
        say_unmerged(kernel, cj_error_message());
    return CJ_OK;
}

/* The last resort is what cj_launch() would run, and gives the error that it would. */
static cj_status find_anew(batch *b, const cj_call_key *key, const cj_launch_desc *desc,
                           way wanted) {
    CJ_TABLES(tables, &key->call, .ready_only = b->engine->backend.gpu.frozen);
    cj_variant *variant = NULL;
    CJ_TRY(cj_bind(&key->call, &tables));
    if (desc->grid.x == 0)
        return CJ_OK;
    CJ_TRY(try_variant(&key->call, &tables, wanted == MERGED, &variant));
    if (!variant && wanted != SINGLE)
        CJ_TRY(try_variant(&key->call, &tables, wanted != MERGED, &variant));
    if (!variant) {
        tables.batched = tables.any_only = false;
        cj_choose(b->kernel, &tables);
        CJ_TRY(cj_get(&key->call, &tables, &variant));
    }
    b->found_for = wanted;
    return cj_finder_keep(&b->finder, variant, key, &tables, b->payloads);
}

static way way_for(const batch *b, const cj_launch_desc *desc) {
    if (!b->may_merge || desc->cooperative || desc->cluster.x > 0 ||
        cj_blocks_in(desc->grid) > INT32_MAX)
        return SINGLE;
    return cj_blocks_in(desc->grid) > LARGE_ITEM_THREADS / cj_blocks_in(desc->block) ? LARGE
                                                                                     : MERGED;
}

/* Gives the place of the finder's variant in the list. */
static cj_status list_variant(batch *b, uint32_t *group) {
    cj_variant *const variant = b->finder.variant;
    *group = (uint32_t)b->variant_count;
    while (*group > 0 && b->variants[*group - 1] != variant)
        --*group;
    if ((*group)-- > 0)
        return CJ_OK;
    cj_variant **const grown =
        cj_arena_grow(&b->arena, b->variants, b->variant_count, sizeof(cj_variant *));
    if (!grown)
        return cj_fail_memory();
    atomic_fetch_add(&variant->references, 1);
    *group = (uint32_t)b->variant_count++;
    b->variants = grown;
    b->variants[*group] = variant;
    return CJ_OK;
}

static cj_status add_item(batch *b, uint32_t index) {
    const cj_launch_desc *const desc = &b->launches[index];
    cj_call_key key = {.call = {b->kernel, desc->consts, desc->const_count,
                                desc->values ? desc->values->set : NULL, b->stored}};
    const way wanted = way_for(b, desc);
    if (!cj_finder_recalls(&b->finder, &key, b->measures, b->payloads) ||
        (wanted != b->found_for && desc->grid.x > 0))
        CJ_TRY(find_anew(b, &key, desc, wanted));
    if (desc->grid.x == 0)
        return CJ_OK;
    if (desc->cooperative || desc->cluster.x > 0)
        say_unmerged(b->kernel, "its items are cooperative, or in clusters");
    cj_batch_item *const item = &b->items[b->count++];
    *item = (cj_batch_item){.desc = desc,
                            .values = b->payloads,
                            .index = index,
                            .is_merged = b->finder.variant->spec->batched};
    b->payloads += b->finder.variant->spec->count;
    CJ_TRY(cj_check_args(b->finder.variant, desc->args, desc->arg_count));
    CJ_TRY(cj_check_room(b->finder.variant->run.image, item->values));
    return list_variant(b, &item->group);
}

/* ---- Launching ---- */

/* Merged items go first, so that nothing has run if their kernel turns out not to fit. */
static int compare_items(const void *left, const void *right) {
    const cj_batch_item *const a = left;
    const cj_batch_item *const b = right;
    if (a->is_merged != b->is_merged)
        return b->is_merged - a->is_merged;
    return a->group != b->group ? (a->group > b->group) - (a->group < b->group)
                                : (a->index > b->index) - (a->index < b->index);
}

static cj_status submit_all(batch *b, size_t *launched) {
    cj_gpu *const gpu = &b->engine->backend.gpu;
    if (b->variant_count > 1)
        qsort(b->items, b->count, sizeof *b->items, compare_items);
    while (*launched < b->count) {
        const cj_batch_item *const first = &b->items[*launched];
        cj_variant *const variant = b->variants[first->group];
        size_t count = 1;
        while (variant->spec->batched && *launched + count < b->count &&
               first[count].group == first->group)
            count++;
        CJ_TRY(variant->spec->batched ? cj_submit_batch(gpu, &variant->run, first, count, launched)
                                      : cj_submit(gpu, &variant->run, first->desc, first->values));
        *launched += !variant->spec->batched;
    }
    return CJ_OK;
}

static cj_status prepare(batch *b, size_t count, void **block) {
    size_t payloads = 0;
    size_t most_bindings = 0;
    for (const cj_launch_desc *desc = b->launches; desc < b->launches + count; desc++) {
        payloads += desc->const_count + cj_kept_count(desc->values ? desc->values->set : NULL) +
                    cj_kept_count(b->stored);
        most_bindings = desc->const_count > most_bindings ? desc->const_count : most_bindings;
    }
    if (!(*block = malloc(count * sizeof *b->items + payloads * sizeof *b->payloads +
                          most_bindings * sizeof *b->measures)))
        return cj_fail_memory();
    b->items = *block;
    b->payloads = (cj_payload *)(b->items + count);
    b->measures = (uint64_t *)(b->payloads + payloads);
    for (uint32_t i = 0; i < count; i++) {
        const cj_status status = add_item(b, i);
        if (status != CJ_OK)
            return cj_blame_item(i, status);
    }
    return b->engine->backend.has_gpu ? CJ_OK : cj_refuse_valid(&b->engine->backend, "batch");
}

static cj_status run(cj_kernel *kernel, const cj_launch_desc *launches, size_t count,
                     bool may_merge, bool *merging_failed) {
    cj_engine *const engine = kernel->program->engine;
    batch b = {kernel,   engine,    cj_program_stored(kernel->program),
               launches, may_merge, .finder = {.variants = &engine->variants}};
    void *block = NULL;
    size_t launched = 0;
    cj_status status = prepare(&b, count, &block);
    if (status == CJ_OK && (status = submit_all(&b, &launched)) != CJ_OK) {
        *merging_failed = launched == 0 && b.items->is_merged;
        if (launched > 0)
            cj_error_append("; %s of the batch's items were launched before that",
                            cj_digits(launched).text);
    }
    cj_variants_add_hits(&engine->variants, (int)launched);
    for (size_t i = 0; i < b.variant_count; i++)
        cj_variant_release(&engine->variants, b.variants[i]);
    cj_finder_close(&b.finder);
    cj_arena_free(&b.arena);
    cj_kept_release(b.stored);
    free(block);
    return status;
}

/* A merged kernel needs a few more registers, and perhaps shared memory, which a launch may lack.
 */
cj_status cj_kernel_launch_batch(cj_kernel *kernel, const cj_launch_desc *launches, size_t count) {
    bool merging_failed = false;
    const cj_status status = run(kernel, launches, count, true, &merging_failed);
    if (!merging_failed || (status != CJ_ERROR_LIMIT && status != CJ_ERROR_NOT_READY &&
                            cj_error_cuda() != CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES))
        return status;
    CJ_TRY(run(kernel, launches, count, false, &merging_failed));
    say_unmerged(kernel, status == CJ_ERROR_NOT_READY
                             ? "the engine is frozen"
                             : "one launch for all would need more registers or shared memory");
    return CJ_OK;
}
