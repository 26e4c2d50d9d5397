/* Finds and describes a program's constants and variables by name. */
#ifndef CJ_ENGINE_SYMBOLS_H
#define CJ_ENGINE_SYMBOLS_H

#include "engine/program.h"

typedef struct cj_named {
    uint32_t id;
    cj_catalog_entry entry;
} cj_named;

/* Its type is the one that it has beside these stored values. */
cj_status cj_find_named(cj_program *program, const cj_stored *stored, const char *name,
                        cj_named *found);
/* `kept` is its stored value, or null. Gives 0 if the size is not known yet. */
size_t cj_named_bytes(const cj_named *c, const cj_value *kept);

cj_status cj_symbols_describe(cj_program *program, const char *name, cj_symbol_info *info);
cj_status cj_symbols_list(cj_program *program, cj_symbol_info *infos, size_t capacity,
                          size_t *count);

#endif
