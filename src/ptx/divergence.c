/* Do the threads of a warp read a constant at one address?
 *
 * A forward data-flow analysis. Spread passes from operands to results, and from a branch to the
 * registers that its sides leave different at a join. Threads that a branch leaves out do not
 * count, so a loop's counter is uniform inside it even if threads leave at different times.
 *
 * A function is analysed once for each combination of its arguments' spreads. After about a second
 * of work in all, what is read through a register is unknown. */
#include "ptx/internal.h"

/* ---- Steps ---- */

/* A function, reduced to what decides whether its registers differ between the threads of a warp.
 */

/* What `written` gets is the spread of `read`, kept between `least` and `most`. */
typedef struct cj_step {
    cj_operand written, read;
    cj_spread least, most;
    bool partial;           /* some of the old value may remain */
    const cj_token *callee; /* of a call; `read` then lists the arguments */
} cj_step;

typedef struct cj_steps {
    cj_graph graph;
    cj_step *steps; /* one for each instruction */
    /* For each register, a new index. Those that carry a value into a block come first. */
    uint32_t *slots;
    uint32_t carried;
} cj_steps;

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
    if (cj_ptx_is_pure(in)) {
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

/* The caller sets `graph.work`. */
static cj_status build_steps(cj_arena *arena, const cj_function *function, cj_steps *steps) {
    *steps =
        (cj_steps){.graph = steps->graph,
                   .steps = cj_arena_alloc(arena, function->instruction_count, sizeof(cj_step)),
                   .slots = cj_arena_alloc(arena, function->register_count, sizeof(uint32_t)),
                   .carried = function->formal_count};
    const numbering n = {steps, cj_arena_alloc(arena, function->register_count, sizeof(uint32_t))};
    uint8_t *const roles = cj_arena_alloc(arena, function->register_count, 1);
    if (!steps->steps || !steps->slots || !n.written_in || !roles)
        return cj_fail_memory();
    CJ_TRY(cj_graph_build(arena, function, &steps->graph));
    for (size_t i = 0; i < function->instruction_count; i++) {
        steps->steps[i] = read_step(&function->instructions[i]);
        if (cj_ptx_numbers_warp(&function->instructions[i], roles))
            steps->steps[i].most = CJ_SPREAD_BY_WARP;
    }
    for (uint32_t i = 0; i < function->register_count; i++)
        steps->slots[i] = i < function->formal_count ? i : CJ_NONE;
    for (uint32_t block = 0; block < steps->graph.count; block++)
        number_block(&n, function, block);
    for (uint32_t i = 0, next = steps->carried; i < function->register_count; i++)
        if (steps->slots[i] == CJ_NONE)
            steps->slots[i] = next++;
    return CJ_OK;
}

/* ---- The analysis ---- */

enum {
    MOST_ARGS = 32, /* later ones share the last one's two bits */
    MOST_STATE_BYTES = 1 << 28,
    CONTEXT_WORK = 256 /* for the memory that each analysis of a function takes */
};

static const uint64_t all_unknown = 0xAAAAAAAAAAAAAAAA;

typedef struct context {
    uint32_t function;
    uint64_t args;
    cj_spread result;
    uint32_t previous; /* of the same function, plus one */
} context;

typedef struct finding {
    cj_spread spread;
    const cj_instruction *load;
} finding;

typedef struct analysis {
    cj_arena *arena;
    const cj_ptx *ptx;
    const cj_flow *flow;
    uint32_t kernel;
    uint8_t *loads;    /* the kernel's */
    cj_steps *steps;   /* for each symbol, once it is needed */
    finding *findings; /* for each symbol, and last for CJ_TIED */
    context *contexts;
    uint32_t context_count;
    uint32_t *last_context; /* for each symbol, plus one */
    bool calls_anything;    /* some call is through a pointer */
    uint64_t work;
    bool out_of_memory;
} analysis;

/* One analysis of one function. */
typedef struct pass {
    analysis *a;
    uint32_t symbol;
    const cj_steps *steps;
    uint8_t *entries;  /* for each block, the spreads of the carried registers */
    uint8_t *spreads;  /* of all registers, within the block at hand */
    uint8_t *branches; /* for each block */
    bool *stale;       /* for each block */
    cj_joins joins;
    cj_spread parting; /* of the branch whose joins are being found */
} pass;

static cj_spread higher(cj_spread x, cj_spread y) {
    return x > y ? x : y;
}

static cj_spread spread_of_token(const pass *p, const cj_token *token) {
    if (token->kind != CJ_TOKEN_REGISTER)
        return CJ_SPREAD_UNIFORM;
    if (cj_token_is(token, "%tid"))
        return cj_token_is(token + 1, ".x") ? CJ_SPREAD_DIVERGENT : CJ_SPREAD_BY_WARP;
    if (cj_starts_with(token->text, "%lane"))
        return CJ_SPREAD_DIVERGENT;
    return p->spreads[p->steps->slots[token->index]];
}

static cj_spread spread_of(const pass *p, cj_operand range) {
    cj_spread spread = CJ_SPREAD_UNIFORM;
    for (const cj_token *token = range.first; token < range.end; token++)
        spread = higher(spread, spread_of_token(p, token));
    return spread;
}

static void set(const pass *p, cj_operand range, cj_spread spread) {
    for (const cj_token *token = range.first; token < range.end; token++)
        if (token->kind == CJ_TOKEN_REGISTER)
            p->spreads[p->steps->slots[token->index]] = (uint8_t)spread;
}

/* What is known so far of the function's result. A new context is analysed later. */
static cj_spread result_of(analysis *a, uint32_t function, uint64_t args) {
    for (uint32_t i = a->contexts ? a->last_context[function] : 0;
         i > 0 && a->work++ < CJ_MOST_WORK; i = a->contexts[i - 1].previous)
        if (a->contexts[i - 1].args == args)
            return a->contexts[i - 1].result;
    context *const grown = cj_arena_grow(a->arena, a->contexts, a->context_count, sizeof *grown);
    a->out_of_memory |= !grown;
    if (grown) {
        a->contexts = grown;
        a->contexts[a->context_count++] =
            (context){function, args, CJ_SPREAD_UNIFORM, a->last_context[function]};
        a->last_context[function] = a->context_count;
    }
    return CJ_SPREAD_UNIFORM;
}

static unsigned shift_of(uint32_t arg) {
    return 2 * (arg < MOST_ARGS ? arg : MOST_ARGS - 1);
}

static cj_spread call(const pass *p, const cj_step *step) {
    analysis *const a = p->a;
    uint64_t args = 0;
    uint32_t count = 0;
    for (const cj_token *token = step->read.first; token < step->read.end; token++) {
        count += cj_token_is(token, ",");
        args |= (uint64_t)spread_of_token(p, token) << shift_of(count);
    }
    /* Every call has parameters of the same names, which are only ever stored to in part. */
    for (const cj_token *token = step->read.first; token < step->read.end; token++)
        if (*token->text != '%')
            set(p, (cj_operand){token, token + 1}, CJ_SPREAD_UNIFORM);
    if (step->callee->kind == CJ_TOKEN_SYMBOL)
        return a->ptx->symbols[step->callee->index].function.body
                   ? result_of(a, step->callee->index, args)
                   : CJ_SPREAD_UNKNOWN;
    for (uint32_t i = 0; !a->calls_anything && i < a->ptx->symbol_count; i++)
        if (a->flow->targets[i] && a->ptx->symbols[i].kind == CJ_SYMBOL_FUNCTION)
            (void)result_of(a, i, all_unknown);
    a->calls_anything = true;
    return CJ_SPREAD_UNKNOWN;
}

static void note(const analysis *a, uint32_t function, size_t index, cj_spread spread) {
    const cj_instruction *const in = &a->ptx->symbols[function].function.instructions[index];
    const uint32_t target = a->flow->targets[function][index];
    if (target == CJ_NONE || cj_token_among(in->opcode, " cvta setp min max "))
        return;
    /* Such a load must leave the constant cache, and these cannot. */
    if (spread == CJ_SPREAD_BY_WARP &&
        (function != a->kernel || target == CJ_TIED || a->flow->uses[target].unclear))
        spread = CJ_SPREAD_UNKNOWN;
    if (function == a->kernel)
        a->loads[index] = (uint8_t)higher(a->loads[index], spread);
    finding *const found = &a->findings[target == CJ_TIED ? a->ptx->symbol_count : target];
    if (spread > found->spread)
        *found = (finding){spread, in};
}

/* Returns the spread of the instruction's effect, which for a branch is that of its way. */
static cj_spread run_step(const pass *p, uint32_t index) {
    const cj_instruction *const in = &p->a->ptx->symbols[p->symbol].function.instructions[index];
    const cj_step *const step = &p->steps->steps[index];
    p->a->work += (uint64_t)(in->end - in->opcode);
    cj_spread spread = step->callee ? call(p, step) : spread_of(p, step->read);
    note(p->a, p->symbol, index, spread);
    if (!step->callee)
        spread = higher(step->least, spread < step->most ? spread : step->most);
    if (in->guard)
        spread = higher(spread, spread_of_token(p, in->guard));
    set(p, step->written, step->partial ? higher(spread, spread_of(p, step->written)) : spread);
    return spread;
}

static void part(void *user, uint32_t join, uint32_t block) {
    const pass *const p = user;
    const cj_block *const range = &p->steps->graph.blocks[block];
    uint8_t *const entry = p->entries + (size_t)join * p->steps->carried;
    p->a->work++;
    for (uint32_t i = range->first; i < range->end && p->a->work < CJ_MOST_WORK; i++) {
        const cj_operand written = p->steps->steps[i].written;
        p->a->work += 1 + (uint64_t)(written.end - written.first) / 2;
        for (const cj_token *token = written.first; token < written.end; token++) {
            const uint32_t slot =
                token->kind == CJ_TOKEN_REGISTER ? p->steps->slots[token->index] : CJ_NONE;
            if (slot < p->steps->carried && entry[slot] < p->parting) {
                entry[slot] = (uint8_t)p->parting;
                p->stale[join] = true;
            }
        }
    }
}

static bool merge(uint8_t *restrict entry, const uint8_t *restrict spreads, size_t count) {
    uint8_t changed = 0;
    for (size_t i = 0; i < count; i++) {
        const uint8_t merged = entry[i] > spreads[i] ? entry[i] : spreads[i];
        changed |= merged ^ entry[i];
        entry[i] = merged;
    }
    return changed != 0;
}

static void run_block(pass *p, uint32_t index) {
    const size_t carried = p->steps->carried;
    const cj_block *const block = &p->steps->graph.blocks[index];
    const cj_edges *const next = &block->edges[CJ_FORWARDS];
    p->stale[index] = false;
    p->a->work += 1 + (1 + next->count) * (1 + carried / 8);
    memcpy(p->spreads, p->entries + index * carried, carried);
    cj_spread last = CJ_SPREAD_UNIFORM;
    for (uint32_t i = block->first; i < block->end; i++)
        last = run_step(p, i);
    for (const uint32_t *to = next->to; to < next->to + next->count; to++)
        p->stale[*to] |= merge(p->entries + *to * carried, p->spreads, carried);
    if (next->count > 1 && last > p->branches[index]) {
        p->branches[index] = (uint8_t)last;
        p->parting = last;
        cj_joins_find(&p->joins, index, part, p);
    }
}

static cj_spread run_function(pass *p, uint64_t args) {
    const cj_function *const function = &p->a->ptx->symbols[p->symbol].function;
    const uint32_t blocks = p->steps->graph.count;
    for (uint32_t i = 0; i < function->param_count; i++)
        p->entries[i] = args >> shift_of(i) & 3;
    memset(p->stale, true, blocks);
    while (cj_graph_spend(&p->steps->graph, blocks / 2) && memchr(p->stale, true, blocks))
        for (uint32_t block = 0; block < blocks && p->a->work < CJ_MOST_WORK; block++)
            if (p->stale[block])
                run_block(p, block);
    cj_spread result = CJ_SPREAD_UNIFORM;
    for (uint32_t i = function->param_count; i < function->formal_count; i++)
        result = higher(result, p->entries[(size_t)(blocks - 1) * p->steps->carried + i]);
    return result;
}

static cj_status run_context(cj_arena *scratch, analysis *a, context c, cj_spread *result) {
    const cj_function *const function = &a->ptx->symbols[c.function].function;
    cj_steps *const steps = &a->steps[c.function];
    steps->graph.work = &a->work;
    if (!steps->steps)
        CJ_TRY(build_steps(a->arena, function, steps));
    const size_t blocks = steps->graph.count;
    if (blocks * steps->carried > MOST_STATE_BYTES ||
        !cj_graph_spend(&steps->graph, CONTEXT_WORK + function->register_count / 8)) {
        a->work = CJ_MOST_WORK;
        return CJ_OK;
    }
    pass p = {.a = a,
              .symbol = c.function,
              .steps = steps,
              .entries = cj_arena_alloc(scratch, blocks, steps->carried),
              .spreads = cj_arena_alloc(scratch, function->register_count, 1),
              .branches = cj_arena_alloc(scratch, blocks, 1),
              .stale = cj_arena_alloc(scratch, blocks, sizeof(bool))};
    if (!p.entries || !p.spreads || !p.branches || !p.stale)
        return cj_fail_memory();
    CJ_TRY(cj_joins_init(scratch, &steps->graph, &p.joins));
    *result = run_function(&p, c.args);
    return a->out_of_memory ? cj_fail_memory() : CJ_OK;
}

static cj_status update_context(analysis *a, uint32_t index, bool *changed) {
    cj_arena scratch = {0};
    cj_spread result = CJ_SPREAD_UNIFORM;
    const cj_status status = run_context(&scratch, a, a->contexts[index], &result);
    cj_arena_free(&scratch);
    *changed |= result > a->contexts[index].result;
    a->contexts[index].result = higher(result, a->contexts[index].result);
    return status;
}

/* Going forwards finds the callees, and going backwards brings their results to the callers. */
static cj_status run_contexts(analysis *a, uint32_t kernel) {
    (void)result_of(a, kernel, 0);
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t i = 0; i < a->context_count && a->work < CJ_MOST_WORK; i++)
            CJ_TRY(update_context(a, i, &changed));
        for (uint32_t i = a->context_count; changed && i-- > 0 && a->work < CJ_MOST_WORK;)
            CJ_TRY(update_context(a, i, &changed));
    }
    return a->out_of_memory ? cj_fail_memory() : CJ_OK;
}

