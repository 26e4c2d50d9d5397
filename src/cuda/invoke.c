#include "cuda/invoke.h"

#include <errno.h>
#include <string.h>

#include "cuda/compile_log.h"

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
    if (call->kernel) {
        const char *symbol = NULL;
        CJ_TRY(cj_nvrtc_check(nvrtc, nvrtc->nvrtcGetLoweredName(program, call->kernel, &symbol)));
        compiled->kernel_symbol = cj_arena_string(arena, symbol, strlen(symbol));
        if (!compiled->kernel_symbol)
            return cj_fail_memory();
    }
    return fetch(arena, nvrtc, program,
                 call->to_cubin ? nvrtc->nvrtcGetCUBINSize : nvrtc->nvrtcGetPTXSize,
                 call->to_cubin ? nvrtc->nvrtcGetCUBIN : nvrtc->nvrtcGetPTX, &compiled->code,
                 &compiled->code_bytes);
}

static cj_status run(cj_arena *arena, const cj_nvrtc *nvrtc, nvrtcProgram program,
                     const cj_invocation *call, cj_compiled *compiled) {
    if (call->kernel)
        CJ_TRY(cj_nvrtc_check(nvrtc, nvrtc->nvrtcAddNameExpression(program, call->kernel)));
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
    CJ_TRY(cj_nvrtc_check(
        nvrtc, nvrtc->nvrtcCreateProgram(&program, call->text, INPUT_NAME, (int)call->header_count,
                                         call->header_texts, call->header_names)));
    const cj_status status = run(arena, nvrtc, program, call, compiled);
    (void)nvrtc->nvrtcDestroyProgram(&program);
    return status;
}
