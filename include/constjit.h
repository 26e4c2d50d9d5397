/* constjit: runs CUDA kernels from strings, with __constant__ arrays sized to each launch.
 *
 * These rules hold throughout:
 * - A call that fails returns a status, sets cj_last_error(), launches nothing and leaves every
 *   handle usable, unless the GPU is lost. The library never exits or aborts, and prints only if
 *   CONSTJIT_LOG asks.
 * - Handles may be used from many threads at once. Destroy must not race a call on its handle.
 * - A call uses at most 24 KiB of its thread's stack, besides what the driver and the log callback
 *   use.
 * - The caller may reuse any memory that it passed as soon as the call returns.
 * - In a struct, zero means default. Set `struct_size` to the struct's sizeof, and leave `reserved`
 *   zero. The macros at the end of this file do both for C; other languages fill the structs in.
 * - A struct with a `struct_size` may gain fields at its end. A shorter one, from an earlier
 * header, always works: its missing fields count as zero, and nothing is written past its size.
 * Structs that are array elements never grow. */
#ifndef CONSTJIT_H
#define CONSTJIT_H

#include <stddef.h>
#include <stdint.h>

/* This header's version. cj_version() gives the library's. */
#define CONSTJIT_VERSION_MAJOR 0
#define CONSTJIT_VERSION_MINOR 2
#define CONSTJIT_VERSION_PATCH 0

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define CJ_API __attribute__((visibility("default")))
#else
#define CJ_API
#endif

typedef struct cj_engine cj_engine;
typedef struct cj_program cj_program;
typedef struct cj_kernel cj_kernel;
typedef struct cj_values cj_values;
typedef struct cj_prepared cj_prepared;
typedef struct cj_node cj_node;

/* The same type as CUstream and cudaStream_t. NULL is the legacy default stream. */
typedef struct CUstream_st *cj_stream;
struct CUgraphExec_st;
/* The calling thread's own default stream: CU_STREAM_PER_THREAD, or cudaStreamPerThread. */
#define CJ_STREAM_PER_THREAD ((cj_stream)0x2)

/* ---- Errors ---- */

typedef enum cj_status {
    CJ_OK = 0,
    CJ_ERROR_INVALID = 1,     /* a null pointer, a malformed name, a field out of range */
    CJ_ERROR_NOT_FOUND = 2,   /* the source has no such kernel or constant */
    CJ_ERROR_UNBOUND = 3,     /* the kernel uses an unsized constant that has no value */
    CJ_ERROR_MISMATCH = 4,    /* a count, size or kind differs from the kernel's */
    CJ_ERROR_COMPILE = 5,     /* see cj_last_compile_log() */
    CJ_ERROR_LIMIT = 6,       /* too large for its home, the GPU or the library */
    CJ_ERROR_UNSUPPORTED = 7, /* valid, but not possible here, such as a forced home */
    CJ_ERROR_UNAVAILABLE = 8, /* no driver, GPU or NVRTC; or a file or folder cannot be used now */
    CJ_ERROR_CUDA = 9,        /* see cj_last_cuda_error() */
    CJ_ERROR_MEMORY = 10,     /* out of host or device memory */
    CJ_ERROR_INTERNAL = 11,   /* a fault in constjit */
    CJ_ERROR_NOT_READY = 12,  /* the engine is frozen, and the launch needs a compile or a load */
    CJ_ERROR_GPU_LOST = 13,   /* a kernel has faulted; destroy the handles, and restart */
    CJ_ERROR_STOPPED = 14,    /* the isolated compiler met a limit, crashed or was killed */
    CJ_ERROR_RANGE = 15       /* a checked kernel has read outside a constant */
} cj_status;

/* These describe this thread's last failure, and mean something only after a call has failed. The
 * strings are never null, and last until the thread's next call that returns a status. */
CJ_API const char *cj_last_error(void);
CJ_API const char *cj_last_compile_log(void);
/* The driver's CUresult, or 0 if the failure was not the driver's. */
CJ_API int cj_last_cuda_error(void);

/* The enumerator's own spelling, such as "CJ_ERROR_COMPILE". */
CJ_API const char *cj_status_name(cj_status status);

/* ---- The machine ---- */

CJ_API const char *cj_version(void);

typedef enum cj_library {
    CJ_LIBRARY_DRIVER = 0,
    CJ_LIBRARY_NVRTC = 1,
    CJ_LIBRARY_NVJITLINK = 2 /* optional: it shortens compiles */
} cj_library;

typedef struct cj_library_info {
    size_t struct_size;
    const char *path; /* lasts as long as the process */
    int major, minor; /* its CUDA version */
} cj_library_info;

/* Opens one of NVIDIA's libraries as an engine would. On failure the message says where constjit
 * looked and what to install. */
CJ_API cj_status cj_library_get_info(cj_library library, cj_library_info *info);

/* Fails, with the reason, where there is no usable GPU. */
CJ_API cj_status cj_device_count(int *count);

/* ---- Engines ---- */

typedef enum cj_log_level { CJ_LOG_WARNING = 1, CJ_LOG_INFO = 2 } cj_log_level;

/* Runs on whichever thread has something to say, perhaps on several at once, until the engine and
 * all its programs are destroyed. It must not call constjit. */
typedef void (*cj_log_fn)(void *user, cj_log_level level, const char *message);

