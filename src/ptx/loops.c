/* Finds the loops that can be peeled: one block, with a test that a counter approaches, and loads
 * that step through a bounded or baked table.
 *
 * Sums are exact, but only in their low 32 bits. That is enough: a load stays inside its table,
 * which is far smaller, and two numbers whose low bits differ are not equal. Where a load starts is
 * only a guess, which the peeled code checks. */
#include "ptx/internal.h"

/* Larger kernels and bodies gain too little from it. */
enum { MOST_REGISTERS = 1 << 16, MOST_IN_LOOP = 512, MOST_STEP = 1 << 12 };

typedef struct finder {
    cj_arena *arena;
    const cj_function *kernel;
    const uint32_t *targets;
    const cj_placement *const *tables;
    /* For each register. A guess has no terms, and takes each table to be at address 0. */
    cj_sum *guesses, *sums;
    bool *is_set;     /* by an instruction so far, which no special register is */
    uint32_t *writes; /* how many of the loop's instructions have written it */
    bool in_loop;
} finder;

static const cj_sum unknown = {0};

static cj_sum number(uint64_t value) {
    return (cj_sum){.known = true, .constant = (uint32_t)value};
}

static cj_sum named(const cj_token *name) {
    return (cj_sum){.known = true, .count = 1, .terms = {{name, 1}}};
}

static bool is_number(const cj_sum *sum) {
    return sum->known && sum->count == 0;
}

/* Gives x + factor * y. */
static cj_sum add(cj_sum x, uint32_t factor, cj_sum y) {
    if (!x.known || !y.known)
        return unknown;
    x.constant += factor * y.constant;
    for (uint32_t i = 0; i < y.count; i++) {
        const cj_token *const name = y.terms[i].name;
        uint32_t at = 0;
        while (at < x.count &&
               (x.terms[at].name->kind != name->kind || x.terms[at].name->index != name->index))
            at++;
        if (at == CJ_MOST_TERMS)
            return unknown;
        x.terms[at].factor = factor * y.terms[i].factor + (at < x.count ? x.terms[at].factor : 0);
        x.terms[at].name = name;
        x.count += at == x.count;
        if (x.terms[at].factor == 0)
            x.terms[at] = x.terms[--x.count];
    }
    return x;
}

static cj_sum value_of_name(const finder *f, const cj_token *name) {
    if (name->kind == CJ_TOKEN_SYMBOL && cj_is_peeled(f->tables[name->index]))
        return f->in_loop ? named(name) : number(0);
    if (name->kind != CJ_TOKEN_REGISTER || !f->is_set[name->index])
        return unknown;
    if (!f->in_loop)
        return f->guesses[name->index];
    return f->writes[name->index] > 0 ? f->sums[name->index] : named(name);
}

/* Of `8`, `x` or `x+8`. */
static cj_sum value_of(const finder *f, cj_operand o) {
    uint64_t constant = 0;
    if (cj_operand_integer(o, &constant))
        return number(constant);
    if (o.end - o.first == 1)
        return value_of_name(f, o.first);
    return o.end - o.first > 2 && cj_token_is(o.first + 1, "+") &&
                   cj_operand_integer((cj_operand){o.first + 2, o.end}, &constant)
               ? add(number(constant), 1, value_of_name(f, o.first))
               : unknown;
}

/* Whether all its modifiers, from this one on, are those of plain integer arithmetic. */
static bool is_integer(const cj_instruction *in, const cj_token *modifier) {
    for (; modifier < in->operands; modifier++)
        if (!cj_token_among(modifier, " .u32 .s32 .b32 .u64 .s64 .b64 .lo .wide "))
            return false;
    return true;
}

static cj_sum compute(const finder *f, const cj_instruction *in, const cj_operand *o) {
    if (in->guard || !cj_operand_register(o[0]) || !is_integer(in, in->opcode + 1))
        return unknown;
    const cj_sum x = value_of(f, o[1]);
    const cj_sum y = value_of(f, o[2]);
    if (cj_token_among(in->opcode, " mov cvt "))
        return x;
    if (cj_token_among(in->opcode, " add sub "))
        return add(x, cj_token_is(in->opcode, "add") ? 1 : UINT32_MAX, y);
    if (cj_token_among(in->opcode, " neg not "))
        return add(number(cj_token_is(in->opcode, "not") ? UINT32_MAX : 0), UINT32_MAX, x);
    if (!is_number(&y))
        return unknown;
    if (cj_token_is(in->opcode, "shl") && y.constant < 32)
        return add(number(0), 1U << y.constant, x);
    if (cj_token_among(in->opcode, " mul mad "))
        return add(cj_token_is(in->opcode, "mad") ? value_of(f, o[3]) : number(0), y.constant, x);
    return unknown;
}

