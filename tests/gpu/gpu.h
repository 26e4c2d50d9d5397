#ifndef TESTS_GPU_H
#define TESTS_GPU_H

#include "../support/raw_driver.h"
#include "../support/support.h"

extern const test_entry recipe_tests[], source_tests[], constant_tests[], result_tests[],
    address_tests[], concurrency_tests[], global_tests[], sizing_tests[], graph_tests[],
    guest_tests[], differential_tests[], model_tests[], busy_capture_tests[], lost_tests[],
    program_tests[], function_tests[], ptx_tests[], port_tests[], link_tests[];

/* Auto, bank, params and global. */
extern const cj_home all_homes[4];

/* Runs k(T *out) on one thread, and gives what it wrote. */
void run_into(cj_kernel *kernel, void *result, size_t bytes, const cj_binding *bindings,
              size_t count);
/* The same for a kernel that writes ints, which must be those of the parenthesised list. */
#define EXPECT_INTS(kernel, expected, ...)              \
    expect_ints(kernel, (const int[]){UNWRAP expected}, \
                sizeof((const int[]){UNWRAP expected}) / sizeof(int), __VA_ARGS__)
#define UNWRAP(...) __VA_ARGS__
void expect_ints(cj_kernel *kernel, const int *expected, size_t expected_count,
                 const cj_binding *bindings, size_t count);

#endif
