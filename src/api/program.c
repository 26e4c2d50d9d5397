/* Entry points for programs. */
#include "api/checks.h"
#include "engine/lookup.h"
#include "program/bindings.h"

cj_status cj_program_create(cj_program **program, cj_engine *engine, const cj_program_desc *desc) {
    CJ_NEED(program);
    *program = NULL;
    CJ_NEED(engine);
    CJ_NEED(desc);
    CJ_CHECK_STRUCT(desc, cj_program_desc);
    if (desc->sizing != CJ_SIZING_EXACT || (unsigned)desc->home > CJ_HOME_PARAMS)
        return cj_fail(CJ_ERROR_INVALID,
                       "the program has a .sizing (%d) or .home (%d) that constjit " PACKAGE_VERSION
                       " does not know",
                       (int)desc->sizing, (int)desc->home);
    return cj_program_new(engine, desc, program);
}

void cj_program_destroy(cj_program *program) {
    if (program)
        cj_program_free(program);
}

cj_status cj_program_kernel(cj_program *program, const char *name, cj_kernel **kernel) {
    CJ_NEED(kernel);
    *kernel = NULL;
    CJ_NEED(program);
    return cj_blame(program, cj_lookup_kernel(program, name, kernel));
}

static cj_status set(cj_program *program, const cj_binding *bindings, size_t count) {
    CJ_TRY(cj_check_binding_list(bindings, count));
    if (count == 0)
        return CJ_OK;
    cj_value values[count];
    CJ_TRY(cj_values_from_bindings(bindings, count, program->home, false, values));
    const uint64_t generation = atomic_fetch_add(&program->generation, 1) + 1;
    for (size_t i = 0; i < count; i++)
        values[i].generation = generation;
    CJ_TRY(cj_lookup_and_check_values(program, values, count));
    return cj_program_store(program, values, count);
}

cj_status cj_program_set(cj_program *program, const cj_binding *bindings, size_t count) {
    CJ_NEED(program);
    return cj_blame(program, set(program, bindings, count));
}
