#include "support.h"

#include <ftw.h>
#include <limits.h>
#include <pthread.h>

enum { MOST_KEPT = 64, MOST_THREADS = 32, SHOWN = 1500 };

cj_engine *engine;
cj_program *program;
const cj_home forced_homes[3] = {CJ_HOME_BANK, CJ_HOME_PARAMS, CJ_HOME_GLOBAL};
char logged[8192];

static cj_program *older_programs[MOST_KEPT];
static cj_report *reports[MOST_KEPT];
static size_t program_count, report_count;
static char scratch[PATH_MAX / 2];

/* Check logs every assertion that passes, which is slow and allocates, so these call it only to
 * fail. */
void check_ok(cj_status status, const char *file, int line) {
    if (status != CJ_OK)
        ck_abort_msg("%s:%d: %s: %.*s", file, line, cj_status_name(status), SHOWN, cj_last_error());
}

void check_contains(const char *text, const char *part, const char *file, int line) {
    if (!strstr(text, part))
        ck_abort_msg("%s:%d: no '%s' in: %.*s", file, line, part, SHOWN, text);
}

void check_fails(cj_status status, cj_status expected, const char *const *parts, const char *file,
                 int line) {
    if (status != expected)
        ck_abort_msg("%s:%d: %s, not %s: %.*s", file, line, cj_status_name(status),
                     cj_status_name(expected), SHOWN, cj_last_error());
    for (; *parts; parts++)
        check_contains(cj_last_error(), *parts, file, line);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *where) {
    (void)status, (void)type, (void)where;
    return remove(path);
}

void close_engine(void) {
    while (report_count > 0)
        cj_report_destroy(reports[--report_count]);
    while (program_count > 0)
        cj_program_destroy(older_programs[--program_count]);
    cj_program_destroy(program);
    cj_engine_destroy(engine);
    program = NULL;
    engine = NULL;
    if (*scratch)
        ck_assert_int_eq(nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
    *scratch = '\0';
}

void open_engine(const cj_engine_desc *desc) {
    if (engine)
        close_engine();
    OK(cj_engine_create(&engine, desc));
}

static void create_program(const char *source, cj_home home, cj_sizing sizing) {
    ck_assert_uint_lt(program_count, MOST_KEPT);
    older_programs[program_count++] = program;
    OK(cj_program_create(
        &program, engine,
        CJ_PROGRAM(.source = source, .name = "test.cu", .home = home, .sizing = sizing)));
}

cj_kernel *kernel_named(const char *name) {
    cj_kernel *kernel = NULL;
    OK(cj_program_kernel(program, name, &kernel));
    return kernel;
}

void make_program(const char *source, cj_home home) {
    create_program(source, home, CJ_SIZING_EXACT);
}

cj_kernel *make_kernel(const char *source, cj_home home) {
    make_program(source, home);
    return kernel_named("k");
}

cj_kernel *make_sized_kernel(const char *source, cj_sizing sizing) {
    create_program(source, CJ_HOME_AUTO, sizing);
    return kernel_named("k");
}

cj_report *explain(cj_kernel *kernel, const cj_binding *bindings, size_t count) {
    ck_assert_uint_lt(report_count, MOST_KEPT);
    OK(cj_explain(kernel, bindings, count, &reports[report_count]));
    return reports[report_count++];
}

const cj_constant_report *constant_in(const cj_report *report, const char *name) {
    for (size_t i = 0; i < report->constant_count; i++)
        if (strcmp(report->constants[i].name, name) == 0)
            return &report->constants[i];
    ck_abort_msg("the report has no %s", name);
    abort();
}

cj_counters counters(void) {
    cj_counters now = {.struct_size = sizeof now};
    OK(cj_engine_get_counters(engine, &now));
    return now;
}

void *on_device(const void *host, size_t bytes) {
    void *device = NULL;
    void *const poison = malloc(bytes);
    ck_assert_ptr_nonnull(poison);
    OK(cj_alloc(engine, bytes, &device));
    OK(cj_upload(engine, device, host ? host : memset(poison, 0xFF, bytes), bytes, NULL));
    free(poison);
    return device;
}

bool under_memcheck(void) {
    return getenv("CONSTJIT_UNDER_MEMCHECK") != NULL;
}

void keep_log(void *user, cj_log_level level, const char *message) {
    (void)user;
    const size_t used = strlen(logged);
    if (level == CJ_LOG_WARNING)
        snprintf(logged + used, sizeof logged - used, "%s\n", message);
}

typedef struct worker {
    pthread_t thread;
    pthread_barrier_t *start;
    void (*work)(int index);
    int index;
} worker;

static void *run_worker(void *argument) {
    const worker *const self = argument;
    pthread_barrier_wait(self->start);
    self->work(self->index);
    return NULL;
}

void run_threads(int count, void (*work)(int index)) {
    ck_assert_int_le(count, MOST_THREADS);
    worker workers[MOST_THREADS];
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, (unsigned)count);
    for (int i = 0; i < count; i++) {
        workers[i] = (worker){.start = &start, .work = work, .index = i};
        ck_assert_int_eq(pthread_create(&workers[i].thread, NULL, run_worker, &workers[i]), 0);
    }
    for (int i = 0; i < count; i++)
        pthread_join(workers[i].thread, NULL);
    pthread_barrier_destroy(&start);
}

void run_on_small_stack(void *(*work)(void *)) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    ck_assert_int_eq(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN > 65536
                                                                ? (size_t)PTHREAD_STACK_MIN
                                                                : 65536),
                     0);
    ck_assert_int_eq(pthread_create(&thread, &attributes, work, NULL), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

const char *scratch_path(const char *name) {
    static char path[PATH_MAX];
    if (!*scratch) {
        const char *const base = getenv("TMPDIR");
        snprintf(scratch, sizeof scratch, "%s/constjit-XXXXXX", base ? base : "/tmp");
        ck_assert_ptr_nonnull(mkdtemp(scratch));
    }
    snprintf(path, sizeof path, "%s/%s", scratch, name);
    return path;
}

const char *scratch_file(const char *name, const char *text) {
    const char *const path = scratch_path(name);
    FILE *const file = fopen(path, "w");
    ck_assert_ptr_nonnull(file);
    fputs(text, file);
    ck_assert_int_eq(fclose(file), 0);
    return path;
}

void reopen_with_cache(void) {
    char *const folder = strdup(scratch_path("cache"));
    cj_program_destroy(program);
    cj_engine_destroy(engine);
    program = NULL;
    OK(cj_engine_create(&engine, CJ_ENGINE(.arch = "sm_90", .cache_dir = folder, .log = keep_log)));
    free(folder);
}
