#include "engine/candidates.h"

#include <stdlib.h>

#include "base/base.h"
#include "compile/compile.h"

/* Such a launch is mostly overhead, so nothing beats having no copy. Events could say otherwise,
 * as they miss the host's time for one. */
static const float brief_microseconds = 20;

typedef struct job {
    cj_job job;
    cj_kernel *kernel;
    cj_shape *shape;
    float cost;
    size_t count;
    bool *open; /* for each value, whether its home is; these follow the values */
    cj_value values[];
} job;

/* A divergent table stays where auto puts it: a trial elsewhere could take 90 times as long. */
static bool is_open(const cj_image_constant *constant, const cj_image *any,
                    const cj_value *values) {
    return constant->value < any->value_count && values[constant->value].home == CJ_HOME_AUTO &&
           (constant->reads == CJ_READS_UNIFORM || constant->reads == CJ_READS_UNKNOWN);
}

void cj_apply_candidate(const cj_image *any, cj_candidate candidate, cj_resolved *resolved) {
    const cj_image_constant *const constants = cj_image_at(any, any->constants);
    for (uint32_t i = 0; i < any->constant_count; i++)
        if (is_open(&constants[i], any, resolved->values))
            resolved->values[constants[i].value].home = (cj_home)candidate;
}

/* The homes that auto gave the open tables, as bits. */
static unsigned homes_of(const job *j, const cj_image *image, size_t *bytes) {
    const cj_image_constant *const constants = cj_image_at(image, image->constants);
    unsigned homes = 0;
    for (uint32_t i = 0; i < image->constant_count; i++)
        if (constants[i].value < j->count && j->open[constants[i].value] &&
            constants[i].home != CJ_HOME_AUTO) {
            homes |= 1U << constants[i].home;
            *bytes += constants[i].bytes;
        }
    return homes;
}

static cj_status build(job *j, cj_candidate candidate, unsigned *homes, size_t *bytes) {
    for (size_t i = 0; i < j->count; i++)
        j->values[i].home = j->open[i] ? (cj_home)candidate : j->values[i].home;
    cj_variant *variant = NULL;
    const cj_status status = cj_resolve_variant(
        j->kernel, &(cj_resolved){.values = j->values, .count = j->count}, &variant);
    if (status == CJ_OK && candidate == CJ_CANDIDATE_AUTO)
        *homes = homes_of(j, variant->run.image, bytes);
    if (variant)
        cj_table_release(&j->kernel->program->engine->table, variant);
    /* The other homes are only worth a try, and often cannot be had. */
    if (status != CJ_OK)
        cj_log(&j->kernel->program->backend->logger,
               candidate == CJ_CANDIDATE_AUTO ? CJ_LOG_WARNING : CJ_LOG_INFO,
               "%s: could not specialise \"%s\" on %s: %s", j->kernel->program->source.name,
               j->kernel->name, cj_home_name((cj_home)candidate), cj_error_message());
    return status;
}

static bool makes_sense(cj_candidate candidate, unsigned homes, size_t bytes) {
    static const size_t rooms[] = {[CJ_CANDIDATE_BANK] = CJ_BANK_BYTES,
                                   [CJ_CANDIDATE_PARAMS] = CJ_BANK_BYTES / 2,
                                   [CJ_CANDIDATE_GLOBAL] = SIZE_MAX};

    return (homes & ~(1U << candidate)) != 0 && bytes <= rooms[candidate];
}

static void run(cj_job *started) {
    job *const j = (job *)started;
    unsigned homes = 0;
    size_t bytes = 0;
    const bool built = build(j, CJ_CANDIDATE_AUTO, &homes, &bytes) == CJ_OK;
    const bool has_rivals = j->cost >= brief_microseconds || homes != 1U << CJ_HOME_PARAMS;
    unsigned candidates = (unsigned)has_rivals << CJ_CANDIDATE_ANY | 1U << CJ_CANDIDATE_AUTO;
    for (cj_candidate other = CJ_CANDIDATE_BANK; other < CJ_CANDIDATE_ANY && !j->job.cancelled;
         other++)
        if (has_rivals && makes_sense(other, homes, bytes) &&
            build(j, other, &homes, &bytes) == CJ_OK)
            candidates |= 1U << other;
    j->shape->candidates = candidates;
    j->shape->choice = CJ_CANDIDATE_ANY;
    j->shape->stage = built ? CJ_STAGE_TRIAL : CJ_STAGE_SETTLED;
}

cj_status cj_build_candidates(cj_kernel *kernel, cj_shape *shape, const cj_image *any,
                              const cj_resolved *resolved) {
    job *const j = calloc(1, sizeof *j + resolved->count * (sizeof *j->values + sizeof *j->open));
    if (!j)
        return cj_fail_memory();
    *j = (job){{.run = run, .owner = kernel->program, .group = kernel->program->engine},
               kernel,
               shape,
               shape->cost,
               resolved->count,
               (bool *)(j->values + resolved->count)};
    cj_copy_shape(resolved, j->values);
    const cj_image_constant *const constants = cj_image_at(any, any->constants);
    for (uint32_t i = 0; i < any->constant_count; i++)
        if (is_open(&constants[i], any, resolved->values))
            j->open[constants[i].value] = true;
    return cj_workers_submit(&j->job);
}
