/* What a batch sends, and what it refuses. */
#include "core/core.h"
#include "driver.h"

enum { MOST_ITEMS = 2000, MOST_LENGTH = 4000 };

typedef struct item {
    int tag;
    cj_arg args[2];
    cj_binding consts[2];
} item;

static cj_kernel *kernel;
static item items[MOST_ITEMS];
static cj_launch_desc launches[MOST_ITEMS];
static int numbers[MOST_ITEMS + MOST_LENGTH];
static size_t seen, seen_blocks, wrong, launch_count;

static const void *at(uint64_t address) {
    const void *pointer = NULL;
    memcpy(&pointer, &address, sizeof pointer);
    return pointer;
}

/* An item has its head, the two arguments, and then among its slots the address of `a`. */
static void play(const fake_launch *launch) {
    const cj_item_entry *const entries = launch->params[0].live;
    const uint32_t count = *(const uint32_t *)launch->params[1].data;
    uint32_t blocks = 0;
    for (const cj_item_entry *entry = entries; entry < entries + count; entry++) {
        const cj_item_head *const head = at(entry->item);
        const int tag = *(const int *)(head + 1);
        const int *const a = at(((const uint64_t *)(head + 1))[2]);
        const cj_binding *const given = &items[tag].consts[0];
        wrong += entry->first_block != blocks || head->number != (uint32_t)tag + 1 ||
                 memcmp(a, given->data, given->count * sizeof *a) != 0;
        blocks += head->grid[0];
    }
    wrong += blocks != launch->blocks;
    seen += count;
    seen_blocks += blocks;
    launch_count++;
}

/* Item i's `a` starts at numbers[i * stride]. */
static void prepare(size_t count, size_t length, size_t stride) {
    static const void *const out = NULL;
    open_engine(CJ_ENGINE(.log = keep_log));
    kernel = make_kernel(two_tables, CJ_HOME_AUTO);
    fake->run = play;
    for (size_t i = 0; i < COUNT(numbers); i++)
        numbers[i] = (int)i;
    for (size_t i = 0; i < count; i++) {
        items[i] = (item){(int)i,
                          {{&items[i].tag, .size = 4}, {&out, .size = 8}},
                          {CJ_ARRAY("a", numbers + i * stride, length), CJ_ARRAY("b", numbers, 1)}};
        launches[i] = *CJ_LAUNCH(.grid = CJ_DIM(i % 4), .block = CJ_DIM(1), .args = items[i].args,
                                 .arg_count = 2, .consts = items[i].consts, .const_count = 2);
    }
}

START_TEST(a_batch_is_one_copy_and_one_launch_with_no_wait) {
    prepare(1000, 0, 1);
    for (size_t i = 0; i < 1000; i++)
        items[i].consts[0].count = i % 90;
    OK(cj_launch_batch(kernel, launches, 1000));
    OK(cj_launch_batch(kernel, launches, 8));
    ck_assert_int_eq(fake->waits, 0);
    ck_assert_uint_eq(counters().uploads, 2);
    run_queued_work();
    ck_assert(launch_count == 2 && seen == 756 && seen_blocks == 1512 && wrong == 0);
}
END_TEST

START_TEST(a_table_that_items_share_is_sent_once) {
    prepare(1000, MOST_LENGTH, 0);
    OK(cj_launch_batch(kernel, launches, 1000));
    run_queued_work();
    ck_assert(launch_count == 1 && seen == 750 && wrong == 0);
    ck_assert_uint_lt(counters().upload_bytes, 4 * MOST_LENGTH + 100 * 750);
}
END_TEST

START_TEST(a_large_batch_is_split_and_takes_bounded_memory) {
    prepare(MOST_ITEMS, MOST_LENGTH, 1);
    OK(cj_launch_batch(kernel, launches, MOST_ITEMS));
    ck_assert_uint_le(fake->memory, 9 << 20);
    run_queued_work();
    ck_assert(launch_count == 6 && seen == 1500 && wrong == 0);
}
END_TEST

START_TEST(a_part_that_needs_a_larger_buffer_leaves_the_earlier_ones_theirs) {
    static const int large[3 << 20];
    fake->frees_do_not_wait = true;
    prepare(1000, MOST_LENGTH, 1);
    items[999].consts[0] = CJ_ARRAY("a", large, COUNT(large));
    OK(cj_launch_batch(kernel, launches, 1000));
    run_queued_work();
    ck_assert(seen == 750 && wrong == 0 && fake->stale_uses == 0);
}
END_TEST

