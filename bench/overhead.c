/* The host time that constjit itself takes in a warm step of 240 bytes. The engine gets a copy of
 * its table of driver functions, in which the launch is a stand-in. All else is the library as
 * installed. Nothing runs on the GPU, so this part works on the test driver too. */
#include "launch/launch.h"
#include "step.h"

enum { STEPS = 10000, ROUNDS = 101 };
enum { EXACT, ADAPTIVE, SIZINGS };
enum { REAL_QUERIES, NO_QUERIES, DRIVERS };

static unsigned arrays[ARRAYS][SMALL_WORDS];
static unsigned results[STEPS];

/* Does the kernel's work on the spot, so that each step's values are still checked. */
static CUresult launch_on_host(const CUlaunchConfig *config, CUfunction function, void **params,
                               void **extra) {
    (void)config, (void)function, (void)extra;
    unsigned sum = 0;
    for (size_t i = 1; i <= ARRAYS; i++) {
        const unsigned *const array = params[i];
        sum += array[0] + array[SMALL_WORDS - 1];
    }
    **(unsigned **)params[0] = sum;
    return CUDA_SUCCESS;
}

static CUresult say_current(CUcontext *context) {
    *context = engine->backend.gpu.context;
    return CUDA_SUCCESS;
}

static CUresult say_not_capturing(CUstream unused, CUstreamCaptureStatus *status) {
    (void)unused;
    *status = CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

static double ns_since(double start) {
    return (now_us() - start) * 1000 / STEPS;
}

static double time_steps(cj_kernel *kernel, const cj_driver *driver) {
    const cj_driver *const real = engine->backend.gpu.cu;
    memset(results, 0, sizeof results);
    engine->backend.gpu.cu = driver;
    const double start = now_us();
    for (unsigned step = 0; step < STEPS; step++)
        small_step(kernel, stream, arrays, results, step);
    const double each = ns_since(start);
    engine->backend.gpu.cu = real;
    for (unsigned step = 0; step < STEPS; step++)
        verify(results[step] == step_result(step), "a step passed the wrong values");
    return each;
}

static double time_context_query(void) {
    CUcontext context = NULL;
    const double start = now_us();
    for (unsigned step = 0; step < STEPS; step++)
        (void)engine->backend.gpu.cu->cuCtxGetCurrent(&context);
    verify(context == engine->backend.gpu.context, "asking for the context");
    return ns_since(start);
}

static double time_capture_query(void) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    const double start = now_us();
    for (unsigned step = 0; step < STEPS; step++)
        (void)engine->backend.gpu.cu->cuStreamIsCapturing(stream, &status);
    verify(status == CU_STREAM_CAPTURE_STATUS_NONE, "asking about a capture");
    return ns_since(start);
}

/* Warming leaves an adaptive shape on its exact variant, where this one settles when it is hot. */
static cj_kernel *warm_kernel(cj_sizing sizing, cj_program **program) {
    cj_kernel *const kernel = make_sized_kernel(UNSIZED_STEP, "step", sizing, program);
    check(cj_warm(kernel, &(cj_warm_desc){.struct_size = sizeof(cj_warm_desc),
                                          .stream = stream,
                                          CJ_CONSTS(CJ_ARRAY("a", arrays[0], SMALL_WORDS),
                                                    CJ_ARRAY("b", arrays[1], SMALL_WORDS),
                                                    CJ_ARRAY("c", arrays[2], SMALL_WORDS))}));
    return kernel;
}

static void report(double steps[SIZINGS][DRIVERS][ROUNDS], double queries[2][ROUNDS]) {
    begin_table("overhead", "Call", "Nanoseconds of host time, with the launch itself left out");
    for (size_t sizing = 0; sizing < SIZINGS; sizing++) {
        const char *const name = sizing == EXACT ? "exact" : "adaptive";
        const double in_all = median(steps[sizing][REAL_QUERIES], ROUNDS);
        add_row("cj_launch, %s", name);
        add_figure("In all", in_all);
        add_figure("Without queries", median(steps[sizing][NO_QUERIES], ROUNDS));
        char what[96];
        snprintf(what, sizeof what, "%s, 240 bytes: own host time with driver queries, ns", name);
        /* It follows the processor's speed, so no limit suits every host. */
        report_without_target(what, in_all);
    }
    for (size_t query = 0; query < 2; query++) {
        add_row("%s", query ? "cuStreamIsCapturing" : "cuCtxGetCurrent");
        add_figure("In all", median(queries[query], ROUNDS));
    }
    end_table();
}

void bench_overhead(void) {
    cj_program *programs[SIZINGS];
    cj_kernel *const kernels[SIZINGS] = {warm_kernel(CJ_SIZING_EXACT, &programs[EXACT]),
                                         warm_kernel(CJ_SIZING_ADAPTIVE, &programs[ADAPTIVE])};
    cj_driver drivers[DRIVERS] = {*engine->backend.gpu.cu};
    drivers[REAL_QUERIES].cuLaunchKernelEx = launch_on_host;
    drivers[NO_QUERIES] = drivers[REAL_QUERIES];
    drivers[NO_QUERIES].cuCtxGetCurrent = say_current;
    drivers[NO_QUERIES].cuStreamIsCapturing = say_not_capturing;

    double steps[SIZINGS][DRIVERS][ROUNDS];
    double queries[2][ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        for (size_t sizing = 0; sizing < SIZINGS; sizing++)
            for (size_t driver = 0; driver < DRIVERS; driver++)
                steps[sizing][driver][round] = time_steps(kernels[sizing], &drivers[driver]);
        queries[0][round] = time_context_query();
        queries[1][round] = time_capture_query();
    }
    report(steps, queries);
    for (size_t sizing = 0; sizing < SIZINGS; sizing++)
        cj_program_destroy(programs[sizing]);
}