typedef struct cj_engine_desc {
    size_t struct_size;
    /* A target such as "sm_90". An engine that has one only compiles, and needs no GPU. */
    const char *arch;
    /* The GPU's ordinal. The engine works in that GPU's primary context, as the CUDA runtime does,
     * and leaves each thread's current context as it found it. */
    int device;
    /* How many variants stay in memory; the least recently used goes first. Default: 256. */
    unsigned max_variants;
    cj_log_fn log;
    void *log_user;
    /* The disk cache's folder, or CJ_CACHE_OFF. Default: $CONSTJIT_CACHE_DIR, or else constjit in
     * $XDG_CACHE_HOME or ~/.cache. */
    const char *cache_dir;
    uint64_t max_cache_bytes; /* Default: $CONSTJIT_CACHE_BYTES, or else 256 MiB */
    /* A CUcontext of the caller's to work in, instead of a .device. It must outlive the engine. */
    struct CUctx_st *context;
    /* Use the cache's folder even if other users can write to it, as CONSTJIT_CACHE_TRUST=1 does.
     */
    int trust_cache;
    /* Run NVRTC in a child process, as CONSTJIT_ISOLATE=1 does. A crash or a runaway is then an
     * error, and the application keeps its signals. Kernels are trusted code all the same. */
    int isolate_compiler;
    /* For each run of an isolated compiler. Defaults: 4 GiB, and 60. */
    uint64_t max_compile_bytes;
    unsigned max_compile_seconds;
    int reserved;
    /* A thread that waits for an isolated compiler, or for another thread's compile, calls this
     * about 20 times a second. If it returns nonzero, that thread's call fails with
     * CJ_ERROR_STOPPED. It must not call constjit. With it, exit() and cj_program_destroy() stop
     * isolated compiles in the background, and do not wait for them. */
    int (*interrupt)(void *user);
    void *interrupt_user;
} cj_engine_desc;

#define CJ_CACHE_OFF "off"

/* `desc` may be null. */
CJ_API cj_status cj_engine_create(cj_engine **engine, const cj_engine_desc *desc);
/* Programs keep their engine alive, so this may come before or after cj_program_destroy(). It is
 * safe with launches in flight, and may wait for them. Ignores null. */
CJ_API void cj_engine_destroy(cj_engine *engine);

typedef struct cj_engine_info {
    size_t struct_size;
    const char *arch;        /* lasts as long as the engine */
    const char *device_name; /* likewise; null if the engine only compiles */
} cj_engine_info;

CJ_API cj_status cj_engine_get_info(const cj_engine *engine, cj_engine_info *info);

typedef struct cj_counters {
    size_t struct_size;
    uint64_t compiles;     /* variants built by the compiler */
    uint64_t checks;       /* compiles that only looked up names and types */
    uint64_t hits;         /* launches that found their variant in memory */
    uint64_t evictions;    /* variants dropped to stay within max_variants */
    uint64_t variants;     /* variants in memory now */
    uint64_t uploads;      /* copies into a bank or into global memory */
    uint64_t upload_bytes; /* their total size */
    uint64_t buffer_bytes; /* device memory held now, for tables and __device__ variables */
    uint64_t cached;       /* variants read from the disk cache */
    uint64_t trials;       /* trials by which adaptive sizing has chosen a variant */
} cj_counters;

CJ_API cj_status cj_engine_get_counters(cj_engine *engine, cj_counters *counters);

/* Waits until the engine has no background work. Fails as the first background cj_warm() did that
 * has failed since the last call, with its message, compile log and CUDA code. */
CJ_API cj_status cj_engine_wait(cj_engine *engine);

/* While an engine is frozen, no launch compiles, loads or unloads: one that nothing ready can serve
 * fails with CJ_ERROR_NOT_READY. Freezing first waits for background work. cj_warm() still works.
 */
CJ_API cj_status cj_engine_freeze(cj_engine *engine, int frozen);

/* ---- The disk cache ---- */

typedef struct cj_cache_info {
    size_t struct_size;
    const char *dir; /* lasts as long as the engine; null if the cache is off or has no folder */
    uint64_t entries, bytes, max_bytes;
    uint64_t failed_writes; /* by this engine; a program that cannot be cached counts as one */
} cj_cache_info;

/* Fails if the folder is refused; see `trust_cache`. */
CJ_API cj_status cj_cache_get_info(const cj_engine *engine, cj_cache_info *info);
/* Removes all entries, and no other file. */
CJ_API cj_status cj_cache_clear(cj_engine *engine);

/* ---- Values ---- */

/* Where a constant lives during a launch. A forced home that cannot be had is an error. */
typedef enum cj_home {
    CJ_HOME_AUTO = 0,
    CJ_HOME_BANK = 1,   /* the module's 64 KiB of constant memory */
    CJ_HOME_PARAMS = 2, /* inside the launch, after the kernel's own parameters */
    CJ_HOME_GLOBAL = 3, /* device memory that the engine manages */
    CJ_HOME_SHARED = 4, /* each block copies it to shared memory, before the kernel's own code */
    CJ_HOME_CODE = 5    /* its values are compiled in, so new ones need a new variant */
} cj_home;

/* Signed and unsigned integers of one size stand in for each other, and a 64-bit unsigned integer,
 * such as a CUdeviceptr, stands in for a pointer. */
typedef enum cj_kind {
    CJ_KIND_ANY = 0, /* only sizes are checked */
    CJ_KIND_SIGNED = 1,
    CJ_KIND_UNSIGNED = 2,
    CJ_KIND_FLOAT = 3,
    CJ_KIND_POINTER = 4,
    CJ_KIND_STRUCT = 5,      /* also unions, vector types, and rows of anything but numbers */
    CJ_KIND_INTEGER_ROW = 6, /* an element of `int m[][4]` */
    CJ_KIND_FLOAT_ROW = 7
} cj_kind;

/* One kernel argument. */
typedef struct cj_arg {
    const void *data; /* the value's address; for a pointer argument, the pointer's address */
    uint32_t size;
    cj_kind kind;
    uint64_t reserved; /* zero, or for a pointer to numbers their CJ_POINTEE */
} cj_arg;

