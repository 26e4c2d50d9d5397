/* What adaptive sizing knows of recent shapes, kernels and values. The list has a fixed size, and a
 * shape that keeps coming back holds its place against any number that do not. It only steers
 * choices: a variant is always found by its full spec, so two shapes with one hash get right values
 * too. */
#include <stdlib.h>

#include "tune/internal.h"

enum {
    SHAPE_PLACES = 2048,
    /* Whole kernels and their values have places of their own, after those. */
    KERNEL_PLACES = 1024,
    PLACES = SHAPE_PLACES + KERNEL_PLACES,
    WAYS = 2,
    /* A record is timed at this launch, and then looked at again after as many. */
    STRIDE = 8,
    /* After this many launches in which no shape came back, a brief kernel has only one of every
     * few counted. Counting is a good part of what such a launch costs. */
    QUIET_LAUNCHES = 64,
    PASSED_OVER = 2 * STRIDE,
    /* The budget: this many shapes at once, and then one more every two seconds. */
    MOST_ALLOWANCE = 16
};

static const double allowance_a_second = 0.5;
static const double idle_seconds = 1;

void cj_tuner_init(cj_tuner *tuner, cj_variants *variants) {
    tuner->variants = variants;
    pthread_mutex_init(&tuner->lock, NULL);
    tuner->allowance = MOST_ALLOWANCE;
}

cj_status cj_tuner_reserve(cj_tuner *tuner) {
    pthread_mutex_lock(&tuner->lock);
    if (!tuner->records)
        tuner->records = calloc(PLACES, sizeof *tuner->records);
    const bool have = tuner->records != NULL;
    pthread_mutex_unlock(&tuner->lock);
    return have ? CJ_OK : cj_fail_memory();
}

void cj_tuner_destroy(cj_tuner *tuner) {
    free(tuner->records);
    pthread_mutex_destroy(&tuner->lock);
}

static void clear(const cj_gpu *gpu, cj_record *record) {
    if (record->stage != CJ_STAGE_NEW || record->sample.start) {
        cj_timer_destroy(gpu, &record->sample);
        cj_trial_free(gpu, record->trial);
        record->trial = NULL;
        record->stage = CJ_STAGE_NEW;
    }
    if (record->subject != CJ_OF_SHAPE) {
        free(record->ranges);
        cj_watch_free(record->watch);
        record->ranges = NULL;
        record->watch = NULL;
        record->samples = record->periods = record->quiet = 0;
    }
    record->program = NULL;
    record->hash = record->launches = 0;
}

void cj_tuner_forget(cj_tuner *tuner, const cj_program *program) {
    pthread_mutex_lock(&tuner->lock);
    for (size_t i = 0; tuner->records && i < PLACES; i++)
        if (tuner->records[i].program == program)
            clear(tuner->variants->gpu, &tuner->records[i]);
    pthread_mutex_unlock(&tuner->lock);
}

/* A newcomer wears a young shape's count down, and waits for an older one to fall idle. */
static bool may_replace(cj_record *record) {
    if (record->claimed || record->stage == CJ_STAGE_BUILDING)
        return false;
    if (record->stage != CJ_STAGE_NEW)
        return cj_seconds() - record->since > idle_seconds;
    return record->launches == 0 || --record->launches == 0;
}

/* Only a shape's hash has its top bit set. */
static cj_record *ways_for(const cj_tuner *tuner, uint64_t hash) {
    return &tuner->records[hash >> 63 ? hash % (SHAPE_PLACES / WAYS) * WAYS
                                      : SHAPE_PLACES + hash % (KERNEL_PLACES / WAYS) * WAYS];
}

static cj_record *find(const cj_tuner *tuner, uint64_t hash) {
    cj_record *const ways = ways_for(tuner, hash);
    return ways[0].hash == hash ? &ways[0] : ways[1].hash == hash ? &ways[1] : NULL;
}

