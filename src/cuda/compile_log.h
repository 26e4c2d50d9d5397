/* A compiler's log as an error message. */
#ifndef CJ_CUDA_COMPILE_LOG_H
#define CJ_CUDA_COMPILE_LOG_H

#include "base/error.h"

/* The line of `log` on which its first error starts, or all of it. */
const char *cj_first_error(const char *log);

/* Fails with CJ_ERROR_COMPILE, and quotes the log. */
cj_status cj_fail_compile(const char *what, const char *log);

#endif
