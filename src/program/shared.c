/* The module that a program's kernels share if they take or call functions' addresses, and the
 * variables that lie in it. */
#include <stdlib.h>

#include "program/internal.h"

static int compare_names(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static cj_status add_instance(cj_arena *arena, cj_strings *list, const char *name) {
    return name && strchr(name, '<') ? cj_strings_add(arena, list, name) : CJ_OK;
}

cj_status cj_list_instances(cj_arena *arena, cj_program *program, cj_request *request) {
    const char *own = request->kernel;
    pthread_mutex_lock(&program->lock);
    const cj_kernel *kernel =
        program->has_shared_module ? program->shared_kernels : program->catalog.kernels;
    pthread_mutex_unlock(&program->lock);
    for (; kernel; kernel = kernel->next) {
        own = own && strcmp(own, kernel->name) == 0 ? NULL : own;
        CJ_TRY(add_instance(arena, &request->instances, kernel->name));
    }
    CJ_TRY(add_instance(arena, &request->instances, own));
    if (request->instances.count > 1)
        qsort(request->instances.items, request->instances.count, sizeof(char *), compare_names);
    return CJ_OK;
}

cj_status cj_attach_shared(cj_program *program, const cj_image *image, cj_shared **shared) {
    CJ_TRY(cj_variable_store_share(program->variables, image, shared));
    pthread_mutex_lock(&program->lock);
    if (!program->has_shared_module)
        program->shared_kernels = program->catalog.kernels;
    program->has_shared_module = true;
    pthread_mutex_unlock(&program->lock);
    if (*shared != cj_variable_store_shared(program->variables) &&
        !atomic_exchange(&program->warned_of_modules, true))
        cj_log(&program->backend->logger, CJ_LOG_WARNING,
               "%s: the program needs a second shared module, and a function's address or an "
               "object with virtual functions is good only in the one that made it. Keep scalars, "
               "and lengths that are constant expressions, the same in all launches, and look up "
               "every template kernel before the first",
               program->source.name);
    return CJ_OK;
}

/* Gives its symbol in that image's module, or null. */
static cj_status find_symbol(cj_arena *arena, const cj_image *image, const cj_catalog_entry *entry,
                             const char **symbol) {
    const cj_image_variable *const variables = cj_image_at(image, image->variables);
    *symbol = NULL;
    for (uint32_t i = 0; i < image->variable_count && !*symbol; i++) {
        if (!cj_is_in_shared_module(image, i))
            continue;
        const char *const key = cj_stable_name(arena, cj_image_at(image, variables[i].key));
        if (!key)
            return cj_fail_memory();
        *symbol = strcmp(key, entry->key) == 0 ? cj_image_at(image, variables[i].key) : NULL;
    }
    return CJ_OK;
}

/* With the values that are stored, as no launch has asked for it yet. */
static cj_status compile_module(cj_arena *arena, cj_program *program, const cj_image **image) {
    cj_kept *const stored = cj_program_stored(program);
    cj_request request;
    cj_built built = {0};
    cj_status status = cj_request_for_values(arena, program, NULL, stored ? stored->values : NULL,
                                             cj_kept_count(stored), &request);
    if (status == CJ_OK)
        status = cj_list_instances(arena, program, &request);
    if (status == CJ_OK)
        status = cj_compile(arena, &request, &built);
    cj_kept_release(stored);
    *image = built.image;
    return status;
}

static cj_status find_address(cj_arena *arena, cj_program *program, const cj_catalog_entry *entry,
                              CUdeviceptr *address) {
    cj_shared *shared = cj_variable_store_shared(program->variables);
    const cj_image *image = shared ? cj_shared_image(shared) : NULL;
    const char *symbol = NULL;
    size_t bytes = 0;
    CJ_TRY(image ? CJ_OK : compile_module(arena, program, &image));
    CJ_TRY(find_symbol(arena, image, entry, &symbol));
    if (!symbol)
        return cj_fail(CJ_ERROR_UNSUPPORTED,
                       "__device__ variable \"%s\" has an address in its initialiser, so each "
                       "module has its own; keep an index in it instead",
                       entry->name);
    CJ_TRY(shared ? CJ_OK : cj_attach_shared(program, image, &shared));
    CJ_TRY(cj_shared_address(&program->backend->gpu, shared, symbol, address, &bytes));
    if (bytes != entry->type.capacity)
        return cj_fail(CJ_ERROR_UNSUPPORTED,
                       "the size of __device__ variable \"%s\" depends on the shape; fix it",
                       entry->name);
    return CJ_OK;
}

cj_status cj_shared_variable_address(cj_program *program, const cj_catalog_entry *entry,
                                     void **address) {
    cj_arena arena = {0};
    CUdeviceptr found = 0;
    const cj_status status = find_address(&arena, program, entry, &found);
    cj_arena_free(&arena);
    memcpy(address, &found, sizeof *address);
    return status;
}
