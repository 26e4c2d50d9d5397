/* NVIDIA's libraries, each opened on first need as a struct of function pointers. */
#ifndef CJ_CUDA_H
#define CJ_CUDA_H

#include <cuda.h>
#include <limits.h>
#include <nvrtc.h>

#include "base/base.h"
#include "cuda/functions.h"

/* ---- Finding and opening them ---- */

/* A library that stays open for the life of the process. */
typedef struct cj_opened_library {
    void *handle;
    char path[PATH_MAX];
    int major, minor;
} cj_opened_library;

/* For macro lists of functions. The name passes through the vendor's macros in both, so a pointer
 * has the type of the very symbol that fills it (cuMemAlloc becomes cuMemAlloc_v2). */
#define CJ_FUNCTION_POINTER(name) __typeof__(name) *(name);

/* The variable's value, or null if it is unset or empty, or if the program is set-uid or the like.
 */
const char *cj_environment(const char *name);

bool cj_is_toolkit_include(const char *folder);

/* Whether the name starts as those of NVIDIA's own headers do. */
bool cj_is_toolkit_header(const char *name);

bool cj_folder_holds(const char *folder, const char *file);

/* ---- The driver ---- */

typedef struct cj_driver {
    CJ_DRIVER_FUNCTIONS(CJ_FUNCTION_POINTER)
    CJ_OPTIONAL_DRIVER_FUNCTIONS(CJ_FUNCTION_POINTER)
    cj_opened_library library;
} cj_driver;

/* Opens the library without initialising CUDA. */
cj_status cj_driver_open(const cj_driver **driver);
/* Opens and initialises it, and counts the GPUs; there is at least one. */
cj_status cj_driver_start(const cj_driver **driver, int *device_count);

cj_status cj_driver_fail(const cj_driver *driver, CUresult result, const char *action)
    __attribute__((cold));

/* Fails for want of optional functions. `action` completes "cannot ...". */
cj_status cj_driver_lacks(const cj_driver *driver, const char *what, const char *action);

/* Turns a result into a status. `action` completes "could not ...". */
static inline cj_status cj_driver_check(const cj_driver *driver, CUresult result,
                                        const char *action) {
    return result == CUDA_SUCCESS ? CJ_OK : cj_driver_fail(driver, result, action);
}

/* ---- NVRTC ---- */

/* clang-format off */
#define CJ_NVRTC_FUNCTIONS(X) \
    X(nvrtcVersion) X(nvrtcGetErrorString) X(nvrtcGetNumSupportedArchs) \
    X(nvrtcGetSupportedArchs) X(nvrtcCreateProgram) X(nvrtcDestroyProgram) \
    X(nvrtcCompileProgram) X(nvrtcGetLTOIRSize) X(nvrtcGetLTOIR) \
    X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) X(nvrtcGetPTXSize) X(nvrtcGetPTX) \
    X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN)
/* clang-format on */

enum { CJ_MOST_ARCHS = 128, CJ_MOST_INCLUDES = 10 };

typedef struct cj_nvrtc {
    CJ_NVRTC_FUNCTIONS(CJ_FUNCTION_POINTER)
    cj_opened_library library;
    int archs[CJ_MOST_ARCHS], arch_count;      /* ascending */
    char includes[CJ_MOST_INCLUDES][PATH_MAX]; /* the folders of the toolkit's headers */
    size_t include_count;
} cj_nvrtc;

cj_status cj_nvrtc_open(const cj_nvrtc **nvrtc);
/* Tries no other file. */
cj_status cj_nvrtc_open_file(const char *path, const cj_nvrtc **nvrtc);

/* Null if nothing has needed it yet. */
const cj_nvrtc *cj_nvrtc_if_open(void);

/* The architecture to compile for so that `arch` runs the code, or 0 if there is none.
 * `driver_version` is 0 if nothing will be loaded. */
int cj_nvrtc_arch_for(const cj_nvrtc *nvrtc, int arch, int driver_version);

cj_status cj_nvrtc_check(const cj_nvrtc *nvrtc, nvrtcResult result);

/* Tells which NVRTC this machine has, without loading it. From the size and first bytes of the file
 * that would be loaded, or 0 if none is found. Copies of one release give the same. */
uint64_t cj_nvrtc_fingerprint(void);

static inline bool cj_nvrtc_is_at_least(const cj_nvrtc *nvrtc, int major, int minor) {
    return nvrtc->library.major > major ||
           (nvrtc->library.major == major && nvrtc->library.minor >= minor);
}

typedef enum cj_output { CJ_OUTPUT_PTX, CJ_OUTPUT_CUBIN, CJ_OUTPUT_LTO } cj_output;

typedef struct cj_invocation {
    const char *text;
    const char *const *header_names, *const *header_texts, *const *options;
    size_t header_count, option_count;
    cj_output output;
    /* The path of the nvcc to run in NVRTC's place, or null. Its options -I and -iquote may have
     * any text, and the others must be safe in a shell. */
    const char *nvcc;
    bool secret; /* its text must not reach a disk */
} cj_invocation;

