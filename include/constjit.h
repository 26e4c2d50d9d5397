/* constjit: runs CUDA kernels from strings, with __constant__ arrays sized to each launch.
 *
 * These rules hold throughout:
 * - A call that fails returns a status, sets cj_last_error(), launches nothing and leaves every
 *   handle usable. The library never exits or aborts, and prints only if CONSTJIT_LOG asks.
 * - Handles may be used from many threads at once. Destroy must not race a call on its handle.
 * - The caller may reuse any memory that it passed as soon as the call returns.
 * - In a struct, zero means default. Set `struct_size` to the struct's sizeof, and leave `reserved`
 *   zero. The macros at the end of this file do both for C; other languages fill the structs in. */
#ifndef CONSTJIT_H
#define CONSTJIT_H

#include <stddef.h>
#include <stdint.h>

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

/* The same type as CUstream and cudaStream_t. NULL is the legacy default stream. */
typedef struct CUstream_st *cj_stream;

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
    CJ_ERROR_UNAVAILABLE = 8, /* no driver, GPU or NVRTC */
    CJ_ERROR_CUDA = 9,        /* see cj_last_cuda_error() */
    CJ_ERROR_MEMORY = 10,     /* out of host or device memory */
    CJ_ERROR_INTERNAL = 11    /* a fault in constjit */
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
} cj_engine_desc;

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
    uint64_t compiles;     /* variants built */
    uint64_t checks;       /* compiles that only looked up names and types */
    uint64_t hits;         /* launches that needed no variant built */
    uint64_t evictions;    /* variants dropped to stay within max_variants */
    uint64_t variants;     /* variants in memory now */
    uint64_t uploads;      /* copies into a constant bank */
    uint64_t upload_bytes; /* their total size */
} cj_counters;

CJ_API cj_status cj_engine_get_counters(cj_engine *engine, cj_counters *counters);

/* ---- Values ---- */

/* Where a constant lives during a launch. A forced home that cannot be had is an error. */
typedef enum cj_home {
    CJ_HOME_AUTO = 0,
    CJ_HOME_BANK = 1,  /* the module's 64 KiB of constant memory */
    CJ_HOME_PARAMS = 2 /* inside the launch, after the kernel's own parameters */
} cj_home;

/* Signed and unsigned integers of one size stand in for each other, and a 64-bit unsigned integer,
 * such as a CUdeviceptr, stands in for a pointer. */
typedef enum cj_kind {
    CJ_KIND_ANY = 0, /* only sizes are checked */
    CJ_KIND_SIGNED = 1,
    CJ_KIND_UNSIGNED = 2,
    CJ_KIND_FLOAT = 3,
    CJ_KIND_POINTER = 4,
    CJ_KIND_STRUCT = 5 /* also unions, and the rows of a two-dimensional array */
} cj_kind;

/* One kernel argument. */
typedef struct cj_arg {
    const void *data; /* the value's address; for a pointer argument, the pointer's address */
    uint32_t size;
    cj_kind kind;
    uint64_t reserved;
} cj_arg;

/* Host values for one constant. */
typedef struct cj_binding {
    const char *name; /* as the source spells it: "taps", "geo::w" */
    const void *data; /* may be null if `count` is 0 */
    size_t count;
    uint32_t element_size;
    cj_kind kind;
    cj_home home; /* overrides the program's */
    uint32_t reserved[7];
} cj_binding;

/* ---- Programs ---- */

typedef enum cj_sizing {
    CJ_SIZING_EXACT = 0 /* compile for each shape, and wait */
} cj_sizing;

typedef struct cj_program_desc {
    size_t struct_size;
    const char *source;               /* CUDA C++, device code only */
    const char *name;                 /* the file name in messages. Default: "kernel.cu" */
    const char *const *defines;       /* "X" or "X=Y"; null, or ends with a null */
    const char *const *include_paths; /* null, or ends with a null */
    cj_sizing sizing;
    cj_home home; /* for every bound constant */
} cj_program_desc;

/* Copies `desc`. The first call that needs the source compiled reports its errors. */
CJ_API cj_status cj_program_create(cj_program **program, cj_engine *engine,
                                   const cj_program_desc *desc);
/* Also destroys its kernels. Safe with launches in flight, and may wait for them. Ignores null. */
CJ_API void cj_program_destroy(cj_program *program);

/* Finds a kernel by its name in the source, with or without extern "C". A null `name` asks for the
 * program's only kernel. The program owns the result. */
CJ_API cj_status cj_program_kernel(cj_program *program, const char *name, cj_kernel **kernel);

/* Stores a copy of the values, for every later launch that does not bind the same names itself.
 * All of them change together, or on failure none. */
CJ_API cj_status cj_program_set(cj_program *program, const cj_binding *bindings, size_t count);

/* ---- Launches ---- */

typedef struct cj_dim {
    size_t x, y, z;
} cj_dim;

typedef struct cj_launch_desc {
    size_t struct_size;
    cj_dim grid; /* an `x` of 0 succeeds and runs nothing; any other zero is an error */
    cj_dim block;
    size_t shared_bytes; /* dynamic shared memory */
    cj_stream stream;
    const cj_arg *args;
    size_t arg_count;
    const cj_binding *consts; /* for this launch alone */
    size_t const_count;
} cj_launch_desc;

/* Queues one launch, which sees exactly the values that were bound when it was called. The first
 * launch of a shape waits for its compile. Later ones allocate nothing and wait for no compile. */
