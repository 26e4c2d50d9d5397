/* Which bytes reach a launch, and how many copies that takes. */
#include "driver.h"

static void launch_with(cj_kernel *kernel, const cj_binding *bindings, size_t count) {
    OK(cj_launch(
        kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(0, NULL), .consts = bindings, .const_count = count)));
}

START_TEST(a_buffer_may_be_overwritten_at_once) {
    fake->shares_page_tables = _i >= 2;
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(two_tables, forced_homes[_i % 2]);
    for (int tag = 1; tag <= 5; tag++)
        OK(launch_tagged(kernel, NULL, tag, 3));
    expect_tagged(5);
    ck_assert_uint_eq(table_of(0, "a", 2)->size, 3 * sizeof(int));
}
END_TEST

START_TEST(the_bank_takes_one_copy_and_params_none) {
    open_engine(NULL);
    OK(launch_tagged(make_kernel(two_tables, forced_homes[_i]), NULL, 1, 5));
    expect_tagged(1);
    ck_assert_uint_eq(counters().uploads, _i ? 0 : 1);
    ck_assert_uint_eq(counters().upload_bytes, _i ? 0 : 32 + 20);
}
END_TEST

START_TEST(a_bank_laid_out_otherwise_takes_a_copy_for_each) {
    fake->scatters_constants = true;
    open_engine(NULL);
    OK(launch_tagged(make_kernel(two_tables, CJ_HOME_BANK), NULL, 1, 5));
    expect_tagged(1);
    ck_assert_uint_eq(counters().uploads, 2);
}
END_TEST

START_TEST(stored_values_are_copied_only_when_they_change) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(two_tables, CJ_HOME_BANK);
    OK(cj_program_set(program, BINDINGS(CJ_VALUE("a", 1), CJ_VALUE("b", 2))));
    launch_with(kernel, NULL, 0);
    launch_with(kernel, NULL, 0);
    OK(cj_program_set(program, BINDINGS(CJ_VALUE("a", 1))));
    launch_with(kernel, NULL, 0);
    const cj_counters before = counters();
    ck_assert_uint_eq(before.uploads, 1);
    OK(cj_program_set(program, BINDINGS(CJ_VALUE("b", 3))));
    launch_with(kernel, NULL, 0);
    ck_assert_uint_eq(counters().upload_bytes - before.upload_bytes, sizeof(int));
    run_queued_work();
    EXPECT_TABLE(2, "b", 3, 2);
    EXPECT_TABLE(3, "a", 2, 1);
    EXPECT_TABLE(3, "b", 3, 3);
}
END_TEST

START_TEST(a_launchs_own_value_holds_for_it_alone) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(two_tables, forced_homes[_i]);
    OK(cj_program_set(program, BINDINGS(CJ_VALUE("a", 1), CJ_VALUE("b", 2))));
    launch_with(kernel, NULL, 0);
    launch_with(kernel, BINDINGS(CJ_VALUE("a", 9)));
    launch_with(kernel, NULL, 0);
    run_queued_work();
    for (size_t launch = 0; launch < 3; launch++) {
        EXPECT_TABLE(launch, "a", 2, launch == 1 ? 9 : 1);
        EXPECT_TABLE(launch, "b", 3, 2);
    }
}
END_TEST

START_TEST(a_fixed_constant_keeps_the_unbound_part_of_its_initialiser) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(
        "__constant__ int g[4] = {1, 2, 3};\n__global__ void k(int i, int *o) { *o = g[i]; }",
        forced_homes[_i]);
    const int values[] = {6, 7, 8, 9};
    launch_with(kernel, BINDINGS(CJ_ARRAY("g", values, 4)));
    launch_with(kernel, BINDINGS(CJ_ARRAY("g", values, 1)));
    ck_assert_uint_eq(counters().compiles, 1);
    launch_with(kernel, NULL, 0);
    run_queued_work();
    EXPECT_TABLE(0, "g", 2, 6, 7, 8, 9);
    EXPECT_TABLE(1, "g", 2, 6, 2, 3, 0);
    EXPECT_TABLE(2, "g", 2, 1, 2, 3, 0);
}
END_TEST

/* ---- Short values for large fixed arrays ---- */