static cj_record *add(cj_tuner *tuner, const cj_variant *base, cj_subject subject, uint64_t hash) {
    cj_record *const ways = ways_for(tuner, hash);
    const bool second = ways[0].stage != ways[1].stage ? ways[1].stage < ways[0].stage
                                                       : ways[1].launches < ways[0].launches;
    cj_record *const weaker = &ways[second];
    if (!may_replace(weaker))
        return NULL;
    clear(tuner->variants->gpu, weaker);
    weaker->subject = subject;
    if (subject == CJ_OF_KERNEL) {
        weaker->table_count = base->spec->count;
        if (!(weaker->ranges = calloc(2 * (size_t)weaker->table_count, sizeof *weaker->ranges)))
            return NULL;
    }
    weaker->hash = hash;
    weaker->program = base->kernel->program;
    weaker->due = STRIDE;
    return weaker;
}

static bool needs_advice(const cj_record *record) {
    if (!record || record->claimed)
        return false;
    const cj_stage stage = record->stage;
    return stage == CJ_STAGE_TRIAL ||
           (stage != CJ_STAGE_BUILDING && record->launches >= record->due) ||
           (record->subject == CJ_OF_SHAPE && cj_has_winner(record));
}

/* Of the base's spec and the lengths that it leaves open, so it holds no address. It is never
 * zero, as a free place's is. */
static uint64_t hash_shape(const cj_variant *any, const cj_payload *payloads) {
    static const uint64_t spread = 0x9E3779B97F4A7C15;
    uint64_t hash = any->hash;
    for (uint32_t i = 0; i < any->spec->count; i++)
        if (any->spec->tables[i].length == CJ_LENGTH_ANY) {
            hash = (hash + ((uint64_t)payloads[i].extra << 32 | payloads[i].bytes)) * spread;
            hash ^= hash >> 32;
        }
    return hash | UINT64_C(1) << 63;
}

static uint64_t hash_of(const cj_advice *advice, cj_subject subject) {
    return subject == CJ_OF_SHAPE
               ? hash_shape(advice->base, advice->payloads)
               : (advice->base->hash >> 3) + ((uint64_t)subject << 61) + (uint64_t)subject;
}

static uint64_t *warmed_word(cj_tuner *tuner, uint64_t hash) {
    return &tuner->warmed[hash / 64 % (sizeof tuner->warmed / sizeof *tuner->warmed)];
}

static bool is_warmed(cj_tuner *tuner, uint64_t hash) {
    return (*warmed_word(tuner, hash) >> hash % 64 & 1) &&
           cj_shape_is_warmed(tuner->variants, hash);
}

static cj_record *count_shape(cj_tuner *tuner, cj_advice *advice, uint64_t hash) {
    cj_record *record = find(tuner, hash);
    if (!record && is_warmed(tuner, hash))
        advice->is_final = true;
    else if (!record)
        record = add(tuner, advice->base, CJ_OF_SHAPE, hash);
    if (record)
        record->launches++;
    return record;
}

static cj_record *find_or_add(cj_tuner *tuner, const cj_advice *advice, cj_subject subject) {
    const uint64_t hash = hash_of(advice, subject);
    cj_record *const record = find(tuner, hash);
    return record ? record : add(tuner, advice->base, subject, hash);
}

static const cj_spec *bounded_winner(const cj_record *whole, const cj_advice *advice) {
    return whole && whole->table_count == advice->base->spec->count && cj_has_winner(whole)
               ? cj_bounded_rung.describe(whole, advice, whole->verdict.winner)
               : NULL;
}

static cj_record *count_kernel(cj_tuner *tuner, cj_advice *advice) {
    cj_record *const record = find_or_add(tuner, advice, CJ_OF_KERNEL);
    if (!record || record->table_count != advice->base->spec->count)
        return NULL;
    cj_ranges_note(record, advice->payloads);
    record->launches++;
    advice->spec = bounded_winner(record, advice);
    return record;
}

static bool is_brief(const cj_record *record) {
    return !record->claimed &&
           (record->stage == CJ_STAGE_COUNTED || record->stage == CJ_STAGE_SETTLED) &&
           record->cost < CJ_BRIEF_MICROSECONDS;
}

