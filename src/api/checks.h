/* Checks that the entry points share. */
#ifndef CJ_API_CHECKS_H
#define CJ_API_CHECKS_H

#include "engine/program.h"

/* Returns from the calling entry point if `pointer` is null. */
#define CJ_NEED(pointer)                                                            \
    do {                                                                            \
        if (!(pointer))                                                             \
            return cj_fail(CJ_ERROR_INVALID, "%s: %s is null", __func__, #pointer); \
    } while (0)

/* Checks the `struct_size` of a struct that the caller gave, and that it has no fields set which
 * this version does not know. */
#define CJ_CHECK_STRUCT(pointer, type)            \
    CJ_TRY((pointer)->struct_size == sizeof(type) \
               ? CJ_OK                            \
               : cj_check_struct(pointer, (pointer)->struct_size, sizeof(type), #type))
cj_status cj_check_struct(const void *given, size_t given_size, size_t known_size,
                          const char *type);

static inline cj_status cj_check_binding_list(const cj_binding *bindings, size_t count) {
    if (count > CJ_MAX_CONSTANTS)
        return cj_fail(CJ_ERROR_LIMIT, "%s bindings were passed, and one call takes at most %s",
                       cj_digits(count).text, cj_digits(CJ_MAX_CONSTANTS).text);
    if (count > 0 && !bindings)
        return cj_fail(CJ_ERROR_INVALID, "the count of bindings is %zu, but their pointer is null",
                       count);
    return CJ_OK;
}

/* Passes `status` on, and starts a failure's message with the program's name. */
static inline cj_status cj_blame(const cj_program *program, cj_status status) {
    if (status != CJ_OK)
        cj_error_prefix(program->source.name);
    return status;
}

#endif
