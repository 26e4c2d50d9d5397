#include "program/catalog.h"

#include "ptx/demangle.h"

static cj_status intern(cj_catalog *catalog, const char *name, bool unsized, uint32_t *id) {
    const size_t length = strlen(name);
    *id = cj_map_find(&catalog->names, name, length);
    if (*id != CJ_NONE)
        return CJ_OK;
    const char *const copy = cj_arena_string(&catalog->arena, name, length);
    cj_catalog_entry *const entries =
        cj_arena_grow(&catalog->arena, catalog->entries, catalog->count, sizeof *entries);
    if (!copy || !entries)
        return cj_fail_memory();
    catalog->entries = entries;
    CJ_TRY(cj_map_add(&catalog->names, &catalog->arena, copy, length, catalog->count));
    *id = catalog->count++;
    entries[*id] = (cj_catalog_entry){.name = copy, .unsized = unsized};
    return CJ_OK;
}

static cj_status learn_symbol(cj_catalog *catalog, const cj_symbol *symbol) {
    cj_arena scratch = {0};
    const char *name = NULL;
    uint32_t id = 0;
    cj_status status = cj_demangle(&scratch, symbol->name, &name);
    if (status == CJ_OK && name)
        status = intern(catalog, name, symbol->variable.unsized, &id);
    cj_arena_free(&scratch);
    return status;
}

cj_status cj_catalog_learn(cj_catalog *catalog, const cj_request *request, const cj_unit *unit) {
    for (size_t i = 0; i < request->value_count; i++) {
        const cj_constant_type *const type = &unit->probes.constants[i].type;
        uint32_t id = 0;
        CJ_TRY(intern(catalog, request->values[i].name, type->capacity == 0, &id));
        catalog->entries[id].type = *type;
    }
    for (uint32_t i = 0; i < unit->ptx.symbol_count; i++)
        if (unit->ptx.symbols[i].kind == CJ_SYMBOL_CONSTANT)
            CJ_TRY(learn_symbol(catalog, &unit->ptx.symbols[i]));
    return CJ_OK;
}

bool cj_catalog_identify(const cj_catalog *catalog, cj_value *values, size_t count) {
    for (cj_value *value = values; value < values + count; value++) {
        value->id = cj_map_find(&catalog->names, value->name, strlen(value->name));
        if (value->id == CJ_NONE)
            return false;
        value->name = catalog->entries[value->id].name;
        value->unsized = catalog->entries[value->id].unsized;
    }
    return true;
}
