/* Takes a record through its stages: timed, counted, built for, tried, and settled. */
#include "tune/internal.h"

/* A record is hot once it has kept the GPU busy for its rung's time, and for this share of the time
 * since its count began. So at most a hundred are hot at once. */
static const double hot_share = 0.01;

/* One that recurs is looked at again after twice the time, and so on, which bounds the compiles
 * where lengths keep drifting. */
enum { MOST_DOUBLINGS = 8 };

const cj_rung *cj_rung_of(cj_subject subject) {
    static const cj_rung *const rungs[] = {[CJ_OF_SHAPE] = &cj_exact_rung,
                                           [CJ_OF_KERNEL] = &cj_bounded_rung,
                                           [CJ_OF_VALUES] = &cj_baked_rung};
    return rungs[subject];
}

static void end_trial(const cj_tuner *tuner, cj_record *record) {
    cj_trial_free(tuner->variants->gpu, record->trial);
    record->trial = NULL;
}

/* Under capture, for one, no timer starts. */
static bool start_timer(const cj_tuner *tuner, cj_advice *advice, cj_timer *timer) {
    if (timer && cj_timer_start(tuner->variants->gpu, timer, advice->desc->stream))
        advice->timer = timer;
    return advice->timer != NULL;
}

/* Says whether the candidate can run the launch. Advice that is no part of a trial keeps what the
 * kernel's record has advised, where it has no variant of its own. */
static bool propose(cj_advice *advice, cj_candidate candidate) {
    advice->candidate = candidate;
    if (candidate == CJ_CANDIDATE_BASE)
        return true;
    advice->spec = cj_rung_of(advice->record->subject)->describe(advice->record, advice, candidate);
    advice->candidate = advice->spec ? candidate : CJ_CANDIDATE_BASE;
    return advice->spec != NULL;
}

/* Settles the record, if its trial is over or an earlier one's result stands in for it. */
static void conclude(cj_tuner *tuner, const cj_advice *advice) {
    cj_record *const record = advice->record;
    if (record->verdict.grounds != CJ_BY_MEMORY) {
        if (!record->trial ||
            !cj_trial_result(tuner->variants->gpu, record->trial, &record->verdict))
            return;
        end_trial(tuner, record);
        tuner->trials++;
    }
    record->stage = CJ_STAGE_SETTLED;
    cj_log_verdict(advice->base->kernel, record->subject, &record->verdict);
    if (record->verdict.grounds == CJ_BY_TRIAL)
        cj_save_winner(advice);
}

static void take_turn(const cj_tuner *tuner, cj_advice *advice) {
    cj_record *const record = advice->record;
    const cj_candidate usual = cj_rung_of(record->subject)->usual;
    if (!record->trial && !(record->trial = cj_trial_new(record->candidates, usual)))
        return;
    cj_timer *timer = NULL;
    /* Candidates must beat the base itself, whatever its kernel's record has advised. */
    advice->spec = NULL;
    if (!propose(advice, cj_trial_next(record->trial, advice->desc, cj_work_of(advice), &timer)))
        cj_trial_missed(record->trial);
    else if (!start_timer(tuner, advice, timer) && advice->candidate != usual) {
        advice->spec = NULL;
        (void)propose(advice, usual);
    }
}

__attribute__((noinline)) static bool advise(cj_tuner *tuner, cj_advice *advice,
                                             cj_record *record) {
    if (advice->is_final)
        advice->spec = cj_exact_rung.describe(NULL, advice, CJ_CANDIDATE_AUTO);
    if (!record)
        return false;
    advice->record = record;
    advice->candidate = CJ_CANDIDATE_BASE;
    if (record->stage == CJ_STAGE_TRIAL && cj_may_tune(tuner))
        conclude(tuner, advice);
    if (record->stage == CJ_STAGE_NEW && cj_may_tune(tuner))
        (void)start_timer(tuner, advice, &record->sample);
    else if (record->stage == CJ_STAGE_TRIAL && cj_may_tune(tuner))
        take_turn(tuner, advice);
    else if (cj_has_winner(record) && propose(advice, record->verdict.winner))
        advice->is_final = cj_rung_of(record->subject)->takes_over;
    return true;
}

__attribute__((hot)) bool cj_tuner_advise(cj_tuner *tuner, cj_advice *advice) {
    cj_record *const record = cj_claim_record(tuner, advice);
    return (record || advice->is_final) && advise(tuner, advice, record);
}