static cj_operand written_by(const cj_instruction *in) {
    cj_operand o[CJ_MAX_OPERANDS];
    (void)cj_ptx_split(in, o);
    return cj_operand_is_address(o[0]) ? (cj_operand){NULL, NULL} : o[0];
}

/* In an inner scope a name may stand for another register, so nothing is known of its result. */
static void run(finder *f, const cj_instruction *in, bool in_scope) {
    cj_operand o[CJ_MAX_OPERANDS];
    (void)cj_ptx_split(in, o);
    const cj_sum result = in_scope ? unknown : compute(f, in, o);
    const cj_operand written = written_by(in);
    for (const cj_token *token = written.first; token < written.end; token++)
        if (token->kind == CJ_TOKEN_REGISTER) {
            (f->in_loop ? f->sums : f->guesses)[token->index] = result;
            f->writes[token->index] += f->in_loop;
            f->is_set[token->index] = true;
        }
}

/* ---- One loop, once its turn has been run ---- */

/* What each turn adds to the sum. False if that is not one constant. */
static bool find_step(const finder *f, const cj_sum *sum, int32_t *step) {
    uint32_t total = 0;
    for (uint32_t i = 0; i < sum->count; i++) {
        const cj_token *const name = sum->terms[i].name;
        const cj_sum change = add(value_of_name(f, name), UINT32_MAX, named(name));
        if (!is_number(&change))
            return false;
        total += sum->terms[i].factor * change.constant;
    }
    *step = (int32_t)total;
    return sum->known && *step >= -MOST_STEP && *step <= MOST_STEP;
}

static cj_sum guess(const finder *f, const cj_sum *sum) {
    cj_sum total = number(sum->constant);
    for (uint32_t i = 0; i < sum->count; i++)
        if (sum->terms[i].name->kind == CJ_TOKEN_REGISTER)
            total = add(total, sum->terms[i].factor, f->guesses[sum->terms[i].name->index]);
    return total;
}

/* Keeps the loads whose start is known, or else those that move with the first. */
static void choose_loads(const finder *f, cj_loop *loop) {
    cj_stepping_load *const loads = loop->loads;
    uint32_t count = 0;
    for (uint32_t i = 0; i < loop->load_count; i++)
        if (find_step(f, &loads[i].offset, &loads[i].step) && loads[i].step != 0) {
            loop->has_start |= guess(f, &loads[i].offset).known;
            loads[count++] = loads[i];
        }
    loop->load_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        const cj_sum start = loop->has_start ? guess(f, &loads[i].offset)
                                             : add(loads[i].offset, UINT32_MAX, loads[0].offset);
        loads[i].start = (int32_t)start.constant;
        if (is_number(&start) && (loop->has_start || loads[i].table == loads[0].table))
            loads[loop->load_count++] = loads[i];
    }
}

/* Says whether the test is one that the loop is sure to pass for a number of turns. */
static bool read_test(const finder *f, cj_loop *loop) {
    const cj_instruction *const test = loop->test;
    const cj_token *const relation = test->opcode + 1;
    int32_t steps[2];
    if (test->operands != relation + 2 || !is_integer(test, relation + 1) ||
        !find_step(f, &loop->sides[0], &steps[0]) || !find_step(f, &loop->sides[1], &steps[1]) ||
        (steps[0] == 0) == (steps[1] == 0))
        return false;
    const int32_t step = steps[0] - steps[1];
    loop->rises = step > 0;
    loop->pace = (uint32_t)(loop->rises ? step : -step);
    loop->is_ordered = !cj_token_among(relation, " .eq .ne ");
    if (!loop->is_ordered)
        return cj_token_is(relation, ".ne") == loop->goes_on;
    loop->includes_limit = cj_token_among(relation, " .le .ls .ge .hs ") == loop->goes_on;
    return cj_token_among(relation + 1, " .s32 .u32 ") &&
           (cj_token_among(relation, " .lt .le .lo .ls ") == loop->goes_on) == loop->rises;
}

static void list_counters(const finder *f, cj_loop *loop) {
    for (uint32_t i = loop->first; i < loop->branch; i++) {
        const cj_instruction *const in = &f->kernel->instructions[i];
        cj_operand o[CJ_MAX_OPERANDS];
        uint64_t step = 0;
        if (!cj_token_is(in->opcode, "add") || cj_ptx_split(in, o) != 3 ||
            !cj_operand_register(o[0]) || !cj_operand_register(o[1]))
            continue;
        const uint32_t index = o[0].first->index;
        if (o[1].first->index == index && f->writes[index] == 1 && f->sums[index].known &&
            cj_operand_integer(o[2], &step))
            loop->counters[loop->counter_count++] =
                (cj_counter){o[0].first, step, cj_token_among(in->opcode + 1, " .s64 .u64 ")};
    }
}

