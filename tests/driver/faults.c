/* Fails each allocation and each wrapped file, driver and NVRTC call of a scenario in turn. The
 * step that meets it must carry on or say why not, and then work when it is tried again. */
#include <limits.h>
#include <stdatomic.h>

#include "compile/internal.h"
#include "cuda/cuda.h"
#include "driver.h"
#include "launch/launch.h"

static fault_kind swept;
static atomic_bool armed;
static atomic_long calls_left;
static const char *_Atomic failed; /* the function, once one has */

bool is_fault_due(fault_kind kind, const char *function) {
    if (!armed || kind != swept || --calls_left != 0)
        return false;
    failed = function;
    return true;
}

/* cuCtxGetId fails only after a reset, when nothing is left to release. */
static bool driver_fails(const char *function) {
    return strcmp(function, "cuCtxGetId") != 0 && is_fault_due(FAULT_DRIVER, function);
}

static cj_nvrtc real;

/* clang-format off */
#define NVRTC_CALLS(X) \
    X(nvrtcCreateProgram, (nvrtcProgram *p, const char *a, const char *b, int n, \
                           const char *const *c, const char *const *d), (p, a, b, n, c, d)) \
    X(nvrtcCompileProgram, (nvrtcProgram p, int n, const char *const *a), (p, n, a)) \
    X(nvrtcGetProgramLogSize, (nvrtcProgram p, size_t *a), (p, a)) \
    X(nvrtcGetProgramLog, (nvrtcProgram p, char *a), (p, a)) \
    X(nvrtcGetPTXSize, (nvrtcProgram p, size_t *a), (p, a)) \
    X(nvrtcGetPTX, (nvrtcProgram p, char *a), (p, a)) \
    X(nvrtcGetCUBINSize, (nvrtcProgram p, size_t *a), (p, a)) \
    X(nvrtcGetCUBIN, (nvrtcProgram p, char *a), (p, a))
/* clang-format on */

#define DEFINE(name, parameters, arguments)                                                        \
    static nvrtcResult failing_##name parameters {                                                 \
        return is_fault_due(FAULT_NVRTC, #name) ? NVRTC_ERROR_OUT_OF_MEMORY : real.name arguments; \
    }
NVRTC_CALLS(DEFINE)

static void intercept_nvrtc(void) {
    union {
        const cj_nvrtc *given;
        cj_nvrtc *writable;
    } nvrtc;
    OK(cj_nvrtc_open(&nvrtc.given));
    real = *nvrtc.given;
#define INTERCEPT(name, parameters, arguments) nvrtc.writable->name = failing_##name;
    NVRTC_CALLS(INTERCEPT)
}

static bool must_retry(cj_status status, const char *step) {
    armed = false;
    if (status != CJ_OK)
        ck_assert_msg(failed && *cj_last_error(), "%s: %s", step, cj_last_error());
    return status != CJ_OK;
}

static void check_retry(cj_status status, const char *step) {
    ck_assert_msg(status == CJ_OK, "after %s failed, %s still does: %s", failed, step,
                  cj_last_error());
}

#define STEP(call)                    \
    do {                              \
        cj_error_start("%s", "");     \
        armed = true;                 \
        if (must_retry(call, #call))  \
            check_retry(call, #call); \
    } while (0)

static char folder[PATH_MAX];
static cj_kernel *kernel;

/* A sweep compiles hundreds of times. NVRTC has this option from 12.4 on. */
static const char *const *quick_options(void) {
    static const char *const options[] = {"--minimal", NULL};
    return real.library.major > 12 || real.library.minor >= 4 ? options : NULL;
}

static void start(cj_home home, cj_sizing sizing) {
    STEP(cj_engine_create(&engine, CJ_ENGINE(.cache_dir = folder)));
    STEP(cj_program_create(&program, engine,
                           CJ_PROGRAM(.source = "#include \"tables.h\"",
                                      .include_paths = CJ_STRINGS(folder),
                                      .options = quick_options(), .home = home, .sizing = sizing)));
    STEP(cj_program_kernel(program, "k", &kernel));
}

static void finish(void) {
    armed = true;
    cj_program_destroy(program);
    cj_engine_destroy(engine);
    armed = false;
    program = NULL;
    engine = NULL;
}

/* Each scenario returns how many launches it made. */
static size_t compile_and_launch(int unused) {
    (void)unused;
    start(CJ_HOME_AUTO, CJ_SIZING_EXACT);
    STEP(launch_tagged(kernel, NULL, 1, 3));
    OK(cj_cache_clear(engine));
    finish();
    return 1;
}

static size_t compile_in_isolation(int unused) {
    (void)unused;
    cj_arena arena = {0};
    cj_compiled compiled;
    STEP(cj_engine_create(&engine, CJ_ENGINE(.isolate_compiler = true)));
    const cj_compiler_job job = {.target = &engine->backend.target,
                                 .source = &(cj_source){.text = "__global__ void k() {}"}};
    STEP(cj_run_nvrtc(&arena, &job, &compiled));
    CONTAINS(compiled.code, ".entry _Z1kv");
    cj_arena_free(&arena);
    finish();
    return 0;
}

static cj_status warm_in_background(void) {
    const cj_status status =
        cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_COUNT("a", 2), CJ_COUNT("b", 2)), .background = 1));
    return status == CJ_OK ? cj_engine_wait(engine) : status;
}

