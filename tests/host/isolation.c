/* The isolated compiler: the same results, and a host that outlives whatever it does. */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/base.h"
#include "host.h"

#define OPEN_ISOLATED(...) \
    open_engine(CJ_ENGINE(.arch = "sm_90", .isolate_compiler = true, __VA_ARGS__))

static const char source[] =
    "#include <stdint.h>\nextern __constant__ int32_t w[];\n"
    "__global__ void k(int *o) { for (int i = 0; i < CJ_LEN(w); i++) *o += w[i] * *o; }";

/* 10^9 statements. */
static const char runaway[] =
    "#define X(x) x x x x x x x x x x\n#define Y(x) X(X(X(x)))\n"
    "#define A Y(*o += *o;)\n#define B A A A A A A A A A A\n#define C B B B B B B B B B B\n"
    "#define D C C C C C C C C C C\n#define E D D D D D D D D D D\n#define F E E E E E E E E E E\n"
    "__global__ void k(int *o) { F F F F F F F F F F }";

static cj_status check_source(const char *text) {
    cj_kernel *kernel = NULL;
    make_program(text, CJ_HOME_AUTO);
    return cj_program_kernel(program, "k", &kernel);
}

static void expect_no_child(void) {
    ck_assert(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
}

START_TEST(it_builds_the_same_code_for_the_same_cache) {
    char *const ptx =
        strdup(explain(make_kernel(source, forced_homes[_i]), BINDINGS(CJ_COUNT("w", 9)))->ptx);
    close_engine();
    OPEN_ISOLATED(.cache_dir = scratch_path("cache"));
    cj_kernel *kernel = make_kernel(source, forced_homes[_i]);
    const cj_report *const report = explain(kernel, BINDINGS(CJ_COUNT("w", 9)));
    ck_assert_str_eq(report->ptx, ptx);
    ck_assert_uint_gt(report->registers, 0);
    free(ptx);
    OK(cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_COUNT("w", 9)), .background = true)));
    OK(cj_engine_wait(engine));

    cj_engine_destroy(engine);
    OK(cj_engine_create(&engine, CJ_ENGINE(.arch = "sm_90", .cache_dir = scratch_path("cache"))));
    kernel = make_kernel(source, forced_homes[_i]);
    OK(cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_COUNT("w", 9)))));
    ck_assert_uint_eq(counters().cached, 1);
    expect_no_child();
}
END_TEST

START_TEST(errors_and_logs_come_through) {
    OPEN_ISOLATED();
    FAILS(check_source("__global__ void k() {\n  nonsense; }"), CJ_ERROR_COMPILE, "test.cu(2)",
          "nonsense");
    CONTAINS(cj_last_compile_log(), "nonsense");
    cj_program_destroy(program);
    cj_kernel *kernel = NULL;
    OK(cj_program_create(&program, engine,
                         CJ_PROGRAM(.source = source, .options = CJ_STRINGS("--no-such-option"))));
    FAILS(cj_program_kernel(program, "k", &kernel), CJ_ERROR_COMPILE, "no-such-option");
    CONTAINS(cj_last_compile_log(), "no-such-option");
}
END_TEST

START_TEST(a_runaway_meets_the_memory_limit) {
    OPEN_ISOLATED(.max_compile_bytes = 48 << 20, .max_compile_seconds = 20);
    FAILS(check_source(runaway), CJ_ERROR_STOPPED, "more than 50,331,648 bytes",
          ".max_compile_bytes");
    OK(check_source(source));
}
END_TEST

START_TEST(a_crash_is_an_error) {
    enum { DEPTH = 1000000 };
    static char deep[DEPTH + 64] = "__global__ void k(int *o) { *o = ";
    memset(deep + strlen(deep), '(', DEPTH);
    OPEN_ISOLATED(.max_compile_bytes = 64 << 20);
    /* NVRTC's parser runs out of stack. */
    FAILS(check_source(deep), CJ_ERROR_STOPPED, "ended with no result");
    OK(check_source(source));
    expect_no_child();
}
END_TEST

static volatile sig_atomic_t terminations;

static void on_terminate(int number) {
    (void)number;
    terminations++;
}

static void signal_the_group(int number) {
    (void)number;
    kill(0, SIGTERM);
}

START_TEST(a_runaway_meets_the_time_limit_while_sigterm_reaches_the_host) {
    const struct timeval tick = {.tv_usec = 100000};
    OPEN_ISOLATED(.max_compile_seconds = 2);
    ck_assert_int_eq(setpgid(0, 0), 0);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_terminate}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = signal_the_group}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){tick, tick}, NULL);
    const double start = cj_seconds();
    FAILS(check_source(runaway), CJ_ERROR_STOPPED, "stopped after 2 s", ".max_compile_seconds");
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    ck_assert_double_lt(cj_seconds() - start, 10);
    ck_assert_int_ge(terminations, 5);
    expect_no_child();
}
END_TEST

START_TEST(the_host_may_ignore_children_and_close_its_standard_files) {
    signal(SIGCHLD, SIG_IGN);
    OPEN_ISOLATED();
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    OK(check_source(source));
}
END_TEST

static void *compile_here(void *unused) {
    (void)unused;
    OK(cj_warm(make_kernel(source, CJ_HOME_AUTO), CJ_WARM(CJ_CONSTS(CJ_COUNT("w", 9)))));
    return NULL;
}

