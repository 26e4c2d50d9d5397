/* Updates of captured launches, and the storage that they take and give back. */
#include "driver.h"

enum { MOST_LENGTH = 400 };

static cj_kernel *kernel;
static cj_node *node;
static CUgraph graph;
static CUgraphExec exec;

/* Like launch_tagged(). It captures if `to` is null. */
static cj_status give(CUgraphExec to, int tag, size_t length, size_t blocks) {
    int a[MOST_LENGTH];
    int b[MOST_LENGTH];
    for (int i = 0; i < MOST_LENGTH; i++) {
        a[i] = tag + i;
        b[i] = -tag - i;
    }
    const cj_launch_desc *const desc =
        CJ_LAUNCH(.grid = CJ_DIM(blocks), .block = CJ_DIM(1), .node = &node,
                  CJ_ARGS(tag, (CUdeviceptr)length),
                  CJ_CONSTS(CJ_ARRAY("a", a, length), CJ_ARRAY("b", b, length)));
    return to ? cj_node_update(node, to, desc) : cj_launch(kernel, desc);
}

/* The last setup is the any-length variant. */
static void capture(int setup) {
    open_engine(NULL);
    kernel = setup < (int)COUNT(forced_homes) ? make_kernel(two_tables, forced_homes[setup])
                                              : make_sized_kernel(two_tables, CJ_SIZING_ANY);
    begin_capture();
    OK(give(NULL, 0, 3, 1));
    exec = end_capture_keeping(NULL, &graph);
}

static void destroy_all(void) {
    CU(cuGraphExecDestroy, exec);
    CU(cuGraphDestroy, graph);
    run_queued_work();
    cj_node_destroy(node);
}

enum { SETUPS = 4 };

START_TEST(queued_replays_keep_their_values_and_memory_stays_bounded) {
    fake->frees_do_not_wait = _i >= SETUPS;
    capture(_i % SETUPS);
    for (int i = 1; i <= 1000; i++) {
        OK(give(exec, i, 1 + (size_t)i / 50 % 3, 1));
        CU(cuGraphLaunch, exec, NULL);
    }
    ck_assert(fake->buffers < 50 && fake->modules < 30);
    expect_tagged(1000);
    destroy_all();
}
END_TEST

START_TEST(other_executables_keep_theirs_after_the_node_is_gone) {
    capture(_i);
    CUgraphExec others[2];
    CU(cuGraphInstantiateWithFlags, &others[0], graph, 0);
    OK(give(others[0], 500, 2, 1));
    for (int i = 1; i < 100; i++)
        OK(give(exec, i, 3, 1));
    CU(cuGraphInstantiateWithFlags, &others[1], graph, 0);
    destroy_all();
    cj_program_destroy(program);
    program = NULL;
    for (size_t i = 0; i < 2; i++) {
        CU(cuGraphLaunch, others[i], NULL);
        CU(cuGraphExecDestroy, others[i]);
    }
    expect_tagged(2);
    EXPECT_TABLE(0, "", 0, 500);
    EXPECT_TABLE(1, "", 0, 0);
}
END_TEST

START_TEST(an_empty_grid_skips_the_launch_until_the_next_update) {
    capture(0);
    for (int i = 0; i < 4; i++) {
        OK(give(exec, i, 3, (size_t)i % 2 * 9));
        CU(cuGraphLaunch, exec, NULL);
    }
    expect_tagged(2);
    ck_assert_uint_eq(fake->launches[1].blocks, 9);
    destroy_all();
}
END_TEST

START_TEST(a_failed_update_changes_nothing) {
    capture(_i);
    OK(give(exec, 7, 2, 1));
    begin_capture();
    CUgraphExec foreign = end_capture(NULL);
    for (int i = 0; i < 100; i++)
        FAILS(give(foreign, 8, 2, 1), CJ_ERROR_CUDA, "must come from the graph that was captured");
    FAILS(cj_node_update(node, exec, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(9, NULL))), CJ_ERROR_UNBOUND,
          "");
    FAILS(cj_node_update(node, exec, CJ_LAUNCH(ONE_THREAD, .cooperative = 1)), CJ_ERROR_INVALID,
          ".cooperative");
    const int device[1] = {0};
    FAILS(
        cj_node_update(node, exec,
                       CJ_LAUNCH(ONE_THREAD, CJ_ARGS(9, NULL),
                                 CJ_CONSTS(CJ_VALUE("a", 9),
                                           CJ_ARRAY("b", device, 1, .memory = CJ_MEMORY_DEVICE)))),
        CJ_ERROR_UNSUPPORTED, "\"b\" is in device memory");
    ck_assert(fake->buffers < 50 && fake->modules < 30);
    CU(cuGraphLaunch, exec, NULL);
    expect_tagged(1);
    EXPECT_TABLE(0, "", 0, 7);
    CU(cuGraphExecDestroy, foreign);
    destroy_all();
}
END_TEST

START_TEST(a_node_needs_a_capture_and_then_its_graph) {
    capture(0);
    cj_node *const captured = node;
    FAILS(give(NULL, 1, 3, 1), CJ_ERROR_INVALID, "is not being captured");
    ck_assert_ptr_null(node);
    begin_capture();
    FAILS(give(NULL, 1, 3, 0), CJ_ERROR_INVALID, "a grid that is not empty");
    CUgraphExec other = end_capture(NULL);
    node = NULL;
    destroy_all();
    node = captured;
    FAILS(give(other, 1, 3, 1), CJ_ERROR_INVALID, "graph has been destroyed");
    FAILS(give(other, 1, 3, 0), CJ_ERROR_INVALID, "graph has been destroyed");
    CU(cuGraphExecDestroy, other);
    close_engine();
    cj_node_destroy(node);
}
END_TEST

START_TEST(an_update_of_short_tables_neither_allocates_nor_waits) {
    capture(SETUPS - 1);
    OK(give(exec, 1, 3, 1));
    const size_t allocations = allocation_count();
    for (int i = 0; i < 100; i++)
        OK(give(exec, i, 1 + (size_t)i, 1));
    ck_assert(allocation_count() == allocations && fake->waits == 0);
    destroy_all();
}
END_TEST

START_TEST(a_frozen_engine_takes_longer_tables_than_the_capture_had) {
    capture(SETUPS - 1);
    OK(cj_engine_freeze(engine, 1));
    OK(give(exec, 1, MOST_LENGTH, 1));
    CU(cuGraphLaunch, exec, NULL);
    run_queued_work();
    ck_assert_int_eq(ints_of(table_of(0, "a", 2))[200], 201);
    destroy_all();
}
END_TEST

const test_entry node_tests[] = {
    {&queued_replays_keep_their_values_and_memory_stays_bounded, 2 * SETUPS},
    {&other_executables_keep_theirs_after_the_node_is_gone, SETUPS},
    {&an_empty_grid_skips_the_launch_until_the_next_update, 1},
    {&a_failed_update_changes_nothing, SETUPS},
    {&a_node_needs_a_capture_and_then_its_graph, 1},
    {&an_update_of_short_tables_neither_allocates_nor_waits, 1},
    {&a_frozen_engine_takes_longer_tables_than_the_capture_had, 1},
    {0},
};
