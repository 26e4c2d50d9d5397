/* From a program's source to its PTX, through NVRTC or nvcc. */
#include "compile/internal.h"

typedef struct attempt {
    const cj_request *request;
    cj_stand_in stand_in;
    const char *probes;
    cj_output output;
} attempt;

static cj_status write_text(cj_arena *arena, const attempt *a, const cj_compiler_job *job,
                            const char **text) {
    const cj_source *const source = a->request->source;
    cj_text out = {.arena = arena};
    /* Not options, which would reach NVRTC's own header, where -DT=float breaks every template. */
    cj_text_add(&out, job->dialect == CJ_DIALECT_NVCC ? "#define CJ_AS_NVCC_\n" : "");
    cj_text_add(&out, source->defines);
    cj_text_add(&out,
                job->dialect == CJ_DIALECT_NVCC ? "#include \"" CJ_IMPLICIT_HEADER "\"\n" : "");
    if (job->precompiles)
        cj_text_printf(&out, "%s" CJ_PRECOMPILED_END, source->opening);
    CJ_TRY(cj_write_settings(&out, a->request, a->stand_in));
    cj_text_add(&out, source->text);
    cj_text_add(&out, a->probes);
    return cj_text_finish(&out, text);
}

static bool has_scalars(const cj_spec *spec) {
    for (size_t i = 0; i < spec->count; i++)
        if (spec->tables[i].scalar)
            return true;
    return false;
}

static cj_status compile(cj_arena *arena, const attempt *a, cj_dialect dialect, cj_unit *unit,
                         cj_compiled *compiled) {
    const cj_request *const request = a->request;
    cj_source source = *request->source;
    const bool with_lines = request->with_lines || (source.checked && !source.has_lines);
    const bool secret = request->has_values && request->spec->secret;
    const cj_compiler_job job = {.target = request->target,
                                 .source = &source,
                                 .output = a->output,
                                 .option = with_lines ? "-lineinfo" : NULL,
                                 .secret = secret,
                                 .dialect = dialect,
                                 .rough = request->only_names,
                                 .precompiles = *source.opening && !with_lines && !secret &&
                                                cj_can_precompile(request->target),
                                 .recurs = source.has_lengths || has_scalars(request->spec)};
    CJ_TRY(write_text(arena, a, &job, &source.text));
    unit->source = source.text;
    return source.compiler == CJ_COMPILER_NVCC
               ? cj_run_nvcc_for(arena, &job, request->history, compiled)
               : cj_run_nvrtc(arena, &job, compiled);
}

/* No dialect mends a misspelt name, or supplies a length. */
static bool may_be_dialects_fault(const char *log) {
    return !cj_starts_with(cj_first_error(log), CJ_PROBE_FILE) && !strstr(log, "cj_unbound_length");
}

static bool has_error_of(const char *log, const char *earlier) {
    const char *const error = cj_first_error(earlier);
    return memmem(log, strlen(log), error, strcspn(error, "\n")) != NULL;
}

/* What compiles in an early dialect never meets the names that a later one declares. */
static cj_status compile_in_turn(cj_arena *arena, const attempt *a, cj_unit *unit,
                                 cj_compiled *compiled) {
    const cj_source *const source = a->request->source;
    cj_history *const history = a->request->history;
    /* Only then does every later request hold the code that needed the dialect. */
    const bool is_common = !(a->request->kernel && strchr(a->request->kernel, '<')) &&
                           !has_scalars(a->request->spec) && !cj_compiles_lengths_in(a->request) &&
                           !a->request->has_values;
    cj_dialect dialect = (cj_dialect)history->dialect;
    if (dialect == CJ_DIALECT_MINIMAL && (source->reads_toolkit || source->names_runtime ||
                                          source->relocatable || strstr(a->probes, "cuda")))
        dialect = CJ_DIALECT_PLAIN;
    CJ_TRY(compile(arena, a, dialect, unit, compiled));
    while (!compiled->code && dialect < CJ_DIALECT_NVCC && may_be_dialects_fault(compiled->log)) {
        const cj_compiled earlier = *compiled;
        unit->has_host_code |= strstr(earlier.log, "not allowed in JIT mode") ||
                               strstr(earlier.log, "cannot open source file");
        CJ_TRY(compile(arena, a, ++dialect, unit, compiled));
        if (!compiled->code && has_error_of(compiled->log, earlier.log))
            *compiled = earlier;
        if (compiled->code && is_common)
            history->dialect = (int)dialect;
    }
    return CJ_OK;
}

/* Copies the text up to the end of the first `stem` before `end`, and skips the number there. */
static void drop_number(cj_text *out, const char **text, const char *end, const char *stem) {
    const char *const found = memmem(*text, (size_t)(end - *text), stem, strlen(stem));
    if (!found)
        return;
    const char *const number = found + strlen(stem);
    cj_text_add_bytes(out, *text, (size_t)(number - *text));
    *text = number + strspn(number, "0123456789");
}

/* NVRTC numbers calls across the whole module, and version 12 across the whole process. Each call
 * has a block to itself, so its prototype needs no number. Without the numbers, the same code has
 * the same text, and so the same cubin even where that holds the text for a debugger. */
static cj_status drop_call_numbers(cj_arena *arena, const char *ptx, const char **result) {
    static const char opening[] = "{ // callseq ";
    static const char closing[] = "} // callseq ";
    static const char prototype[] = " : .callprototype";
    cj_text text = {.arena = arena};
    for (const char *call = NULL, *end = NULL;
         (call = strstr(ptx, opening)) && (end = strstr(call, closing));) {
        drop_number(&text, &ptx, end, opening);
        if (memmem(ptx, (size_t)(end - ptx), prototype, strlen(prototype))) {
            drop_number(&text, &ptx, end, "\tprototype_");
            drop_number(&text, &ptx, end, ", prototype_");
        }
        drop_number(&text, &ptx, end + strlen(closing), closing);
    }
    cj_text_add(&text, ptx);
    return cj_text_finish(&text, result);
}

cj_status cj_front_end(cj_arena *arena, const cj_request *request, cj_stand_in stand_in,
                       const char *probes, cj_unit *unit) {
    *unit = (cj_unit){.stand_in = stand_in};
    bool as_ir = false;
    CJ_TRY(cj_links_as_ir(arena, request, &as_ir));
    const attempt a = {request, stand_in, probes, as_ir ? CJ_OUTPUT_LTO : CJ_OUTPUT_PTX};
    cj_compiled compiled;
    CJ_TRY(request->source->compiler == CJ_COMPILER_NVCC
               ? compile(arena, &a, CJ_DIALECT_PLAIN, unit, &compiled)
               : compile_in_turn(arena, &a, unit, &compiled));
    unit->log = compiled.log;
    if (!compiled.code)
        return CJ_OK;
    /* The compiler only warns of this, and emits a trap that would end the whole context. */
    if (strstr(compiled.log, "Cannot store to pointer that points to constant"))
        return cj_fail_compile("a kernel writes to a __constant__, which only the host may do",
                               compiled.log);
    unit->text = compiled.code;
    CJ_TRY(as_ir ? cj_link_ir(arena, request, (cj_bytes){compiled.code, compiled.code_bytes}, unit)
                 : CJ_OK);
    CJ_TRY(drop_call_numbers(arena, unit->text, &unit->text));
    return request->source->link_count > 0 && !as_ir ? cj_link_binaries(arena, request, unit)
                                                     : CJ_OK;
}
