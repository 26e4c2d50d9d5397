/* Lists live on the stack, at the size of the launch, so that a warm launch allocates nothing. It
 * has only a few hundred instructions to spend, which is why so much of what it calls is inline. */
#include "engine/launch.h"

#include "engine/resolve.h"
#include "gpu/submit.h"
#include "program/shared.h"

/* Leaves `*variant` null if nothing is to run. */
__attribute__((cold, noinline)) static cj_status resolve(cj_kernel *kernel, const cj_call *call,
                                                         bool runs, cj_payload *payloads,
                                                         cj_variant **variant) {
    cj_variant_table *const table = &kernel->program->engine->table;
    CJ_TRY(cj_engine_need_gpu(kernel->program->engine));
    cj_value values[cj_call_capacity(call) + 1];
    cj_resolved resolved = {.values = values};
    CJ_TRY(cj_resolve_values(kernel, call, false, &resolved));
    if (!runs)
        return CJ_OK;
    cj_status status = cj_resolve_variant(kernel, &resolved, variant);
    /* A build may have shown that the program has more of the set's names. Then it was the wrong
     * one. */
    while (call->set) {
        const size_t known = resolved.shared_count;
        CJ_TRY(cj_resolve_values(kernel, call, false, &resolved));
        if (resolved.shared_count == known)
            break;
        if (*variant)
            cj_table_release(table, *variant);
        status = cj_resolve_variant(kernel, &resolved, variant);
    }
    CJ_TRY(status);
    cj_table_remember(table, *variant, call, values);
    for (size_t i = 0; i < resolved.count; i++)
        payloads[i] = cj_payload_of(&values[i]);
    return CJ_OK;
}

cj_status cj_kernel_launch(cj_kernel *kernel, const cj_launch_desc *desc) {
    cj_engine *const engine = kernel->program->engine;
    cj_stored *const stored = cj_program_stored(kernel->program);
    uint64_t measures[desc->const_count + 1];
    cj_call call = {kernel,
                    desc->consts,
                    desc->const_count,
                    desc->values ? desc->values->set : NULL,
                    stored,
                    measures,
                    0};
    cj_payload payloads[cj_call_capacity(&call) + 1];
    const bool runs = desc->grid.x > 0;

    cj_variant *variant =
        runs && cj_call_measure(&call) ? cj_table_recall(&engine->table, &call, payloads) : NULL;
    cj_status status = variant ? CJ_OK : resolve(kernel, &call, runs, payloads, &variant);
    if (variant && status == CJ_OK) {
        const cj_image *const image = variant->run.image;
        status = cj_check_args(kernel->name, cj_image_at(image, image->args), image->arg_count,
                               desc->args, desc->arg_count);
        if (status == CJ_OK)
            status = cj_submit(&engine->gpu, &engine->globals, &variant->run, desc, payloads);
    }
    if (variant)
        cj_table_release(&engine->table, variant);
    cj_stored_release(stored);
    return status;
}
