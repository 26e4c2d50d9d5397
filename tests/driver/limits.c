/* Past a limit comes a quick refusal. Below it, time and memory grow no faster than the input. */
#include <malloc.h>
#include <math.h>
#include <stdio.h>

#include <time.h>

#include "base/base.h"
#include "core/core.h"
#include "driver.h"

static cj_arena arena;

static cj_kernel *kernel_of(cj_text *text) {
    const char *source = NULL;
    OK(cj_text_finish(text, &source));
    return make_kernel(source, CJ_HOME_AUTO);
}

static void launch_often(cj_kernel *kernel, const cj_binding *bindings, size_t count) {
    for (int i = 0; i < 10; i++)
        OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL), .consts = bindings,
                                       .const_count = count)));
    OK(cj_program_set(program, bindings, count));
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL))));
    OK(cj_sync(engine, NULL));
}

/* Each of these goes from a new program to its launches. */

static void with_functions(size_t count) {
    cj_text text = {.arena = &arena};
    for (size_t i = 0; i < count; i++)
        cj_text_printf(&text, "__device__ int f%zu(int x) { return x * x + %zu; }\n", i, i);
    cj_text_add(&text, "extern __constant__ int w[]; __global__ void k(int *o) { *o = f0(w[0]); }");
    launch_often(kernel_of(&text), BINDINGS(CJ_VALUE("w", 1)));
}

static void with_nested_includes(size_t depth) {
    cj_file *const headers = cj_arena_alloc(&arena, depth, sizeof *headers);
    cj_kernel *kernel = NULL;
    for (size_t i = 0; i < depth; i++)
        headers[i] = (cj_file){
            .name = cj_format(&arena, "%zu.h", i),
            .text = i + 1 < depth
                        ? cj_format(&arena, "#include \"%zu.h\"\n", i + 1)
                        : "extern __constant__ int w[]; __global__ void k(int *o) { *o = w[0]; }"};
    OK(cj_program_create(
        &program, engine,
        CJ_PROGRAM(.source = "#include \"0.h\"", .headers = headers, .header_count = depth)));
    OK(cj_program_kernel(program, "k", &kernel));
    launch_often(kernel, BINDINGS(CJ_VALUE("w", 1)));
}

/* They are bound in reverse, and the kernel takes each one's length. */
static void with_constants(size_t count) {
    static const int one = 1;
    cj_binding *const bindings = cj_arena_alloc(&arena, count, sizeof *bindings);
    cj_text text = {.arena = &arena};
    for (size_t i = 0; i < count; i++) {
        cj_text_printf(&text, "extern __constant__ int c%zu[];\n", i);
        bindings[count - 1 - i] = CJ_ARRAY(cj_format(&arena, "c%zu", i), &one, 1);
    }
    cj_text_add(&text, "__global__ void k(int *o) {\n  int sum = 0;\n");
    for (size_t i = 0; i < count; i++)
        cj_text_printf(&text, "  sum += c%zu[CJ_LEN(c%zu) - 1];\n", i, i);
    cj_text_add(&text, "  *o = sum;\n}");
    launch_often(kernel_of(&text), bindings, count);
}

static const char rows_source[] = "extern __constant__ int w[];\n"
                                  "__global__ void k(int *o) { *o = *CJ_ROW(w, threadIdx.x); }";
static const char table_source[] = "extern __constant__ char w[];\n"
                                   "__global__ void k(int *o) { *o = w[threadIdx.x]; }";

static void with_rows(size_t count) {
    uint32_t *const offsets = cj_arena_alloc(&arena, count + 1, sizeof *offsets);
    const int *const data = cj_arena_alloc(&arena, 2 * count, sizeof *data);
    for (size_t i = 0; i <= count; i++)
        offsets[i] = 2 * i;
    launch_often(make_kernel(rows_source, CJ_HOME_AUTO),
                 BINDINGS(CJ_RAGGED_FLAT("w", data, offsets, count)));
}

static void with_bytes(size_t count) {
    launch_often(make_kernel(table_source, CJ_HOME_AUTO),
                 BINDINGS(CJ_BYTES("w", cj_arena_alloc(&arena, count, 1), count)));
}

static const struct {
    const char *name;
    void (*run)(size_t size);
    size_t usual;
} inputs[] = {{"functions in the source", with_functions, 100},
              {"nested includes", with_nested_includes, 25},
              {"constants", with_constants, 40},
              {"rows", with_rows, 50000},
              {"bytes in a table", with_bytes, 1 << 20}};

typedef struct cost {
    double ms, mib;   /* processor time, and all that constjit allocates */
    double cached_ms; /* again from the disk cache, which leaves out NVRTC's time */
} cost;

static double time_of(void (*run)(size_t size), size_t size) {
    const clock_t start = clock();
    run(size);
    const double ms = 1000.0 * (double)(clock() - start) / CLOCKS_PER_SEC;
    cj_program_destroy(program);
    program = NULL;
    cj_arena_free(&arena);
    return ms;
}

static cost cost_of(void (*run)(size_t size), size_t size) {
    open_engine(CJ_ENGINE(.cache_dir = scratch_path("cache")));
    const size_t before = allocated_bytes();
    cost taken = {.ms = time_of(run, size)};
    taken.mib = (double)(allocated_bytes() - before) / (1 << 20);
    taken.cached_ms = fmin(time_of(run, size), time_of(run, size));
    close_engine();
    return taken;
}

/* Quadratic growth would give 100. Buffers that double may take twice their share, and large ones
 * miss the processor's caches. What a compile costs at any size does not count. */
