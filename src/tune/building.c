/* Builds a record's candidates in the background. */
#include <stdlib.h>

#include "tune/internal.h"

cj_variant *cj_build_candidate(const cj_build_job *j, cj_candidate candidate) {
    const cj_rung *const rung = cj_rung_of(j->record->subject);
    const cj_program *const program = j->kernel->program;
    cj_variant *variant = NULL;
    /* All but the usual one are only worth a try, and often cannot be had. */
    if (cj_variant_get(j->variants, j->kernel, j->specs[candidate], NULL, CJ_FROM_ANYWHERE,
                       &variant, NULL) != CJ_OK &&
        !j->job.cancelled)
        cj_log(&program->backend->logger, candidate == rung->usual ? CJ_LOG_WARNING : CJ_LOG_INFO,
               "%s: could not specialise \"%s\" as \"%s\": %s", program->source.name,
               j->kernel->name, rung->names[candidate], cj_error_message());
    return variant;
}

unsigned cj_build_wanted(const cj_build_job *j, unsigned wanted) {
    unsigned built = 0;
    for (cj_candidate c = 0; c < CJ_CANDIDATE_BASE && !j->job.cancelled; c++) {
        cj_variant *const variant =
            wanted >> c & 1 && j->specs[c] ? cj_build_candidate(j, c) : NULL;
        built |= (unsigned)(variant != NULL) << c;
        cj_variant_release(j->variants, variant);
    }
    return built;
}

void cj_end_building(cj_record *record, unsigned candidates) {
    const bool has_any = (candidates & ~(1U << CJ_CANDIDATE_BASE)) != 0;
    record->candidates = candidates;
    record->verdict = (cj_verdict){.winner = CJ_CANDIDATE_BASE,
                                   .grounds = has_any ? CJ_NO_VERDICT : CJ_BY_FAILURE};
    record->stage = has_any ? CJ_STAGE_TRIAL : CJ_STAGE_SETTLED;
}

static size_t room_for(const cj_spec *spec) {
    return spec ? cj_align_up(cj_spec_size(spec), _Alignof(cj_spec)) : 0;
}

static const cj_spec *describe(const cj_advice *advice, cj_candidate candidate) {
    const cj_rung *const rung = cj_rung_of(advice->record->subject);
    cj_advice asked = *advice;
    asked.is_plan = true;
    return rung->names[candidate] ? rung->describe(advice->record, &asked, candidate) : NULL;
}

cj_status cj_start_building(cj_tuner *tuner, const cj_advice *advice) {
    const cj_variant *const base = advice->base;
    const cj_program *const program = base->kernel->program;
    size_t bytes = 0;
    for (cj_candidate c = 0; c < CJ_CANDIDATE_BASE; c++)
        bytes += room_for(describe(advice, c));
    cj_build_job *const j = malloc(sizeof *j + bytes);
    if (!j)
        return cj_fail_memory();
    *j = (cj_build_job){.job = {.run = cj_rung_of(advice->record->subject)->run,
                                .owner = program,
                                .group = program->engine},
                        .variants = tuner->variants,
                        .kernel = base->kernel,
                        .record = advice->record,
                        .any_length = base->any_length,
                        .winners = cj_winners_of(base)};
    char *room = (char *)(j + 1);
    for (cj_candidate c = 0; c < CJ_CANDIDATE_BASE; c++) {
        const cj_spec *const spec = describe(advice, c);
        j->specs[c] = spec ? cj_spec_copy(room, spec) : NULL;
        room += room_for(spec);
    }
    return cj_workers_submit(&j->job);
}
