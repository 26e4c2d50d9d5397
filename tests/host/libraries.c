/* Machines that lack one of NVIDIA's libraries. */
#include "host.h"

static const char source[] =
    "extern __constant__ int w[]; __global__ void k(int *o) { *o = w[*o]; }";

START_TEST(no_driver_says_where_it_looked_and_what_to_do) {
    cj_engine *other = NULL;
    FAILS(cj_engine_create(&other, NULL), CJ_ERROR_UNAVAILABLE, "no NVIDIA driver",
          "/nonexistent/libcuda.so.1", "Install", ".arch");
    ck_assert_ptr_null(other);
}
END_TEST

START_TEST(another_library_is_not_taken_for_the_driver_or_nvrtc) {
    setenv("CONSTJIT_LIBCUDA", "libm.so.6", 1);
    setenv("CONSTJIT_LIBNVRTC", "libm.so.6", 1);
    cj_library_info info = {.struct_size = sizeof info};
    FAILS(cj_library_get_info(CJ_LIBRARY_DRIVER, &info), CJ_ERROR_UNAVAILABLE,
          "libm.so.6 has no cu");
    FAILS(cj_library_get_info(CJ_LIBRARY_NVRTC, &info), CJ_ERROR_UNAVAILABLE,
          "libm.so.6 is not NVRTC");
}
END_TEST

START_TEST(no_nvrtc_fails_the_first_compile_and_can_be_mended) {
    const char *const set = getenv("CONSTJIT_LIBNVRTC");
    char before[4096];
    snprintf(before, sizeof before, "%s", set ? set : "");
    setenv("CONSTJIT_LIBNVRTC", "/nonexistent/libnvrtc.so", 1);
    make_program(source, CJ_HOME_AUTO);
    cj_kernel *kernel = NULL;
    FAILS(cj_program_kernel(program, "k", &kernel), CJ_ERROR_UNAVAILABLE, "no NVRTC",
          "/nonexistent/libnvrtc.so", "Install");
    setenv("CONSTJIT_LIBNVRTC", before, 1);
    OK(cj_program_kernel(program, "k", &kernel));
}
END_TEST

START_TEST(nvrtc_assembles_where_nvjitlink_is_missing) {
    setenv("CONSTJIT_LIBNVJITLINK", "/nonexistent/libnvJitLink.so", 1);
    const cj_report *const report =
        explain(make_kernel(source, CJ_HOME_PARAMS), BINDINGS(CJ_COUNT("w", 3)));
    ck_assert_str_eq(report->assembler, "NVRTC");
}
END_TEST

const test_entry library_tests[] = {
    {&no_driver_says_where_it_looked_and_what_to_do, 1},
    {&another_library_is_not_taken_for_the_driver_or_nvrtc, 1},
    {&no_nvrtc_fails_the_first_compile_and_can_be_mended, 1},
    {&nvrtc_assembles_where_nvjitlink_is_missing, 1},
    {0},
};
