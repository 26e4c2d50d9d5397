/* What a build starts from. */
#ifndef CJ_BUILD_REQUEST_H
#define CJ_BUILD_REQUEST_H

#include "base/hash.h"
#include "base/log.h"
#include "plan/value.h"

typedef struct cj_target {
    char name[16];                        /* "sm_90", or "sm_90a" */
    int arch;                             /* 90 */
    int driver_version;                   /* 12040 for CUDA 12.4; 0 if nothing will be loaded */
    const struct cj_isolation *isolation; /* null if the compilers run in this process */
} cj_target;

typedef struct cj_strings {
    const char **items;
    size_t count;
} cj_strings;

typedef struct cj_header {
    const char *name, *text;
} cj_header;

typedef struct cj_source {
    const char *name;
    const char *text;
    bool is_ptx;
    bool has_lines;      /* its options ask for line information */
    const char *defines; /* as #define lines */
    cj_header *headers;
    size_t header_count, standard_count; /* the library's own come first */
    cj_digest digest;                    /* of the user's text, wherever its files are */
    bool cacheable;     /* that covers all that the compiler may read, bar its toolkit's headers */
    cj_strings foreign; /* headers that were not found, and are not the toolkit's by their names */
    bool has_own_toolkit;                  /* an include path leads to one */
    cj_strings options, assembler_options; /* for NVRTC, in each of its two roles */
} cj_source;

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

#endif
