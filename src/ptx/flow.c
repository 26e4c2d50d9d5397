/* Follows the addresses of variables through kernels and the functions that they reach.
 *
 * Each register gets one origin for its whole function, by iteration to a fixed point. Order and
 * branches are ignored, which can only add restrictions.
 *
 * A constant has two kinds of address. A generic one, from cvta, works wherever it points, so it
 * may be lost from sight. A raw one is for ld.const, which has to change when the constant moves,
 * so it must be followed all the way. A register may hold a raw address in any of several
 * constants, and those are then tied.
 *
 * Only the instructions that are listed here are understood. Any other keeps in the bank each
 * constant whose address it may see. */
#include "ptx/internal.h"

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

/* A symbol's index and a form, or one of the three below. The index after the last symbol's stands
 * for any tied constant. */
typedef uint32_t origin;
#define UNSET CJ_NONE       /* nothing has flowed here yet */
#define PLAIN (CJ_NONE - 1) /* a number, or an address that was lost */
#define MIXED (CJ_NONE - 2) /* several origins, all of them lost */

typedef enum form {
    RAW,
    GENERIC,
    NEGATED, /* a loop over a pointer subtracts by adding this */
    EITHER,  /* raw at times and else anything, as in a register that is used again */
    FORMS
} form;

/* What becomes of a raw address that is lost from sight, in rising order. */
typedef enum exposure { HIDDEN, PASSED_WHOLE, ALTERED } exposure;

typedef struct analysis {
    const cj_ptx *ptx;
    uint32_t any_tied;
    cj_use *uses;
    exposure *exposures; /* for each symbol */
    bool tied_access;    /* some access has the target CJ_TIED */
    bool taken_back;     /* a lost generic address may be converted to a raw one */
    bool doubtful;       /* a tied access may use a raw address that was lost */
    bool blind;          /* an access to the constant space has an address of no known origin */
    bool inspected;      /* an instruction that is not understood may see a lost generic address */

    /* For the function at hand. */
    origin *registers;
    worklist pending;
} analysis;

static origin make(uint32_t symbol, form f) {
    return symbol * FORMS + f;
}

static bool is_address(origin o) {
    return o < MIXED;
}

static bool is_constant(const analysis *a, origin o) {
    return is_address(o) &&
           (o / FORMS == a->any_tied || a->ptx->symbols[o / FORMS].kind == CJ_SYMBOL_CONSTANT);
}

static bool has_form(const analysis *a, origin o, form f) {
    return is_constant(a, o) && o % FORMS == f;
}

static bool may_be_raw(const analysis *a, origin o) {
    return has_form(a, o, RAW) || has_form(a, o, EITHER);
}

static uint32_t target_of(const analysis *a, origin o) {
    return o / FORMS == a->any_tied ? CJ_TIED : o / FORMS;
}

static void pin(analysis *a, origin o, cj_pin reason) {
    if (is_address(o) && a->uses[o / FORMS].pin == CJ_PIN_NONE)
        a->uses[o / FORMS].pin = reason;
}

static void keep_in_bank(analysis *a, origin o) {
    pin(a, o, CJ_PIN_ESCAPE);
    if (is_constant(a, o))
        a->uses[o / FORMS].unclear = true;
}

static void tie(analysis *a, origin o, cj_pin reason) {
    pin(a, o, reason);
    if (is_address(o))
        a->uses[o / FORMS].tied = true;
}

static void expose(analysis *a, origin o, cj_pin reason, exposure how) {
    pin(a, o, reason);
    if (is_constant(a, o) && o % FORMS != GENERIC)
        a->exposures[o / FORMS] = how > a->exposures[o / FORMS] ? how : a->exposures[o / FORMS];
    else if (is_address(o))
        a->uses[o / FORMS].lost = true;
}

static void lose(analysis *a, origin o, cj_pin reason) {
    expose(a, o, reason, ALTERED);
}

