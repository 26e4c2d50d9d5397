#include "engine/manifest.h"

#include "base/base.h"
#include "cache/cache.h"

typedef struct summary {
    uint32_t entries, aliases, kernels;
    uint32_t listed_kernels, entry_count;
    uint8_t surveyed, types_vary, needs_lengths, unused;
} summary;

typedef struct entry_facts {
    uint64_t absent_with;
    cj_constant_type type;
    uint8_t unsized, absent, provisional, unused[5];
} entry_facts;

static uint32_t count_kernels(const cj_kernel *kernel) {
    uint32_t count = 0;
    for (; kernel; kernel = kernel->next)
        count++;
    return count;
}

void cj_manifest_write(cj_text *out, const cj_program *program) {
    const cj_catalog *const catalog = &program->catalog;
    /* Other scalars may give other kernels. */
    const bool has_kernels = !program->surveyed_late;
    cj_put_field(out,
                 &(summary){catalog->count - program->scalar_count, catalog->alias_count,
                            has_kernels ? count_kernels(program->kernels) : 0,
                            count_kernels(program->listed_kernels), (uint32_t)program->entry_count,
                            program->surveyed && has_kernels, program->types_vary,
                            program->needs_lengths && has_kernels, 0},
                 sizeof(summary));
    for (uint32_t i = program->scalar_count; i < catalog->count; i++) {
        const cj_catalog_entry *const entry = &catalog->entries[i];
        cj_put_text(out, entry->name);
        cj_put_field(out,
                     &(entry_facts){entry->absent_with,
                                    entry->type,
                                    entry->unsized,
                                    entry->absent,
                                    entry->provisional,
                                    {0}},
                     sizeof(entry_facts));
        cj_put_text(out, entry->type_name);
        cj_put_text(out, entry->key);
        cj_put_field(out, entry->initial, entry->type.capacity);
    }
    /* An entry may have been renamed, so its first name is here too. */
    for (uint32_t i = 0; i < catalog->alias_count; i++) {
        cj_put_text(out, catalog->aliases[i].name);
        cj_put_field(out, &catalog->aliases[i].id, sizeof(uint32_t));
    }
    for (const cj_kernel *kernel = program->kernels; has_kernels && kernel; kernel = kernel->next) {
        cj_put_text(out, kernel->name);
        cj_put_field(out, kernel->ignores, kernel->ignores_count);
    }
}

void cj_manifest_save(cj_program *program) {
    cj_cache *const cache = &program->engine->cache;
    if (!cache->folder || !cj_cache_takes(cache, &program->source))
        return;
    cj_arena arena = {0};
    cj_text out = {.arena = &arena};
    pthread_mutex_lock(&program->lock);
    cj_manifest_write(&out, program);
    pthread_mutex_unlock(&program->lock);
    const uint64_t hash = out.failed ? 0 : cj_hash(out.data, out.length);
    /* No image is of use without it, so it must not be the first to go. */
    if (!out.failed &&
        (hash != program->manifest_hash || !cj_cache_touch(cache, program->manifest_key)))
        cj_cache_write(cache, program->manifest_key, out.data, out.length);
    program->manifest_hash = hash;
    cj_arena_free(&arena);
}

void cj_manifest_update(cj_program *program) {
    pthread_mutex_lock(&program->check_lock);
    cj_manifest_save(program);
    pthread_mutex_unlock(&program->check_lock);
}

/* A compile gives all of a type, or none of it. */
static bool is_sound(const cj_catalog_entry *entry) {
    const cj_constant_type *const type = &entry->type;
    if (!entry->type_name)
        return type->element.size == 0 && type->capacity == 0 && !type->variable;
    return type->element.size > 0 && type->capacity <= CJ_MAX_VALUE_BYTES &&
           entry->unsized == (type->capacity == 0) && (!type->variable || entry->key);
}

