/* Says which variant a launch would run now, and why. */
#include <stdlib.h>

#include "launch/internal.h"

typedef struct owned_choice {
    cj_choice choice;
    cj_arena arena;
    cj_candidate_time candidates[CJ_SUBJECTS * CJ_CANDIDATES];
} owned_choice;

static size_t baked_bytes(const cj_spec *spec, const cj_spec_table *table) {
    const unsigned char *const mask = cj_baked_values(spec, table) + table->baked;
    size_t count = 0;
    for (uint32_t i = 0; i < table->baked; i++)
        count += mask[i] != 0;
    return count;
}

static cj_status list_constants(owned_choice *owned, const cj_variant *variant,
                                const cj_payload *payloads) {
    const cj_image *const image = variant->run.image;
    const cj_image_constant *const constants = cj_image_constants(image);
    const bool has_riders = cj_count_riders(image, payloads).count > 0;
    cj_constant_choice *const lines =
        cj_arena_alloc(&owned->arena, image->constant_count, sizeof *lines);
    if (!(owned->choice.constants = lines))
        return cj_fail_memory();
    for (const cj_image_constant *c = constants; c < constants + image->constant_count; c++) {
        if (c->value >= image->value_count || c->home == CJ_HOME_AUTO)
            continue;
        const char *const name = cj_image_at(image, c->name);
        cj_constant_choice *const line = &lines[owned->choice.constant_count++];
        *line = (cj_constant_choice){
            .name = cj_arena_string(&owned->arena, name, strlen(name)),
            .baked_bytes = baked_bytes(variant->spec, &variant->spec->tables[c->value]),
            .home = has_riders && c->rides && c->home == CJ_HOME_GLOBAL ? CJ_HOME_PARAMS : c->home};
        if (!line->name)
            return cj_fail_memory();
    }
    return CJ_OK;
}

static void name_variant(cj_choice *choice, const cj_spec *spec) {
    static const char *const names[][2] = {
        [CJ_VARIANT_EXACT] = {"exact", "exact and baked"},
        [CJ_VARIANT_ANY_LENGTH] = {"any length", "any length and baked"},
        [CJ_VARIANT_BOUNDED] = {"bounded", "bounded and baked"}};
    choice->kind = cj_spec_is_any_length(spec) ? CJ_VARIANT_ANY_LENGTH : CJ_VARIANT_EXACT;
    choice->baked = spec->secret;
    for (const cj_spec_table *table = spec->tables; table < spec->tables + spec->count; table++) {
        choice->kind = table->length == CJ_LENGTH_BOUNDED ? CJ_VARIANT_BOUNDED : choice->kind;
        choice->baked |= cj_is_baked(table);
    }
    choice->variant = names[choice->kind][choice->baked];
}

/* `base` is the variant that the launch would find first. */
static cj_status describe(owned_choice *owned, cj_variant *base, const cj_payload *payloads) {
    const cj_program *const program = base->kernel->program;
    cj_engine *const engine = program->engine;
    CJ_SCRATCH(cj_spec, room, cj_spec_size(base->spec));
    cj_advice advice = {.base = base, .payloads = payloads, .room = room};
    cj_variant *advised = NULL;
    cj_choice *const choice = &owned->choice;
    choice->candidates = owned->candidates;
    choice->reason =
        program->sizing == CJ_SIZING_ADAPTIVE
            ? cj_tuner_explain(&engine->tuner, &advice, owned->candidates, &choice->candidate_count)
            : "the program's sizing asks for it";
    if (advice.spec && cj_variant_get(&engine->variants, base->kernel, advice.spec, NULL,
                                      CJ_FROM_MEMORY, &advised, NULL) != CJ_OK)
        choice->reason = "the winner has been evicted; see that .max_variants has room";
    const cj_variant *const variant = advised ? advised : base;
    name_variant(choice, variant->spec);
    const cj_status status = list_constants(owned, variant, payloads);
    cj_variant_release(&engine->variants, advised);
    return status;
}

static cj_status find(cj_call_key *key, cj_payload *payloads, cj_variant **variant) {
    const cj_program *const program = key->call.kernel->program;
    cj_variants *const variants = &program->engine->variants;
    CJ_LIST(uint64_t, measures, key->call.binding_count);
    if (cj_hash_call(key, measures) &&
        (*variant = cj_recall(variants, key, CJ_RECALL_EITHER, payloads))) {
        cj_variants_add_hits(variants, -1);
        return CJ_OK;
    }
    CJ_TABLES(tables, &key->call, .ready_only = true);
    CJ_TRY(cj_bind(&key->call, &tables));
    cj_choose(key->call.kernel, &tables);
    CJ_TRY(cj_get(&key->call, &tables, variant));
    cj_list_payloads(&tables, payloads);
    return CJ_OK;
}

static cj_status choose(owned_choice *owned, const cj_call *call) {
    CJ_LIST(cj_payload, payloads, cj_call_capacity(call));
    cj_variant *variant = NULL;
    cj_status status = find(&(cj_call_key){.call = *call}, payloads, &variant);
    if (status == CJ_ERROR_NOT_READY)
        return cj_fail(status,
                       "\"%s\" has no variant for such a launch yet; launch or warm it first",
                       call->kernel->name);
    CJ_TRY(status);
    status = describe(owned, variant, payloads);
    cj_variant_release(&call->kernel->program->engine->variants, variant);
    return status;
}

cj_status cj_choice_new(cj_kernel *kernel, const cj_launch_desc *desc, cj_choice **choice) {
    owned_choice *const owned = calloc(1, sizeof *owned);
    if (!owned)
        return cj_fail_memory();
    const cj_call call = cj_call_begin(kernel, desc->consts, desc->const_count, desc->values);
    const cj_status status = choose(owned, &call);
    cj_call_end(&call);
    if (status == CJ_OK)
        *choice = &owned->choice;
    else
        cj_choice_free(&owned->choice);
    return status;
}

void cj_choice_free(cj_choice *choice) {
    owned_choice *const owned = (owned_choice *)choice;
    cj_arena_free(&owned->arena);
    free(owned);
}