static uint32_t bytes_loaded(const cj_instruction *in) {
    const cj_load load = cj_ptx_load_size(in);
    return load.lanes * load.width;
}

/* The table's name comes from the analysis, as the load has only a register. */
static cj_status note_load(const finder *f, cj_loop *loop, uint32_t index) {
    const cj_instruction *const in = &f->kernel->instructions[index];
    const uint32_t target = f->targets[index];
    cj_operand o[CJ_MAX_OPERANDS];
    if (target >= CJ_TIED || !cj_is_peeled(f->tables[target]) || in->guard ||
        !cj_token_is(in->opcode, "ld") || !cj_ptx_modifier(in, ".const") ||
        cj_ptx_split(in, o) != 2 || bytes_loaded(in) == 0 ||
        loop->load_count == CJ_MOST_STEPPING_LOADS)
        return CJ_OK;
    cj_token *const name = cj_arena_alloc(f->arena, 1, sizeof *name);
    loop->loads = cj_arena_grow(f->arena, loop->loads, loop->load_count, sizeof *loop->loads);
    if (!name || !loop->loads)
        return cj_fail_memory();
    *name = (cj_token){.kind = CJ_TOKEN_SYMBOL, .index = target};
    const cj_sum address = value_of(f, (cj_operand){o[1].first + 1, o[1].end - 1});
    loop->loads[loop->load_count++] =
        (cj_stepping_load){.instruction = index,
                           .table = f->tables[target],
                           .offset = add(address, UINT32_MAX, named(name)),
                           .bytes = bytes_loaded(in)};
    return CJ_OK;
}

static bool mentions(cj_operand range, const cj_token *name) {
    for (const cj_token *token = range.first; token < range.end; token++)
        if (token->kind == CJ_TOKEN_REGISTER && name->kind == CJ_TOKEN_REGISTER &&
            token->index == name->index)
            return true;
    return false;
}

static void note_test(const finder *f, cj_loop *loop, const cj_instruction *in, bool in_scope) {
    cj_operand o[CJ_MAX_OPERANDS];
    const size_t count = cj_ptx_split(in, o);
    const cj_operand written = written_by(in);
    if (mentions(written, f->kernel->instructions[loop->branch].guard)) {
        const bool is_plain = cj_token_is(in->opcode, "setp") && count == 3 && !in->guard &&
                              !in_scope && cj_operand_register(o[0]);
        loop->test = is_plain ? in : NULL;
        loop->test_repeats = true;
        loop->sides[0] = value_of(f, o[1]);
        loop->sides[1] = value_of(f, o[2]);
    } else if (loop->test) {
        for (const cj_token *token = loop->test->operands; token < loop->test->end; token++)
            loop->test_repeats &= !mentions(written, token);
    }
}

/* Follows the scopes between two statements. False at a label, or a declaration for the scope of
 * the loop itself, which a copy would repeat, and at the end of that scope. */
static bool pass_between(const cj_token *token, const cj_token *end, int *depth,
                         bool *keeps_rolled) {
    for (; token < end; token++) {
        *depth += cj_token_is(token, "{") - cj_token_is(token, "}");
        *keeps_rolled |= cj_token_is(token, "\"nounroll\"");
        if (*depth < 0 || cj_token_among(token, " : .local .shared .param ") ||
            (*depth == 0 && cj_token_is(token, ".reg")))
            return false;
    }
    return true;
}

static bool jumps_to(const cj_instruction *in, const cj_token *label) {
    return cj_token_is(in->opcode, "bra") && in->end - in->operands == 1 &&
           in->operands->length == label->length &&
           memcmp(in->operands->text, label->text, label->length) == 0;
}

/* A copy of a jump stands earlier, where a name that two scopes use may mean the other label. */
static bool has_clear_jumps(const cj_function *kernel, const cj_loop *loop) {
    for (uint32_t i = loop->branch; i < loop->end; i++) {
        uint32_t count = 0;
        for (uint32_t label = 0; label < kernel->label_count; label++)
            count += jumps_to(&kernel->instructions[i], kernel->labels[label].name);
        if (count != 1)
            return false;
    }
    return true;
}

/* Runs one turn, and says whether the loop can be peeled. Threads may then be in different copies,
 * so nothing that they do together is allowed. */
