#ifndef TESTS_GPU_H
#define TESTS_GPU_H

#include "../support/raw_driver.h"
#include "../support/support.h"

extern const test_entry recipe_tests[], source_tests[], constant_tests[], result_tests[],
    address_tests[], concurrency_tests[], global_tests[], sizing_tests[], graph_tests[],
    guest_tests[], differential_tests[], model_tests[], busy_capture_tests[], lost_tests[],
    program_tests[], function_tests[], ptx_tests[], port_tests[], link_tests[], bounded_tests[],
    large_bound_tests[], range_tests[], staging_tests[], window_tests[], routing_tests[],
    code_tests[], baking_tests[], batch_tests[], node_tests[], checked_tests[];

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

/* ---- Many launches, each of which folds its tables into a number ---- */

enum { NOISE_BYTES = 1 << 16 };

/* That many random bytes, aligned to 16. Numbers that are close give different ones. */
const void *noise(size_t number);

/* In a kernel, FOLD(w) does to `s` what fold() does. Elements are unsigned, of up to 4 bytes. */
#define FOLD_SOURCE "#define FOLD(w) for (int i = 0; i < CJ_LEN(w); i++) s = s * 31 + w[i];\n"
unsigned fold(unsigned s, const void *table, size_t count, size_t element_bytes);

unsigned *zeros_on_device(size_t count);
/* Waits for all streams, and gives the index of the first word that differs, or `count`. */
size_t first_difference(const unsigned *device, const unsigned *expected, size_t count);
#define EXPECT_WORDS(device, expected, count) \
    ck_assert_uint_eq(first_difference(device, expected, count), count)

/* ---- Variants that only the tuner asks for ---- */

/* The program's sizing is CJ_SIZING_ANY, and its unsized tables on auto get this home and bound. A
 * bound of 0 gives each table the one that the tuner would, if any. */
typedef struct bounds {
    cj_home home;
    uint32_t bytes;
} bounds;

/* On auto it is cj_launch(). Fails with CJ_ERROR_UNSUPPORTED if no table gets a bound. */
cj_status launch_bounded(cj_kernel *kernel, bounds wanted, const cj_launch_desc *desc);
/* Bakes about half of the words of each short table, as the tuner would if the others changed. */
cj_status launch_partly_baked(cj_kernel *kernel, const cj_launch_desc *desc);
/* Whether that launch's variant would have a peeled loop. */
bool is_peeled(cj_kernel *kernel, bounds wanted, const cj_launch_desc *desc);

#endif
