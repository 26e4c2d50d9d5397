/* Gets a new variant's image: from the disk cache, or else by compiling. */
#include <stdlib.h>

#include "variant/internal.h"

enum { BUILDS_BEFORE_HINT = 32 };

static void log_build(cj_kernel *kernel, const cj_image *image) {
    const cj_logger *const logger = &kernel->program->backend->logger;
    const char *const file = kernel->program->source.name;
    cj_log(logger, CJ_LOG_INFO,
           "%s: built \"%s\", assembled by %s: %s bytes of bank, %s of parameters", file,
           kernel->name, (const char *)cj_image_at(image, image->assembler),
           cj_digits(image->bank_bytes).text, cj_digits(image->param_bytes).text);
    if (kernel->program->sizing == CJ_SIZING_EXACT && kernel->program->backend->has_gpu &&
        atomic_fetch_add(&kernel->builds, 1) + 1 == BUILDS_BEFORE_HINT)
        cj_log(logger, CJ_LOG_WARNING,
               "%s: \"%s\" has been compiled %d times, as each new shape needs a compile, and so "
               "does each new value in CJ_HOME_CODE; if they keep changing, set .sizing to "
               "CJ_SIZING_ADAPTIVE, and leave homes on auto",
               file, kernel->name, BUILDS_BEFORE_HINT);
}

static cj_status compile(cj_arena *arena, const cj_variant *variant, const cj_request *request,
                         cj_image **image) {
    cj_program *const program = variant->kernel->program;
    cj_log(request->logger, CJ_LOG_INFO, "%s: compiling \"%s\" for %s", request->source->name,
           request->kernel,
           variant->has_baked || variant->spec->secret ? "new values"
           : variant->any_length                       ? "any length"
                                                       : "a new shape");
    cj_built built = {0};
    const cj_status status = cj_compile(arena, request, &built);
    CJ_TRY(built.unit.is_read ? cj_learn_from_ptx(program, &built.unit.ptx) : CJ_OK);
    CJ_TRY(status);
    *image = built.image;
    log_build(variant->kernel, *image);
    /* What is baked has been warned of already, and an index may show a value. */
    for (const char *at = built.warnings, *end = NULL;
         !variant->spec->secret && (end = strchr(at, '\n')); at = end + 1)
        cj_log(request->logger, CJ_LOG_WARNING, "%s: %.*s", request->source->name, (int)(end - at),
               at);
    if (!variant->spec->secret && cj_cache_takes(&program->backend->cache, &program->source)) {
        cj_cache_write(&program->backend->cache, cj_entry_for(request, cj_image_key(request)),
                       *image, (*image)->bytes);
        cj_lock_and_save_manifest(program);
    }
    return CJ_OK;
}

static cj_image *read_image(cj_arena *arena, const cj_cache *cache, const cj_request *request) {
    if (!request->source->cacheable || request->spec->secret)
        return NULL;
    size_t size = 0;
    const cj_entry_id id = cj_entry_for(request, cj_image_key(request));
    cj_image *image = cj_cache_read(cache, arena, id, &size);
    if (!image)
        image = cj_cache_read_fallback(cache, request->target, arena, id, &size);
    return image && cj_image_is_sound(image, size, request->spec) ? image : NULL;
}

static void describe_miss(const char *folder, const cj_request *request) {
    const cj_spec *const spec = request->spec;
    cj_error_append("\nThe disk cache in %s does not have this variant either: \"%s\" for %s, with",
                    folder, request->kernel, request->target->name);
    for (uint32_t i = 0; i < spec->count; i++) {
        cj_error_append(" %s", request->names[i]);
        if (spec->tables[i].length == CJ_LENGTH_ANY)
            cj_error_append(" (any length)");
        else if (spec->tables[i].length != CJ_LENGTH_DECLARED && !spec->tables[i].scalar)
            cj_error_append(" (%s%s bytes)", cj_length_varies(&spec->tables[i]) ? "at most " : "",
                            cj_digits(spec->tables[i].bytes).text);
    }
    cj_error_append("%s bound", spec->count > 0 ? "" : " nothing");
}

/* With no compiler, the homes that were chosen for a launch's own values will do for kept ones. */
static cj_image *read_substitute(cj_arena *arena, const cj_cache *cache, cj_request request) {
    cj_spec *const spec = cj_arena_alloc(arena, cj_spec_size(request.spec), 1);
    if (!spec)
        return NULL;
    request.spec = cj_spec_copy(spec, request.spec);
    for (uint32_t i = 0; i < spec->count; i++)
        spec->tables[i].kept = false;
    cj_image *const image = read_image(arena, cache, &request);
    if (!image && cache->folder)
        describe_miss(cache->folder, &request);
    return image;
}

