#include "build/compile.h"

#include <string.h>

#include "base/text.h"
#include "cuda/guard.h"
#include "cuda/rtc.h"

/* NVRTC looks for headers beside its input, ahead of the include path. Nothing can be beside this.
 */
#define INPUT_NAME "/dev/null/constjit.cu"

enum { MAX_ARCHS = 128, OWN_OPTIONS = 8 };

static cj_status check(const cj_nvrtc *nvrtc, nvrtcResult result) {
    if (result == NVRTC_SUCCESS)
        return CJ_OK;
    return cj_fail(result == NVRTC_ERROR_OUT_OF_MEMORY ? CJ_ERROR_MEMORY : CJ_ERROR_COMPILE,
                   "NVRTC (%s) failed: %s", nvrtc->library.path,
                   nvrtc->nvrtcGetErrorString(result));
}

/* Gives the architecture to compile for. */
static cj_status choose_arch(const cj_nvrtc *nvrtc, const cj_target *target, int *arch) {
    *arch = target->arch;
    const int major = nvrtc->library.major;
    const int driver = target->driver_version / 1000;
    if (driver != 0 && driver < major)
        return cj_fail(CJ_ERROR_UNAVAILABLE,
                       "the driver is for CUDA %d.%d, and cannot load code from NVRTC %d.%d; "
                       "update the driver, or set CONSTJIT_LIBNVRTC to a libnvrtc.so.%d",
                       driver, target->driver_version % 1000 / 10, major, nvrtc->library.minor,
                       driver);
    int count = 0;
    int archs[MAX_ARCHS];
    CJ_TRY(check(nvrtc, nvrtc->nvrtcGetNumSupportedArchs(&count)));
    if (count > MAX_ARCHS)
        return CJ_OK;
    CJ_TRY(check(nvrtc, nvrtc->nvrtcGetSupportedArchs(archs)));
    /* A driver compiles the PTX of any earlier one. The list ascends. */
    for (int i = count; i-- > 0;)
        if (archs[i] == target->arch || (archs[i] < target->arch && driver != 0)) {
            *arch = archs[i];
            return CJ_OK;
        }
    cj_error_start("NVRTC %d.%d cannot compile for %s; it knows", major, nvrtc->library.minor,
                   target->name);
    for (int i = 0; i < count; i++)
        cj_error_append(" sm_%d", archs[i]);
    cj_error_append(". Set CONSTJIT_LIBNVRTC to a version that knows this GPU");
    return CJ_ERROR_UNSUPPORTED;
}

static cj_status fetch(cj_arena *arena, const cj_nvrtc *nvrtc, nvrtcProgram program,
                       nvrtcResult (*get_size)(nvrtcProgram, size_t *),
                       nvrtcResult (*get)(nvrtcProgram, char *), const char **bytes, size_t *size) {
    CJ_TRY(check(nvrtc, get_size(program, size)));
    char *const buffer = cj_arena_alloc(arena, *size + 1, 1);
    if (!buffer)
        return cj_fail_memory();
    *bytes = buffer;
    return check(nvrtc, get(program, buffer));
}

static cj_status collect(cj_arena *arena, const cj_nvrtc *nvrtc, nvrtcProgram program,
                         const cj_compile_job *job, cj_compiled *compiled) {
    if (job->kernel) {
        const char *symbol = NULL;
        CJ_TRY(check(nvrtc, nvrtc->nvrtcGetLoweredName(program, job->kernel, &symbol)));
        compiled->kernel_symbol = cj_arena_string(arena, symbol, strlen(symbol));
        if (!compiled->kernel_symbol)
            return cj_fail_memory();
    }
    return fetch(arena, nvrtc, program,
                 job->to_cubin ? nvrtc->nvrtcGetCUBINSize : nvrtc->nvrtcGetPTXSize,
                 job->to_cubin ? nvrtc->nvrtcGetCUBIN : nvrtc->nvrtcGetPTX, &compiled->code,
                 &compiled->code_bytes);
}

