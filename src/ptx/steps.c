#include "ptx/steps.h"

/* Equal operands give equal results. */
static const char pure[] =
    " add mov ld fma mul cvt setp mad sub and shl shr selp cvta or xor not neg abs min max div rem "
    "bfe bfi bfind bmsk brev clz cnot copysign cos dp2a dp4a ex2 fns isspacep ldu lg2 lop3 mad24 "
    "mul24 popc prmt rcp rsqrt sad set shf sin slct sqrt szext tanh testp tex tld4 ";

static cj_step read_call(const cj_operand *operands) {
    const bool returns = cj_token_is(operands[0].first, "(");
    return (cj_step){.written = returns ? operands[0] : (cj_operand){NULL, NULL},
                     .read = operands[returns + 1],
                     .callee = operands[returns].first};
}

static cj_step read_step(const cj_instruction *in) {
    cj_operand o[CJ_MAX_OPERANDS];
    const size_t count = cj_ptx_split(in, o);
    cj_step step = {o[0], {o[0].end, in->end}, CJ_SPREAD_UNIFORM, CJ_SPREAD_DIVERGENT, false, NULL};
    if (cj_token_among(in->opcode, pure)) {
        /* What each thread keeps in its own memory is not followed. */
        step.least = cj_ptx_modifier(in, ".local") ? CJ_SPREAD_UNKNOWN : CJ_SPREAD_UNIFORM;
    } else if (cj_token_is(in->opcode, "call")) {
        step = read_call(o);
    } else if (cj_token_is(in->opcode, "st") && cj_ptx_modifier(in, ".param")) {
        step.partial = true;
    } else if (cj_operand_is_address(o[0]) || cj_token_among(in->opcode, " bra brx ")) {
        step.written = (cj_operand){NULL, NULL};
        step.read = o[0];
    } else if (cj_token_among(in->opcode, " vote redux activemask ")) {
        /* All threads that name one mask get one result. */
        step.read = count == 3 ? o[2] : (cj_operand){NULL, NULL};
    } else if (cj_token_is(in->opcode, "shfl")) {
        const bool may_broadcast = cj_ptx_modifier(in, ".idx") && o[2].end - o[2].first == 1 &&
                                   !cj_token_is(o[2].first, "%laneid");
        step.most = may_broadcast ? CJ_SPREAD_UNKNOWN : CJ_SPREAD_DIVERGENT;
    } else {
        step.least = cj_token_is(in->opcode, "atom") ? CJ_SPREAD_DIVERGENT : CJ_SPREAD_UNKNOWN;
    }
    step.partial |= in->guard != NULL;
    return step;
}

typedef struct numbering {
    cj_steps *steps;
    uint32_t *written_in; /* for each register, the block that wrote it last, plus one */
} numbering;

static void note_reads(const numbering *n, uint32_t block, cj_operand range) {
    for (const cj_token *token = range.first; token < range.end; token++)
        if (token->kind == CJ_TOKEN_REGISTER && n->written_in[token->index] != block + 1 &&
            n->steps->slots[token->index] == CJ_NONE)
            n->steps->slots[token->index] = n->steps->carried++;
}

static void number_block(const numbering *n, const cj_function *function, uint32_t block) {
    const cj_block *const range = &n->steps->graph.blocks[block];
    for (uint32_t i = range->first; i < range->end; i++) {
        const cj_step *const step = &n->steps->steps[i];
        const cj_token *const guard = function->instructions[i].guard;
        if (guard)
            note_reads(n, block, (cj_operand){guard, guard + 1});
        note_reads(n, block, step->read);
        if (step->partial)
            note_reads(n, block, step->written);
        for (const cj_token *token = step->written.first; token < step->written.end; token++)
            if (token->kind == CJ_TOKEN_REGISTER)
                n->written_in[token->index] = block + 1;
    }
}

cj_status cj_steps_build(cj_arena *arena, const cj_function *function, cj_steps *steps) {
    *steps =
        (cj_steps){.graph = steps->graph,
                   .steps = cj_arena_alloc(arena, function->instruction_count, sizeof(cj_step)),
                   .slots = cj_arena_alloc(arena, function->register_count, sizeof(uint32_t)),
                   .carried = function->formal_count};
    const numbering n = {steps, cj_arena_alloc(arena, function->register_count, sizeof(uint32_t))};
    if (!steps->steps || !steps->slots || !n.written_in)
        return cj_fail_memory();
    CJ_TRY(cj_graph_build(arena, function, &steps->graph));
    for (size_t i = 0; i < function->instruction_count; i++)
        steps->steps[i] = read_step(&function->instructions[i]);
    for (uint32_t i = 0; i < function->register_count; i++)
        steps->slots[i] = i < function->formal_count ? i : CJ_NONE;
    for (uint32_t block = 0; block < steps->graph.count; block++)
        number_block(&n, function, block);
    for (uint32_t i = 0, next = steps->carried; i < function->register_count; i++)
        if (steps->slots[i] == CJ_NONE)
            steps->slots[i] = next++;
    return CJ_OK;
}
