/* Past a limit comes a quick refusal. Below it, time and memory grow no faster than the input. */
#include <math.h>
#include <stdio.h>

#include <time.h>

#include "base/base.h"
#include "core/core.h"
#include "driver.h"

typedef struct cost {
    double ms, mib; /* processor time, and all that constjit allocates */
} cost;

static cost cost_of(const input *kind, size_t size) {
    open_engine(NULL);
    const size_t before = allocated_bytes();
    const clock_t start = clock();
    kind->run(size);
    const cost taken = {1000.0 * (double)(clock() - start) / CLOCKS_PER_SEC,
                        (double)(allocated_bytes() - before) / (1 << 20)};
    forget_input();
    close_engine();
    return taken;
}

/* work.c counts constjit's own steps. NVRTC's cannot be counted, so this times them. A busy machine
 * can spoil one try, but growth that is too fast spoils them all. Buffers that double may take
 * twice their share of memory. */
START_TEST(ten_times_the_input_costs_about_ten_times_at_most) {
    enum { MOST_TIMES = 15, TRIES = 4 };
    const input *const kind = &inputs[_i];
    cost_of(kind, 1);
    const cost least = cost_of(kind, 1);
    double times = INFINITY;
    for (int i = 0; i < TRIES && times > MOST_TIMES; i++) {
        const cost usual = cost_of(kind, kind->usual);
        const cost large = cost_of(kind, 10 * kind->usual);
        printf("1, %zu and %zu %s: %.0f, %.0f and %.0f ms; %.1f, %.1f and %.1f MiB\n", kind->usual,
               10 * kind->usual, kind->name, least.ms, usual.ms, large.ms, least.mib, usual.mib,
               large.mib);
        fflush(stdout);
        ck_assert_double_lt(large.mib - least.mib, 25 * (usual.mib - least.mib));
        times = large.ms / usual.ms;
    }
    ck_assert_double_le(times, MOST_TIMES);
}
END_TEST

START_TEST(in_a_long_list_the_launchs_own_values_still_win) {
    enum { MANY = 300 };
    static int numbers[MANY];
    cj_binding bindings[MANY];
    cj_arena arena = {0};
    cj_text text = {.arena = &arena};
    for (int i = 0; i < MANY; i++) {
        cj_text_printf(&text, "__constant__ int c%d;\n", i);
        bindings[MANY - 1 - i] =
            CJ_ARRAY(cj_format(&arena, "c%d", i), &numbers[i], 1, .home = CJ_HOME_BANK);
    }
    cj_text_add(&text, "__global__ void k(int *o) { *o = c7 + c250; }");
    open_engine(NULL);
    const char *source = NULL;
    OK(cj_text_finish(&text, &source));
    cj_kernel *const kernel = make_kernel(source, CJ_HOME_AUTO);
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
    cj_arena_free(&arena);
}
END_TEST

/* The pointers lead to one element, so any of these that was read would overrun. */
START_TEST(counts_past_a_limit_are_refused_unread) {
    static const size_t huge[] = {SIZE_MAX, SIZE_MAX / 4 + 2, ((size_t)1 << 32) + 1};
    open_engine(NULL);
    cj_kernel *const kernel =
        make_kernel("extern __constant__ int w[];\n"
                    "__global__ void k(int *o) { *o = *CJ_ROW(w, threadIdx.x); }",
                    CJ_HOME_AUTO);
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
    {&ten_times_the_input_costs_about_ten_times_at_most, INPUTS},
    {&in_a_long_list_the_launchs_own_values_still_win, 1},
    {&counts_past_a_limit_are_refused_unread, 4},
    {&rows_that_are_too_long_together_are_refused, 1},
    {0},
};
