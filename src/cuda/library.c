#include "cuda/library.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

bool cj_library_try(cj_shared_library *library, const char *directory, const char *file) {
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
    cj_shared_library *library;
    const char *file;
} search;

static bool try_folder(void *user, const char *folder) {
    const search *const s = user;
    return cj_library_try(s->library, folder, s->file);
}

bool cj_library_search(cj_shared_library *library, const char *file) {
    return cj_library_try(library, NULL, file) ||
           cj_each_toolkit_folder(try_folder, &(search){library, file});
}

bool cj_library_try_beside(cj_shared_library *library, const cj_shared_library *neighbour,
                           const char *file) {
    const char *const slash = strrchr(neighbour->path, '/');
    if (!slash)
        return false;
    char directory[PATH_MAX];
    (void)snprintf(directory, sizeof directory, "%.*s", (int)(slash - neighbour->path),
                   neighbour->path);
    return cj_library_try(library, directory, file);
}

bool cj_library_bind(const cj_shared_library *library, const char *symbol, void *pointer) {
    void *const address = dlsym(library->handle, symbol);
    /* ISO C has no cast from an object pointer to a function pointer. */
    memcpy(pointer, &address, sizeof address);
    return address != NULL;
}
