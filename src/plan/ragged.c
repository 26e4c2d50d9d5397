#include "plan/ragged.h"

#include <string.h>

/* A negative one comes out above every limit. */
static inline uint64_t extent(const cj_binding *binding, size_t index) {
    const unsigned char *const at =
        (const unsigned char *)binding->extents + index * binding->extent_size;
    uint32_t narrow = 0;
    uint64_t wide = 0;
    if (binding->extent_size == sizeof narrow) {
        memcpy(&narrow, at, sizeof narrow);
        return narrow > INT32_MAX ? UINT64_MAX : narrow;
    }
    memcpy(&wide, at, sizeof wide);
    return wide;
}

static inline uint64_t row_length(const cj_binding *binding, size_t row) {
    const uint64_t first = extent(binding, row);
    if (binding->form == CJ_FORM_ROWS)
        return first;
    return first > INT64_MAX ? UINT64_MAX : extent(binding, row + 1) - first;
}

static inline const void *row_data(const cj_binding *binding, size_t row) {
    if (!binding->data)
        return NULL;
    if (binding->form == CJ_FORM_OFFSETS)
        return (const char *)binding->data + extent(binding, row) * binding->element_size;
    const void *pointer = NULL;
    memcpy(&pointer, (const char *)binding->data + row * sizeof pointer, sizeof pointer);
    return pointer;
}

const void *cj_ragged_row(const cj_binding *binding, size_t row) {
    return row_data(binding, row);
}

uint32_t cj_ragged_start(const cj_binding *binding, size_t row) {
    return row == 0 ? 0 : (uint32_t)(extent(binding, row) - extent(binding, 0));
}

cj_status cj_ragged_count(const cj_binding *binding, bool sizes_only, size_t *elements) {
    if (binding->count > CJ_MAX_ROWS)
        return cj_fail(CJ_ERROR_LIMIT, "the binding of \"%.200s\" has %s rows, and the most is %s",
                       binding->name, cj_digits(binding->count).text, cj_digits(CJ_MAX_ROWS).text);
    if (binding->count > 0 &&
        (!binding->extents || (binding->extent_size != 4 && binding->extent_size != 8)))
        return cj_fail(
            CJ_ERROR_INVALID,
            "the binding of \"%.200s\" needs its lengths or offsets, as integers of 4 or 8 bytes",
            binding->name);
    size_t total = 0;
    for (size_t row = 0; row < binding->count; row++) {
        const uint64_t length = row_length(binding, row);
        if (length > CJ_MAX_VALUE_BYTES)
            return cj_fail(CJ_ERROR_INVALID,
                           "row %zu of \"%.200s\" has a negative length, or one above 2^30%s", row,
                           binding->name,
                           binding->form == CJ_FORM_OFFSETS
                               ? "; offsets must not decrease, and number one more than the rows"
                               : "");
        if (length > 0 && !sizes_only && !row_data(binding, row))
            return cj_fail(CJ_ERROR_INVALID,
                           "row %zu of \"%.200s\" has %s elements but a null pointer", row,
                           binding->name, cj_digits(length).text);
        total += length;
    }
    *elements = total;
    return CJ_OK;
}

void cj_ragged_pack(const cj_binding *binding, unsigned char *out, size_t packed_bytes) {
    unsigned char *const offsets = out + packed_bytes - sizeof(uint32_t) * (binding->count + 1);
    uint32_t start = 0;
    for (size_t row = 0; row < binding->count; row++) {
        memcpy(offsets + row * sizeof start, &start, sizeof start);
        const uint32_t length = (uint32_t)row_length(binding, row);
        const size_t bytes = (size_t)length * binding->element_size;
        const void *const data = row_data(binding, row);
        if (data)
            memcpy(out, data, bytes);
        else
            memset(out, 0, bytes);
        out += bytes;
        start += length;
    }
    memcpy(offsets + binding->count * sizeof start, &start, sizeof start);
    memset(out, 0, (size_t)(offsets - out));
}
