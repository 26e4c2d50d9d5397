/* Constants of every kind, in every home. */
#include <limits.h>
#include <math.h>
#include <pthread.h>

#include "gpu.h"

static unsigned seed = 1;

START_TEST(ragged_tables_change_in_number_and_length) {
    enum { MOST_ROWS = 30, LONGEST = 200 };
    cj_kernel *const kernel = make_kernel(
        "extern __constant__ char bytes[]; extern __constant__ int rows[];\n"
        "__global__ void k(int *o) { int r = blockIdx.x, sum = CJ_ROWS(rows) + CJ_LEN(rows);\n"
        "  for (int i = 0; i < CJ_ROW_LEN(rows, r); i++) sum += (i + 1) * CJ_ROW(rows, r)[i];\n"
        "  o[r] = sum + CJ_ROW(bytes, 1)[CJ_ROW_LEN(bytes, 1) - 1]; }",
        all_homes[_i]);
    static int data[MOST_ROWS * LONGEST];
    int result[MOST_ROWS];
    for (int round = 0; round < 6; round++) {
        const int count = (int[]){1, 2, 7, 16, MOST_ROWS, MOST_ROWS}[round];
        const int *rows[MOST_ROWS];
        size_t lengths[MOST_ROWS];
        int offsets[MOST_ROWS + 1] = {0};
        for (int r = 0; r < count; r++) {
            lengths[r] = r % 5 == 0 ? 0 : (size_t)rand_r(&seed) % (LONGEST + 1);
            rows[r] = lengths[r] ? data + offsets[r] : NULL;
            offsets[r + 1] = offsets[r] + (int)lengths[r];
        }
        for (size_t i = 0; i < COUNT(data); i++)
            data[i] = rand_r(&seed) % 100;
        int *const out = on_device(NULL, sizeof result);
        OK(cj_launch(kernel,
                     CJ_LAUNCH(.grid = CJ_DIM(count), .block = CJ_DIM(1), CJ_ARGS(out),
                               CJ_CONSTS(round % 2 ? CJ_RAGGED("rows", rows, lengths, count)
                                                   : CJ_RAGGED_FLAT("rows", data, offsets, count),
                                         CJ_RAGGED_FLAT("bytes", "\1\2\3\4\5",
                                                        ((const int[]){0, 2, 5}), 2)))));
        OK(cj_download(engine, result, out, sizeof result, NULL));
        for (int r = 0; r < count; r++) {
            int sum = count + offsets[count] + 5;
            for (int i = offsets[r]; i < offsets[r + 1]; i++)
                sum += (i - offsets[r] + 1) * data[i];
            ck_assert_int_eq(result[r], sum);
        }
    }
}
END_TEST

START_TEST(a_short_value_is_followed_by_the_initialiser_whatever_came_before) {
    static const int nines[6000] = {9, 9, 9, 9, [5999] = 9};
    cj_kernel *const kernel =
        make_kernel("__constant__ int w[6000] = {1, 2, 3};\n"
                    "__global__ void k(int *o) { o[0] = w[0], o[1] = w[2], o[2] = w[5999]; }",
                    all_homes[_i]);
    EXPECT_INTS(kernel, (9, 3, 0), BINDINGS(CJ_ARRAY("w", nines, 1)));
    EXPECT_INTS(kernel, (9, 9, 9), BINDINGS(CJ_ARRAY("w", nines, 6000)));
    EXPECT_INTS(kernel, (9, 9, 0), BINDINGS(CJ_ARRAY("w", nines, 4)));
    EXPECT_INTS(kernel, (9, 3, 0), BINDINGS(CJ_ARRAY("w", nines, 2)));
    EXPECT_INTS(kernel, (1, 3, 0), BINDINGS(CJ_ARRAY("w", nines, 0)));
}
END_TEST

START_TEST(structs_vectors_halves_rows_and_strings_arrive) {
    typedef struct {
        char tag;
        const int *pointer;
    } link;
    typedef struct {
        _Alignas(16) float v[4];
    } vector;
    cj_kernel *const kernel =
        make_kernel("#include <cuda_fp16.h>\nstruct Link { char tag; const int *pointer; };\n"
                    "extern __constant__ Link links[]; extern __constant__ float4 v[]; extern "
                    "__constant__ __half h[];\n"
                    "extern __constant__ float m[][4]; extern __constant__ char text[]; extern "
                    "__constant__ const float w[];\n"
                    "__global__ void k(int *o) { int i = threadIdx.x + 1; *o++ = links[i].tag + "
                    "links[i].pointer[1]; *o++ = v[i].z;\n"
                    "  *o++ = __half2float(h[i]); *o++ = m[i][2] * CJ_LEN(m); *o++ = text[i] * "
                    "CJ_LEN(text); *o++ = w[1]; }",
                    all_homes[_i]);
    const link links[] = {{0, NULL}, {7, on_device((const int[]){0, 300}, 2 * sizeof(int))}};
    const vector v[] = {{{0}}, {{1, 2, 3, 4}}};
    const uint16_t halves[] = {0, 0x4900}; /* 10 */
    const float m[3][4] = {{0}, {5, 6, 7, 8}};
    EXPECT_INTS(kernel, (307, 3, 10, 21, 'e' * 6, 2),
                BINDINGS(CJ_ARRAY("links", links, 2), CJ_ARRAY("v", v, 2), CJ_ARRAY("h", halves, 2),
                         CJ_ARRAY("m", m, 3), CJ_STRING("text", "hello"),
                         CJ_ARRAY("w", v[1].v, 4)));
}
END_TEST

