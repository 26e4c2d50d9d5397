#include "ptx/reach.h"

typedef struct search {
    bool *reached;
    uint32_t *pending;
    size_t pending_count;
} search;

static void visit(search *s, uint32_t symbol) {
    if (!s->reached[symbol])
        s->pending[s->pending_count++] = symbol;
    s->reached[symbol] = true;
}

static void visit_range(search *s, const cj_token *token, const cj_token *end) {
    for (; token < end; token++)
        if (token->kind == CJ_TOKEN_SYMBOL)
            visit(s, token->index);
}

cj_status cj_ptx_reach(cj_arena *arena, const cj_ptx *ptx, uint32_t kernel, bool **reached) {
    search s = {cj_arena_alloc(arena, ptx->symbol_count, sizeof(bool)),
                cj_arena_alloc(arena, ptx->symbol_count, sizeof(uint32_t)), 0};
    if (!s.reached || !s.pending)
        return cj_fail_memory();
    visit(&s, kernel);
    /* What is passed on unread must still find the symbols that it names. */
    for (size_t i = 0; i < ptx->item_count; i++)
        if (ptx->items[i].symbol == CJ_NONE)
            visit_range(&s, ptx->items[i].first, ptx->items[i].end);
    while (s.pending_count > 0) {
        const cj_symbol *const symbol = &ptx->symbols[s.pending[--s.pending_count]];
        visit_range(&s, symbol->first, symbol->end);
    }
    *reached = s.reached;
    return CJ_OK;
}

bool cj_ptx_same_symbol(const cj_symbol *a, const cj_symbol *b) {
    if (a->end - a->first != b->end - b->first)
        return false;
    for (const cj_token *x = a->first, *y = b->first; x < a->end; x++, y++)
        if (x->length != y->length || memcmp(x->text, y->text, x->length) != 0)
            return false;
    return true;
}

bool cj_ptx_same_reach(const cj_ptx *a, const bool *reached, const cj_ptx *b) {
    /* One direction is enough: equal definitions reach the same names. */
    for (uint32_t i = 0; i < a->symbol_count; i++) {
        if (!reached[i])
            continue;
        const uint32_t twin = cj_ptx_find(b, a->symbols[i].name);
        if (twin == CJ_NONE || !cj_ptx_same_symbol(&a->symbols[i], &b->symbols[twin]))
            return false;
    }
    return true;
}
