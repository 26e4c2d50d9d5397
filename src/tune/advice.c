/* Takes a shape, or a whole kernel, through its stages: timed once, counted, built for, tried, and
 * settled. */
#include <stdio.h>

#include "tune/internal.h"

/* A shape is hot once it has kept the GPU busy for this long, and for this share of the time since
 * its count began. So at most a hundred are hot at once. */
static const double hot_seconds = 0.02;
static const double hot_share = 0.01;

/* A kernel takes this long, so that its hot shapes come first. Its lengths are looked at again
 * after twice the time, and so on, which bounds the compiles where they keep drifting. */
static const double kernel_hot_seconds = 0.05;
enum { MOST_DOUBLINGS = 8 };

/* A smaller list would lose the any-length variant to one shape's candidates. */
enum { FEWEST_VARIANTS = 8 };

static bool may_tune(const cj_tuner *tuner) {
    return !tuner->variants->gpu->frozen && tuner->variants->limit >= FEWEST_VARIANTS;
}

static void end_trial(const cj_tuner *tuner, cj_shape_record *record) {
    cj_trial_free(tuner->variants->gpu, record->trial);
    record->trial = NULL;
}

static void settle(cj_shape_record *record, cj_candidate choice) {
    record->choice = choice;
    record->stage = CJ_STAGE_SETTLED;
}

static const char *subject_of(const cj_shape_record *record) {
    return record->ranges ? "a range of shapes" : "a shape";
}

static void log_result(const cj_advice *advice, cj_candidate winner, const float *times) {
    const cj_kernel *const kernel = advice->any->kernel;
    char others[32 * CJ_MOST_HOMES] = "";
    for (cj_home home = CJ_HOME_AUTO; cj_facts_of(home); home++)
        (void)snprintf(others + strlen(others), sizeof others - strlen(others), ", %s %.1f",
                       cj_candidate_name(home), (double)times[home]);
    cj_log(&kernel->program->backend->logger, CJ_LOG_INFO,
           "%s: %s of \"%s\" stays on %s; microseconds, where timed: any length %.1f%s",
           kernel->program->source.name, subject_of(advice->record), kernel->name,
           cj_candidate_name(winner), (double)times[CJ_CANDIDATE_ANY], others);
}

/* Under capture, for one, no timer starts. */
static bool start_timer(const cj_tuner *tuner, cj_advice *advice, cj_timer *timer) {
    if (timer && cj_timer_start(tuner->variants->gpu, timer, advice->desc->stream))
        advice->timer = timer;
    return advice->timer != NULL;
}

/* Writes the candidate's spec, and says whether that can run the launch. */
static bool describe(const cj_advice *advice, cj_candidate candidate) {
    if (candidate == CJ_CANDIDATE_ANY)
        return true;
    if (advice->record->ranges)
        return cj_describe_bounded(advice->record, advice, candidate);
    cj_describe_candidate(advice, candidate);
    return true;
}

static cj_candidate next_in_trial(cj_tuner *tuner, cj_advice *advice) {
    cj_shape_record *const record = advice->record;
    const cj_candidate usual = record->ranges ? CJ_CANDIDATE_ANY : CJ_CANDIDATE_AUTO;
    if (!record->trial && !(record->trial = cj_trial_new(record->candidates, usual)))
        return CJ_CANDIDATE_ANY;
    cj_candidate candidate = usual;
    float times[CJ_CANDIDATES];
    if (cj_trial_result(tuner->variants->gpu, record->trial, &candidate, times)) {
        settle(record, candidate);
        end_trial(tuner, record);
        tuner->trials++;
        log_result(advice, candidate, times);
        return candidate;
    }
    cj_timer *timer = NULL;
    candidate = cj_trial_next(record->trial, advice->desc, cj_work_of(advice), &timer);
    if (describe(advice, candidate))
        return start_timer(tuner, advice, timer) ? candidate : usual;
    cj_trial_missed(record->trial);
    return usual;
}

__attribute__((noinline)) static bool advise(cj_tuner *tuner, cj_advice *advice,
                                             cj_shape_record *record) {
    if (advice->is_final) {
        advice->try_spec = true;
        cj_describe_candidate(advice, CJ_CANDIDATE_AUTO);
    }
    if (!record)
        return false;
    advice->record = record;
    advice->timer = NULL;
    advice->candidate = record->stage == CJ_STAGE_SETTLED ? record->choice : CJ_CANDIDATE_ANY;
    if (record->stage == CJ_STAGE_NEW && may_tune(tuner))
        (void)start_timer(tuner, advice, &record->sample);
    else if (record->stage == CJ_STAGE_TRIAL && may_tune(tuner))
        advice->candidate = next_in_trial(tuner, advice);
    /* A shape with no variant of its own keeps what its kernel has advised. */
    if (advice->candidate == CJ_CANDIDATE_ANY)
        return true;
    advice->try_spec = describe(advice, advice->candidate);
    advice->is_final = record->stage == CJ_STAGE_SETTLED && !record->ranges;
    return true;
}

