/* Writes the body of one function, with each load in the form that its table's home needs. */
#include "ptx/internal.h"

/* Peeling adds no more to a kernel than this. Longer code is slow to assemble, and to fetch. */
enum { MOST_PEELED_INSTRUCTIONS = 16384 };

static const cj_placement *placement_of(const cj_writer *w, const cj_token *token) {
    return token->kind == CJ_TOKEN_SYMBOL ? w->by_symbol[token->index] : NULL;
}

/* The non-coherent cache cannot be had with all of a load's options. */
static const char *global_space(const cj_instruction *in) {
    const bool plain = cj_token_is(in->opcode, "ld") && !cj_ptx_modifier(in, ".weak") &&
                       !cj_ptx_modifier(in, ".cv") && !cj_ptx_modifier(in, ".lu");
    return plain ? ".global.nc" : ".global";
}

static const char *new_space(const cj_instruction *in, const cj_placement *placement) {
    if (cj_home_of(placement) == CJ_HOME_GLOBAL)
        return global_space(in);
    return placement && placement->relayed ? ".shared" : cj_space_of(cj_home_of(placement));
}

/* Raw addresses are small, so a pointer that steps below its table may pass zero. It must still
 * compare as less. */
static void make_signed(cj_writer *w, const cj_token *modifier) {
    static const char *const pairs[][2] = {{".u64", ".s64"}, {".u32", ".s32"}, {".lo", ".lt"},
                                           {".ls", ".le"},   {".hi", ".gt"},   {".hs", ".ge"}};
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
        if (cj_token_is(modifier, pairs[i][0]))
            cj_replace(w, modifier, pairs[i][1]);
}

static const cj_placement *table_at(const cj_writer *w, uint32_t target) {
    return target == CJ_TIED ? w->tied : target == CJ_NONE ? NULL : w->by_symbol[target];
}

static void write_instruction(cj_writer *w, const cj_instruction *in, uint32_t target) {
    for (const cj_token *token = in->opcode + 1; token < in->operands; token++)
        if (target != CJ_NONE && cj_token_among(in->opcode, " setp min max "))
            make_signed(w, token);
        else if (target != CJ_NONE && cj_token_is(token, ".const"))
            cj_replace(w, token, new_space(in, table_at(w, target)));
        else if (w->rewrite.batched && cj_space_in_batch(w, in, token))
            cj_replace(w, token, cj_space_in_batch(w, in, token));
    for (const cj_token *token = in->operands; token < in->end; token++)
        if (cj_is_pointer_to_global(placement_of(w, token))) {
            cj_replace(w, token, "");
            cj_text_printf(&w->out, CJ_BASE_REGISTER, token->index);
        } else if (w->rewrite.batched) {
            cj_write_operand_in_batch(w, token);
        }
}

static void write_checked(cj_writer *w, const cj_instruction *in, uint32_t target) {
    const char *const space = cj_ptx_modifier(in, ".const")    ? new_space(in, table_at(w, target))
                              : cj_ptx_modifier(in, ".global") ? ".global"
                                                               : "";
    if (cj_write_before_checked(w, in, space))
        write_instruction(w, in, target);
    else
        w->from = cj_end_of(in->end);
    cj_write_after_checked(w, in);
}

/* ---- Loads from constant memory that go through the data cache instead ---- */

/* The register in the address of an ld.const, or null. */
static const cj_token *address_register(const cj_instruction *in) {
    cj_operand o[CJ_MAX_OPERANDS];
    return cj_token_is(in->opcode, "ld") && cj_ptx_modifier(in, ".const") &&
                   cj_ptx_split(in, o) >= 2 && o[1].first[1].kind == CJ_TOKEN_REGISTER
               ? &o[1].first[1]
               : NULL;
}

/* The constant cache serves one address at a time. It is also slow where each warp has its own, and
 * in a loop of unknown length. A table in the bank that has worse reads was put there on purpose.
 */
