/* From a program's source to its PTX. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "compile/internal.h"

/* ---- The prelude before the source, and the probes after it ---- */

/* Errors in probes bear this file name. Table i is on line i + 1, and the kernel follows. */
#define PROBE_FILE "constjit probes"

static const char prelude[] = {
#include "kernels_src/prelude.inc"
};

/* As a macro, so that #if sees it too. Floats go by their bits, which no locale or rounding alters.
 */
static void define_scalar(cj_text *out, const char *name, const cj_spec_table *scalar) {
    const bool wide = scalar->bytes == 8;
    const uint64_t sign = UINT64_C(1) << (8 * scalar->bytes - 1);
    cj_text_printf(out, "#define %s ", name);
    if (scalar->kind == CJ_KIND_FLOAT)
        cj_text_printf(out, "__builtin_bit_cast(%s, 0x%" PRIx64 "U%s)\n", wide ? "double" : "float",
                       scalar->detail, wide ? "LL" : "");
    else if (scalar->kind == CJ_KIND_SIGNED && (scalar->detail & sign))
        cj_text_printf(out, "(-%" PRIu64 "%s - 1)\n", ~scalar->detail & (sign - 1),
                       wide ? "LL" : "");
    else
        cj_text_printf(out, "%" PRIu64 "%s%s\n", scalar->detail,
                       scalar->kind == CJ_KIND_UNSIGNED && scalar->bytes >= 4 ? "U" : "",
                       wide ? "LL" : "");
}

/* Of two names that differ only in spaces, the first counts. */
static cj_status list_length(cj_text *out, cj_map *listed, const char *given,
                             const cj_spec_table *table) {
    char *const name = cj_arena_alloc(out->arena, strlen(given) + 1, 1);
    size_t length = 0;
    if (!name)
        return cj_fail_memory();
    for (const char *at = given; *at; at++)
        if (*at != ' ')
            name[length++] = *at;
    if (cj_map_find(listed, name, length) != CJ_NONE)
        return CJ_OK;
    cj_text_printf(out, " CJ_BOUND_AS_(\"%s\", %u, %u, %d)", name,
                   table->in_elements ? 0 : table->bytes, table->in_elements ? table->bytes : 0,
                   table->ragged ? (int)table->detail : -1);
    return cj_map_add(listed, out->arena, name, length, 0);
}

static cj_status generate_prelude(cj_arena *arena, const cj_request *request, cj_stand_in stand_in,
                                  const char **text) {
    const cj_spec_table *const tables = request->spec->tables;
    cj_text out = {.arena = arena};
    cj_map listed = {0};
    cj_text_printf(&out, "#define CJ_STAND_IN_ %d\n#define CJ_BOUND_", stand_in.length);
    for (size_t i = 0; i < request->spec->count; i++)
        if (!tables[i].scalar && tables[i].length == CJ_LENGTH_EXACT)
            CJ_TRY(list_length(&out, &listed, request->names[i], &tables[i]));
    cj_text_printf(&out, "\n#line 1\n%s", prelude);
    if (stand_in.ignore_asserts)
        cj_text_add(&out, "#define static_assert(...) static_assert(true, \"\")\n");
    /* Not options, which would reach NVRTC's own header, where -DT=float breaks every template. */
    cj_text_add(&out, request->source->defines);
    for (size_t i = 0; i < request->spec->count; i++)
        if (tables[i].scalar)
            define_scalar(&out, request->names[i], &tables[i]);
    return cj_text_finish(&out, text);
}

