/* A program's scalars, and what compiles have shown of its other symbols. */
#include "program/internal.h"

cj_catalog_entry *cj_catalog_find(const cj_catalog *catalog, const char *name) {
    const uint32_t id = cj_map_find(&catalog->names, name, strlen(name));
    return id == CJ_NONE ? NULL : &catalog->entries[id];
}

static const char *last_part(const char *name) {
    const char *const colon = strrchr(name, ':');
    return colon ? colon + 1 : name;
}

cj_status cj_catalog_add_alias(cj_catalog *catalog, const char *name, uint32_t id) {
    cj_alias *const aliases =
        cj_arena_grow(&catalog->arena, catalog->aliases, catalog->alias_count, sizeof *aliases);
    if (!aliases)
        return cj_fail_memory();
    catalog->aliases = aliases;
    const char *const last = last_part(name);
    const uint32_t namesake = cj_map_find(&catalog->last_parts, last, strlen(last));
    /* Room is made first, so that a failure leaves the two maps in agreement. */
    CJ_TRY(cj_map_add(&catalog->last_parts, &catalog->arena, last, strlen(last), namesake));
    CJ_TRY(cj_map_add(&catalog->names, &catalog->arena, name, strlen(name), id));
    aliases[catalog->alias_count] = (cj_alias){name, id, namesake};
    return cj_map_add(&catalog->last_parts, &catalog->arena, last, strlen(last),
                      catalog->alias_count++);
}

cj_status cj_catalog_intern(cj_catalog *catalog, const char *name, cj_catalog_entry **entry) {
    *entry = cj_catalog_find(catalog, name);
    if (*entry)
        return CJ_OK;
    const char *const copy = cj_arena_string(&catalog->arena, name, strlen(name));
    cj_catalog_entry *const entries =
        cj_arena_grow(&catalog->arena, catalog->entries, catalog->count, sizeof *entries);
    if (!copy || !entries)
        return cj_fail_memory();
    catalog->entries = entries;
    CJ_TRY(cj_catalog_add_alias(catalog, copy, catalog->count));
    *entry = &entries[catalog->count++];
    **entry = (cj_catalog_entry){.name = copy};
    return CJ_OK;
}

cj_kernel *cj_catalog_new_kernel(cj_catalog *catalog, const char *name) {
    static _Atomic uint64_t last_id;
    cj_kernel *const kernel = cj_arena_alloc(&catalog->arena, 1, sizeof *kernel);
    if (kernel) {
        kernel->name = name;
        kernel->id = ++last_id;
    }
    return kernel;
}

cj_status cj_catalog_learn_name(cj_catalog *catalog, const char *name, bool unsized) {
    cj_catalog_entry *entry = NULL;
    CJ_TRY(cj_catalog_intern(catalog, name, &entry));
    if (entry->type_name)
        return CJ_OK;
    entry->absent = false;
    entry->unsized = unsized;
    return CJ_OK;
}

static cj_status learn_symbol(cj_catalog *catalog, cj_arena *scratch, const cj_symbol *symbol) {
    const char *name = NULL;
    CJ_TRY(cj_demangle(scratch, symbol->name, &name));
    return name ? cj_catalog_learn_name(catalog, name, symbol->variable.unsized) : CJ_OK;
}

static void mark_named(const cj_ptx *ptx, const cj_symbol *by, bool *named) {
    const bool has_address = by->variable.has_address && !cj_is_probe(by);
    for (const cj_token *token = has_address ? by->variable.initialiser : by->function.body;
         token && token < by->end; token++)
        if (token->kind == CJ_TOKEN_SYMBOL)
            named[token->index] |=
                !has_address || ptx->symbols[token->index].kind == CJ_SYMBOL_CONSTANT;
}

cj_status cj_catalog_learn_names(cj_catalog *catalog, const cj_ptx *ptx) {
    cj_arena scratch = {0};
    /* Headers declare hundreds of variables that nothing uses, and a probe may be a mere guess. */
    bool *const named = cj_arena_alloc(&scratch, ptx->symbol_count, sizeof *named);
    if (!named)
        return cj_fail_memory();
    bool has_probes = false;
    for (uint32_t i = 0; i < ptx->symbol_count; i++) {
        has_probes |= cj_is_probe(&ptx->symbols[i]);
        mark_named(ptx, &ptx->symbols[i], named);
    }
    cj_status status = CJ_OK;
    for (uint32_t i = 0; status == CJ_OK && i < ptx->symbol_count; i++)
        if (ptx->symbols[i].kind == CJ_SYMBOL_CONSTANT
                ? named[i] || !ptx->symbols[i].variable.unsized || !has_probes
                : named[i] && cj_is_program_variable(&ptx->symbols[i]))
            status = learn_symbol(catalog, &scratch, &ptx->symbols[i]);
    cj_arena_free(&scratch);
    return status;
}

/* Readers keep what they were given, so a change takes a new copy. */
static const void *keep(cj_catalog *catalog, const void *old, size_t old_size, const void *bytes,
                        size_t size) {
    return old && old_size == size && memcmp(old, bytes, size) == 0
               ? old
               : cj_arena_string(&catalog->arena, bytes, size);
}

