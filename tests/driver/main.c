/* The second layer: the launch path, on the test driver. */
#include "driver.h"

static void setup(void) {
    set_up_driver();
    fake->is_exempt = is_checking_driver;
}

int main(void) {
    const test_group groups[] = {
        {"values", value_tests},       {"threads", thread_tests},
        {"variants", variant_tests},   {"failures", failure_tests},
        {"sharing", sharing_tests},    {"globals", global_tests},
        {"variables", variable_tests}, {"adaptive", adaptive_tests},
        {"warming", warming_tests},    {"guest", guest_tests},
        {"faults", fault_tests},       {"compile_faults", compile_fault_tests},
        {"released", released_tests},  {"model", model_tests},
        {"limits", limit_tests},       {"remembered", remembered_tests},
        {"growth", growth_tests},      {"streams", stream_tests},
        {"parts", part_tests},         {"freeing", freeing_tests},
        {"functions", function_tests}, {"programs", program_tests},
        {"stack", stack_tests},        {"window", window_tests},
        {"bounded", bounded_tests},    {"baking", baking_tests},
        {"winners", winner_tests},     {"batches", batch_tests},
        {"nodes", node_tests},         {"nvcc", nvcc_baking_tests}};
    /* The last needs nvcc. */
    const size_t count = COUNT(groups) - !nvcc_path();
    if (count < COUNT(groups))
        (void)skip_groups("driver", groups + count, 1);
    return run_groups("driver", groups, count, setup, tear_down_driver);
}
