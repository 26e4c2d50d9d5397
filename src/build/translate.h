/* From a program's source to its PTX, read and probed. */
#ifndef CJ_BUILD_TRANSLATE_H
#define CJ_BUILD_TRANSLATE_H

#include "build/generate.h"
#include "build/probes.h"

enum { CJ_STAND_IN_LENGTH = 64 };

typedef struct cj_unit {
    const char *prelude, *source; /* as compiled */
    const char *warnings;
    cj_ptx ptx;
    cj_probes probes;
    bool stood_in; /* the source compiled only with the stand-in */
} cj_unit;

/* Uses the stand-in only if the source does not compile without it. With none, a failure is not
 * diagnosed. */
cj_status cj_translate(cj_arena *arena, const cj_request *request, cj_stand_in stand_in,
                       cj_unit *unit);

#endif