START_TEST(a_small_stack_will_do) {
    OPEN_ISOLATED();
    run_on_small_stack(compile_here);
    ck_assert_uint_eq(counters().compiles, 1);
}
END_TEST

START_TEST(a_missing_or_foreign_compiler_is_named) {
    cj_engine *other = NULL;
    close_engine();
    FAILS(cj_engine_create(&other, CJ_ENGINE(.arch = "sm_90", .max_compile_seconds = 1)),
          CJ_ERROR_INVALID, ".isolate_compiler");
    setenv("CONSTJIT_COMPILER", "/nonexistent/compiler", 1);
    FAILS(cj_engine_create(&other, CJ_ENGINE(.arch = "sm_90", .isolate_compiler = true)),
          CJ_ERROR_UNAVAILABLE, "/nonexistent/compiler", "CONSTJIT_COMPILER");
    const char *const path = scratch_file("other", "#!/bin/sh\necho I am something else; exit 3\n");
    chmod(path, S_IRWXU);
    setenv("CONSTJIT_COMPILER", path, 1);
    OPEN_ISOLATED();
    FAILS(check_source(source), CJ_ERROR_STOPPED, "/other", "CONSTJIT_COMPILER",
          "I am something else");
}
END_TEST

/* Has the compiler killed, as by the kernel when memory is short, in its run of this number. */
static void kill_run(int number) {
    char text[PATH_MAX + 128];
    const char *const real = getenv("CONSTJIT_COMPILER");
    setenv("REAL_COMPILER", real ? real : "", false);
    snprintf(text, sizeof text,
             "#!/bin/sh\nprintf x >>\"$0.runs\"\n[ $(wc -c <\"$0.runs\") -ne %d ] || kill -KILL "
             "$$\nexec \"$REAL_COMPILER\"\n",
             number);
    const char *const path = scratch_file("killer", text);
    chmod(path, S_IRWXU);
    setenv("CONSTJIT_COMPILER", path, 1);
}

/* Only a compile at an odd stand-in length shows that this kernel needs the real one. */
START_TEST(a_killed_compile_says_nothing_about_the_source) {
    cj_status status = CJ_ERROR_STOPPED;
    int run = 0;
    while (status == CJ_ERROR_STOPPED) {
        cj_kernel *kernel = NULL;
        close_engine();
        kill_run(++run);
        OPEN_ISOLATED();
        make_program("extern __constant__ int w[];\n__global__ void k(int *o) { constexpr int odd "
                     "= CJ_LEN(w) % 2; *o = odd; }",
                     CJ_HOME_AUTO);
        status = cj_program_kernel(program, "k", &kernel);
        status = status == CJ_OK ? cj_warm(kernel, CJ_WARM()) : status;
    }
    FAILS(status, CJ_ERROR_UNBOUND, "depends on the length");
    ck_assert_int_gt(run, 6);
}
END_TEST

START_TEST(a_killed_compile_does_not_end_adaptive_sizing) {
    close_engine();
    kill_run(2);
    OPEN_ISOLATED(.log = keep_log);
    cj_kernel *const kernel = make_sized_kernel(source, CJ_SIZING_ADAPTIVE);
    FAILS(cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_COUNT("w", 9)))), CJ_ERROR_STOPPED, "signal 9");
    OK(cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_COUNT("w", 9)))));
    ck_assert_uint_eq(counters().variants, 2);
    ck_assert_str_eq(logged, "");
}
END_TEST

START_TEST(a_limit_on_file_sizes_is_an_error_and_no_signal) {
    struct rlimit before;
    OPEN_ISOLATED();
    make_program(source, CJ_HOME_AUTO);
    cj_kernel *kernel = NULL;
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, before.rlim_max});
    const cj_status status = cj_program_kernel(program, "k", &kernel);
    setrlimit(RLIMIT_FSIZE, &before);
    FAILS(status, CJ_ERROR_UNAVAILABLE, "File too large");
}
END_TEST

static int count_down(void *calls) {
    return --*(int *)calls == 0;
}

START_TEST(the_application_can_interrupt_a_compile) {
    static int calls = 3;
    OPEN_ISOLATED(.interrupt = count_down, .interrupt_user = &calls);
    FAILS(check_source(runaway), CJ_ERROR_STOPPED, "interrupted");
    ck_assert_int_eq(calls, 0);
    expect_no_child();
    OK(check_source(source));
}
END_TEST

const test_entry isolation_tests[] = {
    {&the_application_can_interrupt_a_compile, 1},
    {&a_killed_compile_says_nothing_about_the_source, 1},
    {&a_killed_compile_does_not_end_adaptive_sizing, 1},
    {&a_limit_on_file_sizes_is_an_error_and_no_signal, 1},
    {&it_builds_the_same_code_for_the_same_cache, COUNT(forced_homes)},
    {&errors_and_logs_come_through, 1},
    {&a_runaway_meets_the_memory_limit, 1},
    {&a_crash_is_an_error, 1},
    {&a_runaway_meets_the_time_limit_while_sigterm_reaches_the_host, 1},
    {&the_host_may_ignore_children_and_close_its_standard_files, 1},
    {&a_small_stack_will_do, 1},
    {&a_missing_or_foreign_compiler_is_named, 1},
    {0},
};
