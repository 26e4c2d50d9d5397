/* Growing buffers, and lists of fields in them. */
#include <stdarg.h>
#include <stdio.h>

#include "base/base.h"

/* Lengthens the text by `length` zeros and returns them, or null. A terminator always follows. */
static char *extend(cj_text *text, size_t length) {
    if (text->failed)
        return NULL;
    if (length >= text->capacity - text->length) {
        const size_t capacity = 2 * (text->length + length) + 64;
        char *const data = cj_arena_alloc(text->arena, capacity, 1);
        if (!data) {
            text->failed = true;
            return NULL;
        }
        if (text->data)
            memcpy(data, text->data, text->length);
        text->data = data;
        text->capacity = capacity;
    }
    text->length += length;
    return text->data + text->length - length;
}

void cj_text_add_bytes(cj_text *text, const void *bytes, size_t length) {
    char *const room = extend(text, length);
    if (room && bytes)
        memcpy(room, bytes, length);
}

void cj_text_add(cj_text *text, const char *string) {
    cj_text_add_bytes(text, string, strlen(string));
}

CJ_PRINTF(2, 0) static void add_formatted(cj_text *text, const char *format, va_list args) {
    va_list again;
    va_copy(again, args);
    const int length = vsnprintf(NULL, 0, format, args);
    text->failed |= length < 0;
    char *const room = extend(text, (size_t)length);
    if (room)
        (void)vsnprintf(room, (size_t)length + 1, format, again);
    va_end(again);
}

void cj_text_printf(cj_text *text, const char *format, ...) {
    va_list args;
    va_start(args, format);
    add_formatted(text, format, args);
    va_end(args);
}

const char *cj_format(cj_arena *arena, const char *format, ...) {
    cj_text text = {.arena = arena};
    va_list args;
    va_start(args, format);
    add_formatted(&text, format, args);
    va_end(args);
    return text.data;
}

cj_status cj_text_finish(cj_text *text, const char **result) {
    if (!extend(text, 0))
        return cj_fail_memory();
    *result = text->data;
    return CJ_OK;
}

void cj_put_field(cj_text *out, const void *bytes, size_t size) {
    const uint32_t length = bytes ? (uint32_t)size : 0;
    out->failed |= size > UINT32_MAX;
    cj_text_add_bytes(out, &length, sizeof length);
    cj_text_add_bytes(out, bytes, length);
}

void cj_put_text(cj_text *out, const char *text) {
    cj_put_field(out, text, text ? strlen(text) + 1 : 0);
}

const void *cj_take_field(cj_fields *in, uint32_t *size) {
    const size_t left = (size_t)(in->end - in->at);
    *size = 0;
    if (left >= sizeof *size)
        memcpy(size, in->at, sizeof *size);
    in->broken |= left < sizeof *size || *size > left - sizeof *size;
    if (in->broken) {
        *size = 0;
        return NULL;
    }
    in->at += sizeof *size + *size;
    return *size > 0 ? in->at - *size : NULL;
}

void cj_take_into(cj_fields *in, void *out, size_t wanted) {
    uint32_t size = 0;
    const void *const bytes = cj_take_field(in, &size);
    in->broken |= size != wanted;
    memset(out, 0, wanted);
    if (bytes && !in->broken)
        memcpy(out, bytes, wanted);
}

const char *cj_take_text(cj_fields *in) {
    uint32_t size = 0;
    const char *const text = cj_take_field(in, &size);
    in->broken |= text && strnlen(text, size) != size - 1;
    return in->broken ? NULL : text;
}

const char *cj_take_given_text(cj_fields *in) {
    const char *const text = cj_take_text(in);
    in->broken |= !text;
    return text ? text : "";
}
