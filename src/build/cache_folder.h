/* The disk cache's folder as a whole. Files that are not the cache's are never touched. */
#ifndef CJ_BUILD_CACHE_FOLDER_H
#define CJ_BUILD_CACHE_FOLDER_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* An entry's name is 32 hexadecimal digits and this. While it is written, 7 characters follow. */
#define CJ_CACHE_SUFFIX ".cj"
enum { CJ_CACHE_NAME_BYTES = 48 };

typedef struct cj_cache_usage {
    uint64_t entries, bytes;
} cj_cache_usage;

/* Creates it and its parents, private to the user, where they are missing. */
void cj_cache_make_folder(const char *folder);

/* Neither this user nor root. */
bool cj_is_other_user(uid_t user);
/* Whether it exists, and another user can write to it. */
bool cj_cache_is_shared(const char *folder);

/* If the entries take more than `most_bytes`, removes the least recently used until they take
 * clearly less. Returns what is left. */
cj_cache_usage cj_cache_trim(const char *folder, uint64_t most_bytes);

#endif