START_TEST(a_value_set_once_outlasts_kernels_shapes_and_eviction) {
    open_engine(CJ_ENGINE(.max_variants = 1));
    cj_kernel *const a =
        make_kernel("__constant__ int g[2] = {1, 2}; extern __constant__ int w[];\n"
                    "__global__ void k(int *o) { *o = g[0] + g[1] + CJ_LEN(w); } __global__ void "
                    "b(int *o) { *o = g[1] * w[CJ_LEN(w) - 1]; }",
                    all_homes[_i]);
    cj_kernel *b = NULL;
    OK(cj_program_kernel(program, "b", &b));
    OK(cj_program_set_part(program, &CJ_VALUE("g", 100), 1));
    const int w[] = {1, 2, 3, 4, 5, 6, 7, 8};
    EXPECT_INTS(a, (105), BINDINGS(CJ_ARRAY("w", w, 4)));
    EXPECT_INTS(b, (800), BINDINGS(CJ_ARRAY("w", w, 8)));
    EXPECT_INTS(a, (105), BINDINGS(CJ_ARRAY("w", w, 4)));
    OK(cj_program_fill(program, &CJ_VALUE("g", 0)));
    EXPECT_INTS(a, (4), BINDINGS(CJ_ARRAY("w", w, 4)));
}
END_TEST

START_TEST(names_are_those_of_the_source) {
    make_program("namespace geo { extern __constant__ int w[]; static __constant__ int s; "
                 "}\nnamespace { __constant__ int an[2]; }\n"
                 "template <class T, int N> __constant__ T fixed[N]; template <class T> extern "
                 "__constant__ T open[];\n"
                 "template <class T, int N> __global__ void blur(int *o) { *o = N + geo::w[0] + "
                 "geo::s + an[1] + fixed<T, N>[0] + open<T>[CJ_LEN(open<T>) - 1]; }",
                 all_homes[_i]);
    cj_kernel *blur = NULL;
    OK(cj_program_kernel(program, "blur<float, 3>", &blur));
    EXPECT_INTS(blur, (654323),
                BINDINGS(CJ_VALUE("geo::w", 20), CJ_VALUE("geo::s", 300),
                         CJ_ARRAY("an", ((const int[]){0, 4000}), 2),
                         CJ_VALUE("fixed<float,3>", 5e4F),
                         CJ_ARRAY("open<float>", ((const float[]){0, 6e5F}), 2)));
}
END_TEST

START_TEST(scalars_set_template_arguments_and_widths) {
    OK(cj_program_create(
        &program, engine,
        CJ_PROGRAM(.home = all_homes[_i], CJ_SCALARS(CJ_SCALAR("WIDTH", 1), CJ_SCALAR("X", 0.0F)),
                   .source = "extern __constant__ int m[][WIDTH];\n"
                             "template <int N> __global__ void k(int *o) { o[0] = m[1][N - 1] + "
                             "100 * CJ_LEN(m); ((float *)o)[1] = X; }")));
    cj_kernel *kernel = NULL;
    OK(cj_program_kernel(program, "k<WIDTH>", &kernel));
    const int m[] = {1, 2, 3, 4, 5, 6};
    EXPECT_INTS(kernel, (304, INT32_MIN),
                BINDINGS(CJ_ARRAY("m", m, 6), CJ_SCALAR("WIDTH", 2), CJ_SCALAR("X", -0.0F)));
    EXPECT_INTS(kernel, (206, 1),
                BINDINGS(CJ_ARRAY("m", m, 6), CJ_SCALAR("WIDTH", 3), CJ_SCALAR("X", 0x1p-149F)));
    EXPECT_INTS(kernel, (602, 0x7fc00123),
                BINDINGS(CJ_ARRAY("m", m, 6), CJ_SCALAR("X", __builtin_nanf("0x123"))));
    EXPECT_INTS(kernel, (602, 0x7f800000), BINDINGS(CJ_ARRAY("m", m, 6), CJ_SCALAR("X", INFINITY)));
}
END_TEST

