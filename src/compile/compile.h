/* From a program's source to a variant's image, with no GPU. */
#ifndef CJ_COMPILE_H
#define CJ_COMPILE_H

#include "core/core.h"
#include "cuda/cuda.h"
#include "ptx/ptx.h"
#include "source/source.h"

typedef struct cj_target {
    char name[16];      /* "sm_90", or "sm_90a" */
    int arch;           /* 90 */
    int driver_version; /* 12040 for CUDA 12.4; 0 if nothing will be loaded */
    /* The limits of a compiler in a child process. If it has a `program`, NVRTC runs there too. */
    const cj_isolation *isolation;
} cj_target;

static inline bool cj_is_isolated(const cj_target *target) {
    return target->isolation && *target->isolation->program;
}

/* ---- A program's history: what its earlier compiles save the later ones ---- */

enum { CJ_KEPT_TRANSLATIONS = 16 };

/* The `toolchain` of a program that needs nvcc, where there is none. */
enum { CJ_NO_NVCC = 1 };

typedef struct cj_history {
    atomic_int dialect; /* the first of NVRTC's that may take the source */
    atomic_int linking; /* how its links are joined with it, once that is known */

    /* Both are 0 with NVRTC. The first stands for nvcc and its settings, and the second also for
     * what is in the `files_read`. */
    uint64_t nvcc;
    _Atomic uint64_t toolchain;

    pthread_mutex_t lock; /* for the rest; never held across a compile */
    char *files_read;     /* by nvcc, one to a line; or null */
    uint64_t edit;        /* not 0 once one of those has changed while the program lived */
    struct cj_kept_translation *kept[CJ_KEPT_TRANSLATIONS];
    size_t oldest;
} cj_history;

/* `history` starts zeroed, with its lock initialised. */
cj_status cj_history_identify_nvcc(cj_history *history, const cj_source *source);
/* Adds to its `files_read`, and reads them all again. */
cj_status cj_history_add_files(cj_history *history, const char *files);
void cj_history_close(cj_history *history);

/* ---- Requests ---- */

typedef struct cj_request {
    const cj_source *source;
    cj_history *history; /* unused if the source is PTX alone */
    const cj_target *target;
    const cj_logger *logger;
    const char *kernel; /* a valid name, or null */
    const cj_spec *spec;
    const char *const *names; /* one for each of the spec's tables */
    const cj_value *values;   /* likewise, to check as soon as their types are known; or null */
    cj_strings instances;     /* of kernel templates, for a shared module to hold */
    bool only_names;          /* no code is made of the PTX, so it need not be optimised */
    bool no_guesses;          /* the PTX has no probe that the request does not need */
    bool for_report;          /* the assembler logs what the kernel uses */
    bool has_values;          /* the source has been edited to state them */
    bool with_lines;          /* the PTX records source lines, though no option asks */
} cj_request;

/* ---- Probes: what the compiler was asked about a kernel and its constants ---- */

enum { CJ_TYPE_NAME_BYTES = 64 };

typedef struct cj_probed_constant {
    char type_name[CJ_TYPE_NAME_BYTES];
    uint32_t symbol;
    cj_constant_type type;
} cj_probed_constant;

typedef struct cj_probes {
    cj_probed_constant *constants; /* one for each of the spec's tables; zero for a scalar */
    uint32_t kernel;               /* its symbol, if the request names one */
    cj_type *args;                 /* unless the source is PTX, what each points to follows them */
    size_t arg_count;
} cj_probes;

#define CJ_PROBE_PREFIX "cj_constant_probe_"

static inline bool cj_is_probe(const cj_symbol *symbol) {
    return cj_starts_with(symbol->name, CJ_PROBE_PREFIX);
}

/* The symbol's name in the source, or failing that in the PTX. */
const char *cj_symbol_label(cj_arena *arena, const cj_symbol *symbol);

/* ---- Whose each global variable is ---- */

/* False for the compiler's strings and tables, which no one writes, and for the prelude's. */
bool cj_is_program_variable(const cj_symbol *symbol);

static inline bool cj_is_function_static(const char *symbol) {
    return strncmp(symbol, "_ZZ", 3) == 0;
}

typedef struct cj_size_symbol {
    uint32_t array; /* the constant that it measures, or CJ_NONE if the symbol is no size */
    cj_size_kind kind;
} cj_size_symbol;

/* Gives one for each symbol. */
cj_status cj_find_sizes(cj_arena *arena, const cj_ptx *ptx, cj_size_symbol **sizes);

/* ---- The front end ---- */

