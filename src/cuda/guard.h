/* Calls into NVIDIA's compilers, which need a large stack and disturb signal handlers. */
#ifndef CJ_CUDA_GUARD_H
#define CJ_CUDA_GUARD_H

#include "base/error.h"

/* Runs `call`, on another thread if this one's stack is small, and then mends the handlers. Its
 * failure becomes this thread's. */
cj_status cj_guarded_call(cj_status (*call)(void *argument), void *argument);

#endif
