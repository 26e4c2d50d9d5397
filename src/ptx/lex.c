/* Splits PTX into tokens, and instructions into operands. */
#include <errno.h>
#include <stdlib.h>

#include "ptx/internal.h"

static bool continues_word(char c) {
    return cj_is_letter(c) || cj_is_digit(c) || c == '$';
}

static const char *skip_word(const char *at) {
    while (continues_word(*at))
        at++;
    return at;
}

static const char *after(const char *at, const char *close) {
    const char *const found = strstr(at, close);
    return found ? found + strlen(close) : at + strlen(at);
}

static bool starts_with(const char *at, const char *start) {
    return *at == *start && cj_starts_with(at, start);
}

/* Skips white space, comments, and what only a debugger reads: line markers, DWARF data and another
 * compiler's text. It counts lines. An unclosed comment runs to the end. */
static const char *skip_blank(const char *at, uint32_t *line) {
    for (;;) {
        const char *end = at + strspn(at, " \t\r\n\f\v");
        if (starts_with(end, "//") || starts_with(end, "@@DWARF") || starts_with(end, "#line") ||
            (starts_with(end, "# ") && cj_is_digit(end[2])))
            end += strcspn(end, "\n");
        else if (starts_with(end, "/*"))
            end = after(end + 2, "*/");
        else if (starts_with(end, ".source_begin"))
            end = after(end, ".source_end");
        if (end == at)
            return at;
        for (; at < end; at++)
            *line += *at == '\n';
    }
}

/* Returns `at` unless it starts a float with a decimal point or an exponent. A modifier such as .2d
 * is none. */
static const char *skip_decimal(const char *at) {
    static const char digits[] = "0123456789";
    const char *end = at + strspn(at, digits);
    if (*end == '.')
        end += 1 + strspn(end + 1, digits);
    if (*end == 'e' || *end == 'E') {
        end += 1 + (end[1] == '+' || end[1] == '-');
        end += strspn(end, digits);
    }
    return continues_word(*end) ? at : end;
}

static const char *skip_string(const char *at) {
    for (at++; *at && *at != '"' && *at != '\n'; at++)
        if (at[0] == '\\' && at[1])
            at++;
    return at + (*at == '"');
}

static cj_token scan(const char *at, uint32_t line) {
    cj_token_kind kind = CJ_TOKEN_PUNCTUATION;
    const char *end = at + 1;
    if (!*at) {
        kind = CJ_TOKEN_END;
        end = at;
    } else if (cj_is_digit(at[*at == '.']) && skip_decimal(at) != at) {
        kind = CJ_TOKEN_NUMBER;
        end = skip_decimal(at);
    } else if (cj_is_digit(*at)) {
        kind = CJ_TOKEN_NUMBER;
        end = skip_word(at);
    } else if (continues_word(*at) || (*at == '%' && continues_word(at[1]))) {
        kind = CJ_TOKEN_WORD;
        end = skip_word(at + 1);
    } else if (*at == '.' && continues_word(at[1])) {
        kind = CJ_TOKEN_DIRECTIVE;
        end = skip_word(at + 1);
        while (end[0] == ':' && end[1] == ':')
            end = skip_word(end + 2);
    } else if (*at == '"') {
        kind = CJ_TOKEN_STRING;
        end = skip_string(at);
    }
    return (cj_token){at, (uint32_t)(end - at), line, kind, CJ_NONE, false, false, 0};
}

cj_status cj_ptx_lex(cj_arena *arena, const char *text, cj_token **tokens) {
    *tokens = NULL;
    uint32_t line = 1;
    for (size_t count = 0;; count++) {
        *tokens = cj_arena_grow(arena, *tokens, count, sizeof **tokens);
        if (!*tokens)
            return cj_fail_memory();
        text = skip_blank(text, &line);
        const cj_token token = scan(text, line);
        (*tokens)[count] = token;
        if (token.kind == CJ_TOKEN_END)
            return CJ_OK;
        text += token.length;
    }
}

bool cj_is_ptx(const char *text) {
    uint32_t line = 1;
    text = skip_blank(text, &line);
    const cj_token first = scan(text, line);
    return cj_token_is(&first, ".version");
}

bool cj_token_bits(const cj_token *token, uint64_t *bits) {
    if (token->kind != CJ_TOKEN_NUMBER)
        return false;
    const char *const text = token->text;
    const bool has_prefix = token->length > 2 && text[0] == '0' && strchr("fFdDbB", text[1]);
    char *end = NULL;
    errno = 0;
    *bits = has_prefix ? strtoull(text + 2, &end, strchr("bB", text[1]) ? 2 : 16)
                       : strtoull(text, &end, 0);
    return errno == 0 && end + (*end == 'U') == text + token->length;
}

size_t cj_ptx_split(const cj_instruction *instruction, cj_operand operands[CJ_MAX_OPERANDS]) {
    size_t count = 0;
    int depth = 0;
    const cj_token *first = instruction->operands;
    for (size_t i = 0; i < CJ_MAX_OPERANDS; i++)
        operands[i] = (cj_operand){instruction->end, instruction->end};
    for (const cj_token *token = first; token <= instruction->end; token++) {
        if (token == instruction->end || (depth == 0 && cj_token_is(token, ","))) {
            if (count < CJ_MAX_OPERANDS)
                operands[count] = (cj_operand){first, token};
            count++;
            first = token + 1;
        } else if (token->kind == CJ_TOKEN_PUNCTUATION) {
            depth += (strchr("[{(", *token->text) != NULL) - (strchr("]})", *token->text) != NULL);
        }
    }
    return count;
}

const cj_token *cj_ptx_modifier(const cj_instruction *instruction, const char *text) {
    for (const cj_token *token = instruction->opcode + 1; token < instruction->operands; token++)
        if (cj_token_is(token, text))
            return token;
    return NULL;
}

bool cj_token_among(const cj_token *token, const char *words) {
    return cj_is_among(token->text, token->length, words);
}

bool cj_ptx_is_pure(const cj_instruction *instruction) {
    return cj_token_among(
        instruction->opcode,
        " add mov ld fma mul cvt setp mad sub and shl shr selp cvta or xor not neg abs min max div "
        "rem bfe bfi bfind bmsk brev clz cnot copysign cos dp2a dp4a ex2 fns isspacep ldu lg2 lop3 "
        "mad24 mul24 popc prmt rcp rsqrt sad set shf sin slct sqrt szext tanh testp tex tld4 ");
}