/* The gap after a short `a` is worth a second copy, and that after a short `b` is not. */
#define LARGE_ARRAYS(fourth)                                                        \
    "__constant__ int a[8000] = {1, 2, 3, " #fourth "}, b[200] = {5, 6}, c[200];\n" \
    "__global__ void k(int i, int *o) { *o = a[i] + b[i] + c[i]; }"

static const int nines[] = {9, 9, 9, 9, 9, 9};
static cj_counters sent;

static void expect_sent(uint64_t copies, uint64_t bytes) {
    const cj_counters now = counters();
    ck_assert_uint_eq(now.uploads - sent.uploads, copies);
    ck_assert_uint_eq(now.upload_bytes - sent.upload_bytes, bytes);
    sent = now;
}

/* The latest launch sees `count` nines, then the rest of the initial value. */
static void expect_nines(const char *name, size_t param, size_t count, const int initial[8]) {
    run_queued_work();
    const int *const seen = ints_of(table_of(fake->launch_count - 1, name, param));
    for (size_t i = 0; i < 200; i++)
        ck_assert_int_eq(seen[i], i < count ? 9 : i < 8 ? initial[i] : 0);
}

static void expect_a(size_t count, int fourth) {
    expect_nines("a", 2, count, (const int[8]){1, 2, 3, fourth});
}

START_TEST(a_short_value_sends_itself_and_what_the_last_one_spoilt) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(LARGE_ARRAYS(4), forced_homes[_i % 2 * 2]);
    const cj_memory memory = _i < 2 ? CJ_MEMORY_HOST : CJ_MEMORY_DEVICE;
    void *const device = on_device(nines, sizeof nines);
    const int *const data = _i < 2 ? nines : device;
    static const size_t counts[] = {1, 6, 2, 2, 0, 0};
    static const size_t ints_sent[] = {8000, 6, 6, 2, 2, 0};
    for (size_t i = 0; i < COUNT(counts); i++) {
        const uint64_t before = counters().upload_bytes;
        launch_with(kernel, BINDINGS(CJ_ARRAY("a", data, counts[i], .memory = memory)));
        ck_assert_uint_eq(counters().upload_bytes - before, ints_sent[i] * sizeof(int));
        expect_a(counts[i], 4);
    }
    OK(cj_free(engine, device));
}
END_TEST

START_TEST(short_values_share_a_copy_across_a_small_gap_and_survive_a_failure) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(LARGE_ARRAYS(4), forced_homes[2 * _i]);
#define LAUNCH_NINES(count)                                                                     \
    cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(0, NULL),                                   \
                                CJ_CONSTS(CJ_ARRAY("a", nines, count), CJ_ARRAY("b", nines, 1), \
                                          CJ_ARRAY("c", nines, 1))))
    OK(LAUNCH_NINES(6));
    sent = counters();
    OK(LAUNCH_NINES(6));
    expect_sent(2, (6 + 200 + 1) * sizeof(int));
    expect_nines("b", 3, 1, (const int[8]){5, 6});
    expect_nines("c", 4, 1, (const int[8]){0});
    fake->failing_call = "cuMemcpyHtoDAsync";
    fake->failure = CUDA_ERROR_UNKNOWN;
    FAILS(LAUNCH_NINES(1), CJ_ERROR_CUDA, "could not");
    OK(LAUNCH_NINES(1));
    expect_a(1, 4);
}
END_TEST

START_TEST(a_short_stored_value_sends_little_to_the_bank) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(LARGE_ARRAYS(4), CJ_HOME_BANK);
    OK(cj_program_set(program, BINDINGS(CJ_ARRAY("a", nines, 2))));
    launch_with(kernel, NULL, 0);
    sent = counters();
    OK(cj_program_set(program, BINDINGS(CJ_ARRAY("a", nines, 3))));
    launch_with(kernel, NULL, 0);
    expect_sent(1, 3 * sizeof(int));
    expect_a(3, 4);
    /* The second part reaches the bank as a patch. */
    for (size_t at = 100; at < 102; at++) {
        OK(cj_program_set_part(program, &CJ_VALUE("a", 7), at));
        launch_with(kernel, NULL, 0);
    }
    OK(cj_program_set(program, BINDINGS(CJ_ARRAY("a", nines, 1))));
    launch_with(kernel, NULL, 0);
    expect_a(1, 4);
}
END_TEST