static cj_status generate_probed_source(cj_arena *arena, const cj_request *request,
                                        const char **text) {
    cj_text out = {.arena = arena};
    cj_text_add(&out, request->source->text);
    /* A qualified name finds these only if the source has not declared it. */
    for (size_t i = 0; i < request->spec->count; i++)
        if (request->guessed)
            cj_text_printf(&out,
                           "namespace " CJ_GUESS_NAMESPACE
                           " { __device__ char %s; } using namespace " CJ_GUESS_NAMESPACE ";\n",
                           request->names[i]);
    cj_text_add(&out, "#line 1 \"" PROBE_FILE "\"\n");
    for (size_t i = 0; i < request->spec->count; i++)
        if (request->spec->tables[i].scalar)
            cj_text_add(&out, "\n");
        else
            cj_text_printf(&out, "CJ_PROBE_CONSTANT_(" CJ_CONSTANT_PROBE ", ::%s)\n", i,
                           request->names[i]);
    if (request->kernel)
        cj_text_printf(&out, "CJ_PROBE_KERNEL_(" CJ_KERNEL_PROBE ", ::%s)\n", request->kernel);
    return cj_text_finish(&out, text);
}

/* The line of the probe that caused an error, or 0. */
static unsigned long probe_line(const char *error) {
    /* An error inside a template names the probe's line further down, among its indented lines. */
    const char *end = error + strcspn(error, "\n");
    while (end[0] && end[1] == ' ')
        end += 1 + strcspn(end + 1, "\n");
    const char *at = memmem(error, (size_t)(end - error), PROBE_FILE, strlen(PROBE_FILE));
    if (!at)
        return 0;
    if (at == error)
        at += strlen(PROBE_FILE "(");
    else
        for (at -= strlen(" of "); at > error && at[-1] != ' ';)
            at--;
    return strtoul(at, NULL, 10);
}

/* The name whose probe caused a log's first error. Null means the kernel's probe, if any. */
static const char *failed_probe(const cj_request *request, const char *log) {
    const unsigned long line = probe_line(cj_first_error(log));
    return line >= 1 && line <= request->spec->count ? request->names[line - 1] : NULL;
}

/* ---- Translating, and explaining a failure ---- */

static cj_status compile(cj_arena *arena, const cj_request *request, cj_stand_in stand_in,
                         cj_unit *unit, cj_compiled *compiled) {
    CJ_TRY(generate_prelude(arena, request, stand_in, &unit->prelude));
    cj_source source = *request->source;
    source.text = unit->source;
    const cj_nvrtc_job job = {
        request->target, &source, unit->prelude,
        request->kernel, false,   request->with_lines && !source.has_lines ? "-lineinfo" : NULL};
    return cj_run_nvrtc(arena, &job, compiled);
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
    const char *const name = failed_probe(request, stood_in->log);
    if (!name && !request->kernel)
        return cj_fail_compile("compilation failed", stood_in->log);
    CJ_TRY(cj_ptx_read(arena, alone.code, &unit.ptx));
    const cj_status status =
        name ? cj_fail_unknown(arena, &unit.ptx, CJ_SYMBOL_CONSTANT, name)
             : cj_fail_unknown(arena, &unit.ptx, CJ_SYMBOL_KERNEL, request->kernel);
    cj_error_set_compile_log(stood_in->log);
    return status;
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
                       cj_unit *unit) {
    *unit = (cj_unit){.prelude = "", .source = request->source->text, .warnings = ""};
    if (request->source->is_ptx) {
        unit->text = unit->source;
        return CJ_OK;
    }
    CJ_TRY(generate_probed_source(arena, request, &unit->source));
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
    unit->kernel_symbol = compiled.kernel_symbol;
    return drop_call_numbers(arena, compiled.code, &unit->text);
}

/* ---- Sifting names that the source may well lack ---- */

#define NAME_PROBE "cj_constant_probe_of_name_%zu"

typedef struct sieve {
    const char *const *names;
    size_t count;
    cj_finding *findings;
} sieve;

static bool is_open(const sieve *s, size_t index) {
    return index < s->count && s->names[index] && s->findings[index] == CJ_NAME_OPEN;
}

static cj_status generate_sieve(cj_arena *arena, const cj_request *request, const sieve *s,
                                const char **text) {
    cj_text out = {.arena = arena};
    cj_text_add(&out, request->source->text);
    cj_text_add(&out, "#line 1 \"" PROBE_FILE "\"\n");
    for (size_t i = 0; i < s->count; i++)
        if (is_open(s, i))
            cj_text_printf(&out, "CJ_PROBE_NAME_(" NAME_PROBE ", ::%s)\n", i, s->names[i]);
        else
            cj_text_add(&out, "\n");
    return cj_text_finish(&out, text);
}

