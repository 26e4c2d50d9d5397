/* The ids of the shapes of kept values. A remembered call compares only those, so two lists get one
 * id only after all else of them but their data has been compared. */
#include <stdlib.h>

#include "program/internal.h"

static _Atomic uint64_t last_id;

/* All of a value's shape but its name. It has no padding. */
typedef struct facts {
    uint64_t detail;
    uint32_t id, bytes, element_size, element_kind, home;
    uint16_t ragged, scalar;
} facts;

static facts facts_of(const cj_value *value) {
    return (facts){value->detail,       value->id,   value->bytes,  value->element.size,
                   value->element.kind, value->home, value->ragged, value->scalar};
}

uint64_t cj_shape_after(const cj_kept *old, const cj_kept *updated) {
    bool same = old && old->count == updated->count;
    for (size_t i = 0; same && i < old->count; i++) {
        const facts before = facts_of(&old->values[i]);
        const facts after = facts_of(&updated->values[i]);
        same = memcmp(&before, &after, sizeof before) == 0;
    }
    return same ? old->shape_id : ++last_id;
}

/* ---- The latest shapes of value sets ---- */

/* A shape outlasts its sets, for code that makes a set for each launch. One that is forgotten gets
 * a new id, which costs a launch its fast path and nothing else. */
enum { ROWS = 512, WAYS = 8 };

typedef struct shape {
    uint64_t id;
    size_t bytes;
    char description[];
} shape;

static shape *known[ROWS][WAYS]; /* in each row, the latest to be used is first */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void drop_lock(void) {
    pthread_mutex_unlock(&lock);
}

static void guard_forks(void) {
    (void)pthread_atfork(take_lock, drop_lock, drop_lock);
}

static bool is_same(const shape *a, const shape *b) {
    return a && a->bytes == b->bytes && memcmp(a->description, b->description, a->bytes) == 0;
}

/* Takes `made` over, and gives its id or that of its equal. */
static uint64_t intern(shape *made) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    shape **const row = known[cj_hash(made->description, made->bytes) % ROWS];
    pthread_once(&once, guard_forks);
    take_lock();
    size_t way = 0;
    while (way < WAYS - 1 && !is_same(row[way], made))
        way++;
    shape *const replaced = row[way];
    const uint64_t id = made->id = is_same(replaced, made) ? replaced->id : made->id;
    memmove(row + 1, row, way * sizeof(shape *));
    row[0] = made;
    drop_lock();
    free(replaced);
    return id;
}

cj_status cj_share_shape(cj_arena *scratch, cj_kept *set) {
    cj_text text = {.arena = scratch};
    for (size_t i = 0; i < set->count; i++) {
        const facts found = facts_of(&set->values[i]);
        cj_text_add_bytes(&text, &found, sizeof found);
        cj_put_text(&text, set->values[i].name);
    }
    const char *description = NULL;
    CJ_TRY(cj_text_finish(&text, &description));
    shape *const made = malloc(sizeof *made + text.length);
    if (!made)
        return cj_fail_memory();
    *made = (shape){set->shape_id, text.length};
    memcpy(made->description, description, text.length);
    set->shape_id = intern(made);
    return CJ_OK;
}
