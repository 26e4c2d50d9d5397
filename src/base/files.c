/* Reads and writes files, and decodes text as editors save it. */
#include <errno.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/base.h"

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

/* ---- Text ---- */

enum { BYTE_ORDER_MARK = 0xFEFF, DOS_END_OF_FILE = 0x1A };

typedef enum encoding { BYTES, UTF16_LITTLE, UTF16_BIG } encoding;

typedef struct decoder {
    const unsigned char *at, *end;
    encoding encoding;
} decoder;

static encoding detect(const unsigned char *b, size_t size) {
    if (size < 2 || size % 2 != 0)
        return BYTES;
    /* Without a mark, UTF-16 shows by two ASCII characters at the start. */
    if ((b[0] == 0xFF && b[1] == 0xFE) || (size >= 4 && b[0] && !b[1] && b[2] && !b[3]))
        return UTF16_LITTLE;
    if ((b[0] == 0xFE && b[1] == 0xFF) || (size >= 4 && !b[0] && b[1] && !b[2] && b[3]))
        return UTF16_BIG;
    return BYTES;
}

static uint32_t peek_unit(const decoder *d) {
    const int high = d->encoding == UTF16_LITTLE;
    return d->at < d->end ? (uint32_t)d->at[high] << 8 | d->at[!high] : 0;
}

static uint32_t next_utf16(decoder *d) {
    const uint32_t first = peek_unit(d);
    d->at += 2;
    const uint32_t second = peek_unit(d);
    if ((first & 0xFC00) != 0xD800 || (second & 0xFC00) != 0xDC00)
        return first;
    d->at += 2;
    return 0x10000 + ((first & 0x3FF) << 10 | (second & 0x3FF));
}

/* A byte that starts no UTF-8 sequence is Latin-1. */
static uint32_t next_utf8(decoder *d) {
    const uint32_t lead = *d->at++;
    const ptrdiff_t more = (lead >= 0xC2) + (lead >= 0xE0) + (lead >= 0xF0);
    if (more == 0 || lead > 0xF4 || more > d->end - d->at)
        return lead;
    uint32_t code = lead & (0x3FU >> more);
    for (ptrdiff_t i = 0; i < more; i++) {
        if ((d->at[i] & 0xC0) != 0x80)
            return lead;
        code = code << 6 | (d->at[i] & 0x3FU);
    }
    if (code < 0x80)
        return lead;
    d->at += more;
    return code;
}

static char *put_utf8(char *out, uint32_t code) {
    static const unsigned char leads[] = {0, 0xC0, 0xE0, 0xF0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(leads[more] | code >> (6 * more));
    while (more-- > 0)
        *out++ = (char)(0x80 | (code >> (6 * more) & 0x3F));
    return out;
}

cj_status cj_decode_text(cj_arena *arena, const char *name, const char *bytes, size_t size,
                         const char **text) {
    if (size > CJ_MAX_TEXT_BYTES)
        return cj_fail(CJ_ERROR_LIMIT, "%s is larger than %d MiB", name, CJ_MAX_TEXT_BYTES >> 20);
    const unsigned char *const start = (const unsigned char *)bytes;
    decoder d = {start, start + size, detect(start, size)};
    char *out = cj_arena_alloc(arena, size + 1, 2);
    if (!out)
        return cj_fail_memory();
    *text = out;
    size_t line = 1;
    for (uint32_t code = 0, previous = 0; d.at < d.end; previous = code) {
        code = d.encoding == BYTES ? next_utf8(&d) : next_utf16(&d);
        const bool ends_file = (code == 0 || code == DOS_END_OF_FILE) && d.at == d.end;
        if (ends_file || (code == '\n' && previous == '\r') ||
            (code == BYTE_ORDER_MARK && (out == *text || out[-1] == '\n')))
            continue;
        if (code == 0)
            return cj_fail(CJ_ERROR_INVALID, "%s has a NUL byte on line %zu; save it as UTF-8 text",
                           name, line);
        line += code == '\r' || code == '\n';
        out = put_utf8(out, code == '\r' ? '\n' : code);
    }
    return CJ_OK;
}

cj_status cj_fail_file(const char *verb, const char *path) {
    const int error = errno;
    const bool lasts = error == ENOENT || error == EACCES || error == EPERM || error == ENOTDIR ||
                       error == EISDIR || error == ELOOP || error == ENAMETOOLONG;
    return cj_fail(lasts ? CJ_ERROR_NOT_FOUND : CJ_ERROR_UNAVAILABLE, "cannot %s %s: %s", verb,
                   path, strerror(error));
}

cj_status cj_read_file(cj_arena *arena, const char *path, size_t most, cj_bytes *bytes) {
    FILE *const file = fopen(path, "rbe");
    if (!file)
        return cj_fail_file("open", path);
    cj_text raw = {.arena = arena};
    char block[4096];
    for (size_t got = 1; got > 0 && raw.length <= most && !raw.failed;) {
        got = fread(block, 1, sizeof block, file);
        cj_text_add_bytes(&raw, block, got);
    }
    const cj_status status =
        ferror(file) ? cj_fail_file("read", path) : cj_text_finish(&raw, &bytes->data);
    bytes->size = raw.length;
    (void)fclose(file);
    return status;
}

cj_status cj_read_text_file(cj_arena *arena, const char *path, const char **text) {
    cj_arena scratch = {0};
    cj_bytes raw = {0};
    cj_status status = cj_read_file(&scratch, path, CJ_MAX_TEXT_BYTES, &raw);
    if (status == CJ_OK)
        status = cj_decode_text(arena, path, raw.data, raw.size, text);
    cj_arena_free(&scratch);
    return status;
}

const char *cj_whole_path(cj_arena *arena, const char *path, size_t length) {
    char *const here = length > 0 && *path == '/' ? NULL : getcwd(NULL, 0);
    const char *const whole =
        cj_format(arena, "%s%s%.*s", here ? here : "", here ? "/" : "", (int)length, path);
    free(here);
    return whole;
}

bool cj_is_safe_in_shell(const char *text) {
    while (cj_is_letter(*text) || cj_is_digit(*text) || (*text && strchr(" +,-./:=", *text)))
        text++;
    return !*text;
}

cj_status cj_make_private_folder(char path[PATH_MAX]) {
    static const char name[] = "/constjit-XXXXXX";
    const char *const chosen = secure_getenv("TMPDIR");
    if (!chosen || !realpath(chosen, path) || !cj_is_safe_in_shell(path) ||
        strlen(path) + sizeof name > PATH_MAX)
        memcpy(path, "/tmp", sizeof "/tmp");
    memcpy(path + strlen(path), name, sizeof name);
    return mkdtemp(path) ? CJ_OK
                         : cj_fail(CJ_ERROR_UNAVAILABLE, "cannot make %s: %s; set TMPDIR", path,
                                   strerror(errno));
}

cj_status cj_make_folder_in_memory(char path[PATH_MAX]) {
    static const char name[] = "/dev/shm/constjit-XXXXXX";
    struct statfs system;
    if (statfs("/dev/shm", &system) != 0 || system.f_type != TMPFS_MAGIC ||
        !mkdtemp(memcpy(path, name, sizeof name)))
        return cj_fail(CJ_ERROR_UNAVAILABLE,
                       "nvcc's files would hold the values, and /dev/shm is not a writable tmpfs");
    return CJ_OK;
}
