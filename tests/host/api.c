/* Bad arguments to the public functions. */
#include "host.h"

static const char source[] =
    "extern __constant__ float w[]; __constant__ int g[2]; const __constant__ int t[2] = {1, 2};\n"
    "__constant__ const float *p[2] = {w, w};\n__global__ void k(float *o) { *o = w[0]; }";

START_TEST(null_handles_are_errors) {
    ck_assert_ptr_nonnull(cj_last_error());
    ck_assert_str_eq(cj_last_compile_log(), "");
    cj_kernel *kernel = NULL;
    FAILS(cj_engine_create(NULL, NULL), CJ_ERROR_INVALID, "cj_engine_create: engine is null");
    FAILS(cj_program_create(&program, NULL, CJ_PROGRAM(.source = "")), CJ_ERROR_INVALID,
          "engine is null");
    FAILS(cj_program_create(&program, engine, CJ_PROGRAM(.name = "a.cu")), CJ_ERROR_INVALID,
          ".source");
    FAILS(cj_program_kernel(NULL, "k", &kernel), CJ_ERROR_INVALID, "program is null");
    FAILS(cj_launch(NULL, CJ_LAUNCH(ONE_THREAD)), CJ_ERROR_INVALID, "kernel is null");
    cj_program_destroy(NULL);
    cj_engine_destroy(NULL);
    cj_report_destroy(NULL);
}
END_TEST

START_TEST(a_later_versions_struct_works_unless_it_sets_a_new_field) {
    struct {
        cj_program_desc desc;
        uint64_t later;
    } larger = {{.struct_size = sizeof larger, .source = ""}, 1};
    FAILS(cj_program_create(&program, engine, &larger.desc), CJ_ERROR_INVALID, "later constjit");
    FAILS(cj_program_create(&program, engine, &(cj_program_desc){.source = ""}), CJ_ERROR_INVALID,
          "sizeof(cj_program_desc)");
    larger.later = 0;
    OK(cj_program_create(&program, engine, &larger.desc));
}
END_TEST

START_TEST(bad_descriptions_are_refused) {
    cj_engine *other = NULL;
    static const char *const archs[] = {
        "", "90", "sm_", "sm_9", "compute_90", "sm_90 -G", "sm_90000000000000000"};
    for (size_t i = 0; i < COUNT(archs); i++)
        FAILS(cj_engine_create(&other, CJ_ENGINE(.arch = archs[i])), CJ_ERROR_INVALID, "\"sm_90\"");
    FAILS(cj_program_create(&program, engine, CJ_PROGRAM(.source = "", .name = "a\"\n#error")),
          CJ_ERROR_INVALID, "name");
    FAILS(cj_program_create(&program, engine,
                            CJ_PROGRAM(.source = "", .defines = CJ_STRINGS("A=1\nint"))),
          CJ_ERROR_INVALID, "NAME=VALUE");
    FAILS(cj_program_create(&program, engine, CJ_PROGRAM(.source = "", .home = (cj_home)9)),
          CJ_ERROR_INVALID, ".home");
}
END_TEST

START_TEST(an_unknown_architecture_lists_the_known) {
    open_engine(CJ_ENGINE(.arch = "sm_30"));
    make_program(source, CJ_HOME_AUTO);
    cj_kernel *kernel = NULL;
    FAILS(cj_program_kernel(program, "k", &kernel), CJ_ERROR_UNSUPPORTED, "sm_30", "sm_80");
}
END_TEST

START_TEST(an_engine_with_an_arch_only_compiles) {
    void *pointer = NULL;
    FAILS(cj_launch(make_kernel("__global__ void k() {}", CJ_HOME_AUTO), CJ_LAUNCH(ONE_THREAD)),
          CJ_ERROR_UNAVAILABLE, "only compiles");
    FAILS(cj_alloc(engine, 4, &pointer), CJ_ERROR_UNAVAILABLE, "only compiles");
}
END_TEST

START_TEST(a_refused_set_stores_nothing) {
    cj_kernel *const kernel = make_kernel(source, CJ_HOME_AUTO);
    const float w[5] = {0};
    const int three[3] = {0};
    const void *const untyped = w;
    OK(cj_program_set(program, BINDINGS(CJ_ARRAY("w", w, 2))));
#define REFUSED(binding, ...) \
    FAILS(cj_program_set(program, BINDINGS(CJ_ARRAY("w", w, 5), binding)), __VA_ARGS__)
    REFUSED(CJ_ARRAY("g", three, 3), CJ_ERROR_MISMATCH, "room for 2 elements", "3 were passed");
    REFUSED(CJ_ARRAY("g", w, 2), CJ_ERROR_MISMATCH, "is int (4 bytes)",
            "the program was given float (4 bytes)");
    REFUSED(CJ_BYTES("g", three, 7), CJ_ERROR_MISMATCH, "whole number");
    REFUSED(CJ_ARRAY("t", three, 2), CJ_ERROR_UNSUPPORTED, "remove const");
    REFUSED(CJ_VALUE("p", untyped), CJ_ERROR_UNSUPPORTED, "pass all 2");
    REFUSED(CJ_ARRAY("w", w, 1), CJ_ERROR_INVALID, "bound twice");
    REFUSED(CJ_ARRAY("g", (int *)NULL, 1), CJ_ERROR_INVALID, "null pointer");
    REFUSED(CJ_ARRAY("g", untyped, 1), CJ_ERROR_INVALID, "CJ_BYTES");
    REFUSED(CJ_ARRAY("g", three, -1), CJ_ERROR_LIMIT, "negative");
    REFUSED(CJ_ARRAY("g", three, 1, .reserved = {1}), CJ_ERROR_INVALID, "reserved");
    REFUSED(CJ_ARRAY(NULL, three, 1), CJ_ERROR_INVALID, "binding 2 has no name");
    ck_assert_uint_eq(constant_in(explain(kernel, NULL, 0), "w")->count, 2);
}
END_TEST

static void fail_in_own_words(int index) {
    char arch[8];
    snprintf(arch, sizeof arch, "bad%d", index);
    cj_engine *other = NULL;
    for (int i = 0; i < 1000; i++)
        FAILS(cj_engine_create(&other, CJ_ENGINE(.arch = arch)), CJ_ERROR_INVALID, arch);
}

START_TEST(each_thread_has_its_own_last_error) {
    run_threads(4, fail_in_own_words);
    ck_assert_str_eq(cj_last_error(), "");
}
END_TEST

const test_entry api_tests[] = {
    {&null_handles_are_errors, 1},
    {&a_later_versions_struct_works_unless_it_sets_a_new_field, 1},
    {&bad_descriptions_are_refused, 1},
    {&an_unknown_architecture_lists_the_known, 1},
    {&an_engine_with_an_arch_only_compiles, 1},
    {&a_refused_set_stores_nothing, 1},
    {&each_thread_has_its_own_last_error, 1},
    {0},
};
