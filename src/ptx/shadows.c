/* For a checked program: finds the registers that may hold an address in a table. Each of those
 * gets a shadow, which says at run time which table or row that is. Unlike flow.c, this follows
 * addresses into the functions that they are passed to, and need not be sure of any. */
#include "ptx/internal.h"

/* Code in the order that compilers write it takes two or three. */
enum { MOST_PASSES = 32 };

static uint64_t bit_of(const cj_checked_table *table) {
    return table->number > 0 ? UINT64_C(1) << table->number % 64 : 0;
}

uint64_t cj_tables_in(const cj_checks *checks, uint32_t function, const cj_token *token) {
    if (token->kind == CJ_TOKEN_SYMBOL)
        return bit_of(&checks->tables[token->index]);
    return token->kind == CJ_TOKEN_REGISTER && token->bytes == 8
               ? checks->shadowed[function][token->index]
               : 0;
}

/* Of `x`, `x+8` or `-8`. */
static bool is_simple(cj_operand o) {
    return o.end - o.first == 1 + cj_token_is(o.first, "-") ||
           (o.end - o.first > 2 && cj_token_is(o.first + 1, "+"));
}

/* The parameter that an operand such as `[p]` or `[p+0]` stands for as a whole, or null. */
static const cj_token *whole_param(cj_operand o) {
    uint64_t offset = 0;
    if (!cj_operand_is_address(o) || !o.first[1].is_param || o.first[1].bytes != 8)
        return NULL;
    return o.end - o.first == 3 ||
                   (cj_operand_integer((cj_operand){o.first + 3, o.end - 1}, &offset) &&
                    offset == 0)
               ? &o.first[1]
               : NULL;
}

static bool is_integer(const cj_instruction *in) {
    for (const cj_token *modifier = in->opcode + 1; modifier < in->operands; modifier++)
        if (!cj_token_among(modifier, " .u64 .s64 .b64 .u32 .s32 .lo .wide "))
            return false;
    return true;
}

static cj_derivation_kind kind_of(const cj_instruction *in, const cj_operand *o, size_t count) {
    uint64_t mask = 0;
    if (count == 2 && cj_token_is(in->opcode, "cvta"))
        return CJ_BY_COPY;
    if (!is_integer(in))
        return CJ_NOT_DERIVED;
    if (count == 2 && cj_token_among(in->opcode, " mov neg not "))
        return cj_token_is(in->opcode, "mov") ? CJ_BY_COPY : CJ_BY_NEGATION;
    if (count == 3 && cj_token_among(in->opcode, " add sub "))
        return CJ_BY_SUM;
    if (count == 3 && cj_token_among(in->opcode, " and or ") && cj_operand_integer(o[2], &mask) &&
        mask >> 63 == cj_token_is(in->opcode, "and"))
        return CJ_BY_ALIGNING;
    if (count == 4 && cj_token_is(in->opcode, "mad"))
        return cj_token_is(o[1].first, "%cj_row_bytes") ? CJ_BY_ROW : CJ_BY_INDEXING;
    return count == 4 && cj_token_is(in->opcode, "selp") ? CJ_BY_CHOICE : CJ_NOT_DERIVED;
}

cj_derivation cj_derivation_of(const cj_instruction *in) {
    cj_operand o[CJ_MAX_OPERANDS];
    const size_t count = cj_ptx_split(in, o);
    const cj_token *const to = cj_operand_register(o[0]);
    if (!to || to->bytes != 8)
        return (cj_derivation){CJ_NOT_DERIVED};
    const cj_token *const param = cj_token_is(in->opcode, "ld") ? whole_param(o[1]) : NULL;
    if (param)
        return (cj_derivation){CJ_BY_ARGUMENT, to, {{param, param + 1}}, 1};
    cj_derivation d = {kind_of(in, o, count), to, {o[1], o[2]}, 1};
    if (d.kind == CJ_BY_INDEXING || d.kind == CJ_BY_ROW)
        d.from[0] = o[3];
    d.count += d.kind == CJ_BY_SUM || d.kind == CJ_BY_CHOICE;
    for (size_t i = 0; d.kind != CJ_NOT_DERIVED && i < d.count; i++)
        if (!is_simple(d.from[i]) || d.from[i].first->is_param)
            d.kind = CJ_NOT_DERIVED;
    return d;
}

static bool stores_param(const cj_instruction *in) {
    return cj_token_is(in->opcode, "st") && !in->guard && in->operands[1].is_param;
}

const cj_token *cj_callee_of(const cj_instruction *call) {
    for (const cj_token *token = call->operands; token < call->end; token++)
        if (token->called)
            return token;
    return NULL;
}

/* Compilers store a call's arguments just before it. */
const cj_token *cj_argument_of(const cj_function *caller, const cj_instruction *call,
                               uint32_t position) {
    const cj_token *const callee = cj_callee_of(call);
    if (!callee || call->end - callee <= 3 + 2 * (ptrdiff_t)position)
        return NULL;
    const cj_token *const name = callee + 3 + 2 * (size_t)position;
    for (const cj_instruction *in = call; in > caller->instructions && stores_param(in - 1); in--) {
        cj_operand o[CJ_MAX_OPERANDS];
        (void)cj_ptx_split(in - 1, o);
        const cj_token *const param = whole_param(o[0]);
        if (param && name->is_param && param->index == name->index)
            return cj_operand_register(o[1]);
    }
    return NULL;
}

