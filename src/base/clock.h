#ifndef CJ_BASE_CLOCK_H
#define CJ_BASE_CLOCK_H

#include <time.h>

/* On the monotonic clock. */
static inline double cj_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

#endif
