/* Finds in a source's text the few things that the compiler cannot be asked. */

#include "source/internal.h"

enum { MAX_DELIMITER = 16 };

static const char *after(const char *at, const char *close) {
    const char *const found = strstr(at, close);
    return found ? found + strlen(close) : at + strlen(at);
}

/* Skips what may stand between the words of one directive. */
static const char *skip_space(const char *at) {
    for (;;) {
        at += strspn(at, " \t\f\v");
        if (strncmp(at, "\\\n", 2) == 0)
            at += 2;
        else if (strncmp(at, "/*", 2) == 0)
            at = after(at + 2, "*/");
        else
            return at;
    }
}

static const char *skip_quoted(const char *at) {
    const char quote = *at++;
    for (; *at && *at != quote && *at != '\n'; at++)
        at += at[0] == '\\' && at[1];
    return at + (*at == quote);
}

/* `at` is the quote of R"delimiter( ... )delimiter". */
static const char *skip_raw_string(const char *at) {
    size_t length = 0;
    while (length < MAX_DELIMITER && !strchr("( \n", at[1 + length]))
        length++;
    if (at[1 + length] != '(')
        return skip_quoted(at);
    char close[MAX_DELIMITER + 3] = ")";
    memcpy(close + 1, at + 1, length);
    close[1 + length] = '"';
    return after(at + 2 + length, close);
}

static const char *skip_token(const char *at) {
    const size_t word = cj_identifier_length(at);
    if (word > 0)
        return word <= 3 && at[word - 1] == 'R' && at[word] == '"' ? skip_raw_string(at + word)
                                                                   : at + word;
    if (strncmp(at, "//", 2) == 0)
        return at + strcspn(at, "\n");
    if (strncmp(at, "/*", 2) == 0)
        return after(at + 2, "*/");
    /* The quote in 1'000 opens nothing. */
    if (cj_is_digit(*at))
        return at + 1 + strspn(at + 1, "0123456789abcdefABCDEFx'");
    return *at == '"' || *at == '\'' ? skip_quoted(at) : at + 1;
}

/* Returns what follows `word` and any space, or null if `at` does not start with that word. */
static const char *match_word(const char *at, const char *word) {
    const size_t length = strlen(word);
    return *at == *word && cj_identifier_length(at) == length && strncmp(at, word, length) == 0
               ? skip_space(at + length)
               : NULL;
}

static bool read_name(cj_mentions *scan, const char *at, cj_mention_kind kind,
                      cj_mention *mention) {
    if (*at != '"' && (*at != '<' || at < scan->unclosed))
        return false;
    const size_t length = strcspn(at + 1, *at == '"' ? "\"\n" : ">\n");
    *mention = (cj_mention){kind, at, length + 2};
    if (*at == '<' && at[1 + length] != '>')
        scan->unclosed = at + 1 + length;
    return length > 0 && at[1 + length] && at[1 + length] != '\n';
}

static bool read_mention(cj_mentions *scan, const char *at, cj_mention *mention) {
    const char *rest = match_word(at, "__has_include");
    if (rest)
        return *rest == '(' && read_name(scan, skip_space(rest + 1), CJ_MENTION_INCLUDE, mention);
    if (*at != '#')
        return false;
    at = skip_space(at + 1);
    rest = match_word(at, "define");
    if (rest)
        return read_name(scan, skip_space(rest + cj_identifier_length(rest)), CJ_MENTION_IN_MACRO,
                         mention);
    rest = match_word(at, "include");
    if (rest && cj_is_letter(*rest)) {
        *mention = (cj_mention){CJ_MENTION_COMPUTED, rest, 0};
        return true;
    }
    return rest && read_name(scan, rest, CJ_MENTION_INCLUDE, mention);
}

bool cj_scan_next(cj_mentions *scan, cj_mention *mention) {
    for (const char *at = scan->at; *at; at = skip_token(at))
        if (read_mention(scan, at, mention)) {
            scan->at = mention->start + mention->length;
            return true;
        }
    return false;
}

void cj_scan_statics(const char *text, const char *name, size_t length, size_t *all,
                     size_t *constant) {
    bool is_static = false;
    bool is_const = false;
    bool is_constexpr = false;
    int depth = 0;
    for (const char *at = text; *at; at = skip_token(at)) {
        if (*at == ';' || match_word(at, "static")) {
            is_static = *at != ';';
            is_const = is_constexpr = false;
            depth = 0;
        }
        depth += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
        is_constexpr |= match_word(at, "constexpr") != NULL;
        is_const = match_word(at, "const") || (is_const && (*at != '*' || depth > 0));
        if (is_static && depth == 0 && cj_identifier_length(at) == length &&
            strncmp(at, name, length) == 0) {
            ++*all;
            *constant += is_const || is_constexpr;
        }
    }
}

const char *cj_scan_constant(cj_declarations *scan, size_t *length) {
    while (*scan->at) {
        const char *const at = scan->at;
        scan->at = skip_token(at);
        if (*at == ';' || *at == '#' || match_word(at, "__constant__"))
            *scan = (cj_declarations){.at = scan->at, .inside = *at == '_'};
        scan->depth += (strchr(scan->initialised ? "([{" : "([{<", *at) != NULL) -
                       (strchr(scan->initialised ? ")]}" : ")]}>", *at) != NULL);
        if (!scan->inside || scan->depth != 0)
            continue;
        scan->initialised = *at == '=' || (scan->initialised && *at != ',');
        *length = cj_identifier_length(at);
        if (*length == 0 || scan->initialised)
            continue;
        const char next = scan->at[strspn(scan->at, " \t\n")];
        if (next && strchr("[;,=", next))
            return at;
    }
    return NULL;
}