static origin origin_of(const analysis *a, const cj_token *token) {
    if (token->kind == CJ_TOKEN_REGISTER)
        return a->registers[token->index];
    if (token->kind != CJ_TOKEN_SYMBOL)
        return PLAIN;
    const cj_symbol_kind kind = a->ptx->symbols[token->index].kind;
    return kind == CJ_SYMBOL_CONSTANT || kind == CJ_SYMBOL_GLOBAL ? make(token->index, RAW) : PLAIN;
}

static void lose_range(analysis *a, const cj_token *token, const cj_token *end, exposure how) {
    for (; token < end; token++)
        expose(a, origin_of(a, token), CJ_PIN_ESCAPE, how);
}

static origin mix(analysis *a, origin x, origin y, cj_pin reason) {
    lose(a, x, reason);
    lose(a, y, reason);
    return MIXED;
}

static origin join(analysis *a, origin x, origin y) {
    if (x == UNSET || y == UNSET || x == y)
        return x == UNSET ? y : x;
    if (!may_be_raw(a, x) && !may_be_raw(a, y))
        return mix(a, x, y, CJ_PIN_AMBIGUOUS);
    (may_be_raw(a, x) ? tie : lose)(a, x, CJ_PIN_AMBIGUOUS);
    (may_be_raw(a, y) ? tie : lose)(a, y, CJ_PIN_AMBIGUOUS);
    return make(a->any_tied, has_form(a, x, RAW) && has_form(a, y, RAW) ? RAW : EITHER);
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
    lose_range(a, o.first + simple, o.end, ALTERED);
    return simple ? origin_of(a, o.first) : PLAIN;
}

/* Two raw addresses keep their distance and their order only if their constants move together. */
static void relate(analysis *a, origin x, origin y) {
    if (x / FORMS == y / FORMS)
        return;
    a->tied_access = true;
    tie(a, x, CJ_PIN_ESCAPE);
    tie(a, y, CJ_PIN_ESCAPE);
}

static origin negate(analysis *a, origin x) {
    if (x == UNSET || x == PLAIN || has_form(a, x, EITHER))
        return x;
    if (!is_constant(a, x) || x % FORMS == GENERIC)
        return mix(a, x, x, CJ_PIN_ESCAPE);
    pin(a, x, CJ_PIN_ESCAPE);
    return make(x / FORMS, x % FORMS == RAW ? NEGATED : RAW);
}

static origin sum(analysis *a, origin x, origin y) {
    if (x == UNSET || y == UNSET)
        return UNSET;
    if (x == PLAIN || y == PLAIN)
        return x == PLAIN ? y : x;
    if (has_form(a, x, EITHER) || has_form(a, y, EITHER))
        return join(a, x, y);
    if (!(has_form(a, x, RAW) && has_form(a, y, NEGATED)) &&
        !(has_form(a, x, NEGATED) && has_form(a, y, RAW)))
        return mix(a, x, y, CJ_PIN_ESCAPE);
    relate(a, x, y);
    return PLAIN;
}

/* Two addresses within one variable are as far apart wherever it lives. */
static origin difference(analysis *a, origin x, origin y) {
    if (x == UNSET || y == UNSET)
        return UNSET;
    return x == y && is_address(x) && !has_form(a, x, EITHER) ? PLAIN : sum(a, x, negate(a, y));
}

/* Returns the target of an instruction that puts two values in order. */
static uint32_t order(analysis *a, origin x, origin y) {
    if (may_be_raw(a, x) && may_be_raw(a, y) && (x % FORMS == RAW || y % FORMS == RAW)) {
        relate(a, x, y);
        return target_of(a, x);
    }
    /* No result of it can lead back to a raw address. */
    for (int i = 0; i < 2 && x != y && x != UNSET && y != UNSET; i++) {
        const origin o = i ? y : x;
        (may_be_raw(a, o) ? pin : lose)(a, o, CJ_PIN_ESCAPE);
    }
    return CJ_NONE;
}

/* ---- Instructions ---- */

/* Whether the instruction is one of these, in a form fit for address arithmetic. */
static bool is_integer(const cj_instruction *in, const char *opcodes) {
    if (!cj_token_among(in->opcode, opcodes))
        return false;
    for (const cj_token *modifier = in->opcode + 1; modifier < in->operands; modifier++)
        if (!cj_token_among(modifier, " .u64 .s64 .b64 .u32 .s32 .b32 .lo .wide "))
            return false;
    return true;
}

