/* Checks a program's description, and copies it. */
#ifndef CJ_PROGRAM_SOURCE_H
#define CJ_PROGRAM_SOURCE_H

#include "base/arena.h"
#include "build/request.h"

cj_status cj_source_copy(cj_arena *arena, const cj_program_desc *desc, cj_source *source);

#endif
