#include "base/hash.h"

#include <string.h>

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
