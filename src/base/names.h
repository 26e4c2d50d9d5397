/* Names that users give: which are safe to put in source, and which one a misspelling meant. */
#ifndef CJ_BASE_NAMES_H
#define CJ_BASE_NAMES_H

#include <stdbool.h>
#include <stddef.h>

/* ASCII classes, which unlike <ctype.h> ignore the locale. Letters include the underscore. */
static inline bool cj_is_digit(char c) {
    return c >= '0' && c <= '9';
}

static inline bool cj_is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

/* The length of the identifier that `text` starts with, or 0. */
size_t cj_identifier_length(const char *text);

/* `w` or `geo::w`. */
bool cj_is_constant_name(const char *name);
/* The same, or with template arguments: `blur<float, 3>`. */
bool cj_is_kernel_name(const char *name);

/* How far a reader would find `given` from `known`. Case and namespaces count for little. */
size_t cj_name_distance(const char *given, const char *known);

#endif