/* The kind and size of the numbers that an argument points to. If the kernel declares others, the
 * launch runs, and logs a warning once. Bytes stand in for anything. CJ_ARGS() fills it in. */
#define CJ_POINTEE(kind, size) (UINT64_C(256) * (size) + (kind))

/* What a binding's `data`, `extents` and `count` are. */
typedef enum cj_form {
    CJ_FORM_ARRAY = 0,   /* `count` elements */
    CJ_FORM_ROWS = 1,    /* ragged: `count` pointers to rows, and as many lengths */
    CJ_FORM_OFFSETS = 2, /* ragged: elements, and `count` + 1 offsets at which rows start and end */
    CJ_FORM_SCALAR = 3   /* one number, which is compiled in */
} cj_form;

/* Where a binding's elements are. Lengths and offsets are always the host's. */
typedef enum cj_memory {
    CJ_MEMORY_HOST = 0,
    /* For an array or a flat ragged table. A launch copies it in stream order, so only the stream's
     * later work may overwrite it. cj_program_set() waits for the GPU, and copies it at once. */
    CJ_MEMORY_DEVICE = 1
} cj_memory;

/* Values for one constant. */
typedef struct cj_binding {
    const char *name;    /* as the source spells it: "taps", "geo::w", "table<float>" */
    const void *data;    /* may be null if there are no elements */
    const void *extents; /* a ragged one's lengths or offsets, in elements */
    size_t count;
    uint32_t element_size;
    cj_kind kind;
    cj_home home; /* overrides the program's */
    cj_form form;
    uint32_t extent_size; /* the integers in `extents` have 4 or 8 bytes */
    cj_memory memory;
    uint32_t reserved[2];
} cj_binding;

/* Copies the values into a set that never changes, for the `.values` of launches of any programs
 * and engines. A program ignores the names that it does not declare. */
CJ_API cj_status cj_values_create(cj_values **values, const cj_binding *bindings, size_t count);
/* Adds a reference, and returns `values`. */
CJ_API cj_values *cj_values_retain(cj_values *values);
/* Drops a reference. Safe with launches in flight. Ignores null. */
CJ_API void cj_values_destroy(cj_values *values);

/* ---- Programs ---- */

typedef enum cj_sizing {
    CJ_SIZING_EXACT = 0,   /* compile for each shape, and wait; the same bits on every run */
    CJ_SIZING_ANY = 1,     /* compile once, for all shapes */
    CJ_SIZING_ADAPTIVE = 2 /* run new shapes at once, and specialise hot work in the background */
} cj_sizing;

/* What turns a program's C++ into PTX. */
typedef enum cj_compiler {
    CJ_COMPILER_NVRTC = 0, /* takes device code only */
    CJ_COMPILER_NVCC = 1   /* takes whole .cu files; it needs nvcc, and the C++ compiler for that */
} cj_compiler;

/* A source, a header or code to link. Text may be UTF-8, Latin-1 or UTF-16, with any line ends. */
typedef struct cj_file {
    const char *name;
    const char *text;  /* if null, `name` is a path to read */
    size_t bytes;      /* of the text. Default: up to its NUL. A binary needs it. */
    uint64_t reserved; /* zero, or CJ_WAS_READ */
} cj_file;

/* The text was read from the path in `name`, so its quoted includes are looked for beside that. */
#define CJ_WAS_READ UINT64_C(256)

/* Give exactly one of `source`, `path` and `sources`. Each list of strings is null, or ends with a
 * null. */
typedef struct cj_program_desc {
    size_t struct_size;
    const char *source;         /* CUDA C++, PTX, a cubin or a fatbin */
    const char *name;           /* in messages. Default: the first file's, or "kernel.cu" */
    const char *const *defines; /* "X" or "X=Y" */
    const char *const *include_paths;
    cj_sizing sizing;
    cj_home home;        /* for every constant whose binding names none */
    size_t source_bytes; /* Default: up to its NUL. A binary needs it. */
    const char *path;
    const cj_file *sources; /* compiled as one unit, in this order */
    size_t source_count;
    const cj_file *headers; /* found by their names, ahead of the include paths */
    size_t header_count;
    const char *const *options; /* for the compiler, such as "--use_fast_math" */
    const cj_binding
        *scalars; /* the CJ_SCALAR names that the source uses, with their first values */
    size_t scalar_count;
    cj_compiler compiler;
    int reserved;
    /* Device code that was compiled apart: PTX, cubins, fatbins, objects, archives or LTO-IR. */
    const cj_file *links;
    size_t link_count;
    /* Compare each read of a constant with its bounds, as CONSTJIT_CHECKED=1 does for all programs.
     * A read outside them gives zero, and the next cj_sync() or cj_download() reports it. */
    int checked;
    int reserved2;
} cj_program_desc;

/* Copies `desc`, and reads all its files and headers. The first call that needs the source compiled
 * reports its errors. */
CJ_API cj_status cj_program_create(cj_program **program, cj_engine *engine,
                                   const cj_program_desc *desc);
/* Also destroys its kernels. Safe with launches in flight, and may wait for them. Ignores null. */
CJ_API void cj_program_destroy(cj_program *program);

/* Finds a kernel by its name in the source, with or without extern "C": "fir", "blur<float, 3>", or
 * for an overload "blur(float *, int)". A null `name` asks for the program's only kernel. The
 * program owns the result. */
CJ_API cj_status cj_program_kernel(cj_program *program, const char *name, cj_kernel **kernel);

/* Stores a copy of the values, for every later launch that does not bind the same names itself.
 * All of them change together, or on failure none.
 *
 * This and the next three also take __device__ variables. For those they wait for all queued GPU
 * work, and then copy; a short value leaves the rest as it is. */
CJ_API cj_status cj_program_set(cj_program *program, const cj_binding *bindings, size_t count);