static bool has_modifier(const cj_instruction *in, const char *modifiers) {
    for (const cj_token *modifier = in->opcode + 1; modifier < in->operands; modifier++)
        if (cj_token_among(modifier, modifiers))
            return true;
    return false;
}

static bool is_wide(const cj_instruction *in) {
    return has_modifier(in, " .u64 .s64 .b64 .wide ");
}

/* Notes an access to the constant space, and returns its target. */
static uint32_t access(analysis *a, origin o) {
    if (may_be_raw(a, o)) {
        a->doubtful |= o % FORMS == EITHER;
        a->tied_access |= o / FORMS == a->any_tied;
        return target_of(a, o);
    }
    keep_in_bank(a, o);
    if (o != UNSET)
        a->blind = a->inspected = true;
    return CJ_NONE;
}

/* Returns the target of a load, or of a store or an atomic. */
static uint32_t touch(analysis *a, const cj_instruction *in, cj_operand bracketed) {
    const origin o = evaluate(a, (cj_operand){bracketed.first + 1, bracketed.end - 1});
    if (cj_ptx_modifier(in, ".const"))
        return access(a, o);
    if (!is_address(o) || has_form(a, o, EITHER))
        return CJ_NONE;
    cj_use *const use = &a->uses[o / FORMS];
    pin(a, o, CJ_PIN_ESCAPE);
    use->unclear |= is_constant(a, o) && o % FORMS != GENERIC;
    use->stored_to |= !cj_token_among(in->opcode, " ld ldu ");
    use->generic_loads = true;
    return is_constant(a, o) ? target_of(a, o) : CJ_NONE;
}

static origin convert(analysis *a, const cj_instruction *in, origin o, uint32_t *target) {
    const bool from_raw = cj_ptx_modifier(in, ".const") && !cj_ptx_modifier(in, ".to");
    o = !from_raw && has_form(a, o, EITHER) ? MIXED : o;
    pin(a, o, CJ_PIN_ESCAPE);
    if (o == UNSET || (!cj_ptx_modifier(in, ".const") && !is_constant(a, o)))
        return o;
    if (!cj_ptx_modifier(in, ".const")) {
        a->uses[o / FORMS].unclear |= o % FORMS != GENERIC;
        return mix(a, o, o, CJ_PIN_ESCAPE);
    }
    if (from_raw) {
        *target = access(a, o);
        return *target == CJ_NONE ? MIXED : make(o / FORMS, GENERIC);
    }
    if (!has_form(a, o, GENERIC)) {
        keep_in_bank(a, o);
        a->taken_back = true;
        o = make(a->any_tied, GENERIC);
    }
    *target = access(a, make(o / FORMS, RAW));
    return make(o / FORMS, RAW);
}

/* Gives the origin of what address arithmetic writes. False for any other instruction. */
static bool compute(analysis *a, const cj_instruction *in, const cj_operand *o, size_t count,
                    origin *result, uint32_t *target) {
    if (count == 2 && is_integer(in, " mov ")) {
        *result = evaluate(a, o[1]);
    } else if (count == 2 && is_integer(in, " not neg ")) {
        *result = negate(a, evaluate(a, o[1]));
    } else if (count == 3 && is_integer(in, " add ")) {
        *result = sum(a, evaluate(a, o[1]), evaluate(a, o[2]));
    } else if (count == 3 && is_integer(in, " sub ")) {
        *result = difference(a, evaluate(a, o[1]), evaluate(a, o[2]));
    } else if (count == 3 && is_integer(in, " min max ")) {
        *target = order(a, evaluate(a, o[1]), evaluate(a, o[2]));
        *result = join(a, evaluate(a, o[1]), evaluate(a, o[2]));
    } else if (count == 4 && is_integer(in, " selp ")) {
        *result = join(a, evaluate(a, o[1]), evaluate(a, o[2]));
    } else if (count == 4 && is_integer(in, " mad ")) {
        lose_range(a, o[1].first, o[2].end, ALTERED);
        *result = evaluate(a, o[3]);
    } else if (count == 3 && is_integer(in, " or ") && o[2].first->kind == CJ_TOKEN_NUMBER) {
        /* An addition to an address of known alignment, which params may not keep. */
        *result = evaluate(a, o[1]);
        pin(a, *result, CJ_PIN_ESCAPE);
    } else {
        return false;
    }
    return true;
}

