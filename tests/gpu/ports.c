/* Code from elsewhere: whole files, binaries and links. These need nvcc. */
#include "gpu.h"

static int read_int(const char *name) {
    int value = 0;
    OK(cj_program_get(program, name, &value, sizeof value));
    return value;
}

#define INTS(name, ...) \
    CJ_ARRAY(name, ((const int[]){__VA_ARGS__}), COUNT(((const int[]){__VA_ARGS__})))

/* ---- Whole files ---- */

static const char whole_file[] =
    "#include <cstdint>\n#include <iostream>\n#include <vector>\n"
    "namespace geo { extern __constant__ int w[]; }\n"
    "static __constant__ int gain[2] = {10, 20};\n"
    "namespace { __device__ int runs; }\n"
    "template <class T> __device__ T larger(T a, T b) { return a > b ? a : b; }\n"
    "template <class T> __global__ void k(T *o) {\n"
    "    o[0] = geo::w[CJ_LEN(geo::w) - 1] * gain[1]; o[1] = ++runs;\n"
    "    o[2] = larger(uint64_t(3), size_t(4)); }\n"
    "int main() { std::vector<int> v(3); k<int><<<1, 1>>>(v.data()); std::cout << v[0]; }\n";

START_TEST(a_whole_file_runs_in_every_home) {
    OK(cj_program_create(&program, engine,
                         CJ_PROGRAM(.source = whole_file, .compiler = CJ_COMPILER_NVCC,
                                    .home = all_homes[_i % 4],
                                    .sizing = _i < 4 ? CJ_SIZING_EXACT : CJ_SIZING_ANY)));
    cj_kernel *const kernel = kernel_named("k<int>");
    EXPECT_INTS(kernel, (60, 1, 4), BINDINGS(INTS("geo::w", 1, 2, 3)));
    EXPECT_INTS(kernel, (35, 2, 4), BINDINGS(INTS("geo::w", 1, 5), INTS("gain", 0, 7)));
    ck_assert_int_eq(read_int("runs"), 2);
}
END_TEST

START_TEST(objects_with_virtual_functions_outlive_a_launch_under_nvcc) {
    static const char source[] =
        "#include <new>\nstatic __constant__ int c;\n"
        "struct base { __device__ virtual int f() = 0; };\n"
        "namespace { struct derived : base { __device__ int f() { return c + 1; } }; }\n"
        "static __device__ base *object;\n"
        "__global__ void make(int *o) { object = new derived; *o = 1; }\n"
        "__global__ void use(int *o) { *o = object->f(); }\nint main() {}\n";
    OK(cj_program_create(&program, engine,
                         CJ_PROGRAM(.source = source, .compiler = CJ_COMPILER_NVCC)));
    EXPECT_INTS(kernel_named("make"), (1), NULL, 0);
    EXPECT_INTS(kernel_named("use"), (42), BINDINGS(CJ_VALUE("c", 41)));
}
END_TEST

/* ---- Binaries ---- */

#define TABLES                                                                                     \
    "__constant__ int a[3] = {1, 2, 3}; static __constant__ char odd[3] = {9};\n"                  \
    "namespace geo { __constant__ int b[2]; }\n"                                                   \
    "__global__ void k(int *o) { o[0] = a[0]; o[1] = a[2]; o[2] = geo::b[1]; o[3] = odd[*o & 0]; " \
    "}\n"
#define COUNTER "__device__ int runs = 5; __global__ void count(int *o) { *o = runs += a[1]; }\n"

static const char *const formats[][4] = {{"-cubin"},
                                         {"-fatbin"},
                                         {"-fatbin", "-Xfatbin=-compress-all"},
                                         {"-fatbin", "-arch=compute_75"}};

