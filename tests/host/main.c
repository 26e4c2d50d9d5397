/* The first layer: planning, PTX work and real compiles, with no driver. */
#include "host.h"

static void setup(void) {
    setenv("CONSTJIT_LIBCUDA", "/nonexistent/libcuda.so.1", 1);
    open_engine(CJ_ENGINE(.arch = "sm_90", .log = keep_log));
}

int main(void) {
    const test_group groups[] = {
        {"macros", macro_tests},        {"ptx", ptx_tests},         {"plan", plan_tests},
        {"source", source_tests},       {"homes", home_tests},      {"api", api_tests},
        {"libraries", library_tests},   {"files", file_tests},      {"symbols", symbol_tests},
        {"reads", read_tests},          {"cache", cache_tests},     {"process", process_tests},
        {"isolation", isolation_tests}, {"grammar", grammar_tests}, {"reuse", reuse_tests},
        {"linker", link_tests},         {"bounded", bounded_tests}, {"code", code_tests},
        {"checked", checked_tests},     {"ports", port_tests}};
    /* The last needs nvcc. */
    const size_t count = COUNT(groups) - !nvcc_path();
    if (count < COUNT(groups))
        (void)skip_groups("host", groups + count, 1);
    return run_groups("host", groups, count, setup, close_engine);
}
