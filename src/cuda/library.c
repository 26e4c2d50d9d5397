/* Finds NVIDIA's libraries and the toolkit's headers. */
#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cuda/internal.h"

const char *cj_environment(const char *name) {
    const char *const value = secure_getenv(name);
    return value && *value ? value : NULL;
}

cj_status cj_open_once(cj_once *once, cj_status (*open)(void)) {
    if (once->done)
        return CJ_OK;
    CJ_TRY(cj_enter_compiler(pthread_self()));
    pthread_mutex_lock(&once->lock);
    const cj_status status = once->done ? CJ_OK : open();
    once->done = status == CJ_OK;
    pthread_mutex_unlock(&once->lock);
    cj_leave_compiler();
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
        (*map->l_name == '/' || getcwd(here, sizeof here)) &&
        snprintf(path, PATH_MAX, "%s%s%s", here, *here ? "/" : "", map->l_name) >= PATH_MAX)
        snprintf(path, PATH_MAX, "%s", map->l_name);
    return true;
}

bool cj_library_bind(const cj_opened_library *library, const char *symbol, void *pointer) {
    void *const address = dlsym(library->handle, symbol);
    /* ISO C has no cast from an object pointer to a function pointer. */
    memcpy(pointer, &address, sizeof address);
    return address != NULL;
}

bool cj_folder_holds(const char *folder, const char *file) {
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, file) < PATH_MAX && access(path, R_OK) == 0;
}

/* ---- The places where toolkits keep their libraries, with an `include` beside each ---- */

#if defined __aarch64__
#define CONDA_TARGET "targets/sbsa-linux"
#else
#define CONDA_TARGET "targets/x86_64-linux"
#endif

/* Each names a toolkit, but for the list of folders with wheels. After them comes the system's,
 * which has several places. */
static const char *const variables[] = {"CUDA_HOME", "CUDA_PATH", "CONSTJIT_WHEELS", "VIRTUAL_ENV",
                                        "CONDA_PREFIX"};
enum { WHEELS = 2, SYSTEM = sizeof variables / sizeof *variables, TOOLKITS };

typedef struct search {
    cj_file_fn visit;
    void *user;
    const char *file;
} search;

static bool visit_folder(const search *s, const char *folder) {
    return s->visit(s->user, folder, s->file);
}

/* CUDA 13's wheels share one folder in `site-packages/nvidia`, and CUDA 12's have one each. */
static bool visit_wheels(const search *s, char path[PATH_MAX]) {
    static const char *const wheels[] = {"cu13", "cuda_nvrtc", "nvjitlink", "cuda_runtime"};
    const size_t length = strlen(path);
    for (size_t i = 0; i < sizeof wheels / sizeof *wheels; i++)
        if (snprintf(path + length, PATH_MAX - length, "/%s/lib", wheels[i]) <
                (int)(PATH_MAX - length) &&
            access(path, F_OK) == 0 && visit_folder(s, path))
            return true;
    return false;
}

static bool visit_root(const search *s, const char *root) {
    static const char *const folders[] = {"lib64", CONDA_TARGET "/lib", "lib"};
    char path[PATH_MAX];
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
        if (snprintf(path, sizeof path, "%s/%s", root, folders[i]) >= PATH_MAX)
            return false;
        if (visit_folder(s, path))
            return true;
    }
    /* The last of them holds Python's packages. */
    DIR *const lib = opendir(path);
    bool found = false;
    for (const struct dirent *entry = NULL; lib && !found && (entry = readdir(lib));)
        found = cj_starts_with(entry->d_name, "python3") &&
                snprintf(path, sizeof path, "%s/lib/%s/site-packages/nvidia", root, entry->d_name) <
                    PATH_MAX &&
                visit_wheels(s, path);
    if (lib)
        closedir(lib);
    return found;
}

