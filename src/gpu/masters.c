/* The host's bytes of kept values, and which parts of them have changed. */
#include <stdlib.h>

#include "gpu/internal.h"

enum { SHORTEST_HISTORY = 16 };

typedef struct change {
    uint64_t before; /* the generation */
    size_t offset, length;
} change;

typedef struct cj_changes {
    size_t capacity;
    uint64_t count; /* of all changes; the latest are in a ring */
    change ring[];
} cj_changes;

/* Unique in the process, as one bank slot may be filled from a program or from any cj_values. */
static _Atomic uint64_t last_generation;

void *cj_master_new(size_t bytes) {
    cj_master *const master = malloc(sizeof *master + bytes);
    if (!master)
        return NULL;
    const uint64_t generation = ++last_generation;
    *master = (cj_master){.owners = 1, .id = generation, .generation = generation, .bytes = bytes};
    return master + 1;
}

void cj_master_retain(cj_master *master) {
    atomic_fetch_add(&master->owners, 1);
}

void cj_master_release(cj_master *master) {
    if (atomic_fetch_sub(&master->owners, 1) != 1)
        return;
    for (cj_notice *at = master->notices, *next = NULL; at; at = next) {
        next = at->next;
        cj_notice_post(at);
    }
    free(master->history);
    free(master);
}

void cj_master_watch(cj_master *master, cj_notice *notice) {
    notice->next = atomic_load(&master->notices);
    while (!atomic_compare_exchange_weak(&master->notices, &notice->next, notice))
        continue;
}

/* One with more changes than the master has calls' worth of bytes would save nothing. */
static cj_changes *new_history(size_t bytes) {
    const size_t capacity = SHORTEST_HISTORY + bytes / CJ_BYTES_A_CALL;
    cj_changes *const history = malloc(sizeof *history + capacity * sizeof *history->ring);
    if (history)
        *history = (cj_changes){.capacity = capacity};
    return history;
}

/* With no memory for a history, copies are sent whole. */
void cj_master_patch(cj_master *master, size_t offset, const void *bytes, size_t length) {
    unsigned char *const part = (unsigned char *)(master + 1) + offset;
    if (length == 0 || memcmp(part, bytes, length) == 0)
        return;
    memcpy(part, bytes, length);
    cj_changes *const history = master->history ? master->history : new_history(master->bytes);
    if (history)
        history->ring[history->count++ % history->capacity] =
            (change){master->generation, offset, length};
    master->history = history;
    master->generation = ++last_generation;
}

/* The change that is this many before the end, where the latest is 1. */
static const change *back(const cj_changes *history, size_t steps) {
    return &history->ring[(history->count - steps) % history->capacity];
}

/* Gives 0 if they are not all known, or are no less than the whole. */
static size_t changes_since(const cj_master *master, uint64_t generation) {
    const cj_changes *const history = master->history;
    size_t bytes = 0;
    for (size_t steps = 1; history && steps <= history->count && steps <= history->capacity;
         steps++) {
        bytes += back(history, steps)->length;
        if (bytes >= master->bytes || back(history, steps)->before < generation)
            break;
        if (back(history, steps)->before == generation)
            return steps;
    }
    return 0;
}

cj_status cj_upload_changes(cj_gpu *gpu, CUdeviceptr to, uint64_t generation,
                            const cj_payload *value, CUstream stream, bool *patched) {
    const cj_master *const master = cj_master_of(value->data);
    size_t steps = changes_since(master, generation);
    for (*patched = steps > 0; steps > 0; steps--) {
        const change *const part = back(master->history, steps);
        CJ_TRY(cj_upload_bytes(gpu, to + part->offset, (const char *)value->data + part->offset,
                               part->length, stream));
    }
    return CJ_OK;
}
