/* __device__ variables: one for each program, or an error. */
#include "driver.h"

static cj_status launch_at(cj_kernel *kernel, size_t length) {
    static const int w[16];
    return cj_launch(kernel,
                     CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL), CJ_CONSTS(CJ_ARRAY("w", w, length))));
}

static cj_kernel *with_table(const char *source) {
    char whole[1024];
    snprintf(whole, sizeof whole, "extern __constant__ int w[];\n%s", source);
    open_engine(NULL);
    return make_kernel(whole, CJ_HOME_AUTO);
}

START_TEST(all_variants_and_the_host_share_one_address) {
    cj_kernel *const kernel = with_table("namespace { __device__ int seen[3] = {1, 2, 3}; }\n"
                                         "__global__ void k(int *) { seen[w[0]] += CJ_LEN(w); }");
    OK(launch_at(kernel, 4));
    OK(cj_program_set_part(program, &CJ_VALUE("seen", 9), 1));
    OK(launch_at(kernel, 8));
    OK(cj_program_fill(program, &CJ_VALUE("seen", 7)));
    OK(cj_program_set(program, BINDINGS(CJ_VALUE("seen", 4))));
    int seen[3];
    OK(cj_program_get(program, "seen", seen, sizeof seen));
    ck_assert(seen[0] == 4 && seen[1] == 7 && seen[2] == 7);
    void *address = NULL;
    size_t bytes = 0;
    OK(cj_program_address(program, "seen", &address, &bytes));
    ck_assert_uint_eq(bytes, sizeof seen);
    for (size_t i = 0; i < 2; i++) {
        const fake_bytes *const pointer = &fake->launches[i].params[2];
        ck_assert_mem_eq(pointer->data, &address, sizeof address);
        ck_assert_mem_eq(pointer->pointee, ((const int[]){1, i ? 9 : 2, 3}), sizeof seen);
    }
    ck_assert_int_eq(fake->buffers, 1);
}
END_TEST

START_TEST(variables_are_described_and_checked) {
    cj_kernel *const kernel =
        with_table("__device__ float total; __device__ const int fixed[2] = {1, 2};\n"
                   "__global__ void k(int *) { total += fixed[w[0]]; }");
    cj_symbol_info infos[8];
    size_t count = 0;
    OK(cj_program_symbols(program, infos, COUNT(infos), &count));
    ck_assert_uint_eq(count, 4);
    OK(cj_program_symbol(program, "total", infos));
    ck_assert(infos->role == CJ_ROLE_VARIABLE && infos->bytes == 4);
    FAILS(cj_program_set(program, BINDINGS(CJ_VALUE("total", 1))), CJ_ERROR_MISMATCH, "float");
    FAILS(cj_program_set(program, BINDINGS(CJ_VALUE("fixed", 1))), CJ_ERROR_UNSUPPORTED, "const");
    FAILS(cj_program_set(program, BINDINGS(CJ_VALUE("totl", 1))), CJ_ERROR_NOT_FOUND, "\"total\"?");
    FAILS(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL),
                                      CJ_CONSTS(CJ_VALUE("w", 1), CJ_VALUE("total", 1.0F)))),
          CJ_ERROR_NOT_FOUND, "\"total\" is not declared __constant__", "cj_program_set");
    void *address = NULL;
    FAILS(cj_program_address(program, "w", &address, &count), CJ_ERROR_UNSUPPORTED, "cj_prepare");
}
END_TEST

static const struct {
    const char *source, *error; /* null if it may run at both lengths */
} splits[] = {
    {"__device__ int sums[CJ_LEN(w)]; __global__ void k(int *) { sums[w[0]]++; }",
     "\"sums\" can be written, so a program has only one, but its size depends on the shape: 32 "
     "bytes here and 16 before"},
    {"__device__ int left = CJ_LEN(w); __global__ void k(int *) { left -= w[0]; }",
     "initialiser depends on the shape"},
    {"__global__ void k(int *o) { static int n; if (CJ_LEN(w) > 4) n++; *o = n + w[0]; }",
     "static variable \"n\" cannot keep one value"},
    {"__global__ void k(int *o) { static int last; *o = last + w[0]; last = CJ_LEN(w); }",
     "static variable \"last\" cannot keep one value"},
    {"__global__ void k(int **o) { static int n = CJ_LEN(w); o[w[0]] = &n; }",
     "static variable \"n\" cannot keep one value"},
    {"__global__ void k(int *o) { static bool seen; *o = seen + w[0]; seen = true; }", NULL},
    {"__global__ void k(const int **o) { static const int t[2] = {CJ_LEN(w)}; if (CJ_LEN(w) > 4) "
     "o[w[0]] = t; }",
     NULL},
    {"__global__ void k(int *o) { static const int lo[2] = {1, 2}, hi[2] = {3, 4};\n static const "
     "int *const both[2] = {lo, hi}; *o = both[w[0]][w[1]]; }",
     NULL},
    {"__device__ int x, *p = &x; __global__ void k(int *) { *p += w[0]; }", "\"x\" may be written"},
    {"__device__ const char *name = \"a\"; __global__ void k(int *) { name += w[0]; }",
     "its initialiser holds an address"},
    {"__device__ int sizes[] = {CJ_LEN(w), 2}; __global__ void k(int *o) { *o = sizes[w[0]]; }",
     NULL},
    {"__device__ const char *names[] = {\"a\", \"b\"}; __global__ void k(int *o) { *o = "
     "*names[w[0]]; }",
     NULL},
    {"__device__ const int sizes[] = {CJ_LEN(w), 2}; __global__ void k(const int **o) { *o = sizes "
     "+ w[0]; }",
     NULL},
    {"__device__ const int x = 1, *const p[] = {&x, 0}; __global__ void k(const void **o) { *o = p "
     "+ w[0]; }",
     NULL},
};

