/* Sifts names that the source may well lack. */
#include <stdio.h>

#include "compile/internal.h"

#define NAME_PROBE CJ_PROBE_PREFIX "of_name_%zu"

typedef struct sieve {
    const char *const *names;
    size_t count;
    cj_finding *findings;
} sieve;

static bool is_open(const sieve *s, size_t index) {
    return index < s->count && s->names[index] && s->findings[index] == CJ_NAME_OPEN;
}

static cj_status generate_sieve(cj_arena *arena, const sieve *s, const char **text) {
    cj_text out = {.arena = arena};
    cj_text_add(&out, "#line 1 \"" CJ_PROBE_FILE "\"\n");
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
    if (!is_open(s, cj_probe_line(first) - 1))
        return false;
    s->findings[cj_probe_line(first) - 1] = CJ_NAME_FOREIGN;
    for (const char *at = first; (at = strstr(at, "\n" CJ_PROBE_FILE "("));)
        if (says_missing(++at) && is_open(s, cj_probe_line(at) - 1))
            s->findings[cj_probe_line(at) - 1] = CJ_NAME_FOREIGN;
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
    const char *probes = NULL;
    cj_unit plain;
    CJ_TRY(generate_sieve(arena, &s, &probes));
    CJ_TRY(cj_front_end(arena, request, (cj_stand_in){0}, probes, &plain));
    if (!plain.text && drop_failed(&s, plain.log))
        return CJ_OK;
    cj_unit unit = plain;
    if (!plain.text)
        CJ_TRY(cj_front_end(arena, request, (cj_stand_in){CJ_STAND_IN_LENGTH, true, false}, probes,
                            &unit));
    if (unit.text)
        return judge_all(arena, unit.text, true, &s);
    return drop_failed(&s, unit.log) ? CJ_OK : cj_fail_source(arena, request, &unit, &plain);
}
