/* Times the candidates for one shape in turn, on the caller's own launches, and picks one. */
#include <stdlib.h>

#include "tune/internal.h"

enum {
    /* The first is not counted: it loads modules and uploads stored values. */
    ROUNDS = 6,
    /* After this many unlike launches in a row, the trial starts again and asks for less. */
    PATIENCE = 32
};

/* What launches must share to be compared. Integer arguments often say how much work there is, but
 * they may also count steps. */
typedef enum likeness { SAME_INTEGERS, SAME_GRID, GIVEN_UP } likeness;

struct cj_trial {
    cj_candidate order[CJ_CANDIDATES];
    unsigned count, timed, misses;
    likeness likeness;
    uint64_t signature;
    cj_timer timers[ROUNDS * CJ_CANDIDATES];
};

cj_trial *cj_trial_new(unsigned candidates) {
    cj_trial *const trial = calloc(1, sizeof *trial);
    for (unsigned i = 0; trial && i < CJ_CANDIDATES; i++)
        if (candidates >> i & 1)
            trial->order[trial->count++] = i;
    return trial;
}

void cj_trial_free(const cj_gpu *gpu, cj_trial *trial) {
    for (size_t i = 0; trial && i < (size_t)ROUNDS * CJ_CANDIDATES; i++)
        cj_timer_destroy(gpu, &trial->timers[i]);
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

cj_candidate cj_trial_next(cj_trial *trial, const cj_launch_desc *desc, cj_timer **timer) {
    *timer = NULL;
    if (trial->timed == ROUNDS * trial->count || trial->likeness == GIVEN_UP)
        return CJ_CANDIDATE_AUTO;
    const uint64_t signature = signature_of(desc, trial->likeness);
    if (trial->timed > 0 && signature != trial->signature) {
        if (++trial->misses == PATIENCE) {
            trial->likeness++;
            trial->timed = trial->misses = 0;
        }
        return CJ_CANDIDATE_AUTO;
    }
    trial->signature = signature;
    trial->misses = 0;
    *timer = &trial->timers[trial->timed];
    return trial->order[trial->timed % trial->count];
}

void cj_trial_timed(cj_trial *trial) {
    trial->timed++;
}

static bool read_median(const cj_gpu *gpu, const cj_trial *trial, unsigned index, float *median) {
    float sorted[ROUNDS - 1];
    for (unsigned done = 0; done < ROUNDS - 1; done++) {
        float time = 0;
        if (!cj_timer_read(gpu, &trial->timers[(ROUNDS - 1 - done) * trial->count + index], &time))
            return false;
        unsigned at = done;
        for (; at > 0 && sorted[at - 1] > time; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = time;
    }
    *median = sorted[(ROUNDS - 1) / 2];
    return true;
}

bool cj_trial_result(const cj_gpu *gpu, const cj_trial *trial, cj_candidate *winner,
                     float times[CJ_CANDIDATES]) {
    memset(times, 0, CJ_CANDIDATES * sizeof *times);
    *winner = CJ_CANDIDATE_AUTO;
    if (trial->timed < ROUNDS * trial->count)
        return trial->likeness == GIVEN_UP;
    /* From the last on, so that a trial that is still queued costs one query. */
    for (unsigned i = trial->count; i-- > 0;)
        if (!read_median(gpu, trial, i, &times[trial->order[i]]))
            return false;
    /* To displace auto takes more than noise. */
    float best = 0.97F * times[CJ_CANDIDATE_AUTO] - 2;
    for (unsigned i = 0; i < trial->count; i++)
        if (times[trial->order[i]] < best) {
            *winner = trial->order[i];
            best = times[*winner];
        }
    return true;
}
