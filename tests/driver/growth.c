/* Structs from an earlier header, which are shorter than the library's. */
#include <sys/mman.h>
#include <unistd.h>

#include "driver.h"

enum { CANARY = 0xA5, CANARY_BYTES = 256 };

/* A copy of the struct that ends before `field`. Behind it is a page that cannot be touched, or on
 * a test's second run the canary. */
#define SHORT(type, field, ...)                                                  \
    ((type *)shorten(&(type){.struct_size = offsetof(type, field), __VA_ARGS__}, \
                     offsetof(type, field), _i))

static void *shorten(const void *whole, size_t size, bool with_canary) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *const pages =
        mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert(pages != MAP_FAILED);
    memset(pages + page, CANARY, CANARY_BYTES);
    ck_assert(with_canary || mprotect(pages + page, page, PROT_NONE) == 0);
    return memcpy(pages + page - size, whole, size);
}

static void expect_canary(const void *filled, bool with_canary) {
    const unsigned char *const behind = (const unsigned char *)filled + *(const size_t *)filled;
    for (size_t i = 0; with_canary && i < CANARY_BYTES; i++)
        ck_assert_uint_eq(behind[i], CANARY);
}

START_TEST(a_shorter_descriptors_missing_fields_are_zero) {
    cj_kernel *kernel = NULL;
    OK(cj_engine_create(&engine, SHORT(cj_engine_desc, log, .max_variants = 1)));
    OK(cj_program_create(&program, engine,
                         SHORT(cj_program_desc, source_bytes, .source = two_tables)));
    OK(cj_program_kernel(program, "k", &kernel));
    OK(cj_warm(kernel, SHORT(cj_warm_desc, values, CJ_CONSTS(CJ_COUNT("a", 2), CJ_COUNT("b", 2)))));
    OK(cj_launch(kernel, SHORT(cj_launch_desc, values, ONE_THREAD, CJ_ARGS(5, NULL),
                               CJ_CONSTS(CJ_VALUE("a", 5), CJ_VALUE("b", -5)))));
    expect_tagged(1);
    ck_assert(counters().compiles == 2 && counters().evictions == 1);
}
END_TEST

START_TEST(a_shorter_struct_is_filled_only_up_to_its_size) {
    open_engine(CJ_ENGINE(.cache_dir = scratch_path("cache")));
    cj_kernel *const kernel = make_kernel(two_tables, CJ_HOME_AUTO);
    cj_occupancy *const occupancy = SHORT(cj_occupancy, resident_blocks, );
    cj_counters *const counted = SHORT(cj_counters, checks, );
    cj_engine_info *const info = SHORT(cj_engine_info, device_name, );
    cj_cache_info *const cache = SHORT(cj_cache_info, entries, );
    cj_library_info *const library = SHORT(cj_library_info, major, );
    OK(cj_kernel_occupancy(
        kernel, SHORT(cj_launch_desc, values, CJ_CONSTS(CJ_COUNT("a", 2), CJ_COUNT("b", 2))),
        occupancy));
    OK(cj_engine_get_counters(engine, counted));
    OK(cj_engine_get_info(engine, info));
    OK(cj_cache_get_info(engine, cache));
    OK(cj_library_get_info(CJ_LIBRARY_DRIVER, library));
    ck_assert(occupancy->block == FAKE_BEST_BLOCK && counted->compiles == 1);
    ck_assert_str_eq(info->arch, "sm_90");
    ck_assert_str_eq(cache->dir, scratch_path("cache"));
    CONTAINS(library->path, "libfakecuda");
    const void *const filled[] = {occupancy, counted, info, cache, library};
    for (size_t i = 0; i < COUNT(filled); i++) {
        ck_assert_uint_eq(*(const size_t *)filled[i], 16);
        expect_canary(filled[i], _i);
    }
}
END_TEST

START_TEST(a_size_that_no_header_can_have_is_refused) {
    static const size_t sizes[] = {0, sizeof(void *), 20, 5000};
    FAILS(cj_engine_create(&engine, &(cj_engine_desc){.struct_size = sizes[_i]}), CJ_ERROR_INVALID,
          "sizeof(cj_engine_desc)");
    FAILS(cj_library_get_info(CJ_LIBRARY_DRIVER, &(cj_library_info){.struct_size = sizes[_i]}),
          CJ_ERROR_INVALID, "sizeof(cj_library_info)");
}
END_TEST

START_TEST(the_version_macros_are_the_librarys) {
    char version[32];
    snprintf(version, sizeof version, "%d.%d.%d", CONSTJIT_VERSION_MAJOR, CONSTJIT_VERSION_MINOR,
             CONSTJIT_VERSION_PATCH);
    ck_assert_str_eq(cj_version(), version);
}
END_TEST

const test_entry growth_tests[] = {
    {&a_shorter_descriptors_missing_fields_are_zero, 2},
    {&a_shorter_struct_is_filled_only_up_to_its_size, 2},
    {&a_size_that_no_header_can_have_is_refused, 4},
    {&the_version_macros_are_the_librarys, 1},
    {0},
};
