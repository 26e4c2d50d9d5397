/* An engine's state and lifetime. */
#ifndef CJ_ENGINE_ENGINE_H
#define CJ_ENGINE_ENGINE_H

#include "cache/cache.h"
#include "compile/compile.h"
#include "cuda/cuda.h"
#include "engine/shapes.h"
#include "engine/table.h"

typedef struct cj_failure {
    cj_status status;
    char message[];
} cj_failure;

struct cj_engine {
    atomic_size_t references; /* the application's, and one for each program */
    cj_backend backend;
    cj_variant_table table;
    cj_shapes shapes;
    _Atomic(cj_failure *) failure; /* of a background warm-up, until it is reported */
};

cj_status cj_engine_new(const cj_engine_desc *desc, cj_engine **engine);
cj_engine *cj_engine_retain(cj_engine *engine);
void cj_engine_release(cj_engine *engine);

#endif
