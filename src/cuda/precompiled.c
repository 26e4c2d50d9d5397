/* Precompiled headers. NVRTC writes one as a file, which serves only the process that made it. Here
 * the file is unlinked at once and kept open, so it ends with the process. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "cuda/internal.h"

/* CUB's takes 170 MiB. NVRTC's own heap of 256 MiB is too small for the latest CCCL. */
enum { MOST_KEPT = 4, MOST_KNOWN = 32, HEAP_BYTES = 512 << 20 };

typedef enum state { UNKNOWN, SEEN, MAKING, KEPT, FAILED } state;

typedef struct header {
    cj_digest key;
    uint64_t used; /* when, by a count */
    state state;
    int file;
} header;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static header headers[MOST_KNOWN];
static uint64_t uses;

static void forget(header *h, state left) {
    if (h->state == KEPT)
        close(h->file);
    h->state = left;
}

/* The key's entry, for which it may drop the least recently used. The caller holds the lock. */
static header *find(cj_digest key) {
    header *found = headers;
    for (header *h = headers; h < headers + MOST_KNOWN; h++)
        if (cj_digests_equal(h->key, key)) {
            h->used = ++uses;
            return h;
        } else if (h->used < found->used) {
            found = h;
        }
    forget(found, UNKNOWN);
    *found = (header){.key = key, .used = ++uses};
    return found;
}

/* A negative `file` is for one that could not be made or used. */
static void keep(cj_digest key, int file) {
    pthread_mutex_lock(&lock);
    header *const own = find(key);
    forget(own, file < 0 ? FAILED : KEPT);
    own->file = file;
    header *oldest = own;
    int count = 0;
    for (header *h = headers; h < headers + MOST_KNOWN; h++) {
        count += h->state == KEPT;
        oldest = h->state == KEPT && h->used < oldest->used ? h : oldest;
    }
    if (count > MOST_KEPT)
        forget(oldest, SEEN);
    pthread_mutex_unlock(&lock);
}

static void grow_heap(void) {
    const cj_opened_library *const library = &cj_nvrtc_if_open()->library;
    nvrtcResult (*get)(size_t *) = NULL;
    nvrtcResult (*set)(size_t) = NULL;
    size_t bytes = 0;
    if (cj_library_bind(library, "nvrtcGetPCHHeapSize", &get) &&
        cj_library_bind(library, "nvrtcSetPCHHeapSize", &set) && get(&bytes) == NVRTC_SUCCESS &&
        bytes < HEAP_BYTES)
        (void)set(HEAP_BYTES);
}

/* NVRTC has its own signal handlers during a process's first compile, and they hang if that one
 * makes a header. So an empty compile goes first. */
static void prepare(void) {
    static const char *const options[] = {"--minimal", "--no-cache"};
    const cj_nvrtc *const nvrtc = cj_nvrtc_if_open();
    const cj_invocation empty = {
        .text = "", .options = options, .option_count = 1U + cj_nvrtc_is_at_least(nvrtc, 12, 9)};
    cj_arena scratch = {0};
    (void)cj_invoke(&scratch, nvrtc, &empty, &(cj_compiled){0});
    cj_arena_free(&scratch);
    grow_heap();
}

/* Sets `*served` unless the file caused trouble. */
static cj_status invoke_with(cj_arena *arena, const cj_nvrtc *nvrtc, cj_invocation call,
                             const char *option, bool *served, cj_compiled *compiled) {
    const char **const options = cj_arena_alloc(arena, call.option_count + 2, sizeof *options);
    if (!options || !option)
        return cj_fail_memory();
    memcpy(options, call.options, call.option_count * sizeof *options);
    options[call.option_count++] = option;
    options[call.option_count++] = "--pch-messages=false";
    call.options = options;
    *served = cj_invoke(arena, nvrtc, &call, compiled) == CJ_OK &&
              !strstr(compiled->log, "precompiled header") && !strstr(compiled->log, "PCH") &&
              !strstr(compiled->log, strchr(option, '=') + 1);
    return CJ_OK;
}

static cj_status make(cj_arena *arena, const cj_nvrtc *nvrtc, const cj_invocation *call,
                      bool *served, cj_compiled *compiled, int *file) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare);
    char *const folder = cj_arena_alloc(arena, PATH_MAX, 1);
    if (!folder || cj_make_private_folder(folder) != CJ_OK)
        return CJ_OK;
    const char *const option = cj_format(arena, "--create-pch=%s/headers.pch", folder);
    const cj_status status = invoke_with(arena, nvrtc, *call, option, served, compiled);
    if (option) {
        *file = *served ? open(strchr(option, '=') + 1, O_RDONLY | O_CLOEXEC) : -1;
        (void)unlink(strchr(option, '=') + 1);
    }
    (void)rmdir(folder);
    return status;
}

static cj_digest key_of(const cj_invocation *call) {
    cj_digest key = {0};
    cj_digest_add(&key, call->text, (size_t)(strstr(call->text, CJ_PRECOMPILED_END) - call->text));
    for (size_t i = 0; i < call->option_count; i++)
        cj_digest_text(&key, call->options[i]);
    return key;
}

cj_status cj_invoke_precompiled(cj_arena *arena, const cj_nvrtc *nvrtc, const cj_invocation *call,
                                bool is_worth_it, cj_compiled *compiled) {
    const cj_digest key = key_of(call);
    pthread_mutex_lock(&lock);
    header *const h = find(key);
    const bool makes = h->state == SEEN || (h->state == UNKNOWN && is_worth_it);
    int file = h->state == KEPT ? fcntl(h->file, F_DUPFD_CLOEXEC, 0) : -1;
    h->state = makes ? MAKING : h->state == UNKNOWN ? SEEN : h->state;
    pthread_mutex_unlock(&lock);

    bool served = false;
    cj_status status = CJ_OK;
    if (makes) {
        status = make(arena, nvrtc, call, &served, compiled, &file);
        keep(key, file);
    } else if (file >= 0) {
        const char *const option = cj_format(arena, "--use-pch=/proc/self/fd/%d", file);
        status = invoke_with(arena, nvrtc, *call, option, &served, compiled);
        close(file);
        if (!served)
            keep(key, -1);
    }
    return served || status != CJ_OK ? status : cj_invoke(arena, nvrtc, call, compiled);
}
