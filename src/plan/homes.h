/* Chooses each constant's home, and lays the homes out. */
#ifndef CJ_PLAN_HOMES_H
#define CJ_PLAN_HOMES_H

#include <stdbool.h>

#include "base/error.h"

enum { CJ_BANK_BYTES = 65536, CJ_POINTER_BYTES = 8 };

/* A constant or a __device__ variable that the kernel uses. */
typedef struct cj_table {
    const char *name;
    size_t bytes;     /* at least 1, unless it varies */
    size_t alignment; /* raised by the plan */
    bool bound;       /* the launch supplies it; if not, it stays as the source declared it */
    bool stored;      /* its value comes from the program, not the launch */
    bool on_device;   /* its value lies in device memory */
    bool varies;      /* its length is the launch's, so it must be in global memory */
    bool tied;        /* all such tables have one home */
    bool far;         /* code that cannot see the kernel's parameters needs its address */
    cj_home wanted;   /* for an unbound one, only the bank is a demand */
    cj_reads reads;
    const char *pinned;   /* why it cannot move to params, or null */
    const char *anchored; /* why it cannot move to global memory, or null */
    uint32_t tag;         /* the caller's */

    /* Set by the plan. A bound table in global memory has its address in the bank or in params. */
    cj_home home, slot_home;
    const char *reason;
    size_t offset; /* within `slot_home` */
} cj_table;

static inline bool cj_table_has_pointer(const cj_table *table) {
    return table->bound && table->home == CJ_HOME_GLOBAL;
}

/* What it takes in its `slot_home`. */
static inline size_t cj_table_slot_bytes(const cj_table *table) {
    return cj_table_has_pointer(table) ? CJ_POINTER_BYTES : table->bytes;
}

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
