/* A variant loaded as a module of the caller's own. */
#ifndef CJ_ENGINE_PREPARED_H
#define CJ_ENGINE_PREPARED_H

#include "engine/engine.h"

struct cj_prepared {
    cj_engine *engine;
    cj_variant *variant; /* for its image */
    cj_module *module;
};

cj_status cj_prepared_new(cj_kernel *kernel, const cj_binding *bindings, size_t count,
                          cj_prepared **prepared);
void cj_prepared_free(cj_prepared *prepared);

cj_status cj_prepared_find(const cj_prepared *prepared, const char *name, void **address,
                           size_t *bytes);

#endif
