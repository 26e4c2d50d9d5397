/* Times the candidates for one shape in turn, on the caller's own launches, and picks one. */
#ifndef CJ_ENGINE_TRIAL_H
#define CJ_ENGINE_TRIAL_H

#include "gpu/gpu.h"

/* An exact variant with its tables in one home, or the any-length variant. */
typedef enum cj_candidate {
    CJ_CANDIDATE_AUTO = CJ_HOME_AUTO,
    CJ_CANDIDATE_BANK = CJ_HOME_BANK,
    CJ_CANDIDATE_PARAMS = CJ_HOME_PARAMS,
    CJ_CANDIDATE_GLOBAL = CJ_HOME_GLOBAL,
    CJ_CANDIDATE_ANY,
    CJ_CANDIDATES
} cj_candidate;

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

#endif