START_TEST(ten_times_the_input_costs_about_ten_times_at_most) {
    const size_t size = inputs[_i].usual;
    /* So that buffers of both sizes come as fresh pages. */
    mallopt(M_MMAP_THRESHOLD, 1 << 18);
    cost_of(inputs[_i].run, 1);
    const cost least = cost_of(inputs[_i].run, 1);
    const cost usual = cost_of(inputs[_i].run, size);
    const cost large = cost_of(inputs[_i].run, 10 * size);
    printf("1, %zu and %zu %s: %.0f, %.0f and %.0f ms; cached %.1f, %.1f and %.1f ms; %.1f, %.1f "
           "and %.1f MiB\n",
           size, 10 * size, inputs[_i].name, least.ms, usual.ms, large.ms, least.cached_ms,
           usual.cached_ms, large.cached_ms, least.mib, usual.mib, large.mib);
    fflush(stdout);
    /* A difference below half of that fixed cost is noise. */
    ck_assert_double_lt(large.ms - least.ms, 40 * fmax(usual.ms - least.ms, least.ms / 2));
    ck_assert_double_lt(large.cached_ms, 40 * usual.cached_ms);
    ck_assert_double_lt(large.mib - least.mib, 25 * (usual.mib - least.mib));
}
END_TEST

START_TEST(in_a_long_list_the_launchs_own_values_still_win) {
    enum { MANY = 300 };
    static int numbers[MANY];
    cj_binding bindings[MANY];
    cj_text text = {.arena = &arena};
    for (int i = 0; i < MANY; i++) {
        cj_text_printf(&text, "__constant__ int c%d;\n", i);
        bindings[MANY - 1 - i] =
            CJ_ARRAY(cj_format(&arena, "c%d", i), &numbers[i], 1, .home = CJ_HOME_BANK);
    }
    cj_text_add(&text, "__global__ void k(int *o) { *o = c7 + c250; }");
    open_engine(NULL);
    cj_kernel *const kernel = kernel_of(&text);
    numbers[7] = numbers[250] = 1;
    OK(cj_program_set(program, bindings, MANY));
    numbers[7] = numbers[250] = 2;
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL), .consts = bindings,
                                   .const_count = MANY - 10)));
    run_queued_work();
    EXPECT_TABLE(0, "c7", SIZE_MAX, 1);
    EXPECT_TABLE(0, "c250", SIZE_MAX, 2);
    bindings[0] = bindings[200];
    FAILS(cj_program_set(program, bindings, MANY), CJ_ERROR_INVALID, "bound twice");
}
END_TEST

/* The pointers lead to one element, so any of these that was read would overrun. */
START_TEST(counts_past_a_limit_are_refused_unread) {
    static const size_t huge[] = {SIZE_MAX, SIZE_MAX / 4 + 2, ((size_t)1 << 32) + 1};
    open_engine(NULL);
    cj_kernel *const kernel = make_kernel(rows_source, CJ_HOME_AUTO);
    const int one[1] = {1};
    const int *const rows[1] = {one};
    const size_t past = _i < (int)COUNT(huge) ? huge[_i] : 0;
    const cj_binding fine = CJ_ARRAY("w", one, 1);
    const struct {
        cj_binding binding;
        size_t count;
        const char *limit;
    } cases[] = {{CJ_ARRAY("w", one, past ? past : CJ_MAX_VALUE_BYTES / 4 + 1), 1, "1 GiB"},
                 {CJ_RAGGED("w", rows, one, past ? past : CJ_MAX_ROWS + 1), 1, "16,777,216"},
                 {CJ_RAGGED_FLAT("w", one, one, past ? past : CJ_MAX_ROWS + 1), 1, "16,777,216"},
                 {fine, past ? past : CJ_MAX_CONSTANTS + 1, "4,096"}};
    const uint64_t checks = counters().checks;
    for (size_t i = 0; i < COUNT(cases); i++) {
        const cj_binding *const binding = &cases[i].binding;
        const size_t count = cases[i].count;
        cj_values *values = NULL;
        cj_report *report = NULL;
        FAILS(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL), .consts = binding,
                                          .const_count = count)),
              CJ_ERROR_LIMIT, cases[i].limit);
        FAILS(cj_warm(kernel, CJ_WARM(.consts = binding, .const_count = count)), CJ_ERROR_LIMIT,
              cases[i].limit);
        FAILS(cj_program_set(program, binding, count), CJ_ERROR_LIMIT, cases[i].limit);
        FAILS(cj_values_create(&values, binding, count), CJ_ERROR_LIMIT, cases[i].limit);
        FAILS(cj_explain(kernel, binding, count, &report), CJ_ERROR_LIMIT, cases[i].limit);
    }
    ck_assert(counters().checks == checks && counters().compiles == 0);
    expect_tagged(0);
}
END_TEST

/* Each is at the limit, so that 32-bit sums of them would wrap. */
START_TEST(rows_that_are_too_long_together_are_refused) {
    static const char data[1];
    const char *const rows[] = {data, data, data, data, data};
    const int lengths[] = {1 << 30, 1 << 30, 1 << 30, 1 << 30, 1};
    cj_values *values = NULL;
    FAILS(cj_values_create(&values, BINDINGS(CJ_RAGGED("w", rows, lengths, 5))), CJ_ERROR_LIMIT,
          "4,294,967,297 elements");
}
END_TEST

const test_entry limit_tests[] = {
    {&ten_times_the_input_costs_about_ten_times_at_most, COUNT(inputs)},
    {&in_a_long_list_the_launchs_own_values_still_win, 1},
    {&counts_past_a_limit_are_refused_unread, 4},
    {&rows_that_are_too_long_together_are_refused, 1},
    {0},
};
