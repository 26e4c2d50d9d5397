/* A kernel that is hot as a whole, though no one shape of it is: what its lengths have in common,
 * and the candidates that know so much. */
#include <stdlib.h>

#include "tune/internal.h"

/* Below this a bound saves nothing more. */
enum { SMALLEST_BOUND = 64 };

__attribute__((hot)) void cj_ranges_note(cj_shape_record *record, const cj_payload *payloads) {
    const bool is_first = record->launches == 0;
    for (uint32_t i = 0; i < record->table_count; i++) {
        cj_range *const seen = &record->ranges[i];
        const cj_payload *const value = &payloads[i];
        if (is_first)
            *seen = (cj_range){value->bytes, value->extra, false};
        seen->varies |= value->bytes != seen->bytes || value->extra != seen->extra;
        seen->bytes = value->bytes > seen->bytes ? value->bytes : seen->bytes;
    }
}

static cj_range *plan_of(const cj_shape_record *record) {
    return record->ranges + record->table_count;
}

static cj_range round_up(cj_range seen) {
    uint32_t bound = SMALLEST_BOUND;
    while (bound < seen.bytes)
        bound *= 2;
    return seen.varies ? (cj_range){bound, 0, true} : seen;
}

bool cj_ranges_plan(cj_shape_record *record, const cj_spec *any) {
    cj_range *const plan = plan_of(record);
    bool varies = false;
    bool is_new = record->stage != CJ_STAGE_SETTLED;
    for (uint32_t i = 0; i < record->table_count; i++) {
        const cj_range range = round_up(record->ranges[i]);
        if (any->tables[i].length != CJ_LENGTH_ANY)
            continue;
        varies |= range.varies;
        is_new |= range.bytes != plan[i].bytes || range.extra != plan[i].extra ||
                  range.varies != plan[i].varies;
    }
    if (!varies || !is_new)
        return false;
    for (uint32_t i = 0; i < record->table_count; i++)
        plan[i] = round_up(record->ranges[i]);
    return true;
}

/* Says whether it is another variant than any other candidate's. On auto it has no bounds, and
 * knows only the steady lengths. */
static bool describe(const cj_shape_record *record, const cj_variant *any, cj_candidate candidate,
                     cj_spec *spec) {
    const cj_range *const plan = plan_of(record);
    bool differs = false;
    memcpy(spec, any->spec, cj_spec_bytes(any->spec->count));
    for (uint32_t i = 0; i < spec->count; i++)
        if (spec->tables[i].length == CJ_LENGTH_ANY && !plan[i].varies) {
            cj_make_exact(&spec->tables[i],
                          &(cj_payload){.bytes = plan[i].bytes, .extra = plan[i].extra});
            differs |= candidate == CJ_CANDIDATE_AUTO;
        }
    const cj_image_constant *const constants = cj_image_constants(any->run.image);
    for (uint32_t i = 0; i < any->run.image->constant_count; i++) {
        const uint32_t at = constants[i].value;
        if (cj_is_open(any, &constants[i]) && spec->tables[at].length == CJ_LENGTH_ANY &&
            plan[at].bytes <= cj_facts_of((cj_home)candidate)->bound_bytes) {
            spec->tables[at].length = CJ_LENGTH_BOUNDED;
            spec->tables[at].bytes = plan[at].bytes;
            spec->tables[at].home = (uint8_t)candidate;
            differs = true;
        }
    }
    return differs;
}

/* Nothing later checks a length against a variant, so this is what keeps a launch in bounds. */
bool cj_describe_bounded(const cj_shape_record *record, const cj_advice *advice,
                         cj_candidate candidate) {
    const cj_spec *const any = advice->any->spec;
    const cj_range *const plan = plan_of(record);
    (void)describe(record, advice->any, candidate, advice->spec);
    for (uint32_t i = 0; i < any->count; i++) {
        const cj_payload *const value = &advice->payloads[i];
        const cj_length length = (cj_length)advice->spec->tables[i].length;
        if (length == any->tables[i].length)
            continue;
        if (length == CJ_LENGTH_BOUNDED
                ? value->bytes > plan[i].bytes
                : value->bytes != plan[i].bytes || value->extra != plan[i].extra)
            return false;
    }
    return true;
}

double cj_work_of(const cj_advice *advice) {
    const cj_launch_desc *const desc = advice->desc;
    const cj_image *const image = advice->any->run.image;
    double bytes = 1;
    for (uint32_t i = 0; i < image->global_count; i++)
        if (cj_is_open(advice->any, &cj_image_globals(image)[i]))
            bytes += advice->payloads[cj_image_globals(image)[i].value].bytes;
    return bytes * (double)(desc->grid.x * desc->grid.y * desc->grid.z) *
           (double)(desc->block.x * desc->block.y * desc->block.z);
}

typedef struct job {
    cj_job job;
    cj_variants *variants;
    cj_kernel *kernel;
    cj_shape_record *record;
    unsigned wanted; /* a bit for each candidate */
    size_t spec_bytes;
    _Alignas(cj_spec) unsigned char specs[]; /* one for each home */
} job;

static cj_spec *spec_of(job *j, cj_candidate candidate) {
    return (cj_spec *)(j->specs + candidate * j->spec_bytes);
}

static void run(cj_job *started) {
    job *const j = (job *)started;
    unsigned built = 0;
    for (cj_candidate c = 0; c < CJ_MOST_HOMES && !j->job.cancelled; c++) {
        cj_variant *const variant =
            j->wanted >> c & 1 ? cj_build_candidate(j->variants, j->kernel, spec_of(j, c), c)
                               : NULL;
        built |= (unsigned)(variant != NULL) << c;
        cj_variant_release(j->variants, variant);
    }
    j->record->candidates = built | 1U << CJ_CANDIDATE_ANY;
    j->record->choice = CJ_CANDIDATE_ANY;
    j->record->stage = built ? CJ_STAGE_TRIAL : CJ_STAGE_SETTLED;
}

cj_status cj_build_bounded(cj_tuner *tuner, const cj_advice *advice) {
    const cj_variant *const any = advice->any;
    const cj_program *const program = any->kernel->program;
    const size_t spec_bytes = cj_spec_bytes(any->spec->count);
    job *const j = malloc(sizeof *j + CJ_MOST_HOMES * spec_bytes);
    if (!j)
        return cj_fail_memory();
    *j = (job){.job = {.run = run, .owner = program, .group = program->engine},
               .variants = tuner->variants,
               .kernel = any->kernel,
               .record = advice->record,
               .spec_bytes = spec_bytes};
    for (cj_candidate c = 0; cj_facts_of((cj_home)c); c++)
        j->wanted |= (unsigned)describe(advice->record, any, c, spec_of(j, c)) << c;
    return cj_workers_submit(&j->job);
}
