/* Times the candidates in turn, on the caller's own launches, and picks one. */
#include <stdlib.h>

#include "tune/internal.h"

enum {
    /* The first is not counted: it loads modules and uploads stored values. */
    ROUNDS = 6,
    /* Launches that are not alike give noisier comparisons. */
    MOST_ROUNDS = 16,
    /* After this many unlike launches in a row, the trial starts again and asks for less. */
    PATIENCE = 32
};

/* What launches must share to be compared. Integer arguments often say how much work there is, but
 * they may also count steps. */
typedef enum likeness { SAME_INTEGERS, SAME_GRID, GIVEN_UP, ANY_LAUNCH } likeness;

typedef struct sample {
    cj_timer timer;
    double work;
} sample;

struct cj_trial {
    cj_candidate order[CJ_CANDIDATES], usual;
    unsigned count, rounds, timed, misses;
    likeness likeness;
    uint64_t signature;
    sample samples[CJ_CANDIDATES][MOST_ROUNDS];
};

cj_trial *cj_trial_new(unsigned candidates, cj_candidate usual) {
    cj_trial *const trial = calloc(1, sizeof *trial);
    if (!trial)
        return NULL;
    for (unsigned i = 0; i < CJ_CANDIDATES; i++)
        if (candidates >> i & 1)
            trial->order[trial->count++] = i;
    trial->usual = usual;
    trial->rounds = usual == CJ_CANDIDATE_BASE ? MOST_ROUNDS : ROUNDS;
    trial->likeness = usual == CJ_CANDIDATE_BASE ? ANY_LAUNCH : SAME_INTEGERS;
    return trial;
}

void cj_trial_free(const cj_gpu *gpu, cj_trial *trial) {
    for (size_t i = 0; trial && i < (size_t)MOST_ROUNDS * CJ_CANDIDATES; i++)
        cj_timer_destroy(gpu, &trial->samples[i / MOST_ROUNDS][i % MOST_ROUNDS].timer);
    free(trial);
}

static uint64_t signature_of(const cj_launch_desc *desc, likeness wanted) {
    const uint64_t words[] = {desc->grid.x,       desc->grid.y,           desc->grid.z,
                              desc->block.x,      desc->block.y,          desc->block.z,
                              desc->shared_bytes, (uintptr_t)desc->stream};
    uint64_t signature = cj_hash(words, sizeof words);
    for (size_t i = 0; wanted == SAME_INTEGERS && i < desc->arg_count; i++)
        if (cj_kind_is_integer(desc->args[i].kind))
            signature = signature * 3 + cj_hash(desc->args[i].data, desc->args[i].size);
    return signature;
}

void cj_trial_missed(cj_trial *trial) {
    if (++trial->misses < PATIENCE)
        return;
    trial->likeness = trial->likeness == SAME_INTEGERS ? SAME_GRID : GIVEN_UP;
    trial->timed = trial->misses = 0;
}

cj_candidate cj_trial_next(cj_trial *trial, const cj_launch_desc *desc, double work,
                           cj_timer **timer) {
    *timer = NULL;
    if (trial->timed == trial->rounds * trial->count || trial->likeness == GIVEN_UP)
        return trial->usual;
    const bool any = trial->likeness == ANY_LAUNCH;
    const uint64_t signature = any ? 0 : signature_of(desc, trial->likeness);
    if (trial->timed > 0 && signature != trial->signature) {
        cj_trial_missed(trial);
        return trial->usual;
    }
    trial->signature = signature;
    /* Lengths may follow a pattern, so no candidate keeps one place in the round. */
    const unsigned round = trial->timed / trial->count;
    const unsigned shift = any ? (unsigned)(cj_hash(&round, sizeof round) % trial->count) : 0;
    const cj_candidate candidate = trial->order[(trial->timed + shift) % trial->count];
    trial->samples[candidate][round].work = work;
    *timer = &trial->samples[candidate][round].timer;
    return candidate;
}

void cj_trial_timed(cj_trial *trial) {
    trial->timed++;
    trial->misses = 0;
}

static int compare_floats(const void *left, const void *right) {
    const float a = *(const float *)left;
    const float b = *(const float *)right;
    return (a > b) - (a < b);
}

static float median(float *values, unsigned count) {
    qsort(values, count, sizeof *values, compare_floats);
    return values[count / 2];
}

static double distance(double a, double b) {
    return a > b ? a / b : b / a;
}

/* Time for each unit of work, over that of the usual candidate's launch that did the most similar
 * amount. So a part of the time that does not grow with the work hardly counts. */
static float relative_time(const cj_trial *trial, float times[][MOST_ROUNDS],
                           cj_candidate candidate) {
    const sample *const usual = trial->samples[trial->usual];
    float ratios[MOST_ROUNDS];
    for (unsigned round = 1; round < trial->rounds; round++) {
        const double work = trial->samples[candidate][round].work;
        unsigned nearest = round;
        for (unsigned other = 1; other < trial->rounds; other++)
            if (distance(work, usual[other].work) < distance(work, usual[nearest].work))
                nearest = other;
        const double expected = (double)times[trial->usual][nearest] * work / usual[nearest].work;
        ratios[round] = expected > 0 ? (float)((double)times[candidate][round] / expected) : 1;
    }
    return median(ratios + 1, trial->rounds - 1);
}

bool cj_trial_result(const cj_gpu *gpu, const cj_trial *trial, cj_verdict *verdict) {
    if (trial->likeness == GIVEN_UP)
        *verdict = (cj_verdict){.grounds = CJ_BY_DEFAULT, .winner = trial->usual};
    if (trial->timed < trial->rounds * trial->count)
        return trial->likeness == GIVEN_UP;
    /* From the last on, so that a trial that is still queued costs few queries. */
    float read[CJ_CANDIDATES][MOST_ROUNDS] = {{0}};
    for (unsigned round = trial->rounds - 1; round > 0; round--)
        for (unsigned i = trial->count; i-- > 0;)
            if (!cj_timer_read(gpu, &trial->samples[trial->order[i]][round].timer,
                               &read[trial->order[i]][round]))
                return false;
    *verdict = (cj_verdict){.grounds = CJ_BY_TRIAL, .winner = trial->usual};
    float *const times = verdict->times;
    for (unsigned i = 0; i < trial->count; i++)
        times[trial->order[i]] = relative_time(trial, read, trial->order[i]);
    const float usual_time = median(read[trial->usual] + 1, trial->rounds - 1);
    /* To displace the usual one takes more than noise. */
    float best = 0.97F * usual_time - 2;
    for (unsigned i = 0; i < trial->count; i++)
        if ((times[trial->order[i]] *= usual_time) < best) {
            verdict->winner = trial->order[i];
            best = times[verdict->winner];
        }
    return true;
}
