/* A program's scalars, and what compiles have shown of its constants and variables. The caller
 * locks. */
#ifndef CJ_PROGRAM_CATALOG_H
#define CJ_PROGRAM_CATALOG_H

#include "compile/compile.h"

typedef struct cj_catalog_entry {
    const char *name;
    bool unsized, scalar;
    bool absent;          /* the source turned out to have no constant by this name */
    uint64_t absent_with; /* a hash of the scalars in that compile */

    /* Zero until a compile has been asked for them. */
    cj_constant_type type;
    const char *type_name;
    const char *key;       /* a variable's, in the program's state */
    const void *initial;   /* `type.capacity` bytes, or null for zeros */
    uint64_t stored_shape; /* of the stored values in that compile */
    bool provisional;      /* its size or initialiser came from a stand-in length */
} cj_catalog_entry;

typedef struct cj_alias {
    const char *name;
    uint32_t id;
    uint32_t namesake; /* the alias before it with the same last part, or CJ_NONE */
} cj_alias;

/* Zero is an empty catalog. An entry's index is its values' `id`. It may have several names. */
typedef struct cj_catalog {
    cj_arena arena;
    cj_map names;
    cj_catalog_entry *entries;
    uint32_t count;
    cj_alias *aliases; /* every name in the map */
    uint32_t alias_count;
    cj_map last_parts; /* for `w`, the latest alias such as `geo::w` */
} cj_catalog;

/* Null if the name is new. The entry moves when another is added. */
cj_catalog_entry *cj_catalog_find(const cj_catalog *catalog, const char *name);
/* Finds or adds. */
cj_status cj_catalog_intern(cj_catalog *catalog, const char *name, cj_catalog_entry **entry);

/* `name` must be new, and must outlive the catalog. */
cj_status cj_catalog_add_alias(cj_catalog *catalog, const char *name, uint32_t id);

/* Notes that the source has this name. */
cj_status cj_catalog_learn_name(cj_catalog *catalog, const char *name, bool unsized);
/* Notes every constant that the PTX shows, and every variable that its code names. */
cj_status cj_catalog_learn_names(cj_catalog *catalog, const cj_ptx *ptx);
/* Then notes the types of those that were probed. `other` is null, or the same translation with
 * another stand-in length. */
cj_status cj_catalog_learn_types(cj_catalog *catalog, const cj_request *request,
                                 const cj_unit *unit, const cj_unit *other, uint64_t stored_shape);

/* Whether the name could be another spelling of a constant, which only the compiler can settle. */
bool cj_catalog_may_know(const cj_catalog *catalog, const char *name);

/* Fills in a value's `id` and `unsized`, and points its name at the catalog's own copy. A constant
 * that is not known gets the id CJ_NONE, and so does a scalar from a cj_values. */
cj_status cj_catalog_identify(const cj_catalog *catalog, cj_value *value);

#endif
