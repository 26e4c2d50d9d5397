/* Writes the results of a build as an image. */
#ifndef CJ_BUILD_PACK_H
#define CJ_BUILD_PACK_H

#include "build/assemble.h"
#include "build/image.h"
#include "build/layout.h"

cj_status cj_pack_image(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                        const cj_layout *layout, const cj_cubin *cubin, cj_image **image);

#endif
