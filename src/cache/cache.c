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
    /* Rises when generated code changes. Older entries then serve only where nothing can compile.
     * The oldest rises only to retire them there too. */
    GENERATOR = 4,
    OLDEST_GENERATOR = 1,
    /* A key has this many names, so that as many compilers can keep an entry under it. A machine
     * with no NVRTC finds them all without listing the folder. */
    SLOTS = 8,
    DEFAULT_MAX_BYTES = 256 << 20
};

typedef struct header {
    char magic[8];
    uint32_t format, generator;
    cj_digest key;
    uint64_t compiler;
    uint32_t compiler_major;
    uint16_t compiler_minor;
    uint16_t host;     /* this_host, or 0 from generator 1 */
    uint64_t bytes;    /* that follow */
    uint64_t checksum; /* of all the rest, and those */
} header;

static const char magic[8] = {'c', 'o', 'n', 's', 't', 'j', 'i', 't'};

/* Device code follows the host in the types that differ between 64-bit Linux systems. */
static const uint16_t this_host = 1 | (CHAR_MIN < 0) << 1 | (WCHAR_MIN < 0) << 2 |
                                  sizeof(int_fast16_t) << 4 | sizeof(int_fast32_t) << 8;

static uint64_t checksum_of(const header *head, const void *bytes) {
    return cj_hash(head, offsetof(header, checksum)) ^ cj_hash(bytes, head->bytes);
}

CJ_OWN_FRAME static cj_status choose_folder(cj_cache *cache, const char *chosen) {
    const char *const base = cj_environment("XDG_CACHE_HOME");
    const char *const home = cj_environment("HOME");
    char here[PATH_MAX] = "";
    char folder[PATH_MAX];
    int length = -1;
    /* A relative name must not follow the working directory around. */
    if (chosen && (*chosen == '/' || getcwd(here, sizeof here)))
        length = snprintf(folder, PATH_MAX, "%s%s%s", here, *here ? "/" : "", chosen);
    else if (!chosen && base && *base == '/')
        length = snprintf(folder, PATH_MAX, "%s/constjit", base);
    else if (!chosen && home && *home == '/')
        length = snprintf(folder, PATH_MAX, "%s/.cache/constjit", home);
    cache->homeless = length < 0 || length > PATH_MAX - CJ_CACHE_NAME_BYTES;
    cache->folder = cache->homeless ? NULL : strdup(folder);
    return cache->folder || cache->homeless ? CJ_OK : cj_fail_memory();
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
    CJ_TRY(choose_folder(cache, chosen));
    cache->compiler = cache->folder ? cj_nvrtc_fingerprint() : 0;
    return CJ_OK;
}

void cj_cache_close(cj_cache *cache) {
    free(cache->folder);
}

/* Asked at each use, since someone else may create a folder that was missing. */
bool cj_cache_is_refused(const cj_cache *cache) {
    return cache->folder && !cache->trusted && cj_others_can_write(cache->folder);
}

/* ---- The slots of a key ---- */

static void name_slot(const cj_cache *cache, cj_digest key, unsigned slot, char path[PATH_MAX]) {
    (void)snprintf(path, PATH_MAX, "%s/%016" PRIx64 "%016" PRIx64 CJ_CACHE_SUFFIX, cache->folder,
                   key.high, key.low + slot);
}

static bool is_for_key(const header *head, cj_digest key) {
    return memcmp(head->magic, magic, sizeof magic) == 0 && cj_digests_equal(head->key, key);
}

static bool is_for_this_host(const header *head) {
    return head->host == this_host || head->host == 0;
}

/* Whether this machine writes over it. */
static bool is_own(const cj_cache *cache, cj_entry_id id, const header *head) {
    return head->compiler == cache->compiler + id.toolchain && is_for_this_host(head);
}

static bool is_current(const cj_cache *cache, cj_entry_id id, const header *head) {
    return is_own(cache, id, head) && head->generator >= GENERATOR;
}

