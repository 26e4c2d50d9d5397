/* Memory that is freed all at once. */
#ifndef CJ_BASE_ARENA_H
#define CJ_BASE_ARENA_H

#include <stddef.h>

/* Zero is an empty arena. */
typedef struct cj_arena {
    struct cj_arena_block *blocks;
} cj_arena;

/* Each returns null only when memory runs out. New memory is zeroed, and aligned for any type. */
void *cj_arena_alloc(cj_arena *arena, size_t count, size_t size);
char *cj_arena_string(cj_arena *arena, const char *text, size_t length);
/* Returns `items`, which holds `count` elements, or a copy with room for one more. The array must
 * have grown by this function alone, from null. */
void *cj_arena_grow(cj_arena *arena, void *items, size_t count, size_t size);

/* Moves all of `other` into `arena`. */
void cj_arena_adopt(cj_arena *arena, cj_arena *other);
void cj_arena_free(cj_arena *arena);

/* `alignment` is a power of two. */
static inline size_t cj_align_up(size_t offset, size_t alignment) {
    return (offset + alignment - 1) & ~(alignment - 1);
}

#endif
