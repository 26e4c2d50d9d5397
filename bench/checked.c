/* Each kernel of the suite as a checked program, beside its any-length variant. */
#include <math.h>

#include "suite.h"

enum { ANY, CHECKED, VERSIONS };

typedef struct checked_case {
    suite_run run;
    suite_version versions[VERSIONS];
    double ratio, differing;
} checked_case;

static void launch_any(void *argument) {
    checked_case *const c = argument;
    launch_version(&c->run, &c->versions[ANY], NULL, 0);
}

static void launch_checked(void *argument) {
    checked_case *const c = argument;
    launch_version(&c->run, &c->versions[CHECKED], NULL, 0);
}

static void store_table(checked_case *c, size_t which) {
    const cj_binding table = suite_binding(c->run.kernel, &c->run.c);
    suite_version *const v = &c->versions[which];
    if (!v->program)
        check(cj_program_create(&v->program, engine,
                                CJ_PROGRAM(.source = suite_source(c->run.kernel, ""),
                                           .sizing = CJ_SIZING_ANY, .checked = which == CHECKED)));
    check(cj_program_kernel(v->program, "run", &v->kernel));
    check(cj_program_set(v->program, &table, 1));
}

/* A table that went unchecked would meet the target for nothing. */
static void verify_is_checked(cj_kernel *kernel) {
    cj_report *report = NULL;
    check(cj_explain(kernel, NULL, 0, &report));
    const bool checked = report->constant_count == 1 && report->constants[0].checked;
    cj_report_destroy(report);
    verify(checked, "not all reads of the table are checked");
}

static void time_row(void *argument) {
    checked_case *const c = argument;
    double *const any = c->versions[ANY].times;
    double *const checked = c->versions[CHECKED].times;
    store_table(c, ANY);
    store_table(c, CHECKED);
    c->differing = (double)differing_outputs(c->run.c.n, launch_any, launch_checked, c);
    verify_outputs(c->run.kernel, &c->run.c, suite_outputs());
    for (size_t round = 0; round < SUITE_ROUNDS; round++) {
        any[round] = time_launch(launch_any, c);
        checked[round] = time_launch(launch_checked, c);
    }
    /* This fails if a read was reported. */
    check(cj_sync(engine, stream));
    c->ratio = median_ratio(checked, any, SUITE_ROUNDS);
    add_figure("Any", median(any, SUITE_ROUNDS));
    add_figure("Checked", median(checked, SUITE_ROUNDS));
    add_figure("Checked / any", c->ratio);
    add_figure("Differing", c->differing);
    if (c->run.c.length == c->run.kernel->lengths[0])
        verify_is_checked(c->versions[CHECKED].kernel);
}

/* Its two programs serve all lengths. Returns how many outputs differed. */
static double run_kernel(const suite_kernel *kernel) {
    cj_engine *const earlier = begin_engine();
    checked_case c = {0};
    double worst = 0;
    double differing = 0;
    label what;
    for (size_t size = 0; size < SUITE_SIZES; size++) {
        c.run = begin_run(kernel, kernel->lengths[size]);
        c.ratio = c.differing = (double)NAN;
        snprintf(what, sizeof what, "%s, %zu", kernel->name, c.run.bytes);
        attempt_row(what, time_row, &c);
        /* A row that gave up may leave a report, which is not the next row's. */
        (void)cj_sync(engine, stream);
        end_run(&c.run, c.versions, 0);
        worst = worse_of(worst, c.ratio);
        differing += c.differing;
    }
    snprintf(what, sizeof what, "%s, worst case: checked / any length", kernel->name);
    report_at_most(what, worst, 3);
    for (size_t which = 0; which < VERSIONS; which++)
        cj_program_destroy(c.versions[which].program);
    end_engine(earlier);
    return differing;
}

void bench_checked(void) {
    double differing = 0;
    begin_suite();
    begin_table("checked", "Kernel, bytes", "Microseconds of GPU time with each read checked");
    for (const suite_kernel *kernel = suite; kernel < suite + suite_count; kernel++)
        differing += run_kernel(kernel);
    end_table();
    report_at_most("suite: outputs of checked programs that differ from unchecked ones", differing,
                   0);
    end_suite();
}
