#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int level_from_environment(void) {
    const char *const setting = getenv("CONSTJIT_LOG");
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
    if (logger->callback)
        logger->callback(logger->user, level, message);
    if ((int)level <= logger->print_up_to)
        (void)fprintf(stderr, "constjit: %s%s\n", level == CJ_LOG_WARNING ? "warning: " : "",
                      message);
}
