/* Lists live on the stack, at the size of the launch, so that a warm launch allocates nothing. */
#include "engine/launch.h"

#include <stdlib.h>

#include "build/build.h"
#include "engine/lookup.h"
#include "gpu/submit.h"
#include "program/bindings.h"

enum { BUILDS_BEFORE_HINT = 32 };

static void log_build(cj_kernel *kernel, const cj_image *image) {
    const cj_logger *const logger = &kernel->program->engine->logger;
    const char *const file = kernel->program->source.name;
    cj_log(logger, CJ_LOG_INFO, "%s: built \"%s\" with %s: %s bytes of bank, %s of parameters",
           file, kernel->name, (const char *)cj_image_at(image, image->assembler),
           cj_digits(image->bank_bytes).text, cj_digits(image->param_bytes).text);
    if (atomic_fetch_add(&kernel->builds, 1) + 1 == BUILDS_BEFORE_HINT)
        cj_log(logger, CJ_LOG_WARNING,
               "%s: \"%s\" has been compiled %d times, as each new shape needs a compile; if "
               "lengths keep changing, pad them to a few sizes",
               file, kernel->name, BUILDS_BEFORE_HINT);
}

static cj_status build_image(cj_kernel *kernel, const cj_value *values, size_t count,
                             cj_image **image) {
    const cj_request request = cj_program_request(kernel->program, kernel->name, values, count);
    cj_log(request.logger, CJ_LOG_INFO, "%s: compiling \"%s\" for a new shape",
           request.source->name, kernel->name);
    cj_arena arena = {0};
    cj_built built;
    cj_status status = cj_build(&arena, &request, &built);
    if (status == CJ_OK) {
        *image = malloc(built.image->bytes);
        status = *image ? CJ_OK : cj_fail_memory();
    }
    if (status == CJ_OK)
        log_build(kernel, memcpy(*image, built.image, built.image->bytes));
    cj_arena_free(&arena);
    return status;
}

static cj_status check_against(const cj_image *image, const cj_kernel *kernel,
                               const cj_launch_desc *desc, const cj_value *values) {
    CJ_TRY(cj_check_args(kernel->name, cj_image_at(image, image->args), image->arg_count,
                         desc->args, desc->arg_count));
    const cj_image_constant *const constants = cj_image_at(image, image->constants);
    for (uint32_t i = 0; i < image->constant_count; i++)
        if (constants[i].value != CJ_NONE)
            CJ_TRY(cj_check_value(&constants[i].type, &values[constants[i].value]));
    return CJ_OK;
}

static cj_status launch_values(cj_kernel *kernel, const cj_launch_desc *desc,
                               const cj_value *values, size_t count) {
    cj_engine *const engine = kernel->program->engine;
    cj_variant *variant = NULL;
    CJ_TRY(cj_table_acquire(&engine->table,
                            &(cj_variant_key){kernel->program, kernel, values, count}, &variant));
    cj_status status = CJ_OK;
    if (!variant->image) {
        cj_image *image = NULL;
        status = build_image(kernel, values, count, &image);
        cj_table_publish(&engine->table, variant, image);
    }
    if (status == CJ_OK)
        status = check_against(variant->image, kernel, desc, values);
    if (status == CJ_OK)
        status = cj_submit(&engine->gpu, &variant->pool, variant->image, desc, values);
    cj_table_release(&engine->table, variant);
    return status;
}

static cj_status launch_merged(cj_kernel *kernel, const cj_launch_desc *desc, const cj_value *own,
                               const cj_stored *stored) {
    cj_value merged[desc->const_count + stored->count + 1];
    return launch_values(
        kernel, desc, merged,
        cj_values_merge(own, desc->const_count, stored->values, stored->count, merged));
}

cj_status cj_kernel_launch(cj_kernel *kernel, const cj_launch_desc *desc) {
    cj_program *const program = kernel->program;
    CJ_TRY(cj_engine_need_gpu(program->engine));
    cj_value own[desc->const_count + 1];
    CJ_TRY(cj_values_from_bindings(desc->consts, desc->const_count, program->home, false, own));
    cj_stored *stored = NULL;
    CJ_TRY(cj_lookup_values(program, own, desc->const_count, &stored));
    cj_status status = CJ_OK;
    if (desc->grid.x > 0)
        status = stored ? launch_merged(kernel, desc, own, stored)
                        : launch_values(kernel, desc, own, desc->const_count);
    cj_stored_release(stored);
    return status;
}
