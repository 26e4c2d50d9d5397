/* The engine, program and kernel that the options name. */
#ifndef CJ_CLI_TARGET_H
#define CJ_CLI_TARGET_H

#include "cli/options.h"

typedef struct target {
    cj_engine *engine;
    cj_program *program;
    cj_kernel *kernel;
} target;

/* The engine only compiles. A null `arch` is the first GPU's, or sm_90. Returns an exit status;
 * call close_target() whatever it is. */
int open_target(const options *given, const char *arch, const char *cache_dir, target *opened);
void close_target(target *opened);

/* Prints the library's last error, and returns the exit status. */
int target_fault(const target *opened, cj_status status);

#endif