/* These treat an address as a number, or pass it on. */
static const char numeric[] =
    " mov add addc sub subc mul mad madc mul24 mad24 div rem abs neg min max and or xor not cnot "
    "lop3 shl shr shf bfe bfi bfind brev clz popc prmt cvt selp slct set setp shfl match call ";
/* These do the same with constant memory as with global memory, or are not for either. */
static const char accesses[] =
    " ld ldu st atom red prefetch prefetchu cp wmma ldmatrix stmatrix mbarrier multimem discard "
    "applypriority createpolicy tex tld4 txq suld sust sured suq tcgen05 clusterlaunchcontrol ";

static bool is_understood(const cj_instruction *in) {
    if (cj_token_is(in->opcode, "isspacep"))
        return has_modifier(in, " .local .shared .shared::cta .shared::cluster ");
    return cj_token_among(in->opcode, numeric) ||
           (cj_token_among(in->opcode, accesses) &&
            !has_modifier(in, " .const .tensor .tensormap "));
}

/* For any instruction whose result is not followed. */
static void give_up(analysis *a, const cj_instruction *in) {
    lose_range(a, in->operands, in->end, cj_token_is(in->opcode, "call") ? PASSED_WHOLE : ALTERED);
    if (is_understood(in))
        return;
    a->blind |= cj_ptx_modifier(in, ".const") != NULL;
    a->inspected |= cj_token_is(in->opcode, "isspacep");
    for (const cj_token *token = in->operands; token < in->end; token++) {
        keep_in_bank(a, origin_of(a, token));
        a->inspected |= cj_token_is(token, "[");
    }
}

/* Returns the origin of what the instruction writes. */
static origin transfer(analysis *a, const cj_instruction *in, const cj_operand *o, size_t count,
                       uint32_t *target) {
    const bool one_register = o[0].end - o[0].first == 1;
    const cj_operand address = cj_operand_is_address(o[0]) ? o[0] : o[1];
    origin result = PLAIN;
    if (cj_token_among(in->opcode, " ld ldu st atom red ") && cj_operand_is_address(address)) {
        *target = touch(a, in, address);
        lose_range(a, address.end, in->end,
                   cj_token_is(in->opcode, "st") && is_wide(in) ? PASSED_WHOLE : ALTERED);
    } else if (one_register && count == 2 && cj_token_is(in->opcode, "cvta") && is_wide(in)) {
        result = convert(a, in, evaluate(a, o[1]), target);
    } else if (count >= 3 && cj_token_is(in->opcode, "setp")) {
        *target = order(a, evaluate(a, o[1]), evaluate(a, o[2]));
    } else if (one_register && compute(a, in, o, count, &result, target)) {
        if (is_address(result) && !is_wide(in))
            a->uses[result / FORMS].unclear = true;
    } else {
        give_up(a, in);
    }
    return result;
}

/* A register's origin changes at most four times, so each instruction has only a few visits. */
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
        cj_operand operands[CJ_MAX_OPERANDS];
        (void)cj_ptx_split(&function->instructions[i], operands);
        const cj_operand written = destination_of(operands);
        for (const cj_token *token = written.first; token < written.end; token++)
            if (token->kind == CJ_TOKEN_REGISTER && token->index >= function->formal_count)
                a->registers[token->index] = UNSET;
    }
}

static cj_status follow(cj_arena *arena, analysis *a, const cj_function *function,
                        uint32_t **targets) {
    *targets = cj_arena_alloc(arena, function->instruction_count, sizeof **targets);
    a->registers = cj_arena_alloc(arena, function->register_count, sizeof *a->registers);
    if (!*targets || !a->registers)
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
    /* The caller sees the results. */
    for (size_t i = function->param_count; i < function->formal_count; i++)
        expose(a, a->registers[i], CJ_PIN_ESCAPE, PASSED_WHOLE);
    return CJ_OK;
}

