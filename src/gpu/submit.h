/* Sends a launch's values to their homes, and queues its kernel. */
#ifndef CJ_GPU_SUBMIT_H
#define CJ_GPU_SUBMIT_H

#include "gpu/globals.h"

/* The arguments and values have been checked against the image. */
cj_status cj_submit(cj_gpu *gpu, cj_globals *globals, cj_runnable *runnable,
                    const cj_launch_desc *desc, const cj_payload *values);

#endif
