/* Opens and runs NVRTC. */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

#include "cuda/internal.h"

static cj_once once = {PTHREAD_MUTEX_INITIALIZER, false};
static cj_nvrtc opened;
static cj_opened_library builtins;
static const char *given_path; /* the isolated compiler's */

static bool is_too_old(void) {
    __typeof__(nvrtcVersion) *version = NULL;
    int major = 0;
    int minor = 0;
    if (!cj_library_bind(&opened.library, "nvrtcVersion", &version) ||
        version(&major, &minor) != NVRTC_SUCCESS || major > CJ_OLDEST_NVRTC_MAJOR ||
        (major == CJ_OLDEST_NVRTC_MAJOR && minor >= CJ_OLDEST_NVRTC_MINOR))
        return false;
    cj_error_append("\n  %s is NVRTC %d.%d, which is too old", opened.library.path, major, minor);
    return true;
}

static bool try_file(void *unused, const char *folder, const char *file) {
    (void)unused;
    /* Once loaded it may stay, and the loader would then give it for any other of that name. */
    if (folder && cj_nvrtc_looks_too_old(folder, file)) {
        cj_error_append("\n  %s/%s is NVRTC 12.0, 12.1 or 12.2, which is too old", folder, file);
        return false;
    }
    if (!cj_library_try(&opened.library, folder, file))
        return false;
    if (!is_too_old())
        return true;
    dlclose(opened.library.handle);
    return false;
}

static cj_status find(void) {
    const char *const chosen = given_path ? given_path : cj_environment("CONSTJIT_LIBNVRTC");
    const int driver_major = chosen ? 0 : cj_driver_major();
    cj_error_start("no NVRTC%s. Looked for:", chosen ? " at CONSTJIT_LIBNVRTC" : "");
    if (chosen ? try_file(NULL, NULL, chosen) : cj_each_nvrtc(driver_major, try_file, NULL))
        return CJ_OK;
    cj_error_append("\nInstall the CUDA toolkit, %d.%d or later, or set CONSTJIT_LIBNVRTC to its "
                    "libnvrtc.so.",
                    CJ_OLDEST_NVRTC_MAJOR, CJ_OLDEST_NVRTC_MINOR);
    return CJ_ERROR_UNAVAILABLE;
}

/* NVRTC opens its builtins by bare name, which fails off the loader's path unless they are open. */
static cj_status preload_builtins(void) {
    char file[64];
    (void)snprintf(file, sizeof file, "libnvrtc-builtins.so.%d.%d", opened.library.major,
                   opened.library.minor);
    cj_error_start("%s needs %s. Looked for:", opened.library.path, file);
    if (cj_library_search(&builtins, &opened.library, file))
        return CJ_OK;
    cj_error_append("\nIt comes with NVRTC; put the two in one folder.");
    return CJ_ERROR_UNAVAILABLE;
}

static cj_status bind(void) {
    const char *missing = NULL;
#define BIND(name) \
    missing =      \
        cj_library_bind(&opened.library, CJ_SYMBOL_NAME(name), &opened.name) ? missing : #name;
    CJ_NVRTC_FUNCTIONS(BIND)
#undef BIND
    if (missing ||
        opened.nvrtcVersion(&opened.library.major, &opened.library.minor) != NVRTC_SUCCESS ||
        opened.nvrtcGetNumSupportedArchs(&opened.arch_count) != NVRTC_SUCCESS ||
        opened.arch_count > CJ_MOST_ARCHS ||
        opened.nvrtcGetSupportedArchs(opened.archs) != NVRTC_SUCCESS)
        return cj_fail(CJ_ERROR_UNAVAILABLE,
                       "%s is not NVRTC %d.%d or later; set CONSTJIT_LIBNVRTC to one that is",
                       opened.library.path, CJ_OLDEST_NVRTC_MAJOR, CJ_OLDEST_NVRTC_MINOR);
    cj_find_toolkit_includes(&opened);
    return preload_builtins();
}

static cj_status open_library(void) {
    CJ_TRY(find());
    const cj_status status = bind();
    if (status != CJ_OK)
        dlclose(opened.library.handle);
    return status;
}

cj_status cj_nvrtc_open(const cj_nvrtc **nvrtc) {
    *nvrtc = &opened;
    return cj_open_once(&once, open_library);
}

cj_status cj_nvrtc_open_file(const char *path, const cj_nvrtc **nvrtc) {
    given_path = path;
    return cj_nvrtc_open(nvrtc);
}

const cj_nvrtc *cj_nvrtc_if_open(void) {
    return once.done ? &opened : NULL;
}

