/* Reads and writes entries. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cache/internal.h"

enum {
    /* The layout of entries, images and manifests. A release must read all earlier ones. */
    FORMAT = 1,
    /* Rises when generated code changes. The oldest rises only to retire a wrong result. */
    GENERATOR = 1,
    OLDEST_GENERATOR = 1,
    DEFAULT_MAX_BYTES = 256 << 20
};

typedef struct header {
    char magic[8];
    uint32_t format, generator;
    cj_digest key;
    uint64_t compiler;
    uint32_t compiler_major, compiler_minor;
    uint64_t bytes;    /* that follow */
    uint64_t checksum; /* of all the rest, and those */
} header;

static const char magic[8] = {'c', 'o', 'n', 's', 't', 'j', 'i', 't'};

static uint64_t checksum_of(const header *head, const void *bytes) {
    return cj_hash(head, offsetof(header, checksum)) ^ cj_hash(bytes, head->bytes);
}

/* Leaves `folder` empty if there is none. */
static void choose_folder(const char *chosen, char folder[PATH_MAX]) {
    const char *const base = cj_environment("XDG_CACHE_HOME");
    const char *const home = cj_environment("HOME");
    char here[PATH_MAX] = "";
    int length = -1;
    /* A relative name must not follow the working directory around. */
    if (chosen && (*chosen == '/' || getcwd(here, sizeof here)))
        length = snprintf(folder, PATH_MAX, "%s%s%s", here, *here ? "/" : "", chosen);
    else if (!chosen && base && *base == '/')
        length = snprintf(folder, PATH_MAX, "%s/constjit", base);
    else if (!chosen && home && *home == '/')
        length = snprintf(folder, PATH_MAX, "%s/.cache/constjit", home);
    if (length < 0 || length > PATH_MAX - CJ_CACHE_NAME_BYTES)
        *folder = '\0';
}

static uint64_t choose_max_bytes(const cj_engine_desc *desc) {
    const char *const text = cj_environment("CONSTJIT_CACHE_BYTES");
    char *end = NULL;
    const uint64_t number = text ? strtoull(text, &end, 10) : 0;
    if (desc->max_cache_bytes > 0)
        return desc->max_cache_bytes;
    return number > 0 && number <= INT64_MAX && !*end ? number : DEFAULT_MAX_BYTES;
}

cj_status cj_cache_open(cj_cache *cache, const cj_engine_desc *desc, int driver_version,
                        const cj_logger *logger) {
    const char *const trust = cj_environment("CONSTJIT_CACHE_TRUST");
    *cache = (cj_cache){.max_bytes = choose_max_bytes(desc),
                        .driver_version = driver_version,
                        .logger = logger,
                        .trusted = desc->trust_cache || (trust && strcmp(trust, "1") == 0),
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .known_bytes = UINT64_MAX};
    const char *const chosen = desc->cache_dir && *desc->cache_dir
                                   ? desc->cache_dir
                                   : cj_environment("CONSTJIT_CACHE_DIR");
    if (chosen && strcmp(chosen, CJ_CACHE_OFF) == 0)
        return CJ_OK;
    char folder[PATH_MAX];
    choose_folder(chosen, folder);
    cache->homeless = !*folder;
    if (cache->homeless)
        return CJ_OK;
    cache->compiler = cj_nvrtc_fingerprint(driver_version);
    cache->folder = strdup(folder);
    return cache->folder ? CJ_OK : cj_fail_memory();
}

void cj_cache_close(cj_cache *cache) {
    free(cache->folder);
}

/* Asked at each use, since someone else may create a folder that was missing. */
bool cj_cache_is_refused(const cj_cache *cache) {
    return cache->folder && !cache->trusted && cj_others_can_write(cache->folder);
}

static void name_entry(const cj_cache *cache, cj_digest key, char path[PATH_MAX]) {
    (void)snprintf(path, PATH_MAX, "%s/%016" PRIx64 "%016" PRIx64 CJ_CACHE_SUFFIX, cache->folder,
                   key.high, key.low);
}

/* A machine with no NVRTC takes the work of any that its driver can load. */
bool cj_cache_is_usable(const cj_cache *cache, const void *entry, size_t size, cj_digest key) {
    const header *const head = entry;
    return size >= sizeof *head && memcmp(head->magic, magic, sizeof magic) == 0 &&
           head->format == FORMAT && head->generator >= OLDEST_GENERATOR &&
           head->key.high == key.high && head->key.low == key.low &&
           head->bytes == size - sizeof *head &&
           (cache->compiler == 0 || cache->compiler == head->compiler) &&
           (cache->driver_version == 0 ||
            head->compiler_major <= (uint32_t)cache->driver_version / 1000) &&
           head->checksum == checksum_of(head, head + 1);
}

static header *read_entry(const cj_cache *cache, int file, cj_arena *arena, size_t *size) {
    struct stat status;
    if (fstat(file, &status) != 0 || status.st_size < (off_t)sizeof(header) ||
        status.st_size > UINT32_MAX || (!cache->trusted && cj_is_other_user(status.st_uid)))
        return NULL;
    *size = (size_t)status.st_size;
    void *const bytes = cj_arena_alloc(arena, *size, 1);
    return bytes && cj_read_whole(file, bytes, *size) ? bytes : NULL;
}

