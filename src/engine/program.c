#include "engine/program.h"

#include <stdlib.h>

#include "base/base.h"
#include "core/core.h"
#include "engine/manifest.h"
#include "source/source.h"

/* Scalars are stored from the start, so every compile has a value for each. */
static cj_status declare_scalars(cj_program *program, const cj_binding *bindings, size_t count) {
    if (count == 0)
        return CJ_OK;
    if (program->source.is_ptx)
        return cj_fail(CJ_ERROR_UNSUPPORTED, "PTX is compiled already, so it takes no scalars");
    cj_value values[count];
    CJ_TRY(cj_read_bindings(bindings, count, CJ_FROM_PROGRAM, false, values));
    for (size_t i = 0; i < count; i++) {
        if (!values[i].scalar || !*values[i].name ||
            values[i].name[cj_identifier_length(values[i].name)])
            return cj_fail(
                CJ_ERROR_INVALID,
                "\"%.200s\" in .scalars must be a CJ_SCALAR, with a plain identifier for its name",
                values[i].name);
        cj_catalog_entry *entry = NULL;
        CJ_TRY(cj_catalog_intern(&program->catalog, values[i].name, &entry));
        *entry = (cj_catalog_entry){.name = entry->name,
                                    .scalar = true,
                                    .type_name = "",
                                    .type = {.element = values[i].element,
                                             .scalar = values[i].element,
                                             .capacity = values[i].bytes}};
        CJ_TRY(cj_catalog_identify(&program->catalog, &values[i]));
    }
    CJ_TRY(cj_sort_values(values, &count));
    program->scalar_count = (uint32_t)count;
    program->types_vary = true;
    return cj_program_store(program, values, count);
}

cj_status cj_program_new(cj_engine *engine, const cj_program_desc *desc, cj_program **program) {
    cj_program *const made = calloc(1, sizeof *made);
    if (!made)
        return cj_fail_memory();
    made->engine = cj_engine_retain(engine);
    made->home = desc->home;
    made->sizing = desc->sizing;
    pthread_mutex_init(&made->check_lock, NULL);
    pthread_mutex_init(&made->set_lock, NULL);
    pthread_mutex_init(&made->lock, NULL);
    made->state = cj_variable_store_new(&engine->gpu);
    cj_status status =
        made->state ? cj_source_copy(&made->arena, desc, &made->source) : cj_fail_memory();
    if (status == CJ_OK)
        status = declare_scalars(made, desc->scalars, desc->scalar_count);
    if (status == CJ_OK)
        status = cj_manifest_load(made);
    if (status == CJ_OK && made->sizing == CJ_SIZING_ADAPTIVE)
        status = cj_shapes_reserve(&engine->shapes);
    if (status == CJ_OK)
        *program = made;
    else
        cj_program_free(made);
    return status;
}

void cj_program_free(cj_program *program) {
    cj_engine *const engine = program->engine;
    cj_workers_cancel(program);
    if (program->sizing == CJ_SIZING_ADAPTIVE)
        cj_shapes_forget(&engine->shapes, &engine->gpu, program);
    cj_table_remove_program(&engine->table, program);
    cj_variable_store_release(program->state);
    cj_stored_release(program->stored);
    if (engine->has_gpu)
        cj_gpu_trim(&engine->gpu);
    cj_arena_free(&program->catalog.arena);
    cj_arena_free(&program->first.arena);
    cj_arena_free(&program->arena);
    pthread_mutex_destroy(&program->lock);
    pthread_mutex_destroy(&program->set_lock);
    pthread_mutex_destroy(&program->check_lock);
    free(program);
    cj_engine_release(engine);
}

cj_request cj_program_request(const cj_program *program, const char *kernel, const cj_value *values,
                              size_t count) {
    return (cj_request){.source = &program->source,
                        .target = &program->engine->target,
                        .logger = &program->engine->logger,
                        .kernel = kernel,
                        .values = values,
                        .value_count = count,
                        .home = program->home};
}

cj_status cj_program_store(cj_program *program, const cj_value *values, size_t count) {
    cj_stored *const old = program->stored;
    cj_stored *updated = NULL;
    if (old && values[0].scalar)
        program->scalars_changed = true;
    CJ_TRY(cj_stored_update(old, values, count, &updated));
    pthread_mutex_lock(&program->lock);
    program->stored = updated;
    pthread_mutex_unlock(&program->lock);
    cj_stored_release(old);
    return CJ_OK;
}
