/* Structs that are shorter or longer than the library's. */

#include "api/internal.h"

enum { MAX_STRUCT_BYTES = 4096 };

_Static_assert(sizeof(cj_arg) == 24 && sizeof(cj_binding) == 64 && sizeof(cj_file) == 32 &&
                   sizeof(cj_symbol_info) == 80 && sizeof(cj_constant_report) == 104,
               "array elements never grow; a new field takes reserved bytes");

static size_t size_of(const void *given) {
    return *(const size_t *)given;
}

cj_status cj_check_size(const void *given, size_t known_size, const char *type) {
    const size_t size = size_of(given);
    /* No struct is as small as a pointer, whose size is the usual mistake. */
    if (size <= sizeof size || size > MAX_STRUCT_BYTES ||
        (size < known_size && size % sizeof size != 0))
        return cj_fail(CJ_ERROR_INVALID, "struct_size is %zu; set it to sizeof(%s), which is %zu",
                       size, type, known_size);
    for (size_t i = known_size; i < size; i++)
        if (((const unsigned char *)given)[i] != 0)
            return cj_fail(CJ_ERROR_INVALID,
                           "this %s has a field set, at byte %zu, that constjit " PACKAGE_VERSION
                           " does not know; use a later constjit",
                           type, i);
    return CJ_OK;
}

cj_status cj_widen(const void *given, void *whole, size_t known_size, const char *type) {
    CJ_TRY(cj_check_size(given, known_size, type));
    memset(whole, 0, known_size);
    memcpy(whole, given, size_of(given) < known_size ? size_of(given) : known_size);
    return CJ_OK;
}

void cj_narrow(void *given, const void *whole, size_t known_size) {
    const size_t size = size_of(given) < known_size ? size_of(given) : known_size;
    memcpy((char *)given + sizeof size, (const char *)whole + sizeof size, size - sizeof size);
}
