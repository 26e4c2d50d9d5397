/* A program's list of kernels. */
#ifndef CJ_ENGINE_KERNELS_H
#define CJ_ENGINE_KERNELS_H

#include "engine/program.h"

/* A null name asks for the only kernel. */
cj_status cj_lookup_kernel(cj_program *program, const char *name, cj_kernel **kernel);

/* Compiles the program, once, to list its kernels and constants. The caller holds the check lock.
 */
cj_status cj_survey(cj_program *program);

#endif
