/* What compiles have shown of a program's kernels and constants, kept in the disk cache so that a
 * later process needs no compiler to look up a name. */
#ifndef CJ_ENGINE_MANIFEST_H
#define CJ_ENGINE_MANIFEST_H

#include "base/base.h"
#include "engine/program.h"

/* The caller holds the program's lock. */
void cj_manifest_write(cj_text *out, const cj_program *program);
/* For a new program, which has only its scalars so far. It keeps pointers into the bytes. If they
 * do not agree with each other, it learns nothing. */
cj_status cj_manifest_read(cj_program *program, const char *bytes, size_t size);

/* Reads the disk cache's, if there is one. */
cj_status cj_manifest_load(cj_program *program);
/* Writes it if it has changed or is gone. The caller holds the check lock. */
void cj_manifest_save(cj_program *program);
/* The same, for one who does not. */
void cj_manifest_update(cj_program *program);

#endif
