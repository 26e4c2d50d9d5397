/* Adaptive sizing's choices for values that stay the same. */
#include <dirent.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "driver.h"
#include "launch/launch.h"

enum { SECRET = 0x5EC2E7AB, GAIN = 77, LONGEST = 200 };

typedef struct settings {
    int width, time, key;
} settings;

static const char source[] =
    "struct S { int width, time, key; }; __constant__ S s; __constant__ int gain;\n"
    "#ifdef TAPS\nextern __constant__ int taps[];\n#else\n#define taps out\n#endif\n"
    "__global__ void k(int *out) { *out = (taps[*out] / s.width + s.time ^ s.key) * gain; }";

typedef enum giving { IN_LAUNCH, STORED, IN_SET, GIVINGS } giving;

static cj_kernel *kernel;
static settings now;
static giving way;
static size_t tap_count; /* 0 for a kernel without them */
static float baked_time;
static bool ran_baked;
static int sent_width; /* or 0 */

/* `gain` never changes, so it is a parameter of all but the baked variants. Those of other homes
 * have a bank or pointers. */
static bool is_baked(const fake_bytes *params, size_t count) {
    size_t pointers = 0;
    for (size_t i = 1; i < count; i++) {
        if (params[i].size == sizeof(int))
            return false;
        pointers += params[i].size == sizeof(CUdeviceptr);
    }
    return pointers <= (tap_count > 0);
}

static bool has_been_tried; /* so the next variant without parameters is not the bank's */

static float duration(const fake_bytes *params, size_t count) {
    return is_baked(params, count) && (has_been_tried || tap_count > 0) ? baked_time : 1;
}

static void play(const fake_launch *launch) {
    ran_baked = is_baked(launch->params, launch->param_count) && launch->constant_count == 0;
    sent_width = 0;
    for (size_t i = 0; i < launch->param_count; i++)
        sent_width =
            launch->params[i].size == sizeof now ? *ints_of(&launch->params[i]) : sent_width;
}

static void open_program(const cj_program_desc *desc) {
    cj_program_destroy(program);
    OK(cj_program_create(&program, engine, desc));
    kernel = kernel_named("k");
    has_been_tried = false;
}

static void prepare(const char *cache) {
    now = (settings){3, 0, SECRET};
    baked_time = 0.5F;
    fake->duration = duration;
    fake->run = play;
    cj_program_destroy(program);
    cj_engine_destroy(engine);
    program = NULL;
    OK(cj_engine_create(&engine, CJ_ENGINE(.log = keep_log, .cache_dir = cache)));
    open_program(CJ_PROGRAM(.source = source, .sizing = CJ_SIZING_ADAPTIVE,
                            .defines = tap_count > 0 ? CJ_STRINGS("TAPS") : NULL));
}

/* With `choice` it only asks. */
static cj_status try_launch(cj_choice **choice) {
    static const int taps[LONGEST];
    const cj_binding all[] = {CJ_ARRAY("taps", taps, tap_count), CJ_VALUE("s", now),
                              CJ_VALUE("gain", (int)GAIN)};
    cj_values *set = NULL;
    cj_status status = way == STORED   ? cj_program_set(program, all + 1, 2)
                       : way == IN_SET ? cj_values_create(&set, all + 1, 2)
                                       : CJ_OK;
    const cj_launch_desc *const desc =
        CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL), .values = set, .consts = all + (tap_count == 0),
                  .const_count = (tap_count > 0) + (way == IN_LAUNCH ? 2 : 0));
    if (status == CJ_OK)
        status = choice ? cj_kernel_choice(kernel, desc, choice) : cj_launch(kernel, desc);
    cj_values_destroy(set);
    return status;
}

static const cj_choice *ask(void) {
    static cj_choice *latest;
    cj_choice_destroy(latest);
    OK(try_launch(&latest));
    return latest;
}

static void launch(void) {
    OK(try_launch(NULL));
    run_queued_work();
}

/* Launches take 10 ms each, by the library's clock. */
static void run_for(double seconds, void (*change)(int turn)) {
    for (int turn = 0; turn < seconds * 100; turn++) {
        if (change)
            change(turn);
        launch();
        OK(cj_engine_wait(engine));
        has_been_tried =
            strstr(ask()->candidate_count > 0 ? ask()->candidates[0].name : "", "exact");
        skip_time(0.01);
    }
}

static const cj_candidate_time *candidate(const char *name) {
    const cj_choice *const choice = ask();
    for (size_t i = 0; i < choice->candidate_count; i++)
        if (strcmp(choice->candidates[i].name, name) == 0)
            return &choice->candidates[i];
    ck_abort_msg("no candidate \"%s\"", name);
    abort();
}

static size_t baked_bytes(const char *name) {
    const cj_choice *const choice = ask();
    size_t bytes = 0;
    for (size_t i = 0; i < choice->constant_count; i++)
        bytes +=
            strcmp(choice->constants[i].name, name) == 0 ? choice->constants[i].baked_bytes : 0;
    return bytes;
}

