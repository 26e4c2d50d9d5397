#include "program/source.h"

#include <string.h>

#include "program/headers.h"
#include "program/options.h"
#include "ptx/lex.h"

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
