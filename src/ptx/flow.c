/* Follows the addresses of variables through a kernel and the functions that it reaches.
 *
 * Each register gets one origin for its whole function, by iteration to a fixed point. Order and
 * branches are ignored, which can only add restrictions.
 *
 * A constant has two kinds of address: a raw one for ld.const, and a generic one from cvta. A
 * generic address works wherever it points, so it may be lost from sight. Once a raw one is, the
 * accesses that it reaches cannot be told apart, and its constant is tied to all others like it. */
#include "ptx/internal.h"

/* ---- What a kernel reaches ---- */

typedef struct search {
    bool *reached;
    uint32_t *pending;
    size_t pending_count;
} search;

static void visit(search *s, uint32_t symbol) {
    if (!s->reached[symbol])
        s->pending[s->pending_count++] = symbol;
    s->reached[symbol] = true;
}

static void visit_range(search *s, const cj_token *token, const cj_token *end) {
    for (; token < end; token++)
        if (token->kind == CJ_TOKEN_SYMBOL)
            visit(s, token->index);
}

cj_status cj_ptx_reach(cj_arena *arena, const cj_ptx *ptx, uint32_t kernel, bool **reached) {
    search s = {cj_arena_alloc(arena, ptx->symbol_count, sizeof(bool)),
                cj_arena_alloc(arena, ptx->symbol_count, sizeof(uint32_t)), 0};
    if (!s.reached || !s.pending)
        return cj_fail_memory();
    visit(&s, kernel);
    /* What is passed on unread must still find the symbols that it names. */
    for (size_t i = 0; i < ptx->item_count; i++)
        if (ptx->items[i].symbol == CJ_NONE)
            visit_range(&s, ptx->items[i].first, ptx->items[i].end);
    while (s.pending_count > 0) {
        const cj_symbol *const symbol = &ptx->symbols[s.pending[--s.pending_count]];
        visit_range(&s, symbol->first, symbol->end);
    }
    *reached = s.reached;
    return CJ_OK;
}

bool cj_ptx_same_symbol(const cj_symbol *a, const cj_symbol *b) {
    if (a->end - a->first != b->end - b->first)
        return false;
    for (const cj_token *x = a->first, *y = b->first; x < a->end; x++, y++)
        if (x->length != y->length || memcmp(x->text, y->text, x->length) != 0)
            return false;
    return true;
}

bool cj_ptx_same_reach(const cj_ptx *a, const bool *reached, const cj_ptx *b) {
    /* One direction is enough: equal definitions reach the same names. */
    for (uint32_t i = 0; i < a->symbol_count; i++) {
        if (!reached[i])
            continue;
        const uint32_t twin = cj_ptx_find(b, a->symbols[i].name);
        if (twin == CJ_NONE || !cj_ptx_same_symbol(&a->symbols[i], &b->symbols[twin]))
            return false;
    }
    return true;
}

/* ---- The worklist: instructions that are yet to be visited, or visited again ---- */

typedef struct worklist {
    uint32_t *queue; /* a ring, with room for each instruction once */
    size_t capacity, first, count;
    bool *queued;
    uint32_t *first_use; /* for each register, its place in `uses`, or 0 */
    struct register_use *uses;
} worklist;

struct register_use {
    uint32_t instruction;
    uint32_t next; /* of the same register, or 0 */
};

static cj_status worklist_init(cj_arena *arena, const cj_function *function, worklist *list) {
    const size_t count = function->instruction_count;
    size_t operands = 0;
    for (size_t i = 0; i < count; i++)
        operands += (size_t)(function->instructions[i].end - function->instructions[i].operands);
    *list =
        (worklist){.queue = cj_arena_alloc(arena, count, sizeof(uint32_t)),
                   .capacity = count,
                   .queued = cj_arena_alloc(arena, count, sizeof(bool)),
                   .first_use = cj_arena_alloc(arena, function->register_count, sizeof(uint32_t)),
                   .uses = cj_arena_alloc(arena, operands + 1, sizeof *list->uses)};
    if (!list->queue || !list->queued || !list->first_use || !list->uses)
        return cj_fail_memory();
    for (uint32_t i = (uint32_t)count, used = 0; i-- > 0;) {
        const cj_instruction *const in = &function->instructions[i];
        for (const cj_token *token = in->operands; token < in->end; token++)
            if (token->kind == CJ_TOKEN_REGISTER) {
                list->uses[++used] = (struct register_use){i, list->first_use[token->index]};
                list->first_use[token->index] = used;
            }
    }
    return CJ_OK;
}