/* All use one stream's buffer. */
START_TEST(a_short_value_in_global_memory_never_gets_another_kernels_tail) {
    static const int many[8000] = {[5] = 7, [100] = 7};
    cj_program *others[2];
    cj_kernel *kernels[3];
    open_engine(NULL);
    for (size_t i = 0; i < 2; i++) {
        OK(cj_program_create(
            &others[i], engine,
            CJ_PROGRAM(.source = i ? two_tables : LARGE_ARRAYS(8), .home = CJ_HOME_GLOBAL)));
        OK(cj_program_kernel(others[i], "k", &kernels[i]));
    }
    kernels[2] = make_kernel(LARGE_ARRAYS(4), CJ_HOME_GLOBAL);
    /* In the first round the buffer grows, which hides what was in it. */
    for (size_t round = 0; round < 2; round++) {
        launch_with(kernels[0], BINDINGS(CJ_ARRAY("a", nines, 1)));
        expect_a(1, 8);
        launch_with(kernels[2], BINDINGS(CJ_ARRAY("a", nines, 1)));
        expect_a(1, 4);
        launch_with(kernels[1], BINDINGS(CJ_ARRAY("a", many, 200), CJ_ARRAY("b", many, 8000)));
        launch_with(kernels[2], BINDINGS(CJ_ARRAY("a", nines, 1)));
        expect_a(1, 4);
    }
    cj_program_destroy(others[0]);
    cj_program_destroy(others[1]);
}
END_TEST

START_TEST(a_large_table_is_sent_from_its_first_change_on) {
    static int a[8000];
    static const struct {
        size_t count, changed, ints_sent;
    } steps[] = {{3000, 0, 8000}, {3000, 7999, 0},    {3000, 2999, 952}, {3000, 1024, 1976},
                 {3000, 9, 3000}, {2000, 7999, 1000}, {2000, 7999, 0},   {2500, 2400, 452}};
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(LARGE_ARRAYS(4), CJ_HOME_GLOBAL);
    for (size_t i = 0; i < COUNT(steps); i++) {
        const uint64_t before = counters().upload_bytes;
        a[steps[i].changed]++;
        launch_with(kernel, BINDINGS(CJ_ARRAY("a", a, steps[i].count)));
        ck_assert_uint_eq(counters().upload_bytes - before, steps[i].ints_sent * sizeof(int));
    }
    /* A change that was staged but not sent is sent by the next launch. */
    a[0] = 77;
    fake->failing_call = "cuMemcpyHtoDAsync";
    fake->failure = CUDA_ERROR_UNKNOWN;
    FAILS(cj_launch(kernel,
                    CJ_LAUNCH(ONE_THREAD, CJ_ARGS(0, NULL), CJ_CONSTS(CJ_ARRAY("a", a, 2500)))),
          CJ_ERROR_CUDA, "could not");
    launch_with(kernel, BINDINGS(CJ_ARRAY("a", a, 2500)));
    run_queued_work();
    ck_assert_int_eq(*ints_of(table_of(fake->launch_count - 1, "a", 2)), 77);
}
END_TEST

/* ---- Other calls ---- */

START_TEST(a_call_like_the_last_is_still_read_afresh) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(two_tables, forced_homes[_i]);
    const int values[] = {1, 2, 3};
    char names[2][2] = {"a", "b"};
    cj_binding bindings[] = {CJ_ARRAY(names[0], values, 1), CJ_ARRAY(names[1], values + 1, 1)};
    launch_with(kernel, bindings, 2);
    names[0][0] = 'b';
    names[1][0] = 'a';
    launch_with(kernel, bindings, 2);
    bindings[1].data = NULL;
    FAILS(cj_launch(kernel,
                    CJ_LAUNCH(ONE_THREAD, CJ_ARGS(0, NULL), .consts = bindings, .const_count = 2)),
          CJ_ERROR_INVALID, "null pointer");
    for (size_t length = 1; length <= 3; length++) {
        OK(cj_program_set(program, BINDINGS(CJ_ARRAY("a", values, length))));
        launch_with(kernel, bindings, 1);
    }
    run_queued_work();
    EXPECT_TABLE(0, "a", 2, 1);
    EXPECT_TABLE(1, "a", 2, 2);
    /* A stored table follows the launch's own. */
    EXPECT_TABLE(3, "a", 3, 1, 2);
    EXPECT_TABLE(4, "a", 3, 1, 2, 3);
    EXPECT_TABLE(4, "b", 2, 1);
}
END_TEST

