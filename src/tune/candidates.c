/* The exact variants that are worth trying for a shape. */
#include <stdlib.h>

#include "tune/internal.h"

/* Its last two point into its own block. */
typedef struct job {
    cj_job job;
    cj_variants *variants;
    cj_kernel *kernel;
    cj_shape_record *record;
    float cost;
    cj_spec *spec;
    bool *open; /* for each table, whether its home is */
} job;

const char *cj_candidate_name(cj_candidate candidate) {
    return candidate == CJ_CANDIDATE_ANY ? "any length" : cj_facts_of((cj_home)candidate)->name;
}

/* A divergent table stays where auto puts it: a trial elsewhere could take 90 times as long. */
bool cj_is_open(const cj_variant *any, const cj_image_constant *constant) {
    return constant->value < any->spec->count &&
           any->spec->tables[constant->value].home == CJ_HOME_AUTO &&
           (constant->reads == CJ_READS_UNIFORM || constant->reads == CJ_READS_UNKNOWN);
}

void cj_make_exact(cj_spec_table *table, const cj_payload *value) {
    table->length = CJ_LENGTH_EXACT;
    table->bytes = value->bytes - value->extra;
    table->detail = table->ragged ? cj_payload_rows(value) : 0;
}

void cj_describe_candidate(const cj_advice *advice, cj_candidate candidate) {
    const cj_variant *const any = advice->any;
    cj_spec *const spec = memcpy(advice->spec, any->spec, cj_spec_bytes(any->spec->count));
    for (uint32_t i = 0; i < spec->count; i++)
        if (spec->tables[i].length == CJ_LENGTH_ANY)
            cj_make_exact(&spec->tables[i], &advice->payloads[i]);
    const cj_image_constant *const constants = cj_image_constants(any->run.image);
    for (uint32_t i = 0; i < any->run.image->constant_count; i++)
        if (cj_is_open(any, &constants[i]))
            spec->tables[constants[i].value].home = (uint8_t)candidate;
}

/* The homes that auto gave the open tables, as bits. */
static unsigned homes_of(const job *j, const cj_image *image, size_t *bytes) {
    const cj_image_constant *const constants = cj_image_constants(image);
    unsigned homes = 0;
    for (uint32_t i = 0; i < image->constant_count; i++)
        if (constants[i].value < j->spec->count && j->open[constants[i].value] &&
            constants[i].home != CJ_HOME_AUTO) {
            homes |= 1U << constants[i].home;
            *bytes += constants[i].bytes;
        }
    return homes;
}

cj_variant *cj_build_candidate(cj_variants *variants, cj_kernel *kernel, const cj_spec *spec,
                               cj_candidate candidate) {
    const cj_program *const program = kernel->program;
    cj_variant *variant = NULL;
    /* The other homes are only worth a try, and often cannot be had. */
    if (cj_variant_get(variants, kernel, spec, NULL, false, &variant, NULL) != CJ_OK)
        cj_log(&program->backend->logger,
               candidate == CJ_CANDIDATE_AUTO ? CJ_LOG_WARNING : CJ_LOG_INFO,
               "%s: could not specialise \"%s\" on %s: %s", program->source.name, kernel->name,
               cj_candidate_name(candidate), cj_error_message());
    return variant;
}

static bool build(job *j, cj_candidate candidate, unsigned *homes, size_t *bytes) {
    for (uint32_t i = 0; i < j->spec->count; i++)
        if (j->open[i])
            j->spec->tables[i].home = (uint8_t)candidate;
    cj_variant *const variant = cj_build_candidate(j->variants, j->kernel, j->spec, candidate);
    if (!variant)
        return false;
    if (candidate == CJ_CANDIDATE_AUTO)
        *homes = homes_of(j, variant->run.image, bytes);
    cj_variant_release(j->variants, variant);
    return true;
}

static void run(cj_job *started) {
    job *const j = (job *)started;
    unsigned homes = 0;
    size_t bytes = 0;
    const bool built = build(j, CJ_CANDIDATE_AUTO, &homes, &bytes);
    const bool has_rivals = j->cost >= CJ_BRIEF_MICROSECONDS || homes != 1U << CJ_HOME_PARAMS;
    unsigned candidates = (unsigned)has_rivals << CJ_CANDIDATE_ANY | 1U << CJ_CANDIDATE_AUTO;
    for (cj_home other = CJ_HOME_AUTO + 1; has_rivals && cj_facts_of(other) && !j->job.cancelled;
         other++)
        if ((homes & ~(1U << other)) != 0 && bytes <= cj_facts_of(other)->trial_bytes &&
            build(j, other, &homes, &bytes))
            candidates |= 1U << other;
    j->record->candidates = candidates;
    j->record->choice = CJ_CANDIDATE_ANY;
    j->record->stage = built ? CJ_STAGE_TRIAL : CJ_STAGE_SETTLED;
}

cj_status cj_build_candidates(cj_tuner *tuner, const cj_advice *advice) {
    const cj_variant *const any = advice->any;
    const size_t spec_bytes = cj_spec_bytes(any->spec->count);
    job *const j = calloc(1, sizeof *j + spec_bytes + any->spec->count);
    if (!j)
        return cj_fail_memory();
    const cj_program *const program = any->kernel->program;
    cj_describe_candidate(advice, CJ_CANDIDATE_AUTO);
    *j = (job){.job = {.run = run, .owner = program, .group = program->engine},
               .variants = tuner->variants,
               .kernel = any->kernel,
               .record = advice->record,
               .cost = advice->record->cost,
               .spec = memcpy(j + 1, advice->spec, spec_bytes),
               .open = (bool *)(j + 1) + spec_bytes};
    const cj_image_constant *const constants = cj_image_constants(any->run.image);
    for (uint32_t i = 0; i < any->run.image->constant_count; i++)
        if (cj_is_open(any, &constants[i]))
            j->open[constants[i].value] = true;
    return cj_workers_submit(&j->job);
}
