/* The disk cache's keys. They cover what the user gave and nothing that constjit generates, so that
 * later releases find the same entries. Changing one loses users' shipped caches. */
#ifndef CJ_BUILD_KEYS_H
#define CJ_BUILD_KEYS_H

#include "build/request.h"

/* The request's values are sorted by name. */
cj_digest cj_image_key(const cj_request *request);
/* The request's values are the program's scalars, as they were declared. */
cj_digest cj_manifest_key(const cj_request *request);

#endif
