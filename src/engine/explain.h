/* Builds a variant only to report on it. */
#ifndef CJ_ENGINE_EXPLAIN_H
#define CJ_ENGINE_EXPLAIN_H

#include "engine/engine.h"

cj_status cj_report_new(cj_kernel *kernel, const cj_binding *bindings, size_t count,
                        cj_report **report);
void cj_report_free(cj_report *report);

#endif