static bool says_missing(const char *error) {
    static const char *const phrases[] = {" has no ", "must be a class or namespace name"};
    for (size_t i = 0; i < sizeof phrases / sizeof *phrases; i++)
        if (memmem(error, strcspn(error, "\n"), phrases[i], strlen(phrases[i])))
            return true;
    return false;
}

/* The first error is its probe's own. A later one may only follow from it, so that counts only if
 * it says that the name is missing. Any other wording costs another compile. False if the
 * first error is the source's. */
static bool drop_failed(const sieve *s, const char *log) {
    const char *const first = cj_first_error(log);
    if (!is_open(s, probe_line(first) - 1))
        return false;
    s->findings[probe_line(first) - 1] = CJ_NAME_FOREIGN;
    for (const char *at = first; (at = strstr(at, "\n" PROBE_FILE "("));)
        if (says_missing(++at) && is_open(s, probe_line(at) - 1))
            s->findings[probe_line(at) - 1] = CJ_NAME_FOREIGN;
    return true;
}

static cj_finding judge(cj_arena *arena, const cj_symbol *symbol, const char *name) {
    if (symbol->kind != CJ_SYMBOL_CONSTANT && !cj_is_program_variable(symbol))
        return CJ_NAME_FOREIGN;
    const char *shown = NULL;
    if (cj_demangle(arena, symbol->name, &shown) != CJ_OK || !shown || strcmp(shown, name) != 0)
        return CJ_NAME_FOUND;
    if (symbol->kind != CJ_SYMBOL_CONSTANT)
        return CJ_NAME_VARIABLE;
    return symbol->variable.unsized ? CJ_NAME_UNSIZED : CJ_NAME_FOUND;
}

/* PTX input has no probes. Its symbols go by their own names, or by those that the catalogue has.
 */
static cj_status judge_all(cj_arena *arena, const char *text, bool probed, const sieve *s) {
    cj_ptx ptx;
    CJ_TRY(cj_ptx_read(arena, text, &ptx));
    for (size_t i = 0; i < s->count; i++) {
        if (!is_open(s, i))
            continue;
        char probe[64];
        (void)snprintf(probe, sizeof probe, NAME_PROBE, i);
        uint32_t symbol = cj_ptx_find(&ptx, probed ? probe : s->names[i]);
        if (probed && symbol == CJ_NONE)
            return cj_fail(CJ_ERROR_COMPILE, "the compiler stopped before the end of the source");
        symbol = probed ? cj_ptx_pointee(&ptx.symbols[symbol]) : symbol;
        s->findings[i] =
            symbol == CJ_NONE ? CJ_NAME_FOREIGN : judge(arena, &ptx.symbols[symbol], s->names[i]);
    }
    return CJ_OK;
}

cj_status cj_sift_names(cj_arena *arena, const cj_request *request, const char *const *names,
                        size_t count, cj_finding *findings) {
    sieve s = {.names = names, .count = count};
    s.findings = findings;
    if (request->source->is_ptx)
        return judge_all(arena, request->source->text, false, &s);
    cj_unit unit = {0};
    cj_compiled plain;
    CJ_TRY(generate_sieve(arena, request, &s, &unit.source));
    CJ_TRY(compile(arena, request, (cj_stand_in){0}, &unit, &plain));
    if (!plain.code && drop_failed(&s, plain.log))
        return CJ_OK;
    cj_compiled compiled = plain;
    if (!plain.code)
        CJ_TRY(compile(arena, request, (cj_stand_in){CJ_STAND_IN_LENGTH, true}, &unit, &compiled));
    if (compiled.code)
        return judge_all(arena, compiled.code, true, &s);
    return drop_failed(&s, compiled.log) ? CJ_OK : fail_source(compiled.log, plain.log);
}
