/* Lists live on the stack, at the size of the launch, so that a warm launch allocates nothing. It
 * has only a few hundred instructions to spend, which is why so much of what it calls is inline. */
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

static cj_status check_values(const cj_image *image, const cj_value *values) {
    const cj_image_constant *const constants = cj_image_at(image, image->constants);
    for (uint32_t i = 0; i < image->constant_count; i++)
        if (constants[i].value != CJ_NONE)
            CJ_TRY(cj_check_value(&constants[i].type, &values[constants[i].value]));
    return CJ_OK;
}

static cj_status variant_for(cj_kernel *kernel, const cj_value *values, size_t count,
                             cj_variant **variant) {
    cj_variant_table *const table = &kernel->program->engine->table;
    CJ_TRY(cj_table_acquire(table, &(cj_variant_key){kernel->program, kernel, values, count},
                            variant));
    if ((*variant)->image)
        return check_values((*variant)->image, values);
    cj_image *image = NULL;
    const cj_status status = build_image(kernel, values, count, &image);
    cj_table_publish(table, *variant, image);
    return status;
}

/* The long way to a variant, with every check. It leaves `*variant` null if nothing is to run. */
__attribute__((cold, noinline)) static cj_status resolve(cj_kernel *kernel, const cj_call *call,
                                                         bool runs, cj_payload *payloads,
                                                         cj_variant **variant) {
    cj_program *const program = kernel->program;
    CJ_TRY(cj_engine_need_gpu(program->engine));
    cj_value own[call->binding_count + 1];
    CJ_TRY(cj_values_from_bindings(call->bindings, call->binding_count, program->home, false, own));
    CJ_TRY(cj_lookup_values(program, own, call->binding_count));
    if (!runs)
        return CJ_OK;
    cj_value merged[call->binding_count + cj_stored_count(call->stored) + 1];
    const size_t count = cj_stored_merge(call->stored, own, call->binding_count, merged);
    CJ_TRY(variant_for(kernel, merged, count, variant));
    cj_table_remember(&program->engine->table, *variant, call, merged);
    for (size_t i = 0; i < count; i++)
        payloads[i] = cj_payload_of(&merged[i]);
    return CJ_OK;
}

cj_status cj_kernel_launch(cj_kernel *kernel, const cj_launch_desc *desc) {
    cj_engine *const engine = kernel->program->engine;
    cj_stored *const stored = cj_program_stored(kernel->program);
    const cj_call call = {kernel, desc->consts, desc->const_count, stored};
    cj_payload payloads[desc->const_count + cj_stored_count(stored) + 1];
    const bool runs = desc->grid.x > 0;

    cj_variant *variant = runs ? cj_table_recall(&engine->table, &call, payloads) : NULL;
    cj_status status = variant ? CJ_OK : resolve(kernel, &call, runs, payloads, &variant);
    if (variant && status == CJ_OK) {
        const cj_image *const image = variant->image;
        status = cj_check_args(kernel->name, cj_image_at(image, image->args), image->arg_count,
                               desc->args, desc->arg_count);
        if (status == CJ_OK)
            status = cj_submit(&engine->gpu, &variant->pool, image, desc, payloads);
    }
    if (variant)
        cj_table_release(&engine->table, variant);
    cj_stored_release(stored);
    return status;
}
