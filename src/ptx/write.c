#include "ptx/write.h"

typedef struct writer {
    cj_text out;
    const cj_ptx *ptx;
    const cj_flow *flow;
    const cj_placement *placements;
    size_t count;
    const cj_placement **by_symbol;
} writer;

static const char *end_of(const cj_token *token) {
    return token->text + token->length;
}

static void copy(writer *w, const char *from, const char *to) {
    cj_text_add_bytes(&w->out, from, (size_t)(to - from));
}

static void copy_tokens(writer *w, const cj_token *first, const cj_token *end) {
    if (first < end)
        copy(w, first->text, end_of(end - 1));
}

void cj_ptx_write_declaration(cj_text *out, const cj_ptx *ptx, const cj_placement *placement) {
    cj_text_printf(out, "%s .align %zu .b8 %s[%zu]", placement->in_params ? ".param" : ".const",
                   placement->alignment, ptx->symbols[placement->symbol].name, placement->bytes);
}

static void write_bank(writer *w) {
    for (size_t i = 0; i < w->count; i++) {
        if (w->placements[i].in_params)
            continue;
        cj_text_add(&w->out, ".visible ");
        cj_ptx_write_declaration(&w->out, w->ptx, &w->placements[i]);
        cj_text_add(&w->out, ";\n");
    }
}

/* A moved constant keeps its name as a parameter, so only the state space of its loads changes. */
static void write_signature(writer *w, const cj_symbol *kernel) {
    const cj_function *const function = &kernel->function;
    cj_text_printf(&w->out, ".visible .entry %s(\n\t", kernel->name);
    copy_tokens(w, function->params, function->params_end);
    const char *separator = function->params < function->params_end ? ",\n\t" : "";
    for (size_t i = 0; i < w->count; i++) {
        if (!w->placements[i].in_params)
            continue;
        cj_text_add(&w->out, separator);
        cj_ptx_write_declaration(&w->out, w->ptx, &w->placements[i]);
        separator = ",\n\t";
    }
    cj_text_add(&w->out, "\n)\n");
}

static void write_kernel(writer *w, const cj_symbol *kernel) {
    write_signature(w, kernel);
    const char *from = kernel->function.header_end->text;
    for (size_t i = 0; i < kernel->function.instruction_count; i++) {
        const uint32_t loaded = w->flow->loads[i];
        if (loaded == CJ_NONE || !w->by_symbol[loaded] || !w->by_symbol[loaded]->in_params)
            continue;
        const cj_token *const space = cj_ptx_constant_load(&kernel->function.instructions[i]);
        copy(w, from, space->text);
        cj_text_add(&w->out, ".param");
        from = end_of(space);
    }
    copy(w, from, end_of(kernel->end - 1));
}

static void write_item(writer *w, const cj_item *item, uint32_t kernel) {
    if (item->symbol == kernel) {
        /* A prototype would lack the new parameters. */
        if (item->first != w->ptx->symbols[kernel].first)
            return;
        write_kernel(w, &w->ptx->symbols[kernel]);
    } else if (item->symbol == CJ_NONE ||
               (w->flow->reached[item->symbol] && !w->by_symbol[item->symbol])) {
        /* Nothing else is linked in, so a sized constant that is only declared is defined here. */
        const bool defines = item->symbol != CJ_NONE &&
                             w->ptx->symbols[item->symbol].kind == CJ_SYMBOL_CONSTANT &&
                             cj_token_is(item->first, ".extern");
        if (defines && item->first != w->ptx->symbols[item->symbol].first)
            return;
        copy_tokens(w, item->first + defines, item->end);
    } else {
        return;
    }
    cj_text_add(&w->out, "\n");
}

cj_status cj_ptx_write(cj_arena *arena, const cj_ptx *ptx, uint32_t kernel, const cj_flow *flow,
                       const cj_placement *placements, size_t count, cj_ptx_text *result) {
    writer w = {{.arena = arena},
                ptx,
                flow,
                placements,
                count,
                cj_arena_alloc(arena, ptx->symbol_count, sizeof(const cj_placement *))};
    if (!w.by_symbol)
        return cj_fail_memory();
    for (size_t i = 0; i < count; i++)
        w.by_symbol[placements[i].symbol] = &placements[i];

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
