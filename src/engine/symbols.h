/* A program's constants and variables by name: their values and their descriptions. */
#ifndef CJ_ENGINE_SYMBOLS_H
#define CJ_ENGINE_SYMBOLS_H

#include "engine/program.h"

cj_status cj_symbols_set(cj_program *program, const cj_binding *bindings, size_t count);
/* Writes the binding from element `first` on, or if `repeat` over the whole constant. */
cj_status cj_symbols_patch(cj_program *program, const cj_binding *binding, size_t first,
                           bool repeat);
cj_status cj_symbols_get(cj_program *program, const char *name, void *out, size_t bytes);

cj_status cj_symbols_address(cj_program *program, const char *name, void **address, size_t *bytes);

cj_status cj_symbols_describe(cj_program *program, const char *name, cj_symbol_info *info);
cj_status cj_symbols_list(cj_program *program, cj_symbol_info *infos, size_t capacity,
                          size_t *count);

#endif