static bool can_run(const cj_cache *cache, const header *head) {
    return head->format == FORMAT && head->generator >= OLDEST_GENERATOR &&
           is_for_this_host(head) &&
           (cache->driver_version == 0 ||
            head->compiler_major <= (uint32_t)cache->driver_version / 1000);
}

bool cj_cache_is_usable(const cj_cache *cache, const void *entry, size_t size, cj_digest key) {
    const header *const head = entry;
    return size >= sizeof *head && is_for_key(head, key) && can_run(cache, head) &&
           head->bytes == size - sizeof *head && head->checksum == checksum_of(head, head + 1);
}

/* A slot whose file is open, and has been read as far as its header's end. */
typedef struct opened_slot {
    int file;
    struct stat status;
    header head;
} opened_slot;

/* False if it holds no entry for the key. */
static bool open_slot(const cj_cache *cache, cj_digest key, unsigned index, opened_slot *slot) {
    char path[PATH_MAX];
    name_slot(cache, key, index, path);
    slot->file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (slot->file < 0)
        return false;
    if (fstat(slot->file, &slot->status) == 0 && slot->status.st_size >= (off_t)sizeof(header) &&
        slot->status.st_size <= UINT32_MAX &&
        (cache->trusted || !cj_is_other_user(slot->status.st_uid)) &&
        cj_read_whole(slot->file, &slot->head, sizeof slot->head) && is_for_key(&slot->head, key))
        return true;
    close(slot->file);
    return false;
}

/* ---- Reading ---- */

static header *read_entry(const cj_cache *cache, cj_arena *arena, const opened_slot *slot) {
    const size_t size = (size_t)slot->status.st_size;
    header *const head = cj_arena_alloc(arena, size, 1);
    if (!head)
        return NULL;
    *head = slot->head;
    if (!cj_read_whole(slot->file, head + 1, size - sizeof *head) ||
        !cj_cache_is_usable(cache, head, size, head->key))
        return NULL;
    /* Eviction goes by this time. */
    (void)futimens(slot->file, NULL);
    return head;
}

static void *contents_of(header *head, size_t *size) {
    *size = head ? head->bytes : 0;
    return head ? head + 1 : NULL;
}

static bool is_readable(const cj_cache *cache) {
    return cache->folder && !cj_cache_is_refused(cache);
}

void *cj_cache_read(const cj_cache *cache, cj_arena *arena, cj_entry_id id, size_t *size) {
    header *found = NULL;
    opened_slot slot;
    for (unsigned i = is_readable(cache) ? 0 : SLOTS; !found && i < SLOTS; i++)
        if (open_slot(cache, id.key, i, &slot)) {
            found = is_current(cache, id, &slot.head) ? read_entry(cache, arena, &slot) : NULL;
            close(slot.file);
        }
    return contents_of(found, size);
}

static uint64_t rank_of(const header *head) {
    return (uint64_t)head->generator << 32 | head->compiler_major << 16 | head->compiler_minor;
}

/* A file that is there may still not load, or not suit the driver or the GPU. */
static bool can_compile(const cj_cache *cache, cj_entry_id id, const cj_target *target) {
    const cj_nvrtc *nvrtc = NULL;
    return cache->compiler != 0 && id.toolchain != CJ_NO_NVCC && cj_nvrtc_open(&nvrtc) == CJ_OK &&
           cj_nvrtc_arch_for(nvrtc, target->arch, target->driver_version) != 0;
}

void *cj_cache_read_fallback(const cj_cache *cache, const cj_target *target, cj_arena *arena,
                             cj_entry_id id, size_t *size) {
    header *best = NULL;
    bool other_host = false;
    opened_slot slot;
    for (unsigned i = is_readable(cache) ? 0 : SLOTS; i < SLOTS; i++)
        if (open_slot(cache, id.key, i, &slot)) {
            other_host |= !is_for_this_host(&slot.head);
            const bool better = !best || rank_of(&slot.head) > rank_of(best);
            header *const head =
                better && !can_compile(cache, id, target) ? read_entry(cache, arena, &slot) : NULL;
            best = head ? head : best;
            close(slot.file);
        }
    if (!best && other_host && !can_compile(cache, id, target))
        cj_log(cache->logger, CJ_LOG_WARNING,
               "the disk cache in %s was filled on another kind of host, where char or another "
               "type differs; fill it on one with this processor architecture and C library",
               cache->folder);
    return contents_of(best, size);
}

