/* A program's __device__ variables: one value each, for all its variants and for the host. */
#include "program/internal.h"

/* No probe can name a function's static, so the text must tell. In doubt, it is not const. */
static bool is_const_static(const cj_source *source, const char *symbol) {
    size_t length = 0;
    size_t all = 0;
    size_t constant = 0;
    const char *const name = cj_last_name(symbol, &length);
    cj_scan_statics(source->text, name, length, &all, &constant);
    for (size_t i = 0; i < source->header_count; i++)
        cj_scan_statics(source->headers[i].text, name, length, &all, &constant);
    return all > 0 && constant == all;
}

/* The PTX does not say, and asking may take a compile, so this is left until it matters. */
static bool is_const(cj_program *program, const char *name) {
    if (cj_is_function_static(name))
        return is_const_static(&program->source, name);
    cj_catalog_entry entry;
    return cj_lookup_name(program, name, &entry) == CJ_OK && entry.type.read_only;
}

static cj_status fail_static(const char *symbol) {
    size_t length = 0;
    const char *const name = cj_last_name(symbol, &length);
    return cj_fail(CJ_ERROR_UNSUPPORTED,
                   "a function's static variable%s%.*s%s cannot keep one value, as its compiled "
                   "form differs between shapes; declare it __device__, at namespace scope",
                   length ? " \"" : "", (int)length, name, length ? "\"" : "");
}

/* The compiler folds a function's static away at shapes where nothing writes it. */
static cj_status check_statics(cj_kernel *kernel, const cj_image *image) {
    const cj_image_variable *const variables = cj_image_at(image, image->variables);
    const char *last = "";
    uint64_t found = 1;
    for (uint32_t i = 0; i < image->variable_count; i++) {
        const char *const key = cj_image_at(image, variables[i].key);
        if (variables[i].writable && cj_is_function_static(key) &&
            !is_const(kernel->program, key)) {
            found += 2 * cj_hash(key, strlen(key));
            last = key;
        }
    }
    uint64_t known = 0;
    return atomic_compare_exchange_strong(&kernel->statics, &known, found) || known == found
               ? CJ_OK
               : fail_static(last);
}

cj_status cj_variables_check(cj_kernel *kernel, const cj_image *image) {
    const cj_image_variable *const variables = cj_image_at(image, image->variables);
    for (uint32_t i = 0; i < image->variable_count; i++) {
        const char *name = cj_image_at(image, variables[i].name);
        size_t length = strlen(name);
        if (!variables[i].obstacle || !variables[i].writable || is_const(kernel->program, name))
            continue;
        name = cj_is_function_static(name) ? cj_last_name(name, &length) : name;
        return cj_fail(
            CJ_ERROR_UNSUPPORTED,
            "__device__ variable \"%.*s\" may be written, but cannot have one value "
            "for all launches: %s; declare it const, or keep indices instead of addresses",
            (int)length, name, (const char *)cj_image_at(image, variables[i].obstacle));
    }
    return CJ_OK;
}

static cj_status attach(cj_program *program, const cj_image *image,
                        const cj_image_variable *variable, cj_variable_storage **storage) {
    cj_declaration declared = {.name = cj_image_at(image, variable->name),
                               .key = cj_image_at(image, variable->key),
                               .bytes = variable->bytes,
                               .initial =
                                   variable->initial ? cj_image_at(image, variable->initial) : NULL,
                               .meaning = variable->meaning,
                               .writable = variable->writable};
    if (strcmp(declared.key, CJ_FAULTS_NAME) == 0)
        return cj_gpu_use_faults(&program->backend->gpu, storage);
    cj_status status = cj_variable_store_use(program->variables, &declared, storage);
    if (status != CJ_ERROR_UNSUPPORTED)
        return status;
    declared.constant = is_const(program, declared.name);
    status = cj_variable_store_use(program->variables, &declared, storage);
    return status == CJ_ERROR_UNSUPPORTED && cj_is_function_static(declared.key)
               ? fail_static(declared.key)
               : status;
}

