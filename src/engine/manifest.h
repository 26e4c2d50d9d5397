/* What compiles have shown of a program's kernels and constants, kept in the disk cache so that a
 * later process needs no compiler to look up a name. */
#ifndef CJ_ENGINE_MANIFEST_H
#define CJ_ENGINE_MANIFEST_H

#include "engine/program.h"

/* For a new program, which has only its scalars so far. */
cj_status cj_manifest_load(cj_program *program);
/* Writes it if it has changed or is gone. The caller holds the check lock. */
void cj_manifest_save(cj_program *program);
/* The same, for one who does not. */
void cj_manifest_update(cj_program *program);

#endif
