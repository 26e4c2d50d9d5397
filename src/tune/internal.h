/* What the files of this folder share. */
#ifndef CJ_TUNE_INTERNAL_H
#define CJ_TUNE_INTERNAL_H

#include "tune/tune.h"

/* A candidate is the exact variant with its open tables in the home of that number, or else the
 * any-length variant. */
typedef unsigned cj_candidate;
enum { CJ_CANDIDATE_AUTO = CJ_HOME_AUTO, CJ_CANDIDATE_ANY = CJ_MOST_HOMES, CJ_CANDIDATES };

/* ---- Trials: each times one shape's candidates in turn, on the caller's own launches ---- */

typedef struct cj_trial cj_trial;

/* `candidates` has a bit for each, auto among them. Null if memory runs out. */
cj_trial *cj_trial_new(unsigned candidates);
/* Ignores null. */
void cj_trial_free(const cj_gpu *gpu, cj_trial *trial);

/* Gives the candidate for this launch, and a timer if the launch is to be timed. */
cj_candidate cj_trial_next(cj_trial *trial, const cj_launch_desc *desc, cj_timer **timer);
/* That timer has been started and stopped. */
void cj_trial_timed(cj_trial *trial);

/* Gives the winner once the trial is over. `times` gets each candidate's, or zeros if launches were
 * never alike enough to compare. */
bool cj_trial_result(const cj_gpu *gpu, const cj_trial *trial, cj_candidate *winner,
                     float times[CJ_CANDIDATES]);

/* ---- What is known of recent shapes ---- */

typedef enum cj_stage {
    CJ_STAGE_NEW,      /* counted, and not timed yet */
    CJ_STAGE_SAMPLED,  /* one launch is being timed */
    CJ_STAGE_COUNTED,  /* its cost is known */
    CJ_STAGE_BUILDING, /* a worker has it */
    CJ_STAGE_TRIAL,
    CJ_STAGE_SETTLED
} cj_stage;

typedef struct cj_shape_record {
    uint64_t hash;
    const cj_program *program; /* null for a free place */
    uint32_t launches;
    bool claimed; /* one launch has the rest to itself */

    _Atomic cj_stage stage;
    cj_candidate choice;
    unsigned candidates; /* a bit for each that has been built */
    float cost;          /* of a launch, in microseconds */
    double since;        /* when it was last claimed, in seconds */
    double counted_since;
    cj_timer sample;
    cj_trial *trial;
} cj_shape_record;

/* Counts a launch. If there is more to do for it than to run the any-length variant, returns the
 * record claimed, and sets `launches`. A warmed shape has no record, and sets `is_final`. */
cj_shape_record *cj_claim_shape(cj_tuner *tuner, cj_advice *advice);
/* With `restart`, its count starts again. */
void cj_release_shape(cj_tuner *tuner, cj_shape_record *record, bool restart);

/* Takes one shape from the budget for background work, unless that is spent. */
bool cj_may_specialise(cj_tuner *tuner);

/* ---- Candidates ---- */

const char *cj_candidate_name(cj_candidate candidate);

/* Writes the spec of an exact candidate, for the lengths of the advised launch. */
void cj_describe_candidate(const cj_advice *advice, cj_candidate candidate);

/* Builds those that are worth trying, in the background, and then moves the record on from
 * CJ_STAGE_BUILDING. */
cj_status cj_build_candidates(cj_tuner *tuner, const cj_advice *advice);

#endif
