/* Opens NVIDIA's shared libraries into tables of function pointers. */
#ifndef CJ_CUDA_LIBRARY_H
#define CJ_CUDA_LIBRARY_H

#include <limits.h>
#include <pthread.h>
#include <stdbool.h>

#include "base/error.h"

/* A library that stays open for the life of the process. */
typedef struct cj_shared_library {
    void *handle;
    char path[PATH_MAX];
    int major, minor;
} cj_shared_library;

/* For macro lists of functions. The name passes through the vendor's macros in both, so a pointer
 * has the type of the very symbol that fills it (cuMemAlloc becomes cuMemAlloc_v2). */
#define CJ_FUNCTION_POINTER(name) __typeof__(name) *(name);
#define CJ_SYMBOL_NAME(name) CJ_SYMBOL_NAME_(name)
#define CJ_SYMBOL_NAME_(name) #name

/* Start from `{PTHREAD_MUTEX_INITIALIZER, false}`. */
typedef struct cj_once {
    pthread_mutex_t lock;
    _Atomic bool done;
} cj_once;

/* Runs `open` unless it has succeeded before, so a failure can be mended and tried again. */
cj_status cj_open_once(cj_once *once, cj_status (*open)(void));

/* A search starts a failure's message; each attempt that fails adds a line to it. A null
 * `directory` leaves the search to the dynamic loader. */
bool cj_library_try(cj_shared_library *library, const char *directory, const char *file);
/* Tries the loader's path, then the usual toolkit folders. */
bool cj_library_search(cj_shared_library *library, const char *file);
/* Visits those folders in turn, until `visit` says true. */
typedef bool (*cj_folder_fn)(void *user, const char *folder);
bool cj_each_toolkit_folder(cj_folder_fn visit, void *user);
/* Tries the folder that holds `neighbour`. */
bool cj_library_try_beside(cj_shared_library *library, const cj_shared_library *neighbour,
                           const char *file);

/* Stores the address of `symbol` in the function pointer at `pointer`. */
bool cj_library_bind(const cj_shared_library *library, const char *symbol, void *pointer);

/* The variable's value, or null if it is unset or empty. */
const char *cj_environment(const char *name);

#endif
