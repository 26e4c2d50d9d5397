/* Launches a kernel until adaptive sizing has nothing more to try, and says what it chose. */
#include "bench.h"

enum {
    MOST_BAKED_BYTES = 8192, /* auto bakes no larger table */
    BATCH = 8,               /* launches between two waits */
    PATIENCE_US = 3000000,
    LATE_BATCHES = 32
};

/* Null while a launch would have to wait for its variant. */
static cj_choice *ask(const steady_work *work) {
    cj_choice *choice = NULL;
    const cj_status status =
        cj_kernel_choice(work->kernel,
                         CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(1), .stream = stream,
                                   .consts = work->passed, .const_count = work->passed != NULL),
                         &choice);
    if (status == CJ_ERROR_NOT_READY)
        return NULL;
    check(status);
    return choice;
}

static bool baking_was_tried(const steady_work *work) {
    cj_choice *const choice = ask(work);
    bool tried = false;
    for (size_t i = 0; choice && i < choice->candidate_count; i++)
        tried |= strcmp(choice->candidates[i].name, "not baked") == 0;
    cj_choice_destroy(choice);
    return tried;
}

/* Says whether the last trial is over. */
static bool launch_batch(const steady_work *work, uint64_t earlier_trials) {
    for (int i = 0; i < BATCH; i++)
        work->launch(work->argument);
    check(cj_sync(engine, stream));
    return work->bytes > MOST_BAKED_BYTES ? counters_now().trials != earlier_trials
                                          : baking_was_tried(work);
}

bool settle(const steady_work *work) {
    const uint64_t trials = counters_now().trials;
    const double deadline = now_us() + PATIENCE_US;
    while (now_us() < deadline)
        if (launch_batch(work, trials))
            return true;
    /* A slow compile must not leave its trial to run among the timed launches. */
    for (int batch = 0; batch < LATE_BATCHES; batch++) {
        check(cj_engine_wait(engine));
        if (launch_batch(work, trials))
            return true;
    }
    return false;
}

size_t baked_bytes(const steady_work *work) {
    cj_choice *const choice = ask(work);
    size_t bytes = 0;
    for (size_t i = 0; choice && choice->baked && i < choice->constant_count; i++)
        bytes += choice->constants[i].baked_bytes;
    cj_choice_destroy(choice);
    return bytes;
}

void print_choice(const char *row, const steady_work *work) {
    cj_choice *const choice = ask(work);
    verify(choice != NULL, "the kernel has no variant ready");
    printf("%s: %s", row, choice->variant);
    for (size_t i = 0; i < choice->candidate_count; i++)
        printf("%s%s %.1f us%s", i ? "; " : "; tried ", choice->candidates[i].name,
               choice->candidates[i].microseconds, choice->candidates[i].won ? " (won)" : "");
    putchar('\n');
    fflush(stdout);
    cj_choice_destroy(choice);
}
