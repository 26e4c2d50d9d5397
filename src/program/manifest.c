/* The catalogue as the disk cache holds it, so that a later process needs no compiler to look up a
 * name. */
#include "program/internal.h"

typedef struct summary {
    uint32_t entries, aliases, kernels;
    uint32_t listed_kernels, kernel_count;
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

void cj_manifest_write(cj_text *out, const cj_catalog *catalog) {
    /* Other scalars may give other kernels. */
    const bool has_kernels = !catalog->surveyed_late;
    cj_put_field(out,
                 &(summary){catalog->count - catalog->scalar_count, catalog->alias_count,
                            has_kernels ? count_kernels(catalog->kernels) : 0,
                            count_kernels(catalog->listed_kernels), (uint32_t)catalog->kernel_count,
                            catalog->surveyed && has_kernels, catalog->types_vary,
                            catalog->needs_lengths && has_kernels, 0},
                 sizeof(summary));
    for (uint32_t i = catalog->scalar_count; i < catalog->count; i++) {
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
    for (const cj_kernel *kernel = catalog->kernels; has_kernels && kernel; kernel = kernel->next) {
        cj_put_text(out, kernel->name);
        cj_put_field(out, kernel->ignores, kernel->ignores_count);
    }
    if (catalog->answers.count > 0)
        cj_memo_write(out, &catalog->answers);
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

static cj_status take_kernels(cj_fields *r, const summary *counts, cj_catalog *catalog) {
    cj_kernel **link = &catalog->kernels;
    for (uint32_t i = 0; i < counts->kernels && !r->broken; i++) {
        cj_kernel *const kernel = *link = cj_catalog_new_kernel(catalog, cj_take_given_text(r));
        if (!kernel)
            return cj_fail_memory();
        take_ignores(r, kernel);
        if (i + counts->listed_kernels == counts->kernels)
            catalog->listed_kernels = kernel;
        link = &kernel->next;
    }
    return CJ_OK;
}

static cj_status take_catalog(cj_fields *r, const cj_catalog *scalars, cj_catalog *catalog) {
    for (; catalog->scalar_count < scalars->scalar_count; catalog->scalar_count++) {
        const cj_catalog_entry *const scalar = &scalars->entries[catalog->scalar_count];
        cj_catalog_entry *entry = NULL;
        CJ_TRY(cj_catalog_intern(catalog, scalar->name, &entry));
        *entry = *scalar;
    }
    summary counts;
    cj_take_into(r, &counts, sizeof counts);
    for (uint32_t i = 0; i < counts.entries && !r->broken; i++)
        CJ_TRY(take_entry(r, catalog));
    for (uint32_t i = 0; i < counts.aliases && !r->broken; i++) {
        const char *const name = cj_take_given_text(r);
        uint32_t id = 0;
        cj_take_into(r, &id, sizeof id);
        r->broken |= id >= catalog->count;
        if (!r->broken && !cj_catalog_find(catalog, name))
            CJ_TRY(cj_catalog_add_alias(catalog, name, id));
    }
    catalog->kernel_count = counts.kernel_count;
    catalog->surveyed = counts.surveyed;
    catalog->types_vary = scalars->types_vary || counts.types_vary;
    catalog->needs_lengths = counts.needs_lengths;
    CJ_TRY(take_kernels(r, &counts, catalog));
    return r->at < r->end ? cj_memo_read(r, &catalog->answers, &catalog->arena) : CJ_OK;
}

/* It reads into a draft, as a catalogue cannot forget. */
cj_status cj_manifest_read(cj_catalog *catalog, const char *bytes, size_t size, bool *taken) {
    cj_fields fields = {bytes, bytes + size, false};
    cj_catalog draft = {0};
    const cj_status status = take_catalog(&fields, catalog, &draft);
    *taken = status == CJ_OK && !fields.broken && fields.at == fields.end;
    if (*taken) {
        cj_arena_adopt(&draft.arena, &catalog->arena);
        *catalog = draft;
    } else {
        cj_arena_free(&draft.arena);
    }
    return status;
}
