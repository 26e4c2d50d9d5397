/* From the caller's bindings to values, and from those to the bytes that a launch sees. */
#include <stdlib.h>

#include "core/core.h"

/* ---- Ragged bindings, in either form ---- */

static bool is_ragged(const cj_binding *binding) {
    return binding->form == CJ_FORM_ROWS || binding->form == CJ_FORM_OFFSETS;
}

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

/* Checks the lengths or offsets, and counts the elements. Rows may lack data only if `sizes_only`.
 */
static cj_status count_elements(const cj_binding *binding, bool sizes_only, size_t *elements) {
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

void cj_payload_write(const cj_payload *payload, const void *initial, unsigned char *out,
                      size_t bytes) {
    if (payload->rows) {
        cj_ragged_pack(payload->rows, out, payload->bytes);
        return;
    }
    const size_t available = payload->data ? payload->bytes : 0;
    const size_t given = available < bytes ? available : bytes;
    if (given > 0)
        memcpy(out, payload->data, given);
    if (given < bytes && initial)
        memcpy(out + given, (const char *)initial + given, bytes - given);
    else if (given < bytes)
        memset(out + given, 0, bytes - given);
}

/* ---- Reading and ordering ---- */

static bool needs_host(const cj_binding *binding) {
    return binding->memory != CJ_MEMORY_HOST &&
           (binding->form == CJ_FORM_ROWS || binding->form == CJ_FORM_SCALAR);
}

static cj_status check_fields(const cj_binding *binding) {
    uint32_t reserved = 0;
    for (size_t i = 0; i < sizeof binding->reserved / sizeof *binding->reserved; i++)
        reserved |= binding->reserved[i];
    if (reserved || (unsigned)binding->kind > CJ_KIND_FLOAT_ROW || !cj_facts_of(binding->home) ||
        (unsigned)binding->form > CJ_FORM_SCALAR || (unsigned)binding->memory > CJ_MEMORY_DEVICE)
        return cj_fail(
            CJ_ERROR_INVALID,
            "the binding of \"%.200s\" has a kind, home, form, memory or reserved field that "
            "constjit " PACKAGE_VERSION " does not know; zero the struct before filling it",
            binding->name);
    if (needs_host(binding))
        return cj_fail(CJ_ERROR_UNSUPPORTED,
                       "\"%.200s\" must be in host memory; from the device, bind with CJ_ARRAY or "
                       "CJ_RAGGED_FLAT",
                       binding->name);
    return CJ_OK;
}

static cj_status check_elements(const cj_binding *binding, size_t count, bool sizes_only) {
    const char *const name = binding->name;
    if (count > CJ_MAX_VALUE_BYTES || (uint64_t)count * binding->element_size > CJ_MAX_VALUE_BYTES)
        return cj_fail(
            CJ_ERROR_LIMIT, "the binding of \"%.200s\" has %s elements, which is more than 1 GiB%s",
            name, cj_digits(count).text, count > PTRDIFF_MAX ? "; was the count negative?" : "");
    if (count == 0 || (sizes_only && !binding->data))
        return CJ_OK;
    if (!binding->data)
        return cj_fail(CJ_ERROR_INVALID,
                       "the binding of \"%.200s\" has %s elements but a null pointer", name,
                       cj_digits(count).text);
    if (binding->element_size == 0)
        return cj_fail(CJ_ERROR_INVALID,
                       "the binding of \"%.200s\" has no element size; give CJ_ARRAY a typed "
                       "pointer, or use CJ_BYTES",
                       name);
    return CJ_OK;
}

static cj_status read_scalar(const cj_binding *binding, uint64_t *bits) {
    const uint32_t size = binding->element_size;
    const bool is_integer = cj_kind_is_integer(binding->kind);
    if (!binding->data || binding->count != 1 || !(is_integer || binding->kind == CJ_KIND_FLOAT) ||
        !(size == 4 || size == 8 || (is_integer && (size == 1 || size == 2))))
        return cj_fail(CJ_ERROR_INVALID, "scalar \"%.200s\" must be one integer, float or double",
                       binding->name);
    *bits = 0;
    memcpy(bits, binding->data, size); /* CUDA runs only on little-endian hosts */
    return CJ_OK;
}

static cj_status read_binding(const cj_binding *binding, bool sizes_only, cj_value *value) {
    CJ_TRY(check_fields(binding));
    *value = (cj_value){.name = binding->name,
                        .data = binding->data,
                        .element = {binding->element_size, binding->kind},
                        .home = binding->home,
                        .ragged = is_ragged(binding),
                        .on_device = binding->memory == CJ_MEMORY_DEVICE,
                        .scalar = binding->form == CJ_FORM_SCALAR};
    size_t count = binding->count;
    if (value->scalar)
        CJ_TRY(read_scalar(binding, &value->detail));
    if (value->ragged) {
        CJ_TRY(count_elements(binding, sizes_only, &count));
        value->data = NULL;
        value->rows = binding;
        value->detail = binding->count;
    }
    CJ_TRY(check_elements(binding, count, sizes_only));
    value->bytes = (uint32_t)count * binding->element_size;
    value->bare_count = binding->element_size == 0 ? (uint32_t)count : 0;
    return CJ_OK;
}

cj_status cj_read_bindings(const cj_binding *bindings, size_t count, cj_origin origin,
                           bool sizes_only, cj_value *values) {
    for (size_t i = 0; i < count; i++) {
        if (!bindings[i].name)
            return cj_fail(CJ_ERROR_INVALID, "binding %zu has no name", i + 1);
        CJ_TRY(read_binding(&bindings[i], sizes_only, &values[i]));
        values[i].origin = origin;
        values[i].position = (uint32_t)i;
    }
    return CJ_OK;
}

bool cj_measure_binding(const cj_binding *binding, uint64_t *measure) {
    size_t elements = 0;
    if (!binding->name || needs_host(binding))
        return false;
    if (binding->form == CJ_FORM_SCALAR)
        return read_scalar(binding, measure) == CJ_OK;
    const bool valid = is_ragged(binding) && count_elements(binding, false, &elements) == CJ_OK;
    *measure = elements;
    return valid;
}

static int compare_values(const void *left, const void *right) {
    const cj_value *const a = left;
    const cj_value *const b = right;
    return a->id != b->id ? (a->id > b->id) - (a->id < b->id) : (int)a->origin - (int)b->origin;
}

/* By insertion, as qsort may allocate. Only a list that would make that slow goes to it first. */
cj_status cj_sort_values(cj_value *values, size_t *count) {
    enum { SHORT_LIST = 256 };
    if (*count > SHORT_LIST)
        qsort(values, *count, sizeof *values, compare_values);
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++) {
        const cj_value value = values[i];
        size_t at = kept;
        while (at > 0 && values[at - 1].id > value.id)
            at--;
        if (at > 0 && values[at - 1].id == value.id) {
            if (values[at - 1].origin == value.origin)
                return cj_fail(CJ_ERROR_INVALID,
                               "constant \"%s\" is bound twice in one call; keep one", value.name);
            continue;
        }
        memmove(values + at + 1, values + at, (kept++ - at) * sizeof value);
        values[at] = value;
    }
    *count = kept;
    return CJ_OK;
}
