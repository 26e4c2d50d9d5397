#include "build/variables.h"

#include "build/generate.h"
#include "plan/value.h"
#include "ptx/variable.h"

bool cj_is_row_trace(const cj_symbol *symbol) {
    return symbol->kind == CJ_SYMBOL_GLOBAL && strstr(symbol->name, "10cj_in_rowsI");
}

bool cj_is_length_trace(const cj_symbol *symbol) {
    return cj_is_row_trace(symbol) ||
           (symbol->kind == CJ_SYMBOL_GLOBAL && strstr(symbol->name, "11cj_measuredI"));
}

bool cj_is_program_variable(const cj_symbol *symbol) {
    static const char *const made_up[] = {"$",   "__unnamed",         "__cudart_",    "__const",
                                          "_ZT", "cj_constant_probe", CJ_KERNEL_PROBE};
    for (size_t i = 0; i < sizeof made_up / sizeof *made_up; i++)
        if (strncmp(symbol->name, made_up[i], strlen(made_up[i])) == 0)
            return false;
    return symbol->kind == CJ_SYMBOL_GLOBAL && !symbol->variable.unsized &&
           !cj_is_length_trace(symbol);
}

const char *cj_pointer_obstacle(const cj_symbol *symbol, const cj_use *use) {
    if (use->unclear)
        return cj_pin_reason(CJ_PIN_UNCLEAR);
    if (use->in_initialiser)
        return cj_pin_reason(CJ_PIN_INITIALISER);
    return symbol->variable.alignment > CJ_MOST_GLOBAL_ALIGNMENT
               ? "it is aligned to more than 256 bytes"
               : NULL;
}

const char *cj_sharing_obstacle(const cj_symbol *symbol, const cj_use *use) {
    char none = 0;
    if (!cj_ptx_initial_bytes(symbol, &none, 0))
        return "its initialiser holds an address";
    if (symbol->variable.bytes > CJ_MAX_VALUE_BYTES)
        return "it is larger than 1 GiB";
    return cj_pointer_obstacle(symbol, use);
}
