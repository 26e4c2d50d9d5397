/* The isolated compiler: runs NVRTC or nvcc once, within limits, for the library that started it.
 */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "isolated/isolated.h"

static cj_status fail_limit(void) {
    return cj_fail(CJ_ERROR_UNAVAILABLE, "the isolated compiler cannot set its limits: %s",
                   strerror(errno));
}

/* By a signal that nothing can catch. */
static cj_status limit_time(uint64_t seconds) {
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    const struct itimerspec when = {.it_value.tv_sec = (time_t)seconds};
    timer_t timer = NULL;
    return timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 &&
                   timer_settime(timer, 0, &when, NULL) == 0
               ? CJ_OK
               : fail_limit();
}

/* Gives 0 where there is no /proc. */
static uint64_t mapped_bytes(void) {
    char line[64] = "";
    FILE *const file = fopen("/proc/self/statm", "r");
    if (file) {
        (void)!fgets(line, sizeof line, file);
        (void)fclose(file);
    }
    return strtoull(line, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE);
}

/* Parts of NVRTC abort when an allocation fails. */
static void on_abort(int number) {
    (void)number;
    if (errno == ENOMEM)
        _exit(CJ_EXIT_NO_MEMORY);
}

/* Beyond what is mapped now, which is mostly NVRTC's own code. */
static cj_status limit_memory(uint64_t bytes) {
    const uint64_t mapped = mapped_bytes();
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) != 0 ||
        sigaction(SIGABRT, &(struct sigaction){.sa_handler = on_abort}, NULL) != 0)
        return fail_limit();
    if (mapped < limit.rlim_cur && bytes < limit.rlim_cur - mapped)
        limit.rlim_cur = mapped + bytes;
    return setrlimit(RLIMIT_AS, &limit) == 0 ? CJ_OK : fail_limit();
}

typedef struct work {
    cj_arena arena;
    cj_order order;
    cj_answer answer;
} work;

static cj_status compile(void *argument) {
    work *const w = argument;
    const cj_nvrtc *nvrtc = NULL;
    CJ_TRY(limit_time(w->order.seconds));
    CJ_TRY(cj_nvrtc_open_file(w->order.nvrtc_path, &nvrtc));
    CJ_TRY(limit_memory(w->order.bytes));
    return cj_invoke(&w->arena, nvrtc, &w->order.call, &w->answer.compiled);
}

/* It ends with its parent, leaves no core file, and keeps none of the application's files open. */
static void detach(void) {
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
    (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0});
#ifdef SYS_close_range
    (void)syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);
#endif
}

int main(void) {
    static work w = {.answer.message = ""};
    detach();
    if (cj_read_order(&w.arena, STDIN_FILENO, &w.order) != CJ_OK) {
        (void)fputs("constjit-compiler " PACKAGE_VERSION
                    " serves only the constjit library of the same version\n",
                    stderr);
        return EXIT_FAILURE;
    }
    w.answer.status = w.order.call.nvcc ? cj_run_nvcc(&w.arena, &w.order, &w.answer.compiled)
                                        : cj_guarded_call(compile, &w);
    if (w.answer.status != CJ_OK) {
        w.answer.message = cj_error_message();
        w.answer.compiled = (cj_compiled){.log = cj_error_compile_log()};
    }
    const cj_status status = cj_write_answer(&w.arena, STDIN_FILENO, &w.answer);
    return status == CJ_ERROR_MEMORY ? CJ_EXIT_NO_MEMORY : status != CJ_OK;
}
