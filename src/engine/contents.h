/* Reads and writes a program's constants and variables by name. */
#ifndef CJ_ENGINE_CONTENTS_H
#define CJ_ENGINE_CONTENTS_H

#include "engine/program.h"

cj_status cj_contents_set(cj_program *program, const cj_binding *bindings, size_t count);
/* Writes the binding from element `first` on, or if `repeat` over the whole constant. */
cj_status cj_contents_patch(cj_program *program, const cj_binding *binding, size_t first,
                            bool repeat);
cj_status cj_contents_get(cj_program *program, const char *name, void *out, size_t bytes);

cj_status cj_contents_address(cj_program *program, const char *name, void **address, size_t *bytes);

#endif
