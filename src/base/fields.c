#include "base/fields.h"

#include <string.h>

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
