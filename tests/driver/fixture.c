/* What comes before and after each test on the test driver. */
#include <dlfcn.h>

#include "driver.h"

fake_state *fake;

void set_up_driver(void) {
    setenv("CONSTJIT_LIBCUDA", TEST_DRIVER_PATH, 1);
    /* Opened directly, so that tests can set it up before the library first sees it. */
    void *const handle = dlopen(TEST_DRIVER_PATH, RTLD_NOW);
    ck_assert_msg(handle != NULL, "%s", dlerror());
    void *const address = dlsym(handle, "fake_driver_state");
    fake_state *(*get_state)(void) = NULL;
    memcpy(&get_state, &address, sizeof get_state);
    fake = get_state();
}

/* Every test also shows that nothing leaks, and that nothing is freed too early. */
void tear_down_driver(void) {
    close_engine();
    ck_assert_int_eq(fake->modules, 0);
    ck_assert_int_eq(fake->events, 0);
    ck_assert_int_eq(fake->buffers, 0);
    ck_assert_int_eq(fake->stale_uses, 0);
}
