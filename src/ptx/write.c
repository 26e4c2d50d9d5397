/* Writes the PTX of one module. */
#include "ptx/internal.h"

/* Peeling adds no more to a kernel than this. Longer code is slow to assemble, and to fetch. */
enum { MOST_PEELED_INSTRUCTIONS = 16384 };

typedef struct writer {
    cj_text out;
    const cj_ptx *ptx;
    const cj_flow *flow;
    cj_rewrite rewrite;
    const cj_placement **by_symbol;
    const cj_placement *tied; /* that of any tied constant, or null */
    uint32_t *loaded_in; /* for each symbol, the function that last loaded its address, plus 1 */
    uint32_t function;   /* the one whose body is being written */
    const char *from;    /* in the input, the first byte that is not written yet */
} writer;

static const char *end_of(const cj_token *token) {
    return token->text + token->length;
}

static void copy_until(writer *w, const char *to) {
    cj_text_add_bytes(&w->out, w->from, (size_t)(to - w->from));
    w->from = to;
}

static void replace(writer *w, const cj_token *token, const char *text) {
    copy_until(w, token->text);
    cj_text_add(&w->out, text);
    w->from = end_of(token);
}

static void copy_tokens(writer *w, const cj_token *first, const cj_token *end) {
    w->from = first->text;
    if (first < end)
        copy_until(w, end_of(end - 1));
}

/* Where the variable itself lies. */
static cj_home home_of(const cj_placement *placement) {
    return placement ? placement->home : CJ_HOME_BANK;
}

static bool is_pointer_to_global(const cj_placement *placement) {
    return placement && placement->is_pointer && placement->home == CJ_HOME_GLOBAL;
}

static void declare(cj_text *out, const cj_ptx *ptx, const cj_placement *placement,
                    const char *space, const char *suffix) {
    const char *const name = ptx->symbols[placement->symbol].name;
    if (placement->is_pointer)
        cj_text_printf(out, "%s .u64 %s%s", space, name, suffix);
    else
        cj_text_printf(out, "%s .align %zu .b8 %s%s[%zu]", space, placement->alignment, name,
                       suffix, placement->bytes);
}

void cj_ptx_write_declaration(cj_text *out, const cj_ptx *ptx, const cj_placement *placement) {
    cj_placement table = *placement;
    table.is_pointer = is_pointer_to_global(placement);
    declare(out, ptx, &table, cj_space_of(table.is_pointer ? table.slot_home : table.home), "");
}

static void write_slots(writer *w, size_t guard_bytes) {
    if (guard_bytes > 0)
        cj_text_printf(&w->out, ".visible .const .b8 " CJ_GUARD_NAME "[%zu];\n", guard_bytes);
    for (size_t i = 0; i < w->rewrite.count; i++) {
        const cj_placement *const slot = &w->rewrite.placements[i];
        if (slot->home == CJ_HOME_SHARED) {
            cj_ptx_write_declaration(&w->out, w->ptx, slot);
        } else if (slot->slot_home == CJ_HOME_BANK || slot->relayed) {
            cj_text_add(&w->out, slot->relayed ? "" : ".visible ");
            declare(&w->out, w->ptx, slot, cj_slot_space(slot), "");
        } else {
            continue;
        }
        cj_text_add(&w->out, ";\n");
    }
}

/* A moved variable keeps its name as a parameter, unless shared memory has that name. */
static void write_signature(writer *w, const cj_symbol *kernel) {
    const cj_function *const function = &kernel->function;
    cj_text_printf(&w->out, ".visible .entry %s(\n\t", kernel->name);
    copy_tokens(w, function->params, function->params_end);
    const char *separator = function->params < function->params_end ? ",\n\t" : "";
    for (size_t i = 0; i < w->rewrite.count; i++) {
        const cj_placement *const slot = &w->rewrite.placements[i];
        const bool is_copied = slot->home == CJ_HOME_SHARED;
        if (slot->slot_home != CJ_HOME_PARAMS)
            continue;
        cj_text_add(&w->out, separator);
        declare(&w->out, w->ptx, slot, ".param", slot->relayed || is_copied ? CJ_INCOMING : "");
        if (is_copied && slot->bounded)
            cj_text_printf(&w->out, ",\n\t.param .u32 %s" CJ_COUNTED,
                           w->ptx->symbols[slot->symbol].name);
        separator = ",\n\t";
    }
    if (w->rewrite.window_bytes > 0)
        cj_text_printf(&w->out, ",\n\t.param .align 16 .b8 " CJ_WINDOW_NAME "[%zu]",
                       w->rewrite.window_bytes);
    cj_text_add(&w->out, "\n)\n");
    w->from = function->header_end->text;
}

