/* Values, types and shapes, in every home. */
#include <math.h>

#include "gpu.h"

static const char fir_source[] = {
#include "kernels_src/fir.inc"
};

START_TEST(fir_matches_the_cpu_at_every_length) {
    enum { N = 1000, MOST_TAPS = 5000 };
    static float samples[N + MOST_TAPS];
    static float taps[MOST_TAPS];
    static float result[N];
    for (int i = 0; i < N + MOST_TAPS; i++)
        samples[i] = sinf((float)i);
    const float *const in = on_device(samples, sizeof samples);
    make_program(fir_source, all_homes[_i]);
    cj_kernel *fir = NULL;
    OK(cj_program_kernel(program, "fir", &fir));
    static const int lengths[] = {0, 1, 3, 127, 3, 1000, MOST_TAPS};
    for (size_t round = 0; round < COUNT(lengths); round++) {
        for (int i = 0; i < lengths[round]; i++)
            taps[i] = cosf((float)(i * 7 + (int)round));
        float *const out = on_device(NULL, sizeof result);
        OK(cj_launch(fir, CJ_LAUNCH(.grid = CJ_DIM(4), .block = CJ_DIM(256), CJ_ARGS(out, in, N),
                                    CJ_CONSTS(CJ_ARRAY("taps", taps, lengths[round])))));
        OK(cj_download(engine, result, out, sizeof result, NULL));
        int wrong = 0;
        for (int t = 0; t < N; t++) {
            float sum = 0;
            for (int i = 0; i < lengths[round]; i++)
                sum = fmaf(taps[i], samples[t + i], sum);
            wrong += result[t] != sum;
        }
        ck_assert_int_eq(wrong, 0);
    }
}
END_TEST

START_TEST(every_built_in_type_arrives) {
    cj_kernel *const kernel = make_kernel(
        "#define EACH(X) X(bool, b) X(char, c) X(unsigned char, uc) X(short, s) X(unsigned short, "
        "us) X(int, i) \\\n"
        "  X(unsigned, u) X(long, l) X(unsigned long long, ull) X(float, f) X(double, d)\n"
        "#define DECLARE(T, name) extern __constant__ T name[];\nEACH(DECLARE)\n"
        "#define LAST(T, name) *o++ = name[CJ_LEN(name) - threadIdx.x - 1];\n"
        "__global__ void k(double *o) { EACH(LAST) }",
        all_homes[_i]);
#define THREE(name, type, last) CJ_ARRAY(name, ((const type[]){0, 0, last}), 3)
    const double expected[] = {1, 100, 200, -300, 60000, -70000, 4e9, -5e12, 0x1p63, 0.5, 1e300};
    double result[COUNT(expected)];
    run_into(kernel, result, sizeof result,
             BINDINGS(THREE("b", bool, true), THREE("c", char, 100),
                      THREE("uc", unsigned char, 200), THREE("s", short, -300),
                      THREE("us", unsigned short, 60000), THREE("i", int, -70000),
                      THREE("u", unsigned, 4000000000U), THREE("l", long, -5000000000000L),
                      THREE("ull", unsigned long long, 1ULL << 63), THREE("f", float, 0.5F),
                      THREE("d", double, 1e300)));
    for (size_t i = 0; i < COUNT(expected); i++)
        ck_assert_double_eq(result[i], expected[i]);
}
END_TEST

START_TEST(three_hundred_arrays_arrive) {
    enum { ARRAYS = 300 };
    static char source[ARRAYS * 96];
    static char names[ARRAYS][8];
    static int values[ARRAYS + 3];
    static cj_binding bindings[ARRAYS];
    size_t used = 0;
    for (int i = 0; i < ARRAYS; i++) {
        snprintf(names[i], sizeof *names, "t%d", i);
        used += (size_t)snprintf(source + used, sizeof source - used,
                                 "extern __constant__ int t%d[];\n", i);
        bindings[i] = CJ_ARRAY(names[i], values + i, 1 + i % 3);
    }
    used += (size_t)snprintf(source + used, sizeof source - used, "__global__ void k(int *o) {\n");
    for (int i = 0; i < ARRAYS; i++)
        used += (size_t)snprintf(source + used, sizeof source - used,
                                 "*o++ = t%d[CJ_LEN(t%d) - 1];\n", i, i);
    snprintf(source + used, sizeof source - used, "}");
    for (int i = 0; i < ARRAYS + 3; i++)
        values[i] = 5 * i;
    int result[ARRAYS];
    run_into(make_kernel(source, all_homes[_i]), result, sizeof result, bindings, ARRAYS);
    for (int i = 0; i < ARRAYS; i++)
        ck_assert_int_eq(result[i], values[i + i % 3]);
}
END_TEST