/* These three work on a constant's stored value, which for a fixed one starts as its initialiser.
 * An unsized one must have been set. They keep its length, and see a ragged one as its rows end to
 * end. */

/* Stores `part` from element `first` on, counted in the binding's own elements. */
CJ_API cj_status cj_program_set_part(cj_program *program, const cj_binding *part, size_t first);
/* Repeats `pattern` over the whole constant. */
CJ_API cj_status cj_program_fill(cj_program *program, const cj_binding *pattern);
/* Reads its first `bytes` bytes. */
CJ_API cj_status cj_program_get(cj_program *program, const char *name, void *out, size_t bytes);

/* The device address and size of a __device__ variable, for copies in stream order. It is valid
 * until the program is destroyed. */
CJ_API cj_status cj_program_address(cj_program *program, const char *name, void **address,
                                    size_t *bytes);

typedef enum cj_symbol_role {
    CJ_ROLE_KERNEL = 0,
    CJ_ROLE_FIXED = 1,
    CJ_ROLE_UNSIZED = 2,
    CJ_ROLE_SCALAR = 3,
    CJ_ROLE_READ_ONLY = 4, /* fixed and const, so it cannot be bound */
    CJ_ROLE_VARIABLE = 5   /* __device__, and not const */
} cj_symbol_role;

/* Its strings last as long as the program. A kernel has only a name and a role. */
typedef struct cj_symbol_info {
    const char *name;
    const char *type; /* an element's, as the compiler spells it; empty in PTX and for a scalar */
    cj_symbol_role role;
    cj_kind kind; /* an element's */
    size_t element_bytes;
    size_t count, bytes; /* for an unsized constant, those of its stored value */
    uint64_t reserved[4];
} cj_symbol_info;

/* Describes one constant, variable or scalar. */
CJ_API cj_status cj_program_symbol(cj_program *program, const char *name, cj_symbol_info *info);
/* Lists kernels, constants, variables and scalars. It sets `*count` to how many there are, and
 * fills in as many as `capacity` allows. A template's instance, and an unsized constant or a
 * variable that no code uses, are listed only once some call has named them. */
CJ_API cj_status cj_program_symbols(cj_program *program, cj_symbol_info *infos, size_t capacity,
                                    size_t *count);

/* Compiles a C++ constant expression, such as "sizeof(Material)", after the program's source and
 * with its stored scalars. `declarations` may be null, or is code that goes between the two. The
 * value must have exactly `bytes` bytes, and addresses in it read as zero. The disk cache keeps it.
 * In a frozen engine, one that is not in the cache fails with CJ_ERROR_NOT_READY. */
CJ_API cj_status cj_program_evaluate(cj_program *program, const char *declarations,
                                     const char *expression, void *out, size_t bytes);

/* ---- Launches ---- */

typedef struct cj_dim {
    size_t x, y, z;
} cj_dim;

typedef struct cj_launch_desc {
    size_t struct_size;
    cj_dim grid; /* an `x` of 0 succeeds and runs nothing; any other zero is an error */
    cj_dim block;
    size_t shared_bytes; /* dynamic shared memory, up to all that the GPU allows */
    cj_stream stream;
    const cj_arg *args;
    size_t arg_count;
    const cj_binding *consts; /* for this launch alone */
    size_t const_count;
    const cj_values *values; /* for names that `consts` lacks, ahead of stored ones */
    cj_dim cluster;          /* in blocks; all zeros for none */
    int cooperative;         /* all blocks run at once, so that the grid may synchronise */
    int reserved;
    cj_node **node; /* only under stream capture: gets a handle for cj_node_update() */
} cj_launch_desc;

/* Queues one launch, which sees exactly the values that were bound when it was called. The first
 * launch of a variant waits for its compile. Later ones wait for no compile, and allocate only
 * where tables in global memory need more room than before. Under stream capture, every
 * replay sees those values too. */
CJ_API cj_status cj_launch(cj_kernel *kernel, const cj_launch_desc *desc);

/* Does what `count` calls of cj_launch() would, in any order or all at once. Each item has its own
 * grid, arguments, values and lengths. All have the same stream, block and shared bytes. If an item
 * is bad, the message gives its index, and nothing is launched. Items lie `struct_size` apart. */
CJ_API cj_status cj_launch_batch(cj_kernel *kernel, const cj_launch_desc *launches, size_t count);

/* Makes later replays of `exec`, a CUgraphExec or cudaGraphExec_t, run this launch in the node's
 * place. Replays that are queued, and other executables of the graph, keep theirs. The launch's
 * .stream is ignored. A failure changes nothing.
 *
 * The node's program and the captured graph must still exist, and `exec` must have been made from
 * that graph. No other thread may use `exec` during the call. */
CJ_API cj_status cj_node_update(cj_node *node, struct CUgraphExec_st *exec,
                                const cj_launch_desc *desc);
/* Graphs keep all that they need, so this may come at any time. Ignores null. */
CJ_API void cj_node_destroy(cj_node *node);

typedef struct cj_occupancy {
    size_t struct_size;
    size_t block;           /* in threads */
    size_t resident_blocks; /* that the GPU runs at once: the most for a cooperative launch */
} cj_occupancy;

/* Builds and loads the variant for this launch, and gives the block size that fills the GPU best,
 * or if `desc` has a .block, that one's. It reads no grid, argument or data, so CJ_COUNT() will do.
 */
CJ_API cj_status cj_kernel_occupancy(cj_kernel *kernel, const cj_launch_desc *desc,
                                     cj_occupancy *occupancy);

/* Builds the variant for the .consts and .values of `desc`, and describes the arguments that it
 * takes: each one's size, kind and CJ_POINTEE, with null data. In PTX or a binary, the kind may be
 * CJ_KIND_ANY. It sets `*count` to how many there are, and fills in as many as `capacity` allows.
 */
