/* The linker sends these calls here, by --wrap. */
#include <stdatomic.h>

#include "driver.h"

static atomic_size_t count;

size_t allocation_count(void) {
    return atomic_load(&count);
}

#define WRAP(name, parameters, arguments)                     \
    void *real_##name parameters __asm__("__real_" #name);    \
    void *counted_##name parameters __asm__("__wrap_" #name); \
    void *counted_##name parameters {                         \
        atomic_fetch_add(&count, 1);                          \
        return real_##name arguments;                         \
    }

WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t items, size_t size), (items, size))
WRAP(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
WRAP(strdup, (const char *text), (text))
