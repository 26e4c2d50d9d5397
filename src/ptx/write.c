/* Writes the PTX of one module. */
#include "ptx/internal.h"

/* Holds the address of the symbol with this index. */
#define BASE_REGISTER "%%cj_base_%u"
/* These follow a symbol's name: for the parameter that is relayed to it, and for the copy that has
 * its initial value. */
#define RELAYED "$in"
#define INITIAL "$initial"

typedef struct writer {
    cj_text out;
    const cj_ptx *ptx;
    const cj_flow *flow;
    const cj_placement *placements;
    size_t count;
    const cj_placement **by_symbol;
    const cj_placement *tied; /* that of any tied constant, or null */
    uint32_t *loaded_in; /* for each symbol, the function that last loaded its address, plus 1 */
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

static const char *space_of(cj_home home) {
    static const char *const spaces[] = {
        [CJ_HOME_BANK] = ".const", [CJ_HOME_PARAMS] = ".param", [CJ_HOME_GLOBAL] = ".global"};
    return spaces[home];
}

/* Where the variable itself lies. */
static cj_home home_of(const cj_placement *placement) {
    return placement ? placement->home : CJ_HOME_BANK;
}

static const char *slot_space(const cj_placement *placement) {
    return placement->relayed ? ".shared" : space_of(placement->slot_home);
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
    declare(out, ptx, placement, space_of(placement->slot_home), "");
}

static void write_slots(writer *w, size_t guard_bytes) {
    if (guard_bytes > 0)
        cj_text_printf(&w->out, ".visible .const .b8 " CJ_GUARD_NAME "[%zu];\n", guard_bytes);
    for (const cj_placement *slot = w->placements; slot < w->placements + w->count; slot++) {
        if (slot->slot_home != CJ_HOME_BANK && !slot->relayed)
            continue;
        cj_text_add(&w->out, slot->relayed ? "" : ".visible ");
        declare(&w->out, w->ptx, slot, slot_space(slot), "");
        cj_text_add(&w->out, ";\n");
    }
}

/* A moved variable keeps its name as a parameter. */
static void write_signature(writer *w, const cj_symbol *kernel) {
    const cj_function *const function = &kernel->function;
    cj_text_printf(&w->out, ".visible .entry %s(\n\t", kernel->name);
    copy_tokens(w, function->params, function->params_end);
    const char *separator = function->params < function->params_end ? ",\n\t" : "";
    for (const cj_placement *slot = w->placements; slot < w->placements + w->count; slot++) {
        if (slot->slot_home != CJ_HOME_PARAMS)
            continue;
        cj_text_add(&w->out, separator);
        declare(&w->out, w->ptx, slot, ".param", slot->relayed ? RELAYED : "");
        separator = ",\n\t";
    }
    cj_text_add(&w->out, "\n)\n");
    w->from = function->header_end->text;
}

/* Every thread writes the same bytes before it reads them, so no barrier is needed. */
static void relay(writer *w) {
    for (const cj_placement *slot = w->placements; slot < w->placements + w->count; slot++) {
        const char *const name = w->ptx->symbols[slot->symbol].name;
        const char *const type = slot->is_pointer ? ".b64" : ".b32";
        if (slot->relayed)
            cj_text_printf(&w->out,
                           "\n\t{ .reg %s %%cj_word; ld.param%s %%cj_word, [%s" RELAYED
                           "]; st.volatile.shared%s [%s], %%cj_word; }",
                           type, type, name, type, name);
    }
}

static const cj_placement *placement_of(const writer *w, const cj_token *token) {
    return token->kind == CJ_TOKEN_SYMBOL ? w->by_symbol[token->index] : NULL;
}

static bool has_initial_copy(const writer *w, const cj_placement *placement) {
    return placement->optional && placement->is_pointer &&
           !w->ptx->symbols[placement->symbol].variable.unsized;
}

/* A register then stands wherever the name did. The assembler moves its load to where it is used.
 */
static void load_base(writer *w, const cj_placement *slot) {
    const uint32_t i = slot->symbol;
    const char *const name = w->ptx->symbols[i].name;
    cj_text_printf(&w->out, "\n\t.reg .b64 " BASE_REGISTER ";\n\tld%s.u64 " BASE_REGISTER ", [%s];",
                   i, slot_space(slot), i, name);
    if (has_initial_copy(w, slot))
        cj_text_printf(&w->out,
                       "\n\t{ .reg .pred %%cj_absent; setp.eq.s64 %%cj_absent, " BASE_REGISTER
                       ", -1; @%%cj_absent cvta.global.u64 " BASE_REGISTER ", %s" INITIAL "; }",
                       i, i, name);
    cj_text_printf(&w->out, "\n\tcvta.to.global.u64 " BASE_REGISTER ", " BASE_REGISTER ";", i, i);
}

static void trap_if_absent(writer *w, const cj_placement *size) {
    cj_text_printf(&w->out,
                   "\n\t{ .reg .b32 %%cj_word; .reg .pred %%cj_absent; ld%s.b32 %%cj_word, [%s]; "
                   "setp.eq.s32 %%cj_absent, %%cj_word, -1; @%%cj_absent trap; }",
                   slot_space(size), w->ptx->symbols[size->symbol].name);
}

static void write_prologue(writer *w, uint32_t function) {
    const cj_symbol *const symbol = &w->ptx->symbols[function];
    copy_until(w, end_of(symbol->function.body));
    if (w->flow->roots[function])
        relay(w);
    for (const cj_token *token = symbol->function.body; token < symbol->end; token++) {
        const cj_placement *const slot = placement_of(w, token);
        if (!slot || w->loaded_in[token->index] == function + 1)
            continue;
        w->loaded_in[token->index] = function + 1;
        if (slot->is_pointer)
            load_base(w, slot);
        else if (slot->optional && !w->flow->roots[function])
            trap_if_absent(w, slot);
    }
}

/* The non-coherent cache cannot be had with all of a load's options. */
static const char *new_space(const cj_instruction *in, const cj_placement *placement) {
    if (home_of(placement) != CJ_HOME_GLOBAL)
        return placement ? slot_space(placement) : ".const";
    const bool plain = cj_token_is(in->opcode, "ld") && !cj_ptx_modifier(in, ".weak") &&
                       !cj_ptx_modifier(in, ".cv") && !cj_ptx_modifier(in, ".lu");
    return plain ? ".global.nc" : ".global";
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
        if (placement_of(w, token) && placement_of(w, token)->is_pointer) {
            replace(w, token, "");
            cj_text_printf(&w->out, BASE_REGISTER, token->index);
        }
}

static void write_body(writer *w, uint32_t index) {
    const cj_function *const function = &w->ptx->symbols[index].function;
    write_prologue(w, index);
    for (size_t i = 0; i < function->instruction_count; i++)
        write_instruction(w, &function->instructions[i], w->flow->targets[index][i]);
}

/* Nothing else is linked in, so a sized constant that is only declared is defined here. */
static void write_constant(writer *w, const cj_item *item) {
    const cj_placement *const placement = w->by_symbol[item->symbol];
    const cj_token *token = item->first;
    for (; token->kind != CJ_TOKEN_WORD; token++)
        if (cj_token_is(token, ".extern"))
            replace(w, token, "");
        else if (cj_token_is(token, ".const"))
            replace(w, token, space_of(home_of(placement)));
    copy_until(w, end_of(token));
    cj_text_add(&w->out, placement && placement->is_pointer ? INITIAL : "");
}

static bool is_dropped(const writer *w, const cj_item *item) {
    const cj_symbol *const symbol = &w->ptx->symbols[item->symbol];
    const cj_placement *const placement = w->by_symbol[item->symbol];
    if (!w->flow->reached[item->symbol] ||
        (placement && placement->slot_home != CJ_HOME_GLOBAL && !has_initial_copy(w, placement)))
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
                       const cj_placement *placements, size_t count, size_t guard_bytes,
                       cj_ptx_text *result) {
    writer w = {.out = {.arena = arena},
                .ptx = ptx,
                .flow = flow,
                .placements = placements,
                .count = count,
                .by_symbol = cj_arena_alloc(arena, ptx->symbol_count, sizeof(const cj_placement *)),
                .loaded_in = cj_arena_alloc(arena, ptx->symbol_count, sizeof(uint32_t))};
    if (!w.by_symbol || !w.loaded_in)
        return cj_fail_memory();
    for (size_t i = 0; i < count; i++) {
        w.by_symbol[placements[i].symbol] = &placements[i];
        w.tied = flow->uses[placements[i].symbol].tied ? &placements[i] : w.tied;
    }

    copy_tokens(&w, ptx->tokens, ptx->header_end);
    cj_text_add(&w.out, "\n\n");
    const size_t header_length = w.out.length;
    write_slots(&w, guard_bytes);
    for (size_t i = 0; i < ptx->item_count; i++)
        write_item(&w, &ptx->items[i]);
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
