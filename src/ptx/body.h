/* The reader's second pass: the instructions of a function, and what each name in them means. */
#ifndef CJ_PTX_BODY_H
#define CJ_PTX_BODY_H

#include "ptx/module.h"

/* Marks `token` as a symbol if the module has one of its name. */
void cj_ptx_resolve_symbol(const cj_ptx *ptx, cj_token *token);

/* `tokens` are all of the module's. */
cj_status cj_ptx_read_body(cj_arena *arena, const cj_ptx *ptx, cj_token *tokens, cj_symbol *symbol);

#endif
