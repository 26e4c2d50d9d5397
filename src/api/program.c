/* Entry points for programs and value sets. */
#include <stdlib.h>

#include "api/internal.h"

CJ_MOVABLE(cj_program_create, cj_program **, cj_engine *, const cj_program_desc *);
cj_status cj_program_create(cj_program **program, cj_engine *engine, const cj_program_desc *desc) {
    CJ_NEED(program);
    *program = NULL;
    CJ_NEED(engine);
    CJ_NEED(desc);
    CJ_WIDEN(desc, cj_program_desc);
    if ((unsigned)desc->sizing > CJ_SIZING_ADAPTIVE || !cj_facts_of(desc->home))
        return cj_fail(CJ_ERROR_INVALID,
                       "the program has a .sizing (%d) or .home (%d) that constjit " PACKAGE_VERSION
                       " does not know",
                       (int)desc->sizing, (int)desc->home);
    CJ_TRY(cj_check_binding_list(desc->scalars, desc->scalar_count));
    CJ_NEED_STACK(cj_cold_stack(desc->scalar_count), cj_program_create, program, engine, desc);
    cj_program *const made = calloc(1, sizeof *made);
    if (!made)
        return cj_fail_memory();
    made->engine = cj_engine_retain(engine);
    cj_status status = cj_program_open(made, &engine->backend, desc);
    if (status == CJ_OK && desc->sizing == CJ_SIZING_ADAPTIVE)
        status = cj_tuner_reserve(&engine->tuner);
    if (status == CJ_OK)
        *program = made;
    else
        cj_program_destroy(made);
    return status;
}

static void destroy_again(void *program) {
    cj_program_destroy(program);
}

void cj_program_destroy(cj_program *program) {
    if (!program)
        return;
    CJ_DESTROY_WITH_STACK(destroy_again, program);
    cj_engine *const engine = program->engine;
    cj_workers_cancel(program);
    if (program->sizing == CJ_SIZING_ADAPTIVE)
        cj_tuner_forget(&engine->tuner, program);
    cj_variants_remove(&engine->variants, program);
    cj_program_close(program);
    free(program);
    cj_engine_destroy(engine);
}

CJ_MOVABLE(cj_program_kernel, cj_program *, const char *, cj_kernel **);
cj_status cj_program_kernel(cj_program *program, const char *name, cj_kernel **kernel) {
    CJ_NEED_STACK(CJ_COLD_STACK, cj_program_kernel, program, name, kernel);
    CJ_NEED(kernel);
    *kernel = NULL;
    CJ_NEED(program);
    return cj_blame(program, cj_lookup_kernel(program, name, kernel));
}

CJ_MOVABLE(cj_program_set, cj_program *, const cj_binding *, size_t);
cj_status cj_program_set(cj_program *program, const cj_binding *bindings, size_t count) {
    CJ_NEED_STACK(cj_cold_stack(count), cj_program_set, program, bindings, count);
    CJ_NEED(program);
    const cj_status status = cj_check_binding_list(bindings, count);
    return cj_blame(program, status == CJ_OK ? cj_contents_set(program, bindings, count) : status);
}

CJ_MOVABLE(cj_program_set_part, cj_program *, const cj_binding *, size_t);
cj_status cj_program_set_part(cj_program *program, const cj_binding *part, size_t first) {
    CJ_NEED_STACK(CJ_COLD_STACK, cj_program_set_part, program, part, first);
    CJ_NEED(program);
    CJ_NEED(part);
    return cj_blame(program, cj_contents_patch(program, part, first, false));
}

CJ_MOVABLE(cj_program_fill, cj_program *, const cj_binding *);
cj_status cj_program_fill(cj_program *program, const cj_binding *pattern) {
    CJ_NEED_STACK(CJ_COLD_STACK, cj_program_fill, program, pattern);
    CJ_NEED(program);
    CJ_NEED(pattern);
    return cj_blame(program, cj_contents_patch(program, pattern, 0, true));
}

CJ_MOVABLE(cj_program_get, cj_program *, const char *, void *, size_t);
cj_status cj_program_get(cj_program *program, const char *name, void *out, size_t bytes) {
    CJ_NEED_STACK(CJ_COLD_STACK, cj_program_get, program, name, out, bytes);
    CJ_NEED(program);
    CJ_NEED(name);
    if (bytes > 0)
        CJ_NEED(out);
    return cj_blame(program, cj_contents_get(program, name, out, bytes));
}

CJ_MOVABLE(cj_program_address, cj_program *, const char *, void **, size_t *);
cj_status cj_program_address(cj_program *program, const char *name, void **address, size_t *bytes) {
    CJ_NEED_STACK(CJ_COLD_STACK, cj_program_address, program, name, address, bytes);
    CJ_NEED(program);
    CJ_NEED(name);
    CJ_NEED(address);
    CJ_NEED(bytes);
    return cj_blame(program, cj_contents_address(program, name, address, bytes));
}

CJ_MOVABLE(cj_program_symbol, cj_program *, const char *, cj_symbol_info *);
cj_status cj_program_symbol(cj_program *program, const char *name, cj_symbol_info *info) {
    CJ_NEED_STACK(CJ_COLD_STACK, cj_program_symbol, program, name, info);
    CJ_NEED(program);
    CJ_NEED(name);
    CJ_NEED(info);
    return cj_blame(program, cj_symbols_describe(program, name, info));
}

CJ_MOVABLE(cj_program_symbols, cj_program *, cj_symbol_info *, size_t, size_t *);
cj_status cj_program_symbols(cj_program *program, cj_symbol_info *infos, size_t capacity,
                             size_t *count) {
    CJ_NEED_STACK(CJ_COLD_STACK, cj_program_symbols, program, infos, capacity, count);
    CJ_NEED(count);
    *count = 0;
    CJ_NEED(program);
    if (capacity > 0)
        CJ_NEED(infos);
    return cj_blame(program, cj_symbols_list(program, infos, capacity, count));
}

/* ---- Value sets ---- */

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
