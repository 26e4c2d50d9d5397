/* One run of NVRTC for a target: its options, its headers, and the process that it runs in. */

#include "compile/internal.h"

/* Gives the architecture to compile for. */
static cj_status choose_arch(const cj_nvrtc *nvrtc, const cj_target *target, int *arch) {
    *arch = cj_nvrtc_arch_for(nvrtc, target->arch, target->driver_version);
    if (*arch != 0)
        return CJ_OK;
    const int major = nvrtc->library.major;
    const int driver = target->driver_version / 1000;
    if (driver != 0 && driver < major)
        return cj_fail(CJ_ERROR_UNAVAILABLE,
                       "the driver is for CUDA %d.%d, and cannot load code from NVRTC %d.%d; "
                       "update the driver, or set CONSTJIT_LIBNVRTC to a libnvrtc.so.%d",
                       driver, target->driver_version % 1000 / 10, major, nvrtc->library.minor,
                       driver);
    cj_error_start("NVRTC %d.%d cannot compile for %s; it knows", major, nvrtc->library.minor,
                   target->name);
    for (int i = 0; i < nvrtc->arch_count; i++)
        cj_error_append(" sm_%d", nvrtc->archs[i]);
    cj_error_append(". Set CONSTJIT_LIBNVRTC to a version that knows this GPU");
    return CJ_ERROR_UNSUPPORTED;
}

cj_status cj_name_arch(cj_arena *arena, const cj_nvrtc *nvrtc, const cj_compiler_job *job,
                       const char **name) {
    int arch = 0;
    CJ_TRY(choose_arch(nvrtc, job->target, &arch));
    /* One that the options ask for may be too old for this toolkit. */
    const int asked = job->source->arch > 0 && job->source->arch < nvrtc->archs[0]
                          ? nvrtc->archs[0]
                          : job->source->arch;
    arch = asked > 0 && asked < arch ? asked : arch;
    *name = arch == job->target->arch ? job->target->name + strlen("sm_")
                                      : cj_format(arena, "%d", arch);
    return *name ? CJ_OK : cj_fail_memory();
}

/* NVRTC refuses an option that is given twice. */
static bool is_given(const cj_compiler_job *job, const char *part) {
    for (size_t i = 0; i < job->source->options.count; i++)
        if (strstr(job->source->options.items[i], part))
            return true;
    return false;
}

static cj_status add_own_options(cj_arena *arena, const cj_nvrtc *nvrtc, const cj_compiler_job *job,
                                 cj_strings *list) {
    const bool assembles = job->output == CJ_OUTPUT_CUBIN;
    const struct {
        const char *option;
        bool wanted;
    } own[] = {
        /* NVRTC's own cache initialises CUDA even for an engine that only compiles. */
        {"--no-cache", cj_nvrtc_is_at_least(nvrtc, 12, 9)},
        /* Or it would raise the limit of the application's process. */
        {"--modify-stack-limit=false",
         !cj_is_isolated(job->target) && !is_given(job, "-modify-stack-limit")},
        /* A source that is only assembly needs little of the front end. */
        {"-std=c++03", assembles},
        {"--pre-include=" CJ_PRELUDE_NAME, !assembles},
        {"--minimal", job->dialect == CJ_DIALECT_MINIMAL && cj_nvrtc_is_at_least(nvrtc, 12, 4) &&
                          !is_given(job, "-minimal")},
        {"-default-device", job->dialect == CJ_DIALECT_NVCC &&
                                !is_given(job, "-device-as-default") &&
                                !is_given(job, "-default-device")},
        {"--device-int128", job->dialect == CJ_DIALECT_NVCC && !is_given(job, "-device-int128")},
        {"-Ofc=max", job->rough && cj_nvrtc_is_at_least(nvrtc, 13, 0) && !is_given(job, "-Of")},
        {"-rdc=true", job->source->relocatable},
        {"-dlto", job->output == CJ_OUTPUT_LTO},
        {job->option, job->option != NULL}};
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        CJ_TRY(own[i].wanted ? cj_strings_add(arena, list, own[i].option) : CJ_OK);
    return CJ_OK;
}

