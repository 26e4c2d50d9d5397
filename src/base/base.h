/* What any C program needs: errors, logging, memory, text, files and threads. */
#ifndef CJ_BASE_H
#define CJ_BASE_H

#include <constjit.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <time.h>

/* ---- The calling thread's last failure ---- */

#define CJ_PRINTF(format_at, args_at) __attribute__((format(printf, format_at, args_at)))

/* Returns from the calling function if `call` fails. */
#define CJ_TRY(call)                       \
    do {                                   \
        const cj_status cj_tried = (call); \
        if (cj_tried != CJ_OK)             \
            return cj_tried;               \
    } while (0)

/* Starts a new failure, and evaluates to `status`. The arguments must not point into the last. */
#define cj_fail(status, ...) (cj_error_start(__VA_ARGS__), (cj_status)(status))
#define cj_fail_memory() cj_fail(CJ_ERROR_MEMORY, "out of host memory")

/* Being cold, it keeps the code of failures out of the way of a warm launch. */
void cj_error_start(const char *format, ...) CJ_PRINTF(1, 2) __attribute__((cold));

/* These add to the current failure. Text that does not fit is cut. */
void cj_error_append(const char *format, ...) CJ_PRINTF(1, 2);
void cj_error_prefix(const char *subject);
void cj_error_set_cuda(int result);
void cj_error_set_compile_log(const char *log);

const char *cj_error_message(void);
const char *cj_error_compile_log(void);
int cj_error_cuda(void);

/* A number with thousands separators, whatever the locale: use as `cj_digits(n).text`. */
typedef struct cj_digits_text {
    char text[28];
} cj_digits_text;
cj_digits_text cj_digits(uint64_t number);

/* ---- Messages for the callback and, if CONSTJIT_LOG asks, for standard error ---- */

typedef struct cj_logger {
    cj_log_fn callback;
    void *user;
    int print_up_to; /* a cj_log_level, or 0 */
} cj_logger;

cj_logger cj_logger_make(cj_log_fn callback, void *user);

/* The callback may block, so hold no lock that a warm launch takes. */
void cj_log(const cj_logger *logger, cj_log_level level, const char *format, ...) CJ_PRINTF(3, 4);

/* Keeps this thread's messages from callbacks, until cj_log_release(). Their loggers must last. */
void cj_log_hold(void);
void cj_log_release(void);

/* ---- Arenas: memory that is freed all at once ---- */

/* Zero is an empty arena. */
typedef struct cj_arena {
    struct cj_arena_block *blocks;
} cj_arena;

/* Each returns null only when memory runs out. New memory is zeroed, and aligned for any type. */
void *cj_arena_alloc(cj_arena *arena, size_t count, size_t size);
char *cj_arena_string(cj_arena *arena, const char *text, size_t length);
/* Returns `items`, which holds `count` elements, or a copy with room for one more. The array must
 * have grown by this function alone, from null. */
void *cj_arena_grow(cj_arena *arena, void *items, size_t count, size_t size);

/* Moves all of `other` into `arena`. */
void cj_arena_adopt(cj_arena *arena, cj_arena *other);
void cj_arena_free(cj_arena *arena);

/* `alignment` is a power of two. */
static inline size_t cj_align_up(size_t offset, size_t alignment) {
    return (offset + alignment - 1) & ~(alignment - 1);
}

/* ---- Scratch memory, which keeps a call's use of the stack bounded ---- */

enum { CJ_MOST_ON_STACK = 2048 };

/* For a function with large buffers, which would otherwise lie under all that its caller calls. */
#define CJ_OWN_FRAME __attribute__((noinline))

static inline void cj_free_scratch(void *const *block) {
    if (__builtin_expect(*block != NULL, false))
        free(*block);
}

/* Declares a pointer to `bytes` that last until the block ends: on the stack if they are few, and
 * else on the heap. Returns from the calling function if memory runs out. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a name */