START_TEST(steady_values_are_baked_and_a_new_one_runs_at_once) {
    way = (giving)_i;
    prepare(NULL);
    FAILS(try_launch(&(cj_choice *){NULL}), CJ_ERROR_NOT_READY, "launch or warm it first");
    launch();
    CONTAINS(ask()->reason, "no trial");
    run_for(3, NULL);
    ck_assert(ran_baked && ask()->baked && baked_bytes("s") == sizeof now);
    ck_assert_str_eq(ask()->variant, "exact and baked");
    ck_assert(candidate("baked")->won && candidate("exact, auto")->won &&
              !candidate("not baked")->won);
    ck_assert_double_eq_tol(candidate("baked")->microseconds, 500, 5);
    ck_assert_double_eq_tol(candidate("not baked")->microseconds, 1000, 5);

    const cj_counters before = counters();
    const int loads = fake->loads;
    now.width ^= 4;
    launch();
    ck_assert(!ran_baked && sent_width == now.width && !ask()->baked);
    CONTAINS(ask()->reason, "not those that were baked");
    now.width ^= 4;
    const size_t allocations = allocation_count();
    launch();
    ck_assert(way != IN_LAUNCH || allocation_count() == allocations);
    ck_assert(ran_baked && counters().compiles == before.compiles && fake->loads == loads);
}
END_TEST

START_TEST(baking_that_gains_nothing_is_tried_once) {
    prepare(NULL);
    baked_time = 0.99F;
    run_for(3, NULL);
    const uint64_t compiles = counters().compiles;
    run_for(10, NULL);
    ck_assert(!ran_baked && candidate("not baked")->won && candidate("baked")->microseconds > 0);
    ck_assert_uint_eq(counters().compiles, compiles);
}
END_TEST

static void step_each_launch(int turn) {
    now.time = turn;
}

static void step_every_three_seconds(int turn) {
    now.time = turn / 300;
}

START_TEST(a_field_that_keeps_changing_is_left_out) {
    prepare(NULL);
    run_for(12, _i ? step_every_three_seconds : step_each_launch);
    ck_assert(ran_baked && baked_bytes("s") == sizeof now - sizeof now.time);
    const uint64_t compiles = counters().compiles;
    run_for(40, _i ? step_every_three_seconds : step_each_launch);
    ck_assert(ran_baked && counters().compiles == compiles);
    now.key ^= 1 << 30;
    launch();
    ck_assert(!ran_baked);
}
END_TEST

static void change_each_in_turn(int turn) {
    static int seen = -1;
    if (turn / 1700 != seen)
        ++*(turn / 1700 % 3 == 0 ? &now.width : turn / 1700 % 3 == 1 ? &now.time : &now.key);
    seen = turn / 1700;
}

START_TEST(values_that_never_last_are_baked_ever_more_rarely) {
    prepare(NULL);
    run_for(300, change_each_in_turn);
    const uint64_t compiles = counters().compiles;
    run_for(200, change_each_in_turn);
    ck_assert_uint_le(counters().compiles, compiles + 1);
}
END_TEST

START_TEST(the_variant_for_other_values_is_not_evicted) {
    prepare(NULL);
    run_for(3, NULL);
    cj_kernel *const other = make_kernel(two_tables, CJ_HOME_AUTO);
    engine->variants.limit = counters().variants;
    for (size_t length = 1; length < 8; length++) {
        OK(launch_tagged(other, NULL, 0, length));
        launch();
    }
    OK(cj_engine_freeze(engine, true));
    now.width++;
    launch();
    ck_assert(sent_width == now.width && counters().evictions == 7);
}
END_TEST

START_TEST(a_value_that_changes_once_is_baked_again) {
    prepare(NULL);
    run_for(3, NULL);
    now.width = 9;
    run_for(3, NULL);
    ck_assert(ran_baked && baked_bytes("s") == sizeof now);
}
END_TEST

static void vary_taps(int turn) {
    tap_count = 1 + (size_t)turn * 37 % LONGEST;
}

START_TEST(settings_are_baked_beside_a_table_whose_length_varies) {
    tap_count = 1;
    prepare(NULL);
    run_for(5, vary_taps);
    ck_assert(ran_baked && ask()->kind == CJ_VARIANT_ANY_LENGTH);
    ck_assert(baked_bytes("s") == sizeof now && baked_bytes("taps") == 0);
    now.width++;
    launch();
    ck_assert(!ran_baked && sent_width == now.width);
}
END_TEST

START_TEST(a_baked_variant_that_cannot_run_a_launch_gives_way) {
    tap_count = (size_t)_i;
    prepare(NULL);
    run_for(5, _i ? vary_taps : NULL);
    ck_assert(ran_baked);
    fake->failing_call = "cuLaunchKernel";
    fake->failure = CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    launch();
    ck_assert_ptr_null(fake->failing_call);
    run_for(1, _i ? vary_taps : NULL);
    ck_assert(ran_baked);
}
END_TEST