CJ_API cj_status cj_kernel_args(cj_kernel *kernel, const cj_launch_desc *desc, cj_arg *args,
                                size_t capacity, size_t *count);

typedef struct cj_warm_desc {
    size_t struct_size;
    const cj_binding
        *consts; /* as the launch will have them; CJ_COUNT() will do, but not in CJ_HOME_CODE */
    size_t const_count;
    const cj_values *values;
    cj_stream stream;
    int background; /* work on other threads where that is possible; see cj_engine_wait() */
    int reserved;
} cj_warm_desc;

/* Compiles and loads all that such a launch needs, with the values that are stored now. Under
 * adaptive sizing that is both the any-length and the exact variant. An engine that only compiles
 * fills the disk cache. */
CJ_API cj_status cj_warm(cj_kernel *kernel, const cj_warm_desc *desc);

/* ---- For callers that use the driver themselves ---- */

/* Loads the variant for these constants, and the stored ones, as a module of the caller's own. All
 * are in its bank, so the function takes just the source's arguments. They start with the values
 * bound, and after CJ_COUNT() with their initialisers or zeros. Later calls on the program do not
 * touch them. */
CJ_API cj_status cj_prepare(cj_kernel *kernel, const cj_binding *bindings, size_t count,
                            cj_prepared **prepared);
/* The CUfunction, in the engine's context. */
CJ_API struct CUfunc_st *cj_prepared_function(const cj_prepared *prepared);
/* The device address and size of a constant that the kernel uses. */
CJ_API cj_status cj_prepared_symbol(const cj_prepared *prepared, const char *name, void **address,
                                    size_t *bytes);
/* Until this, the function and addresses are valid, even if the program and engine are destroyed.
 * Safe with launches in flight, and may wait for them. Ignores null. */
CJ_API void cj_prepared_destroy(cj_prepared *prepared);

/* ---- Reports ---- */

/* Whether the threads of a warp read a constant at one address. */
typedef enum cj_reads {
    CJ_READS_UNUSED = 0,
    CJ_READS_UNKNOWN = 1,
    CJ_READS_UNIFORM = 2,
    CJ_READS_DIVERGENT = 3
} cj_reads;

typedef struct cj_constant_report {
    const char *name;
    const char *declaration; /* as generated, in PTX; empty if no read of it is left */
    const char *reason;      /* why it has this home */
    size_t count, element_bytes, bytes;
    cj_home home; /* CJ_HOME_AUTO if unused: it then lives nowhere */
    cj_reads reads;
    size_t rows;      /* if it is ragged; `count` is then over all of them */
    const char *file; /* of a read that is not uniform; null if there is none to point to */
    size_t line;
    uint64_t constant_loads; /* 1 if all its reads go through the constant cache, else 0 */
    uint64_t checked;        /* 1 if the program is checked, and all its reads can be */
    uint64_t reserved[1];
} cj_constant_report;

/* Made by the library, which may add fields at the end. */
typedef struct cj_report {
    const char *kernel;
    const char *arch;
    const char *assembler; /* "NVRTC", "nvJitLink", or for a GPU newer than NVRTC "the driver" */
    const char *source;    /* all that NVRTC compiled */
    const char *ptx;       /* what was assembled */
    const cj_constant_report *constants;
    size_t constant_count;
    size_t bank_bytes, param_bytes; /* with padding; the latter with the kernel's arguments */
    size_t registers;               /* for each thread */
    /* The assembler's counts, summed over the kernel and its functions. */
    size_t stack_bytes, spill_store_bytes, spill_load_bytes;
    size_t any_length;       /* 1 if this is the any-length variant */
    const char *stays_exact; /* why there can be no such variant, or null */
    const void *cubin;       /* what a launch loads; null where the driver assembles */
    size_t cubin_bytes;
    const char *unmerged; /* why a batch of this kernel runs item by item, or null */
    /* Each ends with a newline: reads at a fixed index that is out of bounds, and in a checked
     * program the constants whose reads cannot all be checked. Empty if there are none. */
    const char *warnings;
} cj_report;

/* Builds the variant that a launch with these constants would run, all but loading it, and says
 * what went where. Under adaptive sizing that is the exact one on auto. It reads no binding's data,
 * so CJ_COUNT() will do, unless the home is CJ_HOME_CODE. Needs no GPU. */
CJ_API cj_status cj_explain(cj_kernel *kernel, const cj_binding *bindings, size_t count,
                            cj_report **report);
/* Ignores null. */
CJ_API void cj_report_destroy(cj_report *report);

/* ---- What a live kernel runs ---- */

typedef enum cj_variant_kind {
    CJ_VARIANT_EXACT = 0,
    CJ_VARIANT_ANY_LENGTH = 1,
    CJ_VARIANT_BOUNDED = 2
} cj_variant_kind;

typedef struct cj_constant_choice {
    const char *name;
    size_t baked_bytes; /* how much of its value is compiled in */
    cj_home home;
    int reserved[5];
} cj_constant_choice;

typedef struct cj_candidate_time {
    const char *name;    /* such as "exact, params", "not baked" or "baked" */
    double microseconds; /* for one launch, with its copies; 0 if it was not timed */
    int won;
    int reserved[5];
} cj_candidate_time;

/* Made by the library, which may add fields at the end. */
typedef struct cj_choice {
    const char *variant; /* in words, such as "exact and baked" */
    const char *reason;  /* why the launch runs this one */
    cj_variant_kind kind;
    int baked;                           /* 1 if it has values compiled in */
    const cj_constant_choice *constants; /* the bound ones that the kernel uses */
    size_t constant_count;
    const cj_candidate_time *candidates; /* of the trials that led to it; each has one winner */
    size_t candidate_count;
} cj_choice;

