/* Follows the addresses of constants through a kernel: which constant does each load read, and
 * which constants are used in no other way, so that they can move out of the bank? */
#ifndef CJ_PTX_FLOW_H
#define CJ_PTX_FLOW_H

#include "ptx/module.h"

/* What holds a constant in the bank. */
typedef enum cj_pin {
    CJ_PIN_NONE,
    CJ_PIN_INITIALISER, /* its address is in another variable's initialiser */
    CJ_PIN_FUNCTION,    /* a function other than the kernel names it */
    CJ_PIN_ESCAPE,      /* its address is converted, stored, passed on or used as a number */
    CJ_PIN_AMBIGUOUS    /* a register holds its address at one time and something else at another */
} cj_pin;

typedef struct cj_flow {
    const bool *reached; /* for each symbol */
    cj_pin *pins;        /* for each symbol */
    /* For each instruction of the kernel, the constant that it loads from, or CJ_NONE. Complete for
     * every constant that has no pin. */
    uint32_t *loads;
} cj_flow;

cj_status cj_ptx_flow(cj_arena *arena, const cj_ptx *ptx, uint32_t kernel, cj_flow *flow);

/* Completes "it stays in the bank because ...". */
const char *cj_pin_reason(cj_pin pin);

/* The `.const` modifier of a load, or null for any other instruction. */
const cj_token *cj_ptx_constant_load(const cj_instruction *instruction);

#endif
