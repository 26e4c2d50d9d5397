/* The global variables in a translation: whose each is, and whether modules can share it. */
#ifndef CJ_BUILD_VARIABLES_H
#define CJ_BUILD_VARIABLES_H

#include "ptx/flow.h"

/* What the driver gives every allocation. */
enum { CJ_MOST_GLOBAL_ALIGNMENT = 256 };

/* Whether the prelude made this symbol, to record that a kernel macro is applied to its pointee. */
bool cj_is_length_trace(const cj_symbol *symbol);
/* The same, for the row macros alone. */
bool cj_is_row_trace(const cj_symbol *symbol);

/* False for the compiler's strings and tables, which no one writes, and for the prelude's. */
bool cj_is_program_variable(const cj_symbol *symbol);

static inline bool cj_is_function_static(const char *symbol) {
    return strncmp(symbol, "_ZZ", 3) == 0;
}

/* Why a variable or a constant cannot be given an address at launch, or null. */
const char *cj_pointer_obstacle(const cj_symbol *symbol, const cj_use *use);

/* The same for a variable, which must also start with a value that the host can write. */
const char *cj_sharing_obstacle(const cj_symbol *symbol, const cj_use *use);

#endif