/* Says which variant a launch with the .consts and .values of `desc` would run now, and why. It
 * compiles and launches nothing, and fails with CJ_ERROR_NOT_READY if such a launch would have to
 * wait for its variant. The result holds no values, and outlasts the program. */
CJ_API cj_status cj_kernel_choice(cj_kernel *kernel, const cj_launch_desc *desc,
                                  cj_choice **choice);
/* Ignores null. */
CJ_API void cj_choice_destroy(cj_choice *choice);

/* "auto", "bank", "params", "global", "shared" or "code". */
CJ_API const char *cj_home_name(cj_home home);
/* "unused", "unknown", "uniform" or "divergent". */
CJ_API const char *cj_reads_name(cj_reads reads);

/* ---- Device memory, so that a plain C program needs nothing else ---- */

/* 0 bytes give a null pointer. */
CJ_API cj_status cj_alloc(cj_engine *engine, size_t bytes, void **pointer);
/* May wait for the GPU. Ignores a null pointer. */
CJ_API cj_status cj_free(cj_engine *engine, void *pointer);
/* Both copy in stream order, and wait for the stream. After their work is done, cj_download() and
 * cj_sync() return CJ_ERROR_RANGE, once, if a checked kernel of the engine has read out of bounds.
 */
CJ_API cj_status cj_upload(cj_engine *engine, void *device, const void *host, size_t bytes,
                           cj_stream stream);
CJ_API cj_status cj_download(cj_engine *engine, void *host, const void *device, size_t bytes,
                             cj_stream stream);
CJ_API cj_status cj_sync(cj_engine *engine, cj_stream stream);

#ifdef __cplusplus
}
#else

/* ---- Macros, for C with GCC or Clang ----
 *
 * Each evaluates its arguments once, and its result lives to the end of the enclosing block. Put
 * an argument that has commas of its own, such as a compound literal, in parentheses. */

#define CJ_ENGINE(...) (&(cj_engine_desc){.struct_size = sizeof(cj_engine_desc), __VA_ARGS__})
#define CJ_PROGRAM(...) (&(cj_program_desc){.struct_size = sizeof(cj_program_desc), __VA_ARGS__})
#define CJ_LAUNCH(...) (&(cj_launch_desc){.struct_size = sizeof(cj_launch_desc), __VA_ARGS__})
#define CJ_WARM(...) (&(cj_warm_desc){.struct_size = sizeof(cj_warm_desc), __VA_ARGS__})

/* A list for .defines or .include_paths. */
#define CJ_STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* An entry of .defines that gives the kernel the host's own macro: "NAME=its value". */
#define CJ_DEFINE(macro) (#macro "=" CJ_QUOTE_(macro))

/* Inside CJ_PROGRAM: lists of cj_file initialisers, and of CJ_SCALAR bindings. */
#define CJ_SOURCES(...) CJ_LIST_(cj_file, sources, source_count, __VA_ARGS__)
#define CJ_HEADERS(...) CJ_LIST_(cj_file, headers, header_count, __VA_ARGS__)
#define CJ_LINKS(...) CJ_LIST_(cj_file, links, link_count, __VA_ARGS__)
#define CJ_SCALARS(...) CJ_LIST_(cj_binding, scalars, scalar_count, __VA_ARGS__)

/* CJ_DIM(x[, y[, z]]) */
#define CJ_DIM(...) CJ_DIM_(__VA_ARGS__, 1, 1, )

/* Inside CJ_LAUNCH: 1 to 32 argument expressions, and any number of bindings. CJ_WARM takes those
 * too. */
#define CJ_ARGS(...)                                                              \
    .args = (const cj_arg[]){CJ_EACH_(CJ_COUNT_ARGS_(__VA_ARGS__), __VA_ARGS__)}, \
    .arg_count = CJ_COUNT_ARGS_(__VA_ARGS__)
#define CJ_CONSTS(...) CJ_LIST_(cj_binding, consts, const_count, __VA_ARGS__)

/* Bindings. Each takes further fields at the end, such as `.home = CJ_HOME_BANK`.
 *   CJ_ARRAY(name, pointer, count)                      elements of the pointer's type
 *   CJ_VALUE(name, value)                               one number or struct
 *   CJ_STRING(name, text)                               its characters, and the NUL
 *   CJ_RAGGED(name, rows, lengths, row_count)           a pointer and a length for each row
 *   CJ_RAGGED_FLAT(name, pointer, offsets, row_count)   row r is offsets[r] up to offsets[r + 1]
 *   CJ_BYTES(name, pointer, bytes)                      no type check
 *   CJ_SCALAR(name, value)                              a number to compile in
 *   CJ_COUNT(name, count)                               a length alone, to explain, warm or prepare
 */
#define CJ_ARRAY(...) CJ_ARRAY_(__VA_ARGS__, )
#define CJ_VALUE(...) CJ_VALUE_(__VA_ARGS__, )
#define CJ_STRING(...) CJ_STRING_(__VA_ARGS__, )
#define CJ_RAGGED(...) CJ_RAGGED_(__VA_ARGS__, )
#define CJ_RAGGED_FLAT(...) CJ_RAGGED_FLAT_(__VA_ARGS__, )
#define CJ_BYTES(...) CJ_BYTES_(__VA_ARGS__, )
#define CJ_SCALAR(name, value) CJ_VALUE_(name, value, .form = CJ_FORM_SCALAR)
#define CJ_COUNT(...) CJ_COUNT_(__VA_ARGS__, )

/* The rest serves the macros above, and is not for direct use. */

#define CJ_QUOTE_(...) #__VA_ARGS__
#define CJ_LIST_(type, items, count, ...) \
    .items = (const type[]){__VA_ARGS__}, \
    .count = sizeof((const type[]){__VA_ARGS__}) / sizeof(type)
