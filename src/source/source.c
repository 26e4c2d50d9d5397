/* Checks a program's description, and copies it. */
#include <limits.h>
#include <stdlib.h>

#include "ptx/ptx.h"
#include "source/internal.h"

/* ---- Defines, include paths and options, sorted by who needs them ---- */

typedef enum treatment { PASS, DEFINE, INCLUDE, ASSEMBLE_TOO, LINES, REFUSE } treatment;

typedef struct rule {
    const char *names; /* each between spaces */
    treatment treatment;
    const char *instead;
} rule;

static const rule rules[] = {
    {" -D --define-macro ", DEFINE, NULL},
    {" -I --include-path ", INCLUDE, NULL},
    {" -maxrregcount --maxrregcount -fmad --fmad -Xptxas --ptxas-options ", ASSEMBLE_TOO, NULL},
    {" -G --device-debug -lineinfo --generate-line-info ", LINES, NULL},
    {" -arch --gpu-architecture ", REFUSE, "the engine chooses the architecture"},
    {" -include --pre-include -no-source-include --no-source-include ", REFUSE,
     "use #include and .include_paths"},
    {" -rdc --relocatable-device-code -dc --device-c -dlto --dlink-time-opt -optix-ir --optix-ir ",
     REFUSE, "a program is compiled whole; list all its files in .sources"},
};

typedef struct sorter {
    cj_arena *arena;
    cj_source *source;
    cj_strings *include_paths;
    cj_text defines;
} sorter;

static cj_status push(cj_arena *arena, cj_strings *list, const char *string) {
    list->items = cj_arena_grow(arena, list->items, list->count, sizeof *list->items);
    if (!list->items)
        return cj_fail_memory();
    list->items[list->count++] = string;
    return CJ_OK;
}

static cj_status push_option(cj_arena *arena, cj_strings *list, const char *name, size_t length,
                             const char *value) {
    const char *const option =
        cj_format(arena, "%.*s%s%s", (int)length, name, *value ? "=" : "", value);
    return option ? push(arena, list, option) : cj_fail_memory();
}

static cj_status add_define(sorter *s, const char *define) {
    const size_t length = cj_identifier_length(define);
    if (length == 0 || (define[length] && define[length] != '=') || strpbrk(define, "\n\r") ||
        define[strlen(define) - 1] == '\\')
        return cj_fail(CJ_ERROR_INVALID,
                       "define \"%.100s\" must be NAME or NAME=VALUE, on one line", define);
    cj_text_printf(&s->defines, "#define %.*s %s\n", (int)length, define,
                   define[length] ? define + length + 1 : "1");
    return CJ_OK;
}

/* A toolkit's headers are many and do not change, so the compiler reads those itself. */
static cj_status add_include_path(sorter *s, const char *folder) {
    char real[PATH_MAX];
    if (!*folder)
        return cj_fail(CJ_ERROR_INVALID,
                       "an include path is empty; write \".\" for the working directory");
    const bool is_toolkit = cj_is_toolkit_include(folder) && realpath(folder, real);
    s->source->has_own_toolkit |= is_toolkit;
    if (is_toolkit)
        return push_option(s->arena, &s->source->options, "--include-path",
                           strlen("--include-path"), real);
    return push(s->arena, s->include_paths, folder);
}

static const rule *find_rule(const char *name, size_t length) {
    static const rule pass = {"", PASS, NULL};
    for (const rule *r = rules; r < rules + sizeof rules / sizeof *rules; r++)
        if (cj_is_among(name, length, r->names))
            return r;
    return &pass;
}

static cj_status add_option(sorter *s, const char *name, size_t length, const char *value) {
    if (strstr(name, "-std") && (strcmp(value, "c++03") == 0 || strcmp(value, "c++11") == 0))
        return cj_fail(CJ_ERROR_UNSUPPORTED,
                       "constjit needs C++14 or later, not %s; the default is C++17", value);
    const rule *const r = find_rule(name, length);
    if (r->treatment == REFUSE)
        return cj_fail(CJ_ERROR_UNSUPPORTED, "option %.*s cannot be used: %s", (int)length, name,
                       r->instead);
    if (r->treatment == DEFINE || r->treatment == INCLUDE)
        return r->treatment == DEFINE ? add_define(s, value) : add_include_path(s, value);
    s->source->has_lines |= r->treatment == LINES;
    if (r->treatment == LINES)
        CJ_TRY(push(s->arena, &s->source->assembler_options, "--ptxas-options=-lineinfo"));
    if (r->treatment == ASSEMBLE_TOO)
        CJ_TRY(push_option(s->arena, &s->source->assembler_options, name, length, value));
    return push_option(s->arena, &s->source->options, name, length, value);
}

