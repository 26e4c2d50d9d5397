/* Finds in a source's text the few things that the compiler cannot be asked. */

#include "source/internal.h"

enum { MAX_DELIMITER = 16 };

/* ---- Tokens, any of which a line splice may cut ---- */

static const char *skip_splices(const char *at) {
    while (at[0] == '\\' && at[1] == '\n')
        at += 2;
    return at;
}

/* Returns what follows `text`, or null if `at` does not start with it. */
static const char *match(const char *at, const char *text) {
    for (; *at == *text; at = skip_splices(at + 1))
        if (!*++text)
            return at + 1;
    return NULL;
}

static const char *skip_block_comment(const char *inside) {
    for (const char *at = inside; (at = strchr(at, '*')); at++)
        if (match(at, "*/"))
            return match(at, "*/");
    return inside + strlen(inside);
}

/* A splice carries the comment on. A directive that it swallows is still scanned, as digests
 * count those. */
static const char *skip_line_comment(const char *inside) {
    const char *end = inside + strcspn(inside, "\n");
    while (*end && end[-1] == '\\' && end[1 + strspn(end + 1, " \t")] != '#')
        end += 1 + strcspn(end + 1, "\n");
    return end;
}

/* Skips what may stand between the words of one directive. */
static const char *skip_space(const char *at) {
    for (;;) {
        const char *const start = at;
        at = skip_splices(at + strspn(at, " \t\f\v"));
        if (match(at, "/*"))
            at = skip_block_comment(match(at, "/*"));
        if (at == start)
            return at;
    }
}

static const char *skip_quoted(const char *at) {
    const char quote = *at;
    for (bool escaped = false;; escaped = !escaped && *at == '\\') {
        at = skip_splices(at + 1);
        if (!*at || *at == '\n' || (*at == quote && !escaped))
            return at + (*at == quote);
    }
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
    const char *const found = strstr(at + 2 + length, close);
    return found ? found + strlen(close) : at + strlen(at);
}

static const char *skip_identifier(const char *at) {
    const char *end = at;
    for (; cj_is_letter(*at) || cj_is_digit(*at); at = skip_splices(end))
        end = at + 1;
    return end;
}

static const char *skip_token(const char *at) {
    if (cj_is_letter(*at)) {
        const char *const end = skip_identifier(at);
        return *end == '"' && cj_is_among(at, (size_t)(end - at), " R LR uR UR u8R ")
                   ? skip_raw_string(end)
                   : end;
    }
    if (match(at, "//"))
        return skip_line_comment(match(at, "//"));
    if (match(at, "/*"))
        return skip_block_comment(match(at, "/*"));
    /* The quote in 1'000 opens nothing. */
    if (cj_is_digit(*at))
        return at + 1 + strspn(at + 1, "0123456789abcdefABCDEFx'");
    if (*at == '"' || *at == '\'')
        return skip_quoted(at);
    return skip_splices(at) > at ? skip_splices(at) : at + 1;
}

/* Returns what follows `word` and any space, or null if `at` does not start with that word. */
static const char *match_word(const char *at, const char *word) {
    const char *const end = match(at, word);
    return end && end == skip_identifier(at) ? skip_space(end) : NULL;
}

cj_status cj_trim_splices(cj_arena *arena, const char *text, const char **trimmed) {
    *trimmed = text;
    if (!strstr(text, "\\ ") && !strstr(text, "\\\t"))
        return CJ_OK;
    cj_text out = {.arena = arena};
    for (const char *at = text; *at; at = skip_token(at)) {
        const size_t blanks = *at == '\\' ? strspn(at + 1, " \t") : 0;
        if (blanks > 0 && at[1 + blanks] == '\n') {
            cj_text_add_bytes(&out, text, (size_t)(at + 1 - text));
            text = at + 1 + blanks;
        }
    }
    cj_text_add(&out, text);
    return cj_text_finish(&out, trimmed);
}

/* ---- Mentions of headers ---- */

static bool is_whole(const char *start, const char *end) {
    return !memchr(start, '\n', (size_t)(end - start));
}

/* This and the next few complete a mention, if there is one at `at`. */
static bool read_name(cj_mentions *scan, const char *at, cj_mention *mention) {
    if (*at != '"' && (*at != '<' || at < scan->unclosed))
        return false;
    const char close = *at == '"' ? '"' : '>';
    const char *const first = skip_splices(at + 1);
    const char *end = first;
    while (*end && *end != close && *end != '\n')
        end = skip_splices(end + 1);
    if (*at == '<' && *end != close)
        scan->unclosed = end;
    mention->start = at;
    mention->length = (size_t)(end + 1 - at);
    mention->always_counts &= is_whole(at, end);
    return end > first && *end == close;
}

/* What follows #include, or the bracket of __has_include. */
static bool read_operand(cj_mentions *scan, const char *at, cj_mention_kind of_macro,
                         cj_mention *mention) {
    if (!cj_is_letter(*at))
        return read_name(scan, at, mention);
    mention->kind = of_macro;
    mention->start = at;
    mention->always_counts &= of_macro == CJ_MENTION_COMPUTED;
    return true;
}

/* As match_word(), for `word` or for `next`, which is the same with _next. */
static const char *match_include(const char *at, const char *word, const char *next,
                                 cj_mention *mention) {
    const char *const rest = match_word(at, next);
    if (!rest)
        return match_word(at, word);
    mention->word = at;
    mention->word_length = (size_t)(match(at, next) - at);
    mention->always_counts = false;
    return rest;
}

