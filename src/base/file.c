#include "base/file.h"

#include <errno.h>
#include <sys/resource.h>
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

/* A write past this limit would end the process by SIGXFSZ. */
static bool may_grow(int file, size_t size) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return true;
    errno = EFBIG;
    const off_t at = lseek(file, 0, SEEK_CUR);
    return at >= 0 && (rlim_t)at + size <= limit.rlim_cur;
}

bool cj_write_whole(int file, const void *bytes, size_t size) {
    if (!may_grow(file, size))
        return false;
    size_t done = 0;
    while (done < size && advance(&done, write(file, (const char *)bytes + done, size - done)))
        continue;
    return done == size;
}
