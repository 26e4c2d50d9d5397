/* Finds a program's constants by name, compiling it where a name or a type is new. */
#ifndef CJ_ENGINE_LOOKUP_H
#define CJ_ENGINE_LOOKUP_H

#include "engine/program.h"

/* Compiles the program as far as PTX, with these values and its scalars, and notes what that shows.
 * With any value it uses the stored lengths too. The caller holds the check lock. */
cj_status cj_check_program(cj_arena *arena, cj_program *program, const char *kernel,
                           const cj_value *values, size_t count, cj_unit *unit);
/* The same for a request that is complete. */
cj_status cj_check_request(cj_arena *arena, cj_program *program, const cj_request *request,
                           cj_stand_in stand_in, cj_unit *unit);

/* Identifies the values. A name that the program lacks is an error. With `ready_only`, here and
 * below, so is one that would take a compile. */
cj_status cj_lookup_values(cj_program *program, cj_value *values, size_t count, bool ready_only);
/* The same, and checks them against their constants' types. */
cj_status cj_lookup_and_check_values(cj_program *program, cj_value *values, size_t count);

/* Identifies the values of the call's set that the program is known to have. `values` start with
 * the call's own, identified, and those of the set are added after them. */
cj_status cj_lookup_shared(cj_program *program, const cj_call *call, bool ready_only,
                           cj_value *values, size_t *count);

/* Identifies the values, and gives a copy of each one's entry, with its type. Types that depend on
 * the values themselves are right only if `afresh`. */
cj_status cj_lookup_entries(cj_program *program, cj_value *values, size_t count, bool afresh,
                            cj_catalog_entry *entries);

#endif
