/* From a program's source to a variant's image, with no GPU. */
#ifndef CJ_COMPILE_H
#define CJ_COMPILE_H

#include "core/core.h"
#include "cuda/cuda.h"
#include "ptx/ptx.h"
#include "source/source.h"

typedef struct cj_target {
    char name[16];                        /* "sm_90", or "sm_90a" */
    int arch;                             /* 90 */
    int driver_version;                   /* 12040 for CUDA 12.4; 0 if nothing will be loaded */
    const struct cj_isolation *isolation; /* null if the compilers run in this process */
} cj_target;

typedef struct cj_request {
    const cj_source *source;
    const cj_target *target;
    const cj_logger *logger;
    const char *kernel; /* a valid name, or null */
    const cj_spec *spec;
    const char *const *names; /* one for each of the spec's tables */
    const cj_value *values;   /* likewise, to check as soon as their types are known; or null */
    cj_strings instances;     /* of kernel templates, for a shared module to hold */
    bool guessed;             /* the source may well have none of these names */
    bool for_report;          /* the assembler logs what the kernel uses */
    bool with_lines;          /* the PTX records source lines, whatever the options */
} cj_request;

/* ---- Probes: what the compiler was asked about a kernel and its constants ---- */

enum { CJ_TYPE_NAME_BYTES = 64 };

typedef struct cj_probed_constant {
    char type_name[CJ_TYPE_NAME_BYTES];
    uint32_t symbol; /* CJ_NONE for a wrong guess */
    cj_constant_type type;
} cj_probed_constant;

typedef struct cj_probes {
    cj_probed_constant *constants; /* one for each of the spec's tables; zero for a scalar */
    uint32_t kernel;               /* its symbol, if the request names one */
    cj_type *args;                 /* unless the source is PTX, what each points to follows them */
    size_t arg_count;
} cj_probes;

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
} cj_stand_in;

enum { CJ_STAND_IN_LENGTH = 64 };

/* A source as far as its PTX. */
typedef struct cj_unit {
    const char *prelude, *source; /* as compiled */
    const char *warnings;
    const char *text;          /* the front end's PTX */
    const char *kernel_symbol; /* in that */
    cj_ptx ptx;
    cj_probes probes;
    bool is_read;  /* those two are filled in */
    bool stood_in; /* the source compiled only with the stand-in */
} cj_unit;

/* The first two steps of a compile, which are all that it takes to look up names. It uses the
 * stand-in only if the source does not compile without it. With none, a failure is not diagnosed.
 */
cj_status cj_translate(cj_arena *arena, const cj_request *request, cj_stand_in stand_in,
                       cj_unit *unit);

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

/* ---- The whole compile ---- */

#define CJ_NEEDS_LENGTHS "the source uses a length as a constant expression"

/* All of it lives in the arena. */
typedef struct cj_built {
    cj_unit unit;
    cj_image *image;
    const char *ptx, *assembler_log;
    const char *stays_exact; /* why an exact variant can have no any-length twin, or null */
} cj_built;

/* What an image of a shared module records of the request's instances. It is never 0. */
uint16_t cj_instances_mark(const cj_request *request);

/* With no kernel, it compiles the program's shared module, and the image serves only to load that.
 * `built` starts zeroed, or with a unit that answers the request.
 * If a later step fails, the unit is still there. */
cj_status cj_compile(cj_arena *arena, const cj_request *request, cj_built *built);

/* Whether a launch of this spec can follow every offset, count and index in these bytes. */
bool cj_image_is_sound(const cj_image *image, size_t size, const cj_spec *spec);

/* Fills in registers, stack and spills, from the assembler's log. */
void cj_read_resources(const cj_built *built, cj_report *report);

/* Translates the source again with line information, and gives each constant that is not read
 * uniformly the place of such a read. `symbols` are the constants' names in the PTX. */
cj_status cj_locate_reads(cj_arena *arena, const cj_request *request, const char *const *symbols,
                          cj_constant_report *constants, size_t count);

#endif
