/* The GPU's time for some work on a stream. Nothing here waits, and a failure only loses a timing.
 */
#ifndef CJ_GPU_TIMER_H
#define CJ_GPU_TIMER_H

#include "gpu/context.h"

/* Zero is a new timer. */
typedef struct cj_timer {
    CUevent start, end;
} cj_timer;

/* False under capture, too. */
bool cj_timer_start(const cj_gpu *gpu, cj_timer *timer, CUstream stream);
bool cj_timer_stop(const cj_gpu *gpu, const cj_timer *timer, CUstream stream);
/* False until the work is done. */
bool cj_timer_read(const cj_gpu *gpu, const cj_timer *timer, float *microseconds);
/* Leaves a new timer. */
void cj_timer_destroy(const cj_gpu *gpu, cj_timer *timer);

#endif
