/* Finds a program's kernels, by surveying its source once. */
#include "program/internal.h"

static cj_kernel *find_kernel(const cj_program *program, const char *name) {
    cj_kernel *kernel = program->catalog.kernels;
    while (kernel && strcmp(kernel->name, name) != 0)
        kernel = kernel->next;
    return kernel;
}

/* For each symbol, whether the kernel may read it or its length. Through a pointer, it may call any
 * function. */
static cj_status find_used(cj_arena *arena, const cj_ptx *ptx, uint32_t kernel, bool **used) {
    cj_size_symbol *sizes = NULL;
    bool calls_pointer = false;
    CJ_TRY(cj_ptx_reach(arena, ptx, kernel, used));
    for (uint32_t i = 0; i < ptx->symbol_count; i++)
        calls_pointer |= (*used)[i] && ptx->symbols[i].function.calls_pointer;
    if (calls_pointer)
        memset(*used, true, ptx->symbol_count);
    CJ_TRY(cj_find_sizes(arena, ptx, &sizes));
    for (uint32_t i = 0; i < ptx->symbol_count; i++)
        if ((*used)[i] && sizes[i].array != CJ_NONE)
            (*used)[sizes[i].array] = true;
    return CJ_OK;
}

static void note_ignored(cj_arena *arena, cj_catalog *catalog, const cj_ptx *ptx, const bool *used,
                         cj_kernel *kernel) {
    bool *const ignores = cj_arena_alloc(&catalog->arena, catalog->count, sizeof *ignores);
    kernel->ignores = ignores;
    kernel->ignores_count = ignores ? catalog->count : 0;
    /* Two symbols may have one name, so those that are used have the last word. */
    for (int pass = 0; ignores && pass < 2; pass++)
        for (uint32_t i = 0; i < ptx->symbol_count; i++) {
            if (ptx->symbols[i].kind != CJ_SYMBOL_CONSTANT || used[i] != pass)
                continue;
            const cj_catalog_entry *const entry =
                cj_catalog_find(catalog, cj_symbol_label(arena, &ptx->symbols[i]));
            if (entry)
                ignores[entry - catalog->entries] = !used[i];
        }
}

/* `unit` is null for a kernel that no compile has shown. */
static cj_status add_kernel(cj_program *program, const char *name, const cj_unit *unit,
                            uint32_t symbol) {
    cj_catalog *const catalog = &program->catalog;
    if (find_kernel(program, name))
        return CJ_OK;
    /* With no length known and no scalar, the code is that for all lengths, so it shows all uses.
     */
    const bool shows_uses =
        unit && !cj_stood_in(unit) && !unit->cubin.data && catalog->scalar_count == 0;
    cj_arena scratch = {0};
    bool *used = NULL;
    const cj_status status = shows_uses ? find_used(&scratch, &unit->ptx, symbol, &used) : CJ_OK;
    pthread_mutex_lock(&program->lock);
    const char *const copy = cj_arena_string(&catalog->arena, name, strlen(name));
    cj_kernel *const kernel = copy && status == CJ_OK ? cj_catalog_new_kernel(catalog, copy) : NULL;
    if (kernel) {
        if (shows_uses)
            note_ignored(&scratch, catalog, &unit->ptx, used, kernel);
        kernel->program = program;
        kernel->next = catalog->kernels;
        catalog->kernels = kernel;
    }
    pthread_mutex_unlock(&program->lock);
    cj_arena_free(&scratch);
    return kernel ? CJ_OK : cj_fail_memory();
}

/* One compile shows all kernels that have plain names, which saves a compile for each. */
static cj_status add_kernels(cj_arena *arena, cj_program *program, const cj_unit *unit) {
    program->catalog.kernel_count = 0;
    for (uint32_t i = 0; i < unit->ptx.symbol_count; i++) {
        const cj_symbol *const symbol = &unit->ptx.symbols[i];
        if (symbol->kind != CJ_SYMBOL_KERNEL || !symbol->function.body)
            continue;
        program->catalog.kernel_count++;
        const char *name = NULL;
        CJ_TRY(cj_demangle(arena, symbol->name, &name));
        if (name || program->source.is_ptx)
            CJ_TRY(add_kernel(program, name ? name : symbol->name, unit, i));
    }
    program->catalog.listed_kernels = program->catalog.kernels;
    program->catalog.surveyed = true;
    program->catalog.surveyed_late = program->scalars_changed;
    return CJ_OK;
}