static cj_status examine(finder *f, cj_loop *loop, bool *suits) {
    const cj_instruction *const code = f->kernel->instructions;
    int depth = 0;
    bool keeps_rolled = false;
    for (uint32_t i = loop->first; i < loop->end; i++) {
        const cj_token *const from = i == loop->first ? loop->label + 2 : code[i - 1].end;
        if (!pass_between(from, code[i].opcode, &depth, &keeps_rolled) ||
            (i >= loop->branch && depth != 0))
            return CJ_OK;
        if (i >= loop->branch)
            continue;
        if (!cj_ptx_is_pure(&code[i]) && !cj_token_among(code[i].opcode, " st atom red "))
            return CJ_OK;
        CJ_TRY(depth == 0 ? note_load(f, loop, i) : CJ_OK);
        note_test(f, loop, &code[i], depth > 0);
        run(f, &code[i], depth > 0);
    }
    choose_loads(f, loop);
    /* The compiler marks the loop that takes the last few turns of an unrolled one. */
    if (loop->load_count == 0 || (keeps_rolled && !loop->has_start) || !loop->test ||
        !read_test(f, loop) || !has_clear_jumps(f->kernel, loop))
        return CJ_OK;
    loop->counters = cj_arena_alloc(f->arena, loop->branch - loop->first, sizeof(cj_counter));
    if (!loop->counters)
        return cj_fail_memory();
    list_counters(f, loop);
    *suits = true;
    return CJ_OK;
}

/* ---- The kernel ---- */

/* A loop ends with a jump back that has a guard, or with one out and then one back. */
static bool find_extent(const cj_function *kernel, const cj_label *label, cj_loop *loop) {
    const cj_instruction *const code = kernel->instructions;
    uint32_t i = label->instruction;
    while (i < kernel->instruction_count && i - label->instruction < MOST_IN_LOOP &&
           !cj_token_is(code[i].opcode, "bra"))
        i++;
    if (i == kernel->instruction_count || !cj_token_is(code[i].opcode, "bra") || !code[i].guard)
        return false;
    const bool jumps_back = jumps_to(&code[i], label->name);
    *loop = (cj_loop){.label = label->name,
                      .first = label->instruction,
                      .branch = i,
                      .end = i + 2 - jumps_back,
                      .goes_on = jumps_back != cj_token_is(code[i].guard - 1, "!")};
    return jumps_back || (loop->end <= kernel->instruction_count && !code[i + 1].guard &&
                          jumps_to(&code[i + 1], label->name));
}

/* What a loop writes has no guess after it. */
static void leave_loop(finder *f, const cj_loop *loop) {
    f->in_loop = false;
    for (uint32_t i = loop->first; i < loop->branch; i++) {
        const cj_operand written = written_by(&f->kernel->instructions[i]);
        run(f, &f->kernel->instructions[i], true);
        for (const cj_token *token = written.first; token < written.end; token++)
            if (token->kind == CJ_TOKEN_REGISTER)
                f->writes[token->index] = 0;
    }
}

cj_status cj_ptx_find_loops(cj_arena *arena, const cj_function *kernel, const uint32_t *targets,
                            const cj_placement *const *tables, cj_loop **loops, size_t *count) {
    const size_t registers = kernel->register_count;
    if (registers > MOST_REGISTERS)
        return CJ_OK;
    finder f = {arena,
                kernel,
                targets,
                tables,
                cj_arena_alloc(arena, registers, sizeof(cj_sum)),
                cj_arena_alloc(arena, registers, sizeof(cj_sum)),
                cj_arena_alloc(arena, registers, sizeof(bool)),
                cj_arena_alloc(arena, registers, sizeof(uint32_t)),
                false};
    if (!f.guesses || !f.sums || !f.is_set || !f.writes)
        return cj_fail_memory();
    uint32_t next = 0;
    for (const cj_label *label = kernel->labels; label < kernel->labels + kernel->label_count;
         label++) {
        cj_loop loop;
        bool suits = false;
        if (label->instruction < next || !find_extent(kernel, label, &loop))
            continue;
        for (; next < loop.first; next++)
            run(&f, &kernel->instructions[next], false);
        f.in_loop = true;
        CJ_TRY(examine(&f, &loop, &suits));
        leave_loop(&f, &loop);
        next = loop.end;
        if (suits && !(*loops = cj_arena_grow(arena, *loops, *count, sizeof loop)))
            return cj_fail_memory();
        if (suits)
            (*loops)[(*count)++] = loop;
    }
    return CJ_OK;
}
