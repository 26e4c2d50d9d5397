/* Each register gets one origin for the whole kernel, by iteration to a fixed point. Order and
 * branches are ignored, which can only add pins. An instruction that is not known to keep an
 * address within its constant pins every constant that it touches. */
#include "ptx/flow.h"

#include "ptx/reach.h"

/* A symbol's index, for an address within that constant, or one of these. */
typedef uint32_t origin;
#define UNSET CJ_NONE       /* nothing has flowed here yet */
#define PLAIN (CJ_NONE - 1) /* no constant's address */
#define MIXED (CJ_NONE - 2) /* several origins, whose constants are all pinned */

enum { MAX_OPERANDS = 4 };

typedef struct operand {
    const cj_token *first, *end;
} operand;

typedef struct analysis {
    const cj_ptx *ptx;
    cj_pin *pins;
    origin *registers;
    bool changed;
} analysis;

static bool is_address(origin o) {
    return o < MIXED;
}

static void pin(analysis *a, origin o, cj_pin reason) {
    if (is_address(o) && a->pins[o] == CJ_PIN_NONE)
        a->pins[o] = reason;
}

static origin origin_of(const analysis *a, const cj_token *token) {
    if (token->kind == CJ_TOKEN_REGISTER)
        return a->registers[token->index];
    if (token->kind == CJ_TOKEN_SYMBOL && a->ptx->symbols[token->index].kind == CJ_SYMBOL_CONSTANT)
        return token->index;
    return PLAIN;
}

static void pin_range(analysis *a, const cj_token *token, const cj_token *end, cj_pin reason) {
    for (; token < end; token++)
        pin(a, origin_of(a, token), reason);
}

static origin mix(analysis *a, origin x, origin y, cj_pin reason) {
    pin(a, x, reason);
    pin(a, y, reason);
    return MIXED;
}

static origin join(analysis *a, origin x, origin y) {
    if (x == UNSET || y == UNSET || x == y)
        return x == UNSET ? y : x;
    return mix(a, x, y, CJ_PIN_AMBIGUOUS);
}

static void assign(analysis *a, operand destination, origin o) {
    for (const cj_token *token = destination.first; token < destination.end; token++) {
        if (token->kind != CJ_TOKEN_REGISTER)
            continue;
        const origin joined = join(a, a->registers[token->index], o);
        a->changed |= joined != a->registers[token->index];
        a->registers[token->index] = joined;
    }
}

/* Splits at the commas outside brackets, and returns how many operands there are in all. */
static size_t split(const cj_instruction *instruction, operand operands[MAX_OPERANDS]) {
    size_t count = 0;
    int depth = 0;
    const cj_token *first = instruction->operands;
    operands[0] = (operand){first, first};
    for (const cj_token *token = first; token <= instruction->end; token++) {
        if (token == instruction->end || (depth == 0 && cj_token_is(token, ","))) {
            if (count < MAX_OPERANDS)
                operands[count] = (operand){first, token};
            count++;
            first = token + 1;
        } else if (token->kind == CJ_TOKEN_PUNCTUATION) {
            depth += (strchr("[{(", *token->text) != NULL) - (strchr("]})", *token->text) != NULL);
        }
    }
    return count;
}

/* The first operand is taken as written unless it is an address. Where it is really read, as by a
 * branch, that can only add pins. */
static operand destination_of(const operand operands[MAX_OPERANDS]) {
    return cj_token_is(operands[0].first, "[") ? (operand){NULL, NULL} : operands[0];
}

/* The origin of `x` or `x+8`. Addresses in any other expression are pinned. */
static origin evaluate(analysis *a, operand o) {
    const ptrdiff_t length = o.end - o.first;
    if (length == 1 || (length > 2 && cj_token_is(o.first + 1, "+"))) {
        pin_range(a, o.first + 1, o.end, CJ_PIN_ESCAPE);
        return origin_of(a, o.first);
    }
    pin_range(a, o.first, o.end, CJ_PIN_ESCAPE);
    return PLAIN;
}

static origin sum(analysis *a, origin x, origin y) {
    if (x == UNSET || y == UNSET)
        return UNSET;
    if (x == PLAIN || y == PLAIN)
        return x == PLAIN ? y : x;
    return mix(a, x, y, CJ_PIN_ESCAPE);
}

/* Two addresses within one constant are as far apart wherever it lives. */
static origin difference(analysis *a, origin x, origin y) {
    if (x == UNSET || y == UNSET)
        return UNSET;
    if (y == PLAIN)
        return x;
    return x == y && is_address(x) ? PLAIN : mix(a, x, y, CJ_PIN_ESCAPE);
}

static bool is_one_of(const cj_token *token, const char *const *names) {
    while (*names && !cj_token_is(token, *names))
        names++;
    return *names != NULL;
}

/* Whether the instruction is this opcode, in a form fit for address arithmetic. */
static bool is_integer(const cj_instruction *instruction, const char *opcode) {
    static const char *const allowed[] = {".u64", ".s64", ".b64",  ".u32", ".s32",
                                          ".b32", ".lo",  ".wide", NULL};
    if (!cj_token_is(instruction->opcode, opcode))
        return false;
    for (const cj_token *modifier = instruction->opcode + 1; modifier < instruction->operands;
         modifier++)
        if (!is_one_of(modifier, allowed))
            return false;
    return true;
}

const cj_token *cj_ptx_constant_load(const cj_instruction *instruction) {
    if (cj_token_is(instruction->opcode, "ld"))
        for (const cj_token *modifier = instruction->opcode + 1; modifier < instruction->operands;
             modifier++)
            if (cj_token_is(modifier, ".const"))
                return modifier;
    return NULL;
}

