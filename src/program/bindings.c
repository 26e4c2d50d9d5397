#include "program/bindings.h"

#include <stdlib.h>
#include <string.h>

#include "plan/ragged.h"

static bool needs_host(const cj_binding *binding) {
    return binding->memory != CJ_MEMORY_HOST &&
           (binding->form == CJ_FORM_ROWS || binding->form == CJ_FORM_SCALAR);
}

static cj_status check_fields(const cj_binding *binding) {
    uint32_t reserved = 0;
    for (size_t i = 0; i < sizeof binding->reserved / sizeof *binding->reserved; i++)
        reserved |= binding->reserved[i];
    if (reserved || (unsigned)binding->kind > CJ_KIND_FLOAT_ROW ||
        (unsigned)binding->home > CJ_HOME_GLOBAL || (unsigned)binding->form > CJ_FORM_SCALAR ||
        (unsigned)binding->memory > CJ_MEMORY_DEVICE)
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
                        .ragged = cj_is_ragged(binding),
                        .on_device = binding->memory == CJ_MEMORY_DEVICE,
                        .scalar = binding->form == CJ_FORM_SCALAR};
    size_t count = binding->count;
    if (value->scalar)
        CJ_TRY(read_scalar(binding, &value->detail));
    if (value->ragged) {
        CJ_TRY(cj_ragged_count(binding, sizes_only, &count));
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
    const bool valid = cj_is_ragged(binding) && cj_ragged_count(binding, false, &elements) == CJ_OK;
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
