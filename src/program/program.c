/* A program's lifetime, and its catalogue's on disk. */
#include <stdio.h>

#include "program/internal.h"

/* Scalars are stored from the start, so every compile has a value for each. */
static cj_status declare_scalars(cj_program *program, const cj_binding *bindings, size_t count) {
    if (count == 0)
        return CJ_OK;
    if (program->source.is_ptx)
        return cj_fail(CJ_ERROR_UNSUPPORTED,
                       "PTX and binaries are compiled already, so they take no scalars");
    CJ_LIST(cj_value, values, count);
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
    program->catalog.scalar_count = (uint32_t)count;
    program->catalog.types_vary = true;
    return cj_program_store(program, values, count);
}

static cj_entry_id files_entry(const cj_program *program) {
    return (cj_entry_id){cj_files_key(&program->source, &program->target), program->history.nvcc};
}

/* An entry from nvcc counts only while the files that nvcc read are as they were. */
static cj_status load_files(cj_program *program) {
    size_t size = 0;
    CJ_TRY(cj_history_identify_nvcc(&program->history, &program->source));
    const char *const files =
        cj_cache_read(&program->backend->cache, &program->arena, files_entry(program), &size);
    CJ_TRY(files && size > 0 && files[size - 1] == '\0'
               ? cj_history_add_files(&program->history, files)
               : CJ_OK);
    program->saved_toolchain = program->history.toolchain;
    return CJ_OK;
}

static void save_files(cj_program *program) {
    cj_history *const history = &program->history;
    cj_cache *const cache = &program->backend->cache;
    pthread_mutex_lock(&history->lock);
    char *const files = history->files_read ? strdup(history->files_read) : NULL;
    const uint64_t toolchain = history->toolchain;
    pthread_mutex_unlock(&history->lock);
    if (files &&
        (toolchain != program->saved_toolchain || !cj_cache_touch(cache, files_entry(program))))
        cj_cache_write(cache, files_entry(program), files, strlen(files) + 1);
    program->saved_toolchain = files ? toolchain : 0;
    free(files);
}

static cj_status load_manifest(cj_program *program) {
    if (program->source.compiler == CJ_COMPILER_NVCC && !program->source.is_ptx)
        CJ_TRY(load_files(program));
    const cj_kept *const scalars = program->stored;
    cj_request request;
    CJ_TRY(cj_request_for_values(&program->arena, program, NULL, scalars ? scalars->values : NULL,
                                 cj_kept_count(scalars), &request));
    size_t size = 0;
    bool taken = false;
    const cj_cache *const cache = &program->backend->cache;
    const cj_entry_id id = cj_entry_for(&request, cj_manifest_key(&request));
    const char *const own = cj_cache_read(cache, &program->arena, id, &size);
    const char *const bytes =
        own ? own : cj_cache_read_fallback(cache, request.target, &program->arena, id, &size);
    CJ_TRY(bytes ? cj_manifest_read(&program->catalog, bytes, size, &taken) : CJ_OK);
    /* What another compiler or generator found must not be saved in this one's name. */
    program->manifest_key = taken && !own ? (cj_digest){0} : id.key;
    program->manifest_hash = taken ? cj_hash(bytes, size) : 0;
    for (cj_kernel *kernel = program->catalog.kernels; kernel; kernel = kernel->next)
        kernel->program = program;
    return CJ_OK;
}

void cj_save_manifest(cj_program *program) {
    cj_cache *const cache = &program->backend->cache;
    if (!cache->folder || !cj_cache_takes(cache, &program->source) ||
        (program->manifest_key.high | program->manifest_key.low) == 0)
        return;
    save_files(program);
    const cj_entry_id id = {program->manifest_key, program->history.toolchain};
    cj_arena arena = {0};
    cj_text out = {.arena = &arena};
    pthread_mutex_lock(&program->lock);
    cj_manifest_write(&out, &program->catalog);
    pthread_mutex_unlock(&program->lock);
    const uint64_t hash = out.failed ? 0 : cj_hash(out.data, out.length);
    /* No image is of use without it, so it must not be the first to go. */
    if (!out.failed && (hash != program->manifest_hash || !cj_cache_touch(cache, id)))
        cj_cache_write(cache, id, out.data, out.length);
    program->manifest_hash = hash;
    cj_arena_free(&arena);
}