/* Notes `spread` for each load whose address is in a register, and says whether there is one. */
static bool note_indexed_loads(const analysis *a, cj_spread spread) {
    bool any = false;
    for (uint32_t symbol = 0; symbol < a->ptx->symbol_count; symbol++) {
        const uint32_t *const targets = a->flow->targets[symbol];
        const cj_function *const function = &a->ptx->symbols[symbol].function;
        for (size_t i = 0; targets && i < function->instruction_count; i++) {
            cj_operand operands[CJ_MAX_OPERANDS];
            if (targets[i] == CJ_NONE || cj_ptx_split(&function->instructions[i], operands) < 2 ||
                operands[1].first[1].kind != CJ_TOKEN_REGISTER)
                continue;
            note(a, symbol, i, spread);
            any = true;
        }
    }
    return any;
}

static cj_reading conclude(const analysis *a, uint32_t symbol) {
    static const cj_reads reads[] = {[CJ_SPREAD_UNIFORM] = CJ_READS_UNIFORM,
                                     [CJ_SPREAD_BY_WARP] = CJ_READS_UNIFORM,
                                     [CJ_SPREAD_UNKNOWN] = CJ_READS_UNKNOWN,
                                     [CJ_SPREAD_DIVERGENT] = CJ_READS_DIVERGENT};
    const cj_use *const use = &a->flow->uses[symbol];
    const finding *const tied = &a->findings[a->ptx->symbol_count];
    const finding *found = &a->findings[symbol];
    found = use->tied && tied->spread > found->spread ? tied : found;
    const cj_spread spread =
        higher(found->spread, use->lost ? CJ_SPREAD_UNKNOWN : CJ_SPREAD_UNIFORM);
    return (cj_reading){reads[spread], spread == CJ_SPREAD_BY_WARP,
                        found->spread > CJ_SPREAD_BY_WARP ? found->load : NULL};
}

