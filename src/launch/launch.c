/* The launch. A warm one has only a few hundred instructions to spend, which is why so much of what
 * it calls is inline. */
#include "launch/internal.h"

static inline cj_status submit(cj_engine *engine, cj_variant *variant, const cj_launch_desc *desc,
                               const cj_payload *payloads) {
    return cj_submit(&engine->backend.gpu, &variant->run, desc, payloads);
}

/* The call binds as it did for the base, unless the program has learnt a name since.
 */
static cj_status remember_winner(cj_engine *engine, const cj_call_key *key, cj_variant *winner) {
    CJ_TABLES(tables, &key->call, .ready_only = true);
    if (cj_bind(&key->call, &tables) == CJ_OK && tables.count == winner->spec->count)
        cj_remember(&engine->variants, winner, key, &tables);
    return CJ_OK;
}

static cj_status submit_candidate(cj_engine *engine, const cj_call_key *key,
                                  const cj_advice *advice) {
    cj_variant *candidate = NULL;
    CJ_TRY(cj_variant_get(&engine->variants, key->call.kernel, advice->spec, NULL, CJ_FROM_MEMORY,
                          &candidate, NULL));
    const cj_status status = submit(engine, candidate, advice->desc, advice->payloads);
    if (status == CJ_OK && advice->is_final) {
        cj_tuner_hand_over(&engine->tuner, advice, candidate);
        (void)remember_winner(engine, key, candidate);
    }
    cj_variant_release(&engine->variants, candidate);
    return status;
}

/* A candidate has the base's tables and arguments. If it fails, the base runs. */
__attribute__((hot, noinline)) static cj_status submit_advised(cj_engine *engine, cj_variant *base,
                                                               const cj_launch_desc *desc,
                                                               const cj_payload *payloads,
                                                               const cj_call_key *key) {
    CJ_SCRATCH(cj_spec, room, cj_spec_size(base->spec));
    cj_advice advice = {.base = base, .desc = desc, .payloads = payloads, .room = room};
    const bool advised = cj_tuner_advise(&engine->tuner, &advice);
    const cj_status tried = advice.spec ? submit_candidate(engine, key, &advice) : CJ_OK;
    const cj_status status =
        advice.spec && tried == CJ_OK ? CJ_OK : submit(engine, base, desc, payloads);
    if (advised)
        cj_tuner_report(&engine->tuner, &advice, tried, status);
    return status;
}

/* Checks the arguments, submits the launch, and releases the variant. The tuner
 * may have another run in its place. */
__attribute__((always_inline)) static inline cj_status run(cj_engine *engine, cj_variant *variant,
                                                           const cj_launch_desc *desc,
                                                           const cj_payload *payloads,
                                                           const cj_call_key *key) {
    cj_status status = cj_check_args(variant, desc->args, desc->arg_count);
    if (status == CJ_OK)
        status = !cj_tuner_passes_over(variant)
                     ? submit_advised(engine, variant, desc, payloads, key)
                     : submit(engine, variant, desc, payloads);
    cj_variant_release(&engine->variants, variant);
    return status;
}

/* For an engine that only compiles. It remembers no call, so each of its launches ends here. */
__attribute__((cold, noinline)) static cj_status check_and_refuse(const cj_call *call,
                                                                  const cj_launch_desc *desc,
                                                                  cj_tables *tables,
                                                                  cj_payload *payloads) {
    cj_engine *const engine = call->kernel->program->engine;
    if (desc->grid.x > 0) {
        cj_variant *variant = NULL;
        cj_choose(call->kernel, tables);
        CJ_TRY(cj_get(call, tables, &variant));
        cj_list_payloads(tables, payloads);
        cj_status status = cj_check_args(variant, desc->args, desc->arg_count);
        if (status == CJ_OK)
            status = cj_check_room(variant->run.image, payloads);
        cj_variant_release(&engine->variants, variant);
        CJ_TRY(status);
    }
    return cj_refuse_valid(&engine->backend, "launch");
}

__attribute__((noinline)) static cj_status
launch_cold(const cj_call_key *key, const cj_launch_desc *desc, cj_payload *payloads) {
    const cj_program *const program = key->call.kernel->program;
    cj_engine *const engine = program->engine;
    CJ_TABLES(tables, &key->call, .ready_only = engine->backend.gpu.frozen);
    cj_variant *variant = NULL;
    CJ_TRY(cj_bind(&key->call, &tables));
    if (!engine->backend.has_gpu)
        return check_and_refuse(&key->call, desc, &tables, payloads);
    if (desc->grid.x == 0)
        return CJ_OK;
    cj_choose(key->call.kernel, &tables);
    CJ_TRY(cj_get(&key->call, &tables, &variant));
    cj_remember(&engine->variants, variant, key, &tables);
    cj_list_payloads(&tables, payloads);
    cj_tuner_recall_winners(&engine->tuner, variant);
    CJ_TRY(run(engine, variant, desc, payloads, key));
    if (!tables.built)
        cj_variants_add_hits(&engine->variants, 1);
    return CJ_OK;
}

/* Recalling counts a hit, as it holds the lock anyway. A failure takes that back. */
__attribute__((always_inline)) static inline cj_status
run_recalled(cj_engine *engine, cj_variant *variant, const cj_launch_desc *desc,
             const cj_payload *payloads, const cj_call_key *key) {
    const cj_status status = run(engine, variant, desc, payloads, key);
    if (status != CJ_OK)
        cj_variants_add_hits(&engine->variants, -1);
    return status;
}

__attribute__((always_inline)) static inline cj_status launch(cj_call_key *key,
                                                              const cj_launch_desc *desc) {
    const cj_program *const program = key->call.kernel->program;
    cj_engine *const engine = program->engine;
    /* One block has a payload for each table, and then a measure. */
    const size_t capacity = cj_call_capacity(&key->call);
    CJ_SCRATCH(cj_payload, payloads, capacity * (sizeof(cj_payload) + sizeof(uint64_t)));
    uint64_t *const measures = (uint64_t *)(payloads + capacity);
    if (desc->grid.x == 0 || !cj_hash_call(key, measures))
        return launch_cold(key, desc, payloads);
    for (cj_recalled kinds = program->sizing == CJ_SIZING_EXACT ? CJ_RECALL_EXACT
                                                                : CJ_RECALL_EITHER;
         ; kinds = CJ_RECALL_ANY) {
        cj_variant *const variant = cj_recall(&engine->variants, key, kinds, payloads);
        if (!variant)
            return launch_cold(key, desc, payloads);
        /* What a specialised variant cannot do, the one that it was made from may. */
        const bool is_last = program->sizing != CJ_SIZING_ADAPTIVE ||
                             (variant->any_length && !variant->spec->secret);
        const cj_status status = run_recalled(engine, variant, desc, payloads, key);
        if (status == CJ_OK || is_last)
            return status;
        if (kinds == CJ_RECALL_ANY)
            return launch_cold(key, desc, payloads);
    }
}

__attribute__((hot)) cj_status cj_kernel_launch(cj_kernel *kernel, const cj_launch_desc *desc) {
    cj_call_key key;
    key.call = cj_call_begin(kernel, desc->consts, desc->const_count, desc->values);
    const cj_status status = launch(&key, desc);
    cj_call_end(&key.call);
    return status;
}
