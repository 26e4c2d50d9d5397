/* The linker sends these calls here, by --wrap. */
#include <dirent.h>
#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>

#include "driver.h"
#include "gpu/internal.h"

static atomic_size_t count;
static atomic_size_t bytes;

size_t allocation_count(void) {
    return atomic_load(&count);
}

size_t allocated_bytes(void) {
    return atomic_load(&bytes);
}

static void note_allocation(size_t size) {
    count++;
    bytes += size;
}

static _Atomic long long skipped; /* in nanoseconds */

void skip_time(double seconds) {
    skipped += (long long)(seconds * 1e9);
}

int real_clock_gettime(clockid_t clock, struct timespec *time) __asm__("__real_clock_gettime");
int wrapped_clock_gettime(clockid_t clock, struct timespec *time) __asm__("__wrap_clock_gettime");
int wrapped_clock_gettime(clockid_t clock, struct timespec *time) {
    const int result = real_clock_gettime(clock, time);
    const long long nanoseconds = time->tv_nsec + skipped;
    *time = (struct timespec){time->tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    return result;
}

static atomic_size_t failing;

void fail_allocation(size_t which) {
    failing = which > 0 ? count + which : 0;
}

static bool is_due(fault_kind kind, const char *function) {
    return (kind == FAULT_ALLOCATION && count == failing) || is_fault_due(kind, function);
}

#define WRAP_WITH(type, name, parameters, arguments, kind, failure, before) \
    type real_##name parameters __asm__("__real_" #name);                   \
    type wrapped_##name parameters __asm__("__wrap_" #name);                \
    type wrapped_##name parameters {                                        \
        before;                                                             \
        if (!is_due(kind, #name))                                           \
            return real_##name arguments;                                   \
        errno = (kind) == FAULT_ALLOCATION ? ENOMEM : EIO;                  \
        return failure;                                                     \
    }
#define WRAP_ALLOCATION(name, parameters, arguments, size) \
    WRAP_WITH(void *, name, parameters, arguments, FAULT_ALLOCATION, NULL, note_allocation(size))
#define WRAP_FILE(type, name, parameters, arguments, failure) \
    WRAP_WITH(type, name, parameters, arguments, FAULT_FILE, failure, (void)0)

/* clang-format off */
WRAP_ALLOCATION(malloc, (size_t size), (size), size)
WRAP_ALLOCATION(calloc, (size_t items, size_t size), (items, size), items * size)
WRAP_ALLOCATION(aligned_alloc, (size_t align, size_t size), (align, size), size)
WRAP_ALLOCATION(strdup, (const char *text), (text), strlen(text) + 1)
WRAP_FILE(int, open, (const char *path, int flags), (path, flags), -1)
WRAP_FILE(int, mkostemp, (char *path, int flags), (path, flags), -1)
WRAP_FILE(int, stat, (const char *path, struct stat *status), (path, status), -1)
WRAP_FILE(char *, realpath, (const char *path, char *real), (path, real), NULL)
WRAP_FILE(int, fstat, (int file, struct stat *status), (file, status), -1)
WRAP_FILE(ssize_t, read, (int file, void *to, size_t size), (file, to, size), -1)
WRAP_FILE(ssize_t, write, (int file, const void *from, size_t size), (file, from, size), -1)
WRAP_FILE(int, rename, (const char *from, const char *to), (from, to), -1)
WRAP_FILE(FILE *, fopen, (const char *path, const char *mode), (path, mode), NULL)
WRAP_FILE(DIR *, opendir, (const char *path), (path), NULL)
WRAP_FILE(int, mkdir, (const char *path, mode_t mode), (path, mode), -1)
WRAP_FILE(int, memfd_create, (const char *name, unsigned flags), (name, flags), -1)
WRAP_FILE(int, ftruncate, (int file, off_t size), (file, size), -1)
WRAP_FILE(off_t, lseek, (int file, off_t offset, int from), (file, offset, from), -1)
WRAP_FILE(int, posix_spawn, (pid_t *id, const char *path, void *a, void *b, char **c, char **d),
     (id, path, a, b, c, d), EAGAIN)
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

static atomic_size_t slow_paths;

size_t slow_path_count(void) {
    return atomic_load(&slow_paths);
}

__typeof__(cj_read_bindings) real_read_bindings __asm__("__real_cj_read_bindings");
__typeof__(cj_read_bindings) wrapped_read_bindings __asm__("__wrap_cj_read_bindings");
cj_status wrapped_read_bindings(const cj_binding *bindings, size_t binding_count, cj_origin origin,
                                bool sizes_only, cj_value *values) {
    slow_paths++;
    return real_read_bindings(bindings, binding_count, origin, sizes_only, values);
}

static _Thread_local bool checking;

bool is_checking_driver(void) {
    return checking;
}

void real_check_frees(cj_gpu *gpu) __asm__("__real_cj_gpu_check_frees");
void wrapped_check_frees(cj_gpu *gpu) __asm__("__wrap_cj_gpu_check_frees");
void wrapped_check_frees(cj_gpu *gpu) {
    checking = true;
    real_check_frees(gpu);
    checking = false;
}

__typeof__(cj_window_prepare) real_window_prepare __asm__("__real_cj_window_prepare");
__typeof__(cj_window_prepare) wrapped_window_prepare __asm__("__wrap_cj_window_prepare");
cj_status wrapped_window_prepare(cj_gpu *gpu, const cj_image *image, cj_module *module) {
    checking = true;
    const cj_status status = real_window_prepare(gpu, image, module);
    checking = false;
    return status;
}
