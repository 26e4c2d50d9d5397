#include "ptx/operand.h"

#include "base/names.h"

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
