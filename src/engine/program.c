#include "engine/program.h"

#include <stdlib.h>

#include "program/source.h"

cj_status cj_program_new(cj_engine *engine, const cj_program_desc *desc, cj_program **program) {
    cj_program *const made = calloc(1, sizeof *made);
    if (!made)
        return cj_fail_memory();
    const cj_status status = cj_source_copy(&made->arena, desc, &made->source);
    if (status != CJ_OK) {
        cj_arena_free(&made->arena);
        free(made);
        return status;
    }
    made->engine = cj_engine_retain(engine);
    made->home = desc->home;
    pthread_mutex_init(&made->check_lock, NULL);
    pthread_mutex_init(&made->set_lock, NULL);
    pthread_mutex_init(&made->lock, NULL);
    *program = made;
    return CJ_OK;
}

void cj_program_free(cj_program *program) {
    cj_engine *const engine = program->engine;
    cj_table_remove_program(&engine->table, program);
    cj_gpu_drain(&engine->gpu);
    cj_stored_release(program->stored);
    cj_arena_free(&program->catalog.arena);
    cj_arena_free(&program->arena);
    pthread_mutex_destroy(&program->lock);
    pthread_mutex_destroy(&program->set_lock);
    pthread_mutex_destroy(&program->check_lock);
    free(program);
    cj_engine_release(engine);
}

cj_request cj_program_request(const cj_program *program, const char *kernel, const cj_value *values,
                              size_t count) {
    return (cj_request){&program->source,
                        &program->engine->target,
                        &program->engine->logger,
                        kernel,
                        values,
                        count};
}

cj_status cj_program_store(cj_program *program, const cj_value *values, size_t count) {
    pthread_mutex_lock(&program->set_lock);
    cj_stored *const old = program->stored;
    cj_stored *updated = NULL;
    const cj_status status = cj_stored_update(old, values, count, &updated);
    if (status == CJ_OK) {
        pthread_mutex_lock(&program->lock);
        program->stored = updated;
        pthread_mutex_unlock(&program->lock);
        cj_stored_release(old);
    }
    pthread_mutex_unlock(&program->set_lock);
    return status;
}