/* ---- Writing ---- */

static int64_t nanoseconds_of(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

/* This machine's own, or else the first free one, or else the least recently used. Two compilers
 * may choose the same at once, and one of them then builds its entry a second time. */
static unsigned choose_slot(const cj_cache *cache, cj_entry_id id, bool *current) {
    unsigned chosen = 0;
    int64_t oldest = INT64_MAX;
    *current = false;
    for (unsigned i = 0; i < SLOTS; i++) {
        opened_slot slot;
        const bool taken = open_slot(cache, id.key, i, &slot);
        if (taken)
            close(slot.file);
        if (taken && is_own(cache, id, &slot.head)) {
            *current = is_current(cache, id, &slot.head);
            return i;
        }
        const int64_t used = taken ? nanoseconds_of(slot.status.st_mtim) : INT64_MIN;
        if (used < oldest) {
            chosen = i;
            oldest = used;
        }
    }
    return chosen;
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
static int store(cj_cache *cache, cj_entry_id id, const header *head, const void *bytes) {
    char path[PATH_MAX];
    char temporary[PATH_MAX + CJ_CACHE_NAME_BYTES];
    if (sizeof *head + head->bytes > cache->max_bytes)
        return EFBIG;
    cj_cache_make_folder(cache->folder);
    if (cj_cache_is_refused(cache))
        return EPERM;
    make_room(cache, sizeof *head + head->bytes);
    name_slot(cache, head->key, choose_slot(cache, id, &(bool){false}), path);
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

void cj_cache_write(cj_cache *cache, cj_entry_id id, const void *bytes, size_t size) {
    const cj_nvrtc *const nvrtc = cj_nvrtc_if_open();
    header head = {.format = FORMAT,
                   .generator = GENERATOR,
                   .key = id.key,
                   .compiler = cache->compiler + id.toolchain,
                   .compiler_major = nvrtc ? (uint32_t)nvrtc->library.major : 0,
                   .compiler_minor = nvrtc ? (uint16_t)nvrtc->library.minor : 0,
                   .host = this_host,
                   .bytes = size};
    memcpy(head.magic, magic, sizeof magic);
    head.checksum = cache->folder ? checksum_of(&head, bytes) : 0;
    const int error = cache->folder ? store(cache, id, &head, bytes) : 0;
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

bool cj_cache_touch(const cj_cache *cache, cj_entry_id id) {
    char path[PATH_MAX];
    bool current = false;
    name_slot(cache, id.key, choose_slot(cache, id, &current), path);
    return current && (utimensat(AT_FDCWD, path, NULL, 0) == 0 || errno != ENOENT);
}

bool cj_cache_takes(cj_cache *cache, const cj_source *source) {
    const cj_nvrtc *const nvrtc = cj_nvrtc_if_open();
    bool known = source->cacheable;
    /* The toolkit's folder may be /usr/include, with all sorts in it. */
    for (size_t at = 0; nvrtc && at < nvrtc->include_count; at++)
        for (size_t i = 0; known && i < source->foreign.count; i++)
            known = !cj_folder_holds(nvrtc->includes[at], source->foreign.items[i]);
    if (!known && cache->folder && !source->cubin.data &&
        atomic_fetch_add(&cache->refusals, 1) == 0)
        cj_log(cache->logger, CJ_LOG_WARNING,
               "%s: not cached on disk, as its headers cannot all be known: a macro makes up a "
               "header's name, or it takes more from a toolkit's folder than NVIDIA's own headers",
               source->name);
    return known;
}