cj_status cj_check_values(const cj_image *image, const cj_value *values) {
    const cj_image_constant *const constants = cj_image_constants(image);
    for (uint32_t i = 0; values && i < image->constant_count; i++)
        if (constants[i].value != CJ_NONE && !constants[i].internal)
            CJ_TRY(cj_check_value(&constants[i].type, &values[constants[i].value]));
    return CJ_OK;
}

static cj_status read_or_compile(cj_arena *arena, const cj_variant *variant,
                                 const cj_request *request, cj_reach reach, cj_image **image,
                                 bool *from_disk) {
    cj_program *const program = variant->kernel->program;
    const cj_cache *const cache = &program->backend->cache;
    *image = read_image(arena, cache, request);
    /* A shared module that holds other template kernels would not be the program's one. */
    if (!*image ||
        ((*image)->shared_module && (*image)->shared_module != cj_instances_mark(request))) {
        if (reach != CJ_FROM_ANYWHERE)
            return cj_fail(CJ_ERROR_NOT_READY, "the disk cache does not have this variant");
        const cj_status status = compile(arena, variant, request, image);
        if (status != CJ_ERROR_UNAVAILABLE || !(*image = read_substitute(arena, cache, *request)))
            return status;
    }
    *from_disk = true;
    CJ_TRY(cj_learn_from_image(program, *image));
    return cj_check_values(*image, request->values);
}

static int compare_names(const void *left, const void *right, void *request) {
    const char *const *const names = ((const cj_request *)request)->names;
    return strcmp(names[*(const uint32_t *)left], names[*(const uint32_t *)right]);
}

/* Ids differ between processes, so on disk tables go by name. `order` gets their earlier places. */
static cj_status sort_by_name(cj_arena *arena, cj_request *request, uint32_t *order) {
    const uint32_t count = request->spec->count;
    cj_spec *const spec = cj_arena_alloc(arena, 1, cj_spec_size(request->spec));
    const char **const names = cj_arena_alloc(arena, count, sizeof *names);
    cj_value *const values = cj_arena_alloc(arena, count, sizeof *values);
    if (!spec || !names || !values)
        return cj_fail_memory();
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, compare_names, request);
    (void)cj_spec_copy(spec, request->spec);
    for (uint32_t i = 0; i < count; i++) {
        spec->tables[i] = request->spec->tables[order[i]];
        names[i] = request->names[order[i]];
        if (request->values)
            values[i] = request->values[order[i]];
    }
    request->spec = spec;
    request->names = names;
    request->values = request->values ? values : NULL;
    return CJ_OK;
}

static void renumber(cj_image *image, const uint32_t *order) {
    cj_image_constant *const constants = (cj_image_constant *)((char *)image + image->constants);
    cj_image_size *const sizes = (cj_image_size *)((char *)image + image->sizes);
    for (uint32_t i = 0; i < image->constant_count; i++)
        if (constants[i].value < image->value_count)
            constants[i].value = order[constants[i].value];
    for (uint32_t i = 0; i < image->size_count; i++)
        sizes[i].value = order[sizes[i].value];
}

cj_status cj_variant_build(cj_arena *arena, cj_variant *variant, const cj_value *values,
                           cj_reach reach, cj_image **image, bool *from_disk) {
    cj_kernel *const kernel = variant->kernel;
    uint32_t *const order = variant->by_name;
    cj_request request;
    cj_image *found = NULL;
    CJ_TRY(
        cj_program_request(arena, kernel->program, kernel->name, variant->spec, values, &request));
    CJ_TRY(sort_by_name(arena, &request, order));
    CJ_TRY(cj_list_instances(arena, kernel->program, &request));
    CJ_TRY(read_or_compile(arena, variant, &request, reach, &found, from_disk));
    variant->is_on_disk = kernel->program->backend->cache.folder && request.source->cacheable &&
                          !variant->spec->secret;
    variant->key = variant->is_on_disk ? cj_image_key(&request) : (cj_digest){0};
    CJ_TRY(kernel->program->backend->has_gpu
               ? cj_variables_attach(kernel, found, &variant->run.variables)
               : cj_variables_check(kernel, found));
    if (!(*image = malloc(found->bytes)))
        return cj_fail_memory();
    renumber(memcpy(*image, found, found->bytes), order);
    return CJ_OK;
}
