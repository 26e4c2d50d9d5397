/* The probes that go after a source: those that a request needs, and those that may save later
 * requests a compile. A wrong guess costs only time. */
#include <inttypes.h>
#include <stdio.h>

#include "compile/internal.h"

enum { MOST_GUESSES = 256 };

cj_probe_name cj_name_probe(const char *name, bool is_kernel) {
    cj_digest digest = {0};
    cj_digest_text(&digest, name);
    cj_probe_name probe;
    (void)snprintf(probe.text, sizeof probe.text, CJ_PROBE_PREFIX "%c%016" PRIx64 "%016" PRIx64,
                   is_kernel ? 'k' : 'c', digest.high, digest.low);
    return probe;
}

/* A name is guessed once, whatever for. */
static cj_status add(cj_arena *arena, cj_probe_list *list, cj_probe probe) {
    if (!probe.name)
        return cj_fail_memory();
    if (cj_map_find(&list->names, probe.name, strlen(probe.name)) != CJ_NONE)
        return CJ_OK;
    if (!(list->items = cj_arena_grow(arena, list->items, list->count, sizeof probe)))
        return cj_fail_memory();
    list->items[list->count++] = probe;
    return cj_map_add(&list->names, arena, probe.name, strlen(probe.name), 0);
}

cj_status cj_list_probes(cj_arena *arena, const cj_request *request, cj_probe_list *list) {
    *list = (cj_probe_list){0};
    for (size_t i = 0; i < request->spec->count; i++)
        if (!request->spec->tables[i].scalar)
            CJ_TRY(add(arena, list, (cj_probe){request->names[i], false, false}));
    CJ_TRY(request->kernel ? add(arena, list, (cj_probe){request->kernel, true, false}) : CJ_OK);
    list->needed = list->count;
    return CJ_OK;
}

static cj_status guess(cj_arena *arena, cj_probe_list *list, cj_probe probe) {
    return list->count < list->needed + MOST_GUESSES ? add(arena, list, probe) : CJ_OK;
}

static cj_status guess_from_text(cj_arena *arena, const char *text, cj_probe_list *list) {
    cj_declarations scan = {.at = text};
    size_t length = 0;
    bool is_template = false;
    for (const char *name = NULL; (name = cj_scan_constant(&scan, &length));)
        CJ_TRY(guess(arena, list, (cj_probe){cj_arena_string(arena, name, length), false, true}));
    for (const char *name = NULL; (name = cj_scan_kernel(&text, &length, &is_template));)
        if (!is_template)
            CJ_TRY(
                guess(arena, list, (cj_probe){cj_arena_string(arena, name, length), true, true}));
    return CJ_OK;
}

/* A name that is not mangled does not show its namespace. */
static cj_status guess_from_ptx(cj_arena *arena, const cj_ptx *ptx, cj_probe_list *list) {
    for (const cj_symbol *symbol = ptx->symbols; symbol < ptx->symbols + ptx->symbol_count;
         symbol++) {
        const char *name = NULL;
        if (symbol->kind == CJ_SYMBOL_KERNEL || symbol->kind == CJ_SYMBOL_CONSTANT)
            CJ_TRY(cj_demangle(arena, symbol->name, &name));
        if (name)
            CJ_TRY(guess(arena, list,
                         (cj_probe){name, symbol->kind == CJ_SYMBOL_KERNEL,
                                    !strchr(name, ':') && strncmp(symbol->name, "_Z", 2) != 0}));
    }
    return CJ_OK;
}

cj_status cj_guess_probes(cj_arena *arena, const cj_source *source, const cj_ptx *earlier,
                          cj_probe_list *list) {
    if (earlier)
        return guess_from_ptx(arena, earlier, list);
    CJ_TRY(guess_from_text(arena, source->text, list));
    for (size_t i = source->standard_count; i < source->header_count; i++)
        CJ_TRY(guess_from_text(arena, source->headers[i].text, list));
    return CJ_OK;
}

void cj_drop_guesses(cj_probe_list *list, const char *log) {
    size_t count = list->needed;
    for (size_t i = list->needed; log && i < list->count; i++) {
        char place[64];
        (void)snprintf(place, sizeof place, CJ_PROBE_FILE "(%zu): error", i + 1);
        if (!strstr(log, place))
            list->items[count++] = list->items[i];
    }
    list->count = count;
}

bool cj_has_probes(const cj_ptx *ptx, const cj_probe_list *list) {
    for (const cj_probe *probe = list->items; probe < list->items + list->needed; probe++) {
        const uint32_t symbol = cj_ptx_find(ptx, cj_name_probe(probe->name, probe->is_kernel).text);
        const uint32_t found = symbol == CJ_NONE ? CJ_NONE : cj_ptx_pointee(&ptx->symbols[symbol]);
        if (found == CJ_NONE || strstr(ptx->symbols[found].name, "cj_wrong_guess"))
            return false;
    }
    return true;
}

void cj_write_kernel_address(cj_text *out, const char *name) {
    const char *const parameters = strchr(name, '(');
    if (parameters)
        cj_text_printf(out, "static_cast<void (*)%s>(&::%.*s)", parameters,
                       (int)(parameters - name), name);
    else
        cj_text_printf(out, "&::%s", name);
}

cj_status cj_write_probes(cj_arena *arena, const cj_probe_list *list, const char **text) {
    cj_text out = {.arena = arena};
    cj_text_add(&out, "#line 1 \"" CJ_PROBE_FILE "\"\n");
    for (const cj_probe *probe = list->items; probe < list->items + list->count; probe++) {
        if (probe->may_be_missing)
            cj_text_printf(&out, "CJ_GUESS_(%s) ", probe->name);
        cj_text_printf(&out, "CJ_PROBE_%s_(%s, ", probe->is_kernel ? "KERNEL" : "CONSTANT",
                       cj_name_probe(probe->name, probe->is_kernel).text);
        if (probe->is_kernel)
            cj_write_kernel_address(&out, probe->name);
        else
            cj_text_printf(&out, "::%s", probe->name);
        cj_text_add(&out, ")\n");
    }
    return cj_text_finish(&out, text);
}

unsigned long cj_probe_line(const char *error) {
    /* An error inside a template names the probe's line further down, among its indented lines. */
    const char *end = error + strcspn(error, "\n");
    while (end[0] && end[1] == ' ')
        end += 1 + strcspn(end + 1, "\n");
    const char *at = memmem(error, (size_t)(end - error), CJ_PROBE_FILE, strlen(CJ_PROBE_FILE));
    if (!at)
        return 0;
    if (at == error)
        at += strlen(CJ_PROBE_FILE "(");
    else
        for (at -= strlen(" of "); at > error && at[-1] != ' ';)
            at--;
    return strtoul(at, NULL, 10);
}
