#include "program/source.h"

#include <string.h>

#include "base/names.h"
#include "base/text.h"

enum { MAX_NAME_BYTES = 1024 };

static bool has_control(const char *text) {
    for (; *text; text++)
        if ((unsigned char)*text < ' ')
            return true;
    return false;
}

/* The name goes into a #line directive. */
static cj_status check_name(const char *name) {
    if (!*name || strlen(name) > MAX_NAME_BYTES || has_control(name) || strpbrk(name, "\"\\"))
        return cj_fail(
            CJ_ERROR_INVALID,
            "a program's name must have 1 to %d bytes, and no quote, backslash or control "
            "character",
            MAX_NAME_BYTES);
    return CJ_OK;
}

static cj_status copy_defines(cj_arena *arena, const char *const *defines, const char **lines) {
    cj_text text = {.arena = arena};
    for (; defines && *defines; defines++) {
        const char *const name = *defines;
        const size_t length = cj_identifier_length(name);
        if (length == 0 || (name[length] && name[length] != '=') || has_control(name) ||
            name[strlen(name) - 1] == '\\')
            return cj_fail(CJ_ERROR_INVALID,
                           "define \"%.100s\" must be NAME or NAME=VALUE, on one line", name);
        cj_text_printf(&text, "#define %.*s %s\n", (int)length, name,
                       name[length] ? name + length + 1 : "1");
    }
    return cj_text_finish(&text, lines);
}

static cj_status add_option(cj_arena *arena, cj_source *source, const char *option,
                            const char *value) {
    source->options =
        cj_arena_grow(arena, source->options, source->option_count, sizeof *source->options);
    if (!source->options)
        return cj_fail_memory();
    cj_text text = {.arena = arena};
    cj_text_printf(&text, "%s=%s", option, value);
    return cj_text_finish(&text, &source->options[source->option_count++]);
}

cj_status cj_source_copy(cj_arena *arena, const cj_program_desc *desc, cj_source *source) {
    if (!desc->source)
        return cj_fail(CJ_ERROR_INVALID, "a program needs its .source");
    const char *const name = desc->name ? desc->name : "kernel.cu";
    CJ_TRY(check_name(name));
    *source = (cj_source){.name = cj_arena_string(arena, name, strlen(name))};
    if (!source->name)
        return cj_fail_memory();
    cj_text text = {.arena = arena};
    cj_text_printf(&text, "#line 1 \"%s\"\n", name);
    cj_text_add(&text, desc->source);
    CJ_TRY(cj_text_finish(&text, &source->text));
    CJ_TRY(copy_defines(arena, desc->defines, &source->defines));
    for (const char *const *path = desc->include_paths; path && *path; path++)
        CJ_TRY(add_option(arena, source, "--include-path", *path));
    return CJ_OK;
}