static cj_status add_options(sorter *s, const char *const *option) {
    for (; option && *option; option++) {
        const char *const name = *option;
        if (*name != '-')
            return cj_fail(CJ_ERROR_INVALID, "option \"%.100s\" does not start with a dash", name);
        const size_t length = name[1] == 'I' || name[1] == 'D' ? 2 : strcspn(name, "= ");
        const char *value = name + length + strspn(name + length, "= ");
        /* The value may be the next entry, as on a command line. */
        if (!*value && option[1] && (*option[1] != '-' || strstr(name, "ptxas")))
            value = *++option;
        CJ_TRY(add_option(s, name, length, value));
    }
    return CJ_OK;
}

cj_status cj_copy_options(cj_arena *arena, const cj_program_desc *desc, cj_source *source,
                          cj_strings *include_paths) {
    sorter s = {arena, source, include_paths, {.arena = arena}};
    for (const char *const *define = desc->defines; define && *define; define++)
        CJ_TRY(add_define(&s, *define));
    for (const char *const *path = desc->include_paths; path && *path; path++)
        CJ_TRY(add_include_path(&s, *path));
    CJ_TRY(add_options(&s, desc->options));
    CJ_TRY(push(arena, include_paths, NULL));
    return cj_text_finish(&s.defines, &source->defines);
}

/* ---- Files ---- */

enum { MAX_NAME_BYTES = 1024, MAX_FILES = 10000 };

static cj_status check_name(const char *name) {
    bool plain = *name && strnlen(name, MAX_NAME_BYTES + 1) <= MAX_NAME_BYTES;
    for (const char *at = name; plain && *at; at++)
        plain = (unsigned char)*at >= ' ' && *at != '"' && *at != '\\';
    if (!plain)
        return cj_fail(CJ_ERROR_INVALID,
                       "a program's name must have 1 to %d bytes, and no quote, backslash or "
                       "control character",
                       MAX_NAME_BYTES);
    return CJ_OK;
}

static cj_status check_desc(const cj_program_desc *desc) {
    if ((desc->source != NULL) + (desc->path != NULL) + (desc->source_count > 0) != 1)
        return cj_fail(CJ_ERROR_INVALID,
                       "a program needs exactly one of .source, .path and .sources");
    if ((desc->source_count > 0 && !desc->sources) || (desc->header_count > 0 && !desc->headers) ||
        desc->source_count > MAX_FILES || desc->header_count > MAX_FILES)
        return cj_fail(
            CJ_ERROR_INVALID,
            "a program's .sources and .headers each need a pointer, and a count of at most %s",
            cj_digits(MAX_FILES).text);
    return desc->name ? check_name(desc->name) : CJ_OK;
}

/* Gathering puts one #line directive before each file. PTX has no use for it. */
static cj_status recognise_ptx(size_t file_count, cj_source *source) {
    const char *const first = strchr(source->text, '\n') + 1;
    source->is_ptx = cj_is_ptx(first);
    if (source->is_ptx && (file_count > 1 || *source->defines))
        return cj_fail(CJ_ERROR_UNSUPPORTED,
                       "PTX must be a program's only source, and takes no defines");
    if (source->is_ptx)
        source->text = first;
    return CJ_OK;
}

cj_status cj_source_copy(cj_arena *arena, const cj_program_desc *desc, cj_source *source) {
    CJ_TRY(check_desc(desc));
    const cj_file only = desc->path ? (cj_file){.name = desc->path}
                                    : (cj_file){desc->name ? desc->name : "kernel.cu", desc->source,
                                                desc->source_bytes, 0};
    const cj_file *const files = desc->source_count > 0 ? desc->sources : &only;
    const size_t file_count = desc->source_count > 0 ? desc->source_count : 1;
    const char *const name = desc->name ? desc->name : files->name;
    if (!name || !files->name)
        return cj_fail(CJ_ERROR_INVALID, "each source needs a .name");
    *source = (cj_source){.name = cj_arena_string(arena, name, strlen(name))};
    if (!source->name)
        return cj_fail_memory();
    cj_strings include_paths = {0};
    CJ_TRY(cj_copy_options(arena, desc, source, &include_paths));
    CJ_TRY(cj_gather_sources(arena, files, file_count, desc->headers, desc->header_count,
                             include_paths.items, source));
    return recognise_ptx(file_count, source);
}