/* Returns the origin of what the instruction writes, and sets `*load` if it loads a constant. */
static origin transfer(analysis *a, const cj_instruction *in, const operand *o, size_t count,
                       uint32_t *load) {
    if (count == 2 && cj_ptx_constant_load(in) && o[1].end - o[1].first > 2 &&
        cj_token_is(o[1].first, "[")) {
        const origin address = evaluate(a, (operand){o[1].first + 1, o[1].end - 1});
        *load = is_address(address) ? address : CJ_NONE;
        return PLAIN;
    }
    if (count == 3 && cj_token_is(in->opcode, "setp")) {
        const origin x = evaluate(a, o[1]);
        const origin y = evaluate(a, o[2]);
        if (x != y && x != UNSET && y != UNSET)
            (void)mix(a, x, y, CJ_PIN_ESCAPE);
        return PLAIN;
    }
    const bool one_register = o[0].end - o[0].first == 1;
    if (one_register && count == 2 && is_integer(in, "mov"))
        return evaluate(a, o[1]);
    if (one_register && count == 3 && is_integer(in, "add"))
        return sum(a, evaluate(a, o[1]), evaluate(a, o[2]));
    if (one_register && count == 3 && is_integer(in, "sub"))
        return difference(a, evaluate(a, o[1]), evaluate(a, o[2]));
    if (one_register && count == 4 && is_integer(in, "selp"))
        return join(a, evaluate(a, o[1]), evaluate(a, o[2]));
    if (one_register && count == 4 && is_integer(in, "mad")) {
        pin_range(a, o[1].first, o[2].end, CJ_PIN_ESCAPE);
        return evaluate(a, o[3]);
    }
    pin_range(a, in->operands, in->end, CJ_PIN_ESCAPE);
    return PLAIN;
}

static void iterate(analysis *a, const cj_function *kernel, uint32_t *loads) {
    do {
        a->changed = false;
        for (size_t i = 0; i < kernel->instruction_count; i++) {
            operand operands[MAX_OPERANDS];
            const size_t count = split(&kernel->instructions[i], operands);
            loads[i] = CJ_NONE;
            const origin result = transfer(a, &kernel->instructions[i], operands, count, &loads[i]);
            assign(a, destination_of(operands), result);
        }
    } while (a->changed);
}

static void follow_kernel(analysis *a, const cj_function *kernel, uint32_t *loads) {
    /* Registers that nothing writes, such as %tid, are plain from the start. */
    for (size_t i = 0; i < kernel->register_count; i++)
        a->registers[i] = PLAIN;
    for (size_t i = 0; i < kernel->instruction_count; i++) {
        operand operands[MAX_OPERANDS];
        (void)split(&kernel->instructions[i], operands);
        const operand written = destination_of(operands);
        for (const cj_token *token = written.first; token < written.end; token++)
            if (token->kind == CJ_TOKEN_REGISTER)
                a->registers[token->index] = UNSET;
    }
    iterate(a, kernel, loads);
    /* What is still unset depends only on itself. It must not hide an address added to it. */
    for (size_t i = 0; i < kernel->register_count; i++)
        if (a->registers[i] == UNSET)
            a->registers[i] = PLAIN;
    iterate(a, kernel, loads);
}

/* Only the kernel itself can name its parameters. */
static void pin_outside(analysis *a, const bool *reached, uint32_t kernel) {
    for (size_t i = 0; i < a->ptx->item_count; i++) {
        const cj_item *const item = &a->ptx->items[i];
        if (item->symbol != CJ_NONE && (item->symbol == kernel || !reached[item->symbol]))
            continue;
        const bool is_code = item->symbol != CJ_NONE && a->ptx->symbols[item->symbol].function.body;
        for (const cj_token *token = item->first; token < item->end; token++)
            if (token->kind == CJ_TOKEN_SYMBOL)
                pin(a, origin_of(a, token), is_code ? CJ_PIN_FUNCTION : CJ_PIN_INITIALISER);
    }
}

cj_status cj_ptx_flow(cj_arena *arena, const cj_ptx *ptx, uint32_t kernel, cj_flow *flow) {
    const cj_function *const function = &ptx->symbols[kernel].function;
    bool *reached = NULL;
    CJ_TRY(cj_ptx_reach(arena, ptx, kernel, &reached));
    *flow = (cj_flow){reached, cj_arena_alloc(arena, ptx->symbol_count, sizeof(cj_pin)),
                      cj_arena_alloc(arena, function->instruction_count, sizeof(uint32_t))};
    analysis a = {ptx, flow->pins, cj_arena_alloc(arena, function->register_count, sizeof(origin)),
                  false};
    if (!flow->pins || !flow->loads || !a.registers)
        return cj_fail_memory();
    pin_outside(&a, reached, kernel);
    follow_kernel(&a, function, flow->loads);
    return CJ_OK;
}

const char *cj_pin_reason(cj_pin pin) {
    static const char *const reasons[] = {
        [CJ_PIN_NONE] = NULL,
        [CJ_PIN_INITIALISER] = "its address is in another variable's initialiser",
        [CJ_PIN_FUNCTION] = "a function that was not inlined uses it",
        [CJ_PIN_ESCAPE] = "its address is stored, passed on or converted",
        [CJ_PIN_AMBIGUOUS] = "a pointer is chosen at run time between it and something else"};
    return reasons[pin];
}
