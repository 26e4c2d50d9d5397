#ifndef TESTS_DRIVER_H
#define TESTS_DRIVER_H

#include "../fakecuda/fakecuda.h"
#include "../support/raw_driver.h"
#include "../support/support.h"

extern const test_entry sharing_tests[], value_tests[], thread_tests[], variant_tests[],
    failure_tests[], global_tests[], variable_tests[], adaptive_tests[], warming_tests[],
    guest_tests[], fault_tests[], released_tests[], model_tests[], limit_tests[],
    remembered_tests[], function_tests[], program_tests[], growth_tests[], stream_tests[],
    part_tests[], freeing_tests[], stack_tests[], compile_fault_tests[], window_tests[],
    bounded_tests[], baking_tests[], nvcc_baking_tests[], winner_tests[], batch_tests[],
    node_tests[];

extern fake_state *fake;

void set_up_driver(void);
void tear_down_driver(void);

/* k(int tag, int *out) reads the unsized int arrays `a` and `b`. */
extern const char two_tables[];

/* Launches that kernel with a[i] = tag + i and b[i] = -tag - i, then spoils its buffers. */
cj_status launch_tagged(cj_kernel *kernel, cj_stream stream, int tag, size_t length);
/* Runs all that is queued, and checks that `count` launches each saw their own tag's values. */
void expect_tagged(size_t count);

void run_queued_work(void);

/* These capture the default stream, and queue one replay. The graphs last until destroy_graphs().
 */
void begin_capture(void);
void replay_capture(void);
void destroy_graphs(void);
/* What a launch would read for a table: its bank symbol, or else its parameter at `param`. */
const fake_bytes *table_of(size_t launch, const char *name, size_t param);

/* Its values, wherever it lives. */
const int *ints_of(const fake_bytes *table);

void expect_ints(const fake_bytes *table, const int *expected, size_t size);
#define EXPECT_TABLE(launch, name, param, ...)                             \
    expect_ints(table_of(launch, name, param), (const int[]){__VA_ARGS__}, \
                sizeof((const int[]){__VA_ARGS__}))

typedef enum fault_kind { FAULT_ALLOCATION, FAULT_FILE, FAULT_DRIVER, FAULT_NVRTC } fault_kind;
/* Whether this is the one call that a sweep wants to fail. */
bool is_fault_due(fault_kind kind, const char *function);

/* Calls to malloc and its kin from the library and the tests, but not from the test driver. */
size_t allocation_count(void);
size_t allocated_bytes(void);
/* How often the library has read a list of bindings in full. */
size_t slow_path_count(void);
/* Whether this thread is in an engine's one check of cuMemFree, or of short windows. Each is part
 * of a first load, and like a load it does not count among the test driver's waits. */
bool is_checking_driver(void);
/* Puts the clocks of the library and the tests forward. */
void skip_time(double seconds);
/* Makes the allocation that is this many from now fail, or with 0 none. */
void fail_allocation(size_t which);

/* A kind of input that can grow. `run` goes from a new program to its launches. */
typedef struct input {
    const char *name;
    void (*run)(size_t size);
    size_t usual;
} input;

enum { INPUTS = 5 };
extern const input inputs[INPUTS];
/* Destroys what the latest run made. */
void forget_input(void);

#endif
