/* Kernels and buffers, by hand and through constjit. */
#include <limits.h>

#include "bench.h"

/* Each use looks its function up once, so that timed compiles do not pay for that. */
#define NVRTC(function, ...)                                                          \
    do {                                                                              \
        static __typeof__(function) *call;                                            \
        if (!call)                                                                    \
            call = (__typeof__(function) *)raw_function(CJ_LIBRARY_NVRTC, #function); \
        raw_check(call(__VA_ARGS__), #function);                                      \
    } while (0)

cj_engine *begin_engine(void) {
    cj_engine *const earlier = engine;
    check(cj_engine_create(&engine,
                           CJ_ENGINE(.cache_dir = CJ_CACHE_OFF, .max_variants = MAX_VARIANTS)));
    return earlier;
}

void end_engine(cj_engine *earlier) {
    cj_engine_destroy(engine);
    engine = earlier;
}

void *device_copy(const void *host, size_t bytes) {
    void *device = NULL;
    check(cj_alloc(engine, bytes, &device));
    if (host)
        check(cj_upload(engine, device, host, bytes, stream));
    else
        CU(cuMemsetD8Async, (CUdeviceptr)device, 0, bytes, stream);
    check(cj_sync(engine, stream));
    return device;
}

static cj_kernel *kernel_of(const cj_program_desc *desc, const char *name, cj_program **program) {
    cj_kernel *kernel = NULL;
    check(cj_program_create(program, engine, desc));
    check(cj_program_kernel(*program, name, &kernel));
    return kernel;
}

cj_kernel *make_kernel(const char *source, const char *name, cj_home home, cj_program **program) {
    return kernel_of(CJ_PROGRAM(.source = source, .home = home), name, program);
}

cj_kernel *make_sized_kernel(const char *source, const char *name, cj_sizing sizing,
                             cj_program **program) {
    return kernel_of(CJ_PROGRAM(.source = source, .sizing = sizing), name, program);
}

cj_counters counters_now(void) {
    cj_counters now = {.struct_size = sizeof now};
    check(cj_engine_get_counters(engine, &now));
    return now;
}

void heat(void (*launch_some)(void *argument), void *argument) {
    const double deadline = now_us() + 30e6;
    for (const uint64_t trials = counters_now().trials; counters_now().trials == trials;) {
        verify(now_us() < deadline, "adaptive sizing did not settle");
        launch_some(argument);
    }
}

char *cubin_by_hand(const char *source, size_t *size) {
    cj_engine_info gpu = {.struct_size = sizeof gpu};
    cj_library_info nvrtc = {.struct_size = sizeof nvrtc};
    check(cj_engine_get_info(engine, &gpu));
    check(cj_library_get_info(CJ_LIBRARY_NVRTC, &nvrtc));
    char arch[32];
    snprintf(arch, sizeof arch, "-arch=%s", gpu.arch);
    char includes[2][PATH_MAX + 32];
    for (int i = 0; i < 2; i++)
        snprintf(includes[i], sizeof *includes, "-I%.*s/../include%s",
                 (int)(strrchr(nvrtc.path, '/') - nvrtc.path), nvrtc.path, i ? "/cccl" : "");
    /* Or NVRTC's own cache would serve an earlier run's compile, which is not a cold one. */
    const char *const options[] = {arch, includes[0], includes[1], "--no-cache"};
    const bool has_cache = nvrtc.major > 12 || nvrtc.minor >= 9;

    nvrtcProgram program = NULL;
    NVRTC(nvrtcCreateProgram, &program, source, "by_hand.cu", 0, NULL, NULL);
    NVRTC(nvrtcCompileProgram, program, has_cache ? 4 : 3, options);
    NVRTC(nvrtcGetCUBINSize, program, size);
    char *const cubin = malloc(*size);
    verify(cubin != NULL, "out of memory");
    NVRTC(nvrtcGetCUBIN, program, cubin);
    NVRTC(nvrtcDestroyProgram, &program);
    return cubin;
}

CUmodule compile_by_hand(const char *source) {
    char *const cubin = cubin_by_hand(source, &(size_t){0});
    CUmodule module = NULL;
    CU(cuModuleLoadData, &module, cubin);
    free(cubin);
    return module;
}

CUfunction function_in(CUmodule module, const char *name) {
    CUfunction function = NULL;
    CU(cuModuleGetFunction, &function, module, name);
    return function;
}

CUdeviceptr symbol_in(CUmodule module, const char *name) {
    CUdeviceptr address = 0;
    CU(cuModuleGetGlobal, &address, NULL, module, name);
    return address;
}
