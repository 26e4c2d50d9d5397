/* What the files of this folder share. */
#ifndef CJ_SOURCE_INTERNAL_H
#define CJ_SOURCE_INTERNAL_H

#include "source/source.h"

typedef enum cj_mention_kind {
    CJ_MENTION_INCLUDE,  /* in #include or __has_include */
    CJ_MENTION_ARGUMENT, /* in an #if, for a macro that may hand it to __has_include */
    CJ_MENTION_IN_MACRO, /* a macro's value, which an #include may use */
    /* These have no name. */
    CJ_MENTION_COMPUTED,     /* an #include of a macro */
    CJ_MENTION_QUESTION,     /* a __has_include of a macro */
    CJ_MENTION_ONCE,         /* #pragma once */
    CJ_MENTION_ONCE_OPERATOR /* _Pragma("once") */
} cj_mention_kind;

/* `include_paths` are the folders whose headers belong to the program. */
cj_status cj_copy_options(cj_arena *arena, const cj_program_desc *desc, int arch, cj_source *source,
                          cj_strings *include_paths);

typedef struct cj_mention {
    cj_mention_kind kind;
    const char *start; /* the opening quote or bracket, or `pragma` */
    size_t length;     /* up to the closing one or `once`, with any line splices */
    const char *word;  /* include_next or __has_include_next, or else null */
    size_t word_length;
    /* It is in a digest even if it finds no header. Caches depend on which mentions are: those in
     * #include, #define and __has_include(name), with a `#`, and no line splice within a token. */
    bool always_counts;
} cj_mention;

/* Start from `{.at = text, .unclosed = text}`. */
typedef struct cj_mentions {
    const char *at;
    const char *unclosed; /* no `<` before this is closed on its line */
    const char *defined;  /* the name in the latest #define */
    bool in_condition;
} cj_mentions;

/* Gives the text with no blanks between a line splice's backslash and its newline, which nvcc
 * allows and NVRTC does not. Comments and strings keep theirs. */
cj_status cj_trim_splices(cj_arena *arena, const char *text, const char **trimmed);

/* Finds the next mention, and moves `at` past it. */
bool cj_scan_next(cj_mentions *scan, cj_mention *mention);

/* Whether the text names CJ_LEN or a row macro. */
bool cj_scan_lengths(const char *text);

typedef enum cj_directive_kind {
    CJ_DIRECTIVE_NONE, /* anything else comes next */
    CJ_DIRECTIVE_END,  /* of the text */
    CJ_DIRECTIVE_INCLUDE,
    CJ_DIRECTIVE_DEFINE,
    CJ_DIRECTIVE_IFNDEF,
    CJ_DIRECTIVE_IDLE /* #line, and #pragma once */
} cj_directive_kind;

typedef struct cj_directive {
    cj_directive_kind kind;
    const char *start, *operand, *end;
} cj_directive;

/* The directive with which the text goes on, after any comments. */
cj_directive cj_scan_directive(const char *at);

/* Gives the next definition of a macro, from just after its name, and moves `*at`; or null. */
const char *cj_scan_definition(const char **at, const char *name, size_t length);

typedef struct cj_names_seen {
    bool fast, std; /* int_fast16_t or its kin; the namespace */
    bool long_int64;
} cj_names_seen;

/* For each of a source's texts. */
void cj_note_names(const char *text, cj_names_seen *seen, cj_source *source);
/* Adds to the source's defines what the stand-ins must learn before it starts. */
cj_status cj_inform_stand_ins(cj_arena *arena, const cj_names_seen *seen, bool reads_libcu,
                              cj_source *source);

/* Sets the `opening` of a source whose headers are gathered. */
cj_status cj_find_opening(cj_arena *arena, cj_source *source, const cj_map *header_names);

/* The compiler knows each stand-in by this and its name. */
#define CJ_STANDARD_PREFIX "constjit "

/* Makes the stand-ins for standard headers the source's first headers, and adds their plain names
 * to `names`, in `scratch`. A name's index is 1 if the header reads libcu++, and else 0. */
cj_status cj_add_standard_headers(cj_arena *arena, cj_source *source, cj_arena *scratch,
                                  cj_map *names);

/* Lists the headers in `source`, and gives it the text of `files`, joined. A file with no text is
 * read from the path in its name. */
cj_status cj_gather_sources(cj_arena *arena, const cj_file *files, size_t file_count,
                            const cj_file *headers, size_t header_count, cj_strings include_paths,
                            cj_source *source);

#endif
