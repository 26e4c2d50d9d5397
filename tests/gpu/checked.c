/* Checked programs report each read out of bounds, and no other. */
#include "gpu.h"

/* Each case is line 3. w is 1 to 6, `none` is empty, and the rows are {1, 2}, {} and {3, 4, 5}. */
static const char frame[] =
    "extern __constant__ int w[], none[], rows[]; __constant__ int fixed[4] = {1, 2, 3, 4}; "
    "struct S { int a[2]; }; __constant__ S one = {{7, 8}};\n"
    "#define FAR __device__ __noinline__ int\n"
    "%s __global__ void k(int *out, int n) { int s = 0; %s; *out = s; }";

#define AT "FAR at(const int *p, int i) { return p[i]; }"

static const struct {
    const char *functions, *body;
    int good, result, bad;
    const char *report;
} cases[] = {
    {"", "s = w[n]", 5, 6, 6, "w[6], but it has 6 elements"},
    {"", "s = w[n]", 0, 1, -1, "w[-1], but it has 6 elements"},
    {"", "s = w[n]", 0, 1, 1 << 30, "w[1073741824], but"},
    {"", "s = fixed[n]", 3, 4, 4, "fixed[4], but it has 4 elements"},
    {"", "s = one.a[n]", 1, 8, 2, "one[1], but it has 1 element"},
    {"", "if (n) s = none[n - 1]", 0, 0, 1, "none[0], but it has 0 elements"},
    {"", "if (n) s = w[40]", 0, 0, 1, "w[40], but it has 6 elements"},
    {"", "for (int i = 0; i < n; i++) s += w[i]", 6, 21, 9, "w[6], but it has 6 elements"},
    {"", "for (const int *p = w; p != w + n;) s += *p++", 6, 21, 7, "w[6], but"},
    {"", "for (const int *p = w + 5; n--;) s += *p--", 6, 21, 7, "w[-1], but"},
    {"", "const int *p = w + n; s = p[1] + 10 * p[-1] + 100 * p[2]", 3, 635, 4, "w[6], but"},
    {"", "const int *p = w + n; s = p[1] + 10 * p[-1] + 100 * p[2]", 1, 413, 0, "w[-1], but"},
    {"", "s = (n & 1 ? w : fixed)[n]", 5, 6, 4, "fixed[4], but"},
    {"", "int4 v = ((const int4 *)w)[n]; s = v.x + v.z + v.w", 0, 8, 1, "w[6], but"},
    {"", "s = ((const char *)w)[n]", 20, 6, 24, "w[6], but"},
    {"", "s = CJ_ROW(rows, 0)[n]", 1, 2, 2, "CJ_ROW(rows, 0)[2], but that row has 2 elements"},
    {"", "s = CJ_ROW(rows, 2)[n]", 0, 3, -1, "CJ_ROW(rows, 2)[-1], but that row has 3"},
    {"", "s = CJ_ROW(rows, n)[0]", 2, 3, 1, "CJ_ROW(rows, 1)[0], but that row has 0"},
    {"", "s = CJ_ROW_LEN(rows, n)", 2, 3, 3, "row 3 of rows, but it has 3 rows"},
    {"", "s = CJ_ROW(rows, n)[0]", 0, 1, -1, "row -1 of rows"},
    {"", "s = rows[n]", 4, 5, 5, "rows[5], but it has 5 elements"},
    {"FAR get(int i) { return w[i]; }", "s = get(n)", 5, 6, 6, "w[6], but"},
    {AT, "s = at(w + 2, n) + at(out, 0) * (n > 99)", -2, 1, -3, "w[-1], but"},
    {AT, "s = at(fixed, 0) + at(CJ_ROW(rows, 0), n)", 1, 3, 2, "CJ_ROW(rows, 0)[2], but"},
    {"FAR sum(const int *p, int m) { return m ? *p + 2 * sum(p + 1, m - 1) : 0; }",
     "s = sum(fixed + 2, n)", 2, 11, 3, "fixed[4], but"},
    {"", "const int *p = CJ_ROW(rows, n > 0) + n; s = fixed[p - rows + 2 * n]", 0, 1, 2,
     "fixed[8]"},
    /* The compiler would like to widen or hoist these. */
    {"", "const int4 &v = ((const int4 *)w)[1]; s = v.x + v.y + w[n]", 0, 12, 6, "w[6], but"},
    {"", "s = n < CJ_LEN(w) + (n == 99) * 99 ? w[n] : -1", 6, -1, 99, "w[99], but"},
    {"", "s = CJ_LEN(none) > 0 ? none[0] : w[n]", 0, 1, 6, "w[6], but"},
    {"", "for (int i = 0; i < n; i++) s += none[0] * i + out[i + 1]", 0, 0, 1, "none[0], but"},
    {"", "for (int i = 0; i < 8; i++) s += i < n ? w[i] : 0", 6, 21, 7, "w[6], but"},
    {"", "s = n > 0 ? fixed[n - 1] : 0", 0, 0, 5, "fixed[4], but"},
    {"",
     "const int *p = CJ_ROW(rows, n / 100), *e = CJ_ROW(rows, n / 100 + 1); "
     "while (p != e && *p < n) p++; s = p == e ? p[-1] : w[n - 1]",
     9, 2, 0, "w[-1], but"},
    {"",
     "int h[9]; for (int i = 0; i < 9; i++) h[i] = i * n; "
     "s = h[CJ_ROW(rows, n + 1) - CJ_ROW(rows, n)] + w[3 * n]",
     1, 4, 2, "w[6], but"},
    {"", "s = n > 6 ? w[6] : w[5]", 6, 6, 7, "w[6], but"}};

