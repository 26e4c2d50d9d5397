/* Writes the PTX of one module. */
#include "ptx/internal.h"

static void copy_tokens(cj_writer *w, const cj_token *first, const cj_token *end) {
    w->from = first->text;
    if (first < end)
        cj_copy_until(w, cj_end_of(end - 1));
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
    table.is_pointer = cj_is_pointer_to_global(placement);
    declare(out, ptx, &table, cj_space_of(table.is_pointer ? table.slot_home : table.home), "");
}

static void write_slots(cj_writer *w, size_t guard_bytes) {
    if (guard_bytes > 0)
        cj_text_printf(&w->out, ".visible .const .b8 " CJ_GUARD_NAME "[%zu];\n", guard_bytes);
    for (size_t i = 0; i < w->rewrite.count; i++) {
        const cj_placement *const slot = &w->rewrite.placements[i];
        if (slot->home == CJ_HOME_SHARED) {
            cj_ptx_write_declaration(&w->out, w->ptx, slot);
        } else if (slot->slot_home == CJ_HOME_CODE) {
            cj_text_add(&w->out, ".visible ");
            cj_ptx_write_declaration(&w->out, w->ptx, slot);
            cj_write_initialiser(&w->out, &slot->known);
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
static void write_params(cj_writer *w, const cj_function *function) {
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
}

static void write_signature(cj_writer *w, const cj_symbol *kernel) {
    cj_text_printf(&w->out, ".visible .entry %s(\n\t", kernel->name);
    if (w->rewrite.batched)
        cj_text_add(&w->out, CJ_BATCH_PARAMS);
    else
        write_params(w, &kernel->function);
    cj_text_add(&w->out, "\n)\n");
    w->from = kernel->function.header_end->text;
}

/* For a function's definition, and for its prototype too. */
static void add_shadow_params(cj_writer *w, const cj_item *item) {
    const char *const name = w->ptx->symbols[item->symbol].name;
    const cj_token *token = item->first;
    while (token + 1 < item->end && !cj_token_is(token, name))
        token++;
    if (token + 1 == item->end || !cj_token_is(token + 1, "("))
        return;
    cj_copy_until(w, cj_ptx_skip_parentheses(token + 1, item->end)[-1].text);
    cj_write_shadow_params(w, item->symbol);
}

/* Nothing else is linked in, so a sized constant that is only declared is defined here. */
static void write_constant(cj_writer *w, const cj_item *item) {
    const cj_placement *const placement = w->by_symbol[item->symbol];
    const cj_token *token = item->first;
    for (; token->kind != CJ_TOKEN_WORD; token++)
        if (cj_token_is(token, ".extern"))
            cj_replace(w, token, "");
        else if (cj_token_is(token, ".const"))
            cj_replace(w, token, cj_space_of(cj_home_of(placement)));
    cj_copy_until(w, cj_end_of(token));
    cj_text_add(&w->out, placement && placement->is_pointer ? CJ_INITIAL : "");
}

static bool is_dropped(const cj_writer *w, const cj_item *item) {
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

static void write_item(cj_writer *w, const cj_item *item) {
    w->from = item->first->text;
    if (item->symbol != CJ_NONE) {
        const cj_symbol *const symbol = &w->ptx->symbols[item->symbol];
        if (is_dropped(w, item))
            return;
        if (symbol->kind == CJ_SYMBOL_KERNEL && w->flow->roots[item->symbol])
            write_signature(w, symbol);
        if (symbol->kind == CJ_SYMBOL_FUNCTION && w->rewrite.checks)
            add_shadow_params(w, item);
        if (symbol->kind == CJ_SYMBOL_CONSTANT)
            write_constant(w, item);
        else if (symbol->function.body && item->first == symbol->first)
            cj_write_body(w, item->symbol);
    }
    cj_copy_until(w, cj_end_of(item->end - 1));
    cj_text_add(&w->out, "\n");
}

cj_status cj_ptx_write(cj_arena *arena, const cj_ptx *ptx, const cj_flow *flow,
                       const cj_rewrite *rewrite, cj_ptx_text *result) {
    const cj_placement *const placements = rewrite->placements;
    cj_writer w = {.out = {.arena = arena},
                   .ptx = ptx,
                   .flow = flow,
                   .rewrite = *rewrite,
                   .by_symbol =
                       cj_arena_alloc(arena, ptx->symbol_count, sizeof(const cj_placement *)),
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
    w.has_relay = rewrite->batched && cj_needs_relay(&w);
    cj_write_batch_globals(&w);
    if (rewrite->checks)
        cj_write_fault_prototype(&w.out);
    for (size_t i = 0; i < ptx->item_count; i++)
        write_item(&w, &ptx->items[i]);
    if (rewrite->checks)
        cj_write_fault_function(&w);
    if (rewrite->window_bytes > 0)
        cj_write_window_check(&w.out, rewrite->window_bytes);
    CJ_TRY(cj_text_finish(&w.out, &result->text));
    result->after_header = result->text + header_length;
    return CJ_OK;
}

cj_status cj_ptx_write_sized(cj_arena *arena, const cj_ptx *ptx, size_t guard_bytes, size_t bytes,
                             const char **text) {
    cj_writer w = {.out = {.arena = arena}, .ptx = ptx};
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
