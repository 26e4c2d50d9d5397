/* A program's text: its files, headers and options, read once and copied. */
#ifndef CJ_SOURCE_H
#define CJ_SOURCE_H

#include "cuda/cuda.h"

typedef struct cj_header {
    const char *name, *text;
} cj_header;

typedef struct cj_source {
    const char *name;
    const char *text;
    cj_bytes cubin;      /* if the program is one; its text then only declares what that holds */
    const char *defines; /* as #define lines */
    /* Directives that include toolkit headers, and mean the same before the source as in it. */
    const char *opening;
    cj_header *headers;
    size_t header_count, standard_count; /* the library's own come first */
    cj_link_input *links;
    size_t link_count;
    cj_digest digest;   /* of the user's text and links, wherever their files are */
    cj_strings foreign; /* headers that were not found, and are not the toolkit's by their names */

    /* What its description asks for. */
    cj_strings options, assembler_options; /* for the front end; for NVRTC as the assembler */
    cj_strings folders, quote_folders;     /* where nvcc looks for what was not gathered */
    cj_compiler compiler;
    int arch;             /* an earlier one than the GPU's, or 0 */
    char arch_suffix;     /* 'a' or 'f', for that target of the GPU's own */
    bool relocatable;     /* it may call functions that it only declares, and launch kernels */
    bool has_lines;       /* line information */
    bool checked;         /* its reads of constants are compared with their bounds */
    bool has_own_toolkit; /* an include path leads to one */

    /* What its text shows. */
    bool is_ptx;
    bool
        cacheable; /* the digest covers all that the compiler may read, bar the toolkit's headers */
    bool has_lengths;   /* it names CJ_LEN or a row macro */
    bool names_runtime; /* it has a name such as cudaError_t */
    bool reads_toolkit; /* it may include headers of the toolkit's, which take long to compile */
    bool reads_thrust_complex;
} cj_source;

/* Checks a program's description, and copies it. `arch` is the GPU's. */
cj_status cj_source_copy(cj_arena *arena, const cj_program_desc *desc, int arch, cj_source *source);

/* The header that gives NVRTC what nvcc includes before every source. */
#define CJ_IMPLICIT_HEADER "constjit implicit"

/* A header's name in a compile that has that. Some stand-ins can be included only there. */
const char *cj_name_as_nvcc(const cj_source *source, const cj_header *header);

/* ---- Scanning ---- */

/* These find in a text the few things that the compiler cannot be asked. They evaluate no
 * conditions or macros, so they may find more than the compiler will read. */

/* Start from `{.at = text}`. */
typedef struct cj_declarations {
    const char *at;
    bool inside, initialised;
    int depth;
} cj_declarations;

/* Gives the next name that seems to be declared __constant__, or null. */
const char *cj_scan_constant(cj_declarations *scan, size_t *length);

/* Gives the next name that seems to be declared __global__, and moves `*at` past it; or null. */
const char *cj_scan_kernel(const char **at, size_t *length, bool *is_template);

/* Gives what follows the opening brace of the next function of this name, or null. */
const char *cj_scan_body(const char *text, const char *name, size_t length);

/* Counts the `static` declarations that mention a name: all, and those that make it const. */
void cj_scan_statics(const char *text, const char *name, size_t length, size_t *all,
                     size_t *constant);

#endif
