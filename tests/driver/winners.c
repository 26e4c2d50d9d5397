/* The winners of trials, as a later run finds them in the disk cache. */
#include <limits.h>
#include <math.h>

#include "driver.h"
#include "launch/internal.h"
#include "tune/internal.h"

enum { ARGS = 2, LONGEST = 64 };

static const char *const sources[] = {two_tables,
                                      "__constant__ int a[4], b[4]; __global__ void k(int tag, int "
                                      "*out) { *out = a[tag] + b[tag]; }"};

static cj_kernel *kernel;
static bool favours_bank; /* or else shared memory, where a table has its size after its address */
static bool ran_favourite;

static bool is_favourite(const fake_bytes *params, size_t count) {
    return favours_bank ? count == ARGS : count > ARGS + 1 && params[ARGS + 1].size == sizeof(int);
}

static float duration(const fake_bytes *params, size_t count) {
    return is_favourite(params, count) ? 0.5F : 1;
}

static void play(const fake_launch *launch) {
    ran_favourite = is_favourite(launch->params, launch->param_count);
}

static void start_run(const char *source) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", scratch_path("cache"));
    fake->duration = duration;
    fake->run = play;
    cj_program_destroy(program);
    cj_engine_destroy(engine);
    program = NULL;
    OK(cj_engine_create(&engine, CJ_ENGINE(.cache_dir = folder)));
    kernel = make_sized_kernel(source, CJ_SIZING_ADAPTIVE);
}

static void launch(size_t length) {
    OK(launch_tagged(kernel, NULL, 0, length));
    run_queued_work();
    OK(cj_engine_wait(engine));
}

static void win_in_bank(const char *source) {
    favours_bank = true;
    start_run(source);
    for (int i = 0; i < 500 && counters().trials == 0; i++)
        launch(4);
    ck_assert(ran_favourite);
}

START_TEST(the_first_launch_of_a_shape_runs_its_winner) {
    win_in_bank(sources[_i]);
    start_run(sources[_i]);
    launch(4);
    ck_assert(ran_favourite && counters().compiles == 0 && counters().trials == 0);
    launch(3);
    ck_assert(ran_favourite == (_i == 1));
}
END_TEST

START_TEST(the_first_launch_within_the_bounds_runs_their_winner) {
    start_run(two_tables);
    for (size_t i = 0; i < 1000 && counters().trials == 0; i++)
        launch(1 + i * 37 % LONGEST);
    start_run(two_tables);
    launch(LONGEST - 1);
    ck_assert(ran_favourite && counters().compiles == 0 && counters().trials == 0);
}
END_TEST

START_TEST(another_model_of_gpu_has_its_own_trial) {
    win_in_bank(two_tables);
    start_run(two_tables);
    engine->backend.gpu.name[0]++;
    launch(4);
    ck_assert(!ran_favourite);
}
END_TEST

/* Each changes one word of a row, under a checksum that is right. */
static const struct {
    size_t word;
    uint32_t value;
} damages[] = {{0, CJ_SUBJECTS}, {1, CJ_HOME_CODE}, {1, 99},      {2, 0x7FC00000},
               {11, UINT32_MAX}, {12, 1U << 20},    {SIZE_MAX, 0}};

START_TEST(a_damaged_record_is_a_miss) {
    win_in_bank(two_tables);
    cj_variant *base = TAILQ_FIRST(&engine->variants.by_use);
    while (!base->any_length)
        base = TAILQ_NEXT(base, by_use);
    const cj_winners place = cj_winners_of(base);
    cj_arena arena = {0};
    size_t size = 0;
    uint32_t *const words = cj_cache_read(place.cache, &arena, place.id, &size);
    ck_assert_ptr_nonnull(words);
    if (damages[_i].word == SIZE_MAX)
        size--;
    else
        words[damages[_i].word] = damages[_i].value;
    cj_cache_write(place.cache, place.id, words, size);
    cj_arena_free(&arena);

    start_run(two_tables);
    launch(4);
    ck_assert(!ran_favourite);
    win_in_bank(two_tables);
}
END_TEST

const test_entry winner_tests[] = {
    {&the_first_launch_of_a_shape_runs_its_winner, COUNT(sources)},
    {&the_first_launch_within_the_bounds_runs_their_winner, 1},
    {&another_model_of_gpu_has_its_own_trial, 1},
    {&a_damaged_record_is_a_miss, COUNT(damages)},
    {0},
};
