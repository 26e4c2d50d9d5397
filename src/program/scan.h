/* Finds in a source's text the few things that the compiler cannot be asked. It evaluates no
 * conditions or macros, so it may find more than the compiler will read. */
#ifndef CJ_PROGRAM_SCAN_H
#define CJ_PROGRAM_SCAN_H

#include <stdbool.h>
#include <stddef.h>

typedef enum cj_mention_kind {
    CJ_MENTION_INCLUDE,  /* in #include or __has_include */
    CJ_MENTION_IN_MACRO, /* a macro's value, which an #include may use */
    CJ_MENTION_COMPUTED  /* an #include of a macro; it has no name */
} cj_mention_kind;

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