START_TEST(one_set_serves_several_programs) {
    cj_values *set = NULL;
    const int data[] = {1, 2, 3};
    OK(cj_values_create(&set, BINDINGS(CJ_ARRAY("a", data, 3),
                                       CJ_RAGGED_FLAT("b", data, ((const int[]){0, 1, 3}), 2))));
    cj_kernel *const kernels[] = {
        make_kernel("extern __constant__ int a[]; __global__ void k(int *o) { *o = a[2]; }",
                    all_homes[_i]),
        make_kernel(
            "extern __constant__ int b[]; __global__ void k(int *o) { *o = *CJ_ROW(b, 1); }",
            all_homes[_i])};
    int result[2];
    int *const out = on_device(NULL, sizeof result);
    for (size_t i = 0; i < 2; i++)
        OK(cj_launch(kernels[i], CJ_LAUNCH(ONE_THREAD, CJ_ARGS(out + i), .values = set)));
    cj_values_destroy(set);
    OK(cj_download(engine, result, out, sizeof result, NULL));
    ck_assert(result[0] == 3 && result[1] == 2);
}
END_TEST

START_TEST(a_prepared_kernel_runs_through_the_driver) {
    cj_kernel *const kernel = make_kernel("extern __constant__ int w[]; __constant__ int g = "
                                          "5;\n__global__ void k(int *o) { *o = w[0] + w[2] + g; }",
                                          CJ_HOME_AUTO);
    int *out = on_device(NULL, sizeof(int));
    cj_prepared *prepared = NULL;
    OK(cj_prepare(kernel, BINDINGS(CJ_ARRAY("w", ((const int[]){10, 0, 300}), 3)), &prepared));
    close_engine();
    void *address = NULL;
    size_t bytes = 0;
    OK(cj_prepared_symbol(prepared, "g", &address, &bytes));
    enter_primary_context();
    int result = 7;
    CU(cuMemcpyHtoD, (CUdeviceptr)address, &result, bytes);
    CU(cuLaunchKernel, cj_prepared_function(prepared), 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&out},
       NULL);
    cj_prepared_destroy(prepared);
    CU(cuMemcpyDtoH, &result, (CUdeviceptr)out, sizeof result);
    ck_assert_int_eq(result, 317);
}
END_TEST

START_TEST(a_sets_name_may_be_a_macro) {
    cj_kernel *const kernel = make_kernel("__constant__ int real = 7;\n#define alias real\n"
                                          "__global__ void k(int *o) { *o = real; }",
                                          all_homes[_i]);
    cj_values *set = NULL;
    int result = 0;
    int *const out = on_device(NULL, sizeof result);
    OK(cj_values_create(&set, BINDINGS(CJ_VALUE("other", 1), CJ_VALUE("alias", 42))));
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(out), .values = set)));
    cj_values_destroy(set);
    OK(cj_download(engine, &result, out, sizeof result, NULL));
    OK(cj_free(engine, out));
    ck_assert_int_eq(result, 42);
}
END_TEST

/* The second stream's first launch is warm, and yet may load a module or allocate a buffer. */
static void *launch_on_two_streams(void *home) {
    open_engine(NULL);
    cj_kernel *const kernel =
        make_kernel("extern __constant__ int w[]; __global__ void k(int *o) { *o = w[0]; }",
                    *(const cj_home *)home);
    int *const out = on_device(NULL, sizeof *out);
    for (int i = 0; i < 4; i++) {
        cj_stream stream = i < 2 ? NULL : CJ_STREAM_PER_THREAD;
        int result = -1;
        OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, .stream = stream, CJ_ARGS(out),
                                       CJ_CONSTS(CJ_VALUE("w", i)))));
        OK(cj_download(engine, &result, out, sizeof result, stream));
        ck_assert_int_eq(result, i);
    }
    OK(cj_free(engine, out));
    return NULL;
}

START_TEST(the_driver_has_room_on_a_stack_of_32_kib) {
    const size_t least = (size_t)PTHREAD_STACK_MIN;
    cj_home home = all_homes[_i];
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    ck_assert_int_eq(pthread_attr_setstacksize(&attributes, least > 32768 ? least : 32768), 0);
    ck_assert_int_eq(pthread_create(&thread, &attributes, launch_on_two_streams, &home), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}
END_TEST

const test_entry constant_tests[] = {
    {&ragged_tables_change_in_number_and_length, COUNT(all_homes)},
    {&a_short_value_is_followed_by_the_initialiser_whatever_came_before, COUNT(all_homes)},
    {&structs_vectors_halves_rows_and_strings_arrive, COUNT(all_homes)},
    {&a_value_set_once_outlasts_kernels_shapes_and_eviction, COUNT(all_homes)},
    {&names_are_those_of_the_source, COUNT(all_homes)},
    {&scalars_set_template_arguments_and_widths, COUNT(all_homes)},
    {&one_set_serves_several_programs, COUNT(all_homes)},
    {&a_prepared_kernel_runs_through_the_driver, 1},
    {&a_sets_name_may_be_a_macro, COUNT(all_homes)},
    {&the_driver_has_room_on_a_stack_of_32_kib, COUNT(all_homes)},
    {0},
};