static void note_timed(cj_record *record) {
    if (record->stage == CJ_STAGE_TRIAL) {
        cj_trial_timed(record->trial);
    } else {
        record->counted_since = cj_seconds();
        record->stage = CJ_STAGE_SAMPLED;
    }
}

/* Where it recurs, the cost is the lower of two samples, as one slow launch would make it worth
 * compiling for. False until the cost is known. */
static bool read_sample(const cj_tuner *tuner, cj_record *record) {
    const bool twice = cj_rung_of(record->subject)->plan != NULL;
    float cost = 0;
    if (!cj_timer_read(tuner->variants->gpu, &record->sample, &cost))
        return false;
    cj_timer_destroy(tuner->variants->gpu, &record->sample);
    const bool is_first = twice && record->samples++ % 2 == 0;
    record->cost = !twice || is_first || cost < record->cost ? cost : record->cost;
    record->stage = is_first ? CJ_STAGE_NEW : CJ_STAGE_COUNTED;
    return !is_first;
}

static void specialise(cj_tuner *tuner, const cj_advice *advice) {
    cj_record *const record = advice->record;
    const cj_rung *const rung = cj_rung_of(record->subject);
    record->periods += rung->plan && record->periods < MOST_DOUBLINGS;
    if (record->cost < rung->least_cost)
        record->stage = CJ_STAGE_NEW;
    else if (cj_begin_building(tuner, advice) && cj_start_building(tuner, advice) != CJ_OK)
        record->stage = CJ_STAGE_COUNTED;
}

/* Has candidates built if the record is hot. Says whether its count starts again. */
static bool weigh(cj_tuner *tuner, const cj_advice *advice) {
    cj_record *const record = advice->record;
    if (record->stage == CJ_STAGE_SAMPLED && !read_sample(tuner, record))
        return false;
    const double busy = advice->launches * (double)record->cost * 1e-6;
    if (busy < cj_rung_of(record->subject)->hot_seconds * (1 << record->periods))
        return false;
    const double now = cj_seconds();
    const bool hot = busy >= hot_share * (now - record->counted_since);
    record->counted_since = now;
    if (hot)
        specialise(tuner, advice);
    return true;
}

/* The launch itself is sound, so the candidate is at fault: it may need more registers, say. Says
 * whether the record's count starts again. */
static bool drop_candidate(const cj_tuner *tuner, const cj_advice *advice, cj_status failure) {
    cj_record *const record = advice->record;
    const cj_rung *const rung = cj_rung_of(record->subject);
    const cj_kernel *const kernel = advice->base->kernel;
    if (tuner->variants->gpu->frozen ||
        (failure != CJ_ERROR_NOT_READY && record->stage != CJ_STAGE_TRIAL))
        return false;
    end_trial(tuner, record);
    if (failure == CJ_ERROR_NOT_READY) {
        /* It was evicted, so the record must earn another. */
        record->stage = CJ_STAGE_NEW;
        return true;
    }
    const bool is_usual = advice->candidate == rung->usual;
    cj_log(&kernel->program->backend->logger, is_usual ? CJ_LOG_WARNING : CJ_LOG_INFO,
           "%s: %s of \"%s\" does without \"%s\": %s", kernel->program->source.name, rung->subject,
           kernel->name, rung->names[advice->candidate], cj_error_message());
    record->candidates &= ~(1U << advice->candidate);
    if (is_usual)
        cj_end_building(record, 0);
    return false;
}

/* Says whether the record's count starts again. */
static bool learn(cj_tuner *tuner, const cj_advice *advice, cj_status tried) {
    cj_record *const record = advice->record;
    const cj_stage stage = record->stage;
    if (record->watch)
        cj_watch_values(record->watch, advice);
    if (tried != CJ_OK && advice->candidate != CJ_CANDIDATE_BASE)
        return drop_candidate(tuner, advice, tried);
    if (advice->timer && cj_timer_stop(tuner->variants->gpu, advice->timer, advice->desc->stream))
        note_timed(record);
    const bool is_watched = stage == CJ_STAGE_SAMPLED || stage == CJ_STAGE_COUNTED ||
                            (stage == CJ_STAGE_SETTLED && cj_rung_of(record->subject)->plan);
    return is_watched && cj_may_tune(tuner) && weigh(tuner, advice);
}

void cj_tuner_report(cj_tuner *tuner, const cj_advice *advice, cj_status tried, cj_status status) {
    cj_release_record(tuner, advice->record, status == CJ_OK && learn(tuner, advice, tried));
}
