/* A program's text: its files, headers and options, read once and copied. */
#ifndef CJ_SOURCE_H
#define CJ_SOURCE_H

#include "base/base.h"

typedef struct cj_strings {
    const char **items;
    size_t count;
} cj_strings;

typedef struct cj_header {
    const char *name, *text;
} cj_header;

typedef struct cj_source {
    const char *name;
    const char *text;
    bool is_ptx;
    bool has_lines;      /* its options ask for line information */
    const char *defines; /* as #define lines */
    cj_header *headers;
    size_t header_count, standard_count; /* the library's own come first */
    cj_digest digest;                    /* of the user's text, wherever its files are */
    bool cacheable;     /* that covers all that the compiler may read, bar its toolkit's headers */
    cj_strings foreign; /* headers that were not found, and are not the toolkit's by their names */
    bool has_own_toolkit;                  /* an include path leads to one */
    cj_strings options, assembler_options; /* for NVRTC, in each of its two roles */
} cj_source;

/* Checks a program's description, and copies it. */
cj_status cj_source_copy(cj_arena *arena, const cj_program_desc *desc, cj_source *source);

/* ---- Scanning ---- */

/* These find in a text the few things that the compiler cannot be asked. They evaluate no
 * conditions or macros, so they may find more than the compiler will read. */

/* Start from `{.at = text}`. */
typedef struct cj_declarations {
    const char *at;
    bool inside, initialised;
    int depth;
} cj_declarations;

/* Gives the next name that seems to be declared __constant__, or null. */
const char *cj_scan_constant(cj_declarations *scan, size_t *length);

/* Counts the `static` declarations that mention a name: all, and those that make it const. */
void cj_scan_statics(const char *text, const char *name, size_t length, size_t *all,
                     size_t *constant);

#endif