static bool is_rerouted(const cj_writer *w, uint32_t index, uint32_t target) {
    if (!w->rewrite.loads || !w->flow->roots[w->function] || target >= CJ_TIED ||
        w->flow->uses[target].unclear)
        return false;
    const cj_placement *const table = w->by_symbol[target];
    const cj_spread spread = w->rewrite.loads[index];
    if (cj_home_of(table) == CJ_HOME_PARAMS)
        return cj_ptx_has_window(w->ptx) && (table->bounded || spread != CJ_SPREAD_UNIFORM);
    return cj_home_of(table) == CJ_HOME_BANK && spread == CJ_SPREAD_BY_WARP;
}

/* A load's register may point outside its table, so only the table's own address is converted. The
 * base register gets the difference. */
static void prepare_rerouted(cj_writer *w) {
    const cj_function *const function = &w->ptx->symbols[w->function].function;
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        const uint32_t target = w->flow->targets[w->function][i];
        if (!is_rerouted(w, i, target) || w->loaded_in[target] == w->function + 1)
            continue;
        w->loaded_in[target] = w->function + 1;
        const bool in_params = cj_home_of(w->by_symbol[target]) == CJ_HOME_PARAMS;
        cj_text_printf(
            &w->out,
            "\n\t.reg .b64 " CJ_BASE_REGISTER ";\n\t{ .reg .b64 %%cj_raw, %%cj_far; "
            "mov.u64 %%cj_raw, %s; cvta%s.u64 %%cj_far, %%cj_raw;%s\n\tsub.s64 " CJ_BASE_REGISTER
            ", %%cj_far, %%cj_raw; }",
            target, w->ptx->symbols[target].name, in_params ? ".param" : ".const",
            in_params ? " cvta.to.global.u64 %cj_far, %cj_far;" : "", target);
    }
}

static void write_rerouted(cj_writer *w, const cj_instruction *in, uint32_t target) {
    const cj_token *const address = address_register(in);
    const bool in_params = cj_home_of(w->by_symbol[target]) == CJ_HOME_PARAMS;
    cj_copy_until(w, cj_first_token(in)->text);
    cj_text_printf(&w->out, "{ .reg .b64 %%cj_far; add.s64 %%cj_far, " CJ_BASE_REGISTER ", %.*s; ",
                   target, (int)address->length, address->text);
    cj_replace(w, cj_ptx_modifier(in, ".const"), in_params ? global_space(in) : "");
    cj_replace(w, address, "%cj_far");
    cj_copy_until(w, cj_end_of(in->end));
    cj_text_add(&w->out, " }");
}

/* ---- Bodies ---- */

static void write_prologue(cj_writer *w) {
    const cj_symbol *const symbol = &w->ptx->symbols[w->function];
    const bool is_kernel = w->flow->roots[w->function];
    cj_copy_until(w, cj_end_of(symbol->function.body));
    if (w->rewrite.batched)
        cj_write_item_prologue(w);
    if (w->rewrite.checks)
        cj_write_checks_prologue(w);
    if (is_kernel)
        cj_write_entry(&w->out, w->ptx, &w->rewrite);
    prepare_rerouted(w);
    for (const cj_token *token = symbol->function.body; token < symbol->end; token++) {
        const cj_placement *const slot = placement_of(w, token);
        if (!slot || w->loaded_in[token->index] == w->function + 1)
            continue;
        w->loaded_in[token->index] = w->function + 1;
        cj_write_preparation(&w->out, w->ptx, slot, is_kernel);
    }
}

/* Writes numbers in the place of a load, if all that it reads is known. */
static bool replace_load(cj_writer *w, const cj_instruction *in, const cj_load *load) {
    const cj_known *const known = &w->by_symbol[load->symbol]->known;
    if (!cj_knows_whole_load(known, in, load))
        return false;
    cj_copy_until(w, cj_first_token(in)->text);
    cj_write_known_lanes(&w->out, known, in, load);
    w->from = cj_end_of(in->end);
    return true;
}