static cj_status list_options(cj_arena *arena, const cj_nvrtc *nvrtc, const cj_compiler_job *job,
                              cj_strings *list) {
    const char *arch = NULL;
    CJ_TRY(cj_name_arch(arena, nvrtc, job, &arch));
    CJ_TRY(cj_strings_add(
        arena, list,
        cj_format(arena, "-arch=%s_%s", job->output == CJ_OUTPUT_CUBIN ? "sm" : "compute", arch)));
    CJ_TRY(add_own_options(arena, nvrtc, job, list));
    for (size_t i = 0; i < job->source->options.count; i++)
        CJ_TRY(cj_strings_add(arena, list, job->source->options.items[i]));
    for (size_t i = 0; i < nvrtc->include_count; i++)
        CJ_TRY(
            cj_strings_add(arena, list, cj_format(arena, "--include-path=%s", nvrtc->includes[i])));
    return CJ_OK;
}

cj_status cj_describe_job(cj_arena *arena, const cj_compiler_job *job, cj_strings options,
                          cj_invocation *call) {
    const size_t count = job->source->header_count + 1;
    const char **const names = cj_arena_alloc(arena, 2 * count, sizeof *names);
    if (!names)
        return cj_fail_memory();
    const char **const texts = names + count;
    names[0] = CJ_PRELUDE_NAME;
    texts[0] = job->output == CJ_OUTPUT_CUBIN ? "" : cj_prelude;
    for (size_t i = 1; i < count; i++) {
        const cj_header *const header = &job->source->headers[i - 1];
        names[i] =
            job->dialect == CJ_DIALECT_NVCC ? cj_name_as_nvcc(job->source, header) : header->name;
        texts[i] = header->text;
    }
    *call = (cj_invocation){job->source->text, names,       texts, options.items, count,
                            options.count,     job->output, NULL,  job->secret};
    return CJ_OK;
}

typedef struct compilation {
    cj_arena *arena;
    const cj_compiler_job *job;
    cj_compiled *compiled;
} compilation;

static cj_status compile(void *argument) {
    const compilation *const c = argument;
    const cj_compiler_job *const job = c->job;
    const cj_nvrtc *nvrtc = NULL;
    cj_strings options = {0};
    cj_invocation call;
    CJ_TRY(cj_nvrtc_open(&nvrtc));
    CJ_TRY(list_options(c->arena, nvrtc, job, &options));
    CJ_TRY(cj_describe_job(c->arena, job, options, &call));
    if (cj_is_isolated(job->target))
        return cj_invoke_isolated(c->arena, job->target->isolation, nvrtc, &call, c->compiled);
    return job->precompiles
               ? cj_invoke_precompiled(c->arena, nvrtc, &call, job->recurs, c->compiled)
               : cj_invoke(c->arena, nvrtc, &call, c->compiled);
}

static cj_status load(void *nvrtc) {
    return cj_nvrtc_open(nvrtc);
}

static cj_status open_guarded(void) {
    return cj_nvrtc_if_open() ? CJ_OK : cj_guarded_call(load, &(const cj_nvrtc *){NULL});
}

cj_status cj_run_nvrtc(cj_arena *arena, const cj_compiler_job *job, cj_compiled *compiled) {
    *compiled = (cj_compiled){.log = ""};
    compilation c = {arena, job, compiled};
    if (cj_is_isolated(job->target))
        return compile(&c);
    CJ_TRY(open_guarded());
    return cj_guarded_call(compile, &c);
}

bool cj_can_precompile(const cj_target *target) {
    return !cj_is_isolated(target) && open_guarded() == CJ_OK &&
           cj_nvrtc_is_at_least(cj_nvrtc_if_open(), 12, 8);
}

cj_status cj_nvrtc_knows(const cj_target *target, bool *knows) {
    const cj_nvrtc *nvrtc = NULL;
    int arch = 0;
    CJ_TRY(cj_nvrtc_open(&nvrtc));
    CJ_TRY(choose_arch(nvrtc, target, &arch));
    *knows = arch == target->arch;
    return CJ_OK;
}
