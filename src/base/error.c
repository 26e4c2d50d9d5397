/* The calling thread's last failure. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/base.h"

enum { MESSAGE_BYTES = 4096 };

static _Thread_local char message[MESSAGE_BYTES];
static _Thread_local int cuda_result;

/* A compiler's log has no bound, so it is on the heap, under a key that frees it at thread exit. */
static pthread_once_t log_once = PTHREAD_ONCE_INIT;
static pthread_key_t log_key;
static bool have_log_key;

static void create_log_key(void) {
    have_log_key = pthread_key_create(&log_key, free) == 0;
}

static bool log_key_ready(void) {
    return pthread_once(&log_once, create_log_key) == 0 && have_log_key;
}

void cj_error_set_compile_log(const char *log) {
    if (!log_key_ready())
        return;
    char *const old = pthread_getspecific(log_key);
    char *const copy = log ? strdup(log) : NULL;
    free(pthread_setspecific(log_key, copy) == 0 ? old : copy);
}

const char *cj_error_compile_log(void) {
    const char *const log = log_key_ready() ? pthread_getspecific(log_key) : NULL;
    return log ? log : "";
}

void cj_error_start(const char *format, ...) {
    va_list args;
    va_start(args, format);
    (void)vsnprintf(message, sizeof message, format, args);
    va_end(args);
    cuda_result = 0;
    cj_error_set_compile_log(NULL);
}

void cj_error_append(const char *format, ...) {
    const size_t used = strlen(message);
    va_list args;
    va_start(args, format);
    (void)vsnprintf(message + used, sizeof message - used, format, args);
    va_end(args);
}

void cj_error_prefix(const char *subject) {
    const size_t length = strnlen(subject, MESSAGE_BYTES / 2);
    const size_t kept = strnlen(message, MESSAGE_BYTES - length - 3);
    memmove(message + length + 2, message, kept);
    memcpy(message, subject, length);
    message[length] = ':';
    message[length + 1] = ' ';
    message[length + 2 + kept] = '\0';
}

void cj_error_set_cuda(int result) {
    cuda_result = result;
}

const char *cj_error_message(void) {
    return message;
}

int cj_error_cuda(void) {
    return cuda_result;
}

cj_digits_text cj_digits(uint64_t number) {
    char plain[24];
    const int length = snprintf(plain, sizeof plain, "%" PRIu64, number);
    cj_digits_text grouped = {{0}};
    char *out = grouped.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = plain[i];
    }
    return grouped;
}
