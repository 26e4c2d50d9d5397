/* Builds one variant, from source to image, with no GPU. */
#ifndef CJ_BUILD_BUILD_H
#define CJ_BUILD_BUILD_H

#include "build/image.h"
#include "build/request.h"

/* All of it lives in the arena. */
typedef struct cj_built {
    const cj_image *image;
    const char *prelude, *source, *ptx;
} cj_built;

/* The request must name a kernel. */
cj_status cj_build(cj_arena *arena, const cj_request *request, cj_built *built);

#endif
