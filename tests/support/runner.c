#include "runner.h"

#include <stdio.h>
#include <stdlib.h>

enum { TIMEOUT_SECONDS = 120, EXIT_SKIPPED = 77 };

int run_groups(const char *layer, const test_group *groups, size_t count, SFun setup,
               SFun teardown) {
    /* A test that wants the disk cache names a folder. */
    setenv("CONSTJIT_CACHE_DIR", "off", 1);
    setenv("CONSTJIT_COMPILER", COMPILER_PATH, 1);
    Suite *const suite = suite_create(layer);
    for (size_t i = 0; i < count; i++) {
        TCase *const group = tcase_create(groups[i].name);
        tcase_set_timeout(group, TIMEOUT_SECONDS);
        if (setup)
            tcase_add_checked_fixture(group, setup, teardown);
        for (const test_entry *entry = groups[i].entries; entry->test; entry++)
            tcase_add_loop_test(group, *entry->test, 0, entry->runs);
        suite_add_tcase(suite, group);
    }
    SRunner *const runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    const int failed = srunner_ntests_failed(runner);
    printf("%s: %d passed, %d failed, 0 skipped\n", layer, srunner_ntests_run(runner) - failed,
           failed);
    fflush(stdout);
    srunner_free(runner);
    return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int skip_groups(const char *layer, const test_group *groups, size_t count) {
    int skipped = 0;
    for (size_t i = 0; i < count; i++)
        for (const test_entry *entry = groups[i].entries; entry->test; entry++)
            skipped += entry->runs;
    printf("%s: 0 passed, 0 failed, %d skipped\n", layer, skipped);
    return EXIT_SKIPPED;
}
