/* What the files of this folder share. */
#ifndef CJ_TUNE_INTERNAL_H
#define CJ_TUNE_INTERNAL_H

#include "tune/tune.h"

/* A candidate is the exact or the bounded variant with its open tables in the home of that number,
 * or else the any-length variant. */
typedef unsigned cj_candidate;
enum { CJ_CANDIDATE_AUTO = CJ_HOME_AUTO, CJ_CANDIDATE_ANY = CJ_MOST_HOMES, CJ_CANDIDATES };

/* A launch that takes fewer microseconds is mostly overhead, so nothing beats having no copy.
 * Events could say otherwise, as they miss the host's time for one. */
enum { CJ_BRIEF_MICROSECONDS = 20 };

/* ---- Trials: each times one record's candidates in turn, on the caller's own launches ---- */

typedef struct cj_trial cj_trial;

/* `candidates` has a bit for each. The `usual` one is among them, and stays unless another is
 * clearly faster. If that is the any-length variant, no two launches need be alike. Null if memory
 * runs out. */
cj_trial *cj_trial_new(unsigned candidates, cj_candidate usual);
/* Ignores null. */
void cj_trial_free(const cj_gpu *gpu, cj_trial *trial);

/* Gives the candidate for this launch, and a timer if the launch is to be timed. */
cj_candidate cj_trial_next(cj_trial *trial, const cj_launch_desc *desc, double work,
                           cj_timer **timer);
/* That candidate cannot run the launch. */
void cj_trial_missed(cj_trial *trial);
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

/* What one table has taken in a number of launches, packed. */
typedef struct cj_range {
    uint32_t bytes; /* the most, or in a plan the bound */
    uint32_t extra; /* as in its payloads, unless it varies */
    bool varies;
} cj_range;

/* Of one shape, or if it has `ranges` of all the shapes of an any-length variant. */
typedef struct cj_shape_record {
    uint64_t hash;
    const cj_program *program; /* null for a free place */
    uint32_t launches;
    /* For each table what has been seen since the count began, and then for each the plan that the
     * candidates follow. They change only under the tuner's lock. */
    cj_range *ranges;
    uint32_t table_count;
    uint32_t quiet; /* launches since one of its shapes was seen to come back */
    bool claimed;   /* one launch has the rest to itself */

    _Atomic cj_stage stage;
    cj_candidate choice;
    unsigned candidates; /* a bit for each that has been built */
    float cost;          /* of a launch, in microseconds */
    double since;        /* when it was last claimed, in seconds */
    double counted_since;
    unsigned samples, periods; /* so far: launches that were timed, and counts that ended hot */
    cj_timer sample;
    cj_trial *trial;
} cj_shape_record;

/* Counts a launch, for its shape and its kernel. If there is something to do for either, returns
 * that record claimed, and sets `launches`. A warmed shape has no record, and sets `is_final`. If
 * the kernel has settled on a variant that can run the launch, this advises that one. */
cj_shape_record *cj_claim_shape(cj_tuner *tuner, cj_advice *advice);
/* With `restart`, its count starts again. */
void cj_release_shape(cj_tuner *tuner, cj_shape_record *record, bool restart);

/* Moves the advice's record to CJ_STAGE_BUILDING, unless the budget for background work is spent,
 * or it is a kernel's and its lengths call for no new candidates. */
bool cj_begin_building(cj_tuner *tuner, const cj_advice *advice);

/* ---- Candidates ---- */

const char *cj_candidate_name(cj_candidate candidate);

/* Whether the tuner may choose its home. */
bool cj_is_open(const cj_variant *any, const cj_image_constant *constant);
void cj_make_exact(cj_spec_table *table, const cj_payload *value);
/* Gives a reference to it, or logs why not and gives null. */
cj_variant *cj_build_candidate(cj_variants *variants, cj_kernel *kernel, const cj_spec *spec,
                               cj_candidate candidate);

/* Writes the spec of an exact candidate, for the lengths of the advised launch. */
void cj_describe_candidate(const cj_advice *advice, cj_candidate candidate);

/* Builds those that are worth trying, in the background, and then moves the record on from
 * CJ_STAGE_BUILDING. */
cj_status cj_build_candidates(cj_tuner *tuner, const cj_advice *advice);

/* ---- Bounded candidates ---- */

/* These two need the tuner's lock. The first comes before the launch is counted. The second
 * makes a new plan, if lengths vary and the old one does not suit them. */
void cj_ranges_note(cj_shape_record *record, const cj_payload *payloads);
bool cj_ranges_plan(cj_shape_record *record, const cj_spec *any);

/* Writes the candidate's spec, and says whether that can run the advised launch. */
bool cj_describe_bounded(const cj_shape_record *record, const cj_advice *advice,
                         cj_candidate candidate);
/* A number that the launch's time is likely to grow with. */
double cj_work_of(const cj_advice *advice);
/* As cj_build_candidates(). */
cj_status cj_build_bounded(cj_tuner *tuner, const cj_advice *advice);

#endif
