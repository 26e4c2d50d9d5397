/* The third layer: results from a real GPU. */
#include <sys/wait.h>
#include <unistd.h>

#include "gpu.h"

/* Asked in a child, as no process can use CUDA once its parent has. */
static bool have_gpu(void) {
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        int count = 0;
        if (cj_device_count(&count) != CJ_OK)
            printf("%s\n", cj_last_error());
        exit(count > 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status = 0;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static void setup(void) {
    open_engine(NULL);
}

int main(void) {
    const test_group groups[] = {
        {"results", result_tests},
        {"addresses", address_tests},
        {"functions", function_tests},
        {"ptx", ptx_tests},
        {"concurrency", concurrency_tests},
        {"constants", constant_tests},
        {"sources", source_tests},
        {"recipes", recipe_tests},
        {"globals", global_tests},
        {"sizing", sizing_tests},
        {"bounded", bounded_tests},
        {"large_bounds", large_bound_tests},
        {"ranges", range_tests},
        {"staging", staging_tests},
        {"window", window_tests},
        {"routing", routing_tests},
        {"graphs", graph_tests},
        {"batches", batch_tests},
        {"nodes", node_tests},
        {"checked", checked_tests},
        {"guest", guest_tests},
        {"model", model_tests},
        /* These two come last, as they cannot run under compute-sanitizer. */
        {"busy_capture", busy_capture_tests},
        {"lost", lost_tests}};
    const size_t count = COUNT(groups) - (under_memcheck() ? 2 : 0);
    /* These start processes of their own, so they must not have used CUDA. */
    const test_group differential[] = {{"differential", differential_tests},
                                       {"programs", program_tests}};
    const test_group with_nvcc[] = {{"ports", port_tests},
                                    {"links", link_tests},
                                    {"code", code_tests},
                                    {"baking", baking_tests}};
    const char *const required = getenv("CONSTJIT_REQUIRE_GPU");
    if (!have_gpu() && !(required && strcmp(required, "1") == 0)) {
        (void)skip_groups("differential", differential, COUNT(differential));
        (void)skip_groups("nvcc", with_nvcc, COUNT(with_nvcc));
        return skip_groups("gpu", groups, COUNT(groups));
    }
    if (count < COUNT(groups))
        (void)skip_groups("gpu", groups + count, COUNT(groups) - count);
    int status = run_groups("differential", differential, COUNT(differential), NULL, NULL);
    if (nvcc_path())
        status |= run_groups("nvcc", with_nvcc, COUNT(with_nvcc), setup, close_engine);
    else
        (void)skip_groups("nvcc", with_nvcc, COUNT(with_nvcc));
    return run_groups("gpu", groups, count, setup, close_engine) | status;
}
