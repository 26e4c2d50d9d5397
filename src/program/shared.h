/* A cj_values: stored values that belong to no program. Their ids are just their positions. */
#ifndef CJ_PROGRAM_SHARED_H
#define CJ_PROGRAM_SHARED_H

#include "base/base.h"
#include "program/stored.h"

struct cj_values {
    atomic_size_t references;
    cj_arena names;
    cj_stored *set;
};

cj_status cj_shared_new(const cj_binding *bindings, size_t count, cj_values **values);
void cj_shared_release(cj_values *values);

#endif
