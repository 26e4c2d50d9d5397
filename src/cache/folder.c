/* The disk cache's folder as a whole. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cache/internal.h"

enum { KEY_DIGITS = 32, ABANDONED_SECONDS = 3600 };

typedef struct entry {
    char name[CJ_CACHE_NAME_BYTES];
    struct timespec used;
    uint64_t bytes;
} entry;

void cj_cache_make_folder(const char *folder) {
    if (mkdir(folder, S_IRWXU) == 0 || errno != ENOENT)
        return;
    char path[PATH_MAX];
    for (const char *end = folder; *end;) {
        end += 1 + strcspn(end + 1, "/");
        (void)snprintf(path, sizeof path, "%.*s", (int)(end - folder), folder);
        (void)mkdir(path, S_IRWXU);
    }
}

bool cj_is_other_user(uid_t user) {
    return user != geteuid() && user != 0;
}

bool cj_others_can_write(const char *folder) {
    struct stat status;
    return stat(folder, &status) == 0 &&
           ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0 || cj_is_other_user(status.st_uid));
}

static int compare_use(const void *left, const void *right) {
    const struct timespec *const a = &((const entry *)left)->used;
    const struct timespec *const b = &((const entry *)right)->used;
    if (a->tv_sec != b->tv_sec)
        return a->tv_sec < b->tv_sec ? -1 : 1;
    return (a->tv_nsec > b->tv_nsec) - (a->tv_nsec < b->tv_nsec);
}

/* What follows an entry's name in a file's, or null if the file is not the cache's. */
static const char *after_name(const char *name) {
    if (strspn(name, "0123456789abcdef") != KEY_DIGITS ||
        !cj_starts_with(name + KEY_DIGITS, CJ_CACHE_SUFFIX))
        return NULL;
    const char *const rest = name + KEY_DIGITS + strlen(CJ_CACHE_SUFFIX);
    return !*rest || (*rest == '.' && strlen(rest) == strlen(".XXXXXX")) ? rest : NULL;
}

/* Also removes what a writer that died has left. */
static entry *list(DIR *folder, cj_arena *arena, cj_cache_usage *usage) {
    entry *entries = NULL;
    for (const struct dirent *file = NULL; (file = readdir(folder));) {
        const char *const rest = after_name(file->d_name);
        struct stat status;
        if (!rest || fstatat(dirfd(folder), file->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        if (*rest) {
            if (time(NULL) - status.st_mtime > ABANDONED_SECONDS)
                (void)unlinkat(dirfd(folder), file->d_name, 0);
            continue;
        }
        entry *const grown = cj_arena_grow(arena, entries, usage->entries, sizeof *entries);
        if (!grown)
            break;
        entries = grown;
        entry *const found = &entries[usage->entries++];
        *found = (entry){.used = status.st_mtim, .bytes = (uint64_t)status.st_size};
        memcpy(found->name, file->d_name, (size_t)(rest - file->d_name));
        usage->bytes += found->bytes;
    }
    return entries;
}

cj_cache_usage cj_cache_trim(const char *folder, uint64_t most_bytes) {
    cj_cache_usage usage = {0};
    DIR *const opened = opendir(folder);
    if (!opened)
        return usage;
    cj_arena arena = {0};
    entry *const entries = list(opened, &arena, &usage);
    const size_t count =
        entries && (usage.bytes > most_bytes || most_bytes == 0) ? usage.entries : 0;
    if (count > 0)
        qsort(entries, count, sizeof *entries, compare_use);
    for (size_t i = 0; i < count && usage.bytes >= most_bytes - most_bytes / 8; i++)
        if (unlinkat(dirfd(opened), entries[i].name, 0) == 0 || errno == ENOENT) {
            usage.entries--;
            usage.bytes -= entries[i].bytes;
        }
    cj_arena_free(&arena);
    closedir(opened);
    return usage;
}
