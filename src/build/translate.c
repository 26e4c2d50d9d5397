#include "build/translate.h"

#include <limits.h>
#include <stdio.h>

#include "build/compile.h"
#include "build/ptx_input.h"

static cj_status compile(cj_arena *arena, const cj_request *request, cj_stand_in stand_in,
                         cj_unit *unit, cj_compiled *compiled) {
    CJ_TRY(cj_generate_prelude(arena, request, stand_in, &unit->prelude));
    cj_source source = *request->source;
    source.text = unit->source;
    const cj_compile_job job = {
        request->target, &source, unit->prelude,
        request->kernel, false,   request->with_lines && !source.has_lines ? "-lineinfo" : NULL};
    return cj_compile(arena, &job, compiled);
}

/* Advice for errors whose cause is in how constjit is used. */
static const struct {
    const char *error, *advice;
} advice[] = {
    {"incomplete type", "If that is an unsized array, declare it `extern __constant__`, and take "
                        "its length with CJ_LEN."},
    {"not allowed in JIT mode",
     "Keep device code only: move host functions out, or put them under #ifndef __CUDACC_RTC__."},
    {"cannot open source file", "Add its folder to .include_paths, or for a toolkit header set "
                                "CUDA_HOME. Host headers cannot be used: keep device code only."},
};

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

static cj_status fail_source(const char *log, const char *plain_log) {
    const char *const error = cj_first_error(log);
    const size_t length = strcspn(error, "\n");
    if (may_be_stand_ins(error, length, plain_log)) {
        (void)cj_fail_compile(
            "the source needs the length of a constant that has no value; bind each one whose "
            "CJ_LEN it "
            "uses as a constant expression. With a stand-in length, compilation failed",
            log);
        return CJ_ERROR_UNBOUND;
    }
    (void)cj_fail_compile("compilation failed", log);
    for (size_t i = 0; i < sizeof advice / sizeof *advice; i++)
        if (memmem(error, length, advice[i].error, strlen(advice[i].error)))
            cj_error_append("\n%s", advice[i].advice);
    return CJ_ERROR_COMPILE;
}

/* The source is at fault if it fails alone too. Otherwise it is a name that was probed. */
static cj_status diagnose(cj_arena *arena, const cj_request *request, cj_stand_in stand_in,
                          const cj_compiled *plain, const cj_compiled *stood_in) {
    cj_request bare = *request;
    bare.kernel = NULL;
    cj_unit unit = {.source = request->source->text};
    cj_compiled alone;
    CJ_TRY(compile(arena, &bare, stand_in, &unit, &alone));
    if (!alone.code)
        return fail_source(alone.log, plain->log);
    const cj_value *const value = cj_failed_probe(request, stood_in->log);
    if (!value && !request->kernel)
        return cj_fail_compile("compilation failed", stood_in->log);
    CJ_TRY(cj_ptx_read(arena, alone.code, &unit.ptx));
    const cj_status status =
        value ? cj_fail_unknown(arena, &unit.ptx, CJ_SYMBOL_CONSTANT, value->name)
              : cj_fail_unknown(arena, &unit.ptx, CJ_SYMBOL_KERNEL, request->kernel);
    cj_error_set_compile_log(stood_in->log);
    return status;
}

cj_status cj_translate(cj_arena *arena, const cj_request *request, cj_stand_in stand_in,
                       cj_unit *unit) {
    *unit = (cj_unit){.prelude = "", .source = request->source->text, .warnings = ""};
    if (request->source->is_ptx) {
        CJ_TRY(cj_ptx_read(arena, unit->source, &unit->ptx));
        return cj_probe_ptx(arena, request, &unit->ptx, &unit->probes);
    }
    CJ_TRY(cj_generate_probed_source(arena, request, &unit->source));
    cj_compiled compiled;
    CJ_TRY(compile(arena, request, (cj_stand_in){0}, unit, &compiled));
    if (!compiled.code && stand_in.length == 0)
        return cj_fail_compile("compilation failed", compiled.log);
    if (!compiled.code) {
        const cj_compiled plain = compiled;
        CJ_TRY(compile(arena, request, stand_in, unit, &compiled));
        if (!compiled.code)
            return diagnose(arena, request, stand_in, &plain, &compiled);
        unit->stood_in = true;
    }
    /* The compiler only warns of this, and emits a trap that would end the whole context. */
    if (strstr(compiled.log, "Cannot store to pointer that points to constant"))
        return cj_fail_compile("a kernel writes to a __constant__, which only the host may do",
                               compiled.log);
    unit->warnings = compiled.log;
    CJ_TRY(cj_ptx_read(arena, compiled.code, &unit->ptx));
    return cj_read_probes(arena, request, &unit->ptx, compiled.kernel_symbol, &unit->probes);
}
