/* The options that say what to compile. */
#ifndef CJ_CLI_OPTIONS_H
#define CJ_CLI_OPTIONS_H

#include <constjit.h>

typedef enum output { OUTPUT_TEXT, OUTPUT_JSON, OUTPUT_SOURCE, OUTPUT_PTX, OUTPUT_HELP } output;

/* Strings point into argv. */
typedef struct options {
    const char *file, *kernel, *arch;
    cj_home home;
    output output;
    cj_binding *constants;
    size_t *lengths;            /* what they point to */
    const char **defines;       /* ends with a null */
    const char **include_paths; /* likewise */
    size_t constant_count, length_count, define_count, include_count;
} options;

/* Returns an exit status. Call free_options() whatever it is. */
int parse_options(int argc, char **argv, options *parsed);
void free_options(options *parsed);

#endif