static void pass_over(cj_record *record, cj_variant *base) {
    atomic_store_explicit(&base->unwatched, PASSED_OVER, memory_order_relaxed);
    record->launches += PASSED_OVER;
}

static bool is_quiet(cj_record *whole, const cj_variant *any, bool came_back) {
    whole->quiet = came_back ? 0 : whole->quiet + (whole->quiet < QUIET_LAUNCHES);
    return whole->quiet == QUIET_LAUNCHES && !any->has_warmed_shapes && is_brief(whole) &&
           whole->stage == CJ_STAGE_COUNTED;
}

/* Counts a launch whose shape is not about to have a variant of its own. Gives a record that needs
 * advice, or null. */
static cj_record *count_beyond_shape(cj_tuner *tuner, cj_advice *advice, const cj_record *shape) {
    cj_variant *const base = advice->base;
    cj_record *const whole = base->any_length ? count_kernel(tuner, advice) : NULL;
    /* Values wait for a shape's trial, which an exact variant is sure to have if it is hot. */
    const bool has_values = base->tunes & CJ_TUNES_VALUES &&
                            (base->any_length || !shape || shape->stage == CJ_STAGE_SETTLED);
    cj_record *const values = has_values ? find_or_add(tuner, advice, CJ_OF_VALUES) : NULL;
    if (values)
        values->launches++;
    if (whole && is_quiet(whole, base, shape && shape->launches >= STRIDE / 2))
        pass_over(whole, base);
    else if (!base->any_length && values && is_brief(values))
        pass_over(values, base);
    return needs_advice(whole) ? whole : needs_advice(values) ? values : NULL;
}

__attribute__((hot, flatten)) cj_record *cj_claim_record(cj_tuner *tuner, cj_advice *advice) {
    const uint64_t hash = hash_of(advice, CJ_OF_SHAPE);
    pthread_mutex_lock(&tuner->lock);
    cj_record *const shape =
        advice->base->tunes & CJ_TUNES_SHAPES ? count_shape(tuner, advice, hash) : NULL;
    const cj_stage stage = shape ? shape->stage : CJ_STAGE_NEW;
    const bool is_rising = advice->is_final || (shape && cj_has_winner(shape)) ||
                           stage == CJ_STAGE_BUILDING || stage == CJ_STAGE_TRIAL;
    cj_record *const other = is_rising ? NULL : count_beyond_shape(tuner, advice, shape);
    cj_record *const record = needs_advice(shape) ? shape : other;
    if (record) {
        record->claimed = true;
        record->due = record->launches + STRIDE;
        advice->launches = record->launches;
    }
    pthread_mutex_unlock(&tuner->lock);
    return record;
}

bool cj_add_settled(cj_tuner *tuner, const cj_advice *advice, const cj_record *model) {
    const uint64_t hash = hash_of(advice, model->subject);
    pthread_mutex_lock(&tuner->lock);
    cj_record *const record =
        find(tuner, hash) ? NULL : add(tuner, advice->base, model->subject, hash);
    if (record && record->ranges)
        memcpy(cj_plan_of(record), cj_plan_of(model), record->table_count * sizeof(cj_range));
    if (record) {
        record->verdict = model->verdict;
        record->cost = model->verdict.times[CJ_CANDIDATE_BASE];
        record->since = record->counted_since = cj_seconds();
        record->stage = CJ_STAGE_SETTLED;
    }
    pthread_mutex_unlock(&tuner->lock);
    return record != NULL;
}

/* An exact winner has had its trial of homes. A baked one holds all that was worth baking. */
void cj_tuner_hand_over(cj_tuner *tuner, const cj_advice *advice, cj_variant *winner) {
    const cj_record *const record = advice->record;
    const cj_subject subject = record ? record->subject : CJ_OF_SHAPE;
    if (winner->spec->secret)
        cj_variant_set_fallback(tuner->variants, winner, advice->base);
    pthread_mutex_lock(&tuner->lock);
    memmove(winner->verdicts, advice->base->verdicts, sizeof winner->verdicts);
    winner->verdicts[subject] =
        record ? record->verdict
               : (cj_verdict){.grounds = CJ_BY_WARMING, .winner = CJ_CANDIDATE_AUTO};
    winner->tunes &= (unsigned char)((winner->any_length ? CJ_TUNES_SHAPES : 0) |
                                     (subject == CJ_OF_VALUES ? 0 : CJ_TUNES_VALUES));
    pthread_mutex_unlock(&tuner->lock);
}