START_TEST(empty_and_unread_arrays_launch) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel("extern __constant__ int a[], idle[];\n"
                                          "__global__ void k(int n, int *o) { if (n) *o = a[n]; }",
                                          forced_homes[_i]);
    launch_with(kernel, BINDINGS(CJ_ARRAY("a", NULL, 0), CJ_VALUE("idle", 5)));
    run_queued_work();
    ck_assert_uint_eq(fake->launch_count, 1);
}
END_TEST

START_TEST(the_largest_parameters_arrive_whole) {
    open_engine(NULL);
    static int values[8000];
    for (size_t i = 0; i < COUNT(values); i++)
        values[i] = (int)i;
    launch_with(make_kernel(two_tables, CJ_HOME_PARAMS),
                BINDINGS(CJ_ARRAY("a", values, COUNT(values)), CJ_VALUE("b", 4)));
    run_queued_work();
    expect_ints(table_of(0, "a", 2), values, sizeof values);
    EXPECT_TABLE(0, "b", 3, 4);
}
END_TEST

START_TEST(an_empty_grid_runs_nothing) {
    open_engine(NULL);
    OK(cj_launch(make_kernel("__global__ void k() {}", CJ_HOME_AUTO),
                 CJ_LAUNCH(.grid = CJ_DIM(0), .block = CJ_DIM(1))));
    expect_tagged(0);
}
END_TEST

START_TEST(memory_round_trips_and_the_context_is_left_as_found) {
    open_engine(NULL);
    void *device = NULL;
    char text[] = "hello";
    OK(cj_alloc(engine, sizeof text, &device));
    OK(cj_upload(engine, device, text, sizeof text, NULL));
    memset(text, 0, sizeof text);
    OK(cj_download(engine, text, device, sizeof text, NULL));
    OK(cj_free(engine, device));
    ck_assert_str_eq(text, "hello");
    OK(launch_tagged(make_kernel(two_tables, CJ_HOME_BANK), NULL, 1, 1));
    close_engine();
    CUcontext current = NULL;
    CU(cuCtxGetCurrent, &current);
    ck_assert_ptr_null(current);
    ck_assert_int_eq(fake->context_references, 0);
}
END_TEST

/* ---- The names in a value set ---- */

static cj_kernel *open_cached(const char *source) {
    static char folder[4096];
    cj_kernel *kernel = NULL;
    snprintf(folder, sizeof folder, "%s", scratch_path("cache"));
    cj_program_destroy(program);
    cj_engine_destroy(engine);
    OK(cj_engine_create(&engine, CJ_ENGINE(.cache_dir = folder)));
    OK(cj_program_create(&program, engine, CJ_PROGRAM(.source = source)));
    OK(cj_program_kernel(program, "k", &kernel));
    return kernel;
}

static cj_status launch_set(cj_kernel *kernel, const cj_binding *bindings, size_t count) {
    cj_values *set = NULL;
    OK(cj_values_create(&set, bindings, count));
    const cj_status status = cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL), .values = set));
    cj_values_destroy(set);
    return status;
}

#define READS(name) "\n__global__ void k(int *o) { *o = " name "[*o]; }"

static const struct {
    const char *name, *source;
} spellings[] = {{"alias", "__constant__ int real[1] = {7};\n#define alias real" READS("real")},
                 {"alias", "extern __constant__ int real[];\n#define alias real" READS("real")},
                 {"__g", "__constant__ int __g[1] = {7};" READS("__g")},
                 {"std::g", "namespace std { __constant__ int g[1] = {7}; }" READS("std::g")},
                 {"alias", "namespace geo { __constant__ int g[1] = {7}; }\n#define IN(n) geo::n\n"
                           "#define alias IN(g)" READS("geo::g")}};

