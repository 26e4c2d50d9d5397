/* What the tests of all layers share. Check gives each test a process of its own. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <constjit.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runner.h"

#define OK(call) check_ok(call, __FILE__, __LINE__)
/* The call fails with this status, and its message holds each of the strings. */
#define FAILS(call, status, ...) \
    check_fails(call, status, CJ_STRINGS(__VA_ARGS__), __FILE__, __LINE__)
#define CONTAINS(text, part) check_contains(text, part, __FILE__, __LINE__)

/* Inside CJ_LAUNCH. */
#define ONE_THREAD .grid = CJ_DIM(1), .block = CJ_DIM(1)

/* The two arguments of a call that takes bindings. */
#define BINDINGS(...) (const cj_binding[]){__VA_ARGS__}, COUNT(((const cj_binding[]){__VA_ARGS__}))

void check_ok(cj_status status, const char *file, int line);
void check_fails(cj_status status, cj_status expected, const char *const *parts, const char *file,
                 int line);
void check_contains(const char *text, const char *part, const char *file, int line);

/* The engine and the latest program. close_engine() destroys all that these helpers made. */
extern cj_engine *engine;
extern cj_program *program;
extern const cj_home forced_homes[3];
extern const char nvcc_style_ptx[];

void open_engine(const cj_engine_desc *desc);
void close_engine(void);
/* The program is named test.cu, and its kernel `k`. */
void make_program(const char *source, cj_home home);
cj_kernel *make_kernel(const char *source, cj_home home);
cj_kernel *make_sized_kernel(const char *source, cj_sizing sizing);
/* A kernel of the latest program. */
cj_kernel *kernel_named(const char *name);
cj_report *explain(cj_kernel *kernel, const cj_binding *bindings, size_t count);

const cj_constant_report *constant_in(const cj_report *report, const char *name);
cj_counters counters(void);

/* Device memory that starts as a copy of `host`, or if that is null as bytes of 0xFF. */
void *on_device(const void *host, size_t bytes);

/* Whether `make check-memcheck` is running the test; docs/testing.md says what that leaves out. */
bool under_memcheck(void);

/* A log callback that adds each message to `logged`. */
extern char logged[8192];
void keep_log(void *user, cj_log_level level, const char *message);

/* Runs `work` on `count` threads that start together, and waits for them. */
void run_threads(int count, void (*work)(int index));

/* Runs it on a thread with a stack of 64 KiB, or the least that the machine allows. */
void run_on_small_stack(void *(*work)(void *));

/* A new folder, which close_engine() removes, and a file in it. Later calls reuse the buffer. */
const char *scratch_path(const char *name);
const char *scratch_file(const char *name, const char *text);

/* Replaces the engine by one for sm_90 whose disk cache is in that folder. */
void reopen_with_cache(void);

/* Null if there is none. */
const char *nvcc_path(void);
/* Builds a scratch file for the engine's GPU, unless an option names one, and gives its path. */
const char *built_by_nvcc(const char *name, const char *source, const char *const *options);
/* The path of that toolkit's libcudadevrt.a. */
const char *device_runtime(void);

/* Each has a kernel k(int *o), which writes `result`. */
typedef struct dialect_case {
    const char *source;
    int result;
} dialect_case;

enum { QUICK_DIALECT_CASES = 6, DIALECT_CASES = 8 };
extern const dialect_case dialect_cases[DIALECT_CASES];

#endif
