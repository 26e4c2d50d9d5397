#include "engine/obtain.h"

#include <stdlib.h>

#include "base/base.h"
#include "cache/cache.h"
#include "compile/compile.h"
#include "program/program.h"

enum { BUILDS_BEFORE_HINT = 32 };

static void log_build(cj_kernel *kernel, const cj_image *image) {
    const cj_logger *const logger = &kernel->program->backend->logger;
    const char *const file = kernel->program->source.name;
    cj_log(logger, CJ_LOG_INFO, "%s: built \"%s\" with %s: %s bytes of bank, %s of parameters",
           file, kernel->name, (const char *)cj_image_at(image, image->assembler),
           cj_digits(image->bank_bytes).text, cj_digits(image->param_bytes).text);
    if (kernel->program->sizing == CJ_SIZING_EXACT && kernel->program->backend->has_gpu &&
        atomic_fetch_add(&kernel->builds, 1) + 1 == BUILDS_BEFORE_HINT)
        cj_log(logger, CJ_LOG_WARNING,
               "%s: \"%s\" has been compiled %d times, as each new shape needs a compile; if "
               "lengths keep changing, set .sizing to CJ_SIZING_ADAPTIVE",
               file, kernel->name, BUILDS_BEFORE_HINT);
}

static cj_status build(cj_arena *arena, cj_kernel *kernel, const cj_request *request,
                       cj_image **image) {
    cj_program *const program = kernel->program;
    cj_log(request->logger, CJ_LOG_INFO, "%s: compiling \"%s\" for %s", request->source->name,
           kernel->name, request->any_length ? "any length" : "a new shape");
    cj_unit unit;
    if (!cj_take_first_unit(arena, program, request, &unit))
        CJ_TRY(cj_build_start(arena, request, &unit));
    CJ_TRY(cj_learn_from_ptx(program, &unit.ptx));
    cj_built built;
    CJ_TRY(cj_build_finish(arena, request, &unit, &built));
    *image = built.image;
    log_build(kernel, *image);
    return CJ_OK;
}

static cj_image *read_image(cj_arena *arena, const cj_program *program, const cj_request *request) {
    size_t size = 0;
    cj_image *const image =
        program->source.cacheable
            ? cj_cache_read(&program->backend->cache, arena, cj_image_key(request), &size)
            : NULL;
    return image && cj_image_is_sound(image, size, request->values, request->value_count,
                                      request->any_length)
               ? image
               : NULL;
}

static void describe_miss(const char *folder, const cj_request *request) {
    cj_error_append("\nThe disk cache in %s does not have this variant either: \"%s\" for %s, with",
                    folder, request->kernel, request->target->name);
    for (const cj_value *value = request->values; value < request->values + request->value_count;
         value++) {
        cj_error_append(" %s", value->name);
        if (value->unsized && request->any_length)
            cj_error_append(" (any length)");
        else if (value->unsized)
            cj_error_append(" (%s bytes)", cj_digits(value->bytes).text);
    }
    cj_error_append("%s bound", request->value_count > 0 ? "" : " nothing");
}

/* `values` are the request's own. */
static cj_status obtain(cj_arena *arena, cj_kernel *kernel, const cj_request *request,
                        cj_value *values, cj_image **image, bool *from_disk) {
    cj_program *const program = kernel->program;
    *image = read_image(arena, program, request);
    *from_disk = *image != NULL;
    const cj_status status = *image ? CJ_OK : build(arena, kernel, request, image);
    if (status == CJ_ERROR_UNAVAILABLE) {
        /* With no compiler, the homes that were chosen for a launch's own values will do. */
        for (size_t i = 0; i < request->value_count; i++)
            values[i].origin = CJ_FROM_LAUNCH;
        *image = read_image(arena, program, request);
        *from_disk = *image != NULL;
        if (!*image && program->backend->cache.folder)
            describe_miss(program->backend->cache.folder, request);
    }
    if (*from_disk)
        return cj_learn_from_image(program, *image);
    if (status == CJ_OK && cj_cache_takes(&program->backend->cache, &program->source)) {
        cj_cache_write(&program->backend->cache, cj_image_key(request), *image, (*image)->bytes);
        cj_program_save(program);
    }
    return status;
}

static int compare_names(const void *left, const void *right) {
    return strcmp(((const cj_value *)left)->name, ((const cj_value *)right)->name);
}

static void renumber(cj_image *image, const cj_value *sorted) {
    cj_image_constant *const constants = (cj_image_constant *)((char *)image + image->constants);
    cj_image_size *const sizes = (cj_image_size *)((char *)image + image->sizes);
    for (uint32_t i = 0; i < image->constant_count; i++)
        if (constants[i].value < image->value_count)
            constants[i].value = sorted[constants[i].value].position;
    for (uint32_t i = 0; i < image->size_count; i++)
        sizes[i].value = sorted[sizes[i].value].position;
}

/* Ids differ between processes, so on disk values go by name. */
cj_status cj_obtain_image(cj_arena *arena, cj_kernel *kernel, const cj_request *request,
                          cj_image **image, bool *from_disk) {
    cj_value *const values = cj_arena_alloc(arena, request->value_count, sizeof *values);
    if (!values)
        return cj_fail_memory();
    for (uint32_t i = 0; i < request->value_count; i++) {
        values[i] = request->values[i];
        values[i].position = i;
    }
    qsort(values, request->value_count, sizeof *values, compare_names);
    cj_request sorted = *request;
    sorted.values = values;
    CJ_TRY(obtain(arena, kernel, &sorted, values, image, from_disk));
    renumber(*image, values);
    return CJ_OK;
}
