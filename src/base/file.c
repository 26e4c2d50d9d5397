#include "base/file.h"

#include <errno.h>
#include <unistd.h>

static bool advance(size_t *done, ssize_t length) {
    if (length == 0)
        errno = EIO;
    *done += length > 0 ? (size_t)length : 0;
    return length > 0 || errno == EINTR;
}

bool cj_read_whole(int file, void *bytes, size_t size) {
    size_t done = 0;
    while (done < size && advance(&done, read(file, (char *)bytes + done, size - done)))
        continue;
    return done == size;
}

bool cj_write_whole(int file, const void *bytes, size_t size) {
    size_t done = 0;
    while (done < size && advance(&done, write(file, (const char *)bytes + done, size - done)))
        continue;
    return done == size;
}