typedef struct tracer {
    const cj_ptx *ptx;
    cj_checks *checks;
    uint32_t function;
    bool changed;
    uint64_t escaped;
} tracer;

static void add_tables(tracer *t, uint32_t function, uint32_t index, uint64_t tables) {
    uint64_t *const known = &t->checks->shadowed[function][index];
    t->changed |= (tables & ~*known) != 0;
    *known |= tables;
}

static uint64_t tables_among(const tracer *t, const cj_token *token, const cj_token *end) {
    uint64_t tables = 0;
    for (; token < end; token++)
        tables |= cj_tables_in(t->checks, t->function, token);
    return tables;
}

/* A store to a parameter loses its value, unless the call that follows takes a shadow for it. */
static void follow_argument(tracer *t, const cj_instruction *store) {
    const cj_function *const caller = &t->ptx->symbols[t->function].function;
    const cj_instruction *call = store;
    while (call + 1 < caller->instructions + caller->instruction_count && stores_param(call))
        call++;
    const cj_token *const callee = cj_callee_of(call);
    const cj_function *const target =
        callee && callee->kind == CJ_TOKEN_SYMBOL ? &t->ptx->symbols[callee->index].function : NULL;
    const uint64_t tables = tables_among(t, store->operands + 2, store->end);
    for (uint32_t i = 0; tables && target && target->body && i < target->param_count; i++)
        if (cj_argument_of(caller, call, i) == store->end - 1) {
            add_tables(t, callee->index, i, tables);
            return;
        }
    t->escaped |= tables;
}

/* An address, or a distance between two. A mask in a register may well leave it an address. */
static bool takes_as_number(const cj_instruction *in, const cj_operand *o) {
    return cj_token_among(in->opcode, " setp set shr shl mul div rem cvt prefetch ") ||
           (cj_token_is(in->opcode, "and") && !cj_operand_register(o[2]));
}

static void follow(tracer *t, const cj_instruction *in) {
    const cj_derivation d = cj_derivation_of(in);
    cj_operand o[CJ_MAX_OPERANDS];
    (void)cj_ptx_split(in, o);
    if (d.kind != CJ_NOT_DERIVED) {
        for (size_t i = 0; i < d.count; i++)
            add_tables(t, t->function, d.to->index,
                       cj_tables_in(t->checks, t->function, d.from[i].first));
    } else if (stores_param(in)) {
        follow_argument(t, in);
    } else if (cj_token_among(in->opcode, " ld ldu ")) {
        t->escaped |= o[1].first[1].is_param ? tables_among(t, o[1].first, o[1].end) : 0;
    } else if (!takes_as_number(in, o)) {
        t->escaped |= tables_among(t, cj_operand_is_address(o[0]) ? o[0].first : o[0].end, in->end);
    }
}

cj_status cj_ptx_find_shadows(cj_arena *arena, const cj_ptx *ptx, const cj_flow *flow,
                              cj_checks *checks) {
    if (!(checks->shadowed = cj_arena_alloc(arena, ptx->symbol_count, sizeof(uint64_t *))))
        return cj_fail_memory();
    for (uint32_t i = 0; i < ptx->symbol_count; i++)
        if (flow->reached[i] && ptx->symbols[i].function.body &&
            !(checks->shadowed[i] =
                  cj_arena_alloc(arena, ptx->symbols[i].function.register_count, sizeof(uint64_t))))
            return cj_fail_memory();
    tracer t = {ptx, checks, 0, true, 0};
    for (int pass = 0; t.changed && pass < MOST_PASSES; pass++) {
        t.changed = false;
        for (t.function = 0; t.function < ptx->symbol_count; t.function++) {
            const cj_function *const function = &ptx->symbols[t.function].function;
            for (size_t i = 0; checks->shadowed[t.function] && i < function->instruction_count; i++)
                follow(&t, &function->instructions[i]);
        }
    }
    for (uint32_t i = 0; i < ptx->symbol_count; i++) {
        const cj_use *const use = &flow->uses[i];
        cj_checked_table *const table = &checks->tables[i];
        table->is_whole = table->number > 0 && !t.changed && !use->unclear &&
                          !use->in_initialiser && !(t.escaped & bit_of(table));
    }
    return CJ_OK;
}

cj_status cj_ptx_find_read(cj_arena *arena, const cj_function *function, const bool **is_read) {
    bool *const found = cj_arena_alloc(arena, function->register_count, sizeof *found);
    if (!(*is_read = found))
        return cj_fail_memory();
    for (uint32_t i = function->param_count; i < function->formal_count; i++)
        found[i] = true;
    for (const cj_instruction *in = function->instructions;
         in < function->instructions + function->instruction_count; in++) {
        cj_operand o[CJ_MAX_OPERANDS];
        (void)cj_ptx_split(in, o);
        for (const cj_token *token = cj_token_among(in->opcode, " ld ldu ") ? o[0].end
                                                                            : in->operands;
             token < in->end; token++)
            if (token->kind == CJ_TOKEN_REGISTER)
                found[token->index] = true;
    }
    return CJ_OK;
}

const cj_token *cj_ptx_lane_read(const cj_instruction *in, const bool *is_read, uint32_t lane) {
    const bool is_list = cj_token_is(in->operands, "{");
    const cj_token *const to = in->operands + is_list + (size_t)2 * lane;
    return to < in->end && (is_list || lane == 0) && to->kind == CJ_TOKEN_REGISTER &&
                   is_read[to->index]
               ? to
               : NULL;
}
