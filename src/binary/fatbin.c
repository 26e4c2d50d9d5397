/* Takes from a fatbin the code for one GPU. No public call does that, and NVIDIA does not document
 * the entries. So a layout that does not add up is refused, and what comes out is checked again. */
#include <dlfcn.h>
#include <elf.h>

#include "binary/binary.h"

static const uint32_t fatbin_magic = 0xBA55ED50;

typedef struct header {
    uint32_t magic;
    uint16_t version, header_bytes;
    uint64_t bytes; /* that follow */
} header;

enum { PTX = 1, CUBIN = 2 };
enum { LZ4 = 0x2000, ZSTD = 0x8000, ONE_ARCH = 0x100000, ONE_FAMILY = 0x200000 };

typedef struct entry {
    uint16_t kind, version;
    uint32_t header_bytes;
    uint64_t bytes;
    uint32_t packed_bytes, unused_1[2], arch, unused_2[2];
    uint64_t flags, unused_3, unpacked_bytes;
} entry;

static bool starts_with(cj_bytes file, const void *magic, size_t size) {
    return file.size >= size && memcmp(file.data, magic, size) == 0;
}

bool cj_is_binary(cj_bytes file) {
    return starts_with(file, ELFMAG, SELFMAG) ||
           starts_with(file, &fatbin_magic, sizeof fatbin_magic);
}

static cj_status fail_damaged(const char *name) {
    return cj_fail(CJ_ERROR_INVALID,
                   "%s is a truncated or damaged fatbin; build it again, or give a cubin", name);
}

/* A cubin runs on later GPUs of its major version, and PTX on all later ones. */
static bool runs_on(const entry *code, int arch) {
    const uint32_t gpu = (uint32_t)arch;
    if (code->flags & ONE_ARCH)
        return code->arch == gpu;
    return code->arch <= gpu &&
           (code->arch / 10 == gpu / 10 || (code->kind == PTX && !(code->flags & ONE_FAMILY)));
}

/* As the driver chooses: a cubin before PTX, and the newest. 0 is for what does not run. */
static uint64_t rank_of(const entry *code, int arch) {
    return (code->kind == PTX || code->kind == CUBIN) && runs_on(code, arch)
               ? (uint64_t)code->kind << 40 | (uint64_t)code->arch << 1 | !!(code->flags & ONE_ARCH)
               : 0;
}

static void start_refusal(const char *name, int arch) {
    cj_error_start("%s has no code for sm_%d; build it with nvcc -arch=sm_%d. It has:", name, arch,
                   arch);
}

/* Leaves the start of a refusal as the thread's failure, with a list of the entries. */
static cj_status find_best(const char *name, cj_bytes file, int arch, entry *best,
                           const char **data) {
    header head = {0};
    memcpy(&head, file.data, file.size < sizeof head ? file.size : sizeof head);
    if (head.header_bytes != sizeof head || file.size < sizeof head ||
        head.bytes > file.size - sizeof head)
        return fail_damaged(name);
    const char *const end = file.data + sizeof head + head.bytes;
    if (cj_is_binary((cj_bytes){end, (size_t)(file.data + file.size - end)}))
        return cj_fail(CJ_ERROR_UNSUPPORTED, "%s holds several fatbins; give a program one", name);
    start_refusal(name, arch);
    entry next;
    for (const char *at = file.data + sizeof head; at < end; at += next.header_bytes + next.bytes) {
        const size_t left = (size_t)(end - at);
        if (left < sizeof next)
            return fail_damaged(name);
        memcpy(&next, at, sizeof next);
        if (next.header_bytes < sizeof next || next.header_bytes > left ||
            next.bytes > left - next.header_bytes || next.packed_bytes > next.bytes)
            return fail_damaged(name);
        cj_error_append(" %s_%u%s",
                        next.kind == CUBIN ? "sm"
                        : next.kind == PTX ? "compute"
                                           : "lto",
                        next.arch, next.flags & ONE_ARCH ? "a" : "");
        if (rank_of(&next, arch) > rank_of(best, arch)) {
            *best = next;
            *data = at + next.header_bytes;
        }
    }
    return *data ? CJ_OK : CJ_ERROR_UNSUPPORTED;
}

