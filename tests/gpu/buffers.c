#include "gpu.h"

enum { MOST_INTS = 64 };

const cj_home all_homes[4] = {CJ_HOME_AUTO, CJ_HOME_BANK, CJ_HOME_PARAMS, CJ_HOME_GLOBAL};

void run_into(cj_kernel *kernel, void *result, size_t bytes, const cj_binding *bindings,
              size_t count) {
    void *const out = on_device(NULL, bytes);
    OK(cj_launch(kernel,
                 CJ_LAUNCH(ONE_THREAD, CJ_ARGS(out), .consts = bindings, .const_count = count)));
    OK(cj_download(engine, result, out, bytes, NULL));
    OK(cj_free(engine, out));
}

void expect_ints(cj_kernel *kernel, const int *expected, size_t expected_count,
                 const cj_binding *bindings, size_t count) {
    int result[MOST_INTS];
    ck_assert_uint_le(expected_count, MOST_INTS);
    run_into(kernel, result, expected_count * sizeof(int), bindings, count);
    for (size_t i = 0; i < expected_count; i++)
        ck_assert_msg(result[i] == expected[i], "result %zu is %d, not %d", i, result[i],
                      expected[i]);
}