cj_status cj_ptx_divergence(cj_arena *arena, const cj_ptx *ptx, uint32_t kernel,
                            const cj_flow *flow, cj_readings *readings) {
    analysis a = {.arena = arena,
                  .ptx = ptx,
                  .flow = flow,
                  .kernel = kernel,
                  .loads =
                      cj_arena_alloc(arena, ptx->symbols[kernel].function.instruction_count, 1),
                  .steps = cj_arena_alloc(arena, ptx->symbol_count, sizeof(cj_steps)),
                  .last_context = cj_arena_alloc(arena, ptx->symbol_count, sizeof(uint32_t)),
                  .findings = cj_arena_alloc(arena, ptx->symbol_count + 1, sizeof(finding))};
    *readings =
        (cj_readings){cj_arena_alloc(arena, ptx->symbol_count, sizeof(cj_reading)), a.loads};
    if (!a.loads || !a.steps || !a.last_context || !a.findings || !readings->symbols)
        return cj_fail_memory();
    if (note_indexed_loads(&a, CJ_SPREAD_UNIFORM))
        CJ_TRY(run_contexts(&a, kernel));
    if (a.work >= CJ_MOST_WORK)
        (void)note_indexed_loads(&a, CJ_SPREAD_UNKNOWN);
    for (uint32_t i = 0; i < ptx->symbol_count; i++)
        readings->symbols[i] = conclude(&a, i);
    return CJ_OK;
}