/* Few programs need either library, so each is opened here. CUDA 13 packs with the first. */
static cj_status unpack(const char *name, const entry *code, const char *data, char *out) {
    const bool is_zstd = (code->flags & ZSTD) != 0;
    const char *const file = is_zstd ? "libzstd.so.1" : "liblz4.so.1";
    void *const library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    union {
        void *address;
        size_t (*zstd)(void *to, size_t room, const void *from, size_t bytes);
        int (*lz4)(const char *from, char *to, int bytes, int room);
    } call = {library ? dlsym(library, is_zstd ? "ZSTD_decompress" : "LZ4_decompress_safe") : NULL};
    cj_status status = CJ_OK;
    if (!call.address)
        status =
            cj_fail(CJ_ERROR_UNAVAILABLE,
                    "%s is compressed; install %s, or build it with nvcc -no-compress", name, file);
    else if ((is_zstd ? call.zstd(out, code->unpacked_bytes, data, code->packed_bytes)
                      : (size_t)call.lz4(data, out, (int)code->packed_bytes,
                                         (int)code->unpacked_bytes)) != code->unpacked_bytes)
        status = fail_damaged(name);
    if (library)
        dlclose(library);
    return status;
}

static cj_status extract(cj_arena *arena, const char *name, cj_bytes file, int arch, cj_bytes *code,
                         char *suffix) {
    entry best = {0};
    const char *data = NULL;
    CJ_TRY(find_best(name, file, arch, &best, &data));
    const bool is_packed = (best.flags & (LZ4 | ZSTD)) != 0;
    const uint64_t size = is_packed ? best.unpacked_bytes : best.bytes;
    if (size > CJ_MAX_BINARY_BYTES)
        return fail_damaged(name);
    char *const out = cj_arena_alloc(arena, size + 1, 1);
    if (!out)
        return cj_fail_memory();
    if (!is_packed)
        memcpy(out, data, size);
    CJ_TRY(is_packed ? unpack(name, &best, data, out) : CJ_OK);
    *code = (cj_bytes){out, best.kind == PTX ? strlen(out) : size};
    if (best.kind == PTX && (best.flags & (ONE_ARCH | ONE_FAMILY)))
        *suffix = best.flags & ONE_ARCH ? 'a' : 'f';
    return (best.kind == PTX ? strstr(out, ".version") != NULL
                             : starts_with(*code, ELFMAG, SELFMAG))
               ? CJ_OK
               : fail_damaged(name);
}

static cj_status check_cubin(const char *name, cj_bytes cubin, int arch) {
    cj_arena scratch = {0};
    cj_contents contents;
    const cj_status status = cj_read_cubin(&scratch, name, cubin, &contents);
    cj_arena_free(&scratch);
    CJ_TRY(status);
    if (contents.relocatable)
        return cj_fail(CJ_ERROR_UNSUPPORTED,
                       "%s is still to be linked; build it without -rdc, or put it in CJ_LINKS",
                       name);
    if (runs_on(&(entry){.kind = CUBIN, .arch = (uint32_t)contents.arch}, arch))
        return CJ_OK;
    start_refusal(name, arch);
    cj_error_append(" sm_%d", contents.arch);
    return CJ_ERROR_UNSUPPORTED;
}

cj_status cj_choose_code(cj_arena *arena, const char *name, cj_bytes file, int arch, cj_bytes *code,
                         char *suffix) {
    if (!starts_with(file, ELFMAG, SELFMAG))
        CJ_TRY(extract(arena, name, file, arch, code, suffix));
    else
        *code = (cj_bytes){cj_arena_string(arena, file.data, file.size), file.size};
    if (!code->data)
        return cj_fail_memory();
    return cj_is_binary(*code) ? check_cubin(name, *code, arch) : CJ_OK;
}
