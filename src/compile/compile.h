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
    const cj_value *values;
    size_t value_count;
    cj_home home;    /* for constants that have no value */
    bool any_length; /* no length is compiled in */
    bool bank_only;  /* the kernel must take just its own arguments */
    bool for_report; /* the assembler logs what the kernel uses */
    bool with_lines; /* the PTX records source lines, whatever the options */
} cj_request;

/* ---- Probes: what the compiler was asked about a kernel and its constants ---- */

enum { CJ_TYPE_NAME_BYTES = 64 };

typedef struct cj_probed_constant {
    char type_name[CJ_TYPE_NAME_BYTES];
    uint32_t symbol; /* CJ_NONE for a wrong guess */
    cj_constant_type type;
} cj_probed_constant;

typedef struct cj_probes {
    cj_probed_constant *constants; /* one for each of the request's values; zero for a scalar */
    uint32_t kernel;               /* its symbol, if the request names one */
    cj_type *args;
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

typedef struct cj_unit {
    const char *prelude, *source; /* as compiled */
    const char *warnings;
    cj_ptx ptx;
    cj_probes probes;
    bool stood_in; /* the source compiled only with the stand-in */
} cj_unit;

/* Uses the stand-in only if the source does not compile without it. With none, a failure is not
 * diagnosed. */
cj_status cj_translate(cj_arena *arena, const cj_request *request, cj_stand_in stand_in,
                       cj_unit *unit);

/* ---- The whole compile ---- */

#define CJ_NEEDS_LENGTHS "the source uses a length as a constant expression"

/* All of it lives in the arena. */
typedef struct cj_built {
    cj_image *image;
    const char *prelude, *source, *ptx, *assembler_log;
    const char *stays_exact; /* why an exact variant can have no any-length twin, or null */
} cj_built;

/* Translates the source for a build. The request must name a kernel. */
static inline cj_status cj_build_start(cj_arena *arena, const cj_request *request, cj_unit *unit) {
    return cj_translate(arena, request, (cj_stand_in){CJ_STAND_IN_LENGTH, false}, unit);
}

cj_status cj_build_finish(cj_arena *arena, const cj_request *request, const cj_unit *unit,
                          cj_built *built);

/* Fills in registers, stack and spills, from the assembler's log. */
void cj_read_resources(const cj_built *built, cj_report *report);

/* Translates the source again with line information, and gives each constant that is not read
 * uniformly the place of such a read. `symbols` are the constants' names in the PTX. */
cj_status cj_locate_reads(cj_arena *arena, const cj_request *request, const char *const *symbols,
                          cj_constant_report *constants, size_t count);

#endif
