/* The calling thread's last failure. */
#ifndef CJ_BASE_ERROR_H
#define CJ_BASE_ERROR_H

#include <constjit.h>

#define CJ_PRINTF(format_at, args_at) __attribute__((format(printf, format_at, args_at)))

/* Returns from the calling function if `call` fails. */
#define CJ_TRY(call)                       \
    do {                                   \
        const cj_status cj_tried = (call); \
        if (cj_tried != CJ_OK)             \
            return cj_tried;               \
    } while (0)

/* Starts a new failure, and evaluates to `status`. The arguments must not point into the last. */
#define cj_fail(status, ...) (cj_error_start(__VA_ARGS__), (cj_status)(status))
#define cj_fail_memory() cj_fail(CJ_ERROR_MEMORY, "out of host memory")

/* Being cold, it keeps the code of failures out of the way of a warm launch. */
void cj_error_start(const char *format, ...) CJ_PRINTF(1, 2) __attribute__((cold));

/* These add to the current failure. Text that does not fit is cut. */
void cj_error_append(const char *format, ...) CJ_PRINTF(1, 2);
void cj_error_prefix(const char *subject);
void cj_error_set_cuda(int result);
void cj_error_set_compile_log(const char *log);

const char *cj_error_message(void);
const char *cj_error_compile_log(void);
int cj_error_cuda(void);

/* A number with thousands separators, whatever the locale: use as `cj_digits(n).text`. */
typedef struct cj_digits_text {
    char text[28];
} cj_digits_text;
cj_digits_text cj_digits(uint64_t number);

#endif