START_TEST(a_set_binds_each_name_that_a_launch_would) {
    const cj_binding bindings[] = {CJ_VALUE(spellings[_i].name, 42), CJ_VALUE("other", 1)};
    OK(launch_set(open_cached(spellings[_i].source), bindings, 2));
    OK(launch_set(open_cached(spellings[_i].source), bindings, 2));
    ck_assert(counters().checks == 0 && counters().compiles == 0);
    open_engine(NULL);
    OK(cj_launch(make_kernel(spellings[_i].source, CJ_HOME_AUTO),
                 CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL), CJ_CONSTS(bindings[0]))));
    run_queued_work();
    for (size_t launch = 0; launch < 3; launch++)
        EXPECT_TABLE(launch, "", 1, 42);
}
END_TEST

START_TEST(foreign_names_take_few_compiles_and_only_once) {
    static const char source[] =
        "constexpr int width = 3; const float half = 0.5f;\n"
        "#define N 5\n#define EMPTY\n#define OPEN {\n#define alias real\n"
        "struct S {}; namespace geo {} __device__ int idle; extern __constant__ float unread[];\n"
        "template <class T> __constant__ T t; __constant__ int real[1] = {7};" READS("real");
    static const char *const odd[] = {"N",      "EMPTY",   "OPEN",      "int",   "sin",
                                      "S",      "S::x",    "k",         "geo",   "idle",
                                      "unread", "t<void>", "threadIdx", "width", "half"};
    static const char *const starts[] = {"n", "geo::n", "none::n", "u<"};
    enum { FOREIGN = 300 };
    static char names[FOREIGN][16];
    static const int one = 1;
    cj_binding bindings[FOREIGN + 1];
    for (size_t i = 0; i < FOREIGN; i++) {
        snprintf(names[i], sizeof names[i], "%s%zu%s", starts[i % 4], i, i % 4 == 3 ? ">" : "");
        bindings[i] = CJ_ARRAY(i < COUNT(odd) ? odd[i] : names[i], &one, 1);
    }
    bindings[FOREIGN] = CJ_VALUE("alias", 42);
    OK(launch_set(open_cached(source), bindings, COUNT(bindings)));
    ck_assert_uint_le(counters().checks, 20);
    cj_kernel *const kernel = open_cached(source);
    OK(launch_set(kernel, bindings, COUNT(bindings)));
    OK(launch_set(kernel, bindings + 100, COUNT(bindings) - 100));
    ck_assert(counters().checks == 0 && counters().compiles == 0);
    run_queued_work();
    for (size_t launch = 0; launch < 3; launch++)
        EXPECT_TABLE(launch, "", 1, 42);
}
END_TEST

START_TEST(a_frozen_engine_ignores_new_foreign_names_and_refuses_doubtful_ones) {
    const size_t which = _i + (_i > 0); /* those that launch with no value */
    cj_kernel *const kernel = open_cached(spellings[which].source);
    OK(cj_warm(kernel, CJ_WARM(.background = false)));
    OK(cj_engine_freeze(engine, true));
    OK(launch_set(kernel, BINDINGS(CJ_VALUE("o", 1), CJ_VALUE("other", 1))));
    FAILS(launch_set(kernel, BINDINGS(CJ_VALUE(spellings[which].name, 42))), CJ_ERROR_NOT_READY,
          "frozen");
    ck_assert_uint_eq(counters().checks, 1);
}
END_TEST

START_TEST(a_frozen_engine_follows_one_macro_to_the_next) {
    static const char *const doubtful[] = {"chained", "continued", "pasted"};
    cj_kernel *const kernel = open_cached(
        "__constant__ int real[1] = {7};\n#define middle real\n#define chained middle\n"
        "#define continued \\\n real\n#define CAT(a, b) a##b\n#define pasted CAT(re, al)\n"
        "#define SIZE 4\n#define width (SIZE + 1)\n#define self self" READS("real"));
    OK(cj_warm(kernel, CJ_WARM(.background = false)));
    OK(cj_engine_freeze(engine, true));
    OK(launch_set(kernel, BINDINGS(CJ_VALUE("width", 1), CJ_VALUE("self", 1))));
    FAILS(launch_set(kernel, BINDINGS(CJ_VALUE(doubtful[_i], 42))), CJ_ERROR_NOT_READY, "frozen");
}
END_TEST

