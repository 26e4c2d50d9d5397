#include "build/translate.h"

#include "base/names.h"
#include "build/compile.h"
#include "ptx/demangle.h"

static cj_status compile(cj_arena *arena, const cj_request *request, cj_stand_in stand_in,
                         cj_unit *unit, cj_compiled *compiled) {
    CJ_TRY(cj_generate_prelude(arena, request, stand_in, &unit->prelude));
    cj_source source = *request->source;
    source.text = unit->source;
    const cj_compile_job job = {request->target, &source, unit->prelude, request->kernel, false};
    return cj_compile(arena, &job, compiled);
}

static cj_status fail_unknown(cj_arena *arena, const cj_ptx *ptx, cj_symbol_kind kind,
                              const char *name) {
    const char *const noun = kind == CJ_SYMBOL_KERNEL ? "kernel" : "constant";
    const char *nearest = NULL;
    size_t best = SIZE_MAX;
    for (uint32_t i = 0; i < ptx->symbol_count; i++) {
        const char *known = NULL;
        if (ptx->symbols[i].kind == kind)
            CJ_TRY(cj_demangle(arena, ptx->symbols[i].name, &known));
        if (!known)
            continue;
        const size_t distance = strcmp(name, known) == 0 ? 0 : 1 + cj_name_distance(name, known);
        nearest = distance < best ? known : nearest;
        best = distance < best ? distance : best;
    }
    /* Past about half its letters, a name is another name and not a slip. */
    if (!nearest || best > 3 + strlen(name) / 2 || strchr(name, '<'))
        return cj_fail(CJ_ERROR_NOT_FOUND, "no %s \"%s\"; %s", noun, name,
                       kind == CJ_SYMBOL_KERNEL
                           ? "define it __global__, and check a template's arguments"
                           : "declare it __constant__, at namespace scope");
    if (best == 0)
        return cj_fail(CJ_ERROR_NOT_FOUND,
                       "cannot look up %s \"%s\" from the end of the source; %s", noun, name,
                       kind == CJ_SYMBOL_KERNEL
                           ? "give its namespace, or rename its overloads"
                           : "declare it at namespace scope, and give its namespace");
    return cj_fail(CJ_ERROR_NOT_FOUND, "no %s \"%s\"; did you mean \"%s\"?", noun, name, nearest);
}

/* Advice for errors whose cause is in how constjit is used. */
static const struct {
    const char *error, *advice;
} advice[] = {
    {"[]\" is not allowed",
     "Declare an unsized array `extern __constant__`, and take its length with CJ_LEN."},
};

/* `plain_log` is from the compile with no stand-in. An error that it lacks came from the stand-in.
 */
static cj_status fail_source(const char *log, const char *plain_log) {
    const char *const error = cj_first_error(log);
    const size_t length = strcspn(error, "\n");
    if (strstr(plain_log, "cj_unbound_length") &&
        !memmem(plain_log, strlen(plain_log), error, length)) {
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
        value ? fail_unknown(arena, &unit.ptx, CJ_SYMBOL_CONSTANT, value->name)
              : fail_unknown(arena, &unit.ptx, CJ_SYMBOL_KERNEL, request->kernel);
    cj_error_set_compile_log(stood_in->log);
    return status;
}

cj_status cj_translate(cj_arena *arena, const cj_request *request, cj_stand_in stand_in,
                       cj_unit *unit) {
    *unit = (cj_unit){0};
    CJ_TRY(cj_generate_probed_source(arena, request, &unit->source));
    cj_compiled compiled;
    CJ_TRY(compile(arena, request, (cj_stand_in){0}, unit, &compiled));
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
