/* Declarations and initialisers of PTX variables and parameters. */
#include "ptx/internal.h"

/* Far above any real variable, and far below overflow. */
#define MAX_BYTES (UINT64_C(1) << 40)
#define MAX_ALIGNMENT (1U << 30)

const cj_token *cj_ptx_skip_parentheses(const cj_token *token, const cj_token *end) {
    int depth = 0;
    do {
        depth += cj_token_is(token, "(") - cj_token_is(token, ")");
        token++;
    } while (token < end && depth > 0);
    return token;
}

/* The size that a directive such as .f32 stands for, or 0 if it is not a type. */
static size_t type_bytes(const cj_token *token) {
    if (cj_token_is(token, ".f16x2"))
        return 4;
    if (token->kind != CJ_TOKEN_DIRECTIVE || !strchr("bsuf", token->text[1]))
        return 0;
    const cj_token digits = {token->text + 2, token->length - 2, 0, CJ_TOKEN_NUMBER, 0};
    uint64_t bits = 0;
    return cj_token_bits(&digits, &bits) && bits <= 128 ? bits / 8 : 0;
}

/* Reads up to the name, and returns it. */
static const cj_token *read_type(const cj_token *token, const cj_token *end,
                                 cj_variable *variable) {
    size_t lanes = 1;
    bool is_pointer = false; /* then .align speaks of what it points to */
    while (token < end && token->kind != CJ_TOKEN_WORD) {
        uint64_t number = 0;
        is_pointer |= cj_token_is(token, ".ptr");
        if (cj_token_is(token, ".align") && !is_pointer && cj_token_bits(token + 1, &number))
            variable->alignment = number;
        else if (cj_token_is(token, ".v2") || cj_token_is(token, ".v4"))
            lanes = (size_t)(token->text[2] - '0');
        if (type_bytes(token)) {
            variable->scalar_bytes = type_bytes(token);
            variable->scalar_class = token->text[1];
        }
        token = cj_token_is(token, "(") ? cj_ptx_skip_parentheses(token, end) : token + 1;
    }
    variable->bytes = variable->scalar_bytes * lanes;
    if (variable->alignment == 0)
        variable->alignment = variable->bytes;
    return token;
}

const cj_token *cj_ptx_read_variable(const cj_token **cursor, const cj_token *end,
                                     cj_variable *variable) {
    *variable = (cj_variable){0};
    const cj_token *const name = *cursor = read_type(*cursor, end, variable);
    if (name == end || variable->bytes == 0 || variable->alignment > MAX_ALIGNMENT ||
        (variable->alignment & (variable->alignment - 1)) != 0)
        return NULL;
    const cj_token *token = name + 1;
    while (token + 1 < end && cj_token_is(token, "[")) {
        uint64_t extent = 0;
        const bool sized = cj_token_bits(token + 1, &extent);
        if (token + 2 + sized > end || (extent != 0 && variable->bytes > MAX_BYTES / extent))
            return NULL;
        variable->is_array = true;
        variable->unsized |= extent == 0;
        variable->bytes *= extent;
        token += 2 + sized;
    }
    if (token < end && cj_token_is(token, "="))
        variable->initialiser = token + 1;
    *cursor = token;
    return name;
}

static bool ends_element(const cj_token *token) {
    return cj_token_is(token, ",") || cj_token_is(token, "}") || cj_token_is(token, ";");
}

bool cj_ptx_initial_bytes(const cj_symbol *symbol, void *bytes, size_t size) {
    unsigned char *const out = memset(bytes, 0, size);
    const cj_token *token = symbol->variable.initialiser;
    if (!token)
        return true;
    const size_t width = symbol->variable.scalar_bytes;
    bool plain = width <= sizeof(uint64_t);
    token += cj_token_is(token, "{");
    for (size_t at = 0; token < symbol->end && !ends_element(token); token++, at += width) {
        const bool negative = cj_token_is(token, "-");
        uint64_t bits = 0;
        if (cj_token_bits(token + negative, &bits) && ends_element(token + negative + 1)) {
            bits = negative ? 0 - bits : bits;
            for (size_t i = 0; i < width && at + i < size; i++, bits >>= 8)
                out[at + i] = (unsigned char)bits;
        } else {
            plain = false;
        }
        while (token < symbol->end && !ends_element(token))
            token++;
    }
    return plain;
}

uint32_t cj_ptx_pointee(const cj_symbol *symbol) {
    for (const cj_token *token = symbol->variable.initialiser; token && token < symbol->end;
         token++)
        if (token->kind == CJ_TOKEN_SYMBOL)
            return token->index;
    return CJ_NONE;
}
