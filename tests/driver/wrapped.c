/* The linker sends these calls here, by --wrap. */
#include <dirent.h>
#include <errno.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "driver.h"

static atomic_size_t count;

size_t allocation_count(void) {
    return atomic_load(&count);
}

#define WRAP(type, name, parameters, arguments, kind, failure) \
    type real_##name parameters __asm__("__real_" #name);      \
    type wrapped_##name parameters __asm__("__wrap_" #name);   \
    type wrapped_##name parameters {                           \
        count += (kind) == FAULT_ALLOCATION;                   \
        if (!is_fault_due(kind, #name))                        \
            return real_##name arguments;                      \
        errno = (kind) == FAULT_ALLOCATION ? ENOMEM : EIO;     \
        return failure;                                        \
    }

/* clang-format off */
WRAP(void *, malloc, (size_t size), (size), FAULT_ALLOCATION, NULL)
WRAP(void *, calloc, (size_t items, size_t size), (items, size), FAULT_ALLOCATION, NULL)
WRAP(void *, aligned_alloc, (size_t align, size_t size), (align, size), FAULT_ALLOCATION, NULL)
WRAP(char *, strdup, (const char *text), (text), FAULT_ALLOCATION, NULL)
WRAP(int, open, (const char *path, int flags), (path, flags), FAULT_FILE, -1)
WRAP(int, mkostemp, (char *path, int flags), (path, flags), FAULT_FILE, -1)
WRAP(int, stat, (const char *path, struct stat *status), (path, status), FAULT_FILE, -1)
WRAP(char *, realpath, (const char *path, char *real), (path, real), FAULT_FILE, NULL)
WRAP(int, fstat, (int file, struct stat *status), (file, status), FAULT_FILE, -1)
WRAP(ssize_t, read, (int file, void *to, size_t size), (file, to, size), FAULT_FILE, -1)
WRAP(ssize_t, write, (int file, const void *from, size_t size), (file, from, size), FAULT_FILE, -1)
WRAP(int, rename, (const char *from, const char *to), (from, to), FAULT_FILE, -1)
WRAP(FILE *, fopen, (const char *path, const char *mode), (path, mode), FAULT_FILE, NULL)
WRAP(DIR *, opendir, (const char *path), (path), FAULT_FILE, NULL)
WRAP(int, mkdir, (const char *path, mode_t mode), (path, mode), FAULT_FILE, -1)
WRAP(int, memfd_create, (const char *name, unsigned flags), (name, flags), FAULT_FILE, -1)
WRAP(int, ftruncate, (int file, off_t size), (file, size), FAULT_FILE, -1)
WRAP(off_t, lseek, (int file, off_t offset, int from), (file, offset, from), FAULT_FILE, -1)
WRAP(int, posix_spawn, (pid_t *id, const char *path, void *a, void *b, char **c, char **d),
     (id, path, a, b, c, d), FAULT_FILE, EAGAIN)
/* clang-format on */

/* Linux closes the file even when it reports a failure. */
int real_close(int file) __asm__("__real_close");
int wrapped_close(int file) __asm__("__wrap_close");
int wrapped_close(int file) {
    const int result = real_close(file);
    if (!is_fault_due(FAULT_FILE, "close"))
        return result;
    errno = EIO;
    return -1;
}