/* What to do where the source needs an unbound constant's length as a constant expression. */
typedef struct cj_stand_in {
    int length;          /* 0 makes that a compile error */
    bool ignore_asserts; /* static_assert may well fail on a made-up length */
    bool elsewhere;      /* it serves only in the bodies of other kernels than the request's */
} cj_stand_in;

enum { CJ_STAND_IN_LENGTH = 64 };

/* A source as far as its PTX. */
typedef struct cj_unit {
    const char *source; /* as compiled, after the prelude */
    const char *log;
    const char *text; /* the front end's PTX */
    cj_bytes cubin;   /* if the program's code is a binary, or has to be linked into one */
    cj_ptx ptx;
    cj_probes probes;
    bool is_read;         /* those two are filled in */
    bool recalled;        /* an earlier request's compile served */
    bool has_host_code;   /* NVRTC found some, whether or not it compiled that in the end */
    cj_stand_in stand_in; /* its length is 0 unless the source compiled only with it */
} cj_unit;

static inline bool cj_stood_in(const cj_unit *unit) {
    return unit->stand_in.length > 0;
}

/* What comes before every source. */
extern const char cj_prelude[];

/* The first two steps of a compile, which are all that it takes to look up names. It uses the
 * stand-in only if the source does not compile without it. With none, a failure is not diagnosed.
 */
cj_status cj_translate(cj_arena *arena, const cj_request *request, cj_stand_in stand_in,
                       cj_unit *unit);

/* For a source that needs a length as a constant expression: whether the request's kernel does. */
cj_status cj_needs_lengths(cj_arena *arena, const cj_request *request, bool *needs);

/* What a name from a value set is to a source. Manifests hold these numbers. */
typedef enum cj_finding {
    CJ_NAME_OPEN,
    CJ_NAME_FOREIGN,
    CJ_NAME_FOUND,
    /* For these two, the PTX of any code that uses it has it by this very name. */
    CJ_NAME_UNSIZED,
    CJ_NAME_VARIABLE
} cj_finding;

/* Settles at least one of the open names that are not null, and often a hundred. The request gives
 * only lengths and scalars. */
cj_status cj_sift_names(cj_arena *arena, const cj_request *request, const char *const *names,
                        size_t count, cj_finding *findings);

/* C++ that goes after a source. */
typedef struct cj_expression {
    const char *declarations, *text;
    size_t bytes; /* of its value */
} cj_expression;

/* The request gives only scalars. */
cj_status cj_evaluate(cj_arena *arena, const cj_request *request, const cj_expression *expression,
                      void *out);

/* ---- The whole compile ---- */

#define CJ_NEEDS_LENGTHS "the source uses a length as a constant expression"

/* All of it lives in the arena. */
typedef struct cj_built {
    cj_unit unit;
    cj_image *image;
    const char *ptx, *assembler_log;
    const cj_checks *checks;         /* or null */
    const char *stays_exact;         /* why an exact variant can have no any-length twin, or null */
    const char *unmerged, *warnings; /* as in a cj_report */
} cj_built;

/* What an image of a shared module records of the request's instances. It is never 0. */
uint16_t cj_instances_mark(const cj_request *request);

/* With no kernel, it compiles the program's shared module, and the image serves only to load that.
 * `built` starts zeroed. If a later step fails, the unit is still there. */
cj_status cj_compile(cj_arena *arena, const cj_request *given, cj_built *built);

/* Whether a launch of this spec can follow every offset, count and index in these bytes. */
bool cj_image_is_sound(const cj_image *image, size_t size, const cj_spec *spec);

/* ---- Reports ---- */

/* All that a report takes from the compiler. */
typedef struct cj_evidence {
    cj_image *image;
    const char *source, *ptx, *assembler_log, *stays_exact, *unmerged, *warnings;
    bool *checked;          /* for each of the image's constants */
    cj_source_line *places; /* for each of the image's constants, a read that is not uniform */
} cj_evidence;

/* It compiles a second time, with line information, if there is such a read. */
cj_status cj_gather_evidence(cj_arena *arena, const cj_request *request, cj_evidence *evidence);

/* As the disk cache holds it. Reading says whether the bytes were sound, and points into them. */
void cj_evidence_write(cj_text *out, const cj_evidence *evidence);
bool cj_evidence_read(cj_arena *arena, cj_bytes bytes, const cj_spec *spec, cj_evidence *evidence);

/* Fills in registers, stack and spills, from the assembler's log. */
void cj_read_resources(const cj_evidence *evidence, cj_report *report);

#endif