static void add(worklist *list, uint32_t instruction) {
    if (!list->queued[instruction])
        list->queue[(list->first + list->count++) % list->capacity] = instruction;
    list->queued[instruction] = true;
}

static void worklist_add_all(worklist *list) {
    for (uint32_t i = 0; i < list->capacity; i++)
        add(list, i);
}

static void worklist_add_users(worklist *list, uint32_t register_index) {
    for (uint32_t use = list->first_use[register_index]; use != 0; use = list->uses[use].next)
        add(list, list->uses[use].instruction);
}

/* Returns the one that has waited longest, or CJ_NONE. */
static uint32_t worklist_take(worklist *list) {
    if (list->count == 0)
        return CJ_NONE;
    const uint32_t instruction = list->queue[list->first];
    list->first = (list->first + 1) % list->capacity;
    list->count--;
    list->queued[instruction] = false;
    return instruction;
}

/* ---- Origins ---- */

/* Twice a symbol's index for an address within it, plus one if that is generic. Or one of these. */
typedef uint32_t origin;
#define UNSET CJ_NONE       /* nothing has flowed here yet */
#define PLAIN (CJ_NONE - 1) /* a number, or an address that was lost */
#define MIXED (CJ_NONE - 2) /* several origins, all of them lost */

typedef struct analysis {
    const cj_ptx *ptx;
    cj_use *uses;
    bool tied_access; /* some access has the target CJ_TIED */
    bool tied_lost;   /* one of them makes a generic address */
    bool ties_lost;   /* one of them takes a generic address back to the constant space */
    bool obscure;     /* a raw address may reach one of them in a form that does not move */

    /* For the function at hand. */
    origin *registers;
    bool *narrow; /* the register is written from fewer than 64 bits */
    worklist pending;
} analysis;

static bool is_address(origin o) {
    return o < MIXED;
}

static bool is_constant(const analysis *a, origin o) {
    return is_address(o) && a->ptx->symbols[o / 2].kind == CJ_SYMBOL_CONSTANT;
}

static bool is_raw(const analysis *a, origin o) {
    return is_constant(a, o) && o % 2 == 0;
}

static void pin(analysis *a, origin o, cj_pin reason) {
    if (is_address(o) && a->uses[o / 2].pin == CJ_PIN_NONE)
        a->uses[o / 2].pin = reason;
}

static void lose(analysis *a, origin o, cj_pin reason) {
    pin(a, o, reason);
    if (is_raw(a, o))
        a->uses[o / 2].tied = true;
    else if (is_address(o))
        a->uses[o / 2].lost = true;
}

static origin origin_of(const analysis *a, const cj_token *token) {
    if (token->kind == CJ_TOKEN_REGISTER)
        return a->registers[token->index];
    if (token->kind != CJ_TOKEN_SYMBOL)
        return PLAIN;
    const cj_symbol_kind kind = a->ptx->symbols[token->index].kind;
    return kind == CJ_SYMBOL_CONSTANT || kind == CJ_SYMBOL_GLOBAL ? 2 * token->index : PLAIN;
}

/* Unless `intact`, what becomes of the addresses in the range is not known. */
static void lose_range(analysis *a, const cj_token *token, const cj_token *end, bool intact) {
    for (; token < end; token++) {
        const origin o = origin_of(a, token);
        lose(a, o, CJ_PIN_ESCAPE);
        a->obscure |= !intact && is_raw(a, o);
    }
}

static origin mix(analysis *a, origin x, origin y, cj_pin reason) {
    lose(a, x, reason);
    lose(a, y, reason);
    return MIXED;
}

static origin join(analysis *a, origin x, origin y) {
    if (x == UNSET || y == UNSET || x == y)
        return x == UNSET ? y : x;
    return mix(a, x, y, CJ_PIN_AMBIGUOUS);
}

/* The first operand is taken as written unless it is an address. Where it is really read, as by a
 * branch, that can only add restrictions. */
static cj_operand destination_of(const cj_operand *operands) {
    return cj_operand_is_address(operands[0]) ? (cj_operand){NULL, NULL} : operands[0];
}

static void assign(analysis *a, cj_operand destination, origin o) {
    for (const cj_token *token = destination.first; token < destination.end; token++) {
        if (token->kind != CJ_TOKEN_REGISTER)
            continue;
        const origin joined = join(a, a->registers[token->index], o);
        if (joined != a->registers[token->index])
            worklist_add_users(&a->pending, token->index);
        a->registers[token->index] = joined;
    }
}

