/* Bytes that are shared, and never change once they are. */
#ifndef CJ_BASE_BLOB_H
#define CJ_BASE_BLOB_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* Owners keep the bytes alive. Watchers keep only this struct, to learn when the owners are gone.
 */
typedef struct cj_blob {
    atomic_size_t owners, watchers;
    struct cj_blob **block; /* a pointer back here, and then the bytes */
} cj_blob;

/* Returns the bytes of a new blob with one owner, or null. */
void *cj_blob_new(size_t bytes);

static inline cj_blob *cj_blob_of(const void *bytes) {
    return ((cj_blob *const *)bytes)[-1];
}

void cj_blob_retain(cj_blob *blob);
void cj_blob_release(cj_blob *blob);

/* Only an owner may start to watch. */
void cj_blob_watch(cj_blob *blob);
void cj_blob_unwatch(cj_blob *blob);

static inline bool cj_blob_is_gone(const cj_blob *blob) {
    return atomic_load(&blob->owners) == 0;
}

#endif
