/* A list of fields, each a 32-bit length and that many bytes. Text keeps its NUL, and no bytes
 * stand for null. The disk cache depends on its staying so. */
#ifndef CJ_BASE_FIELDS_H
#define CJ_BASE_FIELDS_H

#include "base/text.h"

void cj_put_field(cj_text *out, const void *bytes, size_t size);
void cj_put_text(cj_text *out, const char *text);

/* What is left to read. */
typedef struct cj_fields {
    const char *at, *end;
    bool broken; /* a field was not as expected, so it and all later ones read as null or zeros */
} cj_fields;

/* The result is not aligned. */
const void *cj_take_field(cj_fields *in, uint32_t *size);
void cj_take_into(cj_fields *in, void *out, size_t wanted);
const char *cj_take_text(cj_fields *in);
/* For a text that must not be null. It never gives null. */
const char *cj_take_given_text(cj_fields *in);

#endif
