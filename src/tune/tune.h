/* Adaptive sizing's adviser. It sees launches, finds the hot shapes and kernels and the steady
 * values, has candidates built for them, and says which to run. It launches nothing. */
#ifndef CJ_TUNE_H
#define CJ_TUNE_H

#include "variant/variant.h"

typedef struct cj_tuner {
    cj_variants *variants;
    pthread_mutex_t lock;
    struct cj_record *records;      /* allocated with the first adaptive program */
    double allowance, allowance_at; /* shapes that may still be specialised, at that time */
    _Atomic uint64_t trials;
    /* A bit is set for each shape that was warmed, so that most others need no search. */
    uint64_t warmed[256];
} cj_tuner;

/* `tuner` starts zeroed. */
void cj_tuner_init(cj_tuner *tuner, cj_variants *variants);
/* All programs must have been forgotten. */
void cj_tuner_destroy(cj_tuner *tuner);
/* Call it for each adaptive program, before its first launch. */
cj_status cj_tuner_reserve(cj_tuner *tuner);
/* No launch or job of the program may be under way. */
void cj_tuner_forget(cj_tuner *tuner, const cj_program *program);

typedef struct cj_advice {
    /* The caller sets these, and zeroes the rest. The arguments have been checked. */
    cj_variant *base; /* the variant that the launch has found */
    const cj_launch_desc *desc;
    const cj_payload *payloads;
    cj_spec *room; /* for one as large as the base's */

    const cj_spec *spec; /* to run instead, if its variant is at hand; or null */
    bool is_final;       /* the advice for such launches will stay so */

    /* The rest is the tuner's. */
    bool is_plan; /* specs are asked for to build them, and need not suit this launch */
    struct cj_record *record;
    uint32_t launches;
    cj_candidate candidate;
    cj_timer *timer;
} cj_advice;

/* Whether this launch need not be advised, or counted. */
static inline bool cj_tuner_passes_over(cj_variant *base) {
    if (!atomic_load_explicit(&base->tunes, memory_order_relaxed))
        return true;
    const unsigned left = atomic_load_explicit(&base->unwatched, memory_order_relaxed);
    if (left > 0)
        atomic_store_explicit(&base->unwatched, left - 1, memory_order_relaxed);
    return left > 0;
}

/* Before a variant's first launch: takes up what its trials have shown in earlier runs. */
void cj_tuner_recall_winners(cj_tuner *tuner, cj_variant *base);

/* Counts a launch, and advises. After true, cj_tuner_report() must follow as soon as the launch is
 * queued. */
bool cj_tuner_advise(cj_tuner *tuner, cj_advice *advice);
/* `tried` is how the advised variant fared, and `status` how the launch did in the end. */
void cj_tuner_report(cj_tuner *tuner, const cj_advice *advice, cj_status tried, cj_status status);

/* For final advice whose variant has run: later launches will find that one by themselves. */
void cj_tuner_hand_over(cj_tuner *tuner, const cj_advice *advice, cj_variant *winner);

/* Sets the advice's spec as a launch outside a trial would get it, and counts nothing. Gives the
 * reason, and the candidates of each trial that led there. */
const char *cj_tuner_explain(cj_tuner *tuner, cj_advice *advice,
                             cj_candidate_time candidates[CJ_SUBJECTS * CJ_CANDIDATES],
                             size_t *count);

/* Makes launches with these lengths use `exact`, their variant on auto, with no trial. */
void cj_tuner_prefer_exact(cj_tuner *tuner, cj_variant *any, const cj_payload *payloads,
                           cj_variant *exact);

#endif