#define CJ_DIM_(a, b, c, ...) ((cj_dim){(size_t)(a), (size_t)(b), (size_t)(c)})

/* The type of `x` as a value: an array becomes a pointer, and qualifiers go. */
#define CJ_TYPE_(x) __typeof__(((void)0, (x)))
#define CJ_COPY_(x) ((CJ_TYPE_(x)[1]){(x)})
#define CJ_SIZE_(x) ((uint32_t)sizeof(CJ_TYPE_(x)))

/* 1 to 4 for integers, 5 for pointers and 8 for reals. A float would draw -Wdouble-promotion. */
#define CJ_CLASS_(x) __builtin_classify_type(_Generic((x), float : 0.0, default : (x)))
#define CJ_KIND_(x)                                        \
    (CJ_CLASS_(x) == 5                   ? CJ_KIND_POINTER \
     : CJ_CLASS_(x) == 8                 ? CJ_KIND_FLOAT   \
     : (unsigned)(CJ_CLASS_(x) - 1) > 3U ? CJ_KIND_STRUCT  \
                                         : CJ_SIGN_(x))
/* clang-format off */
#define CJ_SIGN_(x)                                                                        \
    _Generic((x), _Bool: CJ_KIND_UNSIGNED, unsigned char: CJ_KIND_UNSIGNED,                \
             unsigned short: CJ_KIND_UNSIGNED, unsigned: CJ_KIND_UNSIGNED,                 \
             unsigned long: CJ_KIND_UNSIGNED, unsigned long long: CJ_KIND_UNSIGNED,        \
             default: CJ_KIND_SIGNED)

/* A void pointer, which NULL is, has no element type. */
#define CJ_IF_VOID_(p, yes, no) _Generic((p), void *: (yes), const void *: (yes), default: (no))

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
#define CJ_ROW_OF_(type, kind) type *: (kind), const type *: (kind)
#define CJ_INTEGER_ROW_OF_(type)                                                           \
    CJ_ROW_OF_(signed type, CJ_KIND_INTEGER_ROW), CJ_ROW_OF_(unsigned type, CJ_KIND_INTEGER_ROW)
/* NOLINTEND(bugprone-macro-parentheses) */
#define CJ_ROW_KIND_(row)                                                                  \
    _Generic((row), CJ_ROW_OF_(float, CJ_KIND_FLOAT_ROW), CJ_ROW_OF_(double, CJ_KIND_FLOAT_ROW), \
             CJ_INTEGER_ROW_OF_(char), CJ_INTEGER_ROW_OF_(short), CJ_INTEGER_ROW_OF_(int), \
             CJ_INTEGER_ROW_OF_(long), CJ_INTEGER_ROW_OF_(long long), default: CJ_KIND_STRUCT)
/* clang-format on */
#define CJ_ELEMENT_(p) (*CJ_IF_VOID_(p, "", p))
#define CJ_ELEMENT_KIND_(e) \
    (__builtin_types_compatible_p(__typeof__(e), CJ_TYPE_(e)) ? CJ_KIND_(e) : CJ_ROW_KIND_(e))

#define CJ_BINDING_(n, p, c, s, k, ...) \
    ((cj_binding){.name = (n),          \
                  .data = (p),          \
                  .count = (size_t)(c), \
                  .element_size = (s),  \
                  .kind = (k),          \
                  __VA_ARGS__})
/* `t` has the type of a pointer to the elements. */
#define CJ_TYPED_(n, p, c, t, ...)                                                         \
    CJ_BINDING_(n, p, c, CJ_IF_VOID_(t, 0U, (uint32_t)sizeof(__typeof__(CJ_ELEMENT_(t)))), \
                CJ_IF_VOID_(t, CJ_KIND_ANY, CJ_ELEMENT_KIND_(CJ_ELEMENT_(t))), __VA_ARGS__)
#define CJ_ARRAY_(n, p, c, ...) CJ_TYPED_(n, p, c, p, __VA_ARGS__)
/* The % refuses anything but integers. */
#define CJ_EXTENTS_(e) \
    .extents = (e), .extent_size = _Generic(*(e) % 2, default : (uint32_t)sizeof(__typeof__(*(e))))
/* The cast refuses rows that are a two-dimensional array, where pointers are needed. */
#define CJ_RAGGED_(n, p, e, c, ...) \
    CJ_TYPED_(n, p, c, (__typeof__(*(p)))0, .form = CJ_FORM_ROWS, CJ_EXTENTS_(e), __VA_ARGS__)
#define CJ_RAGGED_FLAT_(n, p, e, c, ...) \
    CJ_TYPED_(n, p, c, p, .form = CJ_FORM_OFFSETS, CJ_EXTENTS_(e), __VA_ARGS__)
#define CJ_STRING_(n, s, ...) \
    (*cj_with_string_(&CJ_BINDING_(n, NULL, 1, 1, CJ_KIND_SIGNED, __VA_ARGS__), s))
static inline cj_binding *cj_with_string_(cj_binding *binding, const char *text) {
    binding->data = text;
    binding->count += text ? __builtin_strlen(text) : 0;
    return binding;
}
#define CJ_VALUE_(n, v, ...) CJ_BINDING_(n, CJ_COPY_(v), 1, CJ_SIZE_(v), CJ_KIND_(v), __VA_ARGS__)
#define CJ_BYTES_(n, p, b, ...) CJ_BINDING_(n, p, b, 1, CJ_KIND_ANY, __VA_ARGS__)
#define CJ_COUNT_(n, c, ...) CJ_BINDING_(n, NULL, c, 0, CJ_KIND_ANY, __VA_ARGS__)

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
#define CJ_POINTER_TO_(type, kind)                                                         \
    type *: CJ_POINTEE(kind, sizeof(type)), const type *: CJ_POINTEE(kind, sizeof(type)),  \
    volatile type *: CJ_POINTEE(kind, sizeof(type))
