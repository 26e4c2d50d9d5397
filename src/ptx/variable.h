/* Declarations and initialisers of PTX variables and parameters. */
#ifndef CJ_PTX_VARIABLE_H
#define CJ_PTX_VARIABLE_H

#include "ptx/module.h"

/* Returns what follows the parenthesis that closes the one at `token`. */
const cj_token *cj_ptx_skip_parentheses(const cj_token *token, const cj_token *end);

/* Reads one declaration, such as `.param .align 8 .b8 p[24]`, and moves `*cursor` past it. Returns
 * its name, or null if it has none or cannot be sized. */
const cj_token *cj_ptx_read_variable(const cj_token **cursor, const cj_token *end,
                                     cj_variable *variable);

/* Writes the first `size` bytes that the variable starts out with. Returns false if its initialiser
 * holds anything but numbers, such as an address; each such element is written as zero. */
bool cj_ptx_initial_bytes(const cj_symbol *symbol, void *bytes, size_t size);

/* The first symbol whose address is in the variable's initialiser, or CJ_NONE. */
uint32_t cj_ptx_pointee(const cj_symbol *symbol);

#endif
