#ifndef TESTS_HOST_H
#define TESTS_HOST_H

#include "../support/support.h"

extern const test_entry symbol_tests[], file_tests[], macro_tests[], ptx_tests[], plan_tests[],
    source_tests[], home_tests[], api_tests[], library_tests[], read_tests[], cache_tests[],
    process_tests[], isolation_tests[], grammar_tests[], port_tests[], reuse_tests[], link_tests[],
    bounded_tests[], code_tests[], checked_tests[];

#endif