void cj_find_verdicts(cj_tuner *tuner, cj_advice *advice, cj_verdict verdicts[CJ_SUBJECTS],
                      bool *is_busy) {
    const cj_record *records[CJ_SUBJECTS];
    pthread_mutex_lock(&tuner->lock);
    for (cj_subject subject = CJ_OF_SHAPE; subject < CJ_SUBJECTS; subject++) {
        const cj_record *const record = find(tuner, hash_of(advice, subject));
        const cj_stage stage = record ? record->stage : CJ_STAGE_NEW;
        records[subject] = stage == CJ_STAGE_SETTLED ? record : NULL;
        verdicts[subject] = records[subject] ? record->verdict : advice->base->verdicts[subject];
        *is_busy |= stage == CJ_STAGE_BUILDING || stage == CJ_STAGE_TRIAL;
    }
    const uint64_t shape = hash_of(advice, CJ_OF_SHAPE);
    const bool warmed = !find(tuner, shape) && is_warmed(tuner, shape);
    if (warmed)
        verdicts[CJ_OF_SHAPE] = (cj_verdict){.grounds = CJ_BY_WARMING, .winner = CJ_CANDIDATE_AUTO};
    if (warmed || (records[CJ_OF_SHAPE] && verdicts[CJ_OF_SHAPE].winner != CJ_CANDIDATE_BASE)) {
        advice->spec = cj_exact_rung.describe(NULL, advice, verdicts[CJ_OF_SHAPE].winner);
        verdicts[CJ_OF_KERNEL].grounds = CJ_NO_VERDICT;
    } else {
        advice->spec = bounded_winner(records[CJ_OF_KERNEL], advice);
    }
    pthread_mutex_unlock(&tuner->lock);
}

/* The variant holds the note, as records give way to other shapes. A record that the shape has
 * already is left for one of those to take, unless its trial is under way or over. */
void cj_tuner_prefer_exact(cj_tuner *tuner, cj_variant *any, const cj_payload *payloads,
                           cj_variant *exact) {
    const uint64_t hash = hash_shape(any, payloads);
    pthread_mutex_lock(&tuner->lock);
    any->has_warmed_shapes = true;
    any->unwatched = 0;
    cj_variant_set_warmed(tuner->variants, exact, hash);
    *warmed_word(tuner, hash) |= UINT64_C(1) << hash % 64;
    cj_record *const record = find(tuner, hash);
    if (record && record->stage < CJ_STAGE_BUILDING)
        record->hash = 0;
    pthread_mutex_unlock(&tuner->lock);
}

void cj_release_record(cj_tuner *tuner, cj_record *record, bool restart) {
    const double now = cj_seconds();
    pthread_mutex_lock(&tuner->lock);
    record->claimed = false;
    record->since = now;
    if (restart) {
        record->launches = 0;
        record->due = STRIDE;
    }
    pthread_mutex_unlock(&tuner->lock);
}

bool cj_begin_building(cj_tuner *tuner, const cj_advice *advice) {
    cj_record *const record = advice->record;
    const cj_rung *const rung = cj_rung_of(record->subject);
    const double now = cj_seconds();
    pthread_mutex_lock(&tuner->lock);
    tuner->allowance += (now - tuner->allowance_at) * allowance_a_second;
    tuner->allowance = tuner->allowance < MOST_ALLOWANCE ? tuner->allowance : MOST_ALLOWANCE;
    tuner->allowance_at = now;
    const bool may = tuner->allowance >= 1 && (!rung->plan || rung->plan(record, advice));
    tuner->allowance -= may;
    if (may)
        record->stage = CJ_STAGE_BUILDING;
    pthread_mutex_unlock(&tuner->lock);
    return may;
}
