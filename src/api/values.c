/* Entry points for shared values. */
#include "api/checks.h"
#include "program/program.h"

cj_status cj_values_create(cj_values **values, const cj_binding *bindings, size_t count) {
    CJ_NEED(values);
    *values = NULL;
    CJ_TRY(cj_check_binding_list(bindings, count));
    return cj_set_new(bindings, count, values);
}

cj_values *cj_values_retain(cj_values *values) {
    if (values)
        atomic_fetch_add(&values->references, 1);
    return values;
}

void cj_values_destroy(cj_values *values) {
    if (values)
        cj_set_release(values);
}
