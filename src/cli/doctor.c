#include <constjit.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"

static const char trial_source[] = "extern __constant__ int terms[];\n"
                                   "__global__ void sum(int *out) {\n"
                                   "    *out = 0;\n"
                                   "    for (int i = 0; i < CJ_LEN(terms); i++) *out += terms[i];\n"
                                   "}\n";

static bool print_failure(const char *subject, const char *verdict) {
    printf("%-10s %s: ", subject, verdict);
    for (const char *at = cj_last_error(); *at; at++)
        printf(*at == '\n' ? "%c           " : "%c", *at);
    putchar('\n');
    return false;
}

static bool show_library(const char *subject, cj_library library) {
    cj_library_info info = {.struct_size = sizeof info};
    if (cj_library_get_info(library, &info) != CJ_OK)
        return print_failure(subject, "missing");
    printf("%-10s CUDA %d.%d, %s\n", subject, info.major, info.minor, info.path);
    return true;
}

static cj_status launch_trial(cj_engine *engine, cj_kernel *kernel, cj_binding terms, int *sum) {
    void *out = NULL;
    cj_status status = cj_alloc(engine, sizeof *sum, &out);
    if (status == CJ_OK)
        status = cj_launch(kernel, CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(1), CJ_ARGS(out),
                                             CJ_CONSTS(terms)));
    if (status == CJ_OK)
        status = cj_download(engine, sum, out, sizeof *sum, NULL);
    const cj_status freed = cj_free(engine, out);
    return status == CJ_OK ? freed : status;
}

/* Compiles a small kernel, and runs it if the engine has a GPU. */
static bool try_home(cj_engine *engine, const cj_engine_info *info, cj_home home) {
    static const int terms[] = {3, 40, 500};
    const cj_binding binding = CJ_ARRAY("terms", terms, 3, .home = home);
    cj_program *program = NULL;
    cj_kernel *kernel = NULL;
    cj_report *report = NULL;
    int sum = 0;
    cj_status status =
        cj_program_create(&program, engine, CJ_PROGRAM(.source = trial_source, .name = "trial.cu"));
    if (status == CJ_OK)
        status = cj_program_kernel(program, "sum", &kernel);
    if (status == CJ_OK)
        status = info->device_name ? launch_trial(engine, kernel, binding, &sum)
                                   : cj_explain(kernel, &binding, 1, &report);
    const bool right = !info->device_name || sum == terms[0] + terms[1] + terms[2];
    if (status != CJ_OK)
        print_failure(cj_home_name(home), "failed");
    else if (info->device_name)
        printf("%-10s a trial kernel ran, and its result is %s\n", cj_home_name(home),
               right ? "right" : "WRONG");
    else
        printf("%-10s a trial kernel compiled for %s; nothing was launched\n", cj_home_name(home),
               info->arch);
    cj_report_destroy(report);
    cj_program_destroy(program);
    return status == CJ_OK && right;
}

static bool try_engine(const cj_engine_desc *desc, bool can_compile) {
    cj_engine *engine = NULL;
    cj_engine_info info = {.struct_size = sizeof info};
    bool works =
        (cj_engine_create(&engine, desc) == CJ_OK && cj_engine_get_info(engine, &info) == CJ_OK) ||
        print_failure("GPU", "failed");
    if (info.device_name)
        printf("GPU %-6d %s, %s\n", desc->device, info.device_name, info.arch);
    works = works && can_compile;
    for (cj_home home = CJ_HOME_AUTO + 1; works && is_home(home); home++)
        works = try_home(engine, &info, home);
    cj_engine_destroy(engine);
    return works;
}

static void try_isolation(void) {
    cj_engine *engine = NULL;
    cj_program *program = NULL;
    cj_kernel *kernel = NULL;
    if (cj_engine_create(&engine, CJ_ENGINE(.arch = "sm_90", .cache_dir = CJ_CACHE_OFF,
                                            .isolate_compiler = true)) == CJ_OK &&
        cj_program_create(&program, engine,
                          CJ_PROGRAM(.source = trial_source, .name = "trial.cu")) == CJ_OK &&
        cj_program_kernel(program, "sum", &kernel) == CJ_OK)
        printf("%-10s a trial kernel compiled in a child process\n", "isolation");
    else
        print_failure("isolation", "optional, and missing");
    cj_program_destroy(program);
    cj_engine_destroy(engine);
}

int run_doctor(int argc, char **argv) {
    if (argc == 2 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)) {
        print_usage();
        return EXIT_DONE;
    }
    if (argc > 1)
        return wrong_usage("doctor takes no arguments");
    printf("%-10s %s\n", "constjit", cj_version());
    const bool have_driver = show_library("driver", CJ_LIBRARY_DRIVER);
    const bool have_nvrtc = show_library("NVRTC", CJ_LIBRARY_NVRTC);
    if (have_nvrtc) {
        show_library("nvJitLink", CJ_LIBRARY_NVJITLINK);
        try_isolation();
    }
    int count = 0;
    if (have_driver && cj_device_count(&count) != CJ_OK)
        print_failure("GPU", "missing");

    bool launches = count > 0;
    for (int device = 0; device < count; device++)
        launches &= try_engine(CJ_ENGINE(.cache_dir = CJ_CACHE_OFF, .device = device), have_nvrtc);
    if (launches)
        puts("\nThis machine can compile and launch kernels.");
    else if (count == 0 &&
             try_engine(CJ_ENGINE(.cache_dir = CJ_CACHE_OFF, .arch = "sm_90"), have_nvrtc))
        puts("\nThis machine can compile kernels, but not launch them.");
    else
        puts("\nThis machine is not ready; see above.");
    return launches ? EXIT_DONE : EXIT_FAULT;
}
