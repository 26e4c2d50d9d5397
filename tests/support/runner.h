/* Runs a layer's tests under Check, and ends with a line of counts. */
#ifndef TESTS_RUNNER_H
#define TESTS_RUNNER_H

#include <check.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* A file's tests; the list ends with `{0}`. A test runs once for each `_i` below `runs`. */
typedef struct test_entry {
    const TTest *const *test;
    int runs;
} test_entry;

typedef struct test_group {
    const char *name;
    const test_entry *entries;
} test_group;

/* These return the exit status that Automake expects. `setup` and `teardown` may be null. */
int run_groups(const char *layer, const test_group *groups, size_t count, SFun setup,
               SFun teardown);
int skip_groups(const char *layer, const test_group *groups, size_t count);

#endif
