/* The bytes that a launch sees for a value. */
#ifndef CJ_PLAN_PAYLOAD_H
#define CJ_PLAN_PAYLOAD_H

#include "plan/value.h"

/* Writes the first `bytes` of them: the payload, then the rest of `initial`, or zeros if that is
 * null. Rows that are still to be packed are written whole. */
void cj_payload_write(const cj_payload *payload, const void *initial, unsigned char *out,
                      size_t bytes);

#endif
