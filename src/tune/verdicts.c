/* Puts verdicts into words, for the log and for a user who asks. */
#include <stdio.h>

#include "tune/internal.h"

/* Completes "it runs this variant, as ...". */
static const char *explain(cj_grounds grounds) {
    static const char *const words[] = {
        [CJ_NO_VERDICT] = "no trial has ended for such launches, and brief or rare ones get none",
        [CJ_BY_TRIAL] = "it won its trial",
        [CJ_BY_MEMORY] = "it won a trial in an earlier run, which the disk cache remembers",
        [CJ_BY_DEFAULT] = "too few launches were alike to compare the candidates",
        [CJ_BY_FAILURE] = "no other candidate could be built and run",
        [CJ_BY_WARMING] = "this shape was warmed"};
    return words[grounds];
}

void cj_log_verdict(const cj_kernel *kernel, cj_subject subject, const cj_verdict *verdict) {
    const cj_rung *const rung = cj_rung_of(subject);
    char times[48 * CJ_CANDIDATES] = "";
    for (cj_candidate c = 0; c < CJ_CANDIDATES; c++)
        if (verdict->times[c] > 0)
            (void)snprintf(times + strlen(times), sizeof times - strlen(times), "; %s: %.1f us",
                           rung->names[c], (double)verdict->times[c]);
    cj_log(&kernel->program->backend->logger, CJ_LOG_INFO, "%s: %s of \"%s\" %s \"%s\", as %s%s",
           kernel->program->source.name, rung->subject, kernel->name,
           verdict->winner == CJ_CANDIDATE_BASE ? "stays on" : "moves to",
           rung->names[verdict->winner], explain(verdict->grounds), times);
}

/* A winner that does not run this launch was made for other values, or other lengths. */
static const char *reason_for(const cj_advice *advice, cj_subject subject,
                              const cj_verdict *verdict) {
    if (verdict->winner != CJ_CANDIDATE_BASE && subject == CJ_OF_KERNEL && !advice->spec)
        return "its lengths are past the bounds of the variant that won";
    if (verdict->winner != CJ_CANDIDATE_BASE && subject == CJ_OF_VALUES &&
        !advice->base->spec->secret)
        return "its values are not those that were baked";
    return explain(verdict->grounds);
}

const char *cj_tuner_explain(cj_tuner *tuner, cj_advice *advice,
                             cj_candidate_time candidates[CJ_SUBJECTS * CJ_CANDIDATES],
                             size_t *count) {
    cj_verdict verdicts[CJ_SUBJECTS];
    bool is_busy = false;
    const char *reason = NULL;
    cj_find_verdicts(tuner, advice, verdicts, &is_busy);
    *count = 0;
    for (cj_subject subject = CJ_OF_SHAPE; subject < CJ_SUBJECTS; subject++) {
        const cj_verdict *const verdict = &verdicts[subject];
        if (verdict->grounds == CJ_NO_VERDICT)
            continue;
        reason = reason_for(advice, subject, verdict);
        for (cj_candidate c = 0; c < CJ_CANDIDATES; c++)
            if (verdict->times[c] > 0 || c == verdict->winner)
                candidates[(*count)++] =
                    (cj_candidate_time){.name = cj_rung_of(subject)->names[c],
                                        .microseconds = (double)verdict->times[c],
                                        .won = c == verdict->winner};
    }
    if (is_busy)
        return "other candidates are being built or tried";
    if (!reason && !cj_may_tune(tuner))
        return "nothing is tried in a frozen engine, or with a .max_variants below 8";
    if (!reason && !advice->base->tunes)
        return "adaptive sizing has nothing else to try for it";
    return reason ? reason : explain(CJ_NO_VERDICT);
}
