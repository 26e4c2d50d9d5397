/* Chooses each constant's home, and lays the homes out. */
#ifndef CJ_PLAN_HOMES_H
#define CJ_PLAN_HOMES_H

#include <stdbool.h>

#include "base/error.h"

enum { CJ_BANK_BYTES = 65536 };

/* A constant that the kernel uses. */
typedef struct cj_table {
    const char *name;
    size_t bytes;     /* at least 1 */
    size_t alignment; /* raised by the plan */
    bool bound;       /* if not, it stays as the source declared it */
    bool stored;      /* its value comes from the program, not the launch */
    cj_home wanted;
    const char *pinned; /* why it cannot leave the bank, or null */
    uint32_t tag;       /* the caller's */

    /* Set by the plan. */
    cj_home home;
    const char *reason;
    size_t offset; /* within its home */
} cj_table;

typedef struct cj_plan {
    cj_table *tables;
    size_t count;
    size_t arg_bytes;   /* taken by the kernel's own parameters */
    size_t param_limit; /* for those and the tables together */

    /* Set by the plan. */
    size_t bank_bytes, param_bytes;
} cj_plan;

/* Sorts the tables into the order in which they must be declared. */
cj_status cj_plan_homes(cj_plan *plan);

size_t cj_param_limit(int arch, int ptx_version, int driver_version);

#endif
