/* The second layer: the launch path, on the test driver. */
#include <dlfcn.h>

#include "driver.h"

fake_state *fake;

static void setup(void) {
    setenv("CONSTJIT_LIBCUDA", TEST_DRIVER_PATH, 1);
    /* Opened directly, so that tests can set it up before the library first sees it. */
    void *const handle = dlopen(TEST_DRIVER_PATH, RTLD_NOW);
    ck_assert_msg(handle != NULL, "%s", dlerror());
    void *const address = dlsym(handle, "fake_driver_state");
    fake_state *(*get_state)(void) = NULL;
    memcpy(&get_state, &address, sizeof get_state);
    fake = get_state();
}

/* Every test also shows that nothing leaks. */
static void teardown(void) {
    close_engine();
    ck_assert_int_eq(fake->modules, 0);
    ck_assert_int_eq(fake->events, 0);
    ck_assert_int_eq(fake->buffers, 0);
}

int main(void) {
    const test_group groups[] = {{"values", value_tests},
                                 {"threads", thread_tests},
                                 {"variants", variant_tests},
                                 {"failures", failure_tests},
                                 {"sharing", sharing_tests},
                                 {"globals", global_tests},
                                 {"variables", variable_tests},
                                 {"adaptive", adaptive_tests},
                                 {"warming", warming_tests},
                                 {"guest", guest_tests},
                                 {"faults", fault_tests},
                                 {"released", released_tests},
                                 {"model", model_tests},
                                 {"limits", limit_tests},
                                 {"remembered", remembered_tests},
                                 {"growth", growth_tests},
                                 {"stack", stack_tests}};
    return run_groups("driver", groups, COUNT(groups), setup, teardown);
}
