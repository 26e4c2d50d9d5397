/* Tells which NVRTC this machine has, without loading it. */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cuda/internal.h"

typedef struct search {
    const char *file;
    uint64_t found;
} search;

static bool is_too_old(const char *path) {
    const char *const slash = strrchr(path, '/');
    char *const folder = slash ? strndup(path, (size_t)(slash - path)) : NULL;
    const bool too_old = folder && cj_nvrtc_looks_too_old(folder, slash + 1);
    free(folder);
    return too_old;
}

/* Says whether the file is there. One that will be refused has no fingerprint. */
static bool try_path(search *s, const char *path) {
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    struct stat status;
    char head[4096];
    const ssize_t length = fstat(file, &status) == 0 ? read(file, head, sizeof head) : -1;
    close(file);
    if (length > 0 && !is_too_old(path))
        s->found = (cj_hash(head, (size_t)length) + 2 * (uint64_t)status.st_size) | 1;
    return length > 0;
}

static bool try_folder(search *s, const char *folder) {
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, s->file) < PATH_MAX && try_path(s, path);
}

/* The application may have loaded its own, which a bare name then finds. */
static bool try_loaded(search *s) {
    void *const handle = dlopen(s->file, RTLD_LAZY | RTLD_NOLOAD);
    const struct link_map *map = NULL;
    const bool found =
        handle && dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0 && try_path(s, map->l_name);
    if (handle)
        dlclose(handle);
    return found;
}

/* LD_LIBRARY_PATH, the program's run path and the system's folders. */
static bool try_loader_folders(search *s) {
    void *const self = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo sizes;
    Dl_serinfo *const list =
        self && dlinfo(self, RTLD_DI_SERINFOSIZE, &sizes) == 0 ? malloc(sizes.dls_size) : NULL;
    bool found = false;
    if (list && dlinfo(self, RTLD_DI_SERINFOSIZE, list) == 0 &&
        dlinfo(self, RTLD_DI_SERINFO, list) == 0)
        for (const Dl_serpath *at = list->dls_serpath, *end = at + list->dls_cnt;
             !found && at < end; at++)
            found = try_folder(s, at->dls_name);
    free(list);
    if (self)
        dlclose(self);
    return found;
}

/* In every format, the loader's cache holds whole paths as plain strings. */
static bool try_loader_cache(search *s) {
    const int file = open("/etc/ld.so.cache", O_RDONLY | O_CLOEXEC);
    struct stat status;
    const size_t size = file >= 0 && fstat(file, &status) == 0 ? (size_t)status.st_size : 0;
    char *const bytes = size > 0 ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0) : MAP_FAILED;
    if (file >= 0)
        close(file);
    if (bytes == MAP_FAILED)
        return false;
    char ending[NAME_MAX + 2];
    (void)snprintf(ending, sizeof ending, "/%s", s->file);
    const char *path = memmem(bytes, size, ending, strlen(ending) + 1);
    while (path && path > bytes && path[-1])
        path--;
    const bool found = path && try_path(s, path);
    munmap(bytes, size);
    return found;
}

static bool try_loader(search *s) {
    return try_loaded(s) || try_loader_folders(s) || try_loader_cache(s);
}

static bool try_file(void *user, const char *folder, const char *file) {
    search *const s = user;
    s->file = file;
    if (folder)
        (void)try_folder(s, folder);
    else
        (void)(strchr(file, '/') ? try_path(s, file) : try_loader(s));
    return s->found != 0;
}

uint64_t cj_nvrtc_fingerprint(void) {
    search s = {0};
    const char *const chosen = cj_environment("CONSTJIT_LIBNVRTC");
    (void)(chosen ? try_file(&s, NULL, chosen) : cj_each_nvrtc(cj_driver_major(), try_file, &s));
    return s.found;
}
