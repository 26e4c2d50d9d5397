/* The GPU's time for the suite's uniform kernels, when no shape ever comes twice. */
#include <math.h>

#include "suite.h"

enum {
    /* A larger table is stored, so that no copy is timed. */
    MOST_BOUND_BYTES = 16384,
    /* Two tables that no kernel reads make each shape new, even where a length comes again. */
    MOST_UNREAD_BYTES = 128,
    BATCH = 8, /* launches */
    HOT_US = 80000,
    MOST_TRIAL_LAUNCHES = 480
};

enum { HANDS = 3, ANY = HANDS, ADAPTIVE, VERSIONS };
enum { FIXED, EXACT_POINTER, POINTER };
static const hand_version hands[HANDS] = {HAND_FIXED, HAND_EXACT_POINTER, HAND_POINTER};
static const char *const headings[VERSIONS] = {"Fixed", "Exact pointer", "Pointer", "Any",
                                               "Adaptive"};

typedef struct contest {
    suite_run run;
    suite_version versions[VERSIONS];
    size_t which;      /* the version that is being launched */
    suite_case now;    /* with constjit's table as it is now */
    unsigned launches; /* through constjit */
    unsigned seed;
    bool decided; /* its trial is over */
} contest;

static struct {
    double log_sum, behind_best, behind_pointer;
    int cases, trials;
} overall;

static bool exists(const contest *c, size_t which) {
    return which != FIXED || c->run.bytes <= BANK_BYTES;
}

static bool is_stored(const contest *c) {
    return c->run.bytes > MOST_BOUND_BYTES;
}

/* Gives constjit's table this length, and new values at both ends. */
static void renew_table(contest *c, int length) {
    const suite_kernel *const kernel = c->run.kernel;
    c->now = suite_case_of(kernel, length, c->run.c.n);
    fill_random(c->now.table, 1);
    fill_random(c->now.table + length * kernel->floats - 1, 1);
    if (is_stored(c))
        check(cj_program_set(c->versions[c->which].program,
                             (cj_binding[]){suite_binding(kernel, &c->now)}, 1));
}

static void launch_with_table(contest *c) {
    static const char zeros[MOST_UNREAD_BYTES];
    const unsigned number = c->launches++;
    verify(number < MOST_UNREAD_BYTES * MOST_UNREAD_BYTES, "a shape came twice");
    const cj_binding bindings[] = {
        CJ_BYTES("unread", zeros, 1 + number % MOST_UNREAD_BYTES),
        CJ_BYTES("unread_too", zeros,
                 1 + (number / MOST_UNREAD_BYTES + 37 * number) % MOST_UNREAD_BYTES),
        suite_binding(c->run.kernel, &c->now)};
    launch_version(&c->run, &c->versions[c->which], bindings, is_stored(c) ? 2 : 3);
}

/* From half the full length to all of it. The full one comes often, so that any bound covers it. */
static void launch_at_any_length(void *argument) {
    contest *const c = argument;
    const suite_kernel *const kernel = c->run.kernel;
    const int full = c->run.c.length;
    const int length =
        c->launches % 7 == 0 ? full : full - rand_r(&c->seed) % (full - full / 2 + 1);
    renew_table(c, kernel->round_down ? kernel->round_down(length) : length);
    launch_with_table(c);
}

static void launch_at_full_length(void *argument) {
    contest *const c = argument;
    if (c->which < HANDS) {
        launch_version(&c->run, &c->versions[c->which], NULL, 0);
        return;
    }
    if (!is_stored(c))
        renew_table(c, c->run.c.length);
    launch_with_table(c);
}

static void prepare(contest *c, const suite_kernel *kernel, int length) {
    *c = (contest){.run = begin_run(kernel, length), .seed = 1};
    for (c->which = 0; c->which < HANDS; c->which++) {
        if (!exists(c, c->which))
            continue;
        prepare_by_hand(&c->run, hands[c->which], &c->versions[c->which]);
        verify_launch(kernel, &c->run.c, launch_at_full_length, c);
    }
    for (c->which = ANY; c->which < VERSIONS; c->which++) {
        suite_version *const v = &c->versions[c->which];
        v->kernel = make_sized_kernel(
            suite_source(kernel, "extern __constant__ char unread[], unread_too[];"), "run",
            c->which == ANY ? CJ_SIZING_ANY : CJ_SIZING_ADAPTIVE, &v->program);
        verify_launch(kernel, &c->now, launch_at_any_length, c);
    }
}

