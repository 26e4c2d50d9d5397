#include "engine/variables.h"

#include "base/hash.h"
#include "engine/lookup.h"
#include "gpu/memory.h"

/* The PTX does not say, and asking may take a compile, so this is left until it matters. */
static bool is_const(cj_program *program, const char *name) {
    cj_value question = {.name = name, .name_only = true};
    cj_catalog_entry entry;
    return cj_lookup_entries(program, &question, 1, false, &entry) == CJ_OK && entry.type.read_only;
}

/* The compiler folds a function's static away at shapes where nothing writes it. */
static cj_status check_statics(cj_kernel *kernel, const cj_image *image) {
    uint64_t known = 0;
    const uint64_t found = image->statics_hash | 1;
    if (atomic_compare_exchange_strong(&kernel->statics, &known, found) || known == found)
        return CJ_OK;
    return cj_fail(CJ_ERROR_UNSUPPORTED,
                   "kernel \"%s\" writes a function's static variable at some shapes only, so that "
                   "cannot keep one value; declare it __device__, at namespace scope",
                   kernel->name);
}

cj_status cj_variables_check(cj_kernel *kernel, const cj_image *image) {
    const cj_image_variable *const variables = cj_image_at(image, image->variables);
    for (uint32_t i = 0; i < image->variable_count; i++) {
        const char *const name = cj_image_at(image, variables[i].name);
        if (variables[i].obstacle && variables[i].writable && !is_const(kernel->program, name))
            return cj_fail(CJ_ERROR_UNSUPPORTED,
                           "__device__ variable \"%s\" may be written, but cannot have one value "
                           "for all launches: %s; declare it const, or set pointers in a kernel",
                           name, (const char *)cj_image_at(image, variables[i].obstacle));
    }
    return CJ_OK;
}

static cj_status attach(cj_program *program, const cj_image *image,
                        const cj_image_variable *variable, CUdeviceptr *address) {
    cj_declaration declared = {.name = cj_image_at(image, variable->name),
                               .key = cj_image_at(image, variable->key),
                               .bytes = variable->bytes,
                               .initial =
                                   variable->initial ? cj_image_at(image, variable->initial) : NULL,
                               .initial_hash = variable->initial_hash,
                               .writable = variable->writable};
    const cj_status status = cj_state_address(program->state, &declared, address);
    if (status != CJ_ERROR_UNSUPPORTED)
        return status;
    declared.constant = is_const(program, declared.name);
    return cj_state_address(program->state, &declared, address);
}

cj_status cj_variables_attach(cj_kernel *kernel, const cj_image *image, CUdeviceptr *addresses) {
    const cj_image_variable *const variables = cj_image_at(image, image->variables);
    CJ_TRY(cj_variables_check(kernel, image));
    CJ_TRY(check_statics(kernel, image));
    for (uint32_t i = 0; i < image->pointer_count - image->global_count; i++)
        CJ_TRY(attach(kernel->program, image, &variables[i], &addresses[i]));
    return CJ_OK;
}

cj_status cj_variable_address(cj_program *program, const cj_catalog_entry *entry, bool writes,
                              void **address) {
    CJ_TRY(cj_engine_need_gpu(program->engine));
    if (entry->type.whole_only)
        return cj_fail(CJ_ERROR_UNSUPPORTED,
                       "__device__ variable \"%s\" has an address in its initialiser, so each "
                       "module has its own; set pointers in a kernel instead",
                       entry->name);
    const size_t bytes = entry->type.capacity;
    const cj_declaration declared = {.name = entry->name,
                                     .key = entry->key,
                                     .bytes = bytes,
                                     .initial = entry->initial,
                                     .initial_hash =
                                         entry->initial ? cj_hash(entry->initial, bytes) : 0,
                                     .writable = writes,
                                     .constant = entry->type.read_only};
    CUdeviceptr found = 0;
    CJ_TRY(cj_state_address(program->state, &declared, &found));
    memcpy(address, &found, sizeof *address);
    return CJ_OK;
}

cj_status cj_variable_read(cj_program *program, const cj_catalog_entry *entry, void *out,
                           size_t bytes) {
    void *address = NULL;
    CJ_TRY(cj_variable_address(program, entry, false, &address));
    return cj_gpu_read_when_idle(&program->engine->gpu, out, address, bytes);
}

cj_status cj_variable_write(cj_program *program, const cj_catalog_entry *entry, size_t offset,
                            const void *data, size_t bytes) {
    void *address = NULL;
    CJ_TRY(cj_variable_address(program, entry, true, &address));
    return cj_gpu_write_when_idle(&program->engine->gpu, (char *)address + offset, data, bytes);
}
