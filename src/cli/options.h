/* The options that say what to compile. */
#ifndef CJ_CLI_OPTIONS_H
#define CJ_CLI_OPTIONS_H

#include <constjit.h>
#include <stdbool.h>

typedef enum output { OUTPUT_TEXT, OUTPUT_JSON, OUTPUT_SOURCE, OUTPUT_PTX, OUTPUT_HELP } output;

/* Strings point into argv. */
typedef struct options {
    const char *file, *kernel;
    cj_sizing sizing;
    cj_home home;
    output output;
    cj_binding *constants;
    size_t *lasts;   /* for each, the end of its range of counts, or else its count */
    size_t *lengths; /* what they point to */
    /* Each of these ends with a null. */
    const char **archs, **defines, **include_paths, **compiler_options;
    size_t constant_count, length_count, arch_count, define_count, include_count,
        compiler_option_count;
} options;

/* Reads the options and runs the command, or prints the help. Returns the exit status. */
int run_with_options(int argc, char **argv, int (*command)(const options *given));

#endif
