/* One run of NVRTC for a target: its options, its headers, and the process that it runs in. */

#include "compile/internal.h"

enum { OWN_OPTIONS = 7 + CJ_MOST_INCLUDES };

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

static bool sets_stack_limit(const cj_strings *options) {
    for (size_t i = 0; i < options->count; i++)
        if (strstr(options->items[i], "-modify-stack-limit"))
            return true;
    return false;
}

static cj_status list_options(cj_arena *arena, const cj_nvrtc *nvrtc, const cj_nvrtc_job *job,
                              cj_strings *list) {
    int arch = 0;
    CJ_TRY(choose_arch(nvrtc, job->target, &arch));
    const cj_strings *const given = &job->source->options;
    const char **const options = cj_arena_alloc(arena, OWN_OPTIONS + given->count, sizeof *options);
    if (!options)
        return cj_fail_memory();
    size_t count = 0;
    options[count++] = arch != job->target->arch
                           ? cj_format(arena, "-arch=compute_%d", arch)
                           : cj_format(arena, "-arch=%s%s", job->to_cubin ? "sm" : "compute",
                                       strchr(job->target->name, '_'));
    /* NVRTC's own cache, new in 12.9, initialises CUDA even for an engine that only compiles. */
    if (nvrtc->library.major > 12 || nvrtc->library.minor >= 9)
        options[count++] = "--no-cache";
    /* Or it would raise the limit of the application's process. It refuses an option given twice.
     */
    if (!job->target->isolation && !sets_stack_limit(given))
        options[count++] = "--modify-stack-limit=false";
    /* A source that is only assembly needs little of the front end, and these shorten its start. */
    if (job->to_cubin)
        options[count++] = "-std=c++03";
    if (job->to_cubin && (nvrtc->library.major > 12 || nvrtc->library.minor >= 4))
        options[count++] = "--minimal";
    if (job->prelude)
        options[count++] = "--pre-include=" CJ_PRELUDE_NAME;
    if (job->option)
        options[count++] = job->option;
    for (size_t i = 0; i < given->count; i++)
        options[count++] = given->items[i];
    for (size_t i = 0; i < nvrtc->include_count; i++)
        options[count++] = cj_format(arena, "--include-path=%s", nvrtc->includes[i]);
    *list = (cj_strings){options, count};
    for (size_t i = 0; i < count; i++)
        if (!options[i])
            return cj_fail_memory();
    return CJ_OK;
}

static cj_status describe(cj_arena *arena, const cj_nvrtc *nvrtc, const cj_nvrtc_job *job,
                          cj_invocation *call) {
    cj_strings options;
    CJ_TRY(list_options(arena, nvrtc, job, &options));
    const size_t count = job->source->header_count + 1;
    const char **const names = cj_arena_alloc(arena, 2 * count, sizeof *names);
    if (!names)
        return cj_fail_memory();
    const char **const texts = names + count;
    names[0] = CJ_PRELUDE_NAME;
    texts[0] = job->prelude ? job->prelude : "";
    for (size_t i = 1; i < count; i++) {
        names[i] = job->source->headers[i - 1].name;
        texts[i] = job->source->headers[i - 1].text;
    }
    *call = (cj_invocation){job->source->text, job->kernel, names,         texts,
                            options.items,     count,       options.count, job->to_cubin};
    return CJ_OK;
}

typedef struct compilation {
    cj_arena *arena;
    const cj_nvrtc_job *job;
    cj_compiled *compiled;
} compilation;

static cj_status compile(void *argument) {
    const compilation *const c = argument;
    const cj_isolation *const isolation = c->job->target->isolation;
    const cj_nvrtc *nvrtc = NULL;
    cj_invocation call;
    CJ_TRY(cj_nvrtc_open(&nvrtc));
    CJ_TRY(describe(c->arena, nvrtc, c->job, &call));
    return isolation ? cj_invoke_isolated(c->arena, isolation, nvrtc, &call, c->compiled)
                     : cj_invoke(c->arena, nvrtc, &call, c->compiled);
}

static cj_status load(void *nvrtc) {
    return cj_nvrtc_open(nvrtc);
}

cj_status cj_run_nvrtc(cj_arena *arena, const cj_nvrtc_job *job, cj_compiled *compiled) {
    *compiled = (cj_compiled){.log = ""};
    compilation c = {arena, job, compiled};
    if (job->target->isolation)
        return compile(&c);
    CJ_TRY(cj_nvrtc_if_open() ? CJ_OK : cj_guarded_call(load, &(const cj_nvrtc *){NULL}));
    return cj_guarded_call(compile, &c);
}

cj_status cj_nvrtc_knows(const cj_target *target, bool *knows) {
    const cj_nvrtc *nvrtc = NULL;
    int arch = 0;
    CJ_TRY(cj_nvrtc_open(&nvrtc));
    CJ_TRY(choose_arch(nvrtc, target, &arch));
    *knows = arch == target->arch;
    return CJ_OK;
}