#define CJ_POINTER_TO_INTEGER_(type)                                                       \
    CJ_POINTER_TO_(signed type, CJ_KIND_SIGNED), CJ_POINTER_TO_(unsigned type, CJ_KIND_UNSIGNED)
/* NOLINTEND(bugprone-macro-parentheses) */
#define CJ_POINTEE_OF_(x)                                                                  \
    _Generic((x), CJ_POINTER_TO_(float, CJ_KIND_FLOAT), CJ_POINTER_TO_(double, CJ_KIND_FLOAT), \
             CJ_POINTER_TO_INTEGER_(short), CJ_POINTER_TO_INTEGER_(int),                   \
             CJ_POINTER_TO_INTEGER_(long), CJ_POINTER_TO_INTEGER_(long long), default: 0)
/* clang-format on */
#define CJ_ARG_(x) \
    { CJ_COPY_(x), CJ_SIZE_(x), CJ_KIND_(x), CJ_POINTEE_OF_(x) }
#define CJ_EACH_(n, ...) CJ_EACH_OF_(n, __VA_ARGS__)
#define CJ_EACH_OF_(n, ...) CJ_ARGS_##n##_(__VA_ARGS__)
#define CJ_COUNT_ARGS_(...)                                                                      \
    CJ_NTH_(__VA_ARGS__, 32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, 16, 15, \
            14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, )
#define CJ_NTH_(a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, a17, a18, \
                a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, a32, n, ...)    \
    n
#define CJ_ARGS_1_(x) CJ_ARG_(x)
#define CJ_ARGS_2_(x, ...) CJ_ARG_(x), CJ_ARGS_1_(__VA_ARGS__)
#define CJ_ARGS_3_(x, ...) CJ_ARG_(x), CJ_ARGS_2_(__VA_ARGS__)
#define CJ_ARGS_4_(x, ...) CJ_ARG_(x), CJ_ARGS_3_(__VA_ARGS__)
#define CJ_ARGS_5_(x, ...) CJ_ARG_(x), CJ_ARGS_4_(__VA_ARGS__)
#define CJ_ARGS_6_(x, ...) CJ_ARG_(x), CJ_ARGS_5_(__VA_ARGS__)
#define CJ_ARGS_7_(x, ...) CJ_ARG_(x), CJ_ARGS_6_(__VA_ARGS__)
#define CJ_ARGS_8_(x, ...) CJ_ARG_(x), CJ_ARGS_7_(__VA_ARGS__)
#define CJ_ARGS_9_(x, ...) CJ_ARG_(x), CJ_ARGS_8_(__VA_ARGS__)
#define CJ_ARGS_10_(x, ...) CJ_ARG_(x), CJ_ARGS_9_(__VA_ARGS__)
#define CJ_ARGS_11_(x, ...) CJ_ARG_(x), CJ_ARGS_10_(__VA_ARGS__)
#define CJ_ARGS_12_(x, ...) CJ_ARG_(x), CJ_ARGS_11_(__VA_ARGS__)
#define CJ_ARGS_13_(x, ...) CJ_ARG_(x), CJ_ARGS_12_(__VA_ARGS__)
#define CJ_ARGS_14_(x, ...) CJ_ARG_(x), CJ_ARGS_13_(__VA_ARGS__)
#define CJ_ARGS_15_(x, ...) CJ_ARG_(x), CJ_ARGS_14_(__VA_ARGS__)
#define CJ_ARGS_16_(x, ...) CJ_ARG_(x), CJ_ARGS_15_(__VA_ARGS__)
#define CJ_ARGS_17_(x, ...) CJ_ARG_(x), CJ_ARGS_16_(__VA_ARGS__)
#define CJ_ARGS_18_(x, ...) CJ_ARG_(x), CJ_ARGS_17_(__VA_ARGS__)
#define CJ_ARGS_19_(x, ...) CJ_ARG_(x), CJ_ARGS_18_(__VA_ARGS__)
#define CJ_ARGS_20_(x, ...) CJ_ARG_(x), CJ_ARGS_19_(__VA_ARGS__)
#define CJ_ARGS_21_(x, ...) CJ_ARG_(x), CJ_ARGS_20_(__VA_ARGS__)
#define CJ_ARGS_22_(x, ...) CJ_ARG_(x), CJ_ARGS_21_(__VA_ARGS__)
#define CJ_ARGS_23_(x, ...) CJ_ARG_(x), CJ_ARGS_22_(__VA_ARGS__)
#define CJ_ARGS_24_(x, ...) CJ_ARG_(x), CJ_ARGS_23_(__VA_ARGS__)
#define CJ_ARGS_25_(x, ...) CJ_ARG_(x), CJ_ARGS_24_(__VA_ARGS__)
#define CJ_ARGS_26_(x, ...) CJ_ARG_(x), CJ_ARGS_25_(__VA_ARGS__)
#define CJ_ARGS_27_(x, ...) CJ_ARG_(x), CJ_ARGS_26_(__VA_ARGS__)
#define CJ_ARGS_28_(x, ...) CJ_ARG_(x), CJ_ARGS_27_(__VA_ARGS__)
#define CJ_ARGS_29_(x, ...) CJ_ARG_(x), CJ_ARGS_28_(__VA_ARGS__)
#define CJ_ARGS_30_(x, ...) CJ_ARG_(x), CJ_ARGS_29_(__VA_ARGS__)
#define CJ_ARGS_31_(x, ...) CJ_ARG_(x), CJ_ARGS_30_(__VA_ARGS__)
#define CJ_ARGS_32_(x, ...) CJ_ARG_(x), CJ_ARGS_31_(__VA_ARGS__)

#endif /* __cplusplus */
#endif /* CONSTJIT_H */
