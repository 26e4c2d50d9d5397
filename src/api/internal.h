/* What the entry points share. */
#ifndef CJ_API_INTERNAL_H
#define CJ_API_INTERNAL_H

#include "launch/launch.h"

/* Returns from the calling entry point if `pointer` is null. */
#define CJ_NEED(pointer)                                                            \
    do {                                                                            \
        if (!(pointer))                                                             \
            return cj_fail(CJ_ERROR_INVALID, "%s: %s is null", __func__, #pointer); \
    } while (0)

/* The caller's header may be earlier or later than the library, and its structs shorter or longer.
 * The rest of the library sees only whole ones. */

/* For a struct that the caller filled. If its size differs, `pointer` then leads to a whole copy.
 */
#define CJ_WIDEN(pointer, type)                                          \
    type pointer##_copy;                                                 \
    if ((pointer)->struct_size != sizeof(type)) {                        \
        CJ_TRY(cj_widen(pointer, &pointer##_copy, sizeof(type), #type)); \
        (pointer) = &pointer##_copy;                                     \
    }                                                                    \
    (void)0
cj_status cj_widen(const void *given, void *whole, size_t known_size, const char *type)
    __attribute__((cold));

/* For a struct that the library fills: check it first, and then copy as much of a whole one as it
 * has room for. */
#define CJ_CHECK_SIZE(pointer, type) CJ_TRY(cj_check_size(pointer, sizeof(type), #type))
cj_status cj_check_size(const void *given, size_t known_size, const char *type);
void cj_narrow(void *given, const void *whole, size_t known_size);

static inline cj_status cj_check_binding_list(const cj_binding *bindings, size_t count) {
    if (count > CJ_MAX_CONSTANTS)
        return cj_fail(CJ_ERROR_LIMIT, "%s bindings were passed, and one call takes at most %s",
                       cj_digits(count).text, cj_digits(CJ_MAX_CONSTANTS).text);
    if (count > 0 && !bindings)
        return cj_fail(CJ_ERROR_INVALID, "the count of bindings is %zu, but their pointer is null",
                       count);
    return CJ_OK;
}

cj_status cj_check_block(const cj_dim *block);

/* Adds a reference, which cj_engine_destroy() drops. */
static inline cj_engine *cj_engine_retain(cj_engine *engine) {
    atomic_fetch_add(&engine->references, 1);
    return engine;
}

/* Passes `status` on, and starts a failure's message with the program's name. */
static inline cj_status cj_blame(const cj_program *program, cj_status status) {
    if (status != CJ_OK)
        cj_error_prefix(program->source.name);
    return status;
}

#endif