static void write_statement(cj_writer *w, uint32_t index) {
    const cj_instruction *const in = &w->ptx->symbols[w->function].function.instructions[index];
    const uint32_t target = w->flow->targets[w->function][index];
    cj_load load;
    const cj_placement *const table =
        cj_ptx_direct_load(in, &load) ? w->by_symbol[load.symbol] : NULL;
    if (table && replace_load(w, in, &load))
        return;
    if (w->rewrite.checks)
        write_checked(w, in, target);
    else if (is_rerouted(w, index, target) && address_register(in))
        write_rerouted(w, in, target);
    else
        write_instruction(w, in, target);
    /* A vector may have fields that are known beside ones that are not. */
    if (table && table->known.mask) {
        cj_copy_until(w, cj_end_of(in->end));
        cj_write_known_lanes(&w->out, &table->known, in, &load);
    }
}

static void write_load_at(cj_writer *w, const cj_instruction *in, uint32_t table, int64_t offset) {
    cj_load load = cj_ptx_load_size(in);
    load.symbol = table;
    load.offset = (uint64_t)offset;
    if (replace_load(w, in, &load))
        return;
    cj_operand o[CJ_MAX_OPERANDS];
    (void)cj_ptx_split(in, o);
    cj_replace(w, cj_ptx_modifier(in, ".const"), cj_space_of(w->by_symbol[table]->home));
    cj_copy_until(w, o[1].first->text);
    cj_text_printf(&w->out, "[%s+%d]", w->ptx->symbols[table].name, (int)offset);
    w->from = cj_end_of(o[1].end - 1);
}

static void write_turn(void *user, const cj_loop *loop, const int64_t *offsets) {
    cj_writer *const w = user;
    const cj_instruction *const code = w->ptx->symbols[w->function].function.instructions;
    w->from = cj_end_of(loop->label + 1);
    for (uint32_t i = loop->first; i < loop->branch; i++) {
        uint32_t load = 0;
        while (load < loop->load_count && loop->loads[load].instruction != i)
            load++;
        if (load < loop->load_count && offsets[load] >= 0)
            write_load_at(w, &code[i], loop->loads[load].table->symbol, offsets[load]);
        else
            write_statement(w, i);
    }
    cj_copy_until(w, cj_first_token(&code[loop->branch])->text);
    w->from = loop->label->text;
}

/* Peeled loads name their table, so no register or parameter in the kernel may have its name. */
static bool may_peel(const cj_writer *w) {
    const cj_symbol *const kernel = &w->ptx->symbols[w->function];
    bool has_table = false;
    for (size_t i = 0; i < w->rewrite.count; i++) {
        const cj_placement *const table = &w->rewrite.placements[i];
        if (!cj_is_peeled(table))
            continue;
        has_table = true;
        for (const cj_token *token = kernel->function.body; token < kernel->end; token++)
            if (token->kind != CJ_TOKEN_SYMBOL &&
                cj_token_is(token, w->ptx->symbols[table->symbol].name))
                return false;
    }
    return has_table;
}

void cj_write_body(cj_writer *w, uint32_t index) {
    const cj_function *const function = &w->ptx->symbols[index].function;
    cj_peeler peeler = {&w->out, w->ptx, MOST_PEELED_INSTRUCTIONS, write_turn, w};
    cj_loop *loops = NULL;
    size_t count = 0;
    w->function = index;
    if (w->flow->roots[index] && may_peel(w))
        w->out.failed |= cj_ptx_find_loops(w->out.arena, function, w->flow->targets[index],
                                           w->by_symbol, &loops, &count) != CJ_OK;
    write_prologue(w);
    for (uint32_t i = 0, next = 0; i < function->instruction_count && !w->out.failed; i++) {
        if (next < count && i == loops[next].first) {
            cj_copy_until(w, loops[next].label->text);
            cj_write_peeled(&peeler, function, &loops[next]);
        }
        write_statement(w, i);
        if (next < count && i + 1 == loops[next].end) {
            cj_copy_until(w, cj_end_of(function->instructions[i].end));
            cj_write_loop_end(&w->out, &loops[next++]);
        }
    }
}
