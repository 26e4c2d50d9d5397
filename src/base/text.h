/* A growing buffer of text or bytes. */
#ifndef CJ_BASE_TEXT_H
#define CJ_BASE_TEXT_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/error.h"

/* Start from `{.arena = arena}`. Running out of memory is remembered until cj_text_finish(). */
typedef struct cj_text {
    cj_arena *arena;
    char *data;
    size_t length, capacity;
    bool failed;
} cj_text;

/* Null `bytes` adds zeros. */
void cj_text_add_bytes(cj_text *text, const void *bytes, size_t length);
void cj_text_add(cj_text *text, const char *string);
void cj_text_printf(cj_text *text, const char *format, ...) CJ_PRINTF(2, 3);

/* A formatted string in the arena, or null. */
const char *cj_format(cj_arena *arena, const char *format, ...) CJ_PRINTF(2, 3);

/* Gives the contents, terminated. */
cj_status cj_text_finish(cj_text *text, const char **result);

#endif
