/* The GPU's time for each kernel of the suite: through constjit in each home, and by hand. */
#include "suite.h"

#include <math.h>

enum { SMALLEST_LOOKUP = 16 /* entries */ };

/* By hand, then through constjit. */
enum {
    FIXED = HAND_FIXED,
    POOL = HAND_POOL,
    POINTER = HAND_POINTER,
    EXACT_POINTER = HAND_EXACT_POINTER,
    BANK,
    GLOBAL,
    AUTO,
    ANY,
    ADAPTIVE,
    VERSIONS
};
static const char *const headings[VERSIONS] = {"Fixed",  "Pool", "Pointer", "Exact pointer", "Bank",
                                               "Global", "Auto", "Any",     "Adaptive"};

typedef struct trial {
    suite_run run;
    suite_version versions[VERSIONS];
    size_t which; /* the version that is being launched */
    size_t baked; /* bytes, in the adaptive version */
} trial;

/* The worst ratio to each target, over all cases. */
static struct { double bank, global, lookup, any, adaptive, steady; } worst;

static bool exists(const trial *t, size_t which) {
    return t->run.bytes <= BANK_BYTES || (which != FIXED && which != POOL && which != BANK);
}

static void prepare_with_constjit(trial *t, size_t which) {
    static const cj_home homes[VERSIONS] = {[BANK] = CJ_HOME_BANK, [GLOBAL] = CJ_HOME_GLOBAL};
    const char *const source = suite_source(t->run.kernel, "");
    const cj_binding table = suite_binding(t->run.kernel, &t->run.c);
    suite_version *const v = &t->versions[which];
    v->kernel = which < ANY ? make_kernel(source, "run", homes[which], &v->program)
                            : make_sized_kernel(source, "run",
                                                which == ANY ? CJ_SIZING_ANY : CJ_SIZING_ADAPTIVE,
                                                &v->program);
    check(cj_program_set(v->program, &table, 1));
}

static void launch(void *argument) {
    trial *const t = argument;
    launch_version(&t->run, &t->versions[t->which], NULL, 0);
}

static void settle_adaptive(trial *t) {
    const steady_work work = {.kernel = t->versions[ADAPTIVE].kernel,
                              .bytes = t->run.bytes,
                              .launch = launch,
                              .argument = t};
    if (!settle(&work))
        printf("%s, %zu: its last trial did not come\n", t->run.kernel->name, t->run.bytes);
    t->baked = baked_bytes(&work);
}

static double ratio(const trial *t, size_t a, size_t b) {
    return median_ratio(t->versions[a].times, t->versions[b].times, SUITE_ROUNDS);
}

/* The smallest lookup has no target: 5x there would take more than the memory's bandwidth. */
static void report_lookup(const trial *t) {
    char what[64];
    snprintf(what, sizeof what, "%s, %zu bytes: fixed size / auto", t->run.kernel->name,
             t->run.bytes);
    if (t->run.c.length == SMALLEST_LOOKUP)
        report_without_target(what, ratio(t, FIXED, AUTO));
    else
        report_at_least(what, ratio(t, FIXED, AUTO), 5);
}

static void report(const trial *t) {
    add_row("%s, %zu", t->run.kernel->name, t->run.bytes);
    double behind = 0;
    double steady = 0;
    for (size_t which = 0; which < VERSIONS; which++) {
        add_figure(headings[which],
                   exists(t, which) ? median(t->versions[which].times, SUITE_ROUNDS) : (double)NAN);
        if (!exists(t, which))
            continue;
        worst.adaptive =
            which < BANK ? fmax(worst.adaptive, ratio(t, ADAPTIVE, which)) : worst.adaptive;
        behind = which <= POINTER ? fmax(behind, ratio(t, AUTO, which)) : behind;
        steady = which < BANK && which != POOL ? fmax(steady, ratio(t, ADAPTIVE, which)) : steady;
    }
    add_figure("Auto / best", behind);
    add_figure("Adaptive / best", steady);
    add_figure("Baked bytes", (double)t->baked);
    worst.steady = fmax(worst.steady, steady);
    worst.global = fmax(worst.global, ratio(t, GLOBAL, EXACT_POINTER));
    worst.any = fmax(worst.any, ratio(t, ANY, POINTER));
    if (exists(t, BANK))
        worst.bank = fmax(worst.bank, ratio(t, BANK, FIXED));
    if (t->run.kernel->lookup)
        worst.lookup = fmax(worst.lookup, ratio(t, AUTO, POINTER));
    if (t->run.kernel->lookup && exists(t, FIXED))
        report_lookup(t);
}

static void run_case(const suite_kernel *kernel, int length) {
    trial t = {.run = begin_run(kernel, length)};
    for (t.which = 0; t.which < VERSIONS; t.which++) {
        if (!exists(&t, t.which))
            continue;
        if (t.which < BANK)
            prepare_by_hand(&t.run, (hand_version)t.which, &t.versions[t.which]);
        else
            prepare_with_constjit(&t, t.which);
        if (t.which == ADAPTIVE)
            settle_adaptive(&t);
        verify_launch(kernel, &t.run.c, launch, &t);
    }
    for (size_t round = 0; round < SUITE_ROUNDS; round++)
        for (t.which = 0; t.which < VERSIONS; t.which++)
            if (exists(&t, t.which))
                t.versions[t.which].times[round] = time_launch(launch, &t);
    report(&t);
    end_run(&t.run, t.versions, VERSIONS);
}

static void run_kernel(const suite_kernel *kernel) {
    cj_engine *const earlier = begin_engine();
    for (size_t size = 0; size < SUITE_SIZES; size++)
        run_case(kernel, kernel->lengths[size]);
    end_engine(earlier);
}

void bench_suite(void) {
    begin_suite();
    begin_table("suite", "Kernel, bytes", "Microseconds of GPU time for the kernel suite");
    for (const suite_kernel *kernel = suite; kernel < suite + suite_count; kernel++)
        run_kernel(kernel);
    end_table();
    report_at_most("suite, worst case: bank / fixed size", worst.bank, 1.05);
    report_at_most("suite, worst case: global / pointer of that length", worst.global, 1.05);
    report_at_most("suite, worst case: any length / pointer", worst.any, 1.10);
    report_at_most("suite, worst case: adaptive, hot / the best by hand", worst.adaptive, 1.10);
    report_at_most("suite, worst case: adaptive, steady / the better of fixed and pointer",
                   worst.steady, 1.05);
    report_at_most("lookups, worst case: auto / pointer", worst.lookup, 1.05);
    end_suite();
}
