/* Every call works on a thread with a small stack, and uses little of it. */
#include <limits.h>
#include <pthread.h>

#include "driver.h"

/* Sanitizers and builds with no optimisation have far larger frames. */
#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__ || !defined __OPTIMIZE__
enum { FRAME_SCALE = 4 };
#else
enum { FRAME_SCALE = 1 };
#endif

/* What docs/production.md states. The test driver's frames count too. */
enum { SMALL_STACK = FRAME_SCALE * (32 << 10), MOST_USED = FRAME_SCALE * (24 << 10) };

enum { MOST_TABLES = 4096, PAINT = 0xA5 };

static void (*painted_work)(void);
static size_t used, allocations;

__attribute__((no_sanitize("address", "thread"))) static void *paint_and_work(void *unused) {
    pthread_attr_t attributes;
    void *bottom = NULL;
    size_t size = 0;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &bottom, &size);
    pthread_attr_destroy(&attributes);
    /* Some machines and sanitizers give more than was asked for. */
    const size_t room = (size_t)((char *)__builtin_frame_address(0) - (char *)bottom);
    volatile unsigned char *const top =
        __builtin_alloca(room > SMALL_STACK ? room - SMALL_STACK : 1);
    volatile unsigned char *at = bottom;
    while (at < top - 512)
        *at++ = PAINT;
    allocations = allocation_count();
    painted_work();
    allocations = allocation_count() - allocations;
    for (at = bottom; *at == PAINT;)
        at++;
    used = (size_t)(top - at);
    return unused;
}

static void run_painted(void (*work)(void)) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    const size_t least = (size_t)PTHREAD_STACK_MIN;
    pthread_attr_setstacksize(&attributes, least > SMALL_STACK ? least : SMALL_STACK);
    painted_work = work;
    /* An assertion that passes allocates, and the thread would count that. */
    if (pthread_create(&thread, &attributes, paint_and_work, NULL) != 0)
        ck_abort_msg("no thread could be started");
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    ck_assert_uint_le(used, MOST_USED);
}

static char cache_folder[PATH_MAX];
static const char *source_path;
static cj_kernel *kernel;
static const int ints[8000];

static void use_the_gpu(void) {
    void *device = NULL;
    int back = 0;
    cj_prepared *prepared = NULL;
    OK(cj_alloc(engine, sizeof back, &device));
    OK(cj_upload(engine, device, ints, sizeof back, NULL));
    OK(cj_download(engine, &back, device, sizeof back, NULL));
    OK(cj_warm(kernel, CJ_WARM(.background = true)));
    OK(cj_engine_wait(engine));
    OK(cj_kernel_occupancy(kernel, CJ_LAUNCH(ONE_THREAD),
                           &(cj_occupancy){.struct_size = sizeof(cj_occupancy)}));
    for (int i = 0; i < 20; i++)
        OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS((double *)device),
                                       CJ_CONSTS(CJ_ARRAY("a", ints, 3)))));
    OK(cj_prepare(kernel, NULL, 0, &prepared));
    cj_prepared_destroy(prepared);
    OK(cj_sync(engine, NULL));
    OK(cj_free(engine, device));
}

static void use_names(void) {
    cj_symbol_info info;
    cj_report *report = NULL;
    size_t count = 0;
    void *address = NULL;
    OK(cj_program_set(program, &CJ_ARRAY("a", ints, 2), 1));
    OK(cj_program_symbol(program, "t<char>", &info));
    OK(cj_program_set_part(program, &CJ_VALUE("t<int>", 1), 0));
    OK(cj_program_fill(program, &CJ_VALUE("t<float>", 1.0F)));
    OK(cj_program_get(program, "t<long>", &count, sizeof count));
    OK(cj_program_address(program, "v", &address, &count));
    OK(cj_program_symbols(program, NULL, 0, &count));
    OK(cj_explain(kernel, NULL, 0, &report));
    cj_report_destroy(report);
    FAILS(cj_program_symbol(program, "none", &info), CJ_ERROR_NOT_FOUND, "none");
}

static void call_everything(void) {
    int devices = 0;
    OK(cj_device_count(&devices));
    OK(cj_library_get_info(CJ_LIBRARY_NVRTC,
                           &(cj_library_info){.struct_size = sizeof(cj_library_info)}));
    OK(cj_engine_create(&engine, CJ_ENGINE(.cache_dir = cache_folder, .log = keep_log)));
    OK(cj_program_create(&program, engine,
                         CJ_PROGRAM(.path = source_path, .sizing = CJ_SIZING_ADAPTIVE)));
    OK(cj_program_kernel(program, "k", &kernel));
    use_names();
    use_the_gpu();
    OK(cj_cache_get_info(engine, &(cj_cache_info){.struct_size = sizeof(cj_cache_info)}));
    OK(cj_cache_clear(engine));
    cj_program_destroy(program);
    cj_engine_destroy(engine);
    program = NULL;
    engine = NULL;
}

