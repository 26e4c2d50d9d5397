/* Messages for the application's callback and, if CONSTJIT_LOG asks, for standard error. */
#ifndef CJ_BASE_LOG_H
#define CJ_BASE_LOG_H

#include "base/error.h"

typedef struct cj_logger {
    cj_log_fn callback;
    void *user;
    int print_up_to; /* a cj_log_level, or 0 */
} cj_logger;

cj_logger cj_logger_make(cj_log_fn callback, void *user);

/* The callback may block, so hold no lock that a warm launch takes. */
void cj_log(const cj_logger *logger, cj_log_level level, const char *format, ...) CJ_PRINTF(3, 4);

/* Keeps this thread's messages from callbacks, until cj_log_release(). Their loggers must last. */
void cj_log_hold(void);
void cj_log_release(void);

#endif
