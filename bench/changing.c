/* Settings that keep changing, under adaptive sizing and under exact sizing, which never bakes. */
#include <math.h>

#include "sequence.h"

enum { RUN_US = 1500000, DEPTH = 8 /* launches in the queue */, MOST_LAUNCHES = 1 << 18 };

typedef struct pattern {
    const char *name;
    double period_us; /* with one, the settings are stored; with 0 each launch passes new ones */
    bool one_field;   /* the modulus stays */
} pattern;

static const pattern patterns[] = {{"all fields at each launch", 0, false},
                                   {"all fields every 100 ms", 100000, false},
                                   {"one field at each launch", 0, true}};

typedef struct outcome {
    double each_us, longest_us, compiles, baked;
} outcome;

typedef struct changing_run {
    const pattern *pattern;
    cj_program *program;
    cj_kernel *kernel;
    sequence_settings settings;
    cj_binding binding;
    size_t launches;
    double changed_at, longest_us;
    outcome exact, adaptive;
} changing_run;

/* Each launch starts one word further on, so its first thread's result outlasts the later ones. */
static unsigned *out;
static sequence_settings sent[MOST_LAUNCHES];

static const cj_binding *passed(const changing_run *run) {
    return run->pattern->period_us > 0 ? NULL : &run->binding;
}

static void change(changing_run *run) {
    run->settings.increment++;
    if (!run->pattern->one_field)
        run->settings.modulus += 2;
    if (!passed(run))
        check(cj_program_set(run->program, &run->binding, 1));
}

/* Only the first launch may wait for a compile. */
static void change_and_launch(void *argument) {
    changing_run *const run = argument;
    verify(run->launches < MOST_LAUNCHES, "too many launches to check");
    const double start = now_us();
    if (start - run->changed_at >= run->pattern->period_us) {
        run->changed_at = start;
        change(run);
    }
    launch_long(run->kernel, out + run->launches, passed(run));
    if (run->launches > 0)
        run->longest_us = fmax(run->longest_us, now_us() - start);
    sent[run->launches++] = run->settings;
}

static double time_launches(changing_run *run) {
    const size_t earlier = run->launches;
    const double start = now_us();
    while (now_us() - start < RUN_US && run->launches + DEPTH <= MOST_LAUNCHES) {
        for (int i = 0; i < DEPTH; i++)
            change_and_launch(run);
        check(cj_sync(engine, stream));
    }
    return (now_us() - start) / (double)(run->launches - earlier);
}

static void verify_launches(const changing_run *run) {
    static unsigned results[MOST_LAUNCHES];
    check(cj_download(engine, results, out, run->launches * sizeof *results, stream));
    for (size_t i = 0; i < run->launches; i++)
        verify(results[i] == long_result(sent[i]), "a launch read the wrong values");
}

static outcome run_with(changing_run *run, cj_sizing sizing) {
    const uint64_t compiles = counters_now().compiles;
    CU(cuMemsetD8Async, (CUdeviceptr)out, 0xFF, MOST_LAUNCHES * sizeof *out, stream);
    run->settings = (sequence_settings){1000000007, 1};
    run->launches = 0;
    run->changed_at = run->longest_us = 0;
    run->kernel = make_sized_kernel(sequence_source, "run", sizing, &run->program);
    const steady_work work = {.kernel = run->kernel,
                              .passed = passed(run),
                              .bytes = sizeof run->settings,
                              .launch = change_and_launch,
                              .argument = run};
    change_and_launch(run);
    check(cj_sync(engine, stream));
    if (sizing == CJ_SIZING_ADAPTIVE && run->pattern->one_field)
        (void)settle(&work);
    const double each_us = time_launches(run);
    verify_launches(run);
    if (sizing == CJ_SIZING_ADAPTIVE)
        print_choice(run->pattern->name, &work);
    const outcome found = {each_us, run->longest_us, (double)(counters_now().compiles - compiles),
                           (double)baked_bytes(&work)};
    cj_program_destroy(run->program);
    run->program = NULL;
    return found;
}

static void time_row(void *argument) {
    changing_run *const run = argument;
    run->exact = run_with(run, CJ_SIZING_EXACT);
    run->adaptive = run_with(run, CJ_SIZING_ADAPTIVE);
    add_figure("Exact", run->exact.each_us);
    add_figure("Adaptive", run->adaptive.each_us);
    add_figure("Longest call, exact", run->exact.longest_us);
    add_figure("Longest call, adaptive", run->adaptive.longest_us);
    add_figure("Compiles", run->adaptive.compiles);
    add_figure("Baked bytes", run->adaptive.baked);
}

static void run_pattern(const pattern *p, double compile_us) {
    const outcome none = {(double)NAN, (double)NAN, (double)NAN, (double)NAN};
    changing_run run = {.pattern = p, .exact = none, .adaptive = none};
    run.binding = CJ_ARRAY("s", &run.settings, 1);
    cj_engine *const earlier = begin_engine();
    attempt_row(p->name, time_row, &run);
    cj_program_destroy(run.program);
    end_engine(earlier);

    label what;
    snprintf(what, sizeof what, "changing %s: adaptive / exact", p->name);
    report_at_most(what, run.adaptive.each_us / run.exact.each_us, 1.05);
    snprintf(what, sizeof what, "changing %s: the longest call / a compile", p->name);
    report_at_most(what, run.adaptive.longest_us / compile_us, 1);
    snprintf(what, sizeof what, "changing %s: baked bytes", p->name);
    if (p->one_field)
        report_at_least(what, run.adaptive.baked, sizeof run.settings.modulus);
}

static double shortest_compile_us(void) {
    double shortest = (double)NAN;
    for (int i = 0; i < 3; i++) {
        const double start = now_us();
        free(cubin_by_hand(sequence_source, &(size_t){0}));
        shortest = fmin(shortest, now_us() - start);
    }
    return shortest;
}

void bench_changing(void) {
    const double compile_us = shortest_compile_us();
    out = device_copy(NULL, (MOST_LAUNCHES + LONG_THREADS) * sizeof *out);
    begin_table("changing", "What changes", "Microseconds a launch, while the settings change");
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        run_pattern(&patterns[i], compile_us);
    end_table();
    report_without_target("changing settings: a compile of that kernel, us", compile_us);
    check(cj_free(engine, out));
}
