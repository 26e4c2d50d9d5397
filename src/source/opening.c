/* Finds the toolkit headers with which a source starts, so that they can be precompiled. It follows
 * the first directives, through the program's own headers, until anything else comes. So what it
 * gives depends on none of the user's files, and the source can then include it all again. */
#include "source/internal.h"

enum { MOST_DEPTH = 16 };

typedef struct finder {
    cj_source *source;
    const cj_map *header_names;
    cj_text out;
    size_t length; /* up to the last #include */
    cj_text undo;  /* its macros must start unknown, when the source defines them again */
} finder;

/* Gives where the text goes on inside its include guard, if it has one that is still open. */
static const char *skip_guard(const finder *f, const cj_directive *test) {
    const cj_directive next = cj_scan_directive(test->end);
    const size_t length = cj_identifier_length(test->operand);
    const bool is_guard =
        length > 0 && next.kind == CJ_DIRECTIVE_DEFINE &&
        cj_identifier_length(next.operand) == length &&
        strncmp(next.operand, test->operand, length) == 0 && next.operand + length == next.end &&
        !cj_scan_definition(&(const char *){f->source->defines}, test->operand, length) &&
        !memmem(f->out.data ? f->out.data : "", f->out.length, test->operand, length);
    return is_guard ? next.end : NULL;
}

/* NOLINTBEGIN(misc-no-recursion): MOST_DEPTH bounds it */
static bool follow(finder *f, const char *text, int depth);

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
    f->length = f->out.length;
    return true;
}

static void define(finder *f, const cj_directive *directive) {
    cj_text_printf(&f->out, "%.*s\n", (int)(directive->end - directive->start), directive->start);
    cj_text_printf(&f->undo, "#undef %.*s\n", (int)cj_identifier_length(directive->operand),
                   directive->operand);
}

/* Says whether it came to the end of the text. */
static bool follow(finder *f, const char *text, int depth) {
    for (bool is_first = true; text;) {
        const cj_directive next = cj_scan_directive(text);
        text = next.end;
        if (next.kind == CJ_DIRECTIVE_END || next.kind == CJ_DIRECTIVE_NONE)
            return next.kind == CJ_DIRECTIVE_END;
        if (next.kind == CJ_DIRECTIVE_IFNDEF)
            text = is_first && depth > 0 ? skip_guard(f, &next) : NULL;
        else if (next.kind == CJ_DIRECTIVE_DEFINE)
            define(f, &next);
        else if (next.kind == CJ_DIRECTIVE_INCLUDE && !include(f, &next, depth))
            return false;
        is_first &= next.kind == CJ_DIRECTIVE_IDLE;
    }
    return false;
}
/* NOLINTEND(misc-no-recursion) */

cj_status cj_find_opening(cj_arena *arena, cj_source *source, const cj_map *header_names) {
    cj_arena scratch = {0};
    source->opening = "";
    finder f = {source, header_names, {.arena = &scratch}, 0, {.arena = &scratch}};
    if (source->reads_toolkit)
        (void)follow(&f, source->text, 0);
    if (f.length > 0)
        source->opening = f.out.failed || f.undo.failed
                              ? NULL
                              : cj_format(arena, "%.*s%.*s", (int)f.length, f.out.data,
                                          (int)f.undo.length, f.undo.length ? f.undo.data : "");
    cj_arena_free(&scratch);
    return source->opening ? CJ_OK : cj_fail_memory();
}
