/* The exact variants that are worth trying for a shape. */
#include <stdlib.h>

#include "tune/internal.h"

bool cj_is_open(const cj_variant *base, const cj_image_constant *constant) {
    return cj_is_on_auto(base, constant) &&
           (constant->reads == CJ_READS_UNIFORM || constant->reads == CJ_READS_UNKNOWN);
}

/* Shared memory is for reads that are not uniform. A divergent table goes nowhere else, as a trial
 * there could take 90 times as long. */
static bool moves(const cj_variant *base, const cj_image_constant *constant, cj_candidate to) {
    if (to != CJ_HOME_SHARED)
        return to != CJ_CANDIDATE_AUTO && cj_is_open(base, constant);
    return cj_is_on_auto(base, constant) &&
           (constant->reads == CJ_READS_DIVERGENT || constant->reads == CJ_READS_UNKNOWN);
}

void cj_make_exact(cj_spec_table *table, const cj_payload *value) {
    table->length = CJ_LENGTH_EXACT;
    table->bytes = value->bytes - value->extra;
    table->detail = table->ragged ? cj_payload_rows(value) : 0;
}

static const cj_spec *describe(const cj_record *record, const cj_advice *advice,
                               cj_candidate candidate) {
    (void)record;
    const cj_variant *const base = advice->base;
    cj_spec *const spec = cj_spec_copy(advice->room, base->spec);
    for (uint32_t i = 0; i < spec->count; i++)
        if (spec->tables[i].length == CJ_LENGTH_ANY)
            cj_make_exact(&spec->tables[i], &advice->payloads[i]);
    const cj_image_constant *const constants = cj_image_constants(base->run.image);
    for (uint32_t i = 0; i < base->run.image->constant_count; i++)
        if (moves(base, &constants[i], candidate)) {
            spec->tables[constants[i].value].home = (uint8_t)candidate;
            spec->tables[constants[i].value].tuned = true;
        }
    return spec;
}

/* The homes that auto gave the tables which a spec moves, as bits. With no spec, those of all. */
static unsigned homes_of(const cj_image *image, const cj_spec *spec, size_t *bytes) {
    const cj_image_constant *const constants = cj_image_constants(image);
    unsigned homes = 0;
    *bytes = 0;
    for (uint32_t i = 0; i < image->constant_count; i++)
        if (constants[i].value < image->value_count && constants[i].home != CJ_HOME_AUTO &&
            (!spec || spec->tables[constants[i].value].tuned)) {
            homes |= 1U << constants[i].home;
            *bytes += constants[i].bytes;
        }
    return homes;
}

static void run(cj_job *started) {
    cj_build_job *const j = (cj_build_job *)started;
    cj_variant *const usual = cj_build_candidate(j, CJ_CANDIDATE_AUTO);
    if (!usual) {
        cj_end_building(j->record, 0);
        return;
    }
    size_t bytes = 0;
    const bool has_rivals = j->record->cost >= CJ_BRIEF_MICROSECONDS ||
                            homes_of(usual->run.image, NULL, &bytes) != 1U << CJ_HOME_PARAMS;
    unsigned wanted = 0;
    for (cj_home other = CJ_HOME_AUTO + 1; has_rivals && cj_facts_of(other); other++)
        if (j->specs[other] &&
            (homes_of(usual->run.image, j->specs[other], &bytes) & ~(1U << other)) &&
            bytes <= cj_facts_of(other)->trial_bytes)
            wanted |= 1U << other;
    cj_variant_release(j->variants, usual);
    cj_end_building(j->record, cj_build_wanted(j, wanted) | 1U << CJ_CANDIDATE_AUTO |
                                   (unsigned)(has_rivals && j->any_length) << CJ_CANDIDATE_BASE);
}

const cj_rung cj_exact_rung = {.subject = "a shape",
                               .names = {[CJ_CANDIDATE_AUTO] = "exact, auto",
                                         [CJ_HOME_BANK] = "exact, bank",
                                         [CJ_HOME_PARAMS] = "exact, params",
                                         [CJ_HOME_GLOBAL] = "exact, global",
                                         [CJ_HOME_SHARED] = "exact, shared",
                                         [CJ_CANDIDATE_BASE] = "any length"},
                               .usual = CJ_CANDIDATE_AUTO,
                               .hot_seconds = 0.02,
                               .takes_over = true,
                               .describe = describe,
                               .run = run};
