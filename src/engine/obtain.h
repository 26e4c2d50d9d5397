/* Gets a variant's image: from the disk cache, or else by building it. */
#ifndef CJ_ENGINE_OBTAIN_H
#define CJ_ENGINE_OBTAIN_H

#include "engine/engine.h"

/* The image lives in the arena, and counts values as the request does. */
cj_status cj_obtain_image(cj_arena *arena, cj_kernel *kernel, const cj_request *request,
                          cj_image **image, bool *from_disk);

#endif