START_TEST(each_launch_of_a_binary_sees_its_own_values) {
    const char *const path =
        built_by_nvcc("k.bin", _i % 2 ? TABLES COUNTER : TABLES, formats[_i / 2]);
    OK(cj_program_create(&program, engine, CJ_PROGRAM(.path = path)));
    cj_kernel *const kernel = kernel_named("k");
    EXPECT_INTS(kernel, (7, 3, 5, 9), BINDINGS(INTS("a", 7), INTS("geo::b", 4, 5)));
    EXPECT_INTS(kernel, (1, 3, 0, 9), NULL, 0);
    OK(cj_program_fill(program, &CJ_VALUE("geo::b", 6)));
    OK(cj_program_set_part(program, &CJ_VALUE("a", 8), 2));
    EXPECT_INTS(kernel, (1, 8, 6, 4), BINDINGS(CJ_VALUE("odd", (char)4)));
    ck_assert_int_eq(read_int("a"), 1);
    if (_i % 2 == 0)
        return;
    ck_assert_int_eq(read_int("runs"), 5);
    EXPECT_INTS(kernel_named("count"), (15), BINDINGS(INTS("a", 0, 10)));
    EXPECT_INTS(kernel_named("count"), (17), NULL, 0);
    OK(cj_program_set(program, &CJ_VALUE("runs", 100), 1));
    EXPECT_INTS(kernel_named("count"), (102), NULL, 0);
}
END_TEST

enum { THREADS = 4, LAUNCHES = 2000 };
static cj_kernel *shared_kernel;

static void launch_many(int thread) {
    static int results[THREADS][LAUNCHES][4];
    enter_primary_context();
    CUstream own = new_stream();
    int *const out = on_device(NULL, sizeof *results);
    for (int i = 0; i < LAUNCHES; i++)
        OK(cj_launch(shared_kernel, CJ_LAUNCH(ONE_THREAD, .stream = own, CJ_ARGS(out + 4L * i),
                                              CJ_CONSTS(INTS("a", thread, 0, i)))));
    OK(cj_download(engine, results[thread], out, sizeof *results, own));
    for (int i = 0; i < LAUNCHES; i++)
        if (results[thread][i][0] != thread || results[thread][i][1] != i)
            ck_abort_msg("launch %d of thread %d saw another's values", i, thread);
}

START_TEST(threads_do_not_see_each_others_values_in_a_cubin) {
    const char *const path = built_by_nvcc("k.cubin", _i ? TABLES COUNTER : TABLES, formats[0]);
    OK(cj_program_create(&program, engine, CJ_PROGRAM(.path = path)));
    shared_kernel = kernel_named("k");
    run_threads(THREADS, launch_many);
}
END_TEST

/* ---- Links ---- */

static const char library[] = "__constant__ int gain[2] = {2, 3}; __device__ int calls;\n"
                              "static __constant__ int own[2] = {100, 200};\n"
                              "extern __constant__ int offset;\n"
                              "__device__ int scale(int x) {\n"
                              "    calls++; return x * gain[1] + own[x & 1] + offset; }\n";
static const char caller[] =
    "extern __constant__ int w[], gain[2]; extern __device__ int calls;\n"
    "__constant__ int offset = 1000;\n__device__ int scale(int);\n"
    "__global__ void k(int *o) { o[0] = scale(w[CJ_LEN(w) - 1]); o[1] = CJ_LEN(w); }\n"
    "__global__ void other(int *o) { *o = scale(2); }\n";

static const char *const kinds[][4] = {{"-dc"},
                                       {"-rdc=true", "-ptx"},
                                       {"-rdc=true", "-cubin"},
                                       {"-rdc=true", "-fatbin"},
                                       {"-rdc=true", "-lib"},
                                       {"-dc", "-dlto"}};

