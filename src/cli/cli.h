/* What the subcommands share. It knows none of them. */
#ifndef CJ_CLI_H
#define CJ_CLI_H

#include <constjit.h>
#include <stdbool.h>

enum { EXIT_DONE = 0, EXIT_FAULT = 1, EXIT_USAGE = 2 };

bool is_home(cj_home home);
/* All but auto, as in "bank, params or global". */
const char *forced_home_names(void);

void print_usage(void);
/* These print to standard error, and return the exit status. */
int wrong_usage(const char *format, ...) __attribute__((format(printf, 1, 2)));
int fault(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* ---- The options that say what to compile ---- */

typedef enum output {
    OUTPUT_TEXT,
    OUTPUT_JSON,
    OUTPUT_SOURCE,
    OUTPUT_PTX,
    OUTPUT_CUBIN,
    OUTPUT_HELP
} output;

/* What --data names, and its contents from malloc() once it has been read. */
typedef struct data_file {
    const char *path;
    char *bytes;
} data_file;

/* Gives an empty binding the file's bytes. Returns an exit status; free them whatever it is. */
int read_data(data_file *data, cj_binding *to);

/* Strings point into argv. */
typedef struct options {
    const char *file, *kernel;
    cj_sizing sizing;
    cj_home home;
    cj_compiler compiler;
    bool checked;
    output output;
    cj_file *links;
    cj_binding *constants;
    data_file *files; /* for each; it has no path if --const gave it */
    size_t *lasts;    /* for each, the end of its range of counts, or else its count */
    size_t *lengths;  /* what they point to */
    /* Each of these ends with a null. */
    const char **archs, **defines, **include_paths, **compiler_options;
    size_t constant_count, length_count, arch_count, define_count, include_count,
        compiler_option_count, link_count;
} options;

/* Reads the options and runs the command, or prints the help. Returns the exit status. */
int run_with_options(int argc, char **argv, int (*command)(const options *given));

/* ---- The engine, program and kernel that they name ---- */

typedef struct target {
    cj_engine *engine;
    cj_program *program;
    cj_kernel *kernel;
    bool in_code; /* its home is code */
} target;

/* The engine only compiles. A null `arch` is the first GPU's, or sm_90. Returns an exit status;
 * call close_target() whatever it is. */
int open_target(const options *given, const char *arch, target *opened);
void close_target(target *opened);

/* Prints the library's last error, and returns the exit status. */
int target_fault(const target *opened, cj_status status);

#endif
