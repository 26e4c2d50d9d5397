/* A seeded random workload: threads set values, launch, capture, replay, evict and destroy, over
 * many streams. A model says what each launch must read, and each launch reports what it did. */
#ifndef TESTS_MODEL_H
#define TESTS_MODEL_H

#include <stddef.h>

typedef struct model_totals {
    size_t launches; /* that were checked, with those of replays */
    size_t wrong;
    size_t sets, captures, replays, destroys, evictions;
} model_totals;

/* Opens the engine. CONSTJIT_MODEL_SEED overrides the seed. */
void start_model(unsigned seed, unsigned longest_burst);
/* Runs at least this many more launches, and leaves the GPU idle. Gives the totals so far. */
model_totals run_model(size_t launches);
void end_model(void);
/* Nothing was wrong, and each kind of step was taken. */
void check_model(model_totals totals);

#endif