static const cj_placement *placement_of(const writer *w, const cj_token *token) {
    return token->kind == CJ_TOKEN_SYMBOL ? w->by_symbol[token->index] : NULL;
}

static void write_prologue(writer *w) {
    const cj_symbol *const symbol = &w->ptx->symbols[w->function];
    const bool is_kernel = w->flow->roots[w->function];
    copy_until(w, end_of(symbol->function.body));
    if (is_kernel)
        cj_write_entry(&w->out, w->ptx, &w->rewrite);
    for (const cj_token *token = symbol->function.body; token < symbol->end; token++) {
        const cj_placement *const slot = placement_of(w, token);
        if (!slot || w->loaded_in[token->index] == w->function + 1)
            continue;
        w->loaded_in[token->index] = w->function + 1;
        cj_write_preparation(&w->out, w->ptx, slot, is_kernel);
    }
}

/* The non-coherent cache cannot be had with all of a load's options. */
static const char *global_space(const cj_instruction *in) {
    const bool plain = cj_token_is(in->opcode, "ld") && !cj_ptx_modifier(in, ".weak") &&
                       !cj_ptx_modifier(in, ".cv") && !cj_ptx_modifier(in, ".lu");
    return plain ? ".global.nc" : ".global";
}

static const char *new_space(const cj_instruction *in, const cj_placement *placement) {
    if (home_of(placement) == CJ_HOME_GLOBAL)
        return global_space(in);
    return placement && placement->relayed ? ".shared" : cj_space_of(home_of(placement));
}

/* Raw addresses are small, so a pointer that steps below its table may pass zero. It must still
 * compare as less. */
static void make_signed(writer *w, const cj_token *modifier) {
    static const char *const pairs[][2] = {{".u64", ".s64"}, {".u32", ".s32"}, {".lo", ".lt"},
                                           {".ls", ".le"},   {".hi", ".gt"},   {".hs", ".ge"}};
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
        if (cj_token_is(modifier, pairs[i][0]))
            replace(w, modifier, pairs[i][1]);
}

