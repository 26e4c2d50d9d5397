/* Functions' addresses that outlive a launch. */
#include "gpu.h"

static const char shapes[] =
    "extern __constant__ int w[]; __constant__ int bias = 100; __device__ int calls;\n"
    "struct base { __device__ virtual int f() const = 0; };\n"
    "struct sum : base { __device__ int f() const override { int s = bias; calls++;\n"
    "  for (int i = 0; i < CJ_LEN(w); i++) s += w[i]; return s; } };\n"
    "struct last : base { __device__ int f() const override { return w[CJ_LEN(w) - 1]; } };\n"
    "__device__ base *made[2];\n"
    "__global__ void make(int *) { made[0] = new sum; made[1] = new last; }\n"
    "__global__ void k(int *o) { o[0] = made[0]->f(); o[1] = made[1]->f(); }\n"
    "__global__ void plain(int *o) { *o = calls + w[0]; }\n";

static const int w[] = {1, 2, 3, 4, 5, 6, 7, 8};

static void run_alone(const char *name) {
    OK(cj_launch(kernel_named(name), CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL))));
}

START_TEST(an_object_works_across_kernels_lengths_and_evictions) {
    open_engine(CJ_ENGINE(.max_variants = 1, .log = keep_log));
    cj_kernel *const use = make_sized_kernel(shapes, (cj_sizing)_i);
    run_alone("make");
    for (int n = 1; n <= 3; n++) {
        const int sum = n * (n + 1) / 2;
        EXPECT_INTS(use, (100 + sum, n), BINDINGS(CJ_ARRAY("w", w, n)));
        EXPECT_INTS(use, (sum - n, n), BINDINGS(CJ_ARRAY("w", w, n), CJ_VALUE("bias", -n)));
        EXPECT_INTS(kernel_named("plain"), (2 * n + 1), BINDINGS(CJ_ARRAY("w", w, n)));
    }
    OK(cj_program_set(program, BINDINGS(CJ_ARRAY("w", w, 8))));
    EXPECT_INTS(use, (136, 8), NULL, 0);
    ck_assert_str_eq(logged, "");
}
END_TEST

START_TEST(the_host_passes_back_an_address_that_it_has_read) {
    cj_kernel *const kernel = make_kernel(
        "typedef int (*function)(int); extern __constant__ int w[];\n"
        "static __device__ int twice(int i) { return 2 * w[i]; }\n"
        "namespace { __device__ int negated(int i) { return -w[i]; } }\n"
        "__device__ function listed[] = {twice, negated}; __constant__ function chosen = twice;\n"
        "__global__ void k(int *o) { o[0] = chosen(1); o[1] = listed[0](2); }",
        all_homes[_i]);
    void *listed[2];
    OK(cj_program_get(program, "listed", listed, sizeof listed));
    EXPECT_INTS(kernel, (-2, 6), BINDINGS(CJ_ARRAY("w", w, 3), CJ_VALUE("chosen", listed[1])));
    OK(cj_program_set_part(program, &CJ_VALUE("listed", listed[1]), 0));
    EXPECT_INTS(kernel, (4, -3), BINDINGS(CJ_ARRAY("w", w, 4)));
}
END_TEST

START_TEST(instances_of_templates_share_the_module) {
    make_program("struct base { __device__ virtual int f() const = 0; }; __device__ base *made;\n"
                 "template <int N> struct of : base { __device__ int f() const { return N; } };\n"
                 "template <int N> __global__ void make(int *) { made = new of<N>; }\n"
                 "template <class T> __global__ void use(T *o) { *o = made->f(); }",
                 CJ_HOME_AUTO);
    cj_kernel *const use = kernel_named("use<int>");
    (void)kernel_named("make<4>");
    run_alone("make<3>");
    EXPECT_INTS(use, (3), NULL, 0);
    run_alone("make<4>");
    EXPECT_INTS(use, (4), NULL, 0);
}
END_TEST

enum { STREAMS = 8, LAUNCHES = 400 };

static cj_kernel *racer;
static int *results;
static bool with_graphs;