__attribute__((hot)) bool cj_tuner_advise(cj_tuner *tuner, cj_advice *advice) {
    cj_shape_record *const record = cj_claim_shape(tuner, advice);
    return (record || advice->is_final) && advise(tuner, advice, record);
}

static void note_timed(cj_shape_record *record) {
    if (record->stage == CJ_STAGE_TRIAL) {
        cj_trial_timed(record->trial);
    } else {
        record->counted_since = cj_seconds();
        record->stage = CJ_STAGE_SAMPLED;
    }
}

/* A kernel's cost is the lower of two samples, as one slow launch would make it worth compiling
 * for. False until the cost is known. */
static bool read_sample(const cj_tuner *tuner, cj_shape_record *record) {
    float cost = 0;
    if (!cj_timer_read(tuner->variants->gpu, &record->sample, &cost))
        return false;
    cj_timer_destroy(tuner->variants->gpu, &record->sample);
    const bool is_first = record->ranges && record->samples++ % 2 == 0;
    record->cost = !record->ranges || is_first || cost < record->cost ? cost : record->cost;
    record->stage = is_first ? CJ_STAGE_NEW : CJ_STAGE_COUNTED;
    return !is_first;
}

static void specialise(cj_tuner *tuner, const cj_advice *advice) {
    cj_shape_record *const record = advice->record;
    record->periods += record->ranges && record->periods < MOST_DOUBLINGS;
    if (record->ranges && record->cost < CJ_BRIEF_MICROSECONDS)
        record->stage = CJ_STAGE_NEW;
    else if (cj_begin_building(tuner, advice) &&
             (record->ranges ? cj_build_bounded : cj_build_candidates)(tuner, advice) != CJ_OK)
        record->stage = CJ_STAGE_COUNTED;
}

/* Has candidates built if the record is hot. Says whether its count starts again. */
static bool weigh(cj_tuner *tuner, const cj_advice *advice) {
    cj_shape_record *const record = advice->record;
    if (record->stage == CJ_STAGE_SAMPLED && !read_sample(tuner, record))
        return false;
    const double busy = advice->launches * (double)record->cost * 1e-6;
    if (busy < (record->ranges ? kernel_hot_seconds * (1 << record->periods) : hot_seconds))
        return false;
    const double now = cj_seconds();
    const bool hot = busy >= hot_share * (now - record->counted_since);
    record->counted_since = now;
    if (hot)
        specialise(tuner, advice);
    return true;
}

/* The launch itself is sound, so the candidate is at fault: it may need more registers, say. Says
 * whether the shape's count starts again. */
static bool drop_candidate(const cj_tuner *tuner, const cj_advice *advice, cj_status failure) {
    cj_shape_record *const record = advice->record;
    const cj_kernel *const kernel = advice->any->kernel;
    if (tuner->variants->gpu->frozen ||
        (failure != CJ_ERROR_NOT_READY && record->stage != CJ_STAGE_TRIAL))
        return false;
    end_trial(tuner, record);
    if (failure == CJ_ERROR_NOT_READY) {
        /* It was evicted, so the shape must earn another. */
        record->stage = CJ_STAGE_NEW;
        return true;
    }
    cj_log(&kernel->program->backend->logger, record->ranges ? CJ_LOG_INFO : CJ_LOG_WARNING,
           "%s: %s of \"%s\" does without its %s variant on %s: %s", kernel->program->source.name,
           subject_of(record), kernel->name, record->ranges ? "bounded" : "exact",
           cj_candidate_name(advice->candidate), cj_error_message());
    record->candidates &= ~(1U << advice->candidate);
    if (advice->candidate == CJ_CANDIDATE_AUTO && !record->ranges)
        settle(record, CJ_CANDIDATE_ANY);
    return false;
}

/* Says whether the shape's count starts again. */
static bool learn(cj_tuner *tuner, const cj_advice *advice, cj_status tried) {
    const cj_stage stage = advice->record->stage;
    if (tried != CJ_OK && advice->candidate != CJ_CANDIDATE_ANY)
        return drop_candidate(tuner, advice, tried);
    if (advice->timer && cj_timer_stop(tuner->variants->gpu, advice->timer, advice->desc->stream))
        note_timed(advice->record);
    const bool is_watched = stage == CJ_STAGE_SAMPLED || stage == CJ_STAGE_COUNTED ||
                            (stage == CJ_STAGE_SETTLED && advice->record->ranges);
    return is_watched && may_tune(tuner) && weigh(tuner, advice);
}

void cj_tuner_report(cj_tuner *tuner, const cj_advice *advice, cj_status tried, cj_status status) {
    cj_release_shape(tuner, advice->record, status == CJ_OK && learn(tuner, advice, tried));
}