/* Colons part the folders. */
static bool visit_wheel_folders(const search *s, const char *list) {
    char path[PATH_MAX];
    for (const char *at = list; at; at = strchr(at, ':') ? strchr(at, ':') + 1 : NULL)
        if (*at == '/' &&
            snprintf(path, sizeof path, "%.*s/nvidia", (int)strcspn(at, ":"), at) < PATH_MAX &&
            visit_wheels(s, path))
            return true;
    return false;
}

static bool visit_toolkit(const search *s, int toolkit) {
    if (toolkit == SYSTEM)
        return visit_folder(s, NULL) || (CJ_CUDA_LIBDIR[0] && visit_folder(s, CJ_CUDA_LIBDIR)) ||
               visit_folder(s, "/usr/local/cuda/lib64") || visit_folder(s, "/usr/lib");
    const char *const root = cj_environment(variables[toolkit]);
    return root && (toolkit == WHEELS ? visit_wheel_folders : visit_root)(s, root);
}

static bool visit_toolkits(const search *s) {
    for (int toolkit = 0; toolkit < TOOLKITS; toolkit++)
        if (visit_toolkit(s, toolkit))
            return true;
    return false;
}

/* `path` starts as the file's. */
static bool visit_beside(const search *s, char path[PATH_MAX]) {
    static const char wheel[] = "/cuda_nvrtc/lib";
    char *const slash = strrchr(path, '/');
    if (!slash)
        return false;
    *slash = '\0';
    if (visit_folder(s, path))
        return true;
    if (strlen(path) < strlen(wheel) || strcmp(slash - strlen(wheel), wheel) != 0)
        return false;
    *(slash - strlen(wheel)) = '\0';
    return visit_wheels(s, path);
}

/* Beside the name that NVRTC was opened by, or with `real` beside the file that this links to. */
static bool visit_neighbours(const search *s, const cj_opened_library *nvrtc, bool real) {
    char path[PATH_MAX];
    return (real ? realpath(nvrtc->path, path) : memcpy(path, nvrtc->path, PATH_MAX)) &&
           visit_beside(s, path);
}

static bool try_library(void *library, const char *folder, const char *file) {
    return cj_library_try(library, folder, file);
}

bool cj_library_search(cj_opened_library *library, const cj_opened_library *nvrtc,
                       const char *file) {
    const search s = {try_library, library, file};
    return visit_neighbours(&s, nvrtc, false) || visit_toolkits(&s);
}

/* ---- NVRTC ---- */

int cj_driver_major(void) {
    const cj_driver *driver = NULL;
    return cj_driver_open(&driver) == CJ_OK ? driver->library.major : 0;
}

bool cj_each_nvrtc(int driver_major, cj_file_fn visit, void *user) {
    const search of_12 = {visit, user, "libnvrtc.so.12"};
    const search of_13 = {visit, user, "libnvrtc.so.13"};
    /* That driver cannot load code from 13, which then serves only engines that do not launch. */
    if (driver_major == 12)
        return visit_toolkits(&of_12) || visit_toolkits(&of_13);
    for (int toolkit = 0; toolkit < TOOLKITS; toolkit++)
        if (visit_toolkit(&of_13, toolkit) || visit_toolkit(&of_12, toolkit))
            return true;
    return false;
}

bool cj_nvrtc_looks_too_old(const char *folder, const char *file) {
    enum { LAST_MINOR = 9 };
    for (int minor = LAST_MINOR; strcmp(file, "libnvrtc.so.12") == 0 && minor >= 0; minor--) {
        char builtins[64];
        (void)snprintf(builtins, sizeof builtins, "libnvrtc-builtins.so.12.%d", minor);
        if (cj_folder_holds(folder, builtins))
            return minor < CJ_OLDEST_NVRTC_MINOR;
    }
    return false;
}

/* ---- nvcc ---- */

static bool is_program(const char *folder, size_t length, const char *file, char path[PATH_MAX]) {
    return *folder == '/' &&
           snprintf(path, PATH_MAX, "%.*s%s", (int)length, folder, file) < PATH_MAX &&
           access(path, X_OK) == 0;
}