/* The origin of `x` or `x+8`. Addresses in any other expression are lost. */
static origin evaluate(analysis *a, cj_operand o) {
    const ptrdiff_t length = o.end - o.first;
    const bool simple = length == 1 || (length > 2 && cj_token_is(o.first + 1, "+"));
    lose_range(a, o.first + simple, o.end, false);
    return simple ? origin_of(a, o.first) : PLAIN;
}

static origin sum(analysis *a, origin x, origin y) {
    if (x == UNSET || y == UNSET)
        return UNSET;
    if (x == PLAIN || y == PLAIN)
        return x == PLAIN ? y : x;
    return mix(a, x, y, CJ_PIN_ESCAPE);
}

/* Two addresses within one variable are as far apart wherever it lives. */
static origin difference(analysis *a, origin x, origin y) {
    if (x == UNSET || y == UNSET)
        return UNSET;
    if (y == PLAIN)
        return x;
    if (x == y && is_address(x))
        return PLAIN;
    /* Added to the one, the distance gives the other. */
    a->tied_access |= is_raw(a, x) && is_raw(a, y);
    return mix(a, x, y, CJ_PIN_ESCAPE);
}

/* Whether the instruction is this opcode, in a form fit for address arithmetic. */
static bool is_integer(const cj_instruction *in, const char *opcode) {
    if (!cj_token_is(in->opcode, opcode))
        return false;
    for (const cj_token *modifier = in->opcode + 1; modifier < in->operands; modifier++)
        if (!cj_token_among(modifier, " .u64 .s64 .b64 .u32 .s32 .b32 .lo .wide "))
            return false;
    return true;
}

static bool is_wide(const cj_instruction *in) {
    for (const cj_token *modifier = in->opcode + 1; modifier < in->operands; modifier++) {
        if (cj_token_among(modifier, " .u64 .s64 .b64 .wide "))
            return true;
        if (cj_token_among(modifier, " .u32 .s32 .b32 "))
            return false;
    }
    return false;
}

/* Notes an access to the constant space through `address`, and returns its target. */
static uint32_t access(analysis *a, cj_operand address, origin o) {
    const bool narrow = address.first->kind == CJ_TOKEN_REGISTER && a->narrow[address.first->index];
    if (o == UNSET)
        return CJ_NONE;
    if (is_raw(a, o)) {
        a->uses[o / 2].unclear |= narrow;
        return o / 2;
    }
    lose(a, o, CJ_PIN_ESCAPE);
    a->tied_access = true;
    a->ties_lost |= is_constant(a, o);
    a->obscure |= narrow || is_constant(a, o);
    return CJ_TIED;
}

/* Returns the target of a load, or of a store or an atomic. */
static uint32_t touch(analysis *a, const cj_instruction *in, cj_operand bracketed) {
    const cj_operand address = {bracketed.first + 1, bracketed.end - 1};
    const origin o = evaluate(a, address);
    if (cj_ptx_modifier(in, ".const"))
        return access(a, address, o);
    if (!is_address(o))
        return CJ_NONE;
    cj_use *const use = &a->uses[o / 2];
    pin(a, o, CJ_PIN_ESCAPE);
    use->unclear |= is_raw(a, o);
    use->stored_to |= !cj_token_among(in->opcode, " ld ldu ");
    use->generic_loads = true;
    return is_constant(a, o) ? o / 2 : CJ_NONE;
}

static origin convert(analysis *a, const cj_instruction *in, cj_operand from, uint32_t *target) {
    const origin o = evaluate(a, from);
    pin(a, o, CJ_PIN_ESCAPE);
    if (!cj_ptx_modifier(in, ".const")) {
        if (!is_constant(a, o))
            return o;
        a->uses[o / 2].unclear |= is_raw(a, o);
        return mix(a, o, o, CJ_PIN_ESCAPE);
    }
    const bool to_raw = cj_ptx_modifier(in, ".to") != NULL;
    /* Turning the origin first makes the right kind of address look raw in both directions. */
    *target = access(a, from, to_raw && is_constant(a, o) ? o ^ 1 : o);
    a->ties_lost |= *target == CJ_TIED && to_raw;
    a->tied_lost |= *target == CJ_TIED && !to_raw;
    if (*target == CJ_NONE || *target == CJ_TIED)
        return *target == CJ_NONE ? UNSET : MIXED;
    return o ^ 1;
}

