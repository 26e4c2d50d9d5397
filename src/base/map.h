/* A map from names to indices, which only grows. */
#ifndef CJ_BASE_MAP_H
#define CJ_BASE_MAP_H

#include "base/arena.h"
#include "base/error.h"

/* No index. */
#define CJ_NONE UINT32_MAX

/* Zero is an empty map. */
typedef struct cj_map {
    struct cj_map_slot *slots;
    size_t count, capacity;
} cj_map;

/* Returns CJ_NONE for a name that was not added. */
uint32_t cj_map_find(const cj_map *map, const char *name, size_t length);
/* `name` must outlive the map. One that is there already gets the new index, which cannot fail. */
cj_status cj_map_add(cj_map *map, cj_arena *arena, const char *name, size_t length, uint32_t index);

#endif