/* A second module has its own copy of each variable that lies in it. So the host may write those,
 * or there may be copies, whichever comes first. */
enum { UNDECIDED, HOST_WRITES, COPIED };

static bool may_be(cj_program *program, int wanted) {
    int found = UNDECIDED;
    return atomic_compare_exchange_strong(&program->module_variables, &found, wanted) ||
           found == wanted;
}

static cj_status fail_copied(const char *name) {
    return cj_fail(CJ_ERROR_UNSUPPORTED,
                   "__device__ variable \"%s\" may be written, and is linked code's or has a "
                   "function's address in its initialiser, so the program can have only one shared "
                   "module; keep scalars the same, and look up every template kernel first",
                   name);
}

static cj_status attach_module(cj_program *program, const cj_image *image, cj_shared **shared) {
    const cj_image_variable *const variables = cj_image_at(image, image->variables);
    CJ_TRY(cj_attach_shared(program, image, shared));
    const bool is_first = *shared == cj_variable_store_shared(program->variables);
    for (uint32_t i = 0; !is_first && i < image->variable_count; i++) {
        const char *const name = cj_image_at(image, variables[i].name);
        if (cj_is_in_shared_module(image, i) &&
            (variables[i].writable || !may_be(program, COPIED)) && !is_const(program, name))
            return fail_copied(name);
    }
    return CJ_OK;
}

cj_status cj_variables_attach(cj_kernel *kernel, const cj_image *image, cj_variable_set **set) {
    const cj_image_variable *const variables = cj_image_at(image, image->variables);
    const uint32_t count = image->pointer_count - image->global_count;
    CJ_TRY(cj_variables_check(kernel, image));
    CJ_TRY(check_statics(kernel, image));
    if ((count > 0 || image->shared_module) &&
        !(*set = cj_variable_set_new(kernel->program->variables, count)))
        return cj_fail_memory();
    for (uint32_t i = 0; i < count; i++)
        CJ_TRY(attach(kernel->program, image, &variables[i], &(*set)->storage[i]));
    return image->shared_module ? attach_module(kernel->program, image, &(*set)->shared) : CJ_OK;
}

cj_status cj_variable_address(cj_program *program, const cj_catalog_entry *entry, bool writes,
                              void **address) {
    CJ_TRY(cj_need_gpu(program->backend));
    if (entry->type.whole_only || entry->type.in_module) {
        CJ_TRY(cj_shared_variable_address(program, entry, address));
        return !writes || entry->type.read_only || may_be(program, HOST_WRITES)
                   ? CJ_OK
                   : fail_copied(entry->name);
    }
    const size_t bytes = entry->type.capacity;
    const cj_declaration declared = {.name = entry->name,
                                     .key = entry->key,
                                     .bytes = bytes,
                                     .initial = entry->initial,
                                     .meaning = entry->initial ? cj_hash(entry->initial, bytes) : 0,
                                     .writable = writes,
                                     .constant = entry->type.read_only};
    /* The host stays a user for good. */
    cj_variable_storage *storage = NULL;
    CJ_TRY(cj_variable_store_use(program->variables, &declared, &storage));
    memcpy(address, &storage->address, sizeof *address);
    return CJ_OK;
}

cj_status cj_variable_read(cj_program *program, const cj_catalog_entry *entry, void *out,
                           size_t bytes) {
    void *address = NULL;
    CJ_TRY(cj_variable_address(program, entry, false, &address));
    return cj_gpu_read_when_idle(&program->backend->gpu, out, address, bytes);
}

cj_status cj_variable_write(cj_program *program, const cj_catalog_entry *entry, size_t offset,
                            const void *data, size_t bytes) {
    void *address = NULL;
    CJ_TRY(cj_variable_address(program, entry, true, &address));
    return cj_gpu_write_when_idle(&program->backend->gpu, (char *)address + offset, data, bytes);
}
