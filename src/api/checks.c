#include "api/checks.h"

enum { MAX_STRUCT_BYTES = 4096 };

cj_status cj_check_struct(const void *given, size_t given_size, size_t known_size,
                          const char *type) {
    if (given_size < known_size || given_size > MAX_STRUCT_BYTES)
        return cj_fail(CJ_ERROR_INVALID, "struct_size is %zu; set it to sizeof(%s), which is %zu",
                       given_size, type, known_size);
    for (size_t i = known_size; i < given_size; i++)
        if (((const unsigned char *)given)[i] != 0)
            return cj_fail(CJ_ERROR_INVALID,
                           "this %s has a field set, at byte %zu, that constjit " PACKAGE_VERSION
                           " does not know; use a later constjit",
                           type, i);
    return CJ_OK;
}