START_TEST(fixed_constants_hold_their_value_or_initialiser) {
    typedef struct {
        float density;
        int id;
    } material;
    cj_kernel *const kernel =
        make_kernel("struct Material { float density; int id; };\n__constant__ Material "
                    "steel;\n__constant__ int g[3] = {1, 2};\n"
                    "__global__ void k(int *o) { *o++ = steel.density * steel.id; for (int i = 0; "
                    "i < CJ_LEN(g); i++) o[i] = g[i]; }",
                    all_homes[_i]);
    const material steel = {7.5F, 2};
    const int g[] = {7, 8, 9};
    EXPECT_INTS(kernel, (0, 1, 2, 0), NULL, 0);
    EXPECT_INTS(kernel, (15, 7, 8, 9), BINDINGS(CJ_VALUE("steel", steel), CJ_ARRAY("g", g, 3)));
    EXPECT_INTS(kernel, (15, 7, 2, 0), BINDINGS(CJ_VALUE("steel", steel), CJ_ARRAY("g", g, 1)));
    OK(cj_program_set(program, BINDINGS(CJ_ARRAY("g", g + 1, 2))));
    EXPECT_INTS(kernel, (0, 8, 9, 0), NULL, 0);
}
END_TEST

START_TEST(lengths_follow_namespaces_and_size_shared_memory) {
    cj_kernel *const kernel =
        make_kernel("extern __constant__ int w[], none[], idle[];\nnamespace geo { extern "
                    "__constant__ int w[];\n"
                    "__device__ int last() { return w[CJ_LEN(w) - 1]; } }\n"
                    "__global__ void k(int *o) { __shared__ int s[CJ_LEN(w)]; o[0] = sizeof s; "
                    "o[1] = geo::last(); o[2] = CJ_LEN(none);\n"
                    "  o[3] = 0; for (int i = 0; i < threadIdx.x; i++) o[3] += none[i]; }",
                    all_homes[_i]);
    const int values[] = {10, 20, 30, 40, 50};
    EXPECT_INTS(kernel, (8, 50, 0, 0),
                BINDINGS(CJ_ARRAY("w", values, 2), CJ_ARRAY("geo::w", values, 5),
                         CJ_ARRAY("none", NULL, 0), CJ_ARRAY("idle", values, 4)));
}
END_TEST

START_TEST(more_than_the_bank_holds_runs_on_auto) {
    static double b[8191];
    static int d[7000];
    b[8190] = 300;
    d[6999] = 4000;
    cj_kernel *const kernel =
        make_kernel("extern __constant__ char a[], c[]; extern __constant__ double b[]; extern "
                    "__constant__ int d[];\n"
                    "#define LAST(t) t[CJ_LEN(t) - 1 - threadIdx.x]\n__global__ void k(int *o) { "
                    "*o = LAST(a) + LAST(b) + LAST(c) + LAST(d); }",
                    CJ_HOME_AUTO);
    EXPECT_INTS(kernel, (4321),
                BINDINGS(CJ_ARRAY("a", "\1", 1), CJ_ARRAY("b", b, COUNT(b)),
                         CJ_ARRAY("c", "......\24", 7), CJ_ARRAY("d", d, COUNT(d))));
}
END_TEST

START_TEST(both_assemblers_keep_the_maths_library_and_device_tables) {
    if (_i == 2)
        setenv("CONSTJIT_LIBNVJITLINK", "/nonexistent", 1);
    cj_kernel *const kernel = make_kernel(
        "extern __constant__ double x[]; __device__ const int table[2] = {3, 4};\n"
        "__device__ __noinline__ int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }\n"
        "static __global__ void k(int *o) { o[0] = 1e6 * sin(x[0]); o[1] = fib(x[1]); o[2] = "
        "table[threadIdx.x + 1];\n"
        "  if (threadIdx.x) printf(\"%d\", *o); }",
        _i == 0 ? CJ_HOME_BANK : CJ_HOME_PARAMS);
    const double x[] = {1e15, 10};
    EXPECT_INTS(kernel, ((int)(1e6 * sin(x[0])), 55, 4), BINDINGS(CJ_ARRAY("x", x, 2)));
}
END_TEST

START_TEST(dimensions_and_shared_memory_reach_the_kernel) {
    cj_kernel *const kernel = make_kernel(
        "__global__ void k(unsigned *o) { o[0] = gridDim.y * 100 + gridDim.z * 10 + blockDim.z;\n"
        "  asm(\"mov.u32 %0, %%dynamic_smem_size;\" : \"=r\"(o[1])); }",
        CJ_HOME_AUTO);
    unsigned result[2];
    unsigned *const out = on_device(NULL, sizeof result);
    FAILS(cj_launch(kernel, CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(64, 32), CJ_ARGS(out))),
          CJ_ERROR_CUDA, "allows 1024 threads", "2048");
    OK(cj_launch(kernel, CJ_LAUNCH(.grid = CJ_DIM(1, 2, 3), .block = CJ_DIM(1, 1, 4),
                                   .shared_bytes = 512, CJ_ARGS(out))));
    OK(cj_download(engine, result, out, sizeof result, NULL));
    ck_assert(result[0] == 234 && result[1] == 512);
}
END_TEST

const test_entry result_tests[] = {
    {&fir_matches_the_cpu_at_every_length, COUNT(all_homes)},
    {&every_built_in_type_arrives, COUNT(all_homes)},
    {&three_hundred_arrays_arrive, COUNT(all_homes)},
    {&fixed_constants_hold_their_value_or_initialiser, COUNT(all_homes)},
    {&lengths_follow_namespaces_and_size_shared_memory, COUNT(all_homes)},
    {&more_than_the_bank_holds_runs_on_auto, 1},
    {&both_assemblers_keep_the_maths_library_and_device_tables, COUNT(all_homes)},
    {&dimensions_and_shared_memory_reach_the_kernel, 1},
    {0},
};
