/* Finds NVIDIA's libraries and the toolkit's headers. */
#include <dlfcn.h>
#include <libgen.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cuda/internal.h"

const char *cj_environment(const char *name) {
    const char *const value = getenv(name);
    return value && *value ? value : NULL;
}

cj_status cj_open_once(cj_once *once, cj_status (*open)(void)) {
    pthread_mutex_lock(&once->lock);
    const cj_status status = once->done ? CJ_OK : open();
    once->done = status == CJ_OK;
    pthread_mutex_unlock(&once->lock);
    return status;
}

bool cj_library_try(cj_opened_library *library, const char *directory, const char *file) {
    char *const path = library->path;
    if (snprintf(path, PATH_MAX, "%s%s%s", directory ? directory : "", directory ? "/" : "",
                 file) >= PATH_MAX)
        return false;
    library->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library->handle) {
        cj_error_append("\n  %s%s", strchr(path, '/') ? "" : "on the loader's path, ", dlerror());
        return false;
    }
    const struct link_map *map = NULL;
    char here[PATH_MAX] = "";
    /* The isolated compiler opens it again, perhaps from another working directory. */
    if (dlinfo(library->handle, RTLD_DI_LINKMAP, &map) == 0 &&
        (*map->l_name == '/' || getcwd(here, sizeof here)))
        (void)!snprintf(path, PATH_MAX, "%s%s%s", here, *here ? "/" : "", map->l_name);
    return true;
}

static bool visit_toolkit(cj_folder_fn visit, void *user, const char *root) {
    static const char *const folders[] = {"lib64", "lib"};
    for (size_t i = 0; root && i < sizeof folders / sizeof *folders; i++) {
        char directory[PATH_MAX];
        if (snprintf(directory, sizeof directory, "%s/%s", root, folders[i]) < PATH_MAX &&
            visit(user, directory))
            return true;
    }
    return false;
}

bool cj_each_toolkit_folder(cj_folder_fn visit, void *user) {
    return visit_toolkit(visit, user, cj_environment("CUDA_HOME")) ||
           visit_toolkit(visit, user, cj_environment("CUDA_PATH")) ||
           (CJ_CUDA_LIBDIR[0] && visit(user, CJ_CUDA_LIBDIR)) ||
           visit(user, "/usr/local/cuda/lib64");
}

typedef struct search {
    cj_opened_library *library;
    const char *file;
} search;

static bool try_folder(void *user, const char *folder) {
    const search *const s = user;
    return cj_library_try(s->library, folder, s->file);
}

bool cj_library_search(cj_opened_library *library, const char *file) {
    return cj_library_try(library, NULL, file) ||
           cj_each_toolkit_folder(try_folder, &(search){library, file});
}

bool cj_library_try_beside(cj_opened_library *library, const cj_opened_library *neighbour,
                           const char *file) {
    const char *const slash = strrchr(neighbour->path, '/');
    if (!slash)
        return false;
    char directory[PATH_MAX];
    (void)snprintf(directory, sizeof directory, "%.*s", (int)(slash - neighbour->path),
                   neighbour->path);
    return cj_library_try(library, directory, file);
}

bool cj_library_bind(const cj_opened_library *library, const char *symbol, void *pointer) {
    void *const address = dlsym(library->handle, symbol);
    /* ISO C has no cast from an object pointer to a function pointer. */
    memcpy(pointer, &address, sizeof address);
    return address != NULL;
}

/* ---- Headers ---- */

bool cj_folder_holds(const char *folder, const char *file) {
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, file) < PATH_MAX && access(path, R_OK) == 0;
}

bool cj_is_toolkit_include(const char *folder) {
    return cj_folder_holds(folder, "cuda_fp16.h") || cj_folder_holds(folder, "cuda/std/version");
}

void cj_find_toolkit_include(const cj_opened_library *nvrtc, char folder[PATH_MAX]) {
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