void *cj_cache_read(const cj_cache *cache, cj_arena *arena, cj_digest key, size_t *size) {
    char path[PATH_MAX];
    if (!cache->folder || cj_cache_is_refused(cache))
        return NULL;
    name_entry(cache, key, path);
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return NULL;
    header *const head = read_entry(cache, file, arena, size);
    const bool usable = head && cj_cache_is_usable(cache, head, *size, key);
    /* Eviction goes by this time. */
    if (usable)
        (void)futimens(file, NULL);
    close(file);
    *size = usable ? head->bytes : 0;
    return usable ? head + 1 : NULL;
}

/* Other processes write too, so the folder is scanned again well before this one could fill it. */
static void make_room(cj_cache *cache, uint64_t bytes) {
    pthread_mutex_lock(&cache->lock);
    if (cache->known_bytes > cache->max_bytes ||
        cache->new_bytes + bytes > cache->max_bytes / 128 ||
        cache->known_bytes + cache->new_bytes + bytes > cache->max_bytes) {
        cache->known_bytes = cj_cache_trim(cache->folder, cache->max_bytes - bytes).bytes;
        cache->new_bytes = 0;
    }
    cache->new_bytes += bytes;
    pthread_mutex_unlock(&cache->lock);
}

/* Returns 0 or an errno. A reader sees the old entry or the new, and after a crash perhaps one that
 * fails its checksum. */
static int store(cj_cache *cache, const header *head, const void *bytes) {
    char path[PATH_MAX];
    char temporary[PATH_MAX + CJ_CACHE_NAME_BYTES];
    if (sizeof *head + head->bytes > cache->max_bytes)
        return EFBIG;
    cj_cache_make_folder(cache->folder);
    if (cj_cache_is_refused(cache))
        return EPERM;
    make_room(cache, sizeof *head + head->bytes);
    name_entry(cache, head->key, path);
    (void)snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    const int file = mkostemp(temporary, O_CLOEXEC);
    if (file < 0)
        return errno;
    /* The folder keeps it private, and a copy of it can be shipped to another user. */
    (void)fchmod(file, S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH);

    int error = cj_write_whole(file, head, sizeof *head) && cj_write_whole(file, bytes, head->bytes)
                    ? 0
                    : errno;
    if (close(file) != 0 && error == 0)
        error = errno;
    if (error == 0 && rename(temporary, path) != 0)
        error = errno;
    if (error != 0)
        (void)unlink(temporary);
    return error;
}

void cj_cache_write(cj_cache *cache, cj_digest key, const void *bytes, size_t size) {
    const cj_nvrtc *const nvrtc = cj_nvrtc_if_open();
    header head = {.format = FORMAT,
                   .generator = GENERATOR,
                   .key = key,
                   .compiler = cache->compiler,
                   .compiler_major = nvrtc ? (uint32_t)nvrtc->library.major : 0,
                   .compiler_minor = nvrtc ? (uint32_t)nvrtc->library.minor : 0,
                   .bytes = size};
    memcpy(head.magic, magic, sizeof magic);
    head.checksum = cache->folder ? checksum_of(&head, bytes) : 0;
    const int error = cache->folder ? store(cache, &head, bytes) : 0;
    if ((error == 0 && !cache->homeless) || atomic_fetch_add(&cache->failures, 1) > 0)
        return;
    char reason[128];
    if (cache->homeless)
        cj_log(
            cache->logger, CJ_LOG_WARNING,
            "there is no folder for the disk cache, so compiled kernels stay in memory only; set "
            "HOME or CONSTJIT_CACHE_DIR");
    else if (cj_cache_is_refused(cache))
        cj_log(cache->logger, CJ_LOG_WARNING, CJ_CACHE_REFUSAL, cache->folder);
    else
        cj_log(cache->logger, CJ_LOG_WARNING,
               "cannot write to the disk cache in %s, so compiled kernels stay in memory only: %s",
               cache->folder,
               error == EFBIG ? "an entry is above the size limit"
                              : strerror_r(error, reason, sizeof reason));
}

bool cj_cache_touch(const cj_cache *cache, cj_digest key) {
    char path[PATH_MAX];
    name_entry(cache, key, path);
    return utimensat(AT_FDCWD, path, NULL, 0) == 0 || errno != ENOENT;
}

bool cj_cache_takes(cj_cache *cache, const cj_source *source) {
    const cj_nvrtc *const nvrtc = cj_nvrtc_if_open();
    bool known = source->cacheable;
    /* The toolkit's folder may be /usr/include, with all sorts in it. */
    for (size_t i = 0; known && nvrtc && *nvrtc->toolkit_include && i < source->foreign.count; i++)
        known = !cj_folder_holds(nvrtc->toolkit_include, source->foreign.items[i]);
    if (!known && cache->folder && atomic_fetch_add(&cache->refusals, 1) == 0)
        cj_log(cache->logger, CJ_LOG_WARNING,
               "%s: not cached on disk, as its headers cannot all be known: it includes a macro, "
               "or takes more from a toolkit's folder than NVIDIA's own headers",
               source->name);
    return known;
}
