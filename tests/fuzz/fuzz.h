/* What the libFuzzer targets share. Each is a program of its own, with no CUDA in it. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/base.h"

/* Checks one input, which has a NUL after it. The arena is freed afterwards. */
void fuzz(cj_arena *arena, const char *input, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition, __FILE__, __LINE__))
_Noreturn void fail(const char *condition, const char *file, int line);

#endif
