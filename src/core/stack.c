/* Moves a call to a stack of the library's own. It stays on its thread, as the per-thread stream,
 * the current context, the capture mode and the last error are all the thread's. */
#include <sys/mman.h>
#include <ucontext.h>

#include "core/core.h"

enum {
    /* Room for the largest call, and for a compiler on top of it. Only touched pages cost memory.
     */
    STACK_BYTES = 16 << 20,
    GUARD_BYTES = 64 << 10, /* a multiple of every page size */
    MOST_SPARES = 64
};

/* AddressSanitizer must be told, even where only the application is built with it. */
extern void cj_start_switch(void **state, const void *bottom,
                            size_t size) __asm__("__sanitizer_start_switch_fiber")
    __attribute__((weak));
extern void cj_finish_switch(void *state, const void **old_bottom,
                             size_t *old_size) __asm__("__sanitizer_finish_switch_fiber")
    __attribute__((weak));

typedef struct span {
    uintptr_t low, high;
} span;

/* It lies at the top of its own mapping, as the two contexts are too large for a small stack. */
typedef struct stack {
    ucontext_t caller, callee;
    void (*run)(void *argument);
    void *argument;
} stack;

enum { USABLE_BYTES = STACK_BYTES - GUARD_BYTES - sizeof(stack) };

static _Thread_local span in_use; /* zero until it is first needed */
static _Thread_local stack *starting;

/* These take no lock, which a fork() could leave held. */
static _Atomic(stack *) spares[MOST_SPARES];

__attribute__((cold, noinline)) static span find_threads_stack(void) {
    pthread_attr_t attributes;
    void *low = NULL;
    size_t size = 1;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        (void)pthread_attr_getstack(&attributes, &low, &size);
        pthread_attr_destroy(&attributes);
    }
    return (span){(uintptr_t)low, (uintptr_t)low + size};
}

bool cj_has_stack(size_t bytes) {
    span known = in_use;
    if (known.high == 0)
        known = in_use = find_threads_stack();
    /* A coroutine's stack lies elsewhere, and nothing tells its size. */
    const uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    return here < known.high &&
           here >= known.low + (bytes < STACK_BYTES / 2 ? bytes : STACK_BYTES / 2);
}

static char *bottom_of(stack *s) {
    return (char *)s - USABLE_BYTES;
}

static stack *take_stack(void) {
    for (size_t i = 0; i < MOST_SPARES; i++) {
        stack *const spare = spares[i] ? atomic_exchange(&spares[i], NULL) : NULL;
        if (spare)
            return spare;
    }
    char *const pages = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    (void)mprotect(pages, GUARD_BYTES, PROT_NONE);
    return (stack *)(pages + GUARD_BYTES + USABLE_BYTES);
}

static void return_stack(stack *s) {
    for (size_t i = 0; i < MOST_SPARES; i++) {
        stack *none = NULL;
        if (atomic_compare_exchange_strong(&spares[i], &none, s))
            return;
    }
    (void)munmap(bottom_of(s) - GUARD_BYTES, STACK_BYTES);
}

/* The sanitizer would keep its variables in a place that the last line frees. */
__attribute__((no_sanitize_address)) static void start(void) {
    const void *bottom = NULL;
    size_t size = 0;
    if (cj_finish_switch)
        cj_finish_switch(NULL, &bottom, &size);
    starting->run(starting->argument);
    if (cj_start_switch)
        cj_start_switch(NULL, bottom, size);
}

static bool switch_to(stack *s) {
    if (getcontext(&s->callee) != 0)
        return false;
    s->callee.uc_stack = (stack_t){.ss_sp = bottom_of(s), .ss_size = USABLE_BYTES};
    s->callee.uc_link = &s->caller;
    makecontext(&s->callee, start, 0);
    starting = s;
    void *state = NULL;
    if (cj_start_switch)
        cj_start_switch(&state, bottom_of(s), USABLE_BYTES);
    const bool ran = swapcontext(&s->caller, &s->callee) == 0;
    if (cj_finish_switch)
        cj_finish_switch(state, NULL, NULL);
    return ran;
}

bool cj_run_on_own_stack(void (*run)(void *argument), void *argument) {
    stack *const s = take_stack();
    if (!s)
        return false;
    s->run = run;
    s->argument = argument;
    const span callers = in_use;
    in_use = (span){(uintptr_t)bottom_of(s), (uintptr_t)s};
    const bool ran = switch_to(s);
    in_use = callers;
    return_stack(s);
    return ran;
}
