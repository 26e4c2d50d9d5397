/* The process's background threads, and what exit() and fork() do about them and about compiles. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/base.h"

enum {
    MOST_WORKERS = 4, /* NVRTC's front end is serial, so more gain little */
    STACK_BYTES = 32 << 20,
    MOST_EXIT_HOOKS = 64,
    EXIT_SECONDS = 1,
    SECOND_NANOSECONDS = 1000000000,
    POLL_NANOSECONDS = SECOND_NANOSECONDS / 20
};

TAILQ_HEAD(job_list, cj_job);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct job_list queued = TAILQ_HEAD_INITIALIZER(queued);
static struct job_list running = TAILQ_HEAD_INITIALIZER(running);
static int workers, forks, exit_hooks;
/* The running jobs that are not just delivering messages. A log callback may need a lock that the
 * caller of fork() or exit() holds, so those two wait only for these. */
static int busy;
static int compiling;           /* threads that are in a compiler */
static _Thread_local int depth; /* of this thread's calls to cj_enter_compiler() */
static _Thread_local const cj_job *own_job;
static bool exiting, compiler_exited;
static pthread_t exiting_thread;

int cj_start_thread(pthread_t *thread, void *(*start)(void *), void *argument) {
    pthread_attr_t attributes;
    sigset_t all;
    sigset_t old;
    int error = pthread_attr_init(&attributes);
    if (error != 0)
        return error;
    (void)pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    error = pthread_create(thread, &attributes, start, argument);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}

bool cj_is_interrupted(const cj_interrupt *interrupt) {
    return interrupt->call && ((own_job && own_job->cancelled) || interrupt->call(interrupt->user));
}

static struct timespec next_poll(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const long nanoseconds = now.tv_nsec + POLL_NANOSECONDS;
    return (struct timespec){now.tv_sec + nanoseconds / SECOND_NANOSECONDS,
                             nanoseconds % SECOND_NANOSECONDS};
}

static cj_status check_interrupt(const cj_interrupt *interrupt) {
    return cj_is_interrupted(interrupt)
               ? cj_fail(CJ_ERROR_STOPPED, "the wait for another thread's compile was interrupted")
               : CJ_OK;
}

cj_status cj_wait_or_stop(pthread_cond_t *condition, pthread_mutex_t *mutex,
                          const cj_interrupt *interrupt) {
    if (!interrupt->call) {
        pthread_cond_wait(condition, mutex);
        return CJ_OK;
    }
    const struct timespec until = next_poll();
    (void)pthread_cond_timedwait(condition, mutex, &until);
    /* The callback may wait for a thread that needs the lock. */
    pthread_mutex_unlock(mutex);
    const cj_status status = check_interrupt(interrupt);
    pthread_mutex_lock(mutex);
    return status;
}

cj_status cj_lock_or_stop(pthread_mutex_t *mutex, const cj_interrupt *interrupt) {
    if (!interrupt->call) {
        pthread_mutex_lock(mutex);
        return CJ_OK;
    }
    for (;;) {
        const struct timespec until = next_poll();
        if (pthread_mutex_timedlock(mutex, &until) == 0)
            return CJ_OK;
        CJ_TRY(check_interrupt(interrupt));
    }
}

/* Null stands for all. */
static bool belongs(const cj_job *job, const void *key) {
    return !key || job->owner == key || job->group == key;
}

static bool has_job(const struct job_list *list, const void *key) {
    const cj_job *job = TAILQ_FIRST(list);
    while (job && !belongs(job, key))
        job = TAILQ_NEXT(job, link);
    return job != NULL;
}

static void cancel(const void *key) {
    for (cj_job *job = TAILQ_FIRST(&queued), *next = NULL; job; job = next) {
        next = TAILQ_NEXT(job, link);
        if (belongs(job, key)) {
            TAILQ_REMOVE(&queued, job, link);
            free(job);
        }
    }
    for (cj_job *job = TAILQ_FIRST(&running); job; job = TAILQ_NEXT(job, link))
        if (belongs(job, key))
            job->cancelled = true;
    pthread_cond_broadcast(&changed);
}

/* A signal handler may leave from inside a compiler, whose locks the other threads then need. */
static void wait_until_idle(void) {
    while (depth == 0 && !compiler_exited && (busy > 0 || compiling > 0))
        pthread_cond_wait(&changed, &lock);
}

/* On SIGINT or SIGTERM, NVRTC calls exit(4) from its handler and then exit(0) from the thread that
 * compiles. The first must be the one that ends the process. */
static void yield_to_first_exit(void) {
    compiler_exited = true;
    pthread_cond_broadcast(&changed);
    for (;;)
        pthread_cond_wait(&changed, &lock);
}

static void before_exit(void) {
    pthread_mutex_lock(&lock);
    if (depth > 0 && exiting && !pthread_equal(exiting_thread, pthread_self()))
        yield_to_first_exit();
    exiting = true;
    exiting_thread = pthread_self();
    cancel(NULL);
    wait_until_idle();
    pthread_mutex_unlock(&lock);
}

/* The compilers register destructors as they go, and the latest handler runs first. So this one is
 * registered again after each of the first compiles. */
static void hook_exit(void) {
    if (!exiting && exit_hooks++ < MOST_EXIT_HOOKS)
        (void)atexit(before_exit);
}

