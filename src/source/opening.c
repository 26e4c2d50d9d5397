/* Finds the toolkit headers with which a source starts, so that they can be precompiled. It follows
 * the first directives, into the program's own headers, until anything else comes. So what it gives
 * depends on none of the user's files, and the source can then include it all again. */
#include "source/internal.h"

enum { MOST_DEPTH = 16, MOST_INCLUDES = 256 };

typedef struct finder {
    const cj_source *source;
    const cj_map *header_names;
    cj_text out;
    int budget; /* of includes, as headers may include each other over and over */
    bool found;
} finder;

/* The length of the macro's name, if the two directives may be an include guard; else 0. */
static int guard_length(const cj_directive *test, const cj_directive *next) {
    const size_t length = cj_identifier_length(test->operand);
    return next->kind == CJ_DIRECTIVE_DEFINE && next->operand + length == next->end &&
                   strncmp(next->operand, test->operand, length) == 0
               ? (int)length
               : 0;
}

/* NOLINTBEGIN(misc-no-recursion): MOST_DEPTH bounds it */
static bool follow(finder *f, const char *text, int depth);

/* The guard's macro is left as it was, so that the source gets past the guard too. */
static void enter_guard(finder *f, const cj_directive *test, int depth) {
    const cj_directive next = cj_scan_directive(test->end);
    const int length = guard_length(test, &next);
    if (length == 0 || depth >= MOST_DEPTH)
        return;
    cj_text_printf(&f->out, "#ifndef %.*s\n#define %.*s\n", length, test->operand, length,
                   test->operand);
    (void)follow(f, next.end, depth + 1);
    cj_text_printf(&f->out, "#undef %.*s\n#endif\n", length, test->operand);
}

static bool include(finder *f, const cj_directive *directive, int depth) {
    const char *const name = directive->operand + 1;
    if (*directive->operand != '"' && *directive->operand != '<')
        return false;
    const uint32_t header = cj_map_find(f->header_names, name, strcspn(name, "\">\n"));
    if (header != CJ_NONE && header >= f->source->standard_count)
        return depth < MOST_DEPTH && follow(f, f->source->headers[header].text, depth + 1);
    if (header == CJ_NONE && !cj_is_toolkit_header(name))
        return false;
    cj_text_printf(&f->out, "%.*s\n", (int)(directive->end - directive->start), directive->start);
    f->found = true;
    return true;
}

/* Says whether it came to the end of the text. */
static bool follow(finder *f, const char *text, int depth) {
    cj_directive next = cj_scan_directive(text);
    while (next.kind == CJ_DIRECTIVE_IDLE ||
           (next.kind == CJ_DIRECTIVE_INCLUDE && --f->budget > 0 && include(f, &next, depth)))
        next = cj_scan_directive(next.end);
    if (next.kind == CJ_DIRECTIVE_IFNDEF)
        enter_guard(f, &next, depth);
    return next.kind == CJ_DIRECTIVE_END;
}
/* NOLINTEND(misc-no-recursion) */

cj_status cj_find_opening(cj_arena *arena, cj_source *source, const cj_map *header_names) {
    finder f = {source, header_names, {.arena = arena}, MOST_INCLUDES, false};
    if (source->reads_toolkit)
        (void)follow(&f, source->text, 0);
    return f.found ? cj_text_finish(&f.out, &source->opening) : CJ_OK;
}
