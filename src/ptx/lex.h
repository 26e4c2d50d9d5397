/* Splits PTX into tokens. */
#ifndef CJ_PTX_LEX_H
#define CJ_PTX_LEX_H

#include <stdbool.h>
#include <string.h>

#include "base/map.h"

typedef enum cj_token_kind {
    CJ_TOKEN_END,
    CJ_TOKEN_WORD,      /* an opcode, a label, or a name that is none of the next two */
    CJ_TOKEN_REGISTER,  /* a word that the reader resolved; see `index` */
    CJ_TOKEN_SYMBOL,    /* likewise */
    CJ_TOKEN_DIRECTIVE, /* .const; also each modifier of an opcode */
    CJ_TOKEN_NUMBER,
    CJ_TOKEN_STRING,
    CJ_TOKEN_PUNCTUATION
} cj_token_kind;

typedef struct cj_token {
    const char *text; /* points into the PTX, and is not terminated */
    uint32_t length;
    uint32_t line;
    cj_token_kind kind;
    uint32_t index; /* among the function's registers or the module's symbols */
} cj_token;

/* The last token is CJ_TOKEN_END. Comments are dropped. */
cj_status cj_ptx_lex(cj_arena *arena, const char *text, cj_token **tokens);

/* Whether the text starts as PTX must, with .version. */
bool cj_is_ptx(const char *text);

static inline bool cj_token_is(const cj_token *token, const char *text) {
    return token->length == strlen(text) && memcmp(token->text, text, token->length) == 0;
}

/* The value of an integer, or the bits of a float written as 0f or 0d. False for anything else. */
bool cj_token_bits(const cj_token *token, uint64_t *bits);

#endif
