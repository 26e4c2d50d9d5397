/* Hashes, and the map that is built on them. */

#include "base/base.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t cj_hash(const void *bytes, size_t length) {
    return XXH3_64bits(bytes, length);
}

void cj_digest_add(cj_digest *digest, const void *bytes, size_t length) {
    const XXH128_hash_t item = XXH3_128bits(bytes, length);
    const uint64_t both[] = {digest->high, digest->low, item.high64, item.low64};
    const XXH128_hash_t sum = XXH3_128bits(both, sizeof both);
    *digest = (cj_digest){sum.high64, sum.low64};
}

void cj_digest_text(cj_digest *digest, const char *text) {
    cj_digest_add(digest, text, strlen(text));
}

void cj_digest_number(cj_digest *digest, uint64_t number) {
    cj_digest_add(digest, &number, sizeof number);
}

void cj_digest_strings(cj_digest *digest, cj_strings list) {
    cj_digest_number(digest, list.count);
    for (size_t i = 0; i < list.count; i++)
        cj_digest_text(digest, list.items[i]);
}

struct cj_map_slot {
    const char *name;
    size_t length;
    uint32_t index;
};

/* The slot that holds `name`, or the empty one where it belongs. */
static struct cj_map_slot *probe(const cj_map *map, const char *name, size_t length) {
    for (size_t at = cj_hash(name, length);; at++) {
        struct cj_map_slot *const slot = &map->slots[at & (map->capacity - 1)];
        if (!slot->name || (slot->length == length && memcmp(slot->name, name, length) == 0))
            return slot;
    }
}

static cj_status grow(cj_map *map, cj_arena *arena) {
    cj_map larger = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 32};
    larger.slots = cj_arena_alloc(arena, larger.capacity, sizeof *larger.slots);
    if (!larger.slots)
        return cj_fail_memory();
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].name)
            *probe(&larger, map->slots[i].name, map->slots[i].length) = map->slots[i];
    *map = larger;
    return CJ_OK;
}

uint32_t cj_map_find(const cj_map *map, const char *name, size_t length) {
    if (map->count == 0)
        return CJ_NONE;
    const struct cj_map_slot *const slot = probe(map, name, length);
    return slot->name ? slot->index : CJ_NONE;
}

cj_status cj_map_add(cj_map *map, cj_arena *arena, const char *name, size_t length,
                     uint32_t index) {
    if (2 * map->count >= map->capacity && (map->count == 0 || !probe(map, name, length)->name))
        CJ_TRY(grow(map, arena));
    struct cj_map_slot *const slot = probe(map, name, length);
    map->count += !slot->name;
    *slot = (struct cj_map_slot){name, length, index};
    return CJ_OK;
}
