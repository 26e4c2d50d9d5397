#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/report.h"

static void print_warning(void *user, cj_log_level level, const char *message) {
    (void)user;
    if (level == CJ_LOG_WARNING && !getenv("CONSTJIT_LOG"))
        fprintf(stderr, "%s\n", message);
}

static cj_status create_engine(const char *arch, cj_engine **engine) {
    if (!arch && cj_engine_create(engine, CJ_ENGINE(.log = print_warning)) == CJ_OK)
        return CJ_OK;
    return cj_engine_create(engine, CJ_ENGINE(.arch = arch ? arch : "sm_90", .log = print_warning));
}

static int explain_failure(cj_status status, const cj_kernel *kernel) {
    const char *const message = cj_last_error();
    /* The library's way out of these is a call, and here it is an option. */
    if (status == CJ_ERROR_UNBOUND)
        return fault("%.*s; give %sits length with --const NAME=COUNT", (int)strcspn(message, ";"),
                     message, kernel ? "" : "--kernel NAME, and ");
    return fault("%s", message);
}

static void print_output(const cj_report *report, output chosen) {
    if (chosen == OUTPUT_TEXT)
        print_report(report);
    else if (chosen == OUTPUT_JSON)
        print_report_json(report);
    else
        fputs(chosen == OUTPUT_PTX ? report->ptx : report->source, stdout);
}

static int explain(const options *given) {
    cj_engine *engine = NULL;
    cj_program *program = NULL;
    cj_kernel *kernel = NULL;
    cj_report *report = NULL;
    cj_status status = create_engine(given->arch, &engine);
    if (status == CJ_ERROR_INVALID)
        return wrong_usage("%s", cj_last_error());
    if (status == CJ_OK)
        status = cj_program_create(&program, engine,
                                   CJ_PROGRAM(.path = given->file, .defines = given->defines,
                                              .include_paths = given->include_paths,
                                              .home = given->home));
    if (status == CJ_OK)
        status = cj_program_kernel(program, given->kernel, &kernel);
    if (status == CJ_OK)
        status = cj_explain(kernel, given->constants, given->constant_count, &report);
    if (status == CJ_OK)
        print_output(report, given->output);
    const int exit_status = status == CJ_OK ? EXIT_DONE : explain_failure(status, kernel);
    cj_report_destroy(report);
    cj_program_destroy(program);
    cj_engine_destroy(engine);
    return exit_status;
}

int run_explain(int argc, char **argv) {
    options given;
    int status = parse_options(argc, argv, &given);
    if (status == EXIT_DONE && given.output == OUTPUT_HELP)
        print_usage();
    else if (status == EXIT_DONE)
        status = explain(&given);
    free_options(&given);
    return status;
}
