/* Ten times the input takes about ten times the work. This program has a copy of the library in
 * which each basic block counts itself, so the machine's load changes nothing. */
#include <stdatomic.h>

#include "driver.h"

/* Sorting and tables that double add a little to 10. Quadratic growth gives 100. */
enum { MOST_TIMES = 15 };

static atomic_size_t steps;

void count_step(void) __asm__("__sanitizer_cov_trace_pc");
void count_step(void) {
    atomic_store_explicit(&steps, atomic_load_explicit(&steps, memory_order_relaxed) + 1,
                          memory_order_relaxed);
}

/* `least` is what any size costs. A hundredth of that comes and goes with the digits of a size. */
static void expect_linear(const char *what, const char *unit, size_t least, size_t usual,
                          size_t large) {
    printf("%s: %zu, %zu and %zu %s\n", what, least, usual, large, unit);
    fflush(stdout);
    ck_assert_uint_gt(usual, 0);
    const size_t added = usual > least + least / 100 ? usual - least : least / 100;
    ck_assert_uint_le(large, least + MOST_TIMES * added);
}

static size_t steps_for(const input *kind, size_t size) {
    const size_t before = steps;
    kind->run(size);
    forget_input();
    return steps - before;
}

START_TEST(a_program_takes_steps_in_proportion_to_its_size) {
    const input *const kind = &inputs[_i];
    const size_t sizes[] = {1, 1, kind->usual, 10 * kind->usual};
    size_t cold[COUNT(sizes)];
    size_t cached[COUNT(sizes)];
    /* The first round loads the compilers. */
    for (size_t i = 0; i < COUNT(sizes); i++) {
        open_engine(CJ_ENGINE(.cache_dir = scratch_path("cache")));
        cold[i] = steps_for(kind, sizes[i]);
        cached[i] = steps_for(kind, sizes[i]);
        close_engine();
    }
    expect_linear(kind->name, "steps", cold[1], cold[2], cold[3]);
    expect_linear(kind->name, "steps from the disk cache", cached[1], cached[2], cached[3]);
}
END_TEST

enum { USUAL = 1000, MOST = 10 * USUAL };

static cj_kernel *kernel;
static cj_values *sets[MOST];
static CUgraphExec graphs[MOST];

static void launch_set(size_t at, CUstream stream) {
    if (!sets[at])
        OK(cj_values_create(&sets[at], BINDINGS(CJ_VALUE("a", (int)at), CJ_VALUE("b", 0))));
    OK(cj_launch(kernel,
                 CJ_LAUNCH(ONE_THREAD, .stream = stream, CJ_ARGS(0, NULL), .values = sets[at])));
}

static void destroy_set(size_t at) {
    cj_values_destroy(sets[at]);
    sets[at] = NULL;
}

/* All are alive at once, each is used again and replaced, and a new one follows their end. */
static void with_values(size_t count) {
    for (size_t i = 0; i < 2 * count; i++)
        launch_set(i % count, NULL);
    for (size_t i = 0; i < count; i++) {
        destroy_set(i);
        launch_set(i, NULL);
    }
    for (size_t i = 0; i < count; i++)
        destroy_set(i);
    for (size_t i = 0; i < count; i++) {
        launch_set(0, NULL);
        destroy_set(0);
    }
}

static CUgraphExec capture_set(size_t at) {
    CU(cuStreamBeginCapture, NULL, CU_STREAM_CAPTURE_MODE_GLOBAL);
    launch_set(at, NULL);
    return end_capture(NULL);
}

/* Others come and go beside those that are kept. */
static void with_captures(size_t count) {
    for (size_t i = 0; i < count; i++) {
        graphs[i] = capture_set(i);
        CU(cuGraphExecDestroy, capture_set(i));
    }
    for (size_t i = 0; i < count; i++) {
        CU(cuGraphExecDestroy, graphs[i]);
        destroy_set(i);
    }
}

static void with_streams(size_t count) {
    for (size_t i = 0; i < count; i++) {
        CUstream stream = new_stream();
        OK(launch_tagged(kernel, stream, 1, 1));
        CU(cuStreamSynchronize, stream);
        CU(cuStreamDestroy, stream);
    }
}

static void ignore(const fake_launch *launch) {
    (void)launch;
}

static const input crowds[] = {{"live value sets", with_values, USUAL},
                               {"kept captures", with_captures, USUAL / 2},
                               {"streams", with_streams, USUAL}};

START_TEST(each_of_many_takes_the_same_steps_and_driver_calls) {
    const input *const kind = &crowds[_i / 3];
    const cj_home home = forced_homes[_i % 3];
    size_t taken[2];
    size_t calls[2];
    fake->run = ignore;
    enter_primary_context();
    for (size_t large = 0; large < 2; large++) {
        open_engine(NULL);
        kernel = make_kernel(two_tables, home);
        kind->run(1);
        const size_t before = fake->calls;
        steps = 0;
        kind->run(large ? 10 * kind->usual : kind->usual);
        close_engine();
        taken[large] = steps;
        calls[large] = fake->calls - before;
    }
    char what[64];
    snprintf(what, sizeof what, "%s, %s", kind->name, cj_home_name(home));
    expect_linear(what, "steps", 0, taken[0], taken[1]);
    expect_linear(what, "driver calls", 0, calls[0], calls[1]);
}
END_TEST

int main(void) {
    const test_entry sizes[] = {{&a_program_takes_steps_in_proportion_to_its_size, INPUTS}, {0}};
    const test_entry counts[] = {
        {&each_of_many_takes_the_same_steps_and_driver_calls, 3 * COUNT(crowds)}, {0}};
    const test_group groups[] = {{"sizes", sizes}, {"counts", counts}};
    return run_groups("work", groups, COUNT(groups), set_up_driver, tear_down_driver);
}
