/* The launch. Its lists live on the stack, so that a warm one allocates nothing. That has only a
 * few hundred instructions to spend, which is why so much of what it calls is inline. */
#include "launch/internal.h"

/* The call binds as it did for the any-length variant, unless the program has learnt a name since.
 */
static void remember_winner(cj_engine *engine, const cj_call_key *key, cj_variant *winner) {
    cj_tables tables = CJ_TABLES(&key->call, .ready_only = true);
    if (cj_bind(&key->call, &tables) == CJ_OK && tables.count == winner->spec->count)
        cj_remember(&engine->variants, winner, key, &tables);
}

static cj_status submit_candidate(cj_engine *engine, const cj_call_key *key,
                                  const cj_advice *advice) {
    cj_variant *candidate = NULL;
    CJ_TRY(
        cj_variant_get(&engine->variants, key->call.kernel, advice->spec, NULL, true, &candidate));
    const cj_status status =
        cj_submit(&engine->backend.gpu, &candidate->run, advice->desc, advice->payloads);
    if (status == CJ_OK && advice->is_final)
        remember_winner(engine, key, candidate);
    cj_variant_release(&engine->variants, candidate);
    return status;
}

/* A candidate has the any-length variant's tables and arguments. If it fails, that variant runs. */
__attribute__((noinline)) static cj_status submit_advised(cj_engine *engine, cj_variant *any,
                                                          const cj_launch_desc *desc,
                                                          const cj_payload *payloads,
                                                          const cj_call_key *key) {
    cj_advice advice = {
        .any = any, .desc = desc, .payloads = payloads, .spec = CJ_SPEC_ON_STACK(any->spec->count)};
    const bool advised = cj_tuner_advise(&engine->tuner, &advice);
    const cj_status tried = advice.try_spec ? submit_candidate(engine, key, &advice) : CJ_OK;
    const cj_status status = advice.try_spec && tried == CJ_OK
                                 ? CJ_OK
                                 : cj_submit(&engine->backend.gpu, &any->run, desc, payloads);
    if (advised)
        cj_tuner_report(&engine->tuner, &advice, tried, status);
    return status;
}

/* Checks the arguments, submits the launch, and releases the variant. With `to_advise`, the tuner
 * may have another run in its place. */
__attribute__((always_inline)) static inline cj_status run(cj_engine *engine, cj_variant *variant,
                                                           const cj_launch_desc *desc,
                                                           const cj_payload *payloads,
                                                           const cj_call_key *to_advise) {
    const cj_image *const image = variant->run.image;
    cj_status status = cj_check_args(variant->kernel->name, cj_image_at(image, image->args),
                                     image->arg_count, desc->args, desc->arg_count);
    if (status == CJ_OK)
        status = to_advise ? submit_advised(engine, variant, desc, payloads, to_advise)
                           : cj_submit(&engine->backend.gpu, &variant->run, desc, payloads);
    cj_variant_release(&engine->variants, variant);
    return status;
}

__attribute__((hot)) cj_status cj_kernel_launch(cj_kernel *kernel, const cj_launch_desc *desc) {
    cj_engine *const engine = kernel->program->engine;
    cj_call_key key;
    key.call = cj_call_begin(kernel, desc->consts, desc->const_count, desc->values);
    uint64_t measures[desc->const_count + 1];
    cj_payload payloads[cj_call_capacity(&key.call) + 1];
    const bool may_recall = desc->grid.x > 0 && cj_hash_call(&key, measures);
    cj_status status = CJ_OK;

    cj_variant *variant = may_recall ? cj_recall_exact(&engine->variants, &key, payloads) : NULL;
    if (variant)
        status = run(engine, variant, desc, payloads, NULL);
    /* What a specialised variant cannot do, the any-length one may. */
    const cj_sizing sizing = kernel->program->sizing;
    if (variant && (status == CJ_OK || sizing != CJ_SIZING_ADAPTIVE))
        goto out;

    variant = may_recall && sizing != CJ_SIZING_EXACT
                  ? cj_recall_any(&engine->variants, &key, payloads)
                  : NULL;
    if (!variant) {
        cj_tables tables = CJ_TABLES(&key.call, .ready_only = engine->backend.gpu.frozen);
        if ((status = cj_need_gpu(&engine->backend)) != CJ_OK ||
            (status = cj_bind(&key.call, &tables)) != CJ_OK || desc->grid.x == 0)
            goto out;
        cj_choose(kernel, &tables);
        if ((status = cj_get(&key.call, &tables, &variant)) != CJ_OK)
            goto out;
        cj_remember(&engine->variants, variant, &key, &tables);
        cj_list_payloads(&tables, payloads);
    }
    const bool advised = variant->any_length && sizing == CJ_SIZING_ADAPTIVE;
    status = run(engine, variant, desc, payloads, advised ? &key : NULL);
out:
    cj_call_end(&key.call);
    return status;
}
