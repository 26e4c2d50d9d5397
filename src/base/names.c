/* Which names are safe to put in source, and which one a misspelling meant. */

#include "base/base.h"

enum { MAX_NAME = 1024, COMPARED = 64 };

size_t cj_identifier_length(const char *text) {
    size_t length = 0;
    while (cj_is_letter(text[length]) || (length > 0 && cj_is_digit(text[length])))
        length++;
    return length;
}

/* The end of the qualified name that `text` starts with, or null. */
static const char *skip_qualified(const char *text) {
    if (strnlen(text, MAX_NAME + 1) > MAX_NAME)
        return NULL;
    for (;;) {
        const size_t length = cj_identifier_length(text);
        if (length == 0)
            return NULL;
        text += length;
        if (strncmp(text, "::", 2) != 0)
            return text;
        text += 2;
    }
}

bool cj_is_among(const char *word, size_t length, const char *words) {
    for (const char *at = words; at[1]; at = strchr(at + 1, ' '))
        if (at[1] == *word && strncmp(at + 1, word, length) == 0 && at[1 + length] == ' ')
            return true;
    return false;
}

bool cj_is_qualified_name(const char *name) {
    const char *const end = skip_qualified(name);
    return end && !*end;
}

static bool is_in_types(char c) {
    return cj_is_letter(c) || cj_is_digit(c) || (c && strchr("<>:, *-", c));
}

/* The end of the name and any template arguments, or null. */
static const char *skip_name(const char *name) {
    const char *at = skip_qualified(name);
    if (!at || *at != '<')
        return at;
    for (int depth = 0; is_in_types(*at); at++) {
        depth += (*at == '<') - (*at == '>');
        if (depth == 0)
            return at + 1;
    }
    return NULL;
}

static bool is_parameter_list(const char *at) {
    if (*at != '(')
        return false;
    while (is_in_types(*++at))
        continue;
    return strcmp(at, ")") == 0;
}

cj_status cj_check_name(const char *noun, const char *name) {
    const char *const end = skip_name(name);
    if (!end || (*end && !(strcmp(noun, "kernel") == 0 && is_parameter_list(end))))
        return cj_fail(CJ_ERROR_INVALID,
                       "\"%.200s\" is not a %s's name; write it like \"name\", \"geo::name\" or "
                       "\"name<float, 3>\"",
                       name, noun);
    return CJ_OK;
}

static int lower(char c) {
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

/* Levenshtein's distance between the first characters of each, whatever their case. */
static size_t edit_distance(const char *a, const char *b) {
    const size_t width = strnlen(b, COMPARED);
    size_t row[COMPARED + 1];
    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (size_t i = 0; i < COMPARED && a[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= width; j++) {
            const size_t replaced = diagonal + (lower(a[i]) != lower(b[j - 1]));
            diagonal = row[j];
            row[j] = least(replaced, least(row[j], row[j - 1]) + 1);
        }
    }
    return row[width];
}

size_t cj_name_distance(const char *given, const char *known) {
    const char *const colon = strrchr(known, ':');
    const size_t whole = edit_distance(given, known);
    return colon ? least(whole, edit_distance(given, colon + 1) + 1) : whole;
}

const char *cj_own_name(const char *name, size_t *length) {
    *length = strcspn(name, "<(");
    for (const char *colon = NULL; (colon = memchr(name, ':', *length)); name = colon + 1)
        *length -= (size_t)(colon + 1 - name);
    return name;
}
