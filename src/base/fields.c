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
    *size = 0;
    if (in->end - in->at < (ptrdiff_t)sizeof *size)
        return NULL;
    memcpy(size, in->at, sizeof *size);
    in->at += sizeof *size;
    *size = *size <= (size_t)(in->end - in->at) ? *size : 0;
    in->at += *size;
    return *size > 0 ? in->at - *size : NULL;
}

void cj_take_into(cj_fields *in, void *out, size_t wanted) {
    uint32_t size = 0;
    const void *const bytes = cj_take_field(in, &size);
    memset(out, 0, wanted);
    if (bytes && size == wanted)
        memcpy(out, bytes, wanted);
}

const char *cj_take_text(cj_fields *in, const char *otherwise) {
    uint32_t size = 0;
    const char *const text = cj_take_field(in, &size);
    return text && !text[size - 1] ? text : otherwise;
}