typedef struct cj_compiled {
    const char *log;
    const char *code; /* null if the source has errors */
    size_t code_bytes;
    const char *files_read; /* by nvcc, one to a line, besides those that it was given; else null */
} cj_compiled;

/* One run of NVRTC, in this process. */
cj_status cj_invoke(cj_arena *arena, const cj_nvrtc *nvrtc, const cj_invocation *call,
                    cj_compiled *compiled);

/* The same, but what the text has before CJ_PRECOMPILED_END is compiled once for the process: now
 * if `is_worth_it`, and else when it comes again. It must include no header that may change. */
cj_status cj_invoke_precompiled(cj_arena *arena, const cj_nvrtc *nvrtc, const cj_invocation *call,
                                bool is_worth_it, cj_compiled *compiled);

/* The second line keeps NVRTC from warning of each #line that follows. */
#define CJ_PRECOMPILED_END "#pragma nv_hdrstop\n#pragma nv_diag_suppress 20283\n"

/* The line of `log` on which its first error starts, or all of it. */
const char *cj_first_error(const char *log);

/* Fails with CJ_ERROR_COMPILE, and quotes the log. */
cj_status cj_fail_compile(const char *what, const char *log);

/* NVIDIA's compilers need a large stack, and disturb signal handlers. This runs `call`, on another
 * thread if this one's stack is small, and then mends the handlers. Its failure becomes this
 * thread's. exit() and fork() wait for it. Load a compiler in a call of its own, so that exit()
 * waits before it runs the thousands of destructors that loading registers. */
cj_status cj_guarded_call(cj_status (*call)(void *argument), void *argument);

/* ---- nvcc ---- */

/* Fails unless the C++ compiler that nvcc needs is there too, or the `options` name one. */
cj_status cj_find_nvcc(cj_strings options, char path[PATH_MAX]);

#define CJ_NO_HOST_COMPILER \
    "nvcc has no C++ compiler to work with; install g++, or name one with the option -ccbin"

/* ---- nvJitLink ---- */

typedef struct nvJitLink *cj_link;

/* Typed here because nvJitLink.h declares only inline wrappers, tied to its own minor version.
 * Each returns 0 on success. */
typedef struct cj_jitlink {
    int (*Create)(cj_link *link, uint32_t option_count, const char **options);
    int (*Destroy)(cj_link *link);
    int (*AddData)(cj_link link, int input_type, const void *data, size_t size, const char *name);
    int (*Complete)(cj_link link);
    int (*GetLinkedCubinSize)(cj_link link, size_t *size);
    int (*GetLinkedCubin)(cj_link link, void *cubin);
    int (*GetLinkedPtxSize)(cj_link link, size_t *size);
    int (*GetLinkedPtx)(cj_link link, char *ptx);
    int (*GetErrorLogSize)(cj_link link, size_t *size);
    int (*GetErrorLog)(cj_link link, char *log);
    int (*GetInfoLogSize)(cj_link link, size_t *size);
    int (*GetInfoLog)(cj_link link, char *log);
    cj_opened_library library;
} cj_jitlink;

/* Opens one of NVRTC's major version, and never of a later one. */
cj_status cj_jitlink_open(const cj_jitlink **jitlink);

typedef struct cj_link_input {
    const char *name;
    cj_bytes bytes; /* a NUL follows them */
} cj_link_input;

typedef struct cj_linking {
    const char *arch; /* "sm_90" */
    cj_strings options;
    const cj_link_input *inputs;
    size_t input_count;
    bool to_ptx; /* from LTO-IR alone; else to a cubin */
} cj_linking;

/* One run of nvJitLink. Errors in the inputs are no failure here: they leave `code` null. Options
 * that this version lacks give CJ_ERROR_UNSUPPORTED. */
cj_status cj_run_jitlink(cj_arena *arena, const cj_linking *call, cj_compiled *compiled);

/* ---- A compiler in a process of its own ---- */

typedef struct cj_isolation {
    char program[PATH_MAX];
    uint64_t seconds, bytes;
    cj_interrupt interrupt;
} cj_isolation;

/* Sets `program`, or says where it looked. */
cj_status cj_find_isolated_compiler(cj_isolation *isolation);

cj_status cj_invoke_isolated(cj_arena *arena, const cj_isolation *isolation, const cj_nvrtc *nvrtc,
                             const cj_invocation *call, cj_compiled *compiled);

/* How the compiler exits if memory runs out, and it cannot answer. */
enum { CJ_EXIT_NO_MEMORY = 71 };

/* The library and the child talk through one file: first an order, and then in its place the
 * answer. */
typedef struct cj_order {
    cj_invocation call;
    const char *nvrtc_path;
    uint64_t seconds, bytes; /* its limits */
} cj_order;

typedef struct cj_answer {
    cj_status status;
    const char *message;
    cj_compiled compiled; /* after a failure, only its log */
} cj_answer;

cj_status cj_write_answer(cj_arena *arena, int file, const cj_answer *answer);

/* Fails with CJ_ERROR_NOT_FOUND unless the file holds a whole one, from this version. */
cj_status cj_read_order(cj_arena *arena, int file, cj_order *order);

#endif
