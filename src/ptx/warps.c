/* Finds the instructions that turn a thread's index into its warp's. It takes the code in the order
 * of its text, which is enough for what compilers write. A wrong answer costs only time. */
#include "ptx/internal.h"

enum { WARP = 32, WARP_BITS = 5 };

/* What a value is, where no warp spans two rows of its block. */
typedef enum role {
    OTHER,
    COMMON, /* the same for all of a warp */
    WHOLE,  /* that, and a whole number of warps */
    LANE,   /* that, plus the thread's place in its warp */
    SIGN    /* the sign of that, which signed division takes first; zero in any real grid */
} role;

static role role_of(cj_operand o, const uint8_t *roles) {
    uint64_t number = 0;
    if (cj_operand_register(o))
        return roles[o.first->index];
    if (cj_operand_integer(o, &number))
        return number % WARP == 0 ? WHOLE : COMMON;
    if (o.end - o.first != 2)
        return OTHER;
    const bool is_x = cj_token_is(o.first + 1, ".x");
    if (cj_token_is(o.first, "%tid"))
        return is_x ? LANE : COMMON;
    if (cj_token_is(o.first, "%ntid"))
        return is_x ? WHOLE : COMMON;
    return cj_token_among(o.first, " %ctaid %nctaid ") ? COMMON : OTHER;
}

static bool is_common(role r) {
    return r == COMMON || r == WHOLE;
}

static role product(role x, role y) {
    if (!is_common(x) || !is_common(y))
        return OTHER;
    return x == WHOLE || y == WHOLE ? WHOLE : COMMON;
}

static role sum(role x, role y) {
    if ((x == LANE && y == WHOLE) || (x == WHOLE && y == LANE))
        return LANE;
    if (!is_common(x) || !is_common(y))
        return OTHER;
    return x == y ? x : COMMON;
}

static role result_of(const cj_instruction *in, role x, role y, role z, uint64_t number) {
    if (cj_token_among(in->opcode, " mov cvt "))
        return x;
    if (cj_token_among(in->opcode, " add or "))
        return sum(x, y);
    if (cj_token_is(in->opcode, "mul"))
        return product(x, y);
    if (cj_token_is(in->opcode, "mad"))
        return sum(product(x, y), z);
    if (cj_token_is(in->opcode, "shl"))
        return product(x, number >= WARP_BITS ? WHOLE : y);
    if (!cj_token_is(in->opcode, "shr"))
        return OTHER;
    if (x == LANE && (number == 31 || number == 63))
        return SIGN;
    return x == SIGN ? WHOLE : OTHER;
}

bool cj_ptx_numbers_warp(const cj_instruction *in, uint8_t *roles) {
    cj_operand o[CJ_MAX_OPERANDS];
    if (cj_ptx_split(in, o) < 2 || !cj_operand_register(o[0]))
        return false;
    uint64_t number = 0;
    number = cj_operand_integer(o[2], &number) ? number : 0;
    const role x = role_of(o[1], roles);
    const role y = role_of(o[2], roles);
    roles[o[0].first->index] = (uint8_t)result_of(in, x, y, role_of(o[3], roles), number);
    return x == LANE &&
           (cj_token_is(in->opcode, "shr") ? number >= WARP_BITS
                                           : cj_token_among(in->opcode, " and div ") && y == WHOLE);
}
