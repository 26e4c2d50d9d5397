#include "ptx/lines.h"

/* The string that `.file NUMBER` gives, with its quotes, or null. */
static const cj_token *file_name(const cj_ptx *ptx, const cj_token *number) {
    const uint32_t item = cj_map_find(&ptx->files, number->text, number->length);
    const cj_token *const name = item == CJ_NONE ? NULL : ptx->items[item].first + 2;
    return name && name->kind == CJ_TOKEN_STRING && name->length >= 2 ? name : NULL;
}

/* `numbers` are a file's and a line's. */
static bool read_place(const cj_ptx *ptx, const cj_token *numbers, const char *hidden,
                       const cj_token **name, uint64_t *line) {
    *name = file_name(ptx, numbers);
    const size_t length = strlen(hidden);
    return *name && cj_token_bits(numbers + 1, line) && *line > 0 &&
           ((*name)->length <= length ||
            memcmp((*name)->text + (*name)->length - 1 - length, hidden, length) != 0);
}

cj_status cj_ptx_source_line(cj_arena *arena, const cj_ptx *ptx, const cj_instruction *instruction,
                             const char *hidden, cj_source_line *place) {
    *place = (cj_source_line){0};
    if (ptx->files.count == 0)
        return CJ_OK;
    /* A chain of inlined calls is written from the outside in. */
    const cj_token *caller = NULL;
    for (const cj_token *token = instruction->opcode;
         token > ptx->tokens && !cj_token_is(token, ".entry") && !cj_token_is(token, ".func");
         token--) {
        caller = cj_token_is(token, "inlined_at") ? token : caller;
        if (!cj_token_is(token, ".loc"))
            continue;
        const cj_token *name = NULL;
        if (read_place(ptx, token + 1, hidden, &name, &place->line) ||
            (caller && read_place(ptx, caller + 1, hidden, &name, &place->line))) {
            place->file = cj_arena_string(arena, name->text + 1, name->length - 2);
            return place->file ? CJ_OK : cj_fail_memory();
        }
        caller = NULL;
    }
    place->line = 0;
    return CJ_OK;
}
