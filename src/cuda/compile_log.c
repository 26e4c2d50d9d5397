#include "cuda/compile_log.h"

#include <stdbool.h>
#include <string.h>

const char *cj_first_error(const char *log) {
    for (const char *line = log; *line;) {
        const size_t length = strcspn(line, "\n");
        /* Indented lines quote the source. */
        if (*line != ' ' && (memmem(line, length, ": error", 7) ||
                             memmem(line, length, ": catastrophic error", 20)))
            return line;
        line += length + (line[length] == '\n');
    }
    return log;
}

cj_status cj_fail_compile(const char *what, const char *log) {
    enum { QUOTED_BYTES = 2048 };
    const char *const quoted = cj_first_error(log);
    size_t length = strnlen(quoted, QUOTED_BYTES);
    const bool cut = quoted[length] != '\0';
    while (length > 0 && quoted[length - 1] == '\n')
        length--;
    cj_error_start("%s:\n%.*s%s", what, (int)length, quoted,
                   cut ? "...\n(cj_last_compile_log() has the rest)" : "");
    cj_error_set_compile_log(log);
    return CJ_ERROR_COMPILE;
}
