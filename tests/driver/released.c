/* Caches as users have shipped them, on a machine with no NVRTC. */
#include "driver.h"

START_TEST(a_cache_of_format_1_still_runs) {
    setenv("CONSTJIT_LIBNVRTC", "/nonexistent/libnvrtc.so", 1);
    open_engine(CJ_ENGINE(.cache_dir = RELEASED_PATH "/cache-1", .trust_cache = 1));
    cj_kernel *kernel = NULL;
    OK(cj_program_create(&program, engine,
                         CJ_PROGRAM(.path = RELEASED_PATH "/tables.cu",
                                    .home = _i < 3 ? forced_homes[_i] : CJ_HOME_AUTO,
                                    .sizing = _i < 3 ? CJ_SIZING_EXACT : CJ_SIZING_ANY)));
    OK(cj_program_kernel(program, "k", &kernel));
    OK(launch_tagged(kernel, NULL, 7, _i < 3 ? 3 : 50));
    expect_tagged(1);
    ck_assert_uint_eq(counters().cached, 1);
}
END_TEST

START_TEST(a_driver_that_is_too_old_for_an_entry_does_not_get_it) {
    setenv("CONSTJIT_LIBNVRTC", "/nonexistent/libnvrtc.so", 1);
    fake->driver_version = 12090;
    open_engine(CJ_ENGINE(.cache_dir = RELEASED_PATH "/cache-1", .trust_cache = 1));
    cj_kernel *kernel = NULL;
    OK(cj_program_create(&program, engine, CJ_PROGRAM(.path = RELEASED_PATH "/tables.cu")));
    FAILS(cj_program_kernel(program, "k", &kernel), CJ_ERROR_UNAVAILABLE, "no NVRTC");
}
END_TEST

const test_entry released_tests[] = {
    {&a_cache_of_format_1_still_runs, 4},
    {&a_driver_that_is_too_old_for_an_entry_does_not_get_it, 1},
    {0},
};
