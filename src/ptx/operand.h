/* The parts of an instruction. */
#ifndef CJ_PTX_OPERAND_H
#define CJ_PTX_OPERAND_H

#include "ptx/module.h"

enum { CJ_MAX_OPERANDS = 4 };

typedef struct cj_operand {
    const cj_token *first, *end;
} cj_operand;

/* Splits at the commas outside brackets, and returns how many operands there are in all. */
size_t cj_ptx_split(const cj_instruction *instruction, cj_operand operands[CJ_MAX_OPERANDS]);

static inline bool cj_operand_is_address(cj_operand operand) {
    return operand.end - operand.first > 2 && cj_token_is(operand.first, "[");
}

/* The opcode's modifier of this spelling, such as ".const", or null. */
const cj_token *cj_ptx_modifier(const cj_instruction *instruction, const char *text);

/* Each of `words` stands between spaces. */
bool cj_token_among(const cj_token *token, const char *words);

#endif
