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
/* Tries beside `nvrtc`, and then in all toolkits. */
bool cj_library_search(cj_opened_library *library, const cj_opened_library *nvrtc,
                       const char *file);

/* The oldest is 12.3: earlier ones do not show a template argument's name to constexpr code. */
enum { CJ_OLDEST_NVRTC_MAJOR = 12, CJ_OLDEST_NVRTC_MINOR = 3 };

/* Visits the files that may be NVRTC, best first, until `visit` says true. A null `folder` leaves
 * `file` to the dynamic loader. */
typedef bool (*cj_file_fn)(void *user, const char *folder, const char *file);
bool cj_each_nvrtc(int driver_major, cj_file_fn visit, void *user);
/* Opens the driver. Gives 0 if there is none. */
int cj_driver_major(void);
/* Tells by the builtins beside it, without loading it. */
bool cj_nvrtc_looks_too_old(const char *folder, const char *file);

/* Stores the address of `symbol` in the function pointer at `pointer`. */
bool cj_library_bind(const cj_opened_library *library, const char *symbol, void *pointer);

/* Lists its `includes`. Prefers the toolkit that it came with. */
void cj_find_toolkit_includes(cj_nvrtc *nvrtc);

#endif
