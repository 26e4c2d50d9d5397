/* What the files of this folder share. */
#ifndef CJ_PROGRAM_INTERNAL_H
#define CJ_PROGRAM_INTERNAL_H

#include "program/program.h"

/* Null if it has no value of this id. */
const cj_value *cj_kept_find(const cj_kept *stored, uint32_t id);

/* Makes the set that follows `old` once the sorted `values` are stored, and packed. A value whose
 * bytes are unchanged keeps its generation. */
cj_status cj_kept_update(const cj_kept *old, const cj_value *values, size_t count,
                         cj_kept **updated);

/* That of `old` if the two differ only in their data, and else a new one. `old` may be null. */
uint64_t cj_shape_after(const cj_kept *old, const cj_kept *updated);
/* Gives a new value set the id of the earlier ones that have its shape and its names. */
cj_status cj_share_shape(cj_arena *scratch, cj_kept *set);

/* Writes the part into one of the stored values, once no call is using that. If this would take
 * longer than copying the value, it gives false. The caller holds the set lock. */
bool cj_patch_in_place(cj_program *program, const cj_value *kept, size_t offset,
                       const cj_value *part);

/* Stores values that are identified, sorted and checked. The caller holds the set lock. */
cj_status cj_program_store(cj_program *program, const cj_value *values, size_t count);

/* A request that is not for a variant, so its values need no ids. */
cj_status cj_request_for_values(cj_arena *arena, cj_program *program, const char *kernel,
                                const cj_value *values, size_t count, cj_request *request);

/* ---- The catalogue. The caller holds the program's lock. ---- */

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

/* A kernel with a new id, in no list yet, or null. `name` must outlive the catalogue. */
cj_kernel *cj_catalog_new_kernel(cj_catalog *catalog, const char *name);

/* A manifest is a catalogue as the disk cache holds it. */
void cj_manifest_write(cj_text *out, const cj_catalog *catalog);
/* For a catalogue that has only its scalars so far. It keeps pointers into the bytes. If they do
 * not agree with each other, it learns nothing, and `*taken` is false. */
cj_status cj_manifest_read(cj_catalog *catalog, const char *bytes, size_t size, bool *taken);

/* ---- Compiles that look names up. The caller holds the check lock. ---- */

/* Compiles the program as far as PTX, with these values and its scalars, and notes what that shows.
 * With any value it uses the stored lengths too. */
cj_status cj_check_program(cj_arena *arena, cj_program *program, const char *kernel,
                           const cj_value *values, size_t count, cj_unit *unit);
/* The same for a request that is complete. The types hold for stored values of this `shape_id`. */
cj_status cj_check_request(cj_arena *arena, cj_program *program, const cj_request *request,
                           cj_stand_in stand_in, uint64_t shape_id, cj_unit *unit);
/* Compiles the program, once, to list its kernels and constants. */
cj_status cj_survey(cj_program *program);
void cj_save_manifest(cj_program *program);

/* ---- Lookups ---- */

/* Identifies the values, and checks them against their constants' types. */
cj_status cj_lookup_and_check_values(cj_program *program, cj_value *values, size_t count);
/* Identifies the values, and gives a copy of each one's entry, with its type. */
cj_status cj_lookup_entries(cj_program *program, cj_value *values, size_t count,
                            cj_catalog_entry *entries);

typedef struct cj_named {
    uint32_t id;
    cj_catalog_entry entry;
} cj_named;

/* Takes the check lock, which is held across compiles, unless the wait is interrupted. */
cj_status cj_lock_checks(cj_program *program);

/* Its type is the one that it has beside these stored values. */
cj_status cj_find_named(cj_program *program, const cj_kept *stored, const char *name,
                        cj_named *found);
/* `kept` is its stored value, or null. Gives 0 if the size is not known yet. */
size_t cj_named_bytes(const cj_named *c, const cj_value *kept);

/* ---- __device__ variables ---- */

/* The address of the variable that this entry describes. Unless it is const, the caller may write.
 */
cj_status cj_variable_address(cj_program *program, const cj_catalog_entry *entry, bool writes,
                              void **address);

/* The same for one whose initialiser holds an address, which must be a function's. */
cj_status cj_shared_variable_address(cj_program *program, const cj_catalog_entry *entry,
                                     void **address);
/* Gives the module for an image that runs in a shared one. */
cj_status cj_attach_shared(cj_program *program, const cj_image *image, cj_shared **shared);

/* These two wait for all queued GPU work. The bytes must lie within the variable. */
cj_status cj_variable_read(cj_program *program, const cj_catalog_entry *entry, void *out,
                           size_t bytes);
cj_status cj_variable_write(cj_program *program, const cj_catalog_entry *entry, size_t offset,
                            const void *data, size_t bytes);

#endif