START_TEST(nothing_is_baked_unless_adaptive_sizing_may_choose) {
    prepare(NULL);
    open_program(CJ_PROGRAM(.source = source,
                            .sizing = _i == 0 ? CJ_SIZING_EXACT : CJ_SIZING_ADAPTIVE,
                            .home = _i == 1 ? CJ_HOME_PARAMS : CJ_HOME_AUTO));
    launch();
    OK(cj_engine_freeze(engine, _i == 2));
    run_for(3, NULL);
    ck_assert(!ask()->baked && counters().compiles == 1 && counters().trials == 0);
}
END_TEST

START_TEST(running_out_of_memory_costs_no_launch) {
    prepare(NULL);
    launch();
    for (size_t turn = 0; turn < 600; turn++) {
        fail_allocation(1 + turn / 8 % (size_t)(3 + 7 * _i));
        const cj_status status = try_launch(NULL);
        (void)cj_engine_wait(engine);
        fail_allocation(0);
        OK(status);
        run_queued_work();
        skip_time(0.01);
        ck_assert(sent_width == now.width || sent_width == 0);
    }
}
END_TEST

/* ---- The disk ---- */

static char folder[PATH_MAX];

static void prepare_with_cache(void) {
    snprintf(folder, sizeof folder, "%s", scratch_path("cache"));
    prepare(folder);
}

static bool a_file_has(const void *wanted, size_t length) {
    DIR *const list = opendir(folder);
    bool found = false;
    for (const struct dirent *entry = NULL; (entry = readdir(list));) {
        static char bytes[1 << 20];
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", folder, entry->d_name);
        FILE *const file = fopen(path, "rb");
        found |= memmem(bytes, fread(bytes, 1, sizeof bytes, file), wanted, length) != NULL;
        fclose(file);
    }
    closedir(list);
    return found;
}

START_TEST(only_values_that_were_forced_into_the_code_reach_the_disk) {
    prepare_with_cache();
    run_for(3, NULL);
    ck_assert(ran_baked && !a_file_has(&now.key, sizeof now.key));
    open_program(CJ_PROGRAM(.source = source, .home = CJ_HOME_CODE));
    launch();
    ck_assert(ran_baked && a_file_has(&now.key, sizeof now.key));
}
END_TEST

START_TEST(nvcc_gets_values_only_in_memory) {
    char script[3 * PATH_MAX];
    prepare_with_cache();
    snprintf(script, sizeof script,
             "#!/bin/sh\ngrep -qi 5ec2e7ab *.cu && echo \"<$(stat -f -c %%T .)>\" >>'%s/seen'\n"
             "grep -qi 5ec2e7ab *.cu && [ \"$(stat -f -c %%T .)\" != tmpfs ] && exit 1\nexec '%s' "
             "\"$@\"\n",
             folder, nvcc_path());
    const char *const path = scratch_file("nvcc", script);
    ck_assert(chmod(path, S_IRWXU) == 0 && setenv("CONSTJIT_NVCC", path, 1) == 0);
    open_program(
        CJ_PROGRAM(.source = source, .sizing = CJ_SIZING_ADAPTIVE, .compiler = CJ_COMPILER_NVCC));
    run_for(3, NULL);
    ck_assert(ran_baked && a_file_has("<tmpfs>", strlen("<tmpfs>")));
}
END_TEST

START_TEST(a_later_run_bakes_with_no_trial_if_that_won) {
    prepare_with_cache();
    baked_time = _i ? 0.5F : 1;
    run_for(3, NULL);
    prepare_with_cache();
    now.width = 5;
    run_for(3, NULL);
    ck_assert(ran_baked == _i && counters().trials == 0 && counters().compiles == (uint64_t)_i);
    CONTAINS(ask()->reason, "earlier run");
}
END_TEST

const test_entry baking_tests[] = {
    {&steady_values_are_baked_and_a_new_one_runs_at_once, GIVINGS},
    {&baking_that_gains_nothing_is_tried_once, 1},
    {&a_field_that_keeps_changing_is_left_out, 2},
    {&values_that_never_last_are_baked_ever_more_rarely, 1},
    {&the_variant_for_other_values_is_not_evicted, 1},
    {&a_value_that_changes_once_is_baked_again, 1},
    {&settings_are_baked_beside_a_table_whose_length_varies, 1},
    {&a_baked_variant_that_cannot_run_a_launch_gives_way, 2},
    {&nothing_is_baked_unless_adaptive_sizing_may_choose, 3},
    {&running_out_of_memory_costs_no_launch, 3},
    {&only_values_that_were_forced_into_the_code_reach_the_disk, 1},
    {&a_later_run_bakes_with_no_trial_if_that_won, 2},
    {0},
};

const test_entry nvcc_baking_tests[] = {{&nvcc_gets_values_only_in_memory, 1}, {0}};
