/* The names that the source uses for PTX symbols. */
#ifndef CJ_PTX_DEMANGLE_H
#define CJ_PTX_DEMANGLE_H

#include "base/arena.h"
#include "base/error.h"

/* Gives `geo::w` for _ZN3geo1wE, and `fir` for _Z3firPfi. Gives null for a symbol that no qualified
 * name stands for: a template's instance, a function's static, or one that the compiler made. */
cj_status cj_demangle(cj_arena *arena, const char *symbol, const char **name);

/* The last name in a mangled symbol, such as a function's static's own; else all of it. */
const char *cj_last_name(const char *symbol, size_t *length);

/* The symbol, less the parts that differ between compiles of one source. Null if memory runs out.
 */
const char *cj_stable_name(cj_arena *arena, const char *symbol);

#endif