static void use_stored_values(void) {
    cj_values *set = NULL;
    int b = 0;
    STEP(cj_program_set(program, BINDINGS(CJ_VALUE("b", -5))));
    STEP(cj_values_create(&set, BINDINGS(CJ_VALUE("a", 5))));
    STEP(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(5, NULL), .values = set)));
    STEP(cj_program_fill(program, &CJ_VALUE("b", -6)));
    STEP(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(6, NULL), CJ_CONSTS(CJ_VALUE("a", 6)))));
    STEP(cj_program_get(program, "b", &b, sizeof b));
    ck_assert_int_eq(b, -6);
    cj_values_destroy(set);
}

static void use_a_variable(void) {
    int total = 0;
    STEP(cj_program_set(program, BINDINGS(CJ_VALUE("total", 9))));
    STEP(cj_program_get(program, "total", &total, sizeof total));
    ck_assert_int_eq(total, 9);
}

/* The three homes, then adaptive sizing. It finds its variants in the disk cache. */
static size_t use_everything(int way) {
    static CUstream streams[2];
    start(way < 3 ? forced_homes[way] : CJ_HOME_AUTO,
          way < 3 ? CJ_SIZING_EXACT : CJ_SIZING_ADAPTIVE);
    for (int i = 0; i < 4; i++) {
        streams[i % 2] = streams[i % 2] ? streams[i % 2] : new_stream();
        STEP(launch_tagged(kernel, streams[i % 2], i, 3));
    }
    STEP(warm_in_background());
    STEP(launch_tagged(kernel, NULL, 7, 2));
    begin_capture();
    STEP(launch_tagged(kernel, NULL, 8, 3));
    replay_capture();
    destroy_graphs();
    use_stored_values();
    use_a_variable();
    finish();
    return 8;
}

static size_t use_a_shared_module(int unused) {
    (void)unused;
    static const char source[] =
        "extern __constant__ int w[]; __constant__ int bias = 100; __device__ int total;\n"
        "__device__ int f() { const int *b = &bias; asm(\"\" : \"+l\"(b));\n"
        "  return __isGlobal(b) + *b + w[total]; }\n"
        "__device__ int (*chosen)() = f; __global__ void k(int *o) { *o = chosen(); }";
    void *address = NULL;
    STEP(cj_engine_create(&engine, CJ_ENGINE(.cache_dir = folder)));
    STEP(cj_program_create(&program, engine,
                           CJ_PROGRAM(.source = source, .options = quick_options())));
    STEP(cj_program_kernel(program, "k", &kernel));
    STEP(cj_program_set(program, BINDINGS(CJ_VALUE("w", 1))));
    for (int i = 0; i < 2; i++) {
        STEP(cj_program_set_part(program, &CJ_VALUE("w", i), 0));
        STEP(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL),
                                         .stream = i ? CJ_STREAM_PER_THREAD : NULL)));
    }
    STEP(cj_program_get(program, "chosen", &address, sizeof address));
    STEP(cj_program_set(program, BINDINGS(CJ_VALUE("chosen", address))));
    finish();
    run_queued_work();
    return 0;
}