START_TEST(a_shipped_cache_takes_foreign_names_with_no_compiler) {
    cj_kernel *kernel = NULL;
    cj_values *set = NULL;
    setenv("CONSTJIT_LIBNVRTC", "/nonexistent/libnvrtc.so", 1);
    open_engine(CJ_ENGINE(.cache_dir = RELEASED_PATH "/cache-1", .trust_cache = 1));
    OK(cj_program_create(&program, engine,
                         CJ_PROGRAM(.path = RELEASED_PATH "/tables.cu", .sizing = CJ_SIZING_ANY)));
    OK(cj_program_kernel(program, "k", &kernel));
    OK(cj_values_create(&set, BINDINGS(CJ_VALUE("a", 5), CJ_VALUE("out", 1), CJ_VALUE("b", -5),
                                       CJ_VALUE("geo::other", 1), CJ_VALUE("__other", 1))));
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(5, NULL), .values = set)));
    cj_values_destroy(set);
    expect_tagged(1);
}
END_TEST

START_TEST(a_set_gives_the_length_that_a_source_needs_to_compile) {
    static const int w[100] = {42};
    OK(launch_set(
        open_cached("extern __constant__ int w[]; __shared__ int s[CJ_LEN(w) - 99];" READS("w")),
        BINDINGS(CJ_VALUE("other", 1), CJ_ARRAY("w", w, 100))));
    run_queued_work();
    expect_ints(table_of(0, "w", 1), w, sizeof w);
}
END_TEST

START_TEST(a_set_binds_an_unsized_constant_through_a_using_directive) {
    OK(launch_set(
        open_cached(
            "namespace geo { extern __constant__ int w[]; } using namespace geo;" READS("w")),
        BINDINGS(CJ_VALUE("w", 42))));
    run_queued_work();
    EXPECT_TABLE(0, "", 1, 42);
}
END_TEST

START_TEST(a_set_binds_ptx_by_its_symbols_own_names) {
    OK(launch_set(
        open_cached(".version 8.0\n.target sm_75\n.address_size 64\n.const .u32 _Z1tIiE = 7;\n"
                    ".entry k(.param .u64 o) { .reg .u32 r; ld.const.u32 r, [_Z1tIiE]; ret; }"),
        BINDINGS(CJ_VALUE("other", 1), CJ_VALUE("_Z1tIiE", 42))));
    run_queued_work();
    EXPECT_TABLE(0, "", 1, 42);
}
END_TEST

START_TEST(a_sets_name_is_ignored_under_scalars_that_lack_it) {
    cj_kernel *kernel = NULL;
    open_engine(NULL);
    OK(cj_program_create(&program, engine,
                         CJ_PROGRAM(.source =
                                        "#if N\n__constant__ int g;\n#else\n#define g 0\n#endif\n"
                                        "__global__ void k(int *o) { *o = g; }",
                                    CJ_SCALARS(CJ_SCALAR("N", 1)))));
    OK(cj_program_kernel(program, "k", &kernel));
    uint64_t checks = 0;
    for (int i = 0; i < 6; i++) {
        checks = i == 2 ? counters().checks : checks;
        OK(launch_set(
            kernel, BINDINGS(CJ_VALUE("g", 42), CJ_VALUE("other", 1), CJ_SCALAR("N", 1 - i % 2))));
    }
    ck_assert_uint_eq(counters().checks, checks);
    run_queued_work();
    EXPECT_TABLE(4, "", 1, 42);
    ck_assert_uint_eq(fake->launches[5].param_count, 1);
}
END_TEST

/* ---- What pointer arguments point to ---- */

static cj_kernel *pointer_kernel(void) {
    open_engine(CJ_ENGINE(.log = keep_log));
    return make_kernel("extern __constant__ int a[]; struct Opaque;\n"
                       "__global__ void k(const float *__restrict__ x, int *n, void *v, char *c, "
                       "float4 *s, Opaque *p) { *n = a[0]; }",
                       CJ_HOME_AUTO);
}

#define PASS(length, ...)                                            \
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(__VA_ARGS__), \
                                   CJ_CONSTS(CJ_ARRAY("a", ((const int[2]){0}), length)))))

