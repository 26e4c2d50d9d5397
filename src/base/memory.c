/* Arenas. */
#include <stdlib.h>

#include "base/base.h"

/* One block for each allocation lets memory checkers see overruns. */
struct cj_arena_block {
    struct cj_arena_block *next;
    max_align_t data[];
};

void *cj_arena_alloc(cj_arena *arena, size_t count, size_t size) {
    if (size != 0 && count > (SIZE_MAX - sizeof(struct cj_arena_block)) / size)
        return NULL;
    struct cj_arena_block *const block = calloc(1, sizeof *block + count * size);
    if (!block)
        return NULL;
    block->next = arena->blocks;
    arena->blocks = block;
    return block->data;
}

char *cj_arena_string(cj_arena *arena, const char *text, size_t length) {
    char *const copy = cj_arena_alloc(arena, length + 1, 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

void *cj_arena_grow(cj_arena *arena, void *items, size_t count, size_t size) {
    enum { FIRST_CAPACITY = 16 };
    if (count == 0)
        return items ? items : cj_arena_alloc(arena, FIRST_CAPACITY, size);
    /* Capacities are powers of two, so the count tells when the array is full. */
    if (count < FIRST_CAPACITY || (count & (count - 1)) != 0)
        return items;
    void *const larger = cj_arena_alloc(arena, 2 * count, size);
    return larger ? memcpy(larger, items, count * size) : NULL;
}

void cj_arena_adopt(cj_arena *arena, cj_arena *other) {
    struct cj_arena_block **end = &arena->blocks;
    while (*end)
        end = &(*end)->next;
    *end = other->blocks;
    other->blocks = NULL;
}

void cj_arena_free(cj_arena *arena) {
    while (arena->blocks) {
        struct cj_arena_block *const next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
}

cj_status cj_strings_add(cj_arena *arena, cj_strings *list, const char *string) {
    const char **const items =
        string ? cj_arena_grow(arena, list->items, list->count, sizeof *items) : NULL;
    if (!items)
        return cj_fail_memory();
    list->items = items;
    items[list->count++] = string;
    return CJ_OK;
}
