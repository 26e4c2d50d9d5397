/* Delivers messages to the callback and to standard error. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/base.h"

typedef struct held {
    struct held *next;
    const cj_logger *logger;
    cj_log_level level;
    char message[];
} held;

static _Thread_local held *first_held;
static _Thread_local held **end_of_held; /* null unless messages are held */

void cj_log_hold(void) {
    end_of_held = &first_held;
}

void cj_log_release(void) {
    end_of_held = NULL;
    while (first_held) {
        held *const next = first_held->next;
        first_held->logger->callback(first_held->logger->user, first_held->level,
                                     first_held->message);
        free(first_held);
        first_held = next;
    }
}

/* Drops it if memory runs out. */
static void hold(const cj_logger *logger, cj_log_level level, const char *message) {
    held *const kept = malloc(sizeof *kept + strlen(message) + 1);
    if (!kept)
        return;
    *kept = (held){NULL, logger, level};
    memcpy(kept->message, message, strlen(message) + 1);
    *end_of_held = kept;
    end_of_held = &kept->next;
}

static int level_from_environment(void) {
    const char *const setting = secure_getenv("CONSTJIT_LOG");
    if (!setting || !*setting || strcmp(setting, "0") == 0 || strcmp(setting, "off") == 0)
        return 0;
    return strncmp(setting, "warn", 4) == 0 ? CJ_LOG_WARNING : CJ_LOG_INFO;
}

cj_logger cj_logger_make(cj_log_fn callback, void *user) {
    return (cj_logger){callback, user, level_from_environment()};
}

void cj_log(const cj_logger *logger, cj_log_level level, const char *format, ...) {
    char message[4096];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(message, sizeof message, format, args);
    va_end(args);
    if (logger->callback && end_of_held)
        hold(logger, level, message);
    else if (logger->callback)
        logger->callback(logger->user, level, message);
    if ((int)level <= logger->print_up_to)
        (void)fprintf(stderr, "constjit: %s%s\n", level == CJ_LOG_WARNING ? "warning: " : "",
                      message);
}