START_TEST(a_pointer_to_another_number_draws_one_warning_and_launches) {
    cj_kernel *const kernel = pointer_kernel();
    const double *const doubles = NULL;
    float *const floats = NULL;
    for (size_t i = 0; i < 4; i++) {
        PASS(1 + i % 2, floats, NULL, NULL, NULL, NULL, NULL);
        PASS(1 + i % 2, doubles, NULL, NULL, NULL, NULL, NULL);
    }
    CONTAINS(logged, "test.cu: argument 1 of kernel \"k\" is float * in the kernel, but the launch "
                     "passed double *");
    ck_assert_ptr_eq(strchr(logged, '\n'), strrchr(logged, '\n'));
    PASS(1, floats, floats, NULL, NULL, NULL, NULL);
    CONTAINS(logged,
             "argument 2 of kernel \"k\" is int * in the kernel, but the launch passed float *");
    run_queued_work();
    ck_assert_uint_eq(fake->launch_count, 9);
}
END_TEST

START_TEST(untyped_and_matching_pointers_draw_no_warning) {
    cj_kernel *const kernel = pointer_kernel();
    double *const doubles = NULL;
    PASS(1, (float *)NULL, (unsigned *)NULL, doubles, doubles, doubles, doubles);
    PASS(1, (char *)NULL, (const unsigned char *)NULL, NULL, NULL, NULL, NULL);
    PASS(1, (void *)NULL, (CUdeviceptr)0, NULL, NULL, NULL, NULL);
    PASS(1, (cj_dim *)NULL, (volatile int *)NULL, NULL, NULL, NULL, NULL);
    ck_assert_str_eq(logged, "");
}
END_TEST

START_TEST(an_arguments_reserved_field_holds_a_pointee_or_zero) {
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel("__global__ void k(float *o) {}", CJ_HOME_AUTO);
    const cj_arg args[] = {{&kernel, 8, CJ_KIND_POINTER, 1},
                           {&kernel, 8, CJ_KIND_POINTER, UINT64_C(1) << 40 | 0x403},
                           {&kernel, 8, CJ_KIND_POINTER, 0x405}};
    for (size_t i = 0; i < COUNT(args); i++)
        FAILS(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, .args = &args[i], .arg_count = 1)),
              CJ_ERROR_INVALID, ".reserved");
}
END_TEST

const test_entry value_tests[] = {
    {&a_buffer_may_be_overwritten_at_once, 4},
    {&the_bank_takes_one_copy_and_params_none, 2},
    {&a_bank_laid_out_otherwise_takes_a_copy_for_each, 1},
    {&stored_values_are_copied_only_when_they_change, 1},
    {&a_launchs_own_value_holds_for_it_alone, 2},
    {&a_fixed_constant_keeps_the_unbound_part_of_its_initialiser, 2},
    {&a_short_value_sends_itself_and_what_the_last_one_spoilt, 4},
    {&short_values_share_a_copy_across_a_small_gap_and_survive_a_failure, 2},
    {&a_short_stored_value_sends_little_to_the_bank, 1},
    {&a_short_value_in_global_memory_never_gets_another_kernels_tail, 1},
    {&a_large_table_is_sent_from_its_first_change_on, 1},
    {&a_call_like_the_last_is_still_read_afresh, 2},
    {&empty_and_unread_arrays_launch, 2},
    {&the_largest_parameters_arrive_whole, 1},
    {&an_empty_grid_runs_nothing, 1},
    {&memory_round_trips_and_the_context_is_left_as_found, 1},
    {&a_set_binds_each_name_that_a_launch_would, COUNT(spellings)},
    {&foreign_names_take_few_compiles_and_only_once, 1},
    {&a_frozen_engine_ignores_new_foreign_names_and_refuses_doubtful_ones, COUNT(spellings) - 1},
    {&a_frozen_engine_follows_one_macro_to_the_next, 3},
    {&a_shipped_cache_takes_foreign_names_with_no_compiler, 1},
    {&a_set_gives_the_length_that_a_source_needs_to_compile, 1},
    {&a_set_binds_an_unsized_constant_through_a_using_directive, 1},
    {&a_set_binds_ptx_by_its_symbols_own_names, 1},
    {&a_sets_name_is_ignored_under_scalars_that_lack_it, 1},
    {&a_pointer_to_another_number_draws_one_warning_and_launches, 1},
    {&untyped_and_matching_pointers_draw_no_warning, 1},
    {&an_arguments_reserved_field_holds_a_pointee_or_zero, 1},
    {0},
};