static void run(cj_job *job) {
    busy++;
    pthread_mutex_unlock(&lock);
    cj_log_hold();
    own_job = job;
    job->run(job);
    own_job = NULL;
    pthread_mutex_lock(&lock);
    busy--;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    cj_log_release();
    pthread_mutex_lock(&lock);
}

static void *work(void *unused) {
    (void)unused;

    pthread_mutex_lock(&lock);
    while (!TAILQ_EMPTY(&queued)) {
        if (forks > 0) {
            pthread_cond_wait(&changed, &lock);
            continue;
        }
        cj_job *const job = TAILQ_FIRST(&queued);
        TAILQ_REMOVE(&queued, job, link);
        TAILQ_INSERT_TAIL(&running, job, link);
        run(job);
        TAILQ_REMOVE(&running, job, link);
        free(job);
        pthread_cond_broadcast(&changed);
    }
    workers--;
    pthread_mutex_unlock(&lock);
    return NULL;
}

/* Starts another if there is room. Says whether there is any. */
static bool ensure_worker(void) {
    pthread_t thread;
    if (workers < MOST_WORKERS && workers < sysconf(_SC_NPROCESSORS_ONLN) &&
        cj_start_thread(&thread, work, NULL) == 0) {
        pthread_detach(thread);
        workers++;
    }
    return workers > 0;
}

/* Neither a job nor a compiler may hold a lock in the child. */
static void before_fork(void) {
    pthread_mutex_lock(&lock);
    forks++;
    wait_until_idle();
}

static void in_parent(void) {
    forks--;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

static void in_child(void) {
    workers = forks = 0;
    compiling = depth > 0;
    for (cj_job *job = TAILQ_FIRST(&running), *next = NULL; job; job = next) {
        next = TAILQ_NEXT(job, link);
        free(job);
    }
    TAILQ_INIT(&running);
    pthread_cond_init(&changed, NULL);
    pthread_mutex_unlock(&lock);
}

static void register_for_fork(void) {
    (void)pthread_atfork(before_fork, in_parent, in_child);
}

static void hook_fork(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_for_fork);
}

/* glibc's hook for C++'s thread_local destructors, which exit() runs before any other handler. */
extern int cj_at_thread_exit(void (*destroy)(void *), void *object,
                             void *library) __asm__("__cxa_thread_atexit_impl")
    __attribute__((weak));

static void main_thread_ends(void *unused) {
    (void)unused;
    before_exit();
}

/* This covers a return from main during the first compile, when no handler can come late enough. */
__attribute__((constructor)) static void hook_main_thread(void) {
    if (cj_at_thread_exit && gettid() == getpid())
        (void)cj_at_thread_exit(main_thread_ends, NULL, &lock);
}

/* An application would take the failure for a fault, so the process first gets time to end. Waiting
 * for ever would hang an exit handler that joins this thread. */
static cj_status fail_exiting(void) {
    static _Thread_local bool waited;
    if (!waited)
        (void)nanosleep(&(struct timespec){.tv_sec = EXIT_SECONDS}, NULL);
    waited = true;
    return cj_fail(CJ_ERROR_UNAVAILABLE, "the process is exiting, so nothing more is compiled");
}

cj_status cj_enter_compiler(pthread_t caller) {
    if (depth > 0) {
        depth++;
        return CJ_OK;
    }
    hook_fork();
    pthread_mutex_lock(&lock);
    /* A job may be waiting for this very compile, so none is held back until the jobs are done. */
    while (busy == 0 && (forks > 0 || (exiting && compiling > 0)))
        pthread_cond_wait(&changed, &lock);
    const bool too_late = busy == 0 && exiting && !pthread_equal(caller, exiting_thread);
    if (exit_hooks == 0)
        hook_exit();
    depth = !too_late;
    compiling += depth;
    pthread_mutex_unlock(&lock);
    return too_late ? fail_exiting() : CJ_OK;
}

void cj_leave_compiler(void) {
    if (--depth > 0)
        return;
    pthread_mutex_lock(&lock);
    hook_exit();
    compiling--;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

cj_status cj_workers_submit(cj_job *job) {
    hook_fork();
    pthread_mutex_lock(&lock);
    const bool accepted = !exiting && ensure_worker();
    if (accepted) {
        if (exit_hooks == 0)
            hook_exit();
        TAILQ_INSERT_TAIL(&queued, job, link);
    }
    pthread_mutex_unlock(&lock);
    if (accepted)
        return CJ_OK;
    free(job);
    return cj_fail(CJ_ERROR_UNAVAILABLE, "cannot start a background thread");
}

void cj_workers_cancel(const void *owner) {
    pthread_mutex_lock(&lock);
    cancel(owner);
    while (has_job(&running, owner))
        pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
}

cj_status cj_workers_wait(const void *group, const cj_interrupt *interrupt) {
    cj_status status = CJ_OK;
    pthread_mutex_lock(&lock);
    /* A child of fork() has the queue, and no workers yet. */
    while (status == CJ_OK && (has_job(&running, group) ||
                               (has_job(&queued, group) && (workers > 0 || ensure_worker()))))
        status = cj_wait_or_stop(&changed, &lock, interrupt);
    pthread_mutex_unlock(&lock);
    return status;
}