CJ_API cj_status cj_launch(cj_kernel *kernel, const cj_launch_desc *desc);

/* ---- Reports ---- */

typedef enum cj_reads {
    CJ_READS_UNUSED = 0,
    CJ_READS_UNKNOWN = 1 /* it is read; whether a warp's threads read one address is not known */
} cj_reads;

typedef struct cj_constant_report {
    const char *name;
    const char *declaration; /* as generated, in PTX; empty if unused */
    const char *reason;      /* why it has this home */
    size_t count, element_bytes, bytes;
    cj_home home; /* CJ_HOME_AUTO if unused: it then lives nowhere */
    cj_reads reads;
    uint64_t reserved[6];
} cj_constant_report;

/* Made by the library, which may add fields at the end. */
typedef struct cj_report {
    const char *kernel;
    const char *arch;
    const char *assembler; /* "NVRTC" or "nvJitLink" */
    const char *source;    /* all that NVRTC compiled */
    const char *ptx;       /* what was assembled */
    const cj_constant_report *constants;
    size_t constant_count;
    size_t bank_bytes, param_bytes; /* with padding; the latter with the kernel's arguments */
} cj_report;

/* Builds the variant that a launch with these constants would run, all but loading it, and says
 * what went where. It reads no binding's data, so CJ_COUNT() will do. Needs no GPU. */
CJ_API cj_status cj_explain(cj_kernel *kernel, const cj_binding *bindings, size_t count,
                            cj_report **report);
/* Ignores null. */
CJ_API void cj_report_destroy(cj_report *report);

/* "auto", "bank" or "params". */
CJ_API const char *cj_home_name(cj_home home);

/* ---- Device memory, so that a plain C program needs nothing else ---- */

/* 0 bytes give a null pointer. */
CJ_API cj_status cj_alloc(cj_engine *engine, size_t bytes, void **pointer);
/* May wait for the GPU. Ignores a null pointer. */
CJ_API cj_status cj_free(cj_engine *engine, void *pointer);
/* Both copy in stream order, and wait for the stream. */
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

/* A list for .defines or .include_paths. */
#define CJ_STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* CJ_DIM(x[, y[, z]]) */
#define CJ_DIM(...) CJ_DIM_(__VA_ARGS__, 1, 1, )

/* Inside CJ_LAUNCH: 1 to 32 argument expressions, and any number of bindings. */
#define CJ_ARGS(...)                                                              \
    .args = (const cj_arg[]){CJ_EACH_(CJ_COUNT_ARGS_(__VA_ARGS__), __VA_ARGS__)}, \
    .arg_count = CJ_COUNT_ARGS_(__VA_ARGS__)
#define CJ_CONSTS(...)                           \
    .consts = (const cj_binding[]){__VA_ARGS__}, \
    .const_count = sizeof((const cj_binding[]){__VA_ARGS__}) / sizeof(cj_binding)

/* Bindings. Each takes further fields at the end, such as `.home = CJ_HOME_BANK`.
 *   CJ_ARRAY(name, pointer, count)   elements of the pointer's type
 *   CJ_VALUE(name, value)            one scalar or struct
 *   CJ_BYTES(name, pointer, bytes)   no type check
 *   CJ_COUNT(name, count)            a length with no values, for cj_explain() */
#define CJ_ARRAY(...) CJ_ARRAY_(__VA_ARGS__, )
#define CJ_VALUE(...) CJ_VALUE_(__VA_ARGS__, )
#define CJ_BYTES(...) CJ_BYTES_(__VA_ARGS__, )
#define CJ_COUNT(...) CJ_COUNT_(__VA_ARGS__, )

/* The rest serves the macros above, and is not for direct use. */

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
/* clang-format on */
#define CJ_ELEMENT_(p) (*CJ_IF_VOID_(p, "", p))
#define CJ_ELEMENT_KIND_(e) \
    (__builtin_types_compatible_p(__typeof__(e), CJ_TYPE_(e)) ? CJ_KIND_(e) : CJ_KIND_STRUCT)

#define CJ_BINDING_(n, p, c, s, k, ...) \
    ((cj_binding){.name = (n),          \
                  .data = (p),          \
                  .count = (size_t)(c), \
                  .element_size = (s),  \
                  .kind = (k),          \
                  __VA_ARGS__})
#define CJ_ARRAY_(n, p, c, ...)                                                            \
    CJ_BINDING_(n, p, c, CJ_IF_VOID_(p, 0U, (uint32_t)sizeof(__typeof__(CJ_ELEMENT_(p)))), \
                CJ_IF_VOID_(p, CJ_KIND_ANY, CJ_ELEMENT_KIND_(CJ_ELEMENT_(p))), __VA_ARGS__)
#define CJ_VALUE_(n, v, ...) CJ_BINDING_(n, CJ_COPY_(v), 1, CJ_SIZE_(v), CJ_KIND_(v), __VA_ARGS__)
#define CJ_BYTES_(n, p, b, ...) CJ_BINDING_(n, p, b, 1, CJ_KIND_ANY, __VA_ARGS__)
#define CJ_COUNT_(n, c, ...) CJ_BINDING_(n, NULL, c, 0, CJ_KIND_ANY, __VA_ARGS__)

#define CJ_ARG_(x) \
    { CJ_COPY_(x), CJ_SIZE_(x), CJ_KIND_(x), 0 }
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