static cj_status take_entry(cj_fields *r, cj_catalog *catalog) {
    cj_catalog_entry *entry = NULL;
    entry_facts facts;
    uint32_t size = 0;
    const char *const name = cj_take_given_text(r);
    r->broken |= cj_catalog_find(catalog, name) != NULL;
    CJ_TRY(cj_catalog_intern(catalog, name, &entry));
    cj_take_into(r, &facts, sizeof facts);
    *entry = (cj_catalog_entry){.name = entry->name,
                                .unsized = facts.unsized,
                                .absent = facts.absent,
                                .absent_with = facts.absent_with,
                                .type = facts.type,
                                .stored_shape = UINT64_MAX,
                                .provisional = facts.provisional};
    entry->type_name = cj_take_text(r);
    entry->key = cj_take_text(r);
    entry->initial = cj_take_field(r, &size);
    r->broken |= (entry->initial && size != facts.type.capacity) || !is_sound(entry);
    return CJ_OK;
}

static void take_ignores(cj_fields *r, cj_kernel *kernel) {
    const unsigned char *const flags = cj_take_field(r, &kernel->ignores_count);
    for (uint32_t i = 0; i < kernel->ignores_count; i++)
        r->broken |= flags[i] > 1;
    kernel->ignores = (const bool *)flags;
}

static cj_status take_kernels(cj_fields *r, const summary *counts, cj_program *program) {
    r->broken |= counts->kernels > (size_t)(r->end - r->at) / (2 * sizeof(uint32_t));
    if (r->broken)
        return CJ_OK;
    cj_kernel *const kernels = cj_arena_alloc(&program->arena, counts->kernels, sizeof *kernels);
    if (!kernels)
        return cj_fail_memory();
    for (uint32_t i = 0; i < counts->kernels; i++) {
        kernels[i].program = program;
        kernels[i].name = cj_take_given_text(r);
        take_ignores(r, &kernels[i]);
        kernels[i].next = i + 1 < counts->kernels ? &kernels[i + 1] : NULL;
        if (i + counts->listed_kernels == counts->kernels)
            program->listed_kernels = &kernels[i];
    }
    program->kernels = counts->kernels > 0 ? kernels : NULL;
    return CJ_OK;
}

static cj_status take_program(cj_fields *r, cj_program *program) {
    summary counts;
    cj_take_into(r, &counts, sizeof counts);
    for (uint32_t i = 0; i < counts.entries && !r->broken; i++)
        CJ_TRY(take_entry(r, &program->catalog));
    for (uint32_t i = 0; i < counts.aliases && !r->broken; i++) {
        const char *const name = cj_take_given_text(r);
        uint32_t id = 0;
        cj_take_into(r, &id, sizeof id);
        r->broken |= id >= program->catalog.count;
        if (!r->broken && !cj_catalog_find(&program->catalog, name))
            CJ_TRY(cj_catalog_add_alias(&program->catalog, name, id));
    }
    program->entry_count = counts.entry_count;
    program->surveyed = counts.surveyed;
    program->types_vary = program->types_vary || counts.types_vary;
    program->needs_lengths = counts.needs_lengths;
    return take_kernels(r, &counts, program);
}

/* Reads into a program that is then thrown away, as a catalog cannot forget. */
static cj_status rehearse(cj_fields *r, const cj_catalog *scalars) {
    cj_program draft = {0};
    cj_status status = CJ_OK;
    for (uint32_t i = 0; status == CJ_OK && i < scalars->count; i++)
        status = cj_catalog_intern(&draft.catalog, scalars->entries[i].name,
                                   &(cj_catalog_entry *){NULL});
    if (status == CJ_OK)
        status = take_program(r, &draft);
    cj_arena_free(&draft.catalog.arena);
    cj_arena_free(&draft.arena);
    return status;
}

cj_status cj_manifest_read(cj_program *program, const char *bytes, size_t size) {
    cj_fields trial = {bytes, bytes + size, false};
    CJ_TRY(rehearse(&trial, &program->catalog));
    if (trial.broken || trial.at != trial.end)
        return CJ_OK;
    program->manifest_hash = cj_hash(bytes, size);
    return take_program(&(cj_fields){bytes, bytes + size, false}, program);
}

cj_status cj_manifest_load(cj_program *program) {
    if (!program->source.cacheable)
        return CJ_OK;
    const cj_stored *const scalars = program->stored;
    const cj_request request = cj_program_request(program, NULL, scalars ? scalars->values : NULL,
                                                  cj_stored_count(scalars));
    size_t size = 0;
    program->manifest_key = cj_manifest_key(&request);
    const char *const bytes =
        cj_cache_read(&program->engine->cache, &program->arena, program->manifest_key, &size);
    return bytes ? cj_manifest_read(program, bytes, size) : CJ_OK;
}