START_TEST(every_call_works_on_a_small_stack) {
    scratch_file("tables.h", "extern __constant__ int a[]; __device__ int v;\n"
                             "template <class T> __constant__ T t;");
    snprintf(cache_folder, sizeof cache_folder, "%s", scratch_path("cache"));
    source_path =
        scratch_file("k.cu", "#include \"tables.h\"\n__global__ void k(int *o) { *o = a[v]; }");
    run_painted(call_everything);
    CONTAINS(logged, "double *");
}
END_TEST

static cj_binding tables[MOST_TABLES];
static size_t table_count;

static void launch_own_tables(void) {
    for (int i = 0; i < 2; i++)
        OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL), .consts = tables,
                                       .const_count = table_count)));
}

static void launch_kept_tables(void) {
    cj_values *set = NULL;
    OK(cj_values_create(&set, tables, table_count));
    OK(cj_program_set(program, tables, table_count));
    OK(cj_warm(kernel, CJ_WARM(.consts = tables, .const_count = table_count, .values = set)));
    for (int i = 0; i < 2; i++)
        OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL), .values = set)));
    cj_values_destroy(set);
}

/* With 24 to 256, one list after another is at its largest before it goes to the heap. */
static const size_t table_counts[] = {24, 32, 50, 63, 256, MOST_TABLES};

START_TEST(the_most_tables_launch_on_a_small_stack) {
    static char names[MOST_TABLES][24];
    static char source[MOST_TABLES * 32];
    char *end = source;
    table_count = table_counts[_i];
    for (size_t i = 0; i < table_count; i++) {
        snprintf(names[i], sizeof names[i], "t%zu", i);
        end += sprintf(end, ".const .u32 %s;\n", names[i]);
        tables[i] = CJ_ARRAY(names[i], ints, 1);
    }
    static char ptx[sizeof source + 256];
    snprintf(ptx, sizeof ptx,
             ".version 8.0\n.target sm_75\n.address_size 64\n%s.entry k(.param .u64 o) { .reg .u32 "
             "r; ld.const.u32 r, [t7]; ret; }",
             source);
    open_engine(NULL);
    kernel = make_kernel(ptx, CJ_HOME_AUTO);
    run_painted(launch_own_tables);
    run_painted(launch_own_tables);
    if (table_count <= 32)
        ck_assert_uint_eq(allocations, 0);
    run_painted(launch_kept_tables);
    run_queued_work();
    ck_assert_uint_eq(fake->launch_count, 6);
}
END_TEST

START_TEST(the_largest_padded_parameters_launch_on_a_small_stack) {
    open_engine(NULL);
    kernel = make_kernel("__constant__ int a[8000]; __global__ void k(int *o) { *o = a[*o]; }",
                         CJ_HOME_PARAMS);
    tables[0] = CJ_ARRAY("a", ints, 1);
    table_count = 1;
    run_painted(launch_own_tables);
    run_queued_work();
    expect_ints(table_of(1, "a", 1), ints, sizeof ints);
}
END_TEST

static void warn_and_fail(void) {
    const cj_launch_desc *const desc =
        CJ_LAUNCH(ONE_THREAD, CJ_ARGS((double *)NULL), .consts = tables, .const_count = 1);
    OK(cj_launch(kernel, desc));
    fake->failing_call = "cuLaunchKernel";
    fake->failure = CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    FAILS(cj_launch(kernel, desc), CJ_ERROR_CUDA, "launch");
}

/* It has as much padding as a launch keeps on the stack. */
START_TEST(a_warm_launch_that_warns_or_fails_needs_little_stack) {
    open_engine(CJ_ENGINE(.log = keep_log));
    kernel = make_kernel("__constant__ int a[500]; __global__ void k(int *o) { *o = a[*o]; }",
                         CJ_HOME_PARAMS);
    tables[0] = CJ_ARRAY("a", ints, 1);
    table_count = 1;
    launch_own_tables();
    run_painted(warn_and_fail);
    CONTAINS(logged, "double *");
}
END_TEST

const test_entry stack_tests[] = {
    {&every_call_works_on_a_small_stack, 1},
    {&the_most_tables_launch_on_a_small_stack, COUNT(table_counts)},
    {&the_largest_padded_parameters_launch_on_a_small_stack, 1},
    {&a_warm_launch_that_warns_or_fails_needs_little_stack, 1},
    {0},
};
