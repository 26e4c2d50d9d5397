#ifndef CJ_BASE_HASH_H
#define CJ_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

/* Both are XXH3, and the disk cache depends on their staying so. */

uint64_t cj_hash(const void *bytes, size_t length);

typedef struct cj_digest {
    uint64_t high, low;
} cj_digest;

/* The digest of all that went into `digest`, and then these bytes as one item. Start from zero. */
void cj_digest_add(cj_digest *digest, const void *bytes, size_t length);
void cj_digest_text(cj_digest *digest, const char *text);
void cj_digest_number(cj_digest *digest, uint64_t number);

#endif