START_TEST(a_frozen_engine_merges_large_items_and_a_bad_batch_leaves_no_trace) {
    prepare(4, 1, 1);
    cj_launch_desc bad = launches[1];
    bad.shared_bytes = 1 << 20;
    OK(cj_launch_batch(kernel, launches, 4));
    OK(cj_engine_freeze(engine, 1));
    launches[1].grid.x = 3000000;
    OK(cj_launch_batch(kernel, launches, 4));
    OK(cj_engine_freeze(engine, 0));
    FAILS(cj_launch_batch(kernel, &bad, 1), CJ_ERROR_LIMIT, "shared");
    run_queued_work();
    ck_assert(launch_count == 2 && wrong == 0 && !*logged);
}
END_TEST

START_TEST(more_blocks_than_one_launch_takes_are_split) {
    prepare(1500, 1, 1);
    for (size_t i = 0; i < 1500; i++)
        launches[i].grid.x = 2000000;
    OK(cj_launch_batch(kernel, launches, 1500));
    run_queued_work();
    ck_assert(launch_count == 2 && seen_blocks == 3000000000 && wrong == 0);
}
END_TEST

START_TEST(large_items_get_launches_of_their_own_from_one_variant) {
    prepare(8, 1, 1);
    fake->run = NULL;
    OK(cj_launch_batch(kernel, launches, 8));
    const uint64_t compiles = counters().compiles;
    for (size_t i = 0; i < 8; i += 3) {
        items[i].consts[0].count = 1 + i;
        launches[i].grid = (cj_dim){3000, 1000, 1};
    }
    OK(cj_launch_batch(kernel, launches, 8));
    run_queued_work();
    ck_assert(fake->launch_count == 1 + 4 && counters().compiles == compiles + 1 && !*logged);
}
END_TEST

START_TEST(one_bad_item_is_named_and_none_is_launched) {
    prepare(9, 1, 1);
    cj_node *node = NULL;
    const cj_launch_desc good = launches[7];
#define REFUSES(change, status, text)                                      \
    launches[7].change;                                                    \
    FAILS(cj_launch_batch(kernel, launches, 9), status, "item 7: ", text); \
    launches[7] = good
    REFUSES(block.x = 2, CJ_ERROR_INVALID, ".block is not that of item 0");
    REFUSES(shared_bytes = 4, CJ_ERROR_INVALID, ".shared_bytes");
    REFUSES(stream = CU_STREAM_PER_THREAD, CJ_ERROR_INVALID, ".stream");
    REFUSES(struct_size = 8, CJ_ERROR_INVALID, "struct_size");
    REFUSES(node = &node, CJ_ERROR_INVALID, ".node");
    REFUSES(grid.y = 70000, CJ_ERROR_LIMIT, ".grid");
    REFUSES(const_count = 1, CJ_ERROR_UNBOUND, "\"b\"");
    REFUSES(arg_count = 1, CJ_ERROR_MISMATCH, "argument");
    OK(cj_launch_batch(kernel, NULL, 0));
    OK(cj_launch_batch(kernel, launches, 1));
    run_queued_work();
    ck_assert_uint_eq(launch_count, 0);
}
END_TEST

START_TEST(a_captured_batch_has_storage_of_its_own) {
    prepare(100, 50, 1);
    begin_capture();
    OK(cj_launch_batch(kernel, launches, 100));
    replay_capture();
    OK(cj_launch_batch(kernel, launches, 50));
    destroy_graphs();
    ck_assert(launch_count == 2 && seen == 75 + 37 && wrong == 0);
}
END_TEST

START_TEST(items_that_cannot_merge_run_singly_with_one_warning) {
    prepare(8, 1, 1);
    fake->run = NULL;
    kernel = make_kernel(two_tables, CJ_HOME_BANK);
    OK(cj_launch_batch(kernel, launches, 8));
    CONTAINS(logged, "runs item by item: \"a\" is forced to bank");
    logged[0] = '\0';
    const uint64_t compiles = counters().compiles;
    OK(cj_launch_batch(kernel, launches, 8));
    run_queued_work();
    ck_assert(fake->launch_count == 12 && counters().compiles == compiles && !*logged);
    EXPECT_TABLE(11, "a", 2, 7);
}
END_TEST

const test_entry batch_tests[] = {
    {&a_batch_is_one_copy_and_one_launch_with_no_wait, 1},
    {&a_table_that_items_share_is_sent_once, 1},
    {&a_large_batch_is_split_and_takes_bounded_memory, 1},
    {&a_part_that_needs_a_larger_buffer_leaves_the_earlier_ones_theirs, 1},
    {&a_frozen_engine_merges_large_items_and_a_bad_batch_leaves_no_trace, 1},
    {&more_blocks_than_one_launch_takes_are_split, 1},
    {&large_items_get_launches_of_their_own_from_one_variant, 1},
    {&one_bad_item_is_named_and_none_is_launched, 1},
    {&a_captured_batch_has_storage_of_its_own, 1},
    {&items_that_cannot_merge_run_singly_with_one_warning, 1},
    {0},
};
