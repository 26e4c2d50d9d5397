/* Compiles and workers as guests in a process: exit, fork, small stacks and signals. */
#include <dirent.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host.h"

static const char source[] =
    "extern __constant__ float w[];\n"
    "__global__ void k(float *o) { for (int i = 0; i < CJ_LEN(w); i++) *o += sinf(w[i] * *o); }";

static cj_kernel *kernel;

static void start_compiles(size_t count) {
    for (size_t length = 1; length <= count; length++)
        OK(cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_COUNT("w", length)), .background = true)));
}

static void expect_success(pid_t child) {
    int status = -1;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
}

static void *leave(void *unused) {
    (void)unused;
    exit(EXIT_SUCCESS);
}

static void compile_and_exit(const char *folder, useconds_t delay, bool from_thread) {
    engine = NULL;
    open_engine(CJ_ENGINE(.arch = "sm_90", .cache_dir = folder));
    kernel = make_kernel(source, CJ_HOME_AUTO);
    /* Another thread may leave once each compiler has run. */
    start_compiles(from_thread ? 1 : 0);
    OK(cj_engine_wait(engine));
    start_compiles(20);
    usleep(delay);
    pthread_t thread;
    if (from_thread && pthread_create(&thread, NULL, leave, NULL) == 0)
        pthread_join(thread, NULL);
    exit(EXIT_SUCCESS);
}

/* With a cache, later children have their very first compile in the background. */
START_TEST(exit_during_a_background_compile_is_clean) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", _i == 1 ? scratch_path("cache") : CJ_CACHE_OFF);
    for (useconds_t delay = 0; delay < 100000; delay += 20000) {
        fflush(NULL);
        const pid_t child = fork();
        if (child == 0)
            compile_and_exit(folder, delay, _i == 2);
        expect_success(child);
    }
}
END_TEST

/* After constjit's own exit hook, and before a leak checker, to which all that the parent's other
 * threads held looks lost. */
static void leave_at_once(void) {
    _exit(EXIT_SUCCESS);
}

START_TEST(both_sides_of_a_fork_finish_the_background_work) {
    kernel = make_kernel(source, CJ_HOME_AUTO);
    start_compiles(8);
    usleep(20000);
    const pid_t child = fork();
    const bool done = cj_engine_wait(engine) == CJ_OK && counters().compiles == 8;
    if (child == 0)
        exit(done ? atexit(leave_at_once) : EXIT_FAILURE);
    ck_assert(done);
    expect_success(child);
}
END_TEST

static pthread_mutex_t interpreter = PTHREAD_MUTEX_INITIALIZER;

static void log_under_lock(void *user, cj_log_level level, const char *message) {
    (void)level, (void)message;
    pthread_mutex_lock(&interpreter);
    ++*(int *)user;
    pthread_mutex_unlock(&interpreter);
}

START_TEST(a_fork_may_hold_a_lock_that_the_log_callback_needs) {
    int messages = 0;
    open_engine(CJ_ENGINE(.arch = "sm_90", .log = log_under_lock, .log_user = &messages));
    kernel = make_kernel(source, CJ_HOME_AUTO);
    pthread_mutex_lock(&interpreter);
    start_compiles(2);
    usleep(20000);
    const pid_t child = fork();
    if (child == 0)
        _exit(EXIT_SUCCESS);
    pthread_mutex_unlock(&interpreter);
    expect_success(child);
    OK(cj_engine_wait(engine));
    ck_assert_int_ge(messages, 4);
}
END_TEST

static void *compile_here(void *unused) {
    (void)unused;
    for (size_t i = 0; i < COUNT(forced_homes); i++)
        OK(cj_warm(make_kernel(source, forced_homes[i]), CJ_WARM(CJ_CONSTS(CJ_COUNT("w", 9)))));
    cj_kernel *missing = NULL;
    FAILS(cj_warm(make_kernel("__global__ void k() { asm volatile(\"nonsense;\"); }", CJ_HOME_AUTO),
                  CJ_WARM()),
          CJ_ERROR_COMPILE, "nonsense");
    FAILS(cj_program_kernel(program, "l", &missing), CJ_ERROR_NOT_FOUND, "did you mean");
    return NULL;
}

START_TEST(a_thread_with_a_64_kib_stack_can_compile) {
    run_on_small_stack(compile_here);
    ck_assert_uint_eq(counters().compiles, 3);
}
END_TEST

static void on_signal(int number, siginfo_t *info, void *context) {
    (void)number, (void)info, (void)context;
}

START_TEST(signal_handlers_keep_their_flags) {
    static const int signals[] = {SIGINT, SIGTERM, SIGXFSZ};
    const struct sigaction wanted = {.sa_sigaction = on_signal,
                                     .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < COUNT(signals); i++)
        ck_assert_int_eq(sigaction(signals[i], &wanted, NULL), 0);
    kernel = make_kernel(source, CJ_HOME_AUTO);
    start_compiles(_i ? 6 : 0);
    OK(cj_engine_wait(engine));
    for (size_t i = 0; i < COUNT(signals); i++) {
        struct sigaction now;
        ck_assert_int_eq(sigaction(signals[i], NULL, &now), 0);
        ck_assert(now.sa_sigaction == on_signal);
        ck_assert_int_eq(now.sa_flags & (SA_SIGINFO | SA_ONSTACK | SA_RESTART), wanted.sa_flags);
    }
}
END_TEST

static int count_threads(void) {
    DIR *const tasks = opendir("/proc/self/task");
    int count = 0;
    for (const struct dirent *task = NULL; tasks && (task = readdir(tasks));)
        count += *task->d_name != '.';
    if (tasks)
        closedir(tasks);
    /* A bare chroot has no /proc. The ids of a young process's threads follow its own. */
    for (pid_t id = getpid(); !tasks && id < getpid() + 10000; id++)
        count += tgkill(getpid(), id, 0) == 0;
    return count;
}

static void do_nothing(int index) {
    (void)index;
}

START_TEST(workers_start_only_when_there_is_work_and_end_after_it) {
    /* ThreadSanitizer starts a thread of its own with the first. */
    run_threads(1, do_nothing);
    usleep(50000);
    const int before = count_threads();
    kernel = make_sized_kernel(source, CJ_SIZING_ADAPTIVE);
    OK(cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_COUNT("w", 9)))));
    ck_assert_int_eq(count_threads(), before);
    start_compiles(4);
    ck_assert_int_gt(count_threads(), before);
    OK(cj_engine_wait(engine));
    for (int i = 0; i < 500 && count_threads() > before; i++)
        usleep(10000);
    ck_assert_int_le(count_threads(), before);
}
END_TEST

const test_entry process_tests[] = {
    {&exit_during_a_background_compile_is_clean, 3},
    {&both_sides_of_a_fork_finish_the_background_work, 1},
    {&a_fork_may_hold_a_lock_that_the_log_callback_needs, 1},
    {&a_thread_with_a_64_kib_stack_can_compile, 1},
    {&signal_handlers_keep_their_flags, 2},
    {&workers_start_only_when_there_is_work_and_end_after_it, 1},
    {0},
};