static cj_status list_options(cj_arena *arena, const cj_nvrtc *nvrtc, const cj_compile_job *job,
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
    if (*nvrtc->toolkit_include) {
        options[count++] = cj_format(arena, "--include-path=%s", nvrtc->toolkit_include);
        options[count++] = cj_format(arena, "--include-path=%s/cccl", nvrtc->toolkit_include);
    }
    *list = (cj_strings){options, count};
    for (size_t i = 0; i < count; i++)
        if (!options[i])
            return cj_fail_memory();
    return CJ_OK;
}

static cj_status create(cj_arena *arena, const cj_nvrtc *nvrtc, const cj_compile_job *job,
                        nvrtcProgram *program) {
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
    return check(nvrtc, nvrtc->nvrtcCreateProgram(program, job->source->text, INPUT_NAME,
                                                  (int)count, texts, names));
}

static cj_status run(cj_arena *arena, const cj_nvrtc *nvrtc, nvrtcProgram program,
                     const cj_compile_job *job, cj_compiled *compiled) {
    cj_strings options;
    CJ_TRY(list_options(arena, nvrtc, job, &options));
    if (job->kernel)
        CJ_TRY(check(nvrtc, nvrtc->nvrtcAddNameExpression(program, job->kernel)));
    const nvrtcResult result =
        nvrtc->nvrtcCompileProgram(program, (int)options.count, options.items);
    size_t log_bytes = 0;
    CJ_TRY(fetch(arena, nvrtc, program, nvrtc->nvrtcGetProgramLogSize, nvrtc->nvrtcGetProgramLog,
                 &compiled->log, &log_bytes));
    static const char noise[] = " in the compilation of \"" INPUT_NAME "\"";
    char *const found = strstr(compiled->log, noise);
    if (found)
        memmove(found, found + strlen(noise), strlen(found + strlen(noise)) + 1);
    if (result == NVRTC_ERROR_COMPILATION)
        return CJ_OK;
    if (result != NVRTC_SUCCESS && result != NVRTC_ERROR_OUT_OF_MEMORY && *compiled->log)
        return cj_fail_compile(nvrtc->nvrtcGetErrorString(result), compiled->log);
    CJ_TRY(check(nvrtc, result));
    return collect(arena, nvrtc, program, job, compiled);
}

typedef struct compilation {
    cj_arena *arena;
    const cj_compile_job *job;
    cj_compiled *compiled;
} compilation;

static cj_status compile(void *argument) {
    const compilation *const c = argument;
    const cj_nvrtc *nvrtc = NULL;
    CJ_TRY(cj_nvrtc_open(&nvrtc));

    nvrtcProgram program = NULL;
    CJ_TRY(create(c->arena, nvrtc, c->job, &program));
    const cj_status status = run(c->arena, nvrtc, program, c->job, c->compiled);
    (void)nvrtc->nvrtcDestroyProgram(&program);
    return status;
}

cj_status cj_compile(cj_arena *arena, const cj_compile_job *job, cj_compiled *compiled) {
    *compiled = (cj_compiled){.log = ""};
    return cj_guarded_call(compile, &(compilation){arena, job, compiled});
}

cj_status cj_nvrtc_knows(const cj_target *target, bool *knows) {
    const cj_nvrtc *nvrtc = NULL;
    int arch = 0;
    CJ_TRY(cj_nvrtc_open(&nvrtc));
    CJ_TRY(choose_arch(nvrtc, target, &arch));
    *knows = arch == target->arch;
    return CJ_OK;
}

const char *cj_first_error(const char *log) {
    for (const char *line = log; *line;) {
        const size_t length = strcspn(line, "\n");
        /* Indented lines quote the source. */
        if (*line != ' ' && (memmem(line, length, ": error", 7) ||
                             memmem(line, length, ": catastrophic error", 20)))
            return line;
        line += length + (line[length] == '\n');
    }
    return log;
}

cj_status cj_fail_compile(const char *what, const char *log) {
    enum { QUOTED_BYTES = 2048 };
    const char *const quoted = cj_first_error(log);
    size_t length = strnlen(quoted, QUOTED_BYTES);
    const bool cut = quoted[length] != '\0';
    while (length > 0 && quoted[length - 1] == '\n')
        length--;
    cj_error_start("%s:\n%.*s%s", what, (int)length, quoted,
                   cut ? "...\n(cj_last_compile_log() has the rest)" : "");
    cj_error_set_compile_log(log);
    return CJ_ERROR_COMPILE;
}
