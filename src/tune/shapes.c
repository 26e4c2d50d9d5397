/* What adaptive sizing knows of recent shapes. The list has a fixed size, and a shape that keeps
 * coming back holds its place against any number that do not. It only steers choices: a variant is
 * always found by its full spec, so two shapes with one hash get right values too. */
#include <stdlib.h>

#include "tune/internal.h"

enum {
    SHAPE_PLACES = 2048,
    /* Whole kernels have places of their own, after those. */
    KERNEL_PLACES = 512,
    PLACES = SHAPE_PLACES + KERNEL_PLACES,
    WAYS = 2,
    /* A shape is timed at this launch, and looked at again at every multiple. */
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

static void clear(const cj_gpu *gpu, cj_shape_record *record) {
    if (record->stage != CJ_STAGE_NEW || record->sample.start) {
        cj_timer_destroy(gpu, &record->sample);
        cj_trial_free(gpu, record->trial);
        record->trial = NULL;
        record->stage = CJ_STAGE_NEW;
    }
    if (record->ranges) {
        free(record->ranges);
        record->ranges = NULL;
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
static bool may_replace(cj_shape_record *record) {
    if (record->claimed || record->stage == CJ_STAGE_BUILDING)
        return false;
    if (record->stage != CJ_STAGE_NEW)
        return cj_seconds() - record->since > idle_seconds;
    return record->launches == 0 || --record->launches == 0;
}

/* A shape's hash has its top bit set, and a kernel's the next. */
static cj_shape_record *ways_for(const cj_tuner *tuner, uint64_t hash) {
    return &tuner->records[hash >> 63 ? hash % (SHAPE_PLACES / WAYS) * WAYS
                                      : SHAPE_PLACES + hash % (KERNEL_PLACES / WAYS) * WAYS];
}

static cj_shape_record *find(const cj_tuner *tuner, uint64_t hash) {
    cj_shape_record *const ways = ways_for(tuner, hash);
    return ways[0].hash == hash ? &ways[0] : ways[1].hash == hash ? &ways[1] : NULL;
}

static cj_shape_record *add(cj_tuner *tuner, const cj_program *program, uint64_t hash) {
    cj_shape_record *const ways = ways_for(tuner, hash);
    const bool second = ways[0].stage != ways[1].stage ? ways[1].stage < ways[0].stage
                                                       : ways[1].launches < ways[0].launches;
    cj_shape_record *const weaker = &ways[second];
    if (!may_replace(weaker))
        return NULL;
    clear(tuner->variants->gpu, weaker);
    weaker->hash = hash;
    weaker->program = program;
    return weaker;
}

static bool needs_advice(const cj_shape_record *record) {
    const cj_stage stage = record->stage;
    return stage == CJ_STAGE_TRIAL ||
           (stage != CJ_STAGE_BUILDING && record->launches % STRIDE == 0);
}

/* A claimed record's choice is read only once it has settled, and it then stays. */
static bool has_winner(const cj_shape_record *record) {
    return record->stage == CJ_STAGE_SETTLED && record->choice != CJ_CANDIDATE_ANY;
}

/* Of the any-length spec and the lengths that it leaves open, so it holds no address. It is never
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

static uint64_t *warmed_word(cj_tuner *tuner, uint64_t hash) {
    return &tuner->warmed[hash / 64 % (sizeof tuner->warmed / sizeof *tuner->warmed)];
}

static cj_shape_record *count_shape(cj_tuner *tuner, cj_advice *advice, uint64_t hash) {
    cj_shape_record *record = find(tuner, hash);
    if (!record && (*warmed_word(tuner, hash) >> hash % 64 & 1) &&
        cj_shape_is_warmed(tuner->variants, hash))
        advice->is_final = true;
    else if (!record)
        record = add(tuner, advice->any->kernel->program, hash);
    if (record)
        record->launches++;
    return record;
}

static cj_shape_record *count_kernel(cj_tuner *tuner, cj_advice *advice) {
    const cj_variant *const any = advice->any;
    const uint64_t hash = any->hash >> 2 | UINT64_C(1) << 62;
    cj_shape_record *record = find(tuner, hash);
    if (!record && (record = add(tuner, any->kernel->program, hash))) {
        record->table_count = any->spec->count;
        record->ranges = calloc(2 * (size_t)record->table_count, sizeof *record->ranges);
        record->hash = record->ranges ? hash : 0;
    }
    if (!record || !record->ranges || record->table_count != any->spec->count)
        return NULL;
    cj_ranges_note(record, advice->payloads);
    record->launches++;
    advice->try_spec = has_winner(record) && cj_describe_bounded(record, advice, record->choice);
    return record;
}

static void pass_over_if_quiet(cj_shape_record *whole, cj_variant *any, bool came_back) {
    whole->quiet = came_back ? 0 : whole->quiet + (whole->quiet < QUIET_LAUNCHES);
    if (whole->quiet < QUIET_LAUNCHES || any->has_warmed_shapes || whole->claimed ||
        whole->stage != CJ_STAGE_COUNTED || whole->cost >= CJ_BRIEF_MICROSECONDS)
        return;
    atomic_store_explicit(&any->unwatched, PASSED_OVER, memory_order_relaxed);
    whole->launches += PASSED_OVER;
}

/* A shape that is about to have a variant of its own does not count for its kernel. */
__attribute__((hot, flatten)) cj_shape_record *cj_claim_shape(cj_tuner *tuner, cj_advice *advice) {
    const uint64_t hash = hash_shape(advice->any, advice->payloads);
    pthread_mutex_lock(&tuner->lock);
    cj_shape_record *record = count_shape(tuner, advice, hash);
    const cj_stage stage = record ? record->stage : CJ_STAGE_NEW;
    const bool is_won = record && has_winner(record);
    cj_shape_record *const whole =
        advice->is_final || is_won || stage == CJ_STAGE_BUILDING || stage == CJ_STAGE_TRIAL
            ? NULL
            : count_kernel(tuner, advice);
    if (whole)
        pass_over_if_quiet(whole, advice->any, record && record->launches >= STRIDE / 2);
    if (!record || record->claimed || !(is_won || needs_advice(record)))
        record = whole && !whole->claimed && needs_advice(whole) ? whole : NULL;
    if (record) {
        record->claimed = true;
        advice->launches = record->launches;
    }
    pthread_mutex_unlock(&tuner->lock);
    return record;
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
    cj_shape_record *const record = find(tuner, hash);
    if (record && record->stage < CJ_STAGE_BUILDING)
        record->hash = 0;
    pthread_mutex_unlock(&tuner->lock);
}

void cj_release_shape(cj_tuner *tuner, cj_shape_record *record, bool restart) {
    const double now = cj_seconds();
    pthread_mutex_lock(&tuner->lock);
    record->claimed = false;
    record->since = now;
    record->launches = restart ? 0 : record->launches;
    pthread_mutex_unlock(&tuner->lock);
}

bool cj_begin_building(cj_tuner *tuner, const cj_advice *advice) {
    cj_shape_record *const record = advice->record;
    const double now = cj_seconds();
    pthread_mutex_lock(&tuner->lock);
    tuner->allowance += (now - tuner->allowance_at) * allowance_a_second;
    tuner->allowance = tuner->allowance < MOST_ALLOWANCE ? tuner->allowance : MOST_ALLOWANCE;
    tuner->allowance_at = now;
    const bool may =
        tuner->allowance >= 1 && (!record->ranges || cj_ranges_plan(record, advice->any->spec));
    tuner->allowance -= may;
    if (may)
        record->stage = CJ_STAGE_BUILDING;
    pthread_mutex_unlock(&tuner->lock);
    return may;
}