#ifdef __clang_analyzer__ /* which does not follow the cleanup attribute */
#define CJ_SCRATCH_UP_TO(most, type, name, bytes) type *const name = __builtin_alloca((bytes) + 1)
#else
#define CJ_SCRATCH_UP_TO(most, type, name, bytes)                        \
    const size_t name##_bytes = (bytes);                                 \
    __attribute__((cleanup(cj_free_scratch))) void *name##_block = NULL; \
    if (__builtin_expect(name##_bytes > (most), false)) {                \
        name##_block = malloc(name##_bytes);                             \
        if (!name##_block)                                               \
            return cj_fail_memory();                                     \
    }                                                                    \
    type *const name = name##_block ? name##_block : __builtin_alloca(name##_bytes)
#endif
/* NOLINTEND(bugprone-macro-parentheses) */

#define CJ_SCRATCH(type, name, bytes) CJ_SCRATCH_UP_TO(CJ_MOST_ON_STACK, type, name, bytes)
#define CJ_LIST(type, name, count) CJ_SCRATCH(type, name, (count) * sizeof(type))

/* ---- Hashes ---- */

/* Both are XXH3, and the disk cache depends on their staying so. */

uint64_t cj_hash(const void *bytes, size_t length);

typedef struct cj_digest {
    uint64_t high, low;
} cj_digest;

/* The digest of all that went into `digest`, and then these bytes as one item. Start from zero. */
void cj_digest_add(cj_digest *digest, const void *bytes, size_t length);
void cj_digest_text(cj_digest *digest, const char *text);
void cj_digest_number(cj_digest *digest, uint64_t number);

static inline bool cj_digests_equal(cj_digest a, cj_digest b) {
    return a.high == b.high && a.low == b.low;
}

/* ---- Maps from names to indices, which only grow ---- */

/* No index. */
#define CJ_NONE UINT32_MAX

/* Zero is an empty map. */
typedef struct cj_map {
    struct cj_map_slot *slots;
    size_t count, capacity;
} cj_map;

/* Returns CJ_NONE for a name that was not added. */
uint32_t cj_map_find(const cj_map *map, const char *name, size_t length);
/* `name` must outlive the map. One that is there already gets the new index, which cannot fail. */
cj_status cj_map_add(cj_map *map, cj_arena *arena, const char *name, size_t length, uint32_t index);

/* ---- Growing buffers of text or bytes ---- */

/* Start from `{.arena = arena}`. Running out of memory is remembered until cj_text_finish(). */
typedef struct cj_text {
    cj_arena *arena;
    char *data;
    size_t length, capacity;
    bool failed;
} cj_text;

/* Null `bytes` adds zeros. */
void cj_text_add_bytes(cj_text *text, const void *bytes, size_t length);
void cj_text_add(cj_text *text, const char *string);
void cj_text_printf(cj_text *text, const char *format, ...) CJ_PRINTF(2, 3);

/* Zero is an empty list. */
typedef struct cj_strings {
    const char **items;
    size_t count;
} cj_strings;

/* A null `string` means that memory ran out. */
cj_status cj_strings_add(cj_arena *arena, cj_strings *list, const char *string);

void cj_digest_strings(cj_digest *digest, cj_strings list);

/* A formatted string in the arena, or null. */
const char *cj_format(cj_arena *arena, const char *format, ...) CJ_PRINTF(2, 3);

/* Gives the contents, terminated. */
cj_status cj_text_finish(cj_text *text, const char **result);

/* ---- Lists of fields ---- */

/* Each field is a 32-bit length and that many bytes. Text keeps its NUL, and no bytes stand for
 * null. The disk cache depends on its staying so. */
void cj_put_field(cj_text *out, const void *bytes, size_t size);
void cj_put_text(cj_text *out, const char *text);

/* What is left to read. */
typedef struct cj_fields {
    const char *at, *end;
    bool broken; /* a field was not as expected, so it and all later ones read as null or zeros */
} cj_fields;

/* The result is not aligned. */
const void *cj_take_field(cj_fields *in, uint32_t *size);
void cj_take_into(cj_fields *in, void *out, size_t wanted);
const char *cj_take_text(cj_fields *in);
/* For a text that must not be null. It never gives null. */
const char *cj_take_given_text(cj_fields *in);

/* ---- Files ---- */

/* These go on until they are done. On failure they set errno. */
bool cj_read_whole(int file, void *bytes, size_t size);
bool cj_write_whole(int file, const void *bytes, size_t size);

enum { CJ_MAX_TEXT_BYTES = 64 << 20, CJ_MAX_BINARY_BYTES = 1 << 30 };

typedef struct cj_bytes {
    const char *data;
    size_t size;
} cj_bytes;

/* Turns UTF-8, Latin-1 or UTF-16, with any line ends, into UTF-8 with plain ones. Messages speak of
 * the text as `name`. */
cj_status cj_decode_text(cj_arena *arena, const char *name, const char *bytes, size_t size,
                         const char **text);
/* By errno: CJ_ERROR_NOT_FOUND if the file is not there for this user, and CJ_ERROR_UNAVAILABLE for
 * a failure that may pass. */
cj_status cj_fail_file(const char *verb, const char *path);
/* Stops soon after `most` bytes. A NUL follows the result. */
cj_status cj_read_file(cj_arena *arena, const char *path, size_t most, cj_bytes *bytes);
cj_status cj_read_text_file(cj_arena *arena, const char *path, const char **text);

/* The first `length` bytes of a path, in a form that outlasts the working directory. Null if memory
 * runs out. */
const char *cj_whole_path(cj_arena *arena, const char *path, size_t length);

/* Whether a shell, given the text inside quotes or outside, can run nothing in it. */
bool cj_is_safe_in_shell(const char *text);

/* A new one that only this user can enter: in $TMPDIR if its real path is safe in a shell, as nvcc
 * hands that to one, and else in /tmp. */
cj_status cj_make_private_folder(char path[PATH_MAX]);
/* The same, where files never reach a disk. */
cj_status cj_make_folder_in_memory(char path[PATH_MAX]);

/* ---- Names that users give ---- */

/* ASCII classes, which unlike <ctype.h> ignore the locale. Letters include the underscore. */
static inline bool cj_is_digit(char c) {
    return c >= '0' && c <= '9';
}

static inline bool cj_is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static inline bool cj_starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* The length of the identifier that `text` starts with, or 0. */
size_t cj_identifier_length(const char *text);

/* Each of `words` stands between spaces. `word` is not empty. */
bool cj_is_among(const char *word, size_t length, const char *words);

/* `w` or `geo::w`. */
bool cj_is_qualified_name(const char *name);
/* Allows those, and template arguments: `blur<float, 3>`. If the `noun` is "kernel", the types of
 * parameters may follow: `blur(float *, int)`. */
cj_status cj_check_name(const char *noun, const char *name);

/* The `blur` of `geo::blur<float>`. */
const char *cj_own_name(const char *name, size_t *length);

/* How far a reader would find `given` from `known`. Case and namespaces count for little. */
size_t cj_name_distance(const char *given, const char *known);

/* ---- Background threads ---- */

/* The threads start when there is work, and end when there is none. exit() drops what is queued and
 * waits for what runs. fork() waits for what runs. */

/* The start of one block from malloc(), which is freed once the job has run or is dropped. */
typedef struct cj_job {
    TAILQ_ENTRY(cj_job) link;
    void (*run)(struct cj_job *job);
    const void *owner, *group;
    atomic_bool cancelled; /* a long job should look at it between steps */
} cj_job;

/* An engine's .interrupt. With a null `call`, nothing is interrupted. */
typedef struct cj_interrupt {
    int (*call)(void *user);
    void *user;
} cj_interrupt;

/* Whether the application wants this thread's wait to end, or its job has been cancelled. */
bool cj_is_interrupted(const cj_interrupt *interrupt);
/* pthread_cond_wait(), or CJ_ERROR_STOPPED. Either way it returns with the lock. */
cj_status cj_wait_or_stop(pthread_cond_t *condition, pthread_mutex_t *mutex,
                          const cj_interrupt *interrupt);
/* pthread_mutex_lock(), or CJ_ERROR_STOPPED without the lock. */
cj_status cj_lock_or_stop(pthread_mutex_t *mutex, const cj_interrupt *interrupt);

/* Takes the job over, even if it fails. */
cj_status cj_workers_submit(cj_job *job);
/* Drops the owner's queued jobs, and waits for its running ones. */
void cj_workers_cancel(const void *owner);
/* Returns once the group has no job. */
cj_status cj_workers_wait(const void *group, const cj_interrupt *interrupt);

/* exit() and fork() also wait for a thread that is between these two calls, loading or running a
 * compiler. It must not log there, or wait for a thread that is outside. The calls nest. Once the
 * process is exiting, entering fails unless `caller`, whose work it is, is the thread that exits.
 */
cj_status cj_enter_compiler(pthread_t caller);
void cj_leave_compiler(void);

/* Starts a thread with a stack that is large enough for a compiler, and with no signals. */
int cj_start_thread(pthread_t *thread, void *(*start)(void *), void *argument);

/* On the monotonic clock. */
static inline double cj_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

#endif