static bool is_on_path(const char *file, char path[PATH_MAX]) {
    for (const char *at = cj_environment("PATH"); at;
         at = strchr(at, ':') ? strchr(at, ':') + 1 : NULL)
        if (is_program(at, strcspn(at, ":"), file, path))
            return true;
    return false;
}

/* A toolkit's programs lie beside its libraries. */
static bool try_nvcc(void *path, const char *folder, const char *file) {
    if (!folder)
        return is_on_path(file + strlen("/bin"), path);
    const char *const slash = strrchr(folder, '/');
    return slash && is_program(folder, (size_t)(slash - folder), file, path);
}

static bool names_host_compiler(cj_strings options) {
    for (size_t i = 0; i < options.count; i++)
        if (strstr(options.items[i], "-ccbin") || strstr(options.items[i], "-compiler-bindir"))
            return true;
    return cj_environment("NVCC_CCBIN") || cj_environment("NVCC_PREPEND_FLAGS");
}

cj_status cj_find_nvcc(cj_strings options, char path[PATH_MAX]) {
    const char *const chosen = cj_environment("CONSTJIT_NVCC");
    const bool has_host_compiler = names_host_compiler(options) || is_on_path("/g++", path);
    if (chosen ? !realpath(chosen, path) || access(path, X_OK) != 0
               : !visit_toolkits(&(search){try_nvcc, path, "/bin/nvcc"}))
        return cj_fail(
            CJ_ERROR_UNAVAILABLE,
            "no nvcc %s; install the CUDA toolkit's compiler, or set CONSTJIT_NVCC to it",
            chosen ? "at CONSTJIT_NVCC" : "in CUDA_HOME, on PATH or in /usr/local/cuda");
    return has_host_compiler ? CJ_OK : cj_fail(CJ_ERROR_UNAVAILABLE, CJ_NO_HOST_COMPILER);
}

/* ---- Headers ---- */

bool cj_is_toolkit_include(const char *folder) {
    return cj_folder_holds(folder, "cuda_fp16.h") || cj_folder_holds(folder, "cuda/std/version");
}

static bool has_cccl(const cj_nvrtc *nvrtc) {
    for (size_t i = 0; i < nvrtc->include_count; i++)
        if (cj_folder_holds(nvrtc->includes[i], "cuda/std/version"))
            return true;
    return false;
}

/* Wheels and conda packages often come without CCCL. The first toolkit that has it then follows. */
static bool add_includes(void *user, const char *folder, const char *file) {
    /* CUDA 13 keeps CCCL apart, and CUDA 12's wheels also `crt` and cuRAND. */
    static const char *const parts[CJ_MOST_INCLUDES / 2] = {"", "/cccl", "/../../cuda_cccl/include",
                                                            "/../../cuda_nvcc/include",
                                                            "/../../curand/include"};
    cj_nvrtc *const nvrtc = user;
    const size_t before = nvrtc->include_count;
    const char *const slash = folder ? strrchr(folder, '/') : NULL;
    for (size_t i = 0; slash && i < sizeof parts / sizeof *parts; i++) {
        char *const path = nvrtc->includes[nvrtc->include_count];
        if (snprintf(path, PATH_MAX, "%.*s/%s%s", (int)(slash - folder), folder, file, parts[i]) >=
                PATH_MAX ||
            (i == 0 && !cj_is_toolkit_include(path)))
            break;
        nvrtc->include_count += access(path, F_OK) == 0;
    }
    if (has_cccl(nvrtc))
        return true;
    if (before > 0)
        nvrtc->include_count = before;
    return false;
}

void cj_find_toolkit_includes(cj_nvrtc *nvrtc) {
    const search s = {add_includes, nvrtc, "include"};
    nvrtc->include_count = 0;
    (void)(visit_neighbours(&s, &nvrtc->library, true) || visit_toolkits(&s));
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
        if (cj_starts_with(name, starts[i]))
            return true;
    return false;
}
