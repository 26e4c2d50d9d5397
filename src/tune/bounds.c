/* A kernel that is hot as a whole, though no one shape of it is: what its lengths have in common,
 * and the candidates that know so much. */
#include <stdlib.h>

#include "tune/internal.h"

/* Below this a bound saves nothing more. */
enum { SMALLEST_BOUND = 64 };

__attribute__((hot)) void cj_ranges_note(cj_record *record, const cj_payload *payloads) {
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

static cj_range round_up(cj_range seen) {
    uint32_t bound = SMALLEST_BOUND;
    while (bound < seen.bytes)
        bound *= 2;
    return seen.varies ? (cj_range){bound, 0, true} : seen;
}

/* Makes a new one if lengths vary, and the old one does not suit them. */
static bool make_plan(cj_record *record, const cj_advice *advice) {
    const cj_spec *const any = advice->base->spec;
    cj_range *const plan = cj_plan_of(record);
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
static bool write_spec(const cj_record *record, const cj_variant *any, cj_candidate candidate,
                       cj_spec *spec) {
    const cj_range *const plan = cj_plan_of(record);
    bool differs = false;
    (void)cj_spec_copy(spec, any->spec);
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
static const cj_spec *describe(const cj_record *record, const cj_advice *advice,
                               cj_candidate candidate) {
    const cj_spec *const any = advice->base->spec;
    const cj_range *const plan = cj_plan_of(record);
    if (!write_spec(record, advice->base, candidate, advice->room))
        return NULL;
    for (uint32_t i = 0; !advice->is_plan && i < any->count; i++) {
        const cj_payload *const value = &advice->payloads[i];
        const cj_length length = (cj_length)advice->room->tables[i].length;
        if (length == any->tables[i].length)
            continue;
        if (length == CJ_LENGTH_BOUNDED
                ? value->bytes > plan[i].bytes
                : value->bytes != plan[i].bytes || value->extra != plan[i].extra)
            return NULL;
    }
    return advice->room;
}

double cj_work_of(const cj_advice *advice) {
    const cj_launch_desc *const desc = advice->desc;
    const cj_image *const image = advice->base->run.image;
    double bytes = 1;
    for (uint32_t i = 0; i < image->global_count; i++)
        if (cj_is_open(advice->base, &cj_image_globals(image)[i]))
            bytes += advice->payloads[cj_image_globals(image)[i].value].bytes;
    return bytes * (double)(desc->grid.x * desc->grid.y * desc->grid.z) *
           (double)(desc->block.x * desc->block.y * desc->block.z);
}

static void run(cj_job *started) {
    const cj_build_job *const j = (cj_build_job *)started;
    cj_end_building(j->record, cj_build_wanted(j, ~0U) | 1U << CJ_CANDIDATE_BASE);
}

/* It takes longer to get hot, so that its hot shapes come first. */
const cj_rung cj_bounded_rung = {.subject = "a range of shapes",
                                 .names = {[CJ_CANDIDATE_AUTO] = "steady lengths",
                                           [CJ_HOME_PARAMS] = "bounded, params",
                                           [CJ_HOME_SHARED] = "bounded, shared",
                                           [CJ_CANDIDATE_BASE] = "any length"},
                                 .usual = CJ_CANDIDATE_BASE,
                                 .hot_seconds = 0.05,
                                 .least_cost = CJ_BRIEF_MICROSECONDS,
                                 .plan = make_plan,
                                 .describe = describe,
                                 .run = run};
