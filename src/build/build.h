/* Builds one variant, from source to image, with no GPU. */
#ifndef CJ_BUILD_BUILD_H
#define CJ_BUILD_BUILD_H

#include "build/image.h"
#include "build/translate.h"

/* All of it lives in the arena. */
typedef struct cj_built {
    cj_image *image;
    const char *prelude, *source, *ptx, *assembler_log;
    const char *stays_exact; /* why an exact variant can have no any-length twin, or null */
} cj_built;

/* Translates the source for a build. The request must name a kernel. */
static inline cj_status cj_build_start(cj_arena *arena, const cj_request *request, cj_unit *unit) {
    return cj_translate(arena, request, (cj_stand_in){CJ_STAND_IN_LENGTH, false}, unit);
}

cj_status cj_build_finish(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                          cj_built *built);

#endif
