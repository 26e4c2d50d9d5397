/* What a report says of a build beyond its image. */
#ifndef CJ_BUILD_DETAILS_H
#define CJ_BUILD_DETAILS_H

#include "build/build.h"

/* Fills in registers, stack and spills, from the assembler's log. */
void cj_read_resources(const cj_built *built, cj_report *report);

/* Translates the source again with line information, and gives each constant that is not read
 * uniformly the place of such a read. `symbols` are the constants' names in the PTX. */
cj_status cj_locate_reads(cj_arena *arena, const cj_request *request, const char *const *symbols,
                          cj_constant_report *constants, size_t count);

#endif
