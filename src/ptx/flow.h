/* Follows the addresses of variables through a kernel and the functions that it reaches: which
 * constant does each access touch, and where else could each variable live? */
#ifndef CJ_PTX_FLOW_H
#define CJ_PTX_FLOW_H

#include "ptx/module.h"

/* What keeps a constant from moving. */
typedef enum cj_pin {
    CJ_PIN_NONE,
    CJ_PIN_INITIALISER, /* its address is in another variable's initialiser */
    CJ_PIN_FUNCTION,    /* a function other than the kernel names it */
    CJ_PIN_ESCAPE,      /* its address is converted, stored, passed on or used as a number */
    CJ_PIN_AMBIGUOUS,   /* a register holds its address at one time and something else at another */
    CJ_PIN_UNCLEAR      /* some code may depend on its being in the constant state space */
} cj_pin;

/* How the reached code uses a constant or a global variable. */
typedef struct cj_use {
    cj_pin pin;   /* keeps it from params */
    bool unclear; /* CJ_PIN_UNCLEAR keeps it from global memory */
    bool tied;    /* accesses to CJ_TIED may touch it, so all such constants move together */
    bool in_initialiser, in_function;
    bool lost;          /* it may be accessed in ways that `targets` does not show */
    bool generic_loads; /* some of its loads are not ld.const */
    bool stored_to;
} cj_use;

/* The target of an access that may touch any tied constant. */
#define CJ_TIED (CJ_NONE - 1)

typedef struct cj_flow {
    const bool *reached; /* for each symbol */
    cj_use *uses;        /* for each symbol */
    /* For each reached function, and each of its instructions: the constant that it loads from or
     * whose address it converts, or CJ_TIED, or CJ_NONE. */
    uint32_t **targets;
} cj_flow;

cj_status cj_ptx_flow(cj_arena *arena, const cj_ptx *ptx, uint32_t kernel, cj_flow *flow);

/* Completes "it cannot move because ...". */
const char *cj_pin_reason(cj_pin pin);

#endif