static void write_instruction(writer *w, const cj_instruction *in, uint32_t target) {
    for (const cj_token *token = in->opcode + 1; target != CJ_NONE && token < in->operands; token++)
        if (cj_token_among(in->opcode, " setp min max "))
            make_signed(w, token);
        else if (cj_token_is(token, ".const"))
            replace(w, token, new_space(in, target == CJ_TIED ? w->tied : w->by_symbol[target]));
    for (const cj_token *token = in->operands; token < in->end; token++)
        if (is_pointer_to_global(placement_of(w, token))) {
            replace(w, token, "");
            cj_text_printf(&w->out, CJ_BASE_REGISTER, token->index);
        }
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
static bool is_rerouted(const writer *w, uint32_t index, uint32_t target) {
    if (!w->rewrite.loads || !w->flow->roots[w->function] || target >= CJ_TIED)
        return false;
    const cj_placement *const table = w->by_symbol[target];
    const cj_spread spread = w->rewrite.loads[index];
    if (home_of(table) == CJ_HOME_PARAMS)
        return cj_ptx_has_window(w->ptx) && (table->bounded || spread != CJ_SPREAD_UNIFORM);
    return home_of(table) == CJ_HOME_BANK && spread == CJ_SPREAD_BY_WARP;
}

/* The register may point outside the table, so only the table's own address is converted. */
static void write_rerouted(writer *w, const cj_instruction *in, uint32_t target) {
    const cj_token *const address = address_register(in);
    const bool in_params = home_of(w->by_symbol[target]) == CJ_HOME_PARAMS;
    copy_until(w, cj_first_token(in)->text);
    cj_text_printf(&w->out,
                   "{ .reg .b64 %%cj_raw, %%cj_far; mov.u64 %%cj_raw, %s; cvta%s.u64 %%cj_far, "
                   "%%cj_raw; %ssub.s64 %%cj_far, %%cj_far, %%cj_raw; add.s64 %%cj_far, %%cj_far, "
                   "%.*s;\n\t",
                   w->ptx->symbols[target].name, in_params ? ".param" : ".const",
                   in_params ? "cvta.to.global.u64 %cj_far, %cj_far; " : "", (int)address->length,
                   address->text);
    replace(w, cj_ptx_modifier(in, ".const"), in_params ? global_space(in) : "");
    replace(w, address, "%cj_far");
    copy_until(w, end_of(in->end));
    cj_text_add(&w->out, " }");
}

/* ---- Bodies ---- */

static void write_statement(writer *w, uint32_t index) {
    const cj_instruction *const in = &w->ptx->symbols[w->function].function.instructions[index];
    const uint32_t target = w->flow->targets[w->function][index];
    if (is_rerouted(w, index, target) && address_register(in))
        write_rerouted(w, in, target);
    else
        write_instruction(w, in, target);
}

static void write_load_at(writer *w, const cj_instruction *in, uint32_t table, int64_t offset) {
    cj_operand o[CJ_MAX_OPERANDS];
    (void)cj_ptx_split(in, o);
    replace(w, cj_ptx_modifier(in, ".const"), ".param");
    copy_until(w, o[1].first->text);
    cj_text_printf(&w->out, "[%s+%d]", w->ptx->symbols[table].name, (int)offset);
    w->from = end_of(o[1].end - 1);
}

static void write_turn(void *user, const cj_loop *loop, const int64_t *offsets) {
    writer *const w = user;
    const cj_instruction *const code = w->ptx->symbols[w->function].function.instructions;
    w->from = end_of(loop->label + 1);
    for (uint32_t i = loop->first; i < loop->branch; i++) {
        uint32_t load = 0;
        while (load < loop->load_count && loop->loads[load].instruction != i)
            load++;
        if (offsets && load < loop->load_count && offsets[load] >= 0)
            write_load_at(w, &code[i], loop->loads[load].table->symbol, offsets[load]);
        else
            write_statement(w, i);
    }
    copy_until(w, cj_first_token(&code[loop->branch])->text);
    w->from = loop->label->text;
}

static bool has_peeled_table(const writer *w) {
    for (size_t i = 0; i < w->rewrite.count; i++)
        if (cj_is_peeled(&w->rewrite.placements[i]))
            return true;
    return false;
}

static void write_body(writer *w, uint32_t index) {
    const cj_function *const function = &w->ptx->symbols[index].function;
    cj_peeler peeler = {&w->out, w->ptx, MOST_PEELED_INSTRUCTIONS, write_turn, w};
    cj_loop *loops = NULL;
    size_t count = 0;
    w->function = index;
    if (w->flow->roots[index] && has_peeled_table(w))
        w->out.failed |= cj_ptx_find_loops(w->out.arena, function, w->flow->targets[index],
                                           w->by_symbol, &loops, &count) != CJ_OK;
    write_prologue(w);
    for (uint32_t i = 0, next = 0; i < function->instruction_count; i++) {
        if (next < count && i == loops[next].first) {
            copy_until(w, loops[next].label->text);
            cj_write_peeled(&peeler, function, &loops[next]);
        }
        write_statement(w, i);
        if (next < count && i + 1 == loops[next].end) {
            copy_until(w, end_of(function->instructions[i].end));
            cj_write_loop_end(&w->out, &loops[next++]);
        }
    }
}

/* Nothing else is linked in, so a sized constant that is only declared is defined here. */
static void write_constant(writer *w, const cj_item *item) {
    const cj_placement *const placement = w->by_symbol[item->symbol];
    const cj_token *token = item->first;
    for (; token->kind != CJ_TOKEN_WORD; token++)
        if (cj_token_is(token, ".extern"))
            replace(w, token, "");
        else if (cj_token_is(token, ".const"))
            replace(w, token, cj_space_of(home_of(placement)));
    copy_until(w, end_of(token));
    cj_text_add(&w->out, placement && placement->is_pointer ? CJ_INITIAL : "");
}

static bool is_dropped(const writer *w, const cj_item *item) {
    const cj_symbol *const symbol = &w->ptx->symbols[item->symbol];
    const cj_placement *const placement = w->by_symbol[item->symbol];
    if (!w->flow->reached[item->symbol] || (placement && placement->slot_home != CJ_HOME_GLOBAL &&
                                            !cj_has_initial_copy(w->ptx, placement)))
        return true;
    /* A kernel's prototype would lack the new parameters, and a constant is defined only once. */
    return item->first != symbol->first &&
           (symbol->kind == CJ_SYMBOL_KERNEL
                ? w->flow->roots[item->symbol]
                : symbol->kind == CJ_SYMBOL_CONSTANT && cj_token_is(item->first, ".extern"));
}

static void write_item(writer *w, const cj_item *item) {
    w->from = item->first->text;
    if (item->symbol != CJ_NONE) {
        const cj_symbol *const symbol = &w->ptx->symbols[item->symbol];
        if (is_dropped(w, item))
            return;
        if (symbol->kind == CJ_SYMBOL_KERNEL && w->flow->roots[item->symbol])
            write_signature(w, symbol);
        if (symbol->kind == CJ_SYMBOL_CONSTANT)
            write_constant(w, item);
        else if (symbol->function.body && item->first == symbol->first)
            write_body(w, item->symbol);
    }
    copy_until(w, end_of(item->end - 1));
    cj_text_add(&w->out, "\n");
}

cj_status cj_ptx_write(cj_arena *arena, const cj_ptx *ptx, const cj_flow *flow,
                       const cj_rewrite *rewrite, cj_ptx_text *result) {
    const cj_placement *const placements = rewrite->placements;
    writer w = {.out = {.arena = arena},
                .ptx = ptx,
                .flow = flow,
                .rewrite = *rewrite,
                .by_symbol = cj_arena_alloc(arena, ptx->symbol_count, sizeof(const cj_placement *)),
                .loaded_in = cj_arena_alloc(arena, ptx->symbol_count, sizeof(uint32_t))};
    if (!w.by_symbol || !w.loaded_in)
        return cj_fail_memory();
    for (size_t i = 0; i < rewrite->count; i++) {
        w.by_symbol[placements[i].symbol] = &placements[i];
        w.tied = flow->uses[placements[i].symbol].tied ? &placements[i] : w.tied;
    }

    copy_tokens(&w, ptx->tokens, ptx->header_end);
    cj_text_add(&w.out, "\n\n");
    const size_t header_length = w.out.length;
    write_slots(&w, rewrite->guard_bytes);
    for (size_t i = 0; i < ptx->item_count; i++)
        write_item(&w, &ptx->items[i]);
    if (rewrite->window_bytes > 0)
        cj_write_window_check(&w.out, rewrite->window_bytes);
    CJ_TRY(cj_text_finish(&w.out, &result->text));
    result->after_header = result->text + header_length;
    return CJ_OK;
}

cj_status cj_ptx_write_sized(cj_arena *arena, const cj_ptx *ptx, size_t guard_bytes, size_t bytes,
                             const char **text) {
    writer w = {.out = {.arena = arena}, .ptx = ptx};
    /* The linker refuses this target without the DWARF data, which is not kept. */
    const cj_token *debug = ptx->tokens;
    while (debug < ptx->header_end && !cj_token_is(debug, "debug"))
        debug++;
    copy_tokens(&w, ptx->tokens, debug < ptx->header_end ? debug - 1 : debug);
    cj_text_add(&w.out, "\n");
    if (debug + 1 < ptx->header_end)
        copy_tokens(&w, debug + 1, ptx->header_end);
    cj_text_add(&w.out, "\n");
    for (const cj_item *item = ptx->items; item < ptx->items + ptx->item_count; item++) {
        const cj_symbol *const symbol =
            item->symbol == CJ_NONE ? NULL : &ptx->symbols[item->symbol];
        if (!symbol || symbol->kind != CJ_SYMBOL_CONSTANT || !symbol->variable.unsized) {
            copy_tokens(&w, item->first, item->end);
        } else if (item->first == symbol->first) {
            write_slots(&w, guard_bytes);
            guard_bytes = 0;
            cj_text_printf(&w.out, ".visible .const .align %zu .b8 %s[%zu];",
                           cj_align_up(symbol->variable.alignment, 16), symbol->name, bytes);
        }
        cj_text_add(&w.out, "\n");
    }
    return cj_text_finish(&w.out, text);
}
