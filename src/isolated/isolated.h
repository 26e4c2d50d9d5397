/* What the child compiler's files share. */
#ifndef CJ_ISOLATED_H
#define CJ_ISOLATED_H

#include "cuda/cuda.h"

/* Errors in the source are no failure here: they leave `code` null. */
cj_status cj_run_nvcc(cj_arena *arena, const cj_order *order, cj_compiled *compiled);

#endif
