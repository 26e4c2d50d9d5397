/* What the files of this folder share. */
#ifndef CJ_CUDA_INTERNAL_H
#define CJ_CUDA_INTERNAL_H

#include "cuda/cuda.h"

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
bool cj_library_try(cj_opened_library *library, const char *directory, const char *file);
/* Tries the loader's path, then the usual toolkit folders. */
bool cj_library_search(cj_opened_library *library, const char *file);
/* Visits those folders in turn, until `visit` says true. */
typedef bool (*cj_folder_fn)(void *user, const char *folder);
bool cj_each_toolkit_folder(cj_folder_fn visit, void *user);
/* Tries the folder that holds `neighbour`. */
bool cj_library_try_beside(cj_opened_library *library, const cj_opened_library *neighbour,
                           const char *file);

/* Stores the address of `symbol` in the function pointer at `pointer`. */
bool cj_library_bind(const cj_opened_library *library, const char *symbol, void *pointer);

/* Prefers the toolkit that this NVRTC came with. Leaves `folder` empty if there is none. */
void cj_find_toolkit_include(const cj_opened_library *nvrtc, char folder[PATH_MAX]);
/* The file to look for first or second, given the driver's major version or 0. */
const char *cj_nvrtc_file(int driver_major, int attempt);

#endif
