/* From the caller's bindings to lists of values, ordered by id. */
#ifndef CJ_PROGRAM_BINDINGS_H
#define CJ_PROGRAM_BINDINGS_H

#include "plan/value.h"

/* Fills in all but what a program knows. Data may be missing only if `sizes_only`. */
cj_status cj_read_bindings(const cj_binding *bindings, size_t count, cj_origin origin,
                           bool sizes_only, cj_value *values);

/* What sets a ragged or scalar binding apart from others with the same fields: its number of
 * elements, or its bits. False if the binding is not valid. */
bool cj_measure_binding(const cj_binding *binding, uint64_t *measure);

/* Sorts by id, and of one name keeps the value that came first. Two from one origin are an error.
 */
cj_status cj_sort_values(cj_value *values, size_t *count);

#endif