/* ---- The module ---- */

static void note_initialiser(analysis *a, const cj_token *token, const cj_token *end) {
    for (; token < end; token++)
        if (token->kind == CJ_TOKEN_SYMBOL && is_address(origin_of(a, token))) {
            const bool generic = cj_token_is(token - 1, "(") && cj_token_is(token - 2, "generic");
            a->uses[token->index].in_initialiser = true;
            expose(a, make(token->index, generic ? GENERIC : RAW), CJ_PIN_INITIALISER,
                   PASSED_WHOLE);
        }
}

/* Only a kernel itself can name its parameters. */
static void note_mentions(analysis *a, const cj_function *function) {
    for (const cj_instruction *in = function->instructions;
         in < function->instructions + function->instruction_count; in++)
        for (const cj_token *token = in->operands; token < in->end; token++)
            if (token->kind == CJ_TOKEN_SYMBOL) {
                a->uses[token->index].in_function = true;
                pin(a, origin_of(a, token), CJ_PIN_FUNCTION);
            }
}

/* What was found of any tied constant holds for each. */
static void settle(analysis *a) {
    const cj_use *const any = &a->uses[a->any_tied];
    for (uint32_t i = 0; i < a->ptx->symbol_count; i++) {
        cj_use *const use = &a->uses[i];
        if (a->ptx->symbols[i].kind != CJ_SYMBOL_CONSTANT) {
            use->tied = false;
            continue;
        }
        exposure how = a->exposures[i];
        use->tied |= (use->lost && a->taken_back) || (how != HIDDEN && a->doubtful);
        if (use->tied) {
            use->lost |= any->lost;
            use->generic_loads |= any->generic_loads;
            use->unclear |= any->unclear;
            how = a->exposures[a->any_tied] > how ? a->exposures[a->any_tied] : how;
        }
        use->unclear |= (how != HIDDEN && a->blind) || (how == ALTERED && a->doubtful) ||
                        (use->lost && a->inspected);
        use->tied &= a->tied_access;
    }
}

cj_status cj_ptx_flow_from(cj_arena *arena, const cj_ptx *ptx, const bool *roots, cj_flow *flow) {
    const uint32_t count = ptx->symbol_count;
    bool *const reached = cj_arena_alloc(arena, count, sizeof *reached);
    *flow = (cj_flow){roots, reached, cj_arena_alloc(arena, count + 1, sizeof(cj_use)),
                      cj_arena_alloc(arena, count, sizeof(uint32_t *))};
    analysis a = {.ptx = ptx,
                  .any_tied = count,
                  .uses = flow->uses,
                  .exposures = cj_arena_alloc(arena, count + 1, sizeof(exposure))};
    if (!reached || !flow->uses || !flow->targets || !a.exposures)
        return cj_fail_memory();
    CJ_TRY(cj_ptx_spread(arena, ptx, memcpy(reached, roots, count * sizeof *reached)));
    for (const cj_item *item = ptx->items; item < ptx->items + ptx->item_count; item++)
        if (item->symbol == CJ_NONE ||
            (reached[item->symbol] && !ptx->symbols[item->symbol].function.body))
            note_initialiser(&a, item->first, item->end);
    for (uint32_t i = 0; i < count; i++)
        if (reached[i] && !roots[i])
            note_mentions(&a, &ptx->symbols[i].function);
    for (uint32_t i = 0; i < count; i++)
        if (reached[i] && ptx->symbols[i].function.body)
            CJ_TRY(follow(arena, &a, &ptx->symbols[i].function, &flow->targets[i]));
    settle(&a);
    return CJ_OK;
}

cj_status cj_ptx_flow(cj_arena *arena, const cj_ptx *ptx, uint32_t kernel, cj_flow *flow) {
    bool *const roots = cj_arena_alloc(arena, ptx->symbol_count, sizeof *roots);
    if (!roots)
        return cj_fail_memory();
    roots[kernel] = true;
    return cj_ptx_flow_from(arena, ptx, roots, flow);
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
