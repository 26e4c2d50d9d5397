#include "engine/engine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_MAX_VARIANTS = 256 };

cj_status cj_engine_new(const cj_engine_desc *desc, cj_engine **engine) {
    cj_engine *const made = calloc(1, sizeof *made);
    if (!made)
        return cj_fail_memory();
    cj_status status =
        cj_table_init(&made->table, &made->backend.gpu,
                      desc->max_variants ? desc->max_variants : DEFAULT_MAX_VARIANTS);
    if (status != CJ_OK) {
        free(made);
        return status;
    }
    atomic_init(&made->references, 1);
    cj_shapes_init(&made->shapes);
    status = cj_backend_open(&made->backend, desc);
    if (status == CJ_OK)
        *engine = made;
    else
        cj_engine_release(made);
    return status;
}

cj_engine *cj_engine_retain(cj_engine *engine) {
    atomic_fetch_add(&engine->references, 1);
    return engine;
}

void cj_engine_release(cj_engine *engine) {
    if (atomic_fetch_sub(&engine->references, 1) != 1)
        return;
    cj_backend_close(&engine->backend);
    cj_table_destroy(&engine->table);
    cj_shapes_destroy(&engine->shapes);
    free(engine->failure);
    free(engine);
}
