#include "program/shared.h"

#include <stdlib.h>
#include <string.h>

#include "base/base.h"
#include "core/core.h"

static cj_status fill(cj_arena *scratch, const cj_binding *bindings, size_t count,
                      cj_values *shared) {
    cj_value *const values = cj_arena_alloc(scratch, count, sizeof *values);
    if (!values)
        return cj_fail_memory();
    CJ_TRY(cj_read_bindings(bindings, count, CJ_FROM_SET, false, values));
    cj_map seen = {0};
    for (uint32_t i = 0; i < count; i++) {
        CJ_TRY(cj_check_name("constant", values[i].name));
        if (values[i].on_device)
            return cj_fail(CJ_ERROR_UNSUPPORTED,
                           "\"%s\" is in device memory, and a cj_values belongs to no GPU; bind it "
                           "in the launch, or store it with cj_program_set",
                           values[i].name);
        const size_t length = strlen(values[i].name);
        if (cj_map_find(&seen, values[i].name, length) != CJ_NONE)
            return cj_fail(CJ_ERROR_INVALID, "constant \"%s\" is bound twice in one call; keep one",
                           values[i].name);
        CJ_TRY(cj_map_add(&seen, scratch, values[i].name, length, i));
        values[i].id = i;
        values[i].name = cj_arena_string(&shared->names, values[i].name, length);
        if (!values[i].name)
            return cj_fail_memory();
    }
    return cj_stored_update(NULL, values, count, &shared->set);
}

cj_status cj_shared_new(const cj_binding *bindings, size_t count, cj_values **values) {
    cj_values *const made = calloc(1, sizeof *made);
    if (!made)
        return cj_fail_memory();
    atomic_init(&made->references, 1);
    cj_arena scratch = {0};
    const cj_status status = fill(&scratch, bindings, count, made);
    cj_arena_free(&scratch);
    if (status == CJ_OK)
        *values = made;
    else
        cj_shared_release(made);
    return status;
}

void cj_shared_release(cj_values *values) {
    if (atomic_fetch_sub(&values->references, 1) != 1)
        return;
    cj_stored_release(values->set);
    cj_arena_free(&values->names);
    free(values);
}
