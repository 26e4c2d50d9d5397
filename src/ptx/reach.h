/* The part of a module that one kernel needs. */
#ifndef CJ_PTX_REACH_H
#define CJ_PTX_REACH_H

#include "ptx/module.h"

/* Gives one flag for each symbol: whether the kernel can reach it, through code or initialisers. */
cj_status cj_ptx_reach(cj_arena *arena, const cj_ptx *ptx, uint32_t kernel, bool **reached);

bool cj_ptx_same_symbol(const cj_symbol *a, const cj_symbol *b);

/* Whether `b` has, token for token, all that is reached in `a`. */
bool cj_ptx_same_reach(const cj_ptx *a, const bool *reached, const cj_ptx *b);

#endif
