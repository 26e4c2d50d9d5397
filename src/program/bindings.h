/* From the caller's bindings to lists of values, ordered by id. */
#ifndef CJ_PROGRAM_BINDINGS_H
#define CJ_PROGRAM_BINDINGS_H

#include "plan/value.h"

/* Fills in all but what the catalog knows. Data may be missing only if `sizes_only`. */
cj_status cj_values_from_bindings(const cj_binding *bindings, size_t count, cj_home home,
                                  bool sizes_only, cj_value *values);

/* Fails if a name is bound twice. */
cj_status cj_values_sort(cj_value *values, size_t count);

#endif