START_TEST(state_never_splits_silently) {
    cj_kernel *const kernel = with_table(splits[_i].source);
    const cj_status first = launch_at(kernel, 4);
    const cj_status second = launch_at(kernel, 8);
    if (splits[_i].error)
        FAILS(second, CJ_ERROR_UNSUPPORTED, splits[_i].error);
    else
        ck_assert(first == CJ_OK && second == CJ_OK);
    ck_assert_int_eq(launch_at(kernel, 4), first);
}
END_TEST

START_TEST(the_host_cannot_write_one_of_several_copies) {
    cj_kernel *const kernel =
        with_table("__device__ int sizes[] = {CJ_LEN(w)}; __device__ const char *name = \"a\";\n"
                   "__global__ void k(int *o) { *o = sizes[w[0]] + *name; }");
    OK(launch_at(kernel, 4));
    FAILS(cj_program_set(program, BINDINGS(CJ_VALUE("sizes", 1))), CJ_ERROR_UNSUPPORTED,
          "depends on the shape");
    FAILS(cj_program_set(program, BINDINGS(CJ_VALUE("name", NULL))), CJ_ERROR_UNSUPPORTED,
          "address in its initialiser");
}
END_TEST

START_TEST(read_only_tables_go_with_their_shapes) {
    open_engine(CJ_ENGINE(.max_variants = 2));
    cj_kernel *const kernel =
        make_kernel("extern __constant__ int w[]; __device__ const int t[100] = {CJ_LEN(w), "
                    "2};\n__global__ void k(int *o) { *o = t[w[0]]; }",
                    CJ_HOME_AUTO);
    for (size_t length = 1; length <= 8; length++)
        OK(launch_at(kernel, length));
    ck_assert_int_le(fake->buffers, 3);
    run_queued_work();
    for (size_t i = 0; i < 8; i++)
        ck_assert_int_eq(*ints_of(&fake->launches[i].params[2]), i + 1);
}
END_TEST

static size_t calls_left;

static bool is_last_call(const char *function) {
    (void)function;
    return calls_left > 0 && --calls_left == 0;
}

static cj_status set_all(int value) {
    return cj_program_set(
        program, BINDINGS(CJ_VALUE("x", value), CJ_VALUE("w", value), CJ_VALUE("y", value)));
}

/* Each allocation of the call fails in turn, and then each driver call. */
START_TEST(a_set_that_fails_changes_nothing) {
    with_table("__device__ int x, y; __global__ void k(int *) { x += y++ + w[0]; }");
    OK(set_all(1));
    fake->fails = is_last_call;
    fake->failure = CUDA_ERROR_UNKNOWN;
    size_t which = 0;
    for (cj_status status = CJ_ERROR_CUDA; status != CJ_OK;) {
        which++;
        calls_left = _i ? which : 0;
        fail_allocation(_i ? 0 : which);
        status = set_all(2);
        calls_left = 0;
        fail_allocation(0);
        for (const char *const *name = CJ_STRINGS("x", "y", "w"); *name; name++) {
            int value = 0;
            OK(cj_program_get(program, *name, &value, sizeof value));
            ck_assert_int_eq(value, status == CJ_OK ? 2 : 1);
        }
    }
    ck_assert_uint_gt(which, 3);
}
END_TEST

const test_entry variable_tests[] = {
    {&a_set_that_fails_changes_nothing, 2},
    {&read_only_tables_go_with_their_shapes, 1},
    {&all_variants_and_the_host_share_one_address, 1},
    {&variables_are_described_and_checked, 1},
    {&state_never_splits_silently, COUNT(splits)},
    {&the_host_cannot_write_one_of_several_copies, 1},
    {0},
};