/* Gives the origin of what address arithmetic writes. False for any other instruction. */
static bool compute(analysis *a, const cj_instruction *in, const cj_operand *o, size_t count,
                    origin *result) {
    if (count == 2 && is_integer(in, "mov")) {
        *result = evaluate(a, o[1]);
    } else if (count == 3 && is_integer(in, "add")) {
        *result = sum(a, evaluate(a, o[1]), evaluate(a, o[2]));
    } else if (count == 3 && is_integer(in, "sub")) {
        *result = difference(a, evaluate(a, o[1]), evaluate(a, o[2]));
    } else if (count == 4 && is_integer(in, "selp")) {
        *result = join(a, evaluate(a, o[1]), evaluate(a, o[2]));
    } else if (count == 4 && is_integer(in, "mad")) {
        lose_range(a, o[1].first, o[2].end, false);
        *result = evaluate(a, o[3]);
    } else if (count == 3 && is_integer(in, "or") && o[2].first->kind == CJ_TOKEN_NUMBER) {
        /* An addition to an address of known alignment, which params may not keep. */
        *result = evaluate(a, o[1]);
        pin(a, *result, CJ_PIN_ESCAPE);
    } else {
        return false;
    }
    return true;
}

/* Returns the origin of what the instruction writes. */
static origin transfer(analysis *a, const cj_instruction *in, const cj_operand *o, size_t count,
                       uint32_t *target) {
    const bool one_register = o[0].end - o[0].first == 1;
    const cj_operand address = cj_operand_is_address(o[0]) ? o[0] : o[1];
    origin result = PLAIN;
    if (cj_token_among(in->opcode, " ld ldu st atom red ") && cj_operand_is_address(address)) {
        *target = touch(a, in, address);
        lose_range(a, address.end, in->end, cj_token_is(in->opcode, "st") && is_wide(in));
    } else if (one_register && count == 2 && cj_token_is(in->opcode, "cvta") && is_wide(in)) {
        result = convert(a, in, o[1], target);
    } else if (count == 3 && cj_token_is(in->opcode, "setp")) {
        const origin x = evaluate(a, o[1]);
        const origin y = evaluate(a, o[2]);
        if (x != y && x != UNSET && y != UNSET)
            (void)mix(a, x, y, CJ_PIN_ESCAPE);
    } else if (one_register && compute(a, in, o, count, &result)) {
        if (is_address(result) && !is_wide(in))
            a->uses[result / 2].unclear = true;
    } else {
        /* A loop over a pointer gets its count from the last four. */
        lose_range(a, in->operands, in->end,
                   cj_token_is(in->opcode, "call") ||
                       (is_wide(in) && cj_token_among(in->opcode, " max min not neg ")));
        if (cj_ptx_modifier(in, ".const"))
            a->tied_access = a->ties_lost = a->obscure = true;
    }
    return result;
}

/* A register's origin changes at most twice, so each instruction is visited only a few times. */
static void iterate(analysis *a, const cj_function *function, uint32_t *targets) {
    worklist_add_all(&a->pending);
    for (uint32_t i = 0; (i = worklist_take(&a->pending)) != CJ_NONE;) {
        const cj_instruction *const in = &function->instructions[i];
        cj_operand operands[CJ_MAX_OPERANDS];
        const size_t count = cj_ptx_split(in, operands);
        targets[i] = CJ_NONE;
        const origin result = transfer(a, in, operands, count, &targets[i]);
        assign(a, destination_of(operands), result);
    }
}

/* Registers that nothing here writes, and those that callers see, are plain from the start. */
static void start_registers(analysis *a, const cj_function *function) {
    for (size_t i = 0; i < function->register_count; i++)
        a->registers[i] = PLAIN;
    for (size_t i = 0; i < function->instruction_count; i++) {
        const cj_instruction *const in = &function->instructions[i];
        cj_operand operands[CJ_MAX_OPERANDS];
        (void)cj_ptx_split(in, operands);
        const cj_operand written = destination_of(operands);
        for (const cj_token *token = written.first; token < written.end; token++)
            if (token->kind == CJ_TOKEN_REGISTER && token->index >= function->formal_count) {
                a->registers[token->index] = UNSET;
                a->narrow[token->index] |= !is_wide(in) || cj_token_is(in->opcode, "cvt");
            }
    }
}

