/* Turns a compiler's log into an error that says what to do. */
#include <stdio.h>

#include "compile/internal.h"

#define USE_NVCC                                                                            \
    "NVRTC takes device code only. For a whole .cu file, set .compiler = CJ_COMPILER_NVCC " \
    "(--compiler nvcc)."
#define USE_RUNTIME \
    "A kernel that launches kernels needs the toolkit's libcudadevrt.a in CJ_LINKS (--link)."

/* For errors whose cause is in how constjit is used. */
static const struct {
    const char *error, *advice;
} advice[] = {
    {"incomplete type", "If that is an unsized array, declare it `extern __constant__`, and take "
                        "its length with CJ_LEN."},
    {"cannot open source file",
     "Add its folder to .include_paths, or for a toolkit header set CUDA_HOME."},
    {"No such file or directory", "Add its folder to .include_paths."},
    {"device-side kernel launch", USE_RUNTIME},
    {"requires separate compilation", USE_RUNTIME},
    {"__cudaCDP", USE_RUNTIME},
};

/* Each phrase is followed by a symbol, and a quote. */
static const struct {
    const char *phrase, *advice;
} link_errors[] = {
    {"Undefined reference to '",
     "is used but not defined; define it, or add its code to CJ_LINKS."},
    {"Unresolved extern function '",
     "is used but not defined; define it, or add its code to CJ_LINKS."},
    {"Multiple definition of '", "is defined twice; keep one, or make one static."},
    {"Linking globals named '", "is defined twice; keep one, or make one static."},
};

static void name_symbol(cj_arena *arena, const char *log) {
    for (size_t i = 0; i < sizeof link_errors / sizeof *link_errors; i++) {
        const char *at = strstr(log, link_errors[i].phrase);
        at = at ? at + strlen(link_errors[i].phrase) : NULL;
        const char *const symbol = at ? cj_arena_string(arena, at, strcspn(at, "'")) : NULL;
        if (symbol && !strstr(symbol, "__cuda"))
            cj_error_append("\n\"%s\" %s", cj_symbol_label(arena, &(cj_symbol){.name = symbol}),
                            link_errors[i].advice);
    }
}

static bool first_error_has(const char *log, const char *phrase) {
    const char *const error = cj_first_error(log);
    return memmem(error, strcspn(error, "\n"), phrase, strlen(phrase)) != NULL;
}

cj_status cj_fail_with_advice(cj_arena *arena, const cj_request *request, const char *what,
                              const char *log) {
    const cj_target *const target = request->target;
    (void)cj_fail_compile(what, log);
    for (size_t i = 0; i < sizeof advice / sizeof *advice; i++)
        if (first_error_has(log, advice[i].error))
            cj_error_append("\n%s", advice[i].advice);
    name_symbol(arena, log);
    if (target->arch >= 90 && !strchr(target->name, 'a') &&
        (strstr(log, "not supported on .target") ||
         strstr(log, "cannot be compiled for architecture") ||
         strstr(log, "cannot be compiled to")))
        cj_error_append(
            "\nIf that is a feature of this GPU model alone, add the option -arch=sm_%da.",
            target->arch);
    return CJ_ERROR_COMPILE;
}

/* `plain_log` is from the compile with no stand-in. An error may be the stand-in's doing if that
 * log lacks it, or needs a length on the same line. */
static bool may_be_stand_ins(const char *error, size_t length, const char *plain_log) {
    char needs_length[PATH_MAX];
    const char *const place_end = memmem(error, length, ": error", strlen(": error"));
    (void)snprintf(needs_length, sizeof needs_length,
                   "%.*s: error: expression must have a constant value",
                   (int)(place_end ? place_end - error : 0), error);
    return strstr(plain_log, "cj_unbound_length") &&
           (!memmem(plain_log, strlen(plain_log), error, length) ||
            (place_end && strstr(plain_log, needs_length)));
}

cj_status cj_fail_source(cj_arena *arena, const cj_request *request, const cj_unit *failed,
                         const cj_unit *plain) {
    const char *const log = failed->log;
    const char *const error = cj_first_error(log);
    if (cj_stood_in(failed) && may_be_stand_ins(error, strcspn(error, "\n"), plain->log)) {
        (void)cj_fail_compile("the source needs the length of a constant that has no value; bind "
                              "each one whose CJ_LEN it uses as a constant expression. With a "
                              "stand-in length, compilation failed",
                              log);
        return CJ_ERROR_UNBOUND;
    }
    (void)cj_fail_with_advice(arena, request, "compilation failed", log);
    if (request->source->compiler == CJ_COMPILER_NVRTC &&
        (failed->has_host_code || strstr(log, "JIT mode") ||
         first_error_has(log, "cannot open source file")))
        cj_error_append("\n" USE_NVCC);
    return CJ_ERROR_COMPILE;
}
