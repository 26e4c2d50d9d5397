/* Small answers, by hashes of their questions. */
#include <stdlib.h>

#include "program/program.h"

enum { FIRST_CAPACITY = 16, MOST_CAPACITY = 1 << 16 };

/* Manifests hold these as they are. A free one has the answer 0. */
typedef struct cj_memo_slot {
    uint64_t question, answer;
} slot;

/* The slot that holds the question, or the free one where it belongs. */
static slot *place_of(const cj_memo *memo, uint64_t question) {
    for (uint64_t at = cj_hash(&question, sizeof question);; at++) {
        slot *const s = &memo->slots[at & (memo->capacity - 1)];
        if (s->answer == 0 || s->question == question)
            return s;
    }
}

uint32_t cj_memo_find(const cj_memo *memo, uint64_t question) {
    return memo->count > 0 ? (uint32_t)place_of(memo, question)->answer : 0;
}

static cj_status make_room(cj_memo *memo, cj_arena *arena) {
    if (memo->capacity == MOST_CAPACITY) {
        memset(memo->slots, 0, MOST_CAPACITY * sizeof(slot));
        memo->count = 0;
        return CJ_OK;
    }
    cj_memo larger = {NULL, memo->count, memo->capacity ? 2 * memo->capacity : FIRST_CAPACITY};
    larger.slots = cj_arena_alloc(arena, larger.capacity, sizeof(slot));
    if (!larger.slots)
        return cj_fail_memory();
    for (size_t i = 0; i < memo->capacity; i++)
        if (memo->slots[i].answer != 0)
            *place_of(&larger, memo->slots[i].question) = memo->slots[i];
    *memo = larger;
    return CJ_OK;
}

cj_status cj_memo_add(cj_memo *memo, cj_arena *arena, uint64_t question, uint32_t answer) {
    if (answer == 0)
        return CJ_OK;
    const bool is_new = cj_memo_find(memo, question) == 0;
    if (is_new && 2 * memo->count >= memo->capacity)
        CJ_TRY(make_room(memo, arena));
    *place_of(memo, question) = (slot){question, answer};
    memo->count += is_new;
    return CJ_OK;
}

static int compare_slots(const void *left, const void *right) {
    const slot *const a = left;
    const slot *const b = right;
    return (a->question > b->question) - (a->question < b->question);
}

void cj_memo_write(cj_text *out, const cj_memo *memo) {
    slot *const sorted = cj_arena_alloc(out->arena, memo->count, sizeof *sorted);
    out->failed |= !sorted;
    if (!sorted)
        return;
    for (size_t i = 0, count = 0; i < memo->capacity; i++)
        if (memo->slots[i].answer != 0)
            sorted[count++] = memo->slots[i];
    qsort(sorted, memo->count, sizeof *sorted, compare_slots);
    cj_put_field(out, sorted, memo->count * sizeof *sorted);
}

cj_status cj_memo_read(cj_fields *in, cj_memo *memo, cj_arena *arena) {
    uint32_t size = 0;
    const char *const bytes = cj_take_field(in, &size);
    in->broken |= size == 0 || size % sizeof(slot) != 0;
    for (size_t at = 0; !in->broken && at < size; at += sizeof(slot)) {
        slot read;
        memcpy(&read, bytes + at, sizeof read);
        CJ_TRY(cj_memo_add(memo, arena, read.question, (uint32_t)read.answer));
    }
    return CJ_OK;
}
