/* What the files of this folder share. */
#ifndef CJ_TUNE_INTERNAL_H
#define CJ_TUNE_INTERNAL_H

#include "tune/tune.h"

/* A launch that takes fewer microseconds is mostly overhead, so nothing beats having no copy.
 * Events could say otherwise, as they miss the host's time for one. */
enum { CJ_BRIEF_MICROSECONDS = 20 };

/* ---- Trials: each times one record's candidates in turn, on the caller's own launches ---- */

typedef struct cj_trial cj_trial;

/* `candidates` has a bit for each. The `usual` one is among them, and stays unless another is
 * clearly faster. If that is the base, no two launches need be alike. Null if memory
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

/* Gives the verdict once the trial is over, and until then leaves it alone. */
bool cj_trial_result(const cj_gpu *gpu, const cj_trial *trial, cj_verdict *verdict);

/* ---- Records: what is known of recent shapes, kernels and values ---- */

/* A smaller list would lose the base to one record's candidates. */
static inline bool cj_may_tune(const cj_tuner *tuner) {
    enum { FEWEST_VARIANTS = 8 };
    return !tuner->variants->gpu->frozen && tuner->variants->limit >= FEWEST_VARIANTS;
}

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

typedef struct cj_watch cj_watch;

typedef struct cj_record {
    uint64_t hash;
    const cj_program *program; /* null for a free place */
    cj_subject subject;
    uint32_t launches, due; /* it is looked at when the first reaches the second */
    /* A kernel's has, for each table, what has been seen since the count began, and then for each
     * the plan that the candidates follow. They change only under the tuner's lock. */
    cj_range *ranges;
    uint32_t table_count;
    uint32_t quiet; /* launches since one of its shapes was seen to come back */
    bool claimed;   /* one launch has the rest to itself */

    _Atomic cj_stage stage;
    cj_verdict verdict;  /* it stays the same while the record is settled */
    unsigned candidates; /* a bit for each that has been built */
    float cost;          /* of a launch, in microseconds */
    double since;        /* when it was last claimed, in seconds */
    double counted_since;
    unsigned samples, periods; /* so far: launches that were timed, and counts that ended hot */
    cj_timer sample;
    cj_trial *trial;
    cj_watch *watch; /* of values, once they are hot */
} cj_record;

static inline bool cj_has_winner(const cj_record *record) {
    return record->stage == CJ_STAGE_SETTLED && record->verdict.winner != CJ_CANDIDATE_BASE;
}

static inline cj_range *cj_plan_of(const cj_record *record) {
    return record->ranges + record->table_count;
}

/* Counts a launch, for its shape, its kernel and its values. If there is something to do for one,
 * returns that record claimed, and sets `launches`. A warmed shape has no record, and sets
 * `is_final`. If the kernel has settled on a variant that can run the launch, this advises that. */
cj_record *cj_claim_record(cj_tuner *tuner, cj_advice *advice);
/* With `restart`, its count starts again. */
void cj_release_record(cj_tuner *tuner, cj_record *record, bool restart);

/* Moves the advice's record to CJ_STAGE_BUILDING, unless the budget for background work is spent,
 * or its rung has no new plan. */
bool cj_begin_building(cj_tuner *tuner, const cj_advice *advice);

/* Gives the advice's shape or kernel the model's verdict and plan, unless it has a record. */
bool cj_add_settled(cj_tuner *tuner, const cj_advice *advice, const cj_record *model);

/* Gives those that bear on the advised launch, and sets the spec that they lead to. `is_busy` is
 * set if candidates are being built or tried. */
void cj_find_verdicts(cj_tuner *tuner, cj_advice *advice, cj_verdict verdicts[CJ_SUBJECTS],
                      bool *is_busy);

/* ---- Rungs: how the records of each subject differ ---- */

typedef struct cj_rung {
    const char *subject;
    const char *names[CJ_CANDIDATES]; /* null for a number that is no candidate */
    cj_candidate usual;
    double hot_seconds; /* of the GPU's time */
    float least_cost;   /* briefer launches get no candidates */
    bool takes_over;    /* launches find its winner without the tuner */

    /* Under the tuner's lock, says whether there is something new to try. With this, a record
     * recurs: it is looked at again after it has settled. May be null. */
    bool (*plan)(cj_record *record, const cj_advice *advice);
    /* Gives a candidate's spec, or null if it has none that can run the advised launch. That lasts
     * until the next call, and while the record is claimed. */
    const cj_spec *(*describe)(const cj_record *record, const cj_advice *advice,
                               cj_candidate candidate);
    /* Takes a cj_build_job, builds what is worth trying, and moves its record on. */
    void (*run)(cj_job *job);
} cj_rung;

extern const cj_rung cj_exact_rung, cj_bounded_rung, cj_baked_rung;
const cj_rung *cj_rung_of(cj_subject subject);

void cj_log_verdict(const cj_kernel *kernel, cj_subject subject, const cj_verdict *verdict);

/* Whether the tuner may choose among the homes for uniform reads. */
bool cj_is_open(const cj_variant *base, const cj_image_constant *constant);
void cj_make_exact(cj_spec_table *table, const cj_payload *value);

/* Needs the tuner's lock, and comes before the launch is counted. */
void cj_ranges_note(cj_record *record, const cj_payload *payloads);
/* A number that the launch's time is likely to grow with. */
double cj_work_of(const cj_advice *advice);

/* Notes which of the advised launch's values have changed. */
void cj_watch_values(cj_watch *watch, const cj_advice *advice);
/* Ignores null. */
void cj_watch_free(cj_watch *watch);

/* ---- Winners on disk ---- */

/* Where one variant's are. */
typedef struct cj_winners {
    cj_cache *cache; /* null if they are not kept */
    cj_entry_id id;
    uint32_t table_count;
} cj_winners;

cj_winners cj_winners_of(const cj_variant *base);
/* Adds the verdict of the advice's record, in the background. */
void cj_save_winner(const cj_advice *advice);
bool cj_find_baking_winner(cj_winners from, cj_verdict *verdict);

/* ---- Building candidates ---- */

typedef struct cj_build_job {
    cj_job job;
    cj_variants *variants;
    cj_kernel *kernel;
    cj_record *record;
    bool any_length; /* this and the next are the base's */
    cj_winners winners;
    const cj_spec *specs[CJ_CANDIDATE_BASE]; /* each in the job's own block, or null */
} cj_build_job;

/* Has the rung of the advice's record run in the background. */
cj_status cj_start_building(cj_tuner *tuner, const cj_advice *advice);
/* Gives a reference to it, or logs why not and gives null. */
cj_variant *cj_build_candidate(const cj_build_job *j, cj_candidate candidate);
/* Both this and its result have a bit for each candidate. */
unsigned cj_build_wanted(const cj_build_job *j, unsigned wanted);
/* Moves the record on to a trial of these, or settles it if the base has no rival. */
void cj_end_building(cj_record *record, unsigned candidates);

#endif
