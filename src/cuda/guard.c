/* Calls into NVIDIA's compilers, which need a large stack and disturb signal handlers. */
#include <signal.h>
#include <stdlib.h>

#include "cuda/internal.h"

/* A runaway template takes NVRTC 1.5 MiB. */
enum { ENOUGH_STACK = 4 << 20 };

/* NVRTC replaces these handlers while it runs, and puts them back with other flags. */
static const int signals[] = {SIGINT, SIGTERM, SIGXFSZ};
enum { SIGNAL_COUNT = sizeof signals / sizeof *signals };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction saved[SIGNAL_COUNT];
static int calls; /* while there are any, the handlers may be NVRTC's */

static void save_handlers(void) {
    pthread_mutex_lock(&lock);
    for (size_t i = 0; calls == 0 && i < SIGNAL_COUNT; i++)
        (void)sigaction(signals[i], NULL, &saved[i]);
    calls++;
    pthread_mutex_unlock(&lock);
}

/* A different handler is another compile's, or one that the application has just installed. */
static void mend_handlers(void) {
    pthread_mutex_lock(&lock);
    calls--;
    for (size_t i = 0; i < SIGNAL_COUNT; i++) {
        struct sigaction now;
        if (sigaction(signals[i], NULL, &now) == 0 && now.sa_handler == saved[i].sa_handler)
            (void)sigaction(signals[i], &saved[i], NULL);
    }
    pthread_mutex_unlock(&lock);
}

static bool has_large_stack(void) {
    static _Thread_local uintptr_t bottom;
    pthread_attr_t attributes;
    if (!bottom && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void *address = NULL;
        size_t size = 0;
        if (pthread_attr_getstack(&attributes, &address, &size) == 0)
            bottom = (uintptr_t)address;
        pthread_attr_destroy(&attributes);
    }
    /* A coroutine's stack lies anywhere. */
    const uintptr_t room = (uintptr_t)__builtin_frame_address(0) - bottom;
    return room >= ENOUGH_STACK && room <= (uintptr_t)ENOUGH_STACK * 16;
}

typedef struct closure {
    cj_status (*call)(void *argument);
    void *argument;
    pthread_t caller;
    cj_status status;
    char *message, *log; /* of a failure on another thread */
} closure;

static cj_status run(const closure *c) {
    CJ_TRY(cj_enter_compiler(c->caller));
    save_handlers();
    const cj_status status = c->call(c->argument);
    mend_handlers();
    cj_leave_compiler();
    return status;
}

static void *run_apart(void *argument) {
    closure *const c = argument;
    c->status = run(c);
    if (c->status != CJ_OK) {
        c->message = strdup(cj_error_message());
        c->log = strdup(cj_error_compile_log());
    }
    return NULL;
}

cj_status cj_guarded_call(cj_status (*call)(void *argument), void *argument) {
    closure c = {.call = call, .argument = argument, .caller = pthread_self()};
    if (has_large_stack())
        return run(&c);
    pthread_t thread;
    if (cj_start_thread(&thread, run_apart, &c) != 0)
        return cj_fail(CJ_ERROR_MEMORY, "this thread's stack is too small for the compiler, and no "
                                        "other thread could be started");
    pthread_join(thread, NULL);
    if (c.status != CJ_OK) {
        cj_error_start("%s", c.message ? c.message : "the compiler failed");
        cj_error_set_compile_log(c.log);
    }
    free(c.message);
    free(c.log);
    return c.status;
}
