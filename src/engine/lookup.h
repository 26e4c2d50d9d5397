/* Finds a program's kernels and constants by name, compiling it where a name is new. */
#ifndef CJ_ENGINE_LOOKUP_H
#define CJ_ENGINE_LOOKUP_H

#include "engine/program.h"

/* A null name asks for the only kernel. */
cj_status cj_lookup_kernel(cj_program *program, const char *name, cj_kernel **kernel);

/* Identifies the values and sorts them. */
cj_status cj_lookup_values(cj_program *program, cj_value *values, size_t count);

/* The same, and checks them against their constants' types. */
cj_status cj_lookup_and_check_values(cj_program *program, cj_value *values, size_t count);

/* Compiles at these values' lengths, and gives the type of each one's constant. */
cj_status cj_lookup_types(cj_program *program, const cj_value *values, size_t count,
                          cj_constant_type *types);

#endif