START_TEST(linked_code_shares_constants_and_variables_with_the_source) {
    const char *const path = built_by_nvcc("lib.a", library, kinds[_i / 2]);
    OK(cj_program_create(&program, engine,
                         CJ_PROGRAM(.source = caller, CJ_LINKS({.name = path}),
                                    .compiler = _i % 2 ? CJ_COMPILER_NVCC : CJ_COMPILER_NVRTC,
                                    .sizing = _i % 4 < 2 ? CJ_SIZING_EXACT : CJ_SIZING_ADAPTIVE)));
    cj_kernel *const kernel = kernel_named("k");
    ck_assert_int_eq(read_int("gain"), 2);
    EXPECT_INTS(kernel, (1215, 2), BINDINGS(INTS("w", 4, 5)));
    EXPECT_INTS(kernel, (167, 3),
                BINDINGS(INTS("w", 4, 5, 6), INTS("gain", 0, 10), CJ_VALUE("offset", 7)));
    EXPECT_INTS(kernel_named("other"), (1106), NULL, 0);
    OK(cj_program_set(program, &CJ_VALUE("offset", 0), 1));
    EXPECT_INTS(kernel_named("other"), (106), NULL, 0);
    ck_assert_int_eq(read_int("calls"), 4);
}
END_TEST

START_TEST(a_library_with_no_state_takes_ragged_tables_of_any_length) {
    const char *const path =
        built_by_nvcc("lib.o", "__device__ int twice(int x) { return 2 * x; }", kinds[0]);
    OK(cj_program_create(
        &program, engine,
        CJ_PROGRAM(CJ_LINKS({.name = path}), .sizing = _i ? CJ_SIZING_ANY : CJ_SIZING_EXACT,
                   .source = "extern __constant__ int w[]; __device__ int twice(int);\n"
                             "__global__ void k(int *o) { o[0] = twice(*CJ_ROW(w, 1)); o[1] = "
                             "CJ_ROWS(w); }")));
    static const int w[20000] = {1, 2, 3};
    EXPECT_INTS(kernel_named("k"), (6, 2), BINDINGS(CJ_RAGGED_FLAT("w", w, ((int[]){0, 2, 3}), 2)));
    EXPECT_INTS(kernel_named("k"), (4, 3),
                BINDINGS(CJ_RAGGED_FLAT("w", w, ((int[]){0, 1, 3, 9000}), 3)));
    FAILS(cj_launch(kernel_named("k"),
                    CJ_LAUNCH(ONE_THREAD, CJ_ARGS((int *)NULL),
                              CJ_CONSTS(CJ_RAGGED_FLAT("w", w, ((int[]){0, 1, 20000}), 2)))),
          CJ_ERROR_LIMIT, "\"w\"", "LTO-IR");
}
END_TEST

START_TEST(a_kernel_launches_a_kernel) {
    OK(cj_program_create(&program, engine,
                         CJ_PROGRAM(CJ_LINKS({.name = device_runtime()}),
                                    .compiler = _i ? CJ_COMPILER_NVCC : CJ_COMPILER_NVRTC,
                                    .source =
                                        "extern __constant__ int w[];\n"
                                        "__global__ void child(int *o) { o[threadIdx.x] = "
                                        "w[threadIdx.x] * CJ_LEN(w); }\n"
                                        "__global__ void k(int *o) { child<<<1, 2>>>(o); }")));
    EXPECT_INTS(kernel_named("k"), (10, 12), BINDINGS(INTS("w", 5, 6)));
    EXPECT_INTS(kernel_named("k"), (3, 6), BINDINGS(INTS("w", 1, 2, 3)));
}
END_TEST

const test_entry port_tests[] = {
    {&a_whole_file_runs_in_every_home, COUNT(all_homes) + 1},
    {&objects_with_virtual_functions_outlive_a_launch_under_nvcc, 1},
    {&each_launch_of_a_binary_sees_its_own_values, 2 * COUNT(formats)},
    {&threads_do_not_see_each_others_values_in_a_cubin, 2},
    {0},
};

const test_entry link_tests[] = {
    {&linked_code_shares_constants_and_variables_with_the_source, 2 * COUNT(kinds)},
    {&a_library_with_no_state_takes_ragged_tables_of_any_length, 2},
    {&a_kernel_launches_a_kernel, 2},
    {0},
};
