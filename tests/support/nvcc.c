/* Binaries for tests, from the toolkit's nvcc. */
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cuda/cuda.h"
#include "support.h"

static char nvcc[PATH_MAX];

const char *nvcc_path(void) {
    return cj_find_nvcc((cj_strings){0}, nvcc) == CJ_OK ? nvcc : NULL;
}

const char *built_by_nvcc(const char *name, const char *source, const char *const *options) {
    enum { MOST_ARGS = 16, MOST_FILES = 8 };
    static char paths[MOST_FILES][PATH_MAX];
    static size_t count;
    char *const path = paths[count++ % MOST_FILES];
    char input[PATH_MAX];
    char arch[32];
    cj_engine_info info = {.struct_size = sizeof info};
    OK(cj_engine_get_info(engine, &info));
    snprintf(arch, sizeof arch, "-arch=%s", info.arch);
    snprintf(input, sizeof input, "%s", scratch_file("built.cu", source));
    snprintf(path, PATH_MAX, "%s", scratch_path(name));
    const char *args[MOST_ARGS] = {nvcc, input, "-o", path};
    size_t used = 4;
    bool has_arch = false;
    for (; *options; options++) {
        has_arch |= strstr(*options, "arch") != NULL;
        args[used++] = *options;
    }
    args[used] = has_arch ? NULL : arch;
    char *argv[MOST_ARGS];
    memcpy(argv, args, sizeof argv);
    pid_t child = 0;
    int status = 1;
    ck_assert(nvcc_path() && posix_spawn(&child, nvcc, NULL, NULL, argv, environ) == 0 &&
              waitpid(child, &status, 0) == child && status == 0);
    return path;
}

const char *device_runtime(void) {
    static char path[2 * PATH_MAX];
    ck_assert(nvcc_path());
    static const char *const folders[] = {"lib64", "lib", "lib/x86_64-linux-gnu"};
    for (size_t i = 0; i < COUNT(folders) && access(path, R_OK) != 0; i++)
        snprintf(path, sizeof path, "%.*s../%s/libcudadevrt.a",
                 (int)(strlen(nvcc) - strlen("nvcc")), nvcc, folders[i]);
    return path;
}