/* Returns the GPU's time. */
static double launch_batch(contest *c) {
    const uint64_t trials = counters_now().trials;
    c->which = ADAPTIVE;
    const double us = gpu_time(launch_at_any_length, c, BATCH);
    c->decided |= counters_now().trials != trials;
    return us;
}

static void make_hot(contest *c) {
    double us = 0;
    while (us < HOT_US)
        us += launch_batch(c);
}

/* There may be no candidate, and so no trial. */
static void run_trial(contest *c) {
    for (int launches = 0; launches < MOST_TRIAL_LAUNCHES && !c->decided; launches += BATCH) {
        check(cj_engine_wait(engine));
        (void)launch_batch(c);
    }
}

/* A launch at another length comes before each timing, or the full one would look steady. */
static void time_versions(contest *c) {
    for (size_t round = 0; round < SUITE_ROUNDS; round++)
        for (c->which = 0; c->which < VERSIONS; c->which++) {
            if (c->which >= HANDS) {
                launch_at_any_length(c);
                renew_table(c, c->run.c.length);
            }
            if (exists(c, c->which))
                c->versions[c->which].times[round] = time_launch(launch_at_full_length, c);
        }
}

static void verify_constjit(contest *c) {
    for (c->which = ANY; c->which < VERSIONS; c->which++) {
        verify_launch(c->run.kernel, &c->now, launch_at_any_length, c);
        renew_table(c, c->run.c.length);
        verify_launch(c->run.kernel, &c->now, launch_at_full_length, c);
    }
}

static double adaptive_over(const contest *c, size_t which) {
    return median_ratio(c->versions[ADAPTIVE].times, c->versions[which].times, SUITE_ROUNDS);
}

static void report(const contest *c) {
    const double behind =
        fmax(adaptive_over(c, EXACT_POINTER), exists(c, FIXED) ? adaptive_over(c, FIXED) : 0);
    add_row("%s, %zu", c->run.kernel->name, c->run.bytes);
    for (size_t which = 0; which < VERSIONS; which++)
        add_figure(headings[which],
                   exists(c, which) ? median(c->versions[which].times, SUITE_ROUNDS) : (double)NAN);
    add_figure("Adaptive / best", behind);
    overall.log_sum += log(behind);
    overall.behind_best = fmax(overall.behind_best, behind);
    overall.behind_pointer = fmax(overall.behind_pointer, adaptive_over(c, POINTER));
    overall.cases++;
    overall.trials += c->decided;
}

/* All sizes become hot before any trial, so that their candidates compile side by side. */
static void run_kernel(const suite_kernel *kernel) {
    contest contests[SUITE_SIZES];
    cj_engine *const earlier = begin_engine();
    for (size_t size = 0; size < SUITE_SIZES; size++) {
        prepare(&contests[size], kernel, kernel->lengths[size]);
        make_hot(&contests[size]);
    }
    for (contest *c = contests; c < contests + SUITE_SIZES; c++) {
        run_trial(c);
        time_versions(c);
        verify_constjit(c);
        report(c);
        end_run(&c->run, c->versions, VERSIONS);
    }
    end_engine(earlier);
}

void bench_varying(void) {
    begin_suite();
    begin_table("varying", "Kernel, bytes", "Microseconds of GPU time when no shape comes twice");
    for (const suite_kernel *kernel = suite; kernel < suite + suite_count; kernel++)
        if (!kernel->lookup)
            run_kernel(kernel);
    end_table();
    report_at_most("varying lengths, geometric mean: adaptive / the best exact by hand",
                   exp(overall.log_sum / overall.cases), 1.15);
    report_at_most("varying lengths, worst case: adaptive / the best exact by hand",
                   overall.behind_best, 1.5);
    report_at_most("varying lengths, worst case: adaptive / pointer", overall.behind_pointer, 1.05);
    report_without_target("varying lengths: cases that had a trial", overall.trials);
    end_suite();
}
