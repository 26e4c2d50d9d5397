#include "cuda/toolkit.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool cj_folder_holds(const char *folder, const char *file) {
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, file) < PATH_MAX && access(path, R_OK) == 0;
}

bool cj_is_toolkit_include(const char *folder) {
    return cj_folder_holds(folder, "cuda_fp16.h") || cj_folder_holds(folder, "cuda/std/version");
}

void cj_find_toolkit_include(const cj_shared_library *nvrtc, char folder[PATH_MAX]) {
    char real[PATH_MAX];
    const char *const beside = realpath(nvrtc->path, real) ? dirname(real) : NULL;
    const char *const places[][2] = {{beside, "../include"},
                                     {beside, "../../cuda_runtime/include"}, /* CUDA 12's wheels */
                                     {cj_environment("CUDA_HOME"), "include"},
                                     {cj_environment("CUDA_PATH"), "include"},
                                     {CJ_CUDA_LIBDIR[0] ? CJ_CUDA_LIBDIR : NULL, "../include"},
                                     {"/usr/local/cuda", "include"},
                                     {"/usr", "include"}};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        if (places[i][0] &&
            snprintf(folder, PATH_MAX, "%s/%s", places[i][0], places[i][1]) < PATH_MAX &&
            cj_is_toolkit_include(folder))
            return;
    *folder = '\0';
}

bool cj_is_toolkit_header(const char *name) {
    static const char *const starts[] = {"cuda/",
                                         "cuda_fp",
                                         "cuda_bf",
                                         "cuda_runtime",
                                         "cuda_pipeline",
                                         "cuda_awbarrier",
                                         "cub/",
                                         "thrust/",
                                         "nv/",
                                         "crt/",
                                         "cooperative_groups",
                                         "curand",
                                         "cuComplex.h",
                                         "mma.h",
                                         "math_constants.h",
                                         "vector_types.h",
                                         "vector_functions.h",
                                         "device_launch_parameters.h",
                                         "builtin_types.h"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (strncmp(name, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}
