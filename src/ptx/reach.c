/* The part of a module that a kernel needs, and the part that deals in functions' addresses. */
#include "ptx/internal.h"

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

static bool is_address_of_function(const cj_ptx *ptx, const cj_token *token) {
    return token->kind == CJ_TOKEN_SYMBOL && !token->called &&
           ptx->symbols[token->index].kind == CJ_SYMBOL_FUNCTION;
}

/* Adds to `reached` all that it leads to. Unless `whole`, that leaves out functions which are only
 * pointed to. */
static cj_status spread(cj_arena *arena, const cj_ptx *ptx, bool whole, bool *reached) {
    search s = {.pending = cj_arena_alloc(arena, ptx->symbol_count, sizeof(uint32_t))};
    s.reached = reached;
    if (!s.pending)
        return cj_fail_memory();
    for (uint32_t i = 0; i < ptx->symbol_count; i++)
        if (reached[i])
            s.pending[s.pending_count++] = i;
    /* What is passed on unread must still find the symbols that it names. */
    for (const cj_item *item = ptx->items; item < ptx->items + ptx->item_count; item++)
        for (const cj_token *token = item->first; item->symbol == CJ_NONE && token < item->end;
             token++)
            if (token->kind == CJ_TOKEN_SYMBOL)
                visit(&s, token->index);
    while (s.pending_count > 0) {
        const cj_symbol *const symbol = &ptx->symbols[s.pending[--s.pending_count]];
        for (const cj_token *token = symbol->first; token < symbol->end; token++)
            if (token->kind == CJ_TOKEN_SYMBOL && (whole || !is_address_of_function(ptx, token)))
                visit(&s, token->index);
    }
    return CJ_OK;
}

static cj_status reach(cj_arena *arena, const cj_ptx *ptx, uint32_t kernel, bool whole,
                       bool **reached) {
    *reached = cj_arena_alloc(arena, ptx->symbol_count, sizeof **reached);
    if (!*reached)
        return cj_fail_memory();
    (*reached)[kernel] = true;
    return spread(arena, ptx, whole, *reached);
}

cj_status cj_ptx_reach(cj_arena *arena, const cj_ptx *ptx, uint32_t kernel, bool **reached) {
    return reach(arena, ptx, kernel, true, reached);
}

cj_status cj_ptx_spread(cj_arena *arena, const cj_ptx *ptx, bool *reached) {
    return spread(arena, ptx, true, reached);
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
        /* One with no text was added since. */
        if (!reached[i] || !a->symbols[i].first)
            continue;
        const uint32_t twin = cj_ptx_find(b, a->symbols[i].name);
        if (twin == CJ_NONE || !cj_ptx_same_symbol(&a->symbols[i], &b->symbols[twin]))
            return false;
    }
    return true;
}

/* ---- Functions' addresses ---- */

/* Whether the symbol's code or initialiser takes one. If `taken` is not null, it marks those
 * functions. */
static bool takes_address(const cj_ptx *ptx, const cj_symbol *symbol, bool *taken) {
    bool takes = false;
    for (const cj_token *token = symbol->first; token < symbol->end; token++)
        if (is_address_of_function(ptx, token)) {
            takes = true;
            if (taken)
                taken[token->index] = true;
        }
    return takes;
}

typedef struct mention {
    uint32_t by, next; /* of the same symbol, or 0 */
} mention;

/* Lists for each symbol those that name it. */
static mention *list_mentions(cj_arena *arena, const cj_ptx *ptx, uint32_t *first) {
    mention *mentions = cj_arena_grow(arena, NULL, 0, sizeof *mentions);
    for (uint32_t i = 0, count = 1; mentions && i < ptx->symbol_count; i++)
        for (const cj_token *token = ptx->symbols[i].first; mentions && token < ptx->symbols[i].end;
             token++)
            if (token->kind == CJ_TOKEN_SYMBOL &&
                (mentions = cj_arena_grow(arena, mentions, count, sizeof *mentions))) {
                mentions[count] = (mention){i, first[token->index]};
                first[token->index] = count++;
            }
    return mentions;
}

/* Marks what takes an address, or if `or_calls` calls through one, and all that reaches those. */
static cj_status find_dealers(cj_arena *arena, const cj_ptx *ptx, bool or_calls, bool **found) {
    search s = {cj_arena_alloc(arena, ptx->symbol_count, sizeof(bool)),
                cj_arena_alloc(arena, ptx->symbol_count, sizeof(uint32_t)), 0};
    uint32_t *const first = cj_arena_alloc(arena, ptx->symbol_count, sizeof *first);
    if (!s.reached || !s.pending || !first)
        return cj_fail_memory();
    *found = s.reached;
    for (uint32_t i = 0; i < ptx->symbol_count; i++)
        if ((or_calls && ptx->symbols[i].function.calls_pointer) ||
            takes_address(ptx, &ptx->symbols[i], NULL))
            visit(&s, i);
    if (s.pending_count == 0)
        return CJ_OK;
    const mention *const mentions = list_mentions(arena, ptx, first);
    if (!mentions)
        return cj_fail_memory();
    while (s.pending_count > 0)
        for (uint32_t at = first[s.pending[--s.pending_count]]; at != 0; at = mentions[at].next)
            visit(&s, mentions[at].by);
    return CJ_OK;
}

cj_status cj_ptx_find_indirect(cj_arena *arena, const cj_ptx *ptx, bool **indirect) {
    return find_dealers(arena, ptx, true, indirect);
}

cj_status cj_ptx_borrows_addresses(cj_arena *arena, const cj_ptx *ptx, const bool *indirect,
                                   bool *borrows) {
    bool *takes = NULL;
    CJ_TRY(find_dealers(arena, ptx, false, &takes));
    *borrows = false;
    for (uint32_t i = 0; i < ptx->symbol_count; i++)
        *borrows |= ptx->symbols[i].kind == CJ_SYMBOL_KERNEL && indirect[i] && !takes[i];
    return CJ_OK;
}

cj_status cj_ptx_find_needs(cj_arena *arena, const cj_ptx *ptx, const bool *module, uint32_t kernel,
                            cj_needs *needs) {
    bool *run = NULL;
    bool *own = NULL;
    bool calls_pointer = false;
    bool takes = false;
    CJ_TRY(reach(arena, ptx, kernel, false, &run));
    for (uint32_t i = 0; i < ptx->symbol_count; i++) {
        calls_pointer |= run[i] && ptx->symbols[i].function.calls_pointer;
        takes |= run[i] && takes_address(ptx, &ptx->symbols[i], NULL);
    }
    *needs = (cj_needs){run, run};
    if (!calls_pointer)
        return CJ_OK;
    for (uint32_t i = 0; i < ptx->symbol_count; i++)
        if (module[i])
            (void)takes_address(ptx, &ptx->symbols[i], run);
    CJ_TRY(spread(arena, ptx, true, run));
    CJ_TRY(takes ? cj_ptx_reach(arena, ptx, kernel, &own) : CJ_OK);
    needs->expected = takes ? own : run;
    return CJ_OK;
}
