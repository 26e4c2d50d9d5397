/* A manifest is a list of fields, each a 32-bit length and that many bytes. Text keeps its NUL, and
 * no bytes stand for null. */
#include "engine/manifest.h"

#include "base/text.h"
#include "build/keys.h"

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

static void put(cj_text *out, const void *bytes, size_t size) {
    const uint32_t length = bytes ? (uint32_t)size : 0;
    cj_text_add_bytes(out, &length, sizeof length);
    cj_text_add_bytes(out, bytes, length);
}

static void put_text(cj_text *out, const char *text) {
    put(out, text, text ? strlen(text) + 1 : 0);
}

static uint32_t count_kernels(const cj_kernel *kernel) {
    uint32_t count = 0;
    for (; kernel; kernel = kernel->next)
        count++;
    return count;
}

static void put_program(cj_text *out, const cj_program *program) {
    const cj_catalog *const catalog = &program->catalog;
    /* Other scalars may give other kernels. */
    const bool has_kernels = !program->surveyed_late;
    put(out,
        &(summary){catalog->count - program->scalar_count, catalog->alias_count,
                   has_kernels ? count_kernels(program->kernels) : 0,
                   count_kernels(program->listed_kernels), (uint32_t)program->entry_count,
                   program->surveyed && has_kernels, program->types_vary,
                   program->needs_lengths && has_kernels, 0},
        sizeof(summary));
    for (uint32_t i = program->scalar_count; i < catalog->count; i++) {
        const cj_catalog_entry *const entry = &catalog->entries[i];
        put_text(out, entry->name);
        put(out,
            &(entry_facts){entry->absent_with,
                           entry->type,
                           entry->unsized,
                           entry->absent,
                           entry->provisional,
                           {0}},
            sizeof(entry_facts));
        put_text(out, entry->type_name);
        put_text(out, entry->key);
        put(out, entry->initial, entry->type.capacity);
    }
    /* An entry may have been renamed, so its first name is here too. */
    for (uint32_t i = 0; i < catalog->alias_count; i++) {
        put_text(out, catalog->aliases[i].name);
        put(out, &catalog->aliases[i].id, sizeof(uint32_t));
    }
    for (const cj_kernel *kernel = program->kernels; has_kernels && kernel; kernel = kernel->next) {
        put_text(out, kernel->name);
        put(out, kernel->ignores, kernel->ignores_count);
    }
}

void cj_manifest_save(cj_program *program) {
    cj_cache *const cache = &program->engine->cache;
    if (!cache->folder || !cj_cache_takes(cache, &program->source))
        return;
    cj_arena arena = {0};
    cj_text out = {.arena = &arena};
    pthread_mutex_lock(&program->lock);
    put_program(&out, program);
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

/* The checksum vouches for the bytes, so the reader only keeps within them. */
typedef struct reader {
    const char *at, *end;
} reader;

static const void *take(reader *r, uint32_t *size) {
    *size = 0;
    if (r->end - r->at < (ptrdiff_t)sizeof *size)
        return NULL;
    memcpy(size, r->at, sizeof *size);
    r->at += sizeof *size;
    *size = *size <= (size_t)(r->end - r->at) ? *size : 0;
    r->at += *size;
    return *size > 0 ? r->at - *size : NULL;
}

static void take_into(reader *r, void *out, size_t wanted) {
    uint32_t size = 0;
    const void *const bytes = take(r, &size);
    memset(out, 0, wanted);
    if (bytes && size == wanted)
        memcpy(out, bytes, wanted);
}

static const char *take_text(reader *r, const char *otherwise) {
    uint32_t size = 0;
    const char *const text = take(r, &size);
    return text && !text[size - 1] ? text : otherwise;
}

static cj_status take_entry(reader *r, cj_catalog *catalog) {
    cj_catalog_entry *entry = NULL;
    entry_facts facts;
    uint32_t size = 0;
    CJ_TRY(cj_catalog_intern(catalog, take_text(r, ""), &entry));
    take_into(r, &facts, sizeof facts);
    *entry = (cj_catalog_entry){.name = entry->name,
                                .unsized = facts.unsized,
                                .absent = facts.absent,
                                .absent_with = facts.absent_with,
                                .type = facts.type,
                                .stored_shape = UINT64_MAX,
                                .provisional = facts.provisional};
    entry->type_name = take_text(r, NULL);
    entry->key = take_text(r, NULL);
    const void *const initial = take(r, &size);
    entry->initial = size == facts.type.capacity ? initial : NULL;
    return CJ_OK;
}

static cj_status take_kernels(reader *r, const summary *counts, cj_program *program) {
    cj_kernel *const kernels = cj_arena_alloc(&program->arena, counts->kernels, sizeof *kernels);
    if (!kernels)
        return cj_fail_memory();
    for (uint32_t i = 0; i < counts->kernels; i++) {
        kernels[i].program = program;
        kernels[i].name = take_text(r, "");
        kernels[i].ignores = take(r, &kernels[i].ignores_count);
        kernels[i].next = i + 1 < counts->kernels ? &kernels[i + 1] : NULL;
        if (i + counts->listed_kernels == counts->kernels)
            program->listed_kernels = &kernels[i];
    }
    program->kernels = counts->kernels > 0 ? kernels : NULL;
    return CJ_OK;
}

static cj_status take_program(reader *r, cj_program *program) {
    summary counts;
    take_into(r, &counts, sizeof counts);
    for (uint32_t i = 0; i < counts.entries; i++)
        CJ_TRY(take_entry(r, &program->catalog));
    for (uint32_t i = 0; i < counts.aliases; i++) {
        const char *const name = take_text(r, "");
        uint32_t id = 0;
        take_into(r, &id, sizeof id);
        if (id < program->catalog.count && !cj_catalog_find(&program->catalog, name))
            CJ_TRY(cj_catalog_add_alias(&program->catalog, name, id));
    }
    program->entry_count = counts.entry_count;
    program->surveyed = counts.surveyed;
    program->types_vary = program->types_vary || counts.types_vary;
    program->needs_lengths = counts.needs_lengths;
    return take_kernels(r, &counts, program);
}

cj_status cj_manifest_load(cj_program *program) {
    if (!program->source.cacheable)
        return CJ_OK;
    const cj_stored *const scalars = program->stored;
    const cj_request request = cj_program_request(program, NULL, scalars ? scalars->values : NULL,
                                                  cj_stored_count(scalars));
    size_t size = 0;
    program->manifest_key = cj_manifest_key(&request);
    /* Names and initialisers point into it. */
    const char *const bytes =
        cj_cache_read(&program->engine->cache, &program->arena, program->manifest_key, &size);
    if (!bytes)
        return CJ_OK;
    program->manifest_hash = cj_hash(bytes, size);
    return take_program(&(reader){bytes, bytes + size}, program);
}
