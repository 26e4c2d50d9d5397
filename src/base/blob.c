#include "base/blob.h"

#include <stdlib.h>

void *cj_blob_new(size_t bytes) {
    cj_blob *const blob = malloc(sizeof *blob);
    cj_blob **const block = blob ? malloc(sizeof(cj_blob *) + bytes) : NULL;
    if (!block) {
        free(blob);
        return NULL;
    }
    atomic_init(&blob->owners, 1);
    atomic_init(&blob->watchers, 1); /* all owners together */
    blob->block = block;
    *block = blob;
    return block + 1;
}

void cj_blob_retain(cj_blob *blob) {
    atomic_fetch_add(&blob->owners, 1);
}

void cj_blob_release(cj_blob *blob) {
    if (atomic_fetch_sub(&blob->owners, 1) != 1)
        return;
    free(blob->block);
    cj_blob_unwatch(blob);
}

void cj_blob_watch(cj_blob *blob) {
    atomic_fetch_add(&blob->watchers, 1);
}

void cj_blob_unwatch(cj_blob *blob) {
    if (atomic_fetch_sub(&blob->watchers, 1) == 1)
        free(blob);
}
