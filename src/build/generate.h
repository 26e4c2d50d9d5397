/* The text that surrounds a program's source: the prelude before it, and probes after it. */
#ifndef CJ_BUILD_GENERATE_H
#define CJ_BUILD_GENERATE_H

#include "base/arena.h"
#include "build/request.h"

#define CJ_KERNEL_PROBE "cj_kernel_probe"
#define CJ_CONSTANT_PROBE "cj_constant_probe_%zu" /* with the value's index */

#define CJ_GUESS_NAMESPACE "cj_wrong_guess"

/* What to do where the source needs an unbound constant's length as a constant expression. */
typedef struct cj_stand_in {
    int length;          /* 0 makes that a compile error */
    bool ignore_asserts; /* static_assert may well fail on a made-up length */
} cj_stand_in;

cj_status cj_generate_prelude(cj_arena *arena, const cj_request *request, cj_stand_in stand_in,
                              const char **text);
cj_status cj_generate_probed_source(cj_arena *arena, const cj_request *request, const char **text);

/* The value whose probe caused a log's first error. Null means the kernel's probe, if any. */
const cj_value *cj_failed_probe(const cj_request *request, const char *log);

#endif
