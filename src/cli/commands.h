/* The subcommands. Each takes its own name as argv[0], and returns the exit status. */
#ifndef CJ_CLI_COMMANDS_H
#define CJ_CLI_COMMANDS_H

#include "cli/cli.h"

int run_explain(int argc, char **argv);
int run_compile(int argc, char **argv);
int run_cache(int argc, char **argv);
int run_doctor(int argc, char **argv);

#endif