static cj_status learn_type(cj_catalog *catalog, cj_arena *scratch,
                            const cj_probed_constant *probed, const cj_symbol *symbol,
                            cj_catalog_entry *entry) {
    const void *initial = NULL;
    if (symbol->variable.initialiser) {
        void *const bytes = cj_arena_alloc(scratch, probed->type.capacity, 1);
        if (!bytes)
            return cj_fail_memory();
        cj_ptx_initial_bytes(symbol, bytes, probed->type.capacity);
        initial = keep(catalog, entry->initial, entry->type.capacity, bytes, probed->type.capacity);
    }
    const char *const name =
        keep(catalog, entry->type_name, entry->type_name ? strlen(entry->type_name) : 0,
             probed->type_name, strlen(probed->type_name));
    if (probed->type.variable && !entry->key)
        entry->key = cj_stable_name(&catalog->arena, symbol->name);
    if (!name || (symbol->variable.initialiser && !initial) ||
        (probed->type.variable && !entry->key))
        return cj_fail_memory();
    entry->absent = false;
    entry->type = probed->type;
    entry->type_name = name;
    entry->initial = initial;
    return CJ_OK;
}

static cj_status add_alias(cj_catalog *catalog, const char *name, const cj_catalog_entry *entry,
                           const char **copy) {
    *copy = cj_arena_string(&catalog->arena, name, strlen(name));
    return *copy ? cj_catalog_add_alias(catalog, *copy, (uint32_t)(entry - catalog->entries))
                 : cj_fail_memory();
}

/* All spellings of one symbol get one entry, or they would hold different values. */
static cj_status entry_for(cj_catalog *catalog, cj_arena *scratch, const char *name,
                           const cj_symbol *symbol, cj_catalog_entry **entry) {
    const char *const label = cj_symbol_label(scratch, symbol);
    const char *copy = NULL;
    *entry = cj_catalog_find(catalog, label);
    if (!*entry || cj_catalog_find(catalog, name)) {
        CJ_TRY(cj_catalog_intern(catalog, name, entry));
        return cj_catalog_find(catalog, label) ? CJ_OK : add_alias(catalog, label, *entry, &copy);
    }
    CJ_TRY(add_alias(catalog, name, *entry, &copy));
    /* The PTX drops the namespace of what is extern "C", and a compile needs it. */
    if (!(*entry)->type_name && strcmp(label, symbol->name) == 0 &&
        strcmp(label, last_part(name)) == 0)
        (*entry)->name = copy;
    return CJ_OK;
}

static cj_status learn_probe(cj_catalog *catalog, cj_arena *scratch, const char *name,
                             const cj_unit *unit, size_t index, cj_catalog_entry **entry) {
    const cj_probed_constant *const probed = &unit->probes.constants[index];
    const cj_symbol *const symbol = &unit->ptx.symbols[probed->symbol];
    CJ_TRY(entry_for(catalog, scratch, name, symbol, entry));
    (*entry)->unsized = probed->type.capacity == 0;
    return learn_type(catalog, scratch, probed, symbol, *entry);
}

cj_status cj_catalog_learn_types(cj_catalog *catalog, const cj_request *request,
                                 const cj_unit *unit, const cj_unit *other, uint64_t stored_shape) {
    for (size_t i = 0; i < request->spec->count; i++) {
        if (request->spec->tables[i].scalar)
            continue;
        cj_catalog_entry *entry = NULL;
        cj_arena scratch = {0};
        const cj_status status = learn_probe(catalog, &scratch, request->names[i], unit, i, &entry);
        cj_arena_free(&scratch);
        CJ_TRY(status);
        entry->stored_shape = stored_shape;
        entry->provisional =
            other && !cj_ptx_same_symbol(&unit->ptx.symbols[unit->probes.constants[i].symbol],
                                         &other->ptx.symbols[other->probes.constants[i].symbol]);
    }
    return CJ_OK;
}

bool cj_catalog_may_know(const cj_catalog *catalog, const char *name) {
    bool may = strchr(name, '<') != NULL;
    const char *const last = last_part(name);
    for (uint32_t i = cj_map_find(&catalog->last_parts, last, strlen(last)); !may && i != CJ_NONE;
         i = catalog->aliases[i].namesake) {
        const cj_catalog_entry *const entry = &catalog->entries[catalog->aliases[i].id];
        may = !entry->absent && strcmp(last_part(entry->name), last) == 0;
    }
    return may;
}

cj_status cj_catalog_identify(const cj_catalog *catalog, cj_value *value) {
    const cj_catalog_entry *const entry = cj_catalog_find(catalog, value->name);
    value->id = CJ_NONE;
    if ((!entry || entry->absent) && (!value->scalar || value->origin == CJ_FROM_SET))
        return CJ_OK;
    if (value->scalar && (!entry || !entry->scalar))
        return cj_fail(CJ_ERROR_NOT_FOUND,
                       "no scalar \"%.200s\"; list it in the program's CJ_SCALARS, or bind a "
                       "constant with CJ_VALUE",
                       value->name);
    if (entry->scalar && !value->scalar)
        return cj_fail(CJ_ERROR_MISMATCH,
                       "\"%s\" is a scalar that is compiled in; bind it with CJ_SCALAR",
                       value->name);
    if (entry->scalar && !cj_type_accepts(entry->type.element, value->element))
        return cj_fail(
            CJ_ERROR_MISMATCH,
            "scalar \"%s\" has %u bytes and is %s in CJ_SCALARS; cast this value to the same type",
            value->name, entry->type.element.size,
            entry->type.element.kind == CJ_KIND_FLOAT ? "floating-point" : "an integer");
    if (entry->scalar)
        value->element = entry->type.element;
    value->id = (uint32_t)(entry - catalog->entries);
    value->name = entry->name;
    value->unsized = entry->unsized;
    value->may_be_unsized = !entry->scalar && catalog->scalar_count > 0;
    value->variable = entry->type.variable;
    return CJ_OK;
}
