/* Writes the PTX of one variant. */
#include "ptx/internal.h"

/* Holds the address of the symbol with this index. */
#define BASE_REGISTER "%%cj_base_%u"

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

void cj_ptx_write_declaration(cj_text *out, const cj_ptx *ptx, const cj_placement *placement) {
    const char *const name = ptx->symbols[placement->symbol].name;
    if (placement->is_pointer)
        cj_text_printf(out, "%s .u64 %s", space_of(placement->slot_home), name);
    else
        cj_text_printf(out, "%s .align %zu .b8 %s[%zu]", space_of(placement->slot_home),
                       placement->alignment, name, placement->bytes);
}

static void write_bank(writer *w) {
    for (size_t i = 0; i < w->count; i++) {
        if (w->placements[i].slot_home != CJ_HOME_BANK)
            continue;
        cj_text_add(&w->out, ".visible ");
        cj_ptx_write_declaration(&w->out, w->ptx, &w->placements[i]);
        cj_text_add(&w->out, ";\n");
    }
}

/* A moved variable keeps its name as a parameter. */
static void write_signature(writer *w, const cj_symbol *kernel) {
    const cj_function *const function = &kernel->function;
    cj_text_printf(&w->out, ".visible .entry %s(\n\t", kernel->name);
    copy_tokens(w, function->params, function->params_end);
    const char *separator = function->params < function->params_end ? ",\n\t" : "";
    for (size_t i = 0; i < w->count; i++) {
        if (w->placements[i].slot_home != CJ_HOME_PARAMS)
            continue;
        cj_text_add(&w->out, separator);
        cj_ptx_write_declaration(&w->out, w->ptx, &w->placements[i]);
        separator = ",\n\t";
    }
    cj_text_add(&w->out, "\n)\n");
    w->from = function->header_end->text;
}

static bool is_pointer(const writer *w, const cj_token *token) {
    return token->kind == CJ_TOKEN_SYMBOL && w->by_symbol[token->index] &&
           w->by_symbol[token->index]->is_pointer;
}

/* A register then stands wherever the name did. The assembler moves its load to where it is used.
 */
static void load_bases(writer *w, uint32_t function) {
    const cj_symbol *const symbol = &w->ptx->symbols[function];
    copy_until(w, end_of(symbol->function.body));
    for (const cj_token *token = symbol->function.body; token < symbol->end; token++) {
        if (!is_pointer(w, token) || w->loaded_in[token->index] == function + 1)
            continue;
        const uint32_t i = token->index;
        w->loaded_in[i] = function + 1;
        cj_text_printf(&w->out,
                       "\n\t.reg .b64 " BASE_REGISTER ";\n\tld%s.u64 " BASE_REGISTER
                       ", [%s];\n\tcvta.to.global.u64 " BASE_REGISTER ", " BASE_REGISTER ";",
                       i, space_of(w->by_symbol[i]->slot_home), i, w->ptx->symbols[i].name, i, i);
    }
}

static void write_instruction(writer *w, const cj_instruction *in, uint32_t target) {
    const cj_token *const space = target == CJ_NONE ? NULL : cj_ptx_modifier(in, ".const");
    if (space) {
        const cj_home home = home_of(target == CJ_TIED ? w->tied : w->by_symbol[target]);
        const bool read_only = home == CJ_HOME_GLOBAL && cj_token_is(in->opcode, "ld");
        replace(w, space, read_only ? ".global.nc" : space_of(home));
    }
    for (const cj_token *token = in->operands; token < in->end; token++)
        if (is_pointer(w, token)) {
            replace(w, token, "");
            cj_text_printf(&w->out, BASE_REGISTER, token->index);
        }
}

static void write_body(writer *w, uint32_t index) {
    const cj_function *const function = &w->ptx->symbols[index].function;
    load_bases(w, index);
    for (size_t i = 0; i < function->instruction_count; i++)
        write_instruction(w, &function->instructions[i], w->flow->targets[index][i]);
}

/* Nothing else is linked in, so a sized constant that is only declared is defined here. */
static void write_constant(writer *w, const cj_item *item) {
    for (const cj_token *token = item->first; token->kind != CJ_TOKEN_WORD; token++)
        if (cj_token_is(token, ".extern"))
            replace(w, token, "");
        else if (cj_token_is(token, ".const"))
            replace(w, token, space_of(home_of(w->by_symbol[item->symbol])));
}

static bool is_dropped(const writer *w, const cj_item *item, uint32_t kernel) {
    const cj_symbol *const symbol = &w->ptx->symbols[item->symbol];
    const cj_placement *const placement = w->by_symbol[item->symbol];
    if (!w->flow->reached[item->symbol] || (placement && placement->slot_home != CJ_HOME_GLOBAL))
        return true;
    /* The kernel's prototype would lack the new parameters, and a constant is defined only once. */
    return item->first != symbol->first &&
           (item->symbol == kernel ||
            (symbol->kind == CJ_SYMBOL_CONSTANT && cj_token_is(item->first, ".extern")));
}

static void write_item(writer *w, const cj_item *item, uint32_t kernel) {
    w->from = item->first->text;
    if (item->symbol != CJ_NONE) {
        const cj_symbol *const symbol = &w->ptx->symbols[item->symbol];
        if (is_dropped(w, item, kernel))
            return;
        if (item->symbol == kernel)
            write_signature(w, symbol);
        if (symbol->kind == CJ_SYMBOL_CONSTANT)
            write_constant(w, item);
        else if (symbol->function.body && item->first == symbol->first)
            write_body(w, item->symbol);
    }
    copy_until(w, end_of(item->end - 1));
    cj_text_add(&w->out, "\n");
}

cj_status cj_ptx_write(cj_arena *arena, const cj_ptx *ptx, uint32_t kernel, const cj_flow *flow,
                       const cj_placement *placements, size_t count, cj_ptx_text *result) {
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
    write_bank(&w);
    for (size_t i = 0; i < ptx->item_count; i++)
        write_item(&w, &ptx->items[i], kernel);
    CJ_TRY(cj_text_finish(&w.out, &result->text));
    result->after_header = result->text + header_length;
    return CJ_OK;
}