static cj_kernel *kernel;
static int *out;

static void prepare(const char *functions, const char *body, cj_program_desc desc) {
    static const int w[] = {1, 2, 3, 4, 5, 6};
    static const size_t offsets[] = {0, 2, 2, 5};
    char source[1024];
    snprintf(source, sizeof source, frame, functions, body);
    desc.source = source;
    desc.name = "test.cu";
    desc.checked = 1;
    OK(cj_program_create(&program, engine, &desc));
    OK(cj_program_set(program, BINDINGS(CJ_ARRAY("w", w, 6), CJ_ARRAY("none", w, 0),
                                        CJ_RAGGED_FLAT("rows", w, offsets, 3))));
    kernel = kernel_named("k");
    out = (int *)zeros_on_device(4);
}

static cj_status run(int n, int *result) {
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(out, n))));
    return cj_download(engine, result, out, sizeof *result, NULL);
}

START_TEST(a_read_out_of_bounds_is_reported_once_and_a_right_one_never) {
    const cj_program_desc setups[] = {*CJ_PROGRAM(.sizing = CJ_SIZING_ANY),
                                      *CJ_PROGRAM(.sizing = CJ_SIZING_EXACT),
                                      *CJ_PROGRAM(.options = CJ_STRINGS("-G"))};
    for (size_t i = 0; i < COUNT(setups); i++) {
        int result = 0;
        prepare(cases[_i].functions, cases[_i].body, setups[i]);
        FAILS(run(cases[_i].bad, &result), CJ_ERROR_RANGE, "test.cu:3: kernel \"k\" read ",
              cases[_i].report);
        OK(run(cases[_i].good, &result));
        ck_assert_int_eq(result, cases[_i].result);
    }
}
END_TEST

START_TEST(a_report_names_the_thread_and_counts_the_reads_which_give_zero) {
    prepare("", "s = w[blockIdx.y == 2 && threadIdx.x == 7 ? n : 0]; s += w[n * s]; out += s > 0",
            *CJ_PROGRAM(.sizing = CJ_SIZING_ANY));
    OK(cj_launch(kernel, CJ_LAUNCH(.grid = CJ_DIM(1, 3), .block = CJ_DIM(8), CJ_ARGS(out, -1))));
    FAILS(cj_sync(engine, NULL), CJ_ERROR_RANGE, "w[-1]", "; 24 such reads)");
    prepare("", "if (blockIdx.y == 2 && threadIdx.x == 7) out[1] = 5 + w[n]",
            *CJ_PROGRAM(.sizing = CJ_SIZING_ANY));
    OK(cj_launch(kernel, CJ_LAUNCH(.grid = CJ_DIM(1, 3), .block = CJ_DIM(8), CJ_ARGS(out, 6))));
    FAILS(cj_sync(engine, NULL), CJ_ERROR_RANGE, "(block (0, 2, 0), thread 7)");
    OK(cj_sync(engine, NULL));
    EXPECT_WORDS((unsigned *)out, ((const unsigned[]){0, 5}), 2);
}
END_TEST

START_TEST(a_report_names_the_item_of_a_batch) {
    prepare(AT, "s = at(w, n + blockIdx.x)", *CJ_PROGRAM(.sizing = CJ_SIZING_ANY));
    const cj_launch_desc items[] = {
        *CJ_LAUNCH(.grid = CJ_DIM(3), .block = CJ_DIM(1), CJ_ARGS(out, 3)),
        *CJ_LAUNCH(.grid = CJ_DIM(0), .block = CJ_DIM(1), CJ_ARGS(out, 9)),
        *CJ_LAUNCH(.grid = CJ_DIM(2), .block = CJ_DIM(1), CJ_ARGS(out, 1),
                   CJ_CONSTS(CJ_BYTES("w", noise(1), 8)))};
    OK(cj_launch_batch(kernel, items, COUNT(items)));
    FAILS(cj_sync(engine, NULL), CJ_ERROR_RANGE,
          "w[2], but it has 2 elements (item 2, block 1, thread 0)");
}
END_TEST

START_TEST(each_replay_of_a_graph_is_checked_against_its_own_lengths) {
    prepare("", "s = w[n]", *CJ_PROGRAM(.sizing = CJ_SIZING_ANY));
    enter_primary_context();
    CUstream stream = new_stream();
    CUgraph graph = NULL;
    cj_node *node = NULL;
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, .stream = stream, .node = &node, CJ_ARGS(out, 6))));
    CUgraphExec exec = end_capture_keeping(stream, &graph);
    for (int i = 0; i < 2; i++) {
        CU(cuGraphLaunch, exec, stream);
        FAILS(cj_sync(engine, stream), CJ_ERROR_RANGE, "w[6], but it has 6 elements (block");
    }
    OK(cj_node_update(
        node, exec,
        CJ_LAUNCH(ONE_THREAD, CJ_ARGS(out, 6), CJ_CONSTS(CJ_BYTES("w", noise(1), 28)))));
    CU(cuGraphLaunch, exec, stream);
    OK(cj_sync(engine, stream));
    EXPECT_WORDS((unsigned *)out, (const unsigned *)noise(1) + 6, 1);
    CU(cuGraphExecDestroy, exec);
    CU(cuGraphDestroy, graph);
    cj_node_destroy(node);
}
END_TEST

const test_entry checked_tests[] = {
    {&a_read_out_of_bounds_is_reported_once_and_a_right_one_never, COUNT(cases)},
    {&a_report_names_the_thread_and_counts_the_reads_which_give_zero, 1},
    {&a_report_names_the_item_of_a_batch, 1},
    {&each_replay_of_a_graph_is_checked_against_its_own_lengths, 1},
    {0},
};