cj_status cj_lock_checks(cj_program *program) {
    return cj_lock_or_stop(&program->check_lock, &program->backend->isolation.interrupt);
}

void cj_lock_and_save_manifest(cj_program *program) {
    pthread_mutex_lock(&program->check_lock);
    cj_save_manifest(program);
    pthread_mutex_unlock(&program->check_lock);
}

cj_status cj_program_open(cj_program *program, cj_backend *backend, const cj_program_desc *desc) {
    program->backend = backend;
    program->sizing = desc->sizing;
    pthread_mutex_init(&program->check_lock, NULL);
    pthread_mutex_init(&program->set_lock, NULL);
    pthread_mutex_init(&program->lock, NULL);
    pthread_mutex_init(&program->history.lock, NULL);
    program->variables = cj_variable_store_new(&backend->gpu);
    if (!program->variables)
        return cj_fail_memory();
    CJ_TRY(cj_source_copy(&program->arena, desc, backend->target.arch, &program->source));
    program->home = program->source.checked ? CJ_HOME_AUTO : desc->home;
    program->target = backend->target;
    if (program->source.arch_suffix)
        (void)snprintf(program->target.name, sizeof program->target.name, "sm_%d%c",
                       backend->target.arch, program->source.arch_suffix);
    CJ_TRY(declare_scalars(program, desc->scalars, desc->scalar_count));
    return program->source.cacheable ? load_manifest(program) : CJ_OK;
}

void cj_program_close(cj_program *program) {
    cj_variable_store_release(program->variables);
    cj_kept_release(program->stored);
    if (program->backend->has_gpu)
        cj_gpu_trim(&program->backend->gpu);
    cj_arena_free(&program->catalog.arena);
    cj_history_close(&program->history);
    cj_arena_free(&program->arena);
    pthread_mutex_destroy(&program->lock);
    pthread_mutex_destroy(&program->set_lock);
    pthread_mutex_destroy(&program->check_lock);
}

cj_status cj_program_request(cj_arena *arena, cj_program *program, const char *kernel,
                             const cj_spec *spec, const cj_value *values, cj_request *request) {
    const char **const names = cj_arena_alloc(arena, spec->count, sizeof *names);
    if (!names)
        return cj_fail_memory();
    pthread_mutex_lock(&program->lock);
    for (uint32_t i = 0; i < spec->count; i++)
        names[i] = values ? values[i].name : program->catalog.entries[spec->tables[i].id].name;
    pthread_mutex_unlock(&program->lock);
    *request = (cj_request){.source = &program->source,
                            .history = &program->history,
                            .target = &program->target,
                            .logger = &program->backend->logger,
                            .kernel = kernel,
                            .spec = spec,
                            .names = names,
                            .values = values};
    return CJ_OK;
}

cj_status cj_request_for_values(cj_arena *arena, cj_program *program, const char *kernel,
                                const cj_value *values, size_t count, cj_request *request) {
    cj_spec *const spec = cj_arena_alloc(arena, 1, cj_spec_bytes(count));
    if (!spec)
        return cj_fail_memory();
    cj_spec_describe(spec, values, count, CJ_LENGTH_EXACT);
    return cj_program_request(arena, program, kernel, spec, values, request);
}

cj_status cj_program_store(cj_program *program, const cj_value *values, size_t count) {
    cj_kept *const old = program->stored;
    cj_kept *updated = NULL;
    if (old && values[0].scalar)
        program->scalars_changed = true;
    CJ_TRY(cj_kept_update(old, values, count, &updated));
    pthread_mutex_lock(&program->lock);
    program->stored = updated;
    pthread_mutex_unlock(&program->lock);
    cj_kept_release(old);
    return CJ_OK;
}
