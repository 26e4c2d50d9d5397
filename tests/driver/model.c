/* The model test, with this file in the kernel's place. */
#include "../support/model.h"

#include <string.h>

#include "../support/model_tables.h"
#include "driver.h"

static void *address_in(const fake_bytes *bytes) {
    void *address = NULL;
    memcpy(&address, bytes->data, sizeof address);
    return address;
}

/* A bound is a power of two, and none of the model's tables is as long. */
static bool is_exact(const fake_bytes *table) {
    return !table->pointee && (table->size < 64 || (table->size & (table->size - 1)) != 0);
}

static void play(const fake_launch *launch) {
    for (size_t i = 1; i < launch->param_count + launch->constant_count; i++) {
        const fake_bytes *const bytes = i < launch->param_count
                                            ? &launch->params[i]
                                            : &launch->constants[i - launch->param_count];
        play_model_kernel(address_in(launch->params), bytes->pointee ? bytes->live : bytes->data,
                          is_exact(bytes) ? bytes->size / sizeof(uint32_t) : 0);
    }
}

/* Long enough for adaptive sizing to specialise. */
static float duration(const fake_bytes *params, size_t count) {
    (void)params, (void)count;
    return 1;
}

static void run(unsigned seed, unsigned longest_burst, size_t launches) {
    fake->run = play;
    fake->duration = duration;
    start_model(seed, longest_burst);
    const model_totals totals = run_model(launches);
    end_model();
    check_model(totals);
}

/* Short bursts make many variants come and go, and long ones let much work queue up. */
START_TEST(random_steps_agree_with_the_model) {
    run(1 + _i, _i ? 400 : 40, _i ? 150000 : 50000);
}
END_TEST

START_TEST(random_steps_free_nothing_early_where_the_driver_does_not_wait) {
    fake->frees_do_not_wait = fake->unloads_do_not_wait = true;
    run(3, 40, 30000);
}
END_TEST

const test_entry model_tests[] = {
    {&random_steps_agree_with_the_model, 2},
    {&random_steps_free_nothing_early_where_the_driver_does_not_wait, 1},
    {0}};
