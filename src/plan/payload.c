#include "plan/payload.h"

#include <string.h>

#include "plan/ragged.h"

void cj_payload_write(const cj_payload *payload, const void *initial, unsigned char *out,
                      size_t bytes) {
    if (payload->rows) {
        cj_ragged_pack(payload->rows, out, payload->bytes);
        return;
    }
    const size_t available = payload->data ? payload->bytes : 0;
    const size_t given = available < bytes ? available : bytes;
    if (given > 0)
        memcpy(out, payload->data, given);
    if (given < bytes && initial)
        memcpy(out + given, (const char *)initial + given, bytes - given);
    else if (given < bytes)
        memset(out + given, 0, bytes - given);
}
