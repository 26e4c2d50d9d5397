/* C++ leaves some operations undefined for which the GPU has a fixed result, and working kernels
 * rely on that: a shift by the full width, a division by zero, a conversion of a float that is too
 * large. A compiler that knew the operands would be free to drop them. This finds the registers
 * that lead there.
 */
#include "ptx/internal.h"

static bool is_source(const cj_token *token) {
    return token->kind == CJ_TOKEN_REGISTER;
}

static bool mark(uint8_t *flags, cj_operand o, uint8_t added) {
    bool changed = false;
    for (const cj_token *token = o.first; token < o.end; token++)
        if (is_source(token)) {
            changed |= (added & ~flags[token->index]) != 0;
            flags[token->index] |= added;
        }
    return changed;
}

static uint8_t flags_in(const uint8_t *flags, cj_operand o) {
    uint8_t found = 0;
    for (const cj_token *token = o.first; token < o.end; token++)
        found |= is_source(token) ? flags[token->index] : 0;
    return found;
}

/* No compiler can work out what depends on the thread, an argument or memory. */
enum { VARIES = 4, RISKS = CJ_RISKY | CJ_RISKY_IF_ZERO };

static bool brings_unknown(const cj_instruction *in, cj_operand sources) {
    if (cj_token_is(in->opcode, "mov") && sources.first + 1 < sources.end &&
        sources.first[1].kind == CJ_TOKEN_DIRECTIVE)
        return true;
    return cj_token_among(in->opcode, " ld ldu atom ") && !cj_ptx_modifier(in, ".const");
}

static bool converts_float(const cj_instruction *in) {
    return cj_token_is(in->opcode, "cvt") &&
           cj_token_among(in->opcode + 1, " .rzi .rni .rmi .rpi ") &&
           !cj_token_among(in->opcode + 2, " .f32 .f64 ");
}

static bool spread_unknown(uint8_t *flags, const cj_instruction *in) {
    cj_operand o[CJ_MAX_OPERANDS];
    (void)cj_ptx_split(in, o);
    const cj_operand sources = {o[1].first, in->end};
    return !cj_operand_is_address(o[0]) &&
           (brings_unknown(in, sources) || flags_in(flags, sources) & VARIES) &&
           mark(flags, o[0], VARIES);
}

static bool spread_risk(uint8_t *flags, const cj_instruction *in) {
    cj_operand o[CJ_MAX_OPERANDS];
    const size_t count = cj_ptx_split(in, o);
    const bool is_integer = !cj_token_among(in->operands - 1, " .f32 .f64 ");
    const uint8_t result = cj_operand_is_address(o[0]) ? VARIES : flags_in(flags, o[0]);
    bool changed = false;
    if (cj_token_among(in->opcode, " shl shr shf bfe bfi bmsk ") || converts_float(in))
        changed |= mark(flags,
                        (cj_operand){o[count == 2                       ? 1
                                       : cj_token_is(in->opcode, "shf") ? 3
                                                                        : 2]
                                         .first,
                                     in->end},
                        CJ_RISKY);
    if (cj_token_among(in->opcode, " div rem ") && is_integer)
        changed |= mark(flags, o[2], CJ_RISKY_IF_ZERO);
    if (!(result & VARIES) && !cj_token_among(in->opcode, " ld setp "))
        changed |= mark(flags, (cj_operand){o[1].first, in->end}, result & RISKS);
    return changed;
}

cj_status cj_ptx_find_risks(cj_arena *arena, const cj_function *function, const uint8_t **risks) {
    enum { MOST_PASSES = 16 }; /* compilers' code takes two or three each way */
    uint8_t *const flags = cj_arena_alloc(arena, function->register_count, 1);
    const cj_instruction *const code = function->instructions;
    if (!(*risks = flags))
        return cj_fail_memory();
    bool changed = true;
    for (int pass = 0; changed && pass < MOST_PASSES; pass++) {
        changed = false;
        for (size_t i = 0; i < function->instruction_count; i++)
            changed |= spread_unknown(flags, &code[i]);
    }
    changed = true;
    for (int pass = 0; changed && pass < MOST_PASSES; pass++) {
        changed = false;
        for (size_t i = function->instruction_count; i-- > 0;)
            changed |= spread_risk(flags, &code[i]);
    }
    if (changed)
        memset(flags, CJ_RISKY, function->register_count);
    return CJ_OK;
}
