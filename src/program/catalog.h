/* What compiles have shown of a program's constants. The caller provides the locking. */
#ifndef CJ_PROGRAM_CATALOG_H
#define CJ_PROGRAM_CATALOG_H

#include "build/translate.h"

typedef struct cj_catalog_entry {
    const char *name;
    bool unsized;
    cj_constant_type type; /* zero until a compile has been asked for it */
} cj_catalog_entry;

/* Zero is an empty catalog. An entry's index is its values' `id`. */
typedef struct cj_catalog {
    cj_arena arena;
    cj_map names;
    cj_catalog_entry *entries;
    uint32_t count;
} cj_catalog;

/* Notes every constant that `unit` shows, and the types of those that were probed. */
cj_status cj_catalog_learn(cj_catalog *catalog, const cj_request *request, const cj_unit *unit);

/* Fills in each value's `id` and `unsized`, and points its name at the catalog's own copy. Returns
 * false if a name is not known. */
bool cj_catalog_identify(const cj_catalog *catalog, cj_value *values, size_t count);

#endif
