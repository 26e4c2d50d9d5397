/* What the files of this folder share. */
#ifndef CJ_SOURCE_INTERNAL_H
#define CJ_SOURCE_INTERNAL_H

#include "cuda/cuda.h"
#include "source/source.h"

typedef enum cj_mention_kind {
    CJ_MENTION_INCLUDE,  /* in #include or __has_include */
    CJ_MENTION_IN_MACRO, /* a macro's value, which an #include may use */
    CJ_MENTION_COMPUTED  /* an #include of a macro; it has no name */
} cj_mention_kind;

/* `include_paths` are the folders whose headers belong to the program; the list ends with a null.
 */
cj_status cj_copy_options(cj_arena *arena, const cj_program_desc *desc, cj_source *source,
                          cj_strings *include_paths);

typedef struct cj_mention {
    cj_mention_kind kind;
    const char *start; /* the opening quote or bracket */
    size_t length;     /* with both of them */
} cj_mention;

/* Start from `{text, text}`. */
typedef struct cj_mentions {
    const char *at;
    const char *unclosed; /* no `<` before this is closed on its line */
} cj_mentions;

/* Finds the next mention, and moves `at` past it. */
bool cj_scan_next(cj_mentions *scan, cj_mention *mention);

/* Lists the headers in `source`, and gives it the text of `files`, joined. A file with no text is
 * read from the path in its name. */
cj_status cj_gather_sources(cj_arena *arena, const cj_file *files, size_t file_count,
                            const cj_file *headers, size_t header_count,
                            const char *const *include_paths, cj_source *source);

#endif