static cj_status survey(cj_program *program, const char *name) {
    cj_arena arena = {0};
    cj_unit unit;
    cj_status status = cj_check_program(&arena, program, name, NULL, 0, &unit);
    if (status == CJ_ERROR_UNBOUND || (status == CJ_OK && cj_stood_in(&unit)))
        program->catalog.needs_lengths = true;
    if (status == CJ_OK && !program->catalog.surveyed)
        status = add_kernels(&arena, program, &unit);
    /* A source that compiles only at its real lengths is checked by the first launch instead. So is
     * one with no compiler, where the disk cache may have a kernel that its manifest lacks. */
    if (name && (status == CJ_OK || status == CJ_ERROR_UNBOUND ||
                 (status == CJ_ERROR_UNAVAILABLE && program->catalog.surveyed)))
        status = add_kernel(program, name, status == CJ_OK ? &unit : NULL, unit.probes.kernel);
    cj_arena_free(&arena);
    if (status == CJ_ERROR_UNAVAILABLE && cj_cache_is_refused(&program->backend->cache))
        cj_error_append("\nAlso, " CJ_CACHE_REFUSAL ".", program->backend->cache.folder);
    if (status == CJ_OK && cj_nvrtc_if_open())
        cj_save_manifest(program);
    return status;
}

cj_status cj_survey(cj_program *program) {
    return program->catalog.surveyed ? CJ_OK : survey(program, NULL);
}

static cj_status find_only_kernel(cj_program *program, cj_kernel **kernel) {
    CJ_TRY(cj_survey(program));
    if (program->catalog.kernel_count == 1 && program->catalog.listed_kernels) {
        *kernel = program->catalog.listed_kernels;
        return CJ_OK;
    }
    if (!program->catalog.kernels)
        return cj_fail(
            CJ_ERROR_NOT_FOUND,
            "no kernel; define a __global__ function, or name a template with its arguments");
    cj_error_start("there are several kernels; name one of");
    for (const cj_kernel *known = program->catalog.kernels; known; known = known->next)
        cj_error_append(" \"%s\",", known->name);
    cj_error_append(" or a template with its arguments");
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
    CJ_TRY(cj_lock_checks(program));
    const cj_status status =
        name ? find_named_kernel(program, name, kernel) : find_only_kernel(program, kernel);
    pthread_mutex_unlock(&program->check_lock);
    return status == CJ_OK && *kernel && program->sizing == CJ_SIZING_ADAPTIVE
               ? cj_settle_lengths(*kernel)
               : status;
}

/* ---- Which kernels of a source need its lengths as constant expressions ---- */

enum { NEEDS_THEM = 1, DOES_WITHOUT = 2 };

static uint32_t recall_lengths(const cj_kernel *kernel) {
    cj_program *const program = kernel->program;
    if (!program->catalog.needs_lengths)
        return DOES_WITHOUT;
    pthread_mutex_lock(&program->lock);
    const uint32_t answer = cj_memo_find(&program->catalog.answers,
                                         cj_question(CJ_ASK_KERNELS_LENGTHS, kernel->name, 0));
    pthread_mutex_unlock(&program->lock);
    return answer;
}

bool cj_kernel_needs_lengths(const cj_kernel *kernel) {
    return recall_lengths(kernel) != DOES_WITHOUT;
}

static cj_status ask_lengths(cj_arena *arena, const cj_kernel *kernel, const cj_kept *stored) {
    cj_program *const program = kernel->program;
    cj_request request;
    bool needs = true;
    /* The scalars come first. */
    CJ_TRY(cj_request_for_values(arena, program, kernel->name, stored ? stored->values : NULL,
                                 program->catalog.scalar_count, &request));
    CJ_TRY(cj_needs_lengths(arena, &request, &needs));
    atomic_fetch_add(&program->backend->checks, 1);
    pthread_mutex_lock(&program->lock);
    const cj_status status = cj_memo_add(&program->catalog.answers, &program->catalog.arena,
                                         cj_question(CJ_ASK_KERNELS_LENGTHS, kernel->name, 0),
                                         needs ? NEEDS_THEM : DOES_WITHOUT);
    pthread_mutex_unlock(&program->lock);
    cj_lock_and_save_manifest(program);
    return status;
}

cj_status cj_settle_lengths(cj_kernel *kernel) {
    if (recall_lengths(kernel) != 0)
        return CJ_OK;
    cj_arena arena = {0};
    cj_kept *const stored = cj_program_stored(kernel->program);
    const cj_status status = ask_lengths(&arena, kernel, stored);
    cj_kept_release(stored);
    cj_arena_free(&arena);
    /* With no compiler, the disk cache may have its exact variants. */
    return status == CJ_ERROR_UNAVAILABLE ? CJ_OK : status;
}
