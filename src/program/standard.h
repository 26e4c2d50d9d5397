/* The stand-ins for standard headers such as <stdint.h>, which NVRTC lacks. */
#ifndef CJ_PROGRAM_STANDARD_H
#define CJ_PROGRAM_STANDARD_H

#include "base/map.h"
#include "build/request.h"

/* The compiler knows each by this and its name. */
#define CJ_STANDARD_PREFIX "constjit "

/* Makes them the source's first headers, and adds their plain names to `names`, in `scratch`. */
cj_status cj_add_standard_headers(cj_arena *arena, cj_source *source, cj_arena *scratch,
                                  cj_map *names);

#endif
