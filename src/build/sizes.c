#include "build/sizes.h"

#include "build/variables.h"

/* A trace holds the address of its array, and then those of its sizes. PTX that a user wrote may
 * have anything under such a name. */
static void read_trace(const cj_ptx *ptx, const cj_symbol *trace, cj_size_symbol *sizes) {
    cj_size_symbol size = {CJ_NONE, cj_is_row_trace(trace) ? CJ_SIZE_ROWS : CJ_SIZE_LENGTH};
    for (const cj_token *token = trace->variable.initialiser; token && token < trace->end;
         token++) {
        if (token->kind != CJ_TOKEN_SYMBOL)
            continue;
        const cj_symbol *const symbol = &ptx->symbols[token->index];
        if (symbol->kind != CJ_SYMBOL_CONSTANT ||
            (size.array != CJ_NONE && symbol->variable.bytes != sizeof(uint32_t)))
            return;
        if (size.array == CJ_NONE) {
            size.array = token->index;
        } else {
            sizes[token->index] = size;
            size.kind = CJ_SIZE_OFFSETS;
        }
    }
}

cj_status cj_find_sizes(cj_arena *arena, const cj_ptx *ptx, cj_size_symbol **sizes) {
    *sizes = cj_arena_alloc(arena, ptx->symbol_count, sizeof **sizes);
    if (!*sizes)
        return cj_fail_memory();
    for (uint32_t i = 0; i < ptx->symbol_count; i++)
        (*sizes)[i].array = CJ_NONE;
    for (uint32_t i = 0; i < ptx->symbol_count; i++)
        if (cj_is_length_trace(&ptx->symbols[i]))
            read_trace(ptx, &ptx->symbols[i], *sizes);
    return CJ_OK;
}
