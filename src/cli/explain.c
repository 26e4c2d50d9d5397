#include <stdio.h>

#include "cli/commands.h"
#include "cli/report.h"
#include "cli/target.h"

static void print_output(const cj_report *report, output chosen) {
    if (chosen == OUTPUT_TEXT)
        print_report(report);
    else if (chosen == OUTPUT_JSON)
        print_report_json(report);
    else
        fputs(chosen == OUTPUT_PTX ? report->ptx : report->source, stdout);
}

static int explain(const options *given) {
    bool several = given->arch_count > 1;
    for (size_t i = 0; i < given->constant_count; i++)
        several |= given->lasts[i] != given->constants[i].count;
    if (several)
        return wrong_usage("explain takes one --arch, and no range of lengths");
    target opened;
    cj_report *report = NULL;
    int exit_status = open_target(given, given->archs[0], CJ_CACHE_OFF, &opened);
    if (exit_status == EXIT_DONE) {
        const cj_status status =
            cj_explain(opened.kernel, given->constants, given->constant_count, &report);
        if (status == CJ_OK)
            print_output(report, given->output);
        else
            exit_status = target_fault(&opened, status);
    }
    cj_report_destroy(report);
    close_target(&opened);
    return exit_status;
}

int run_explain(int argc, char **argv) {
    return run_with_options(argc, argv, explain);
}