static bool read_directive(cj_mentions *scan, const char *at, cj_mention *mention) {
    mention->always_counts &= is_whole(at, skip_identifier(at));
    scan->in_condition |= match_word(at, "if") || match_word(at, "elif");
    const char *rest = match_word(at, "define");
    if (rest) {
        scan->defined = rest;
        mention->kind = CJ_MENTION_IN_MACRO;
        mention->always_counts &= is_whole(rest, skip_identifier(rest));
        return read_name(scan, skip_space(skip_identifier(rest)), mention);
    }
    rest = match_word(at, "pragma");
    if (rest && match_word(rest, "once")) {
        *mention = (cj_mention){
            .kind = CJ_MENTION_ONCE, .start = at, .length = (size_t)(match(rest, "once") - at)};
        return true;
    }
    rest = match_include(at, "include", "include_next", mention);
    return rest && read_operand(scan, rest, CJ_MENTION_COMPUTED, mention);
}

static bool read_operator(cj_mentions *scan, const char *at, cj_mention *mention) {
    const char *rest = match_word(at, "_Pragma");
    if (rest && *rest == '(') {
        *mention = (cj_mention){.kind = CJ_MENTION_ONCE_OPERATOR, .start = skip_space(rest + 1)};
        return match(mention->start, "\"once\"");
    }
    rest = match_include(at, "__has_include", "__has_include_next", mention);
    if (!rest || *rest != '(' || at == scan->defined)
        return false;
    mention->always_counts &= is_whole(at, skip_identifier(at));
    return read_operand(scan, skip_space(rest + 1), CJ_MENTION_QUESTION, mention);
}

static bool read_mention(cj_mentions *scan, const char *at, cj_mention *mention) {
    static const char *const hashes[] = {"#", "%:", "?\?="};
    if (!strchr("#%?_(", *at))
        return false;
    *mention = (cj_mention){.kind = CJ_MENTION_INCLUDE, .always_counts = *at == '#' || *at == '_'};
    for (size_t i = 0; i < sizeof hashes / sizeof *hashes; i++)
        if (match(at, hashes[i]))
            return read_directive(scan, skip_space(match(at, hashes[i])), mention);
    if (*at != '(')
        return read_operator(scan, at, mention);
    mention->kind = CJ_MENTION_ARGUMENT;
    return scan->in_condition && read_name(scan, skip_space(at + 1), mention);
}

bool cj_scan_next(cj_mentions *scan, cj_mention *mention) {
    for (const char *at = scan->at; *at; at = skip_token(at)) {
        scan->in_condition &= *at != '\n';
        if (read_mention(scan, at, mention)) {
            scan->at = mention->start + mention->length;
            return true;
        }
    }
    return false;
}

/* ---- Declarations ---- */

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

const char *cj_scan_kernel(const char **at, size_t *length, bool *is_template) {
    bool inside = false;
    int depth = 0;
    *is_template = false;
    while (**at) {
        const char *const token = *at;
        *at = skip_token(token);
        if (strchr(";{}", *token))
            inside = *is_template = false;
        *is_template |= match_word(token, "template") != NULL;
        inside |= match_word(token, "__global__") != NULL;
        depth = inside ? depth + (*token == '(') - (*token == ')') : 0;
        *length = inside && depth == 0 ? cj_identifier_length(token) : 0;
        /* Attributes such as __launch_bounds__ have brackets too. */
        if (*length > 0 && strncmp(token, "__", 2) != 0 && (*at)[strspn(*at, " \t\n")] == '(')
            return token;
    }
    return NULL;
}

const char *cj_scan_body(const char *text, const char *name, size_t length) {
    bool after_name = false;
    int depth = 0;
    for (const char *at = text; *at; at = skip_token(at)) {
        if (!after_name && cj_identifier_length(at) == length && strncmp(at, name, length) == 0) {
            const char next = at[length + strspn(at + length, " \t\n")];
            after_name = next == '(' || next == '<';
            depth = 0;
        }
        depth += (*at == '(') - (*at == ')');
        after_name &= depth >= 0 && *at != ';';
        if (after_name && depth == 0 && *at == '{')
            return at + 1;
    }
    return NULL;
}

/* ---- Macros and directives ---- */

bool cj_scan_lengths(const char *text) {
    for (const char *at = text; (at = strstr(at, "CJ_")); at += cj_identifier_length(at))
        if (cj_is_among(at, cj_identifier_length(at), " CJ_LEN CJ_ROW CJ_ROWS CJ_ROW_LEN "))
            return true;
    return false;
}

const char *cj_scan_definition(const char **at, const char *name, size_t length) {
    while (**at) {
        const char *const defined = match_word(*at, "define");
        *at = skip_token(*at);
        if (defined && cj_identifier_length(defined) == length &&
            strncmp(defined, name, length) == 0)
            return defined[length] == '(' ? defined + length : skip_space(defined + length);
    }
    return NULL;
}

cj_directive cj_scan_directive(const char *at) {
    static const struct {
        const char *word;
        cj_directive_kind kind;
    } words[] = {{"include", CJ_DIRECTIVE_INCLUDE},
                 {"define", CJ_DIRECTIVE_DEFINE},
                 {"ifndef", CJ_DIRECTIVE_IFNDEF},
                 {"line", CJ_DIRECTIVE_IDLE},
                 {"pragma", CJ_DIRECTIVE_IDLE}};
    while (*(at = skip_space(at)) == '\n' || match(at, "//"))
        at = skip_token(at);
    cj_directive found = {*at ? CJ_DIRECTIVE_NONE : CJ_DIRECTIVE_END, at, NULL, at};
    for (size_t i = 0; *at == '#' && !found.operand && i < sizeof words / sizeof *words; i++)
        if ((found.operand = match_word(skip_space(at + 1), words[i].word)) &&
            (*words[i].word != 'p' || match_word(found.operand, "once")))
            found.kind = words[i].kind;
    while (found.operand && *found.end && *found.end != '\n')
        found.end = skip_token(found.end);
    return found;
}
