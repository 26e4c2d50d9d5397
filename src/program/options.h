/* Checks a program's defines, include paths and NVRTC options, and sorts them by who needs them. */
#ifndef CJ_PROGRAM_OPTIONS_H
#define CJ_PROGRAM_OPTIONS_H

#include "base/arena.h"
#include "build/request.h"

/* `include_paths` are the folders whose headers belong to the program; the list ends with a null.
 */
cj_status cj_copy_options(cj_arena *arena, const cj_program_desc *desc, cj_source *source,
                          cj_strings *include_paths);

#endif
