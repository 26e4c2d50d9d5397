#include "ptx/worklist.h"

struct cj_register_use {
    uint32_t instruction;
    uint32_t next; /* of the same register, or 0 */
};

cj_status cj_worklist_init(cj_arena *arena, const cj_function *function, cj_worklist *list) {
    const size_t count = function->instruction_count;
    size_t operands = 0;
    for (size_t i = 0; i < count; i++)
        operands += (size_t)(function->instructions[i].end - function->instructions[i].operands);
    *list = (cj_worklist){.queue = cj_arena_alloc(arena, count, sizeof(uint32_t)),
                          .capacity = count,
                          .queued = cj_arena_alloc(arena, count, sizeof(bool)),
                          .first_use =
                              cj_arena_alloc(arena, function->register_count, sizeof(uint32_t)),
                          .uses = cj_arena_alloc(arena, operands + 1, sizeof *list->uses)};
    if (!list->queue || !list->queued || !list->first_use || !list->uses)
        return cj_fail_memory();
    for (uint32_t i = (uint32_t)count, used = 0; i-- > 0;) {
        const cj_instruction *const in = &function->instructions[i];
        for (const cj_token *token = in->operands; token < in->end; token++)
            if (token->kind == CJ_TOKEN_REGISTER) {
                list->uses[++used] = (struct cj_register_use){i, list->first_use[token->index]};
                list->first_use[token->index] = used;
            }
    }
    return CJ_OK;
}

static void add(cj_worklist *list, uint32_t instruction) {
    if (!list->queued[instruction])
        list->queue[(list->first + list->count++) % list->capacity] = instruction;
    list->queued[instruction] = true;
}

void cj_worklist_add_all(cj_worklist *list) {
    for (uint32_t i = 0; i < list->capacity; i++)
        add(list, i);
}

void cj_worklist_add_users(cj_worklist *list, uint32_t register_index) {
    for (uint32_t use = list->first_use[register_index]; use != 0; use = list->uses[use].next)
        add(list, list->uses[use].instruction);
}

uint32_t cj_worklist_take(cj_worklist *list) {
    if (list->count == 0)
        return CJ_NONE;
    const uint32_t instruction = list->queue[list->first];
    list->first = (list->first + 1) % list->capacity;
    list->count--;
    list->queued[instruction] = false;
    return instruction;
}
