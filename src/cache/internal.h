/* What the files of this folder share. */
#ifndef CJ_CACHE_INTERNAL_H
#define CJ_CACHE_INTERNAL_H

#include "cache/cache.h"

/* An entry's name is 32 hexadecimal digits and this. While it is written, 7 characters follow. */
#define CJ_CACHE_SUFFIX ".cj"
enum { CJ_CACHE_NAME_BYTES = 48 };

/* Creates it and its parents, private to the user, where they are missing. */
void cj_cache_make_folder(const char *folder);
/* Neither this user nor root. */
bool cj_is_other_user(uid_t user);
/* Whether it exists, and another user can write to it. */
bool cj_others_can_write(const char *folder);
/* Whether a whole file, aligned for any type, is an intact entry for this key that can run here. */
bool cj_cache_is_usable(const cj_cache *cache, const void *entry, size_t size, cj_digest key);

#endif
