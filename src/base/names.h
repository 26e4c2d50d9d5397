/* Names that users give: which are safe to put in source, and which one a misspelling meant. */
#ifndef CJ_BASE_NAMES_H
#define CJ_BASE_NAMES_H

#include "base/error.h"
#include <stdbool.h>

/* ASCII classes, which unlike <ctype.h> ignore the locale. Letters include the underscore. */
static inline bool cj_is_digit(char c) {
    return c >= '0' && c <= '9';
}

static inline bool cj_is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

/* The length of the identifier that `text` starts with, or 0. */
size_t cj_identifier_length(const char *text);

/* Each of `words` stands between spaces. `word` is not empty. */
bool cj_is_among(const char *word, size_t length, const char *words);

/* `w` or `geo::w`. */
bool cj_is_qualified_name(const char *name);
/* Allows those, and template arguments: `blur<float, 3>`. `noun` is for the message. */
cj_status cj_check_name(const char *noun, const char *name);

/* How far a reader would find `given` from `known`. Case and namespaces count for little. */
size_t cj_name_distance(const char *given, const char *known);

#endif