static size_t use_batches_and_a_node(int checked) {
    static const int long_table[2000];
    cj_node *node = NULL;
    CUgraph graph = NULL;
    STEP(cj_engine_create(&engine, CJ_ENGINE(.cache_dir = folder)));
    STEP(cj_program_create(&program, engine,
                           CJ_PROGRAM(.source = two_tables, .options = quick_options(),
                                      .home = CJ_HOME_GLOBAL, .checked = checked)));
    STEP(cj_program_kernel(program, "k", &kernel));
    STEP(cj_program_set(program, BINDINGS(CJ_ARRAY("b", long_table, COUNT(long_table)))));
    cj_launch_desc desc = *CJ_LAUNCH(ONE_THREAD, CJ_ARGS(0, NULL), CJ_CONSTS(CJ_VALUE("a", 6)));
    STEP(cj_launch_batch(kernel, (const cj_launch_desc[]){desc, desc}, 2));
    begin_capture();
    STEP(cj_launch_batch(kernel, &desc, 1));
    desc.node = &node;
    STEP(cj_launch(kernel, &desc));
    CUgraphExec exec = end_capture_keeping(NULL, &graph);
    for (int i = 0; i < 3; i++) {
        STEP(cj_node_update(node, exec, &desc));
        CU(cuGraphLaunch, exec, NULL);
    }
    STEP(cj_sync(engine, NULL));
    CU(cuGraphExecDestroy, exec);
    CU(cuGraphDestroy, graph);
    cj_node_destroy(node);
    finish();
    return 0;
}

static void sweep(fault_kind kind, size_t (*scenario)(int), int way) {
    char source[256];
    snprintf(source, sizeof source, "__device__ int total;\n%s", two_tables);
    scratch_file("tables.h", source);
    snprintf(folder, sizeof folder, "%s", scratch_path(""));
    intercept_nvrtc();
    enter_primary_context();
    fake->fails = driver_fails;
    fake->failure = CUDA_ERROR_UNKNOWN;
    swept = kind;
    size_t launches = scenario(way);
    long call = 0;
    do {
        failed = NULL;
        calls_left = ++call;
        launches += scenario(way);
        ck_assert_msg(fake->modules + fake->buffers + fake->events == 0,
                      "a leak after call %ld, %s", call, failed);
    } while (failed);
    ck_assert_int_gt(call, 5);
    if (scenario != use_a_shared_module && scenario != use_batches_and_a_node)
        expect_tagged(launches);
}

START_TEST(any_call_of_a_compile_may_fail) {
    sweep((const fault_kind[]){FAULT_ALLOCATION, FAULT_FILE, FAULT_NVRTC}[_i], compile_and_launch,
          0);
}
END_TEST

START_TEST(any_call_around_the_isolated_compiler_may_fail) {
    sweep(_i ? FAULT_FILE : FAULT_ALLOCATION, compile_in_isolation, 0);
}
END_TEST

START_TEST(any_allocation_may_fail) {
    sweep(FAULT_ALLOCATION, use_everything, _i);
}
END_TEST

START_TEST(any_driver_call_may_fail) {
    sweep(FAULT_DRIVER, use_everything, _i);
}
END_TEST

START_TEST(any_call_around_a_shared_module_may_fail) {
    sweep(_i ? FAULT_DRIVER : FAULT_ALLOCATION, use_a_shared_module, 0);
}
END_TEST

START_TEST(any_call_around_batches_and_nodes_may_fail) {
    sweep(_i % 2 ? FAULT_DRIVER : FAULT_ALLOCATION, use_batches_and_a_node, _i / 2);
}
END_TEST

START_TEST(any_read_of_the_cache_may_fail) {
    sweep(FAULT_FILE, use_everything, 0);
}
END_TEST

const test_entry compile_fault_tests[] = {{&any_call_of_a_compile_may_fail, 3}, {0}};

const test_entry fault_tests[] = {
    {&any_call_around_the_isolated_compiler_may_fail, 2},
    {&any_allocation_may_fail, 4},
    {&any_driver_call_may_fail, 4},
    {&any_read_of_the_cache_may_fail, 1},
    {&any_call_around_a_shared_module_may_fail, 2},
    {&any_call_around_batches_and_nodes_may_fail, 4},
    {0},
};