int cj_nvrtc_arch_for(const cj_nvrtc *nvrtc, int arch, int driver_version) {
    if (driver_version != 0 && driver_version / 1000 < nvrtc->library.major)
        return 0;
    /* A driver compiles the PTX of any earlier one. */
    for (int i = nvrtc->arch_count; i-- > 0;)
        if (nvrtc->archs[i] == arch || (nvrtc->archs[i] < arch && driver_version != 0))
            return nvrtc->archs[i];
    return 0;
}

cj_status cj_nvrtc_check(const cj_nvrtc *nvrtc, nvrtcResult result) {
    if (result == NVRTC_SUCCESS)
        return CJ_OK;
    return cj_fail(result == NVRTC_ERROR_OUT_OF_MEMORY ? CJ_ERROR_MEMORY : CJ_ERROR_COMPILE,
                   "NVRTC (%s) failed: %s", nvrtc->library.path,
                   nvrtc->nvrtcGetErrorString(result));
}

/* ---- A compiler's log as an error message ---- */

const char *cj_first_error(const char *log) {
    for (const char *line = log; *line;) {
        const size_t length = strcspn(line, "\n");
        /* Indented lines quote the source. */
        if (*line != ' ' && (memmem(line, length, ": error", 7) ||
                             memmem(line, length, ": catastrophic error", 20) ||
                             memmem(line, length, ": fatal error", 13)))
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

/* ---- One run ---- */

/* NVRTC looks for headers beside its input, ahead of the include path. Nothing can be beside this.
 */
#define INPUT_NAME "/dev/null/constjit.cu"

static cj_status fetch(cj_arena *arena, const cj_nvrtc *nvrtc, nvrtcProgram program,
                       nvrtcResult (*get_size)(nvrtcProgram, size_t *),
                       nvrtcResult (*get)(nvrtcProgram, char *), const char **bytes, size_t *size) {
    CJ_TRY(cj_nvrtc_check(nvrtc, get_size(program, size)));
    char *const buffer = cj_arena_alloc(arena, *size + 1, 1);
    if (!buffer)
        return cj_fail_memory();
    *bytes = buffer;
    return cj_nvrtc_check(nvrtc, get(program, buffer));
}

static cj_status collect(cj_arena *arena, const cj_nvrtc *nvrtc, nvrtcProgram program,
                         const cj_invocation *call, cj_compiled *compiled) {
    __typeof__(nvrtcGetPTXSize) *const sizes[] = {[CJ_OUTPUT_PTX] = nvrtc->nvrtcGetPTXSize,
                                                  [CJ_OUTPUT_CUBIN] = nvrtc->nvrtcGetCUBINSize,
                                                  [CJ_OUTPUT_LTO] = nvrtc->nvrtcGetLTOIRSize};
    __typeof__(nvrtcGetPTX) *const codes[] = {[CJ_OUTPUT_PTX] = nvrtc->nvrtcGetPTX,
                                              [CJ_OUTPUT_CUBIN] = nvrtc->nvrtcGetCUBIN,
                                              [CJ_OUTPUT_LTO] = nvrtc->nvrtcGetLTOIR};
    return fetch(arena, nvrtc, program, sizes[call->output], codes[call->output], &compiled->code,
                 &compiled->code_bytes);
}

static cj_status run(cj_arena *arena, const cj_nvrtc *nvrtc, nvrtcProgram program,
                     const cj_invocation *call, cj_compiled *compiled) {
    errno = 0;
    const nvrtcResult result =
        nvrtc->nvrtcCompileProgram(program, (int)call->option_count, call->options);
    /* NVRTC reports this as an error in the source, at times with an empty log. */
    if (result != NVRTC_SUCCESS && errno == ENOMEM)
        return cj_nvrtc_check(nvrtc, NVRTC_ERROR_OUT_OF_MEMORY);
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
    CJ_TRY(cj_nvrtc_check(nvrtc, result));
    return collect(arena, nvrtc, program, call, compiled);
}

cj_status cj_invoke(cj_arena *arena, const cj_nvrtc *nvrtc, const cj_invocation *call,
                    cj_compiled *compiled) {
    nvrtcProgram program = NULL;
    *compiled = (cj_compiled){.log = ""};
    CJ_TRY(cj_nvrtc_check(
        nvrtc, nvrtc->nvrtcCreateProgram(&program, call->text, INPUT_NAME, (int)call->header_count,
                                         call->header_texts, call->header_names)));
    const cj_status status = run(arena, nvrtc, program, call, compiled);
    (void)nvrtc->nvrtcDestroyProgram(&program);
    return status;
}
