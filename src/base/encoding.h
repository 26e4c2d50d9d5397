/* Text as editors save it, turned into UTF-8 with plain line ends. */
#ifndef CJ_BASE_ENCODING_H
#define CJ_BASE_ENCODING_H

#include "base/arena.h"
#include "base/error.h"

enum { CJ_MAX_TEXT_BYTES = 64 << 20 };

/* Takes UTF-8, Latin-1 or UTF-16, with any line ends. Messages speak of the text as `name`. */
cj_status cj_decode_text(cj_arena *arena, const char *name, const char *bytes, size_t size,
                         const char **text);
/* By errno: CJ_ERROR_NOT_FOUND if the file is not there for this user, and CJ_ERROR_UNAVAILABLE for
 * a failure that may pass. */
cj_status cj_fail_file(const char *verb, const char *path);
cj_status cj_read_text_file(cj_arena *arena, const char *path, const char **text);

#endif
