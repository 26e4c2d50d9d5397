#include "engine/kernels.h"

#include "base/base.h"
#include "compile/compile.h"
#include "cuda/cuda.h"
#include "engine/first.h"
#include "engine/lookup.h"
#include "engine/manifest.h"
#include "ptx/ptx.h"

static cj_kernel *find_kernel(const cj_program *program, const char *name) {
    cj_kernel *kernel = program->kernels;
    while (kernel && strcmp(kernel->name, name) != 0)
        kernel = kernel->next;
    return kernel;
}

/* With no length known and no scalar, the code is that for all lengths, so it shows all uses. */
static cj_status find_ignored(cj_arena *arena, cj_kernel *kernel, const cj_unit *unit,
                              uint32_t symbol) {
    cj_program *const program = kernel->program;
    if (unit->stood_in || program->scalar_count > 0)
        return CJ_OK;
    bool *reached = NULL;
    cj_size_symbol *sizes = NULL;
    CJ_TRY(cj_ptx_reach(arena, &unit->ptx, symbol, &reached));
    CJ_TRY(cj_find_sizes(arena, &unit->ptx, &sizes));
    for (uint32_t i = 0; i < unit->ptx.symbol_count; i++)
        if (reached[i] && sizes[i].array != CJ_NONE)
            reached[sizes[i].array] = true;
    pthread_mutex_lock(&program->lock);
    bool *const ignores = cj_arena_alloc(&program->arena, program->catalog.count, sizeof *ignores);
    kernel->ignores = ignores;
    kernel->ignores_count = ignores ? program->catalog.count : 0;
    /* Two symbols may share a name, so those that are reached have the last word. */
    for (int pass = 0; ignores && pass < 2; pass++)
        for (uint32_t i = 0; i < unit->ptx.symbol_count; i++) {
            if (unit->ptx.symbols[i].kind != CJ_SYMBOL_CONSTANT || reached[i] != pass)
                continue;
            const cj_catalog_entry *const entry =
                cj_catalog_find(&program->catalog, cj_symbol_label(arena, &unit->ptx.symbols[i]));
            if (entry)
                ignores[entry - program->catalog.entries] = !reached[i];
        }
    pthread_mutex_unlock(&program->lock);
    return CJ_OK;
}

/* `unit` is null for a kernel that no compile has shown. */
static cj_status add_kernel(cj_program *program, const char *name, const cj_unit *unit,
                            uint32_t symbol) {
    if (find_kernel(program, name))
        return CJ_OK;
    cj_kernel *const kernel = cj_arena_alloc(&program->arena, 1, sizeof *kernel);
    const char *const copy = cj_arena_string(&program->arena, name, strlen(name));
    if (!kernel || !copy)
        return cj_fail_memory();
    kernel->program = program;
    kernel->name = copy;
    cj_arena scratch = {0};
    const cj_status status = unit ? find_ignored(&scratch, kernel, unit, symbol) : CJ_OK;
    cj_arena_free(&scratch);
    CJ_TRY(status);
    kernel->next = program->kernels;
    program->kernels = kernel;
    return CJ_OK;
}

/* One compile shows all kernels that have plain names, which saves a compile for each. */
static cj_status add_kernels(cj_arena *arena, cj_program *program, const cj_unit *unit) {
    program->entry_count = 0;
    for (uint32_t i = 0; i < unit->ptx.symbol_count; i++) {
        const cj_symbol *const symbol = &unit->ptx.symbols[i];
        if (symbol->kind != CJ_SYMBOL_KERNEL || !symbol->function.body)
            continue;
        program->entry_count++;
        const char *name = NULL;
        CJ_TRY(cj_demangle(arena, symbol->name, &name));
        if (name || program->source.is_ptx)
            CJ_TRY(add_kernel(program, name ? name : symbol->name, unit, i));
    }
    program->listed_kernels = program->kernels;
    program->surveyed = true;
    program->surveyed_late = program->scalars_changed;
    return CJ_OK;
}

static cj_status survey(cj_program *program, const char *name) {
    cj_arena arena = {0};
    cj_unit unit;
    cj_status status = cj_make_first_unit(program, name, &unit)
                           ? CJ_OK
                           : cj_check_program(&arena, program, name, NULL, 0, &unit);
    if (status == CJ_ERROR_UNBOUND || (status == CJ_OK && unit.stood_in))
        program->needs_lengths = true;
    if (status == CJ_OK && !program->surveyed)
        status = add_kernels(&arena, program, &unit);
    /* A source that compiles only at its real lengths is checked by the first launch instead. So is
     * one with no compiler, where the disk cache may have a kernel that its manifest lacks. */
    if (name && (status == CJ_OK || status == CJ_ERROR_UNBOUND ||
                 (status == CJ_ERROR_UNAVAILABLE && program->surveyed)))
        status = add_kernel(program, name, status == CJ_OK ? &unit : NULL, unit.probes.kernel);
    cj_arena_free(&arena);
    if (status == CJ_ERROR_UNAVAILABLE && cj_cache_is_refused(&program->engine->cache))
        cj_error_append("\nAlso, " CJ_CACHE_REFUSAL ".", program->engine->cache.folder);
    if (status == CJ_OK && cj_nvrtc_if_open())
        cj_manifest_save(program);
    return status;
}

cj_status cj_survey(cj_program *program) {
    return program->surveyed ? CJ_OK : survey(program, NULL);
}

static cj_status find_only_kernel(cj_program *program, cj_kernel **kernel) {
    CJ_TRY(cj_survey(program));
    if (program->entry_count == 1 && program->listed_kernels) {
        *kernel = program->listed_kernels;
        return CJ_OK;
    }
    if (!program->kernels)
        return cj_fail(
            CJ_ERROR_NOT_FOUND,
            "no kernel; define a __global__ function, or name a template with its arguments");
    cj_error_start("there are several kernels; name one of");
    for (const cj_kernel *known = program->kernels; known; known = known->next)
        cj_error_append(" \"%s\"%s", known->name, known->next ? "," : "");
    return CJ_ERROR_NOT_FOUND;
}

static cj_status find_named_kernel(cj_program *program, const char *name, cj_kernel **kernel) {
    CJ_TRY(cj_check_name("kernel", name));
    if (!find_kernel(program, name))
        CJ_TRY(survey(program, name));
    *kernel = find_kernel(program, name);
    return CJ_OK;
}

cj_status cj_lookup_kernel(cj_program *program, const char *name, cj_kernel **kernel) {
    pthread_mutex_lock(&program->check_lock);
    const cj_status status =
        name ? find_named_kernel(program, name, kernel) : find_only_kernel(program, kernel);
    pthread_mutex_unlock(&program->check_lock);
    return status;
}