static void race(int index) {
    enter_primary_context();
    CUstream stream = new_stream();
    CUgraphExec graph = NULL;
    for (int i = 0; i < LAUNCHES; i++) {
        const int tag = index * LAUNCHES + i;
        const int values[] = {tag, tag, tag};
        if (with_graphs && i % 50 == 0)
            CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
        OK(cj_launch(racer, CJ_LAUNCH(ONE_THREAD, .stream = stream, CJ_ARGS(results + tag),
                                      .consts = ((const cj_binding[]){
                                          CJ_ARRAY("w", values, 1 + i % 3), CJ_VALUE("bias", tag)}),
                                      .const_count = (size_t)(1 + i % 2))));
        if (with_graphs && i % 50 == 0)
            graph = end_capture(stream);
        if (graph)
            CU(cuGraphLaunch, graph, stream);
    }
    CU(cuStreamSynchronize, stream);
}

/* In the second, the tables must stay in the module's one bank. */
START_TEST(each_launch_sees_its_own_values) {
    char source[1024];
    snprintf(source, sizeof source,
             "extern __constant__ int w[]; __constant__ int bias = 7;\n"
             "__device__ int f() { const int *p = w, *b = &bias; __nanosleep(20000);\n"
             "  asm volatile(\"\" : \"+l\"(p), \"+l\"(b) : : \"memory\");\n"
             "  return p[CJ_LEN(w) - 1] * CJ_LEN(w) + *b %s; }\n"
             "__device__ int (*chosen)() = f; __global__ void k(int *o) { *o = chosen(); }",
             _i ? "+ __isGlobal(p) + __isGlobal(b)" : "");
    racer = make_sized_kernel(source, CJ_SIZING_ANY);
    with_graphs = _i == 0 && !under_memcheck();
    int seen[STREAMS * LAUNCHES];
    results = on_device(NULL, sizeof seen);
    run_threads(STREAMS, race);
    OK(cj_download(engine, seen, results, sizeof seen, NULL));
    size_t wrong = 0;
    for (int tag = 0; tag < STREAMS * LAUNCHES; tag++)
        wrong += seen[tag] != tag * (1 + tag % LAUNCHES % 3) + (tag % 2 ? tag : 7);
    ck_assert_uint_eq(wrong, 0);
}
END_TEST

START_TEST(a_kernel_that_calls_only_its_own_functions_needs_only_their_tables) {
    cj_kernel *const kernel = make_kernel(
        "extern __constant__ int a[], b[]; typedef int (*function)();\n"
        "__device__ int of_a() { return CJ_LEN(a); } __device__ int of_b() { return CJ_LEN(b); }\n"
        "__global__ void k(int *o) { function f = of_a; asm(\"\" : \"+l\"(f)); *o = f(); }\n"
        "__global__ void other(int *o) { function f = of_b; asm(\"\" : \"+l\"(f)); *o = f(); }",
        CJ_HOME_AUTO);
    EXPECT_INTS(kernel, (3), BINDINGS(CJ_ARRAY("a", w, 3)));
    EXPECT_INTS(kernel_named("other"), (5), BINDINGS(CJ_ARRAY("b", w, 5)));
}
END_TEST

START_TEST(a_kernel_runs_without_a_length_that_only_another_depends_on) {
    cj_kernel *const kernel = make_kernel(
        "extern __constant__ int a[], b[]; typedef int (*function)();\n"
        "__device__ int of_a() { return CJ_LEN(a); }\n"
        "__device__ int of_b() { int copy[CJ_LEN(b)]; return sizeof copy; }\n"
        "__global__ void k(int *o) { function f = of_a; asm(\"\" : \"+l\"(f)); *o = f(); }\n"
        "__global__ void other(int *o) { function f = of_b; asm(\"\" : \"+l\"(f)); *o = f(); }",
        CJ_HOME_AUTO);
    EXPECT_INTS(kernel, (3), BINDINGS(CJ_ARRAY("a", w, 3)));
    EXPECT_INTS(kernel_named("other"), (20), BINDINGS(CJ_ARRAY("b", w, 5)));
    EXPECT_INTS(kernel, (4), BINDINGS(CJ_ARRAY("a", w, 4)));
}
END_TEST

const test_entry function_tests[] = {
    {&a_kernel_runs_without_a_length_that_only_another_depends_on, 1},
    {&an_object_works_across_kernels_lengths_and_evictions, 3},
    {&the_host_passes_back_an_address_that_it_has_read, COUNT(all_homes)},
    {&instances_of_templates_share_the_module, 1},
    {&each_launch_sees_its_own_values, 2},
    {&a_kernel_that_calls_only_its_own_functions_needs_only_their_tables, 1},
    {0},
};