static cj_status follow(cj_arena *arena, analysis *a, const cj_function *function,
                        uint32_t **targets) {
    *targets = cj_arena_alloc(arena, function->instruction_count, sizeof **targets);
    a->registers = cj_arena_alloc(arena, function->register_count, sizeof *a->registers);
    a->narrow = cj_arena_alloc(arena, function->register_count, sizeof *a->narrow);
    if (!*targets || !a->registers || !a->narrow)
        return cj_fail_memory();
    CJ_TRY(worklist_init(arena, function, &a->pending));
    start_registers(a, function);
    iterate(a, function, *targets);
    /* What is still unset depends only on itself. It must not hide an address added to it. */
    bool unset = false;
    for (size_t i = 0; i < function->register_count; i++) {
        unset |= a->registers[i] == UNSET;
        a->registers[i] = a->registers[i] == UNSET ? PLAIN : a->registers[i];
    }
    if (unset)
        iterate(a, function, *targets);
    return CJ_OK;
}

static void note_initialiser(analysis *a, const cj_token *token, const cj_token *end) {
    for (; token < end; token++)
        if (token->kind == CJ_TOKEN_SYMBOL && is_address(origin_of(a, token))) {
            const bool generic = cj_token_is(token - 1, "(") && cj_token_is(token - 2, "generic");
            a->uses[token->index].in_initialiser = true;
            lose(a, origin_of(a, token) + generic, CJ_PIN_INITIALISER);
        }
}

static void note_mentions(analysis *a, const cj_function *function, bool is_kernel) {
    for (const cj_instruction *in = function->instructions;
         in < function->instructions + function->instruction_count; in++) {
        if (in->opcode->kind == CJ_TOKEN_DIRECTIVE)
            note_initialiser(a, in->operands, in->end);
        /* Only the kernel itself can name its parameters. */
        for (const cj_token *token = in->operands; !is_kernel && token < in->end; token++)
            if (token->kind == CJ_TOKEN_SYMBOL) {
                a->uses[token->index].in_function = true;
                pin(a, origin_of(a, token), CJ_PIN_FUNCTION);
            }
    }
}

static void settle_ties(analysis *a) {
    for (uint32_t i = 0; i < a->ptx->symbol_count; i++) {
        cj_use *const use = &a->uses[i];
        use->tied = a->tied_access && a->ptx->symbols[i].kind == CJ_SYMBOL_CONSTANT &&
                    (use->tied || (use->lost && a->ties_lost));
        use->lost |= use->tied && a->tied_lost;
        use->unclear |= use->tied && a->obscure;
    }
}

cj_status cj_ptx_flow(cj_arena *arena, const cj_ptx *ptx, uint32_t kernel, cj_flow *flow) {
    bool *reached = NULL;
    CJ_TRY(cj_ptx_reach(arena, ptx, kernel, &reached));
    *flow = (cj_flow){reached, cj_arena_alloc(arena, ptx->symbol_count, sizeof(cj_use)),
                      cj_arena_alloc(arena, ptx->symbol_count, sizeof(uint32_t *))};
    if (!flow->uses || !flow->targets)
        return cj_fail_memory();
    analysis a = {.ptx = ptx, .uses = flow->uses};
    for (const cj_item *item = ptx->items; item < ptx->items + ptx->item_count; item++)
        if (item->symbol == CJ_NONE ||
            (reached[item->symbol] && !ptx->symbols[item->symbol].function.body))
            note_initialiser(&a, item->first, item->end);
    for (uint32_t i = 0; i < ptx->symbol_count; i++)
        if (reached[i])
            note_mentions(&a, &ptx->symbols[i].function, i == kernel);
    for (uint32_t i = 0; i < ptx->symbol_count; i++)
        if (reached[i] && ptx->symbols[i].function.body)
            CJ_TRY(follow(arena, &a, &ptx->symbols[i].function, &flow->targets[i]));
    settle_ties(&a);
    return CJ_OK;
}

const char *cj_pin_reason(cj_pin pin) {
    static const char *const reasons[] = {
        [CJ_PIN_NONE] = NULL,
        [CJ_PIN_INITIALISER] = "its address is in another variable's initialiser",
        [CJ_PIN_FUNCTION] = "a function that was not inlined uses it",
        [CJ_PIN_ESCAPE] = "its address is stored, passed on or converted",
        [CJ_PIN_AMBIGUOUS] = "a pointer is chosen at run time between it and something else",
        [CJ_PIN_UNCLEAR] = "its address is used in a way that may need it in constant memory"};
    return reasons[pin];
}
