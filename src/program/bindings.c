#include "program/bindings.h"

static cj_status check_binding(const cj_binding *binding, bool sizes_only) {
    const char *const name = binding->name;
    uint32_t reserved = 0;
    for (size_t i = 0; i < sizeof binding->reserved / sizeof *binding->reserved; i++)
        reserved |= binding->reserved[i];
    if (reserved || (unsigned)binding->kind > CJ_KIND_STRUCT ||
        (unsigned)binding->home > CJ_HOME_PARAMS)
        return cj_fail(CJ_ERROR_INVALID,
                       "the binding of \"%.200s\" has a kind, home or reserved field that "
                       "constjit " PACKAGE_VERSION
                       " does not know; zero the struct before filling it",
                       name);
    if (binding->count > CJ_MAX_VALUE_BYTES ||
        (uint64_t)binding->count * binding->element_size > CJ_MAX_VALUE_BYTES)
        return cj_fail(CJ_ERROR_LIMIT,
                       "the binding of \"%.200s\" has %s elements, which is more than 1 GiB%s",
                       name, cj_digits(binding->count).text,
                       binding->count > PTRDIFF_MAX ? "; was the count negative?" : "");
    if (binding->count == 0 || sizes_only)
        return CJ_OK;
    if (!binding->data)
        return cj_fail(CJ_ERROR_INVALID,
                       "the binding of \"%.200s\" has %s elements but a null pointer", name,
                       cj_digits(binding->count).text);
    if (binding->element_size == 0)
        return cj_fail(
            CJ_ERROR_INVALID,
            "the binding of \"%.200s\" has no element size; give CJ_ARRAY a typed pointer, "
            "or use CJ_BYTES",
            name);
    return CJ_OK;
}

cj_status cj_values_from_bindings(const cj_binding *bindings, size_t count, cj_home home,
                                  bool sizes_only, cj_value *values) {
    for (size_t i = 0; i < count; i++) {
        const cj_binding *const binding = &bindings[i];
        if (!binding->name)
            return cj_fail(CJ_ERROR_INVALID, "binding %zu has no name", i + 1);
        CJ_TRY(check_binding(binding, sizes_only));
        values[i] =
            (cj_value){.name = binding->name,
                       .data = binding->data,
                       .position = (uint32_t)i,
                       .bytes = (uint32_t)binding->count * binding->element_size,
                       .bare_count = binding->element_size == 0 ? (uint32_t)binding->count : 0,
                       .element = {binding->element_size, binding->kind},
                       .home = binding->home != CJ_HOME_AUTO ? binding->home : home};
    }
    return CJ_OK;
}

/* By insertion: lists are short, and qsort may allocate. */
cj_status cj_values_sort(cj_value *values, size_t count) {
    for (size_t i = 1; i < count; i++) {
        const cj_value value = values[i];
        size_t at = i;
        for (; at > 0 && values[at - 1].id > value.id; at--)
            values[at] = values[at - 1];
        values[at] = value;
        if (at > 0 && values[at - 1].id == value.id)
            return cj_fail(CJ_ERROR_INVALID, "constant \"%s\" is bound twice in one call; keep one",
                           value.name);
    }
    return CJ_OK;
}
