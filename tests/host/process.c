/* Compiles and workers as guests in a process: exit, fork, small stacks and signals. */
#include <dirent.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cuda/cuda.h"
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

static __typeof__(nvrtcCompileProgram) *real_compile;
static atomic_int compiles_begun, compiles_ended;

static nvrtcResult counted_compile(nvrtcProgram compiled, int count, const char *const *options) {
    compiles_begun++;
    const nvrtcResult result = real_compile(compiled, count, options);
    compiles_ended++;
    return result;
}

static cj_nvrtc *writable_nvrtc(void) {
    union {
        const cj_nvrtc *given;
        cj_nvrtc *writable;
    } nvrtc;
    OK(cj_nvrtc_open(&nvrtc.given));
    return nvrtc.writable;
}

static pthread_t compilers[2];
static atomic_bool stopping;
static atomic_int refusals;

/* The two threads overlap, so that there is never a pause between compiles. */
static void *keep_compiling(void *unused) {
    static atomic_size_t length;
    while (!stopping)
        if (cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_COUNT("w", ++length)))) != CJ_OK) {
            refusals += strstr(cj_last_error(), "the process is exiting") != NULL;
            break;
        }
    return unused;
}

/* Returns while NVRTC runs, after it has run as often as `earlier`. */
static void start_compiling_threads(int earlier) {
    kernel = make_kernel(source, CJ_HOME_BANK);
    real_compile = writable_nvrtc()->nvrtcCompileProgram;
    writable_nvrtc()->nvrtcCompileProgram = counted_compile;
    for (size_t i = 0; i < COUNT(compilers); i++)
        ck_assert_int_eq(pthread_create(&compilers[i], NULL, keep_compiling, NULL), 0);
    while (compiles_ended < earlier || compiles_begun == compiles_ended)
        usleep(100);
}

static void join_compiling_threads(void) {
    for (size_t i = 0; i < COUNT(compilers); i++)
        pthread_join(compilers[i], NULL);
}

static void leave_if_nvrtc_is_idle(void) {
    _exit(compiles_begun == compiles_ended && refusals == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}

START_TEST(exit_waits_for_the_compiles_of_the_applications_threads) {
    const pid_t child = fork();
    if (child == 0) {
        pthread_t thread;
        atexit(leave_if_nvrtc_is_idle);
        start_compiling_threads(_i ? 4 : 0);
        if (_i && pthread_create(&thread, NULL, leave, NULL) == 0)
            pthread_join(thread, NULL);
        exit(EXIT_FAILURE);
    }
    expect_success(child);
}
END_TEST

static void join_and_leave(void) {
    join_compiling_threads();
    _exit(refusals == COUNT(compilers) ? EXIT_SUCCESS : EXIT_FAILURE);
}

START_TEST(an_exit_handler_may_join_threads_that_want_to_compile) {
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        atexit(join_and_leave);
        start_compiling_threads(4);
        exit(EXIT_FAILURE);
    }
    expect_success(child);
}
END_TEST

/* With jobs too, which wait for the variants that the threads are building. */
START_TEST(fork_waits_for_the_compiles_of_the_applications_threads) {
    start_compiling_threads(0);
    start_compiles(_i ? 6 : 0);
    for (int i = 0; i < 3; i++) {
        while (compiles_begun == compiles_ended)
            usleep(100);
        const pid_t child = fork();
        if (child == 0)
            leave_if_nvrtc_is_idle();
        expect_success(child);
    }
    stopping = true;
    join_compiling_threads();
    OK(cj_engine_wait(engine));
}
END_TEST

static void compile_and_leave(void) {
    _exit(cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_COUNT("w", 2)))));
}

static nvrtcResult exiting_compile(nvrtcProgram compiled, int count, const char *const *options) {
    (void)compiled, (void)count, (void)options;
    exit(atexit(leave_at_once));
}

/* From an exit handler that compiles, and from inside NVRTC, as a signal handler may. */
START_TEST(the_thread_that_exits_does_not_wait_for_itself) {
    const pid_t child = fork();
    if (child == 0) {
        kernel = make_kernel(source, CJ_HOME_BANK);
        OK(cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_COUNT("w", 1)))));
        if (_i == 0)
            exit(atexit(compile_and_leave) + EXIT_FAILURE);
        writable_nvrtc()->nvrtcCompileProgram = exiting_compile;
        (void)cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_COUNT("w", 2))));
        _exit(EXIT_FAILURE);
    }
    expect_success(child);
}
END_TEST

/* As NVRTC does after its signal handler has called exit() on another thread. */
static nvrtcResult late_exiting_compile(nvrtcProgram compiled, int count,
                                        const char *const *options) {
    (void)compiled, (void)count, (void)options;
    compiles_begun++;
    usleep(500000);
    exit(EXIT_FAILURE);
}

static pthread_t first_to_exit;

static void leave_if_first(void) {
    _exit(pthread_equal(first_to_exit, pthread_self()) ? EXIT_SUCCESS : EXIT_FAILURE);
}

START_TEST(an_exit_from_inside_nvrtc_does_not_overtake_the_one_that_waits_for_it) {
    const pid_t child = fork();
    if (child == 0) {
        first_to_exit = pthread_self();
        atexit(leave_if_first);
        kernel = make_kernel(source, CJ_HOME_BANK);
        writable_nvrtc()->nvrtcCompileProgram = late_exiting_compile;
        ck_assert_int_eq(pthread_create(compilers, NULL, keep_compiling, NULL), 0);
        while (compiles_begun == 0)
            usleep(100);
        exit(EXIT_FAILURE);
    }
    expect_success(child);
}
END_TEST

START_TEST(a_compile_leaves_the_stack_limit_alone) {
    struct rlimit before;
    struct rlimit now;
    ck_assert_int_eq(getrlimit(RLIMIT_STACK, &before), 0);
    before.rlim_cur = 6 << 20;
    ck_assert_int_eq(setrlimit(RLIMIT_STACK, &before), 0);
    start_compiling_threads(0);
    while (getrlimit(RLIMIT_STACK, &now) == 0 && now.rlim_cur == before.rlim_cur &&
           compiles_ended < 4)
        usleep(100);
    stopping = true;
    join_compiling_threads();
    ck_assert_uint_eq(now.rlim_cur, before.rlim_cur);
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
    {&exit_waits_for_the_compiles_of_the_applications_threads, 2},
    {&an_exit_handler_may_join_threads_that_want_to_compile, 1},
    {&fork_waits_for_the_compiles_of_the_applications_threads, 2},
    {&the_thread_that_exits_does_not_wait_for_itself, 2},
    {&an_exit_from_inside_nvrtc_does_not_overtake_the_one_that_waits_for_it, 1},
    {&a_compile_leaves_the_stack_limit_alone, 1},
    {&a_fork_may_hold_a_lock_that_the_log_callback_needs, 1},
    {&a_thread_with_a_64_kib_stack_can_compile, 1},
    {&signal_handlers_keep_their_flags, 2},
    {&workers_start_only_when_there_is_work_and_end_after_it, 1},
    {0},
};
