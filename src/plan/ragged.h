/* Ragged bindings, in either form. */
#ifndef CJ_PLAN_RAGGED_H
#define CJ_PLAN_RAGGED_H

#include "plan/value.h"

enum { CJ_MAX_ROWS = 1 << 24 };

static inline bool cj_is_ragged(const cj_binding *binding) {
    return binding->form == CJ_FORM_ROWS || binding->form == CJ_FORM_OFFSETS;
}

/* Checks the lengths or offsets, and counts the elements. Rows may lack data only if `sizes_only`.
 */
cj_status cj_ragged_count(const cj_binding *binding, bool sizes_only, size_t *elements);

const void *cj_ragged_row(const cj_binding *binding, size_t row);
/* For CJ_FORM_OFFSETS: the number of elements before a row, or before the end. */
uint32_t cj_ragged_start(const cj_binding *binding, size_t row);

/* Writes the `packed_bytes` of a binding that has been counted. With no data, elements are zero. */
void cj_ragged_pack(const cj_binding *binding, unsigned char *out, size_t packed_bytes);

#endif
